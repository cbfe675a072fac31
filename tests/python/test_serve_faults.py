"""Fault injection for `askwhen serve`: SIGKILL and a full disk. ASKWHEN_FAULTS sets the faults per test."""

import http.client
import os
import random
import resource
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import tables
from serve_helpers import Client, Server

FAULT_COUNT = int(os.environ.get("ASKWHEN_FAULTS", "3"))
ROWS = tables.make_class_rows(2000)
GOALS = {"fraction": ("--budget", "20%"), "count": ("--budget", 8 * FAULT_COUNT, "--horizon", 200 * FAULT_COUNT)}
GOALS["loss"] = ("--max-loss", "10%", "--seed", "0")


class ClientPool:
    """Runs four concurrent clients and records the tickets, acknowledgments and losses that they observe."""

    def __init__(self):
        self.issued_rows, self.acknowledged_labels, self.losses = {}, {}, []
        self.sent_rows, self.max_sent_count = [], None

    def run_client(self, port, rng):
        """Sends requests until the connection fails, the server returns 503 or max_sent_count is reached."""
        client = Client(port)
        try:
            while self.max_sent_count is None or len(self.sent_rows) < self.max_sent_count:
                row = rng.choice(ROWS)
                self.sent_rows.append(row)
                status_code, step = client.send_request("/observe", {"item": row})
                if status_code == 200:
                    self.losses.append(not step["ask"] and step["decision"] != row["label"])
                if step.get("ask"):
                    assert step["ticket"] not in self.issued_rows
                    self.issued_rows[step["ticket"]] = row
                    status_code, _ = client.send_request("/answer", {"ticket": step["ticket"], "label": row["label"]})
                    if status_code == 200:
                        self.acknowledged_labels[step["ticket"]] = row["label"]
                if status_code != 200:
                    assert status_code == 503
                    return
        except (ConnectionError, http.client.HTTPException):
            return
        finally:
            client.connection.close()

    def run_with_fault(self, inject_fault, server, rng):
        self.max_sent_count = None
        with ThreadPoolExecutor(4) as pool:
            target_count = len(self.losses) + 10
            workers = [pool.submit(self.run_client, server.port, random.Random(rng.random())) for _ in range(4)]
            while len(self.losses) < target_count and not any(worker.done() for worker in workers):
                time.sleep(0.002)
            time.sleep(rng.uniform(0, 0.04 if FAULT_COUNT < 10 else 0.2))
            inject_fault(server)
            self.max_sent_count = len(self.sent_rows) + 300
        for worker in workers:
            worker.result()

    def verify_server_state(self, server, goal):
        pending_items = {entry["ticket"]: entry["item"] for entry in server.fetch("/pending")["tickets"]}
        assert not pending_items.keys() & self.acknowledged_labels.keys()
        assert all(
            item["x"] == self.issued_rows[ticket]["x"]
            for ticket, item in pending_items.items()
            if ticket in self.issued_rows
        )
        # For a ticket that is not pending, the receipt "repeated" shows that the stored label equals the one sent.
        answers = [{"ticket": ticket, "label": row["label"]} for ticket, row in self.issued_rows.items()]
        for offset in range(0, len(answers), 5000):
            for result in server.fetch("/answer", {"answers": answers[offset : offset + 5000]})["results"]:
                assert result["receipt"] == ("fresh" if result["ticket"] in pending_items else "repeated")
        self.acknowledged_labels = {answer["ticket"]: answer["label"] for answer in answers}
        server.fetch("/cancel", {"tickets": list(pending_items.keys() - self.issued_rows.keys())})

        status = server.fetch("/status")
        assert status["labels"] == len(self.issued_rows) <= status["asked"]
        assert status["items"] <= len(self.sent_rows)
        assert status["asked"] <= {"fraction": 0.2 * len(self.sent_rows) + 10, "count": 8 * FAULT_COUNT}.get(
            goal, len(self.sent_rows)
        )
        if goal == "loss":
            total_loss = 0
            for item_count, loss in enumerate(self.losses, 1):
                total_loss += loss
                assert total_loss <= 0.1 * item_count


def set_file_size_limit(server, max_bytes):
    hard_limit = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)[1]
    resource.prlimit(
        server.process.pid, resource.RLIMIT_FSIZE, (hard_limit if max_bytes is None else max_bytes, hard_limit)
    )


@pytest.fixture(params=GOALS)
def goal(request, askwhen, tmp_path):
    tables.write_csv(tmp_path / "d.csv", ROWS[:100])
    askwhen("init", "s.db", "d.csv", "--label", "label", "--model", "linear", *GOALS[request.param])
    return request.param


def test_sigkill_loses_no_ticket_or_label(goal, tmp_path):
    clients, rng = ClientPool(), random.Random(0)
    for remaining_kills in range(FAULT_COUNT, -1, -1):
        with Server(tmp_path) as server:
            clients.verify_server_state(server, goal)
            if remaining_kills:
                clients.run_with_fault(Server.kill, server, rng)
    assert clients.acknowledged_labels
    print(
        goal, len(clients.losses), "items,", len(clients.issued_rows), "labels,", sum(clients.losses), "errors served"
    )


def test_full_disk_loses_no_ticket_or_label(goal, tmp_path):
    clients, rng = ClientPool(), random.Random(0)
    with Server(tmp_path) as server:
        for _ in range(FAULT_COUNT):
            # The random limit makes a write fail at an arbitrary offset of the rollback journal or of the state file.
            clients.run_with_fault(lambda server: set_file_size_limit(server, rng.randrange(2**15)), server, rng)
            set_file_size_limit(server, None)
            deadline = time.monotonic() + 60
            while server.send_request("/cancel", {"tickets": []})[0] == 503:
                assert time.monotonic() < deadline
            clients.verify_server_state(server, goal)
        # A count budget can be exhausted before the limit is set, after which no request writes to disk.
        assert goal == "count" or "askwhen_http_failures_total 0\n" not in server.fetch("/metrics")
    assert clients.acknowledged_labels
    print(
        goal, len(clients.losses), "items,", len(clients.issued_rows), "labels,", sum(clients.losses), "errors served"
    )
