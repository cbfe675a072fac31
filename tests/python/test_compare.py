import json
import random

import pytest

COMPARE_ARGS = ("compare", "data.csv", "--label", "y")


def write_rows(directory, row_count, last_line=""):
    rng = random.Random(0)
    points = [(rng.gauss(0, 1), rng.gauss(0, 1)) for _ in range(row_count)]
    rows = "".join(f"{a:.3f},{b:.3f},{2 * a - b + rng.gauss(0, 0.3):.3f}\n" for a, b in points)
    (directory / "data.csv").write_text(f"a,b,y\n{rows}{last_line}")


@pytest.fixture(autouse=True)
def data_file(tmp_path):
    write_rows(tmp_path, 400)


def test_fractional_budget_becomes_a_count_and_the_baseline_continues_beyond_it(askwhen):
    result = json.loads(askwhen(*COMPARE_ARGS, "--json", "--holdout", "50%", "--seeds", 4).stdout)
    assert (result["training_rows"], result["held_out_rows"], result["budget"]) == (200, 200, 20)
    last_score = result["baseline"]["scores"][-1]
    assert last_score["labels"] == 160
    assert len(last_score["trials"]) == 4
    assert last_score["loss"]["mean"] == pytest.approx(0.3**2, rel=0.3)


def test_rule_flag_accepts_repetition_and_comma_separated_values(askwhen):
    comma_separated_output = askwhen(*COMPARE_ARGS, "--json", "--seeds", 2, "--rule", "iwal,always,random").stdout
    assert [curve["name"] for curve in json.loads(comma_separated_output)["contenders"]] == ["iwal", "always"]
    assert (
        askwhen("compare", "--rule", "iwal", "--rule", "always", *COMPARE_ARGS[1:], "--json", "--seeds", 2).stdout
        == comma_separated_output
    )


def test_output_depends_on_the_seed_but_not_on_the_thread_count(askwhen):
    command = (*COMPARE_ARGS, "--json", "--seeds", 4)
    single_thread_output = askwhen(*command, "--threads", 1).stdout
    assert askwhen(*command, "--threads", 3).stdout == single_thread_output
    assert askwhen(*command, "--seed", 1).stdout != single_thread_output


def test_report_escapes_html_in_the_command_line(askwhen, tmp_path):
    askwhen(*COMPARE_ARGS, "--seeds", 2, "--report", "<b>.html")
    page = (tmp_path / "<b>.html").read_text(encoding="utf-8")
    assert "<svg" in page
    assert "askwhen compare data.csv" in page
    assert "<b>" not in page


@pytest.mark.parametrize(
    ("row_count", "last_line", "flags", "expected_message"),
    [
        (8, "", (), "too few rows"),
        (1500, "1,2,inf\n", (), "line 1502"),
        (400, "", ("--rule", "iwall"), "iwall"),
        (400, "", ("--seeds", 1), "seeds"),
        (400, "", ("--holdout", "100%"), "holdout fraction"),
        (400, "", ("--budget", 0), "budget"),
    ],
)
def test_invalid_input_is_rejected_without_writing_a_report(
    askwhen, tmp_path, row_count, last_line, flags, expected_message
):
    write_rows(tmp_path, row_count, last_line)
    result = askwhen(*COMPARE_ARGS, "--report", "report.html", *flags, check=False)
    assert result.returncode == 2
    assert expected_message in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]
