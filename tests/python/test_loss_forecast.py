"""The forecast of the loss reduction is within the possible range, or is absent."""

import json
import random

import pytest
from tables import make_class_rows, parse_json_lines, write_csv


def make_rare_class_rows(row_count, seed):
    """Returns texts of random words. The class `include` is rare, and independent of the text."""
    rng = random.Random(seed)
    words = ["".join(rng.choices("abcdefghiklmnoprstuv", k=6)) for _ in range(1500)]
    return [
        {"id": f"r{i}", "text": " ".join(rng.choices(words, k=40)), "label": "exclude" if i % 40 else "include"}
        for i in range(row_count)
    ]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("row_count", [150, 800])
def test_stream_forecast_is_below_the_error_rate(askwhen, tmp_path, row_count, seed):
    write_csv(tmp_path / "rows.csv", make_rare_class_rows(row_count, seed))
    flags = ["--label", "label", "--id", "id", "--model", "linear", "--seed", seed, "--save", "s.db", "--json"]
    summary = json.loads(askwhen("replay", "rows.csv", *flags).stdout)
    forecast = summary["expected_saving"]
    assert forecast is None or 0 < forecast["loss"] < summary["local_loss"]
    assert json.loads(askwhen("status", "s.db", "--json").stdout)["expected_saving"] == forecast


def test_learnable_stream_has_a_forecast(askwhen, tmp_path):
    write_csv(tmp_path / "rows.csv", make_class_rows(1500))
    summary = json.loads(askwhen("replay", "rows.csv", "--label", "label", "--model", "linear", "--json").stdout)
    assert 0 < summary["expected_saving"]["loss"] < summary["estimated_loss"]["mean"]


@pytest.mark.parametrize("first_row_index", [0, 1], ids=["one_positive_label", "no_positive_label"])
def test_pool_has_no_forecast_while_a_rare_class_is_not_found(askwhen, tmp_path, first_row_index):
    rows = make_rare_class_rows(200, seed=0)
    labels = {row["id"]: row["label"] for row in rows}
    write_csv(tmp_path / "pool.csv", rows)
    write_csv(tmp_path / "history.csv", rows[first_row_index:30])
    askwhen("init", "s.db", "pool.csv", "--label", "label", "--id", "id")
    askwhen("teach", "s.db", "history.csv")
    picked_rows = parse_json_lines(askwhen("pick", "s.db", "pool.csv", "--budget", 10, "--json").stdout)
    write_csv(tmp_path / "filled.csv", [{"ticket": row["ticket"], "label": labels[row["id"]]} for row in picked_rows])
    askwhen("teach", "s.db", "filled.csv")
    assert json.loads(askwhen("status", "s.db", "--json").stdout)["expected_saving"] is None
    assert "expected to lower" not in askwhen("status", "s.db", "--report", "status.html").stdout
    assert "expected to lower" not in (tmp_path / "status.html").read_text()
