"""Crash recovery of `askwhen run`. ASKWHEN_KILLS sets the kills per test; 100 is the full-scale run."""

import os
import random
import resource
import signal
import subprocess
import time

import pytest
import tables
from binary import BINARY
from run_helpers import get_status, init_state, make_teacher_command, read_sent_tickets, read_stored_labels

KILL_COUNT = int(os.environ.get("ASKWHEN_KILLS", "3"))
RUN_COMMAND = [BINARY, "run", "s.db", "items.csv", "--json", "--teacher", make_teacher_command()]


@pytest.mark.parametrize(
    ("model", "goal", "concurrency"),
    [("auto", "--budget", 1), ("linear", "--max-loss", 1), ("linear", "--budget", 4)],
)
def test_sigkill_loses_no_label_or_decision(askwhen, tmp_path, model, goal, concurrency):
    row_count, budget = 60 * KILL_COUNT, 12 * KILL_COUNT
    flags = [goal, budget if goal == "--budget" else "2%" if KILL_COUNT > 10 else "20%"]
    for state in ("reference.db", "s.db"):
        init_state(askwhen, tmp_path, row_count, *flags, "--seed", 0, model=model, state=state)
    reference_lines = tables.parse_json_lines(askwhen("run", "reference.db", *RUN_COMMAND[3:]).stdout)
    queries_per_kill = len(read_sent_tickets(tmp_path)) // (2 * KILL_COUNT)
    (tmp_path / "sent_tickets.txt").unlink()

    rng, stored_labels, kill_count = random.Random(0), {}, 0
    command = [*RUN_COMMAND, "--parallel", str(concurrency)]
    while True:
        initial_query_count = len(read_sent_tickets(tmp_path))
        with (
            (tmp_path / "out").open("a") as output_file,
            subprocess.Popen(command, cwd=tmp_path, stdout=output_file, start_new_session=True) as process,
        ):
            if kill_count < KILL_COUNT:
                # If target_query_count equals initial_query_count, SIGKILL arrives during startup or recovery.
                target_query_count = initial_query_count + rng.randint(0, max(1, queries_per_kill // concurrency))
                while len(read_sent_tickets(tmp_path)) < target_query_count and process.poll() is None:
                    time.sleep(0.0005)
                time.sleep(rng.uniform(0, 0.015 if target_query_count == initial_query_count else 0.002))
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
        # A kill can truncate the last line.
        output = (tmp_path / "out").read_text().rpartition("\n")[0] + "\n"
        (tmp_path / "out").write_text(output)
        assert not stored_labels.keys() & set(read_sent_tickets(tmp_path)[initial_query_count:])
        previous_labels, stored_labels = stored_labels, read_stored_labels(tmp_path / "s.db")
        assert previous_labels.items() <= stored_labels.items()
        assert len(set(read_sent_tickets(tmp_path)) - stored_labels.keys()) <= concurrency
        if process.returncode == 0:
            break
        assert process.returncode == -signal.SIGKILL
        kill_count += 1
    repeated_count = len(read_sent_tickets(tmp_path)) - len(stored_labels)
    print(f"{kill_count} kills, {len(stored_labels)} labels, {repeated_count} queries repeated")

    assert kill_count > 0 and get_status(askwhen)["items"] == row_count and get_status(askwhen)["pending"] == 0
    assert len(read_sent_tickets(tmp_path)) <= len(stored_labels) + kill_count * concurrency
    assert goal != "--budget" or len(stored_labels) <= budget
    decisions_by_row = {
        line["row"]: line["decision"] for line in tables.parse_json_lines("\n".join(filter(None, output.split("\n"))))
    }
    assert decisions_by_row.keys() == set(range(1, row_count + 1))
    if concurrency == 1:
        assert decisions_by_row == {line["row"]: line["decision"] for line in reference_lines}
        assert stored_labels == read_stored_labels(tmp_path / "reference.db")
        assert askwhen("decide", "s.db", "items.csv").stdout == askwhen("decide", "reference.db", "items.csv").stdout


@pytest.mark.parametrize("goal", [("--budget", 100), ("--max-loss", "10%")])
def test_full_disk_loses_no_stored_label(askwhen, tmp_path, goal):
    for state in ("reference.db", "s.db"):
        init_state(askwhen, tmp_path, 300, *goal, "--seed", 0, state=state)
    max_bytes = (tmp_path / "s.db").stat().st_size + 4096

    def set_file_size_limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))

    result = subprocess.run(RUN_COMMAND, cwd=tmp_path, capture_output=True, text=True, preexec_fn=set_file_size_limit)
    assert result.returncode == 1 and "check the space" in result.stderr
    stored_labels, sent_tickets = read_stored_labels(tmp_path / "s.db"), read_sent_tickets(tmp_path)
    assert (
        stored_labels
        and len(sent_tickets) - 1 <= len(stored_labels)
        and len(sent_tickets) <= get_status(askwhen)["asked"]
    )

    askwhen(*RUN_COMMAND[1:])
    assert not stored_labels.keys() & set(read_sent_tickets(tmp_path)[len(sent_tickets) :])
    askwhen("run", "reference.db", *RUN_COMMAND[3:])
    assert read_stored_labels(tmp_path / "s.db") == read_stored_labels(tmp_path / "reference.db")
    assert get_status(askwhen) == get_status(askwhen, "reference.db")
