"""Resent items, and labels that arrive after a state is restored from a backup."""

import csv
import io
import shutil

import pytest
import tables
from run_helpers import make_teacher_command, read_sent_tickets
from serve_helpers import Server

ROWS = [{"id": index, **row} for index, row in enumerate(tables.make_class_rows(100))]


def init_state(askwhen, directory, *flags):
    directory.mkdir(exist_ok=True)
    tables.write_csv(directory / "d.csv", ROWS)
    askwhen(
        "init", directory / "s.db", directory / "d.csv", "--label", "label", "--id", "id", "--model", "linear", *flags
    )


def test_resent_items_get_the_same_result_and_do_not_change_the_stream(askwhen, tmp_path):
    outcomes = []
    for send_count in 1, 2:
        directory = tmp_path / str(send_count)
        init_state(askwhen, directory, "--budget", "30%")
        steps = []
        with Server(directory) as server:
            for row in ROWS:
                step, *repeated_steps = (server.fetch("/observe", {"item": row}) for _ in range(send_count))
                assert all(repeated_step == step for repeated_step in repeated_steps)
                steps.append(step)
                if step["ask"]:
                    server.fetch("/answer", {"ticket": step["ticket"], "label": row["label"]})
            outcomes.append((steps, server.fetch("/status")))
    assert outcomes[0] == outcomes[1]


def test_resent_item_keeps_its_ticket_after_a_kill_but_not_after_a_cancellation(askwhen, tmp_path):
    init_state(askwhen, tmp_path, "--rule", "always")
    with Server(tmp_path) as server:
        step = server.fetch("/observe", {"item": ROWS[0]})
        server.kill()
    with Server(tmp_path) as server:
        assert server.fetch("/observe", {"item": ROWS[0]}) == step
        assert server.fetch("/observe", {"item": ROWS[0] | {"x": 9}})["ticket"] == 2
        server.fetch("/cancel", {"ticket": 1})
        assert server.fetch("/observe", {"item": ROWS[0]})["ticket"] == 3


@pytest.mark.parametrize(
    ("restore_method", "backup_ticket_count"), [("overwrite", 0), ("rename", 1), ("other_directory", 1), ("tree", 1)]
)
def test_ticket_issued_after_the_backup_is_rejected(askwhen, tmp_path, restore_method, backup_ticket_count):
    directory, backup_directory = tmp_path / "live", tmp_path / "backup"
    init_state(askwhen, directory, "--rule", "always")

    def issue_tickets(server, rows):
        return [step["ticket"] for step in server.fetch("/observe", {"items": rows})["results"]]

    with Server(directory) as server:
        old_tickets = issue_tickets(server, ROWS[:backup_ticket_count])
    shutil.copytree(directory, backup_directory)
    with Server(directory) as server:
        lost_tickets = issue_tickets(server, ROWS[1:3])
    if restore_method == "overwrite":
        shutil.copy(backup_directory / "s.db", directory)
    elif restore_method == "rename":
        (backup_directory / "s.db").replace(directory / "s.db")
    else:
        directory = backup_directory
        if restore_method == "other_directory":
            (directory / "s.db-tickets").unlink(missing_ok=True)

    with Server(directory) as server:
        new_tickets = issue_tickets(server, ROWS[3:6])
        for ticket in lost_tickets:
            assert server.send_request("/answer", {"ticket": ticket, "label": "late"})[0] == 404
            assert server.send_request("/cancel", {"ticket": ticket})[0] == 404
    with Server(directory) as server:
        assert issue_tickets(server, ROWS[6:7]) == [new_tickets[-1] + 1]
        page = server.fetch(f"/pending?after={new_tickets[0]}")["tickets"]
        assert [entry["ticket"] for entry in page] == [*new_tickets[1:], new_tickets[-1] + 1]
        for ticket in old_tickets + new_tickets:
            assert server.fetch("/answer", {"ticket": ticket, "label": "a"}) == {"ticket": ticket, "receipt": "fresh"}
    exported_text = askwhen("export", directory / "s.db").stdout
    assert [(int(row["id"]), int(row["ticket"])) for row in csv.DictReader(io.StringIO(exported_text))] == list(
        zip([0] * backup_ticket_count + [3, 4, 5], old_tickets + new_tickets, strict=True)
    )
    askwhen("teach", directory / "s.db", "-", input=exported_text)


def test_run_and_pick_do_not_reissue_ticket_numbers_after_a_restore(askwhen, tmp_path):
    init_state(askwhen, tmp_path, "--rule", "always")
    shutil.copy(tmp_path / "s.db", tmp_path / "backup.db")
    for x in 1, 2:
        askwhen("run", "s.db", "-", "--teacher", make_teacher_command(), input=f"id,x,z,site\n1,{x},0,north\n")
        shutil.copy(tmp_path / "backup.db", tmp_path / "s.db")
    assert read_sent_tickets(tmp_path) == [1, 2]
    ticket = askwhen("pick", "s.db", "d.csv", "--budget", 1).stdout.splitlines()[1].split(",")[0]
    assert ticket.startswith("t3-") and askwhen("cancel", "s.db", 1, check=False).returncode == 2
    askwhen("teach", "s.db", "-", input=f"ticket,label\n{ticket},a\n")
