import json
import sqlite3
from contextlib import closing

import pytest
import tables

CHOOSE_ARGS = ("replay", "data.csv", "--label", "c_*", "--kind", "choose")
LP_TEMPLATE = "Minimize\n obj: {objective}\nSubject To\n{constraints}\n{bounds}End\n"


@pytest.fixture(autouse=True)
def data_file(tmp_path):
    tables.write_csv(tmp_path / "data.csv", tables.make_cost_rows(1000))


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.mark.parametrize(
    ("budget", "min_query_count", "max_query_count"),
    [("10%", 88, 110), ("25", 25, 25), ("0", 0, 0), ("100%", 1000, 1000)],
)
def test_query_count_matches_the_budget(askwhen, tmp_path, budget, min_query_count, max_query_count):
    summary = json.loads(
        askwhen(*CHOOSE_ARGS, "--model", "linear", "--budget", budget, "--log", "log.csv", "--json").stdout
    )
    log = tables.read_csv(tmp_path / "log.csv")
    assert min_query_count <= summary["asked"] <= max_query_count
    assert (summary["items"], summary["labels"], summary["pending"]) == (1000, summary["asked"], 0)
    assert [int(step["row"]) for step in log] == list(range(1, 1001))
    assert sum(int(step["asked"]) for step in log) == summary["asked"]


def test_decide_reads_a_saved_state_without_modifying_it(askwhen, tmp_path):
    askwhen(*CHOOSE_ARGS, "--save", "state.db", "--shuffle")
    (tmp_path / "new.csv").write_text("site,z,x\nnorth,0,-1\neast,,1\n")
    original_files = read_directory(tmp_path)
    low_x_result, high_x_result = tables.parse_json_lines(askwhen("decide", "state.db", "new.csv", "--json").stdout)
    assert (low_x_result["row"], low_x_result["decision"], low_x_result["solution"]) == (1, "c_a", [1, 0, 0])
    assert low_x_result["prediction"] == pytest.approx([-2, 2, 2], abs=0.3)
    assert high_x_result["decision"] == "c_b"
    assert askwhen("decide", "state.db", "-", input="x,z,site\n1,0,south\n").stdout.splitlines()[1].startswith("1,c_b,")
    assert read_directory(tmp_path) == original_files


def test_numeric_class_names_are_preserved_verbatim(askwhen, tmp_path):
    tables.write_csv(
        tmp_path / "data.csv", [{"key": f"k{i}", "x": i % 10, "y": "07" if i % 10 < 5 else "1.0"} for i in range(60)]
    )
    askwhen(
        "replay",
        "data.csv",
        "--label",
        "y",
        "--kind",
        "classification",
        "--id",
        "key",
        "--rule",
        "always",
        "--save",
        "s.db",
    )
    rows = tables.parse_json_lines(askwhen("decide", "s.db", "data.csv", "--json").stdout)
    assert (rows[0]["id"], rows[0]["decision"], rows[9]["decision"]) == ("k0", "07", "1.0")
    assert sum(rows[0]["prediction"].values()) == pytest.approx(1)


def test_seed_determines_the_replay_log(askwhen, tmp_path):
    logs = []
    for seed in "112":
        askwhen(*CHOOSE_ARGS, "--seed", seed, "--log", "log.csv")
        logs.append((tmp_path / "log.csv").read_text())
    assert logs[0] == logs[1] != logs[2]


@pytest.mark.parametrize("flags", ["--save state.db", "--log state.db", "--log data.csv", "--save new --log new"])
def test_state_and_input_files_are_never_overwritten(askwhen, tmp_path, flags):
    askwhen(*CHOOSE_ARGS, "--budget", "5", "--save", "state.db")
    original_files = read_directory(tmp_path)
    assert askwhen(*CHOOSE_ARGS, *flags.split(), check=False).returncode == 2
    assert read_directory(tmp_path) == original_files


@pytest.mark.parametrize(
    ("last_row", "expected_substrings"),
    [
        ("oops,1,north,1,2,3", ["'x'", "oops"]),
        ("1,1,north,1,2", ["5", "6"]),
        ('1,1,"north,1,2,3', ["quote"]),
        ("1,1,north,1,inf,3", ["'c_b'"]),
        ("1,1,north,1,,3", ["'c_b'"]),
        ("1,1,north,1,1e300,3", ["'c_b'"]),
    ],
)
def test_invalid_last_row_is_reported_and_no_file_is_written(askwhen, tmp_path, last_row, expected_substrings):
    with (tmp_path / "data.csv").open("a") as file:
        file.write("1,1,north,1,2,3\n" * 50 + last_row + "\n")
    (tmp_path / "log.csv").write_text("an older log")
    original_files = read_directory(tmp_path)
    result = askwhen(*CHOOSE_ARGS, "--model", "linear", "--save", "state.db", "--log", "log.csv", check=False)
    assert result.returncode == 2
    assert all(
        substring in result.stderr.splitlines()[-1] for substring in ["data.csv", "line 1052", *expected_substrings]
    ), result.stderr
    assert read_directory(tmp_path) == original_files


@pytest.mark.parametrize(
    ("flags", "expected_substring"),
    [
        ("--label c_aa", "c_a"),
        ("--label c_a --rule best", "iwal"),
        ("--label c_a --budget 0.1", "10%"),
        ("--nope", "--nope"),
    ],
)
def test_usage_error_suggests_a_correction(askwhen, flags, expected_substring):
    result = askwhen("replay", "data.csv", *flags.split(), check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert expected_substring in result.stderr


@pytest.mark.parametrize(
    ("program", "expected_substring"),
    [
        ("", "empty"),
        (LP_TEMPLATE.format(objective="c_a", constraints=" r: c_a + c_b + c_c <= -1", bounds=""), "infeasible"),
        (LP_TEMPLATE.format(objective="c_a", constraints=" r: c_a + c_b + c_c >= 1", bounds=""), "unbounded"),
        (LP_TEMPLATE.format(objective="c_a", constraints=" r: c_a + c_b = 1", bounds=""), "c_c"),
    ],
)
def test_invalid_linear_program_error_reports_the_file_and_cause(askwhen, tmp_path, program, expected_substring):
    (tmp_path / "plan.lp").write_text(program)
    (tmp_path / "task.toml").write_text('label = "c_*"\n[problem]\nkind = "linear-program"\nfile = "plan.lp"\n')
    result = askwhen("replay", "data.csv", "--task", "task.toml", check=False)
    assert result.returncode == 2
    assert "plan.lp" in result.stderr
    assert expected_substring in result.stderr


@pytest.mark.parametrize(
    ("sql", "expected_substring"),
    [
        ("PRAGMA user_version = 99", "upgrade"),
        ("PRAGMA application_id = 1", "not an askwhen state"),
        ("UPDATE learner SET query_count = 0", "damaged"),
        ("UPDATE accounts SET value = zeroblob(length(value))", "damaged"),
        ("DELETE FROM accounts WHERE component = 'goal'", "damaged"),
    ],
)
def test_newer_or_corrupt_state_is_rejected_without_modification(askwhen, tmp_path, sql, expected_substring):
    askwhen(*CHOOSE_ARGS, "--budget", "5", "--save", "state.db")
    with closing(sqlite3.connect(tmp_path / "state.db")) as database:
        database.executescript(sql)
    original_files = read_directory(tmp_path)
    result = askwhen("decide", "state.db", "data.csv", check=False)
    assert result.returncode == 2
    assert expected_substring in result.stderr
    assert read_directory(tmp_path) == original_files


@pytest.mark.parametrize(
    "sql",
    [
        *(
            f"records SET {assignment}"
            for assignment in ("probability = 0.123", "id = 'x'", "key = x'01'", "context = 'x'")
        ),
        *(f"records SET {column} = {column} + 100" for column in ("ticket", "item_number")),
        "records SET last_event = (SELECT max(last_event) FROM records)",
        "events SET kind = 4",
    ],
)
def test_corruption_of_any_record_field_is_detected(askwhen, tmp_path, sql):
    askwhen(*CHOOSE_ARGS, "--budget", "5", "--save", "state.db")
    with closing(sqlite3.connect(tmp_path / "state.db")) as database:
        database.executescript(f"UPDATE {sql}")
    result = askwhen("export", "state.db", check=False)
    assert result.returncode == 2 and "damaged" in result.stderr


def test_recent_loss_is_estimated_only_with_randomized_queries(askwhen):
    random_rule_args = (*CHOOSE_ARGS, "--rule", "random")
    loss = json.loads(askwhen(*random_rule_args, "--json").stdout)["estimated_loss"]
    assert 0 <= loss["low"] <= loss["mean"] <= loss["high"] < 0.2
    assert f"Estimated regret of the last {loss['items']} local decisions" in askwhen(*random_rule_args).stdout
    exhausted_budget_args = (*CHOOSE_ARGS, "--rule", "always", "--budget", "20")
    assert json.loads(askwhen(*exhausted_budget_args, "--json").stdout)["estimated_loss"] is None
    assert "no estimate" in askwhen(*exhausted_budget_args).stdout
