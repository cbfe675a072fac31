"""A client of `askwhen serve` with the methods of `Learner`."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._decisions import Decisions
from ._http import ConnectionPool
from ._rows import Array, TableAdapter, is_frame, is_missing, iterate_row_slices, normalize_cell
from ._task import Task

# The default timeout in seconds, which exceeds the duration of a refit.
DEFAULT_TIMEOUT = 10.0
# The rows per request of `decide`, which keeps a request within the server's limits and within the timeout.
_DECIDE_CHUNK_SIZE = 256


@dataclasses.dataclass(frozen=True)
class LearnerDescription:
    """The problem kind, the columns and the `model`, `rule` and `goal` tables of a state."""

    kind: str
    features: list[str]
    labels: list[str]
    id: str | None
    settings: Task


@dataclasses.dataclass(frozen=True)
class RemoteStep:
    """The result of `Client.observe`, with the attributes of `Step`."""

    decision: Any
    prediction: Any
    solution: Array
    ask: bool
    probability: float
    ticket: Any
    source: str


def _replace_nan(value: Any) -> Any:
    """Replaces NaN, which JSON lacks, with None."""
    if isinstance(value, Mapping):
        return {str(key): _replace_nan(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_replace_nan(entry) for entry in value]
    return None if isinstance(value, float | np.floating) and is_missing(value) else value


def _read_solution(result: dict[str, Any]) -> list[float]:
    prediction = result["prediction"]
    if isinstance(prediction, dict):
        return [float(name == result["decision"]) for name in prediction]
    return [*result.get("solution", prediction), *result.get("variables", {}).values()]


class Client:
    """The learner of an `askwhen serve` process. It is thread-safe, and remains usable after a fork.

    Invalid input raises `InputError`, a rejected token `PermissionError`, and an unavailable server `ConnectionError`
    or `TimeoutError`.
    """

    def __init__(self, url: str, token: str | None = None, *, timeout: float = DEFAULT_TIMEOUT) -> None:
        self._arguments = (url, token, timeout)
        self._pool = ConnectionPool(url, token, timeout)
        self._description: LearnerDescription | None = None

    def _get_description(self) -> LearnerDescription:
        if self._description is None:
            members = self._pool.send_request("/openapi.json").get("x-askwhen")
            if members is None:
                raise ConnectionError(f"{self._pool.url} does not describe its columns; upgrade askwhen on the server")
            names = [field.name for field in dataclasses.fields(LearnerDescription)]
            self._description = LearnerDescription(*(members[name] for name in names))
        return self._description

    def observe(self, item: Any) -> RemoteStep:
        """Returns a decision for the next stream `item` (an array, a dict or a string), and may request its label."""
        if is_frame(item) and len(item.shape) == 2:
            raise _core.InputError("this call takes one item, not a frame; pass a row, or use `decide`")
        description = self._get_description()
        cells = _replace_nan(TableAdapter([item]).convert_to_dicts(slice(None), description.features)[0])
        # The server recognizes a resent item by its id.
        result = self._pool.send_request("/observe", {"item": cells}, not is_missing(cells.get(description.id)))
        decision, prediction = result["decision"], result["prediction"]
        return RemoteStep(
            decision=np.array(decision, np.float64) if isinstance(decision, list) else decision,
            prediction=prediction if isinstance(prediction, dict) else np.array(prediction, np.float64),
            solution=np.array(_read_solution(result), np.float64),
            ask=result["ask"],
            probability=float(result["probability"]),
            ticket=result.get("ticket"),
            source=result["source"],
        )

    def answer(self, ticket: int, label: Any) -> None:
        """Submits the `label` for `ticket`, at any later time. A different second label is a correction."""
        if ticket is None:
            raise _core.InputError("the item was not queried, so it has no ticket; check `step.ask`")
        label = dict(label.items()) if hasattr(label, "items") else normalize_cell(label)
        self._pool.send_request("/answer", {"ticket": operator.index(ticket), "label": _replace_nan(label)})

    def cancel(self, ticket: int, served: bool = True) -> None:
        """Closes `ticket` without a label. Pass `served=False` if the local decision was not served either."""
        self._pool.send_request("/cancel", {"ticket": operator.index(ticket), "served": bool(served)})

    def decide(self, table: Any) -> Decisions:
        """Returns decisions for `table` (an array, a frame, or a list of dicts or strings) without changing state."""
        rows, description = TableAdapter(table), self._get_description()
        rows._validate_feature_columns(description.features)
        results = []
        for row_slice in iterate_row_slices(len(rows), "decide", _DECIDE_CHUNK_SIZE):
            if items := rows.convert_to_dicts(row_slice, description.features):
                results += self._pool.send_request("/decide", {"items": _replace_nan(items)})["results"]
        if description.kind == "classification":
            # Another client may add a class between two requests.
            columns = list(dict.fromkeys(name for result in results for name in result["prediction"]))
            predictions = [[result["prediction"].get(name, 0) for name in columns] for result in results]
            solutions = [[float(name == result["decision"]) for name in columns] for result in results]
        else:
            columns = description.labels
            predictions = [result["prediction"] for result in results]
            solutions = [_read_solution(result) for result in results]

        def convert_to_matrix(numbers: list[list[float]]) -> Array:
            return np.array(numbers, np.float64) if numbers else np.empty((0, len(columns)))

        def encode_decisions(_solutions: Array) -> tuple[list[str | None], NDArray[np.uint64]]:
            return [result["decision"] for result in results], np.arange(len(results), dtype=np.uint64)

        stored_rows = [index for index, result in enumerate(results) if result["source"] == "stored"]
        return Decisions(
            description.kind,
            columns,
            convert_to_matrix(predictions),
            convert_to_matrix(solutions),
            encode_decisions,
            stored_rows,
        )

    def status(self) -> dict[str, Any]:
        """Returns the counts, the estimated loss and the expected loss reduction, like `askwhen status --json`."""
        return dict(self._pool.send_request("/status"))

    def pending(self) -> dict[int, dict[str, Any]]:
        """Returns the items with a pending query, keyed by ticket."""
        items: dict[int, dict[str, Any]] = {}
        last_ticket = 0
        while True:
            page = self._pool.send_request(f"/pending?after={last_ticket}")
            items |= {entry["ticket"]: entry["item"] for entry in page["tickets"]}
            if not page["more"]:
                return items
            last_ticket = page["tickets"][-1]["ticket"]

    def close(self) -> None:
        """Closes the idle connections. A later call opens a new one."""
        self._pool.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        # The constructor may have raised.
        if hasattr(self, "_pool"):
            self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return connect, self._arguments

    def __repr__(self) -> str:
        return f"Client({self._pool.url!r})"


def connect(url: str, token: str | None = None, timeout: float = DEFAULT_TIMEOUT) -> Client:
    """Returns a client of the `askwhen serve` process at `url`. No request is sent until the first call.

    `token` is the server's bearer token. `timeout` is the limit in seconds on each wait for the server.
    """
    return Client(url, token, timeout=timeout)
