"""A pool of HTTP connections that exchanges JSON with `askwhen serve`."""

from __future__ import annotations

import http.client
import json
import os
import select
import time
import urllib.parse
from collections import deque
from typing import Any

from . import _core
from ._rows import serialize_json

# A connection that has been idle for this many seconds is not reused, because the server may be about to close it.
_MAX_IDLE_SECONDS = 1.0
# The seconds before each retry. The first retry is immediate, because most failures are closed connections.
_RETRY_DELAYS = (0.0, 0.1)
# The statuses of invalid input, which has changed nothing and would fail again.
_INPUT_ERROR_STATUSES = (400, 404, 409, 413, 422)


class ConnectionPool:
    """Each request has exclusive use of one connection. No lock is needed, so a fork at any time is safe."""

    def __init__(self, url: str, token: str | None, timeout: float) -> None:
        try:
            parts = urllib.parse.urlsplit(url)
            port = parts.port
        except ValueError as error:
            raise _core.InputError(f"the url is invalid: {error}") from None
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or "@" in parts.netloc:
            raise _core.InputError("the url must have the form http://HOST:PORT; pass a token as `token`")
        if not timeout > 0:
            raise _core.InputError(f"timeout must be a positive number of seconds, not {timeout!r}")
        self.url = url.rstrip("/")
        self._connection_class = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        self._address = (parts.hostname, port or self._connection_class.default_port)
        self._path_prefix = parts.path.rstrip("/")
        self._timeout = timeout
        self._headers = {"Content-Type": "application/json"}
        if token is not None:
            # A token file ends with a line break. http.client would quote an invalid token in its error message.
            token = token.strip()
            if not (token.isascii() and token.isprintable()):
                raise _core.InputError("the token must consist of printable ASCII characters")
            self._headers["Authorization"] = f"Bearer {token}"
        # Each entry is a connection, the process that opened it, and the time of its last use.
        self._idle_connections: deque[tuple[http.client.HTTPConnection, int, float]] = deque()

    def _acquire_connection(self) -> http.client.HTTPConnection:
        while True:
            try:
                connection, process_id, last_use_time = self._idle_connections.pop()
            except IndexError:
                connection = self._connection_class(*self._address, timeout=self._timeout)
                connection.connect()
                return connection
            if process_id == os.getpid() and time.monotonic() - last_use_time < _MAX_IDLE_SECONDS:
                # An idle socket is readable only if the server has closed it.
                poller = select.poll()
                poller.register(connection.sock, select.POLLIN)
                if not poller.poll(0):
                    return connection
            connection.close()

    def _exchange(self, connection: http.client.HTTPConnection, path: str, body: bytes | None) -> tuple[int, bytes]:
        try:
            connection.request("GET" if body is None else "POST", self._path_prefix + path, body, self._headers)
            response = connection.getresponse()
            content = response.read()
        except BaseException:
            connection.close()
            raise
        if connection.sock is not None:
            self._idle_connections.append((connection, os.getpid(), time.monotonic()))
        return response.status, content

    def send_request(self, path: str, body: Any = None, is_idempotent: bool = True) -> Any:
        """Sends a POST, or a GET if `body` is None, and returns the parsed response.

        A request that may have reached the server is retried only if `is_idempotent`. A timeout is never retried.
        """
        encoded_body = None if body is None else serialize_json(body).encode()
        for retry_delay in (*_RETRY_DELAYS, None):
            connection = None
            try:
                connection = self._acquire_connection()
                status, content = self._exchange(connection, path, encoded_body)
            except TimeoutError:
                raise TimeoutError(f"{self.url} did not respond within {self._timeout:g} s") from None
            except (OSError, http.client.HTTPException) as error:
                if retry_delay is None or (connection is not None and not is_idempotent):
                    raise ConnectionError(f"the request to {self.url} failed: {error}") from error
            else:
                if retry_delay is None or status != http.client.SERVICE_UNAVAILABLE or not is_idempotent:
                    break
            time.sleep(retry_delay)
        return self._parse_response(status, content)

    def _parse_response(self, status: int, content: bytes) -> Any:
        try:
            response = json.loads(content)
        except ValueError:
            response = None
        if not isinstance(response, dict) or (status != http.client.OK and "error" not in response):
            raise ConnectionError(f"{self.url} returned status {status}, and its response is not from `askwhen serve`")
        if status == http.client.OK:
            return response
        if status in _INPUT_ERROR_STATUSES:
            raise _core.InputError(response["error"])
        is_denied = status in (http.client.UNAUTHORIZED, http.client.FORBIDDEN)
        raise (PermissionError if is_denied else ConnectionError)(
            f"{self.url} returned status {status}: {response['error']}"
        )

    def close(self) -> None:
        while True:
            try:
                self._idle_connections.pop()[0].close()
            except IndexError:
                return
