"""An isolated extreme label does not change the model's other decisions, and its cell is named."""

import json
import random
import shlex
import sys

import pytest
from serve_helpers import Server
from tables import parse_json_lines, write_csv

COLUMNS = ["c_a", "c_b", "c_c"]
TASK_FLAGS = ["--label", "c_*", "--kind", "choose"]


def make_rows(row_count, seed=0):
    """Returns rows whose costs are between about 20 and 50."""
    rng = random.Random(seed)
    rows = []
    for _ in range(row_count):
        x, y, z = rng.random(), rng.random(), rng.random()
        means = {"c_a": 20 + 30 * x, "c_b": 25 + 20 * y, "c_c": 50 - 30 * z}
        rows.append({"x": x, "y": y, "z": z} | {name: mean + rng.gauss(0, 1) for name, mean in means.items()})
    return rows


@pytest.fixture
def teach_rows(askwhen, tmp_path):
    def teach(state_path, rows, *flags):
        write_csv(tmp_path / "rows.csv", rows)
        askwhen("init", state_path, "rows.csv", *TASK_FLAGS, *flags)
        return askwhen("teach", state_path, "rows.csv").stderr

    return teach


@pytest.fixture
def decide_rows(askwhen, tmp_path):
    def decide(state_path, rows):
        write_csv(tmp_path / "test.csv", rows)
        return parse_json_lines(askwhen("decide", state_path, "test.csv", "--json").stdout)

    return decide


@pytest.mark.parametrize("flags", [["--model", "auto"], ["--model", "linear"], ["--loss", "spo+"]])
@pytest.mark.parametrize("outliers", [{50: 1e9}, {0: -1e9}, {2: 9999, 40: 1e30, 79: 9999}])
def test_taught_outliers_are_named_and_do_not_increase_regret(askwhen, teach_rows, decide_rows, flags, outliers):
    rows, test_rows = make_rows(80), make_rows(500, seed=1)
    assert "Warning" not in teach_rows("clean.db", rows, *flags)
    for row_index, cost in outliers.items():
        rows[row_index]["c_b"] = cost
    messages = teach_rows("s.db", rows, *flags)

    def compute_regret(state_path):
        lines = decide_rows(state_path, test_rows)
        return sum(
            row[line["decision"]] - min(map(row.get, COLUMNS)) for line, row in zip(lines, test_rows, strict=True)
        )

    assert compute_regret("s.db") < 2 * compute_regret("clean.db")
    assert all(f"rows.csv, line {row_index + 2}, column 'c_b'" in messages for row_index in outliers)
    status = json.loads(askwhen("status", "s.db", "--json").stdout)
    assert (status["labels"], len(status["warnings"])) == (80, len(outliers))


def test_recurring_extreme_costs_are_learned_and_a_larger_outlier_is_not(teach_rows, decide_rows):
    rows = make_rows(200)
    for row in rows[50::10]:
        row["c_a"] = 5000
    rows[45]["c_b"] = 1e9
    messages = teach_rows("s.db", rows, "--model", "linear")
    assert messages.count("Warning") == 1
    predictions = [line["prediction"] for line in decide_rows("s.db", rows)]
    assert sum(prediction[0] for prediction in predictions) == pytest.approx(sum(row["c_a"] for row in rows), rel=0.05)
    assert max(prediction[1] for prediction in predictions) < 60


def test_correcting_an_outlier_removes_the_warning(askwhen, teach_rows, tmp_path):
    rows = [{"id": f"r{i}"} | row for i, row in enumerate(make_rows(40))]
    teach_rows("s.db", [rows[0] | {"c_a": 1e9}, *rows[1:]], "--id", "id", "--model", "linear")
    assert "id 'r0', column 'c_a': the label 1000000000 " in askwhen("status", "s.db").stdout
    write_csv(tmp_path / "corrected.csv", rows[:1])
    askwhen("teach", "s.db", "corrected.csv")
    assert "Warning" not in askwhen("status", "s.db").stdout


@pytest.mark.parametrize("command", [["replay"], ["replay", "--shuffle"], ["compare", "--seeds", 2]])
def test_commands_on_labeled_files_name_the_row(askwhen, tmp_path, command):
    rows = make_rows(200)
    rows[120]["c_c"] = 1e9
    write_csv(tmp_path / "rows.csv", rows)
    assert "rows.csv, row 121, column 'c_c'" in askwhen(*command, "rows.csv", *TASK_FLAGS, "--model", "linear").stderr


def test_run_names_an_outlier_from_the_teacher(askwhen, tmp_path):
    write_csv(tmp_path / "rows.csv", make_rows(40))
    (tmp_path / "teacher.py").write_text(
        "import json, sys\n"
        "for ticket in (json.loads(line)['ticket'] for line in sys.stdin):\n"
        "    print(json.dumps({'ticket': ticket, 'label': [1, 2, 1e9 if ticket == 35 else 3]}), flush=True)\n"
    )
    askwhen("init", "s.db", "rows.csv", *TASK_FLAGS, "--model", "linear", "--rule", "always")
    messages = askwhen("run", "s.db", "rows.csv", "--teacher", shlex.join([sys.executable, "teacher.py"])).stderr
    assert messages.count("item 35, column 'c_c'") == 1


def test_http_receipt_names_an_outlier(teach_rows, tmp_path):
    teach_rows("s.db", make_rows(40), "--model", "linear", "--rule", "always")
    with Server(tmp_path) as server:

        def answer_next_item(label):
            ticket = server.fetch("/observe", {"item": {"x": 0.5, "y": 0.5, "z": 0.5}})["ticket"]
            return server.fetch("/answer", {"ticket": ticket, "label": label})

        assert "item 1, column 'c_a'" in answer_next_item([1e9, 35, 35])["warnings"][0]
        assert "warnings" not in answer_next_item([35, 35, 35])
