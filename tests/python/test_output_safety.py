"""Commands do not truncate their output, overwrite their input, or leave processes behind."""

import json
import os
import select
import shlex
import subprocess

import pytest
import tables
from binary import BINARY
from run_helpers import init_state, make_items, make_teacher_command, read_sent_tickets


def test_run_writes_every_row_to_a_truncated_output_file(askwhen, tmp_path):
    init_state(askwhen, tmp_path, 4, "--rule", "always", "--cascade")
    for row_count in 4, 4, 6:
        items = make_items(row_count)
        tables.write_csv(tmp_path / "items.csv", items)
        with (tmp_path / "out.csv").open("w") as output_file:
            command = [BINARY, "run", "s.db", "items.csv", "--teacher", make_teacher_command()]
            subprocess.run(command, cwd=tmp_path, stdout=output_file, check=True)
        decisions = [row["decision"] for row in tables.read_csv(tmp_path / "out.csv")]
        assert decisions == ["high" if item["x"] > 0 else "low" for item in items]
    assert len(read_sent_tickets(tmp_path)) == 6


@pytest.mark.parametrize("ending", ["teacher_exit", "timeout", "sigkill"])
def test_descendants_of_the_teacher_end_with_the_run(askwhen, tmp_path, ending):
    init_state(askwhen, tmp_path, 1, "--rule", "always")
    # The orphaned process inherits standard error, so that pipe reaches its end only after the process has ended.
    script = "(sleep 30 >/dev/null &); echo started >&2; " + ("exit 3" if ending == "teacher_exit" else "sleep 30")
    command = [BINARY, "run", "s.db", "items.csv", "--teacher", shlex.join(["sh", "-c", script]), "--retries", "0"]
    command += ["--timeout", "0.5" if ending == "timeout" else "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr.readline() == b"started\n"
        if ending == "sigkill":
            process.kill()
        assert process.wait() != 0
        while select.select([process.stderr], [], [], 10)[0]:
            if not os.read(process.stderr.fileno(), 4096):
                return
        pytest.fail("a descendant of the teacher is still running")


@pytest.mark.parametrize("output_flags", [("replay", "--log"), ("compare", "--report")])
def test_output_does_not_overwrite_a_file_that_the_task_reads(askwhen, tmp_path, output_flags):
    (tmp_path / "task").mkdir()
    edge_text = "tail,head\ns,t\ns,t\n"
    (tmp_path / "task/roads.csv").write_text(edge_text)
    (tmp_path / "task/t.toml").write_text(
        'label = "c_*"\n[problem]\nkind = "shortest-path"\nedges = "roads.csv"\nsource = "s"\nsink = "t"\n'
    )
    tables.write_csv(tmp_path / "a.csv", [{"x": x, "c_1": x, "c_2": 20 - x} for x in range(40)])
    command, flag = output_flags
    result = askwhen(
        command, "a.csv", "--task", "task/t.toml", "--model", "linear", flag, "task/roads.csv", check=False
    )
    assert result.returncode == 2 and "overwrite" in result.stderr
    assert (tmp_path / "task/roads.csv").read_text() == edge_text


def test_log_does_not_overwrite_standard_input_or_the_file_of_a_flag(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,1\n2,2\n")
    (tmp_path / "candidates.json").write_text(json.dumps([[[0], [1]], [[0], [2]]]))
    command = [BINARY, "replay", "-", "--label", "y", "--kind", "regression", "--model", "finite"]
    for name in "a.csv", "candidates.json":
        with (tmp_path / "a.csv").open() as input_file:
            flags = ["--candidates", "candidates.json", "--log", name]
            result = subprocess.run(command + flags, cwd=tmp_path, stdin=input_file, capture_output=True, text=True)
        assert result.returncode == 2 and "overwrite" in result.stderr
