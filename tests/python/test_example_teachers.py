import fcntl
import json
import os
import shlex
import subprocess
import sys
import termios
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import tables
from binary import BINARY
from run_helpers import init_state, make_items

TEACHER_DIRECTORY = Path(__file__).parents[2] / "examples" / "teachers"


def make_run_arguments(script_name, *args):
    return [
        "run",
        "s.db",
        "items.csv",
        "--json",
        "--teacher",
        shlex.join([sys.executable, str(TEACHER_DIRECTORY / script_name), *args]),
    ]


def test_interactive_teacher_prompts_until_the_input_is_a_valid_class(askwhen, tmp_path):
    init_state(askwhen, tmp_path, 2, "--rule", "always", "--cascade")
    master_fd, slave_fd = os.openpty()
    os.write(master_fd, b"maybe\nyes\nno\n")
    output = subprocess.check_output(
        [BINARY, *make_run_arguments("person.py", "yes", "no")],
        cwd=tmp_path,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(slave_fd, termios.TIOCSCTTY, 0),
    )
    assert [line["decision"] for line in tables.parse_json_lines(output)] == ["yes", "no"]
    assert b"give one of: yes, no" in os.read(master_fd, 4096)


def test_chat_teacher_retries_after_status_429(askwhen, tmp_path, monkeypatch):
    requests = []

    class MockChatHandler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append((self.path, self.headers["Authorization"], body["model"]))
            content = "High." if json.loads(body["messages"][1]["content"])["x"] > 0 else "low"
            self.send_response(429 if len(requests) == 1 else 200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}]}).encode())

    init_state(askwhen, tmp_path, 6, "--rule", "always", "--cascade")
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), MockChatHandler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        result = askwhen(
            *make_run_arguments("openai_chat.py", "--url", url, "--model", "m", "high", "low"), "--parallel", 3
        )
        server.shutdown()
    assert [line["decision"] == "high" for line in tables.parse_json_lines(result.stdout)] == [
        item["x"] > 0 for item in make_items(6)
    ]
    assert requests == [("/v1/chat/completions", "Bearer test", "m")] * 7
