"""Results must not depend on unqueried labels or on future rows."""

import re
import sqlite3
import subprocess
from contextlib import closing

import pytest
import tables
from binary import BINARY

CHOOSE_TASK = (tables.make_cost_rows, ["--label", "c_*", "--kind", "choose"])
CLASSIFICATION_TASK = (tables.make_class_rows, ["--label", "label"])
CASES = [
    (CHOOSE_TASK, "--model auto --rule value --budget 40"),
    (CLASSIFICATION_TASK, "--model auto --rule value --budget 15%"),
    (CHOOSE_TASK, "--model linear --rule value --budget 15%"),
    (CLASSIFICATION_TASK, "--model linear --loss logistic --rule value --budget 40"),
    (CLASSIFICATION_TASK, "--model linear --rule margin --budget 40"),
    (CLASSIFICATION_TASK, "--rule epoch --budget 40"),
    (CHOOSE_TASK, "--model ogd --rule random --budget 40"),
    (CHOOSE_TASK, "--model linear --rule always --budget 40"),
    (CHOOSE_TASK, "--model linear --rule random --budget 40"),
    (CHOOSE_TASK, "--model linear --rule iwal --budget 15%"),
    (CHOOSE_TASK, "--model linear --loss spo+ --rule iwal --budget 40"),
    (CHOOSE_TASK, "--model linear --loss absolute --rule iwal --budget 40"),
    (CHOOSE_TASK, "--model linear --loss huber --rule iwal --budget 40"),
    (CLASSIFICATION_TASK, "--model linear --loss logistic --rule iwal --budget 40"),
    (CLASSIFICATION_TASK, "--model linear --rule iwal --budget 40"),
    (CLASSIFICATION_TASK, "--rule ledger"),
    ((tables.make_cost_rows, ["--label", "c_*"]), "--break-even --context site"),
    (CLASSIFICATION_TASK, "--model linear --loss logistic --max-loss 30%"),
    (CHOOSE_TASK, "--model auto --rule certified --max-loss 0.5 --loss-cap 1"),
]


def list_registered_rules():
    help_text = subprocess.check_output([BINARY, "replay", "--help"], text=True)
    return re.findall(r"([\w-]+)\s+\(", re.search(r"--rule NAME(.*?)\n +--[\w-]+ [A-Z]", help_text, re.DOTALL)[1])


# A rule without a case above runs with its default options.
CASES += [
    (CLASSIFICATION_TASK, f"--rule {rule} --budget 40")
    for rule in list_registered_rules()
    if not any(f"--rule {rule} " in f"{flags} " for _, flags in CASES)
]
ROW_COUNT = 300
parametrize_cases = pytest.mark.parametrize(("task", "flags"), CASES, ids=[flags for _, flags in CASES])


@pytest.fixture
def replay(askwhen, tmp_path, task, flags):
    def run_replay(state_name, rows):
        tables.write_csv(tmp_path / "data.csv", rows)
        askwhen("replay", "data.csv", *task[1], *flags.split(), "--log", "log.csv", "--save", state_name)
        with closing(sqlite3.connect(tmp_path / state_name)) as database:
            return tables.read_csv(tmp_path / "log.csv"), list(database.iterdump())

    return run_replay


@parametrize_cases
def test_unqueried_labels_do_not_affect_the_log_or_the_state(replay, task):
    rows, alternative_rows = task[0](ROW_COUNT), task[0](ROW_COUNT, seed=1)
    log, state_dump = replay("first.db", rows)
    assert 0 < sum(step["asked"] == "1" for step in log) < ROW_COUNT
    for row, alternative_row, step in zip(rows, alternative_rows, log, strict=True):
        if step["asked"] == "0":
            row.update({name: alternative_row[name] for name in alternative_row if name not in ("x", "z", "site")})
    assert replay("second.db", rows) == (log, state_dump)


@parametrize_cases
def test_future_rows_do_not_affect_earlier_log_entries(replay, task):
    rows, prefix_length = task[0](ROW_COUNT), ROW_COUNT // 2
    modified_suffix = [{**row, "x": 1000 * row["x"], "site": "west"} for row in task[0](prefix_length, seed=1)]
    original_log, modified_log = (
        replay("first.db", rows)[0],
        replay("second.db", rows[:prefix_length] + modified_suffix)[0],
    )
    assert original_log[:prefix_length] == modified_log[:prefix_length]
    assert original_log[prefix_length:] != modified_log[prefix_length:]
