import csv
import io
import json
import signal
import subprocess
import time

import pytest
import tables
from binary import BINARY
from run_helpers import get_status, init_state, make_items, make_teacher_command, read_sent_tickets


def run_with_teacher(askwhen, *flags, teacher_mode=(), input_path="items.csv", **options):
    return askwhen("run", "s.db", input_path, "--teacher", make_teacher_command(*teacher_mode), *flags, **options)


def get_expected_label(row):
    return "high" if row["x"] > 0 else "low"


def test_decisions_and_queries_match_replay(askwhen, tmp_path):
    init_state(askwhen, tmp_path, 150, "--budget", "20")
    lines = list(csv.DictReader(io.StringIO(run_with_teacher(askwhen).stdout)))
    tables.write_csv(tmp_path / "full.csv", [row | {"label": get_expected_label(row)} for row in make_items(150)])
    askwhen("replay", "full.csv", "--label", "label", "--model", "linear", "--budget", "20", "--log", "log.csv")
    fields = ("row", "asked", "decision")
    assert [[line[field] for field in fields] for line in lines] == [
        [line[field] for field in fields] for line in tables.read_csv(tmp_path / "log.csv")
    ]
    assert read_sent_tickets(tmp_path) == list(range(1, 21))


@pytest.mark.parametrize("teacher_mode", ["reversed", "duplicate"])
def test_cascade_outputs_teacher_labels_in_row_order(askwhen, tmp_path, teacher_mode):
    init_state(askwhen, tmp_path, 12, "--rule", "always", "--cascade")
    lines = tables.parse_json_lines(
        run_with_teacher(askwhen, "--json", "--parallel", 4, teacher_mode=(teacher_mode, 0)).stdout
    )
    assert [(line["row"], line["decision"], line["asked"]) for line in lines] == [
        (i + 1, get_expected_label(row), True) for i, row in enumerate(make_items(12))
    ]
    assert get_status(askwhen)["labels"] == 12


def test_cascade_outputs_the_solution_for_the_true_costs(askwhen, tmp_path):
    tables.write_csv(tmp_path / "items.csv", tables.make_cost_rows(8))
    askwhen("init", "s.db", "items.csv", "--label", "c_*", "--kind", "choose", "--rule", "always", "--cascade")
    lines = tables.parse_json_lines(run_with_teacher(askwhen, "--json", teacher_mode=("costs", 0)).stdout)
    assert [line["decision"] for line in lines] == ["c_b" if row["x"] > 0 else "c_a" for row in make_items(8)]


@pytest.mark.parametrize(
    ("teacher_mode", "expected_message"),
    [
        ("exit", "exited with status 3"),
        ("hang", "no reply in 0.3 s"),
        ("invalid_json", "`Loading...`"),
        ("empty_label", "the label is empty"),
        ("unknown_ticket", "never issued"),
        ("error", "over quota"),
    ],
)
def test_teacher_failure_leaves_the_ticket_pending(askwhen, tmp_path, teacher_mode, expected_message):
    init_state(askwhen, tmp_path, 6, "--rule", "always", "--cascade")
    # Only the hang case uses a short timeout. It expects no valid reply, so a slow teacher cannot fail the test.
    valid_reply_count, timeout = (0, 0.3) if teacher_mode == "hang" else (2, 60)
    failed_run = run_with_teacher(
        askwhen,
        "--json",
        "--retries",
        0,
        "--timeout",
        timeout,
        teacher_mode=(teacher_mode, valid_reply_count),
        check=False,
    )
    assert failed_run.returncode == 1 and expected_message in failed_run.stderr
    assert [get_status(askwhen)[name] for name in ("labels", "pending")] == [valid_reply_count, 1]
    (tmp_path / "sent_tickets.txt").unlink(missing_ok=True)
    lines = tables.parse_json_lines(failed_run.stdout + run_with_teacher(askwhen, "--json").stdout)
    assert [line["decision"] for line in lines] == [get_expected_label(row) for row in make_items(6)]
    assert read_sent_tickets(tmp_path) == list(range(valid_reply_count + 1, 7))


def test_request_is_retried_after_an_error_reply(askwhen, tmp_path):
    init_state(askwhen, tmp_path, 3, "--rule", "always")
    run_with_teacher(askwhen, teacher_mode=("transient_error", 1))
    assert read_sent_tickets(tmp_path) == [1, 2, 2, 3]


def test_failed_query_served_by_the_model_counts_toward_the_loss_bound(askwhen, tmp_path):
    init_state(askwhen, tmp_path, 10, "--max-loss", "5%")
    result = run_with_teacher(askwhen, "--json", "--keep-going", "--retries", 0, teacher_mode=("ticket_error", 2))
    sources = [line["source"] for line in tables.parse_json_lines(result.stdout)]
    assert sources == ["teacher"] * 2 + ["model"] + ["teacher"] * 7
    assert "0.1, against a limit of 0.05" in result.stderr
    assert get_status(askwhen)["pending"] == 0


def test_no_row_is_queried_twice(askwhen, tmp_path):
    init_state(askwhen, tmp_path, 5, "--rule", "always")
    run_with_teacher(askwhen)
    assert run_with_teacher(askwhen, "--json").stdout == ""
    tables.write_csv(tmp_path / "items.csv", make_items(8))
    assert [line["row"] for line in tables.parse_json_lines(run_with_teacher(askwhen, "--json").stdout)] == [6, 7, 8]
    tables.write_csv(tmp_path / "other.csv", make_items(10)[::-1])
    assert len(run_with_teacher(askwhen, "--json", input_path="other.csv").stdout.splitlines()) == 10
    assert len(run_with_teacher(askwhen, "--json", "--all-rows").stdout.splitlines()) == 8
    assert read_sent_tickets(tmp_path) == list(range(1, 11))


def test_appended_output_has_one_header_and_starts_on_a_new_line(askwhen, tmp_path):
    init_state(askwhen, tmp_path, 2, "--rule", "always")
    for row_count, truncated_line in ((2, ""), (4, "3,lo")):
        tables.write_csv(tmp_path / "items.csv", make_items(row_count))
        with (tmp_path / "out.csv").open("a") as output_file:
            print(end=truncated_line, file=output_file, flush=True)
            subprocess.run(
                [BINARY, "run", "s.db", "items.csv", "--teacher", make_teacher_command()],
                cwd=tmp_path,
                stdout=output_file,
            )
    lines = [line.split(",") for line in (tmp_path / "out.csv").read_text().splitlines()]
    assert [(line[0], len(line)) for line in lines] == [("row", 4), ("1", 4), ("2", 4), ("3", 2), ("3", 4), ("4", 4)]


def test_resumed_run_tracks_which_duplicate_rows_were_queried(askwhen, tmp_path):
    for state in ("reference.db", "s.db"):
        init_state(askwhen, tmp_path, 8, "--rule", "random", "--budget", "30%", "--cascade", state=state)
    tables.write_csv(tmp_path / "items.csv", make_items(8) * 10)
    reference_output = askwhen("run", "reference.db", "items.csv", "--teacher", make_teacher_command()).stdout
    query_count = len(read_sent_tickets(tmp_path))
    # Each run exits with a pending ticket. The next run must obtain that label before it outputs the row.
    lines = []
    while (partial_run := run_with_teacher(askwhen, teacher_mode=("exit", 4), check=False)).returncode == 1:
        lines += partial_run.stdout.splitlines()[1:]
    assert len(lines) > 0 and lines + partial_run.stdout.splitlines()[1:] == reference_output.splitlines()[1:]
    assert get_status(askwhen)["labels"] == query_count
    rerun_output = run_with_teacher(askwhen, "--all-rows").stdout
    assert [line.split(",")[2] for line in rerun_output.splitlines()] == [
        line.split(",")[2] for line in reference_output.splitlines()
    ]


def test_id_reused_with_different_features_is_queried(askwhen, tmp_path):
    for name, x in (("items.csv", 1), ("other.csv", -1)):
        tables.write_csv(tmp_path / name, [{"n": 1, "x": x}])
    flags = ["--label", "y", "--kind", "classification", "--id", "n", "--rule", "always", "--cascade"]
    askwhen("init", "s.db", "items.csv", *flags)
    run_with_teacher(askwhen)
    assert (
        run_with_teacher(askwhen, input_path="other.csv").stdout == "row,id,decision,asked,source\n1,1,low,1,teacher\n"
    )


def test_invalid_input_is_reported_and_earlier_labels_are_stored(askwhen, tmp_path):
    init_state(askwhen, tmp_path, 3, "--rule", "always")
    for command in ("./absent", "a | b", "'open", ""):
        result = askwhen("run", "s.db", "items.csv", "--teacher", command, check=False)
        assert result.returncode == 2 and "--teacher" in result.stderr
    result = run_with_teacher(
        askwhen, "--parallel", 4, input_path="-", input="x,z,site\n1,1,a\n2,1,a\nten,1,a\n", check=False
    )
    assert result.returncode == 2 and "line 4" in result.stderr
    assert get_status(askwhen)["labels"] == 2


def test_piped_input_is_processed_row_by_row_and_sigint_shuts_down_gracefully(askwhen, tmp_path):
    init_state(askwhen, tmp_path, 3, "--rule", "always", "--cascade")
    command = [BINARY, "run", "s.db", "-", "--json", "--parallel", "2", "--teacher", make_teacher_command("hang", 2)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as process:
        for row_index, row in enumerate(make_items(3)):
            print(json.dumps(row), file=process.stdin, flush=True)
            assert row_index == 2 or json.loads(process.stdout.readline())["decision"] == get_expected_label(row)
        while len(read_sent_tickets(tmp_path)) < 3 and process.poll() is None:
            time.sleep(0.005)
        assert get_status(askwhen)["labels"] == 2
        assert "another askwhen" in run_with_teacher(askwhen, check=False).stderr
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
        assert "2 labels, with 1 pending" in process.stderr.read()


@pytest.mark.parametrize("source_command", ["teach", "replay"])
def test_labels_stored_by_other_commands_are_served_without_a_query(askwhen, tmp_path, source_command):
    flags = ["--rule", "always", "--cascade"]
    init_state(askwhen, tmp_path, 4, *flags, state="s.db" if source_command == "teach" else "unused.db")
    tables.write_csv(tmp_path / "old.csv", [row | {"label": "old"} for row in make_items(3)])
    if source_command == "teach":
        askwhen("teach", "s.db", "old.csv")
    else:
        askwhen("replay", "old.csv", "--label", "label", *flags, "--save", "s.db")
    lines = tables.parse_json_lines(run_with_teacher(askwhen, "--json").stdout)
    assert [line["decision"] for line in lines] == ["old"] * 3 + [get_expected_label(make_items(4)[3])]
    assert len(read_sent_tickets(tmp_path)) == 1
