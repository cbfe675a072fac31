"""Creates a format 1 state whose checkpoint lacks 19 of its 20 labels: make_stale_checkpoint.py BUILD_DIRECTORY.

BUILD_DIRECTORY holds the Python package of the release with format 1, in which a forked child stores its own learner.
"""

import importlib
import lzma
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(sys.argv[1], "python").absolute()))
askwhen = importlib.import_module("askwhen")

with tempfile.TemporaryDirectory() as directory:
    state_path = Path(directory, "state.db")
    learner = askwhen.Learner(askwhen.problems.Classification(), state=state_path, model="linear", max_loss=0.02)
    learner.answer(learner.observe({"x": -1.0}).ticket, "low")
    read_descriptor, write_descriptor = os.pipe()
    if (child_pid := os.fork()) == 0:
        os.read(read_descriptor, 1)
        learner.close()
        os._exit(0)
    for value in range(1, 20):
        learner.answer(learner.observe({"x": float(value)}).ticket, "high")
    learner.observe({"x": 20.0})
    learner.close()
    os.write(write_descriptor, b"x")
    os.waitpid(child_pid, 0)
    (Path(__file__).parent / "format-1" / "stale-checkpoint.db.xz").write_bytes(lzma.compress(state_path.read_bytes()))
