"""Processes that share one state file: forks, restarts, readers, and the files beside the state."""

import lzma
import stat
import subprocess
import sys
import textwrap
from pathlib import Path

import askwhen
import pytest
from askwhen.problems import Classification

PRELUDE = """
import multiprocessing, os, random, signal, sys
import askwhen
from askwhen.problems import Classification

call_count = 0

@askwhen.cascade(max_loss=0.1, state="s.db", model="linear", seed=1)
def get_sign(value: float) -> str:
    global call_count
    call_count += 1
    if value == 99:
        os.kill(os.getpid(), signal.SIGKILL)
    return "positive" if value > 0 else "negative"

def serve_requests(start, stop):
    initial_call_count = call_count
    for index in range(start, stop):
        get_sign(random.Random(index).gauss())
    return call_count - initial_call_count
"""


def run_script(directory, script, expected_status=0):
    result = subprocess.run(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(script)], cwd=directory, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (expected_status, "")
    return result.stdout


def get_counts(state_path):
    status = askwhen.open(state_path).status()
    return status["items"], status["labels"], status["pending"]


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("parent_request_count", [0, 20])
def test_forked_workers_share_one_learner(tmp_path, parent_request_count):
    output = run_script(
        tmp_path,
        f"""
        total = serve_requests(0, {parent_request_count})
        with multiprocessing.get_context("fork").Pool(3) as pool:
            total += sum(pool.starmap(serve_requests, [(start, start + 150) for start in (100, 300, 500)]))
        print(total + serve_requests(700, 750))
        """,
    )
    assert get_counts(tmp_path / "s.db") == (parent_request_count + 500, int(output), 0)
    assert int(output) < 400
    assert not (tmp_path / "s.db-log").exists()


def test_exit_of_forked_child_keeps_later_labels_of_parent(tmp_path):
    run_script(
        tmp_path,
        """
        serve_requests(0, 2)
        read_descriptor, write_descriptor = os.pipe()
        if (child_pid := os.fork()) == 0:
            os.read(read_descriptor, 1)
            sys.exit(0)
        serve_requests(2, 9)
        get_sign.learner.close()
        os.write(write_descriptor, b"x")
        os.waitpid(child_pid, 0)
        """,
    )
    assert get_counts(tmp_path / "s.db") == (9, 9, 0)


def test_forked_child_does_not_modify_unsaved_learner_of_parent(tmp_path):
    output = run_script(
        tmp_path,
        """
        learner = askwhen.Learner(Classification(), rule="always", model="linear", categorical=["text"])

        def teach_rows(label):
            for index in range(60):
                learner.teach({"text": label * 20_000}, label)

        teach_rows("parent")
        read_descriptor, write_descriptor = os.pipe()
        if (child_pid := os.fork()) == 0:
            os.read(read_descriptor, 1)
            teach_rows("child")
            os._exit(0)
        teach_rows("parent")
        os.write(write_descriptor, b"x")
        os.waitpid(child_pid, 0)
        print([row["label"] for row in learner.export()].count("parent"))
        """,
    )
    assert int(output) == 120


def test_format_1_state_with_stale_checkpoint_opens_with_every_label(tmp_path):
    fixture_path = Path(__file__).parents[1] / "data" / "states" / "format-1" / "stale-checkpoint.db.xz"
    (tmp_path / "s.db").write_bytes(lzma.decompress(fixture_path.read_bytes()))
    assert get_counts(tmp_path / "s.db") == (21, 20, 1)
    with askwhen.open(tmp_path / "s.db") as learner:
        learner.answer(21, "high")
        step = learner.observe({"x": 10.0})
        assert (step.ticket, step.decision) == (22, "high")
    assert get_counts(tmp_path / "s.db") == (22, 21, 1)


def test_sigterm_changes_neither_calls_nor_status(tmp_path):
    for name in ("unbroken", "killed"):
        (tmp_path / name).mkdir()
    expected_call_count = int(run_script(tmp_path / "unbroken", "print(serve_requests(0, 600))"))
    script = "print(serve_requests({}, {}), flush=True); os.kill(os.getpid(), signal.SIGTERM)"
    call_counts = [int(run_script(tmp_path / "killed", script.format(i, i + 200), -15)) for i in (0, 200, 400)]
    assert sum(call_counts) == expected_call_count
    expected_status = askwhen.open(tmp_path / "unbroken" / "s.db").status()
    learner = askwhen.open(tmp_path / "killed" / "s.db")
    assert learner.status() == expected_status
    learner.save(tmp_path / "copy.db")
    assert askwhen.open(tmp_path / "copy.db").status() == expected_status


def test_ticket_of_process_killed_in_teacher_is_withdrawn(tmp_path):
    run_script(tmp_path, "serve_requests(0, 5); get_sign(99.0)", -9)
    assert get_counts(tmp_path / "s.db") == (6, 5, 1)
    run_script(tmp_path, "serve_requests(5, 6)")
    assert get_counts(tmp_path / "s.db") == (7, 6, 0)


def test_open_learner_sees_later_commits_and_replacement(tmp_path, command):
    for name, label in (("s.db", "old"), ("other.db", "other")):
        with askwhen.Learner(Classification(), state=tmp_path / name, id="id", model="linear") as learner:
            learner.teach([{"id": "1", "x": 1.0}], [label])
    reader = askwhen.open(tmp_path / "s.db")
    (tmp_path / "labels.csv").write_text("id,x,label\n2,5,new\n3,6,new\n")
    command("teach", "s.db", "labels.csv")
    assert (reader.status()["labels"], list(reader.decide([{"x": 5.5}]))) == (3, ["new"])
    (tmp_path / "other.db").replace(tmp_path / "s.db")
    assert (reader.status()["labels"], list(reader.decide([{"x": 5.5}]))) == (1, ["other"])


def test_correction_and_configuration_reach_other_writer(tmp_path):
    first = askwhen.Learner(Classification(), state=tmp_path / "s.db", model="linear", rule="always")
    ticket = first.observe({"x": 1.0}).ticket
    second = askwhen.open(tmp_path / "s.db")
    second.answer(ticket, "typo")
    first.answer(ticket, "cat")
    assert second.observe({"x": 1.0}).decision == "cat"
    second.configure(rename_classes={"cat": "dog"})
    assert first.observe({"x": 1.0}).decision == "dog"


def test_writer_through_hard_link_never_overwrites_newer_events(tmp_path):
    first = askwhen.Learner(Classification(), state=tmp_path / "s.db", model="linear")
    first.teach({"x": 1.0}, "a")
    (tmp_path / "link.db").hardlink_to(tmp_path / "s.db")
    with askwhen.open(tmp_path / "link.db") as second:
        second.teach({"x": 2.0}, "b")
    first.close()
    assert get_counts(tmp_path / "s.db") == (0, 2, 0)


def test_new_state_is_private_and_replaced_copy_keeps_mode(tmp_path):
    with askwhen.Learner(Classification(), state=tmp_path / "s.db", model="linear") as learner:
        learner.observe({"x": 1.0})
        learner.save(tmp_path / "copy.db")
        assert [get_mode(tmp_path / name) for name in ("s.db", "s.db-log", "copy.db")] == [0o600] * 3
        (tmp_path / "copy.db").chmod(0o640)
        learner.save(tmp_path / "copy.db")
        assert get_mode(tmp_path / "copy.db") == 0o640
