"""Creates the states that every later version must open: make.py BUILD_DIRECTORY.

BUILD_DIRECTORY holds the `askwhen` command and the Python package of the release that introduced the format. Never
recreate the states of a released format; the new format gets a separate directory.
"""

import importlib
import json
import lzma
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

STATES_DIRECTORY = Path(__file__).parent
BUILD_DIRECTORY = Path(sys.argv[1]).absolute()
sys.path[:0] = [str(STATES_DIRECTORY.parents[1] / "python"), str(BUILD_DIRECTORY / "python")]
askwhen = importlib.import_module("askwhen")
state_cases = importlib.import_module("state_cases")

# The labels of the queries from this item on remain pending.
FIRST_UNANSWERED_INDEX = 460
CORRECTION_INDEX = 300


def create_state(case, path):
    problem = {
        "choose": askwhen.problems.Choose(columns=state_cases.COST_COLUMNS),
        "regression": askwhen.problems.Regression(),
        "classification": askwhen.problems.Classification(),
    }[case.kind]
    examples = state_cases.make_examples(case, case.item_count + case.history_count, seed=0)
    history, stream = examples[: case.history_count], examples[case.history_count :]
    live_path = path.with_name("live.db")
    with askwhen.Learner(problem, state=live_path, **case.options) as learner:
        learner.teach([item for item, _ in history], [label for _, label in history])
        first_answer = None
        for index, (item, label) in enumerate(stream):
            step = learner.observe(item)
            if step.ask and first_answer is None:
                first_answer = step.ticket, label
                learner.answer(step.ticket, next(other for _, other in examples if other != label))
            elif step.ask and index < FIRST_UNANSWERED_INDEX:
                learner.answer(step.ticket, label)
            if index == CORRECTION_INDEX:
                learner.answer(*first_answer)
        learner.pick([item for item, _ in state_cases.make_examples(case, 10, seed=2)], 1)
        # Copying live_path while the state is open simulates a crash.
        shutil.copy(live_path, path)
    if not case.is_crashed:
        shutil.copy(live_path, path)


def run_command(*args):
    return subprocess.check_output([BUILD_DIRECTORY / "askwhen", *args], text=True, stderr=subprocess.DEVNULL)


for case in state_cases.CASES:
    with tempfile.TemporaryDirectory() as directory:
        state_path = Path(directory, "state.db")
        create_state(case, state_path)
        with closing(sqlite3.connect(state_path)) as database:
            (file_format,) = database.execute("PRAGMA user_version").fetchone()
        output_path = STATES_DIRECTORY / f"format-{file_format}" / case.name
        output_path.parent.mkdir(exist_ok=True)
        output_path.with_suffix(".db.xz").write_bytes(lzma.compress(state_path.read_bytes()))
        expected = {
            "contents": state_cases.read_contents(run_command, state_path),
            "held_out_losses": state_cases.compute_held_out_losses(run_command, case, state_path),
        }
        output_path.with_suffix(".json.xz").write_bytes(lzma.compress(json.dumps(expected).encode()))
