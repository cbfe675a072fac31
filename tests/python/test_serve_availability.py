"""The server keeps answering beside idle clients, slow clients and a full disk."""

import contextlib
import resource
import socket
import subprocess

import pytest
import tables
from serve_helpers import Client, Server

ROWS = tables.make_class_rows(20)


@pytest.fixture
def server(askwhen, tmp_path):
    tables.write_csv(tmp_path / "d.csv", ROWS)
    askwhen("init", "s.db", "d.csv", "--label", "label", "--model", "linear", "--rule", "always")
    askwhen("teach", "s.db", "d.csv")
    with Server(tmp_path) as running_server:
        yield running_server


def test_idle_connections_do_not_block_a_new_one_and_stay_usable(server):
    with contextlib.ExitStack() as stack:
        clients = [Client(server.port) for _ in range(300)]
        for client in clients:
            stack.callback(client.connection.close)
            client.connection.connect()
        assert server.fetch("/status")["labels"] == len(ROWS)
        assert clients[0].fetch("/status")["labels"] == len(ROWS)


def test_slow_client_does_not_prevent_shutdown(server):
    with socket.create_connection(("127.0.0.1", server.port)) as slow_socket:
        slow_socket.sendall(
            b"POST /decide HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 1000\r\n\r\n"
        )
        assert b" 100 " in slow_socket.recv(1000)
        server.process.terminate()
        for _ in range(150):
            with contextlib.suppress(OSError):
                slow_socket.sendall(b" ")
            with contextlib.suppress(subprocess.TimeoutExpired):
                server.process.wait(0.1)
        assert server.process.returncode == 0


def test_reads_succeed_while_the_disk_is_full(server):
    server.fetch("/observe", {"item": ROWS[0]})
    expected_decision = server.fetch("/decide", {"item": ROWS[1]})
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        assert server.send_request("/answer", {"ticket": 1, "label": "a"})[0] == 503
        assert server.fetch("/decide", {"item": ROWS[1]}) == expected_decision
        assert f"askwhen_labels_total {len(ROWS)}\n" in server.fetch("/metrics")
        assert [entry["ticket"] for entry in server.fetch("/pending")["tickets"]] == [1]
        assert server.fetch("/status")["pending"] == 1
    finally:
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
