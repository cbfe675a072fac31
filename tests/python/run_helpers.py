"""Helpers for the tests of `askwhen run`."""

import json
import shlex
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import tables


def make_teacher_command(*args):
    return shlex.join([sys.executable, "-S", str(Path(__file__).with_name("mock_teacher.py")), *map(str, args)])


def make_items(row_count, seed=0):
    return [{name: row[name] for name in ("x", "z", "site")} for row in tables.make_cost_rows(row_count, seed)]


def init_state(askwhen, directory, row_count, *flags, model="linear", state="s.db"):
    tables.write_csv(directory / "items.csv", make_items(row_count))
    askwhen("init", state, "items.csv", "--label", "label", "--kind", "classification", "--model", model, *flags)


def get_status(askwhen, state="s.db"):
    return json.loads(askwhen("status", state, "--json").stdout)


def read_sent_tickets(directory):
    """Returns the tickets that the mock teacher received, in order."""
    log_path = directory / "sent_tickets.txt"
    return [int(line.split()[0]) for line in log_path.read_text().splitlines()] if log_path.exists() else []


def read_stored_labels(state_path):
    """Returns the labels stored in the state file, keyed by ticket."""
    with closing(sqlite3.connect(state_path)) as database:
        return dict(
            database.execute("SELECT ticket, label FROM records JOIN events ON event = last_event WHERE kind = 2")
        )
