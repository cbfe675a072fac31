"""Tests of --max-loss and of the cascade summary."""

import json

import pytest
import tables

CLASSIFICATION_ARGS = ["replay", "classes.csv", "--label", "label", "--model", "linear", "--loss", "logistic"]
REGRESSION_ARGS = ["replay", "costs.csv", "--label", "c_a", "--ignore", "c_b", "--ignore", "c_c", "--model", "linear"]
ROW_COUNT = 1500


@pytest.fixture(autouse=True)
def rows(tmp_path):
    tables.write_csv(tmp_path / "costs.csv", tables.make_cost_rows(ROW_COUNT))
    tables.write_csv(tmp_path / "classes.csv", tables.make_class_rows(ROW_COUNT))
    return tables.make_class_rows(ROW_COUNT)


@pytest.mark.parametrize("goal", ["--max-loss 10%", "--max-loss 0.1 --per context", "--cascade --budget 20%"])
def test_summary_matches_the_replay_log(askwhen, tmp_path, rows, goal):
    summary = json.loads(
        askwhen(*CLASSIFICATION_ARGS, *goal.split(), "--context", "site", "--log", "log.csv", "--json").stdout
    )
    log = list(zip(rows, tables.read_csv(tmp_path / "log.csv"), strict=True))
    assert set(summary["contexts"]) == {"north", "south"}
    for site, group_summary in [(None, summary), *summary["contexts"].items()]:
        group = [(row, line) for row, line in log if site in (None, row["site"])]
        error_count = sum(line["asked"] == "0" and line["decision"] != row["label"] for row, line in group)
        assert group_summary["items"] == len(group)
        assert group_summary["calls"] == sum(line["asked"] == "1" for _, line in group) < 0.7 * len(group)
        assert group_summary["served_loss"] == pytest.approx(error_count / len(group))
        if "--per" in goal or (site is None and "--max-loss" in goal):
            assert group_summary["served_loss"] <= group_summary["bound"] <= 0.1
        else:
            assert group_summary["bound"] is None


def test_per_class_limit_reports_each_class(askwhen, rows):
    flags = [*CLASSIFICATION_ARGS, "--max-loss", "10%", "--per", "class", "--confidence", "99%"]
    classes = json.loads(askwhen(*flags, "--json").stdout)["classes"]
    assert {"c_a0", "c_b0"} <= set(classes) <= {row["label"] for row in rows}
    assert all(group["served_loss"] <= group["bound"] <= 0.1 for group in classes.values())
    text = askwhen(*flags).stdout
    assert "with 99% confidence" in text
    assert "c_b0" in text


def test_regression_loss_is_capped_and_within_max_loss(askwhen):
    summary = json.loads(askwhen(*REGRESSION_ARGS, "--max-loss", "0.03", "--loss-cap", "0.2", "--json").stdout)
    assert 0.015 < summary["served_loss"] <= summary["bound"] <= 0.03
    assert summary["calls"] < 0.6 * ROW_COUNT


def test_summary_reports_that_an_exhausted_budget_voids_the_guarantee(askwhen):
    flags = [*CLASSIFICATION_ARGS, "--max-loss", "5%", "--budget", "50"]
    summary = json.loads(askwhen(*flags, "--json").stdout)
    assert (summary["calls"], summary["promise_holds"]) == (50, False)
    assert "The promise has ended" in askwhen(*flags).stdout


@pytest.mark.parametrize(
    ("command", "flags", "expected_message"),
    [
        (CLASSIFICATION_ARGS, "--max-loss 5", "for a percentage, add %"),
        (CLASSIFICATION_ARGS, "--max-loss 0%", "must be a number above 0"),
        (CLASSIFICATION_ARGS, "--max-loss 5% --confidence 95", "above 0 and below 1"),
        (CLASSIFICATION_ARGS, "--max-loss 5% --break-even", "two goals"),
        (CLASSIFICATION_ARGS, "--max-loss 5% --budget 10%", "two goals"),
        (CLASSIFICATION_ARGS, "--max-loss 5% --price 1", "two goals"),
        (CLASSIFICATION_ARGS, "--max-loss 5% --rule margin", "cannot keep the promise"),
        (CLASSIFICATION_ARGS, "--max-loss 5% --per context", "add --context"),
        (CLASSIFICATION_ARGS, "--max-loss 5% --per site", 'must be "context" or "class"'),
        (CLASSIFICATION_ARGS, "--max-loss 5% --loss-cap 2", "need no --loss-cap"),
        (CLASSIFICATION_ARGS, "--rule certified", "add --max-loss"),
        (CLASSIFICATION_ARGS, "--per class", "add --max-loss"),
        (REGRESSION_ARGS, "--max-loss 0.1", "add --loss-cap"),
        (REGRESSION_ARGS, "--max-loss 2 --loss-cap 1", "below --loss-cap 1"),
        (REGRESSION_ARGS, "--max-loss 5% --loss-cap 1", "as a plain number"),
        (REGRESSION_ARGS, "--max-loss 0.1 --loss-cap 1 --per class", "is for classification"),
    ],
)
def test_invalid_goal_options_are_rejected(askwhen, command, flags, expected_message):
    result = askwhen(*command, *flags.split(), check=False)
    assert result.returncode == 2
    assert expected_message in result.stderr


def test_break_even_classification_reports_a_bound_on_the_brier_loss(askwhen):
    text = askwhen("replay", "classes.csv", "--label", "label", "--break-even", "--save", "even.db").stdout
    assert "Mean error rate served" in text
    assert "Bound held on the Brier loss" in text
    assert "Estimated Brier loss served" in askwhen("status", "even.db").stdout
