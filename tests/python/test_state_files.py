"""The permissions and locks of a state's file, and the rollback journals that a crash leaves beside it."""

import fcntl
import shutil
import sqlite3
import stat
from contextlib import closing

import pytest

FLAGS = ["--label", "y", "--model", "linear"]


@pytest.fixture(autouse=True)
def state_path(askwhen, tmp_path):
    (tmp_path / "data.csv").write_text("x,y\n" + "".join(f"{i},{'ab'[i % 2]}\n" for i in range(300)))
    askwhen("init", "s.db", "data.csv", *FLAGS)
    return tmp_path / "s.db"


def simulate_crash_in_transaction(state_path, sql):
    """Leaves the state and its journal as they are after the transaction has written some pages."""
    journal_path = state_path.with_name("s.db-journal")
    with closing(sqlite3.connect(state_path, isolation_level=None)) as database:
        database.executescript(f"PRAGMA cache_size = 1; BEGIN; {sql}")
        contents = {path: path.read_bytes() for path in (state_path, journal_path)}
    for path, content in contents.items():
        path.write_bytes(content)


INTERRUPTED_TRANSACTIONS = [
    "DELETE FROM events; INSERT INTO notes VALUES ('padding', zeroblob(200000));",
    "UPDATE events SET checksum = ~checksum; UPDATE records SET item_number = 1;",
]


@pytest.mark.parametrize("sql", INTERRUPTED_TRANSACTIONS)
def test_journal_is_applied_to_its_own_state_only(askwhen, tmp_path, state_path, sql):
    shutil.copy(state_path, tmp_path / "backup.db")
    askwhen("teach", "s.db", "data.csv")
    expected_labels = askwhen("export", "s.db").stdout
    simulate_crash_in_transaction(state_path, sql)
    state_path.rename(tmp_path / "crashed.db")

    result = askwhen("replay", "data.csv", *FLAGS, "--save", "s.db", check=False)
    assert result.returncode == 2 and "s.db-journal belongs to an earlier file" in result.stderr
    assert not state_path.exists()

    shutil.copy(tmp_path / "backup.db", state_path)
    result = askwhen("status", "s.db", check=False)
    assert result.returncode == 2 and "s.db-journal belongs to an earlier file" in result.stderr
    assert state_path.read_bytes() == (tmp_path / "backup.db").read_bytes()

    (tmp_path / "crashed.db").replace(state_path)
    assert askwhen("export", "s.db").stdout == expected_labels


def test_writer_does_not_flock_database_file(askwhen, state_path):
    with state_path.open("rb") as state_file:
        fcntl.flock(state_file, fcntl.LOCK_EX)
        askwhen("teach", "s.db", "data.csv")
    assert not state_path.with_name("s.db-log").exists()


def test_lock_failure_reports_system_error(askwhen, tmp_path):
    (tmp_path / "s.db-log").mkdir()
    result = askwhen("teach", "s.db", "data.csv", check=False)
    assert result.returncode == 1 and "s.db-log: Is a directory" in result.stderr


def test_new_state_is_private_and_replaced_log_keeps_mode(askwhen, tmp_path, state_path):
    log_path = tmp_path / "log.csv"
    log_path.touch()
    log_path.chmod(0o640)
    askwhen("replay", "data.csv", *FLAGS, "--log", "log.csv", "--save", "saved.db")
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (state_path, tmp_path / "saved.db", log_path)]
    assert modes == [0o600, 0o600, 0o640] and log_path.stat().st_size > 0
