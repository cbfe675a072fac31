"""Helpers that start `askwhen serve` on an ephemeral loopback port and send it HTTP requests."""

import http.client
import json
import os
import subprocess

from binary import BINARY


class Client:
    def __init__(self, port):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)

    def send_request(self, path, body=None, headers=None):
        """Sends a POST, or a GET if body is None. Returns the status code and response body, parsed if it is JSON."""
        payload = json.dumps(body).encode() if isinstance(body, dict) else body
        self.connection.request("GET" if body is None else "POST", path, payload, headers or {})
        response = self.connection.getresponse()
        text = response.read().decode()
        return response.status, json.loads(text) if response.getheader("Content-Type") == "application/json" else text

    def fetch(self, path, body=None):
        """Sends a request, asserts status code 200 and returns the response body."""
        status_code, reply = self.send_request(path, body)
        assert status_code == 200, reply
        return reply


class Server(Client):
    """Context manager that runs `askwhen serve` on s.db in directory."""

    def __init__(self, directory, *flags, env=None):
        command = [BINARY, "serve", "s.db", "--port", "0", "--json", *flags]
        self.process = subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, env=os.environ | (env or {}))
        self.port = json.loads(self.process.stdout.readline())["port"]
        super().__init__(self.port)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.connection.close()
            if self.process.returncode is None:
                self.process.terminate()
                assert self.process.wait() == 0

    def kill(self):
        self.process.kill()
        self.process.wait()
