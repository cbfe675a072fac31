"""A cascade under gunicorn's workers, through a reload and kills. ASKWHEN_KILLS=20 is the full-scale run."""

import contextlib
import http.client
import json
import os
import random
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import askwhen
import pytest

KILL_COUNT = int(os.environ.get("ASKWHEN_KILLS", "2"))
REQUEST_COUNT = 250 * KILL_COUNT
WORKER_COUNT = 4
# The call count of a short stream depends more on the order of the requests, and on the audits that a kill interrupts.
MAX_CALL_RATIO = 1.15 if KILL_COUNT >= 20 else 1.5

APPLICATION = """
import json, os, random, time
import askwhen

@askwhen.cascade(max_loss=0.05, state="s.db", model="linear", seed=int(os.environ.get("ASKWHEN_SEED", "1")))
def classify(x: float, y: float) -> str:
    with open("calls.txt", "a") as call_log:
        call_log.write(f"{x}\\n")
    time.sleep(0.002)
    return "high" if x + y + random.Random(x).gauss(0, 0.2) > 0 else "low"

def classify_index(index):
    rng = random.Random(index)
    x = rng.gauss()
    return x, classify(x, rng.gauss())

def application(environ, start_response):
    body = json.dumps([os.getpid(), *classify_index(int(environ["QUERY_STRING"]))]).encode()
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]
"""


def read_teacher_calls(directory):
    return [float(line) for line in (directory / "calls.txt").read_text().split()]


def list_worker_pids(server):
    pids = []
    for status_path in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):
            if f"\nPPid:\t{server.pid}\n" in status_path.read_text():
                pids.append(int(status_path.parent.name))
    return sorted(pids)


def send_requests(server, port):
    """Returns the response to each request, or None if the connection failed. Kills and reloads in between."""
    rng, kill_lock, killed_pids = random.Random(0), threading.Lock(), set()
    kill_interval = REQUEST_COUNT // KILL_COUNT

    def send_request(index):
        if index == REQUEST_COUNT // 2:
            server.send_signal(signal.SIGHUP)
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        try:
            connection.request("GET", f"/?{index}")
            response = connection.getresponse()
            assert response.status == 200
            result = json.loads(response.read())
        except (ConnectionError, http.client.IncompleteRead):
            result = None
        finally:
            connection.close()
        if index % kill_interval == kill_interval // 2:
            # After the reload, an old worker may exit before the signal is sent.
            with kill_lock, contextlib.suppress(ProcessLookupError):
                pid = rng.choice([pid for pid in list_worker_pids(server) if pid not in killed_pids])
                killed_pids.add(pid)
                os.kill(pid, signal.SIGKILL)
        return result

    with ThreadPoolExecutor(WORKER_COUNT) as executor:
        return list(executor.map(send_request, range(REQUEST_COUNT)))


@pytest.mark.parametrize("flags", [[], ["--preload"]], ids=["import", "preload"])
def test_workers_share_one_learner_through_reload_and_kills(tmp_path, flags):
    reference_directory = tmp_path / "reference"
    reference_directory.mkdir()
    for directory in (tmp_path, reference_directory):
        (directory / "app.py").write_text(APPLICATION)
    reference_script = f"import app\nfor index in range({REQUEST_COUNT}): app.classify_index(index)"
    subprocess.run([sys.executable, "-c", reference_script], cwd=reference_directory, check=True)

    with socket.create_server(("127.0.0.1", 0)) as listener, (tmp_path / "server.txt").open("w") as server_log:
        options = ["--workers", str(WORKER_COUNT), "--bind", f"fd://{listener.fileno()}", "--no-control-socket"]
        with subprocess.Popen(
            [sys.executable, "-m", "gunicorn", *options, *flags, "app"],
            cwd=tmp_path,
            stderr=server_log,
            pass_fds=[listener.fileno()],
        ) as server:
            try:
                results = send_requests(server, listener.getsockname()[1])
            finally:
                server.terminate()

    responses = [result for result in results if result is not None]
    calls, reference_calls = read_teacher_calls(tmp_path), read_teacher_calls(reference_directory)
    learner = askwhen.open(tmp_path / "s.db")
    print(f"{len(results) - len(responses)} failures, {len(calls)} calls, {len(reference_calls)} in one process")
    assert len(responses) >= REQUEST_COUNT - KILL_COUNT
    assert len({pid for pid, _, _ in responses}) >= WORKER_COUNT
    assert len(responses) <= learner.status()["items"] <= REQUEST_COUNT
    called_values = set(calls)
    acknowledged_labels = {x: label for _, x, label in responses if x in called_values}
    assert acknowledged_labels.items() <= {row["x"]: row["label"] for row in learner.export()}.items()
    assert len(calls) <= MAX_CALL_RATIO * len(reference_calls)
