import json
import re
import signal
import time

import pytest
import tables
from serve_helpers import Client, Server

ROWS = tables.make_class_rows(120)
ITEM_REQUEST = {"item": ROWS[0]}


@pytest.fixture
def init_state(askwhen, tmp_path):
    def run_init(*flags):
        tables.write_csv(tmp_path / "d.csv", ROWS)
        askwhen("init", "s.db", "d.csv", "--label", "label", "--model", "linear", *flags)

    return run_init


@pytest.fixture
def server(init_state, tmp_path):
    init_state("--rule", "always")
    with Server(tmp_path) as running_server:
        yield running_server


def test_observe_and_answer_loop_matches_replay_across_a_graceful_restart(askwhen, init_state, tmp_path):
    init_state("--budget", "30%")
    askwhen("replay", "d.csv", "--label", "label", "--model", "linear", "--budget", "30%", "--log", "log.csv")
    steps = []
    for rows, stop_signal in (ROWS[:70], signal.SIGINT), (ROWS[70:], signal.SIGTERM):
        with Server(tmp_path) as server:
            for row in rows:
                steps.append(server.fetch("/observe", {"item": row}))
                if steps[-1]["ask"]:
                    server.fetch("/answer", {"ticket": steps[-1]["ticket"], "label": row["label"]})
            status = server.fetch("/status")
            server.process.send_signal(stop_signal)
            assert server.process.wait() == 0
    expected_steps = [(row["asked"] == "1", row["decision"]) for row in tables.read_csv(tmp_path / "log.csv")]
    assert [(step["ask"], step["decision"] or "") for step in steps] == expected_steps
    assert json.loads(askwhen("status", "s.db", "--json").stdout) == status
    assert status["items"] == len(ROWS)


def test_tickets_can_be_listed_answered_corrected_and_canceled(server):
    assert [step["ticket"] for step in server.fetch("/observe", {"items": ROWS[:4]})["results"]] == [1, 2, 3, 4]
    answers = [{"ticket": 3, "label": label} for label in ("a", "a", "b")]
    receipts = server.fetch("/answer", {"answers": answers})["results"]
    assert [entry["receipt"] for entry in receipts] == ["fresh", "repeated", "corrected"]
    assert server.fetch("/cancel", {"ticket": 2}) == {"ticket": 2, "cancelled": True}
    assert [entry["ticket"] for entry in server.fetch("/pending")["tickets"]] == [1, 4]
    (last_entry,) = server.fetch("/pending?after=1")["tickets"]
    assert last_entry["item"] == {name: ROWS[3][name] for name in ("x", "z", "site")}
    assert server.fetch("/decide", ITEM_REQUEST)["decision"] == "b"
    assert server.fetch("/answer", {"ticket": 2, "label": "b"})["receipt"] == "fresh"
    assert [server.fetch("/status")[key] for key in ("items", "labels", "pending")] == [4, 2, 2]


def test_rejected_request_reports_its_cause_and_leaves_the_state_unchanged(server):
    server.fetch("/observe", {"items": ROWS[:2]})
    server.fetch("/answer", {"ticket": 2, "label": "a"})
    original_status = server.fetch("/status")
    valid_answer = {"ticket": 1, "label": "a"}
    for path, body, expected_code, expected_message in [
        ("/observe", b"{", 400, "JSON"),
        ("/observe", b"\xff", 400, "JSON"),
        ("/observe", b"[" * 100_000, 400, "64"),
        ("/observe", {}, 400, "item"),
        ("/observe", {"item": {"x": "tall"}}, 400, "tall"),
        ("/observe", {"items": [ROWS[0], {"x": 1e200}]}, 400, "items[1]"),
        ("/observe", {"items": [{}] * 10_001}, 413, "10000"),
        ("/observe", None, 405, "POST"),
        ("/answer", {"ticket": 1}, 400, "label"),
        ("/answer", {"answers": [valid_answer, {"ticket": 9, "label": "a"}]}, 404, "ticket 9"),
        ("/answer", {"answers": [valid_answer, {"ticket": 1, "label": None}]}, 400, "answers[1]"),
        ("/cancel", {"tickets": [1, 2]}, 409, "ticket 2"),
        ("/pending?after=x", None, 400, "ticket"),
        ("/nowhere", None, 404, "route"),
        ("/observe", b" " * (2**24 + 1), 413, "16 MiB"),
    ]:
        status_code, reply = server.send_request(path, body)
        assert (status_code, expected_message in reply["error"]) == (expected_code, True), reply
    server.connection.close()
    assert server.fetch("/status") == original_status


def test_queued_concurrent_connections_are_all_served(server):
    clients = [Client(server.port) for _ in range(64)]
    server.process.send_signal(signal.SIGSTOP)
    for client in clients:
        client.connection.connect()
    server.process.send_signal(signal.SIGCONT)
    assert [client.fetch("/observe", ITEM_REQUEST)["ticket"] for client in reversed(clients)] == list(range(1, 65))
    for client in clients:
        client.connection.close()


def test_cross_origin_requests_and_unknown_hosts_are_rejected(server):
    for headers in {"Host": "other.example"}, {"Origin": "http://other.example"}, {"Sec-Fetch-Site": "cross-site"}:
        assert server.send_request("/observe", ITEM_REQUEST, headers)[0] == 403
        assert server.send_request("/pending", None, headers)[0] == 403
    same_origin_headers = {"Host": f"localhost:{server.port}", "Origin": f"http://localhost:{server.port}"}
    assert server.send_request("/status", None, same_origin_headers)[1]["items"] == 0
    form_headers = {"Content-Type": "application/x-www-form-urlencoded"}
    assert server.send_request("/decide", {"items": ROWS * 2}, form_headers)[0] == 200


def test_token_is_required_for_non_loopback_hosts_and_is_validated(askwhen, init_state, tmp_path):
    init_state()
    (tmp_path / "empty").write_text("\n")
    for flags in ("--host", "0.0.0.0"), ("--allow-host", "box.example"), ("--token-file", "empty"):
        # absent.db does not exist, so the server cannot bind a socket even if the token check is broken.
        result = askwhen("serve", "absent.db", *flags, check=False)
        assert (result.returncode, "token" in result.stderr) == (2, True)
    (tmp_path / "token").write_text("abcdefgh\n")
    for flags, env in (("--token-file", "token"), {}), ((), {"ASKWHEN_TOKEN": "abcdefgh"}):
        with Server(tmp_path, "--allow-host", "box.example", *flags, env=env) as server:
            for invalid_header in "", "Bearer", "Bearer abcdefg", "Bearer abcdefghabcdefgh", "abcdefgh":
                assert server.send_request("/status", None, {"Authorization": invalid_header})[0] == 401
            assert (
                server.send_request("/status", None, {"Authorization": "Bearer abcdefgh", "Host": "box.example"})[0]
                == 200
            )


def test_port_or_state_in_use_is_rejected(askwhen, server):
    askwhen("init", "other.db", "d.csv", "--label", "label")
    for state, expected_message in ("other.db", "in use"), ("s.db", "another askwhen"):
        result = askwhen("serve", state, "--port", server.port, check=False)
        assert (result.returncode, expected_message in result.stderr) == (2, True)


def test_pending_tickets_expire(init_state, tmp_path):
    init_state("--rule", "always")
    with Server(tmp_path, "--expire", "1s") as server:
        server.fetch("/observe", ITEM_REQUEST)
        assert server.fetch("/status")["pending"] == 1
        deadline = time.monotonic() + 60
        while server.fetch("/status")["pending"]:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_context_values_are_escaped_in_the_metrics_and_the_report(init_state, tmp_path):
    init_state("--context", "site", "--max-loss", "20%", "--per", "context")
    with Server(tmp_path) as server:
        sites = ['<b>"\\\nx'] * 5 + [f"site{i}" for i in range(80)]
        server.fetch("/observe", {"items": [{"x": 1, "site": site} for site in sites]})
        metrics, page = server.fetch("/metrics"), server.fetch("/")
    assert "askwhen_items_total 85\n" in metrics
    assert r'askwhen_context_items_total{context="<b>\"\\\nx"} 5' in metrics
    assert metrics.count("askwhen_context_items_total{") == 50
    assert "&#60;b" in page
    assert '<b>"' not in page


def test_openapi_document_matches_the_routes_and_columns(server):
    openapi_document = server.fetch("/openapi.json")
    schemas = openapi_document["components"]["schemas"]
    assert set(schemas["Item"]["properties"]) == {"x", "z", "site"}
    assert set(re.findall(r"#/components/schemas/(\w+)", json.dumps(openapi_document))) == set(schemas)
    assert len(openapi_document["paths"]) == 9
    for path, methods in openapi_document["paths"].items():
        assert server.send_request(path, {} if "post" in methods else None)[0] == (400 if "post" in methods else 200)
