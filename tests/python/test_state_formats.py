"""States saved by each released format open with every label, ticket, count, budget and guarantee."""

import json
import lzma
import resource
import signal
import sqlite3
import statistics
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
import tables
from binary import BINARY
from state_cases import CASES, COST_COLUMNS, compute_held_out_losses, make_examples, read_contents

FORMAT_1_DIRECTORY = Path(__file__).parents[1] / "data" / "states" / "format-1"
CURRENT_FORMAT = 2


@pytest.fixture
def run_command(askwhen):
    return lambda *args: askwhen(*args).stdout


def extract_state(name, directory):
    """Returns the path of a copy of the state, and the output recorded by the release that created it."""
    state_path = directory / "s.db"
    state_path.write_bytes(lzma.decompress((FORMAT_1_DIRECTORY / f"{name}.db.xz").read_bytes()))
    expected = json.loads(lzma.decompress((FORMAT_1_DIRECTORY / f"{name}.json.xz").read_bytes()))
    if name == "auto-taught":
        # The recorded forecast of 4e-11 is below the resolution of an error rate, so it is not reported.
        expected["contents"]["status"]["expected_saving"] = None
    return state_path, expected


def execute_sql(state_path, sql):
    with closing(sqlite3.connect(state_path, isolation_level=None)) as database:
        return database.execute(sql).fetchall()


def read_format(state_path):
    return execute_sql(state_path, "PRAGMA user_version")[0][0]


def assert_state_is_complete(run_command, case, state_path, expected):
    assert read_contents(run_command, state_path) == expected["contents"]
    old_losses = expected["held_out_losses"]
    standard_error = statistics.stdev(old_losses) / len(old_losses) ** 0.5
    new_loss = statistics.fmean(compute_held_out_losses(run_command, case, state_path))
    assert new_loss <= statistics.fmean(old_losses) + 2 * standard_error


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_format_1_state_is_complete_after_migration_and_cache_deletion(run_command, tmp_path, case):
    state_path, expected = extract_state(case.name, tmp_path)
    original_bytes = state_path.read_bytes()
    assert_state_is_complete(run_command, case, state_path, expected)
    assert state_path.read_bytes() == original_bytes

    run_command("configure", state_path)
    assert read_format(state_path) == CURRENT_FORMAT
    assert_state_is_complete(run_command, case, state_path, expected)
    execute_sql(state_path, "DELETE FROM cache")
    assert_state_is_complete(run_command, case, state_path, expected)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_migrated_state_accepts_labels_for_its_pending_tickets(run_command, tmp_path, case):
    state_path, expected = extract_state(case.name, tmp_path)
    (tmp_path / "pending.csv").write_text(expected["contents"]["pending_tickets"])
    rows = tables.read_csv(tmp_path / "pending.csv")
    label = make_examples(case, 1, seed=3)[0][1]
    label_cells = dict(zip(COST_COLUMNS, label, strict=True)) if case.kind == "choose" else {"label": label}
    tables.write_csv(tmp_path / "labels.csv", [row | label_cells for row in rows])
    run_command("teach", state_path, "labels.csv")

    old_status = expected["contents"]["status"]
    status = json.loads(run_command("status", state_path, "--json"))
    assert old_status["pending"] == len(rows) > 0
    assert (status["labels"], status["pending"]) == (old_status["labels"] + len(rows), 0)


@pytest.mark.parametrize(
    "sql",
    [
        "DROP TABLE cache",
        "UPDATE cache SET value = x'00' WHERE rowid = 3",
        "DELETE FROM cache WHERE rowid = 3",
        "DELETE FROM cache WHERE component = 'rule'",
    ],
)
def test_unusable_cache_is_rebuilt(run_command, tmp_path, sql):
    state_path, expected = extract_state(CASES[0].name, tmp_path)
    run_command("configure", state_path)
    cache_rows = execute_sql(state_path, "SELECT component, field, value FROM cache")
    execute_sql(state_path, sql)
    run_command("configure", state_path)
    assert execute_sql(state_path, "SELECT component, field, value FROM cache") == cache_rows
    assert read_contents(run_command, state_path) == expected["contents"]


def test_kill_at_any_write_of_the_migration_leaves_a_complete_state(run_command, tmp_path):
    # A write past the file size limit raises SIGXFSZ, so the limit selects the write at which the process terminates.
    kill_count = 0
    for size_limit in range(4096, 1 << 20, 3 * 4096):
        state_path, expected = extract_state("linear-ledger", tmp_path)

        def limit_file_size(limit=size_limit):
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

        result = subprocess.run([BINARY, "configure", state_path], preexec_fn=limit_file_size, capture_output=True)
        assert result.returncode in (0, -signal.SIGXFSZ)
        assert read_contents(run_command, state_path) == expected["contents"]
        if result.returncode == 0:
            break
        kill_count += 1
        run_command("configure", state_path)
        assert read_format(state_path) == CURRENT_FORMAT
    assert kill_count >= 3


def test_corrupt_format_1_state_is_rejected_and_not_modified(askwhen, tmp_path):
    state_path, _ = extract_state("linear-value", tmp_path)
    execute_sql(state_path, "UPDATE records SET context = 'changed' WHERE entry = 5")
    original_bytes = state_path.read_bytes()
    result = askwhen("configure", state_path, check=False)
    assert (result.returncode, "damaged" in result.stderr) == (2, True)
    assert state_path.read_bytes() == original_bytes
