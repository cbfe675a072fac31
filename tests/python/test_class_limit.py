"""A table with too many classes is rejected before the model is trained on it."""

import json
import re
import resource
import subprocess

import pytest
from binary import BINARY
from tables import write_csv

# Training on this table takes minutes, so the CPU limit ends a command that does not reject it first.
CPU_LIMIT_SECONDS = 10


@pytest.mark.parametrize(
    "arguments",
    [
        ["teach", "s.db", "rows.csv"],
        ["replay", "rows.csv", "--label", "label", "--rule", "always"],
        ["replay", "rows.csv", "--label", "label", "--rule", "always", "--model", "linear"],
        ["replay", "rows.csv", "--label", "label", "--shuffle"],
        ["replay", "-", "--label", "label", "--rule", "always"],
        ["compare", "rows.csv", "--label", "label"],
    ],
)
def test_command_rejects_too_many_classes(askwhen, tmp_path, arguments):
    write_csv(tmp_path / "rows.csv", [{"x": i, "label": f"k{i}"} for i in range(10_050)])
    askwhen("init", "s.db", "rows.csv", "--label", "label")
    result = subprocess.run(
        [BINARY, *arguments],
        cwd=tmp_path,
        input=(tmp_path / "rows.csv").read_text(),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (CPU_LIMIT_SECONDS, CPU_LIMIT_SECONDS)),
    )
    assert result.returncode == 2
    assert re.findall(r"line \d+", result.stderr) == ["line 10002"]
    assert "'k10000' exceeds the limit of 10000 classes" in result.stderr
    assert json.loads(askwhen("status", "s.db", "--json").stdout)["labels"] == 0


def test_pipe_with_many_classes_is_replayed_like_a_file(askwhen, tmp_path):
    write_csv(tmp_path / "rows.csv", [{"x": i % 40, "label": f"k{i % 40}"} for i in range(60)])
    flags = ["--label", "label", "--rule", "always", "--log"]
    askwhen("replay", "rows.csv", *flags, "file.csv")
    askwhen("replay", "-", *flags, "pipe.csv", input=(tmp_path / "rows.csv").read_text())
    assert (tmp_path / "pipe.csv").read_text() == (tmp_path / "file.csv").read_text()
