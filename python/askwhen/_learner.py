"""The Learner class: the stream loop, batch operations and state files."""

from __future__ import annotations

import atexit
import json
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._decisions import Decisions
from ._labels import convert_separate_labels, extract_label_columns, list_distinct_labels, make_label_cells
from ._picks import Picks
from ._provisional_schema import ProvisionalSchema
from ._rows import (
    PartitionedTable,
    TableAdapter,
    is_frame,
    is_missing,
    is_partitioned,
    is_single_item,
    normalize_cell,
    serialize_json,
)
from ._task import get_callback_solver, get_schema_sample_size, infer_task_schema, make_task
from .problems import Callback, Problem

FilePath = str | os.PathLike[str]
_file_backed_learners: weakref.WeakSet[Learner] = weakref.WeakSet()
_learners: weakref.WeakSet[Learner] = weakref.WeakSet()
# Replay trains the model, so its chunks are small enough to keep Ctrl-C and the progress bar responsive.
_REPLAY_CHUNK_SIZE = 256


@atexit.register
def _close_file_backed_learners() -> None:
    for learner in list(_file_backed_learners):
        learner.close()


def _reset_schema_locks() -> None:
    """Runs in the child after a fork, where the thread that held a lock does not exist."""
    for learner in _learners:
        learner._schema_lock = threading.Lock()


os.register_at_fork(after_in_child=_reset_schema_locks)


def _get_file_signature(file: Path) -> tuple[int, int, int]:
    file_stat = file.stat()
    return file_stat.st_ino, file_stat.st_size, file_stat.st_mtime_ns


class Learner(_core.Session):
    """Runs a problem, a model, a rule and a goal as one active-learning loop. It is thread-safe.

        step = learner.observe(item)
        if step.ask:
            learner.answer(step.ticket, measure(item))

    The keywords are the task file's keys, such as `budget="10%"`, `max_loss=0.05`, `model="linear"`, `label`,
    `context` and `seed`; they override those of a `task` file. The columns and their types are inferred from the
    first table or items. With `state`, the learner is stored in that file, and every ticket and label is committed
    before a call returns. If the file exists, its learner is resumed, and the keywords must match its task.
    """

    def __init__(
        self,
        problem: Problem | None = None,
        *,
        task: FilePath | None = None,
        state: FilePath | None = None,
        **keywords: Any,
    ) -> None:
        super().__init__()
        self._problem = problem
        self._task_settings = make_task(problem, task, keywords)
        self._file = None if state is None else Path(state).absolute()
        # A live learner with a loss limit gets a random seed, unless the task has one.
        self._is_live = state is not None
        self._schema_lock = threading.Lock()
        _learners.add(self)
        self._provisional_schema: ProvisionalSchema | None = None
        self._saved_file_signatures: dict[Path, tuple[int, int, int]] = {}
        self._find_schema()

    @classmethod
    def _create_live(cls, problem: Problem | None, task_settings: dict[str, Any], file: Path | None) -> Learner:
        """Returns a live learner that has not opened `file` yet."""
        learner = cls()
        learner._problem, learner._task_settings, learner._file, learner._is_live = problem, task_settings, file, True
        return learner

    def _find_schema(self) -> _core.Schema | None:
        """Returns the schema, or None before the first item. Opens the state file if another process has created it."""
        if self._schema is None and self._file is not None and self._file.exists():
            with self._schema_lock:
                if self._schema is None:
                    self._attach_state_file(self._file)
                    self._validate_stored_task()
        elif self._schema is not None and self._file is not None:
            # Another process may have added columns.
            self._refresh_schema()
        return self._schema

    def _attach_state_file(self, file: Path) -> None:
        self._open_state(file, get_callback_solver(self._problem), False)
        _file_backed_learners.add(self)

    def _validate_stored_task(self) -> None:
        stored_task = {"seed": 0} | json.loads(self._get_task_json())
        for table, requested_values in json.loads(_core.validate_task(serialize_json(self._task_settings))).items():
            pairs = requested_values.items() if isinstance(requested_values, dict) else [(None, requested_values)]
            for key, value in pairs:
                stored_value = stored_task.get(table) if key is None else stored_task.get(table, {}).get(key)
                if stored_value != value and (
                    table in self._task_settings and (key is None or key in self._task_settings[table])
                ):
                    name = table if key is None else f"{table}.{key}"
                    raise _core.InputError(
                        f"{self._file} was created with {name} = {stored_value!r}, not {value!r}; "
                        "use the stored value, or change it with `askwhen configure`"
                    )

    def _get_or_infer_schema(
        self, rows: TableAdapter, labels: list[Any] | None = None, names: list[str] | None = None
    ) -> _core.Schema:
        """Returns the schema. The first call infers the schema from `rows` and creates the state."""
        if (schema := self._find_schema()) is not None:
            return schema
        with self._schema_lock:
            if self._schema is None:
                sample_size = get_schema_sample_size(self._task_settings, rows)
                cells = (
                    None
                    if labels is None
                    else make_label_cells(labels[:sample_size], names, self._task_settings, self._problem)
                )
                state_arguments = infer_task_schema(self._task_settings, self._problem, rows, cells)
                if self._file is None:
                    self._create_state(*state_arguments, self._is_live)
                else:
                    initial_session = _core.Session()
                    initial_session._create_state(*state_arguments, self._is_live)
                    try:
                        initial_session._save_state(self._file)
                    except _core.InputError:
                        # Another process may have created the file first, in which case its state is shared.
                        if not self._file.exists():
                            raise
                    else:
                        self._attach_state_file(self._file)
        schema = self._find_schema()
        assert schema is not None
        return schema

    def _format_item_json(self, item: Any) -> str:
        if is_frame(item) and len(item.shape) == 2:
            raise _core.InputError("this call takes one item, not a frame; pass a row, or use `replay` or `decide`")
        rows = TableAdapter([item])
        schema = self._schema or self._infer_schema_from_item(item)
        names = None if isinstance(item, Mapping) else [name for name, _ in schema.features]
        cells = rows.convert_to_dicts(slice(None), names)[0]
        if self._is_schema_provisional:
            with self._schema_lock:
                assert self._provisional_schema is not None
                self._provisional_schema.add_item(self, cells)
                self._is_schema_provisional = not self._provisional_schema.is_final()
        return serialize_json(cells)

    def _infer_schema_from_item(self, item: Any, labels: list[Any] | None = None) -> _core.Schema:
        """Returns the schema. If it is inferred from the dict `item`, the following items can revise it."""
        is_new = self._schema is None and not (self._file is not None and self._file.exists())
        schema = self._get_or_infer_schema(TableAdapter([item]), labels)
        if is_new and isinstance(item, Mapping):
            with self._schema_lock:
                self._provisional_schema = self._provisional_schema or ProvisionalSchema(self, schema)
                self._is_schema_provisional = True
        return schema

    @staticmethod
    def _format_label_json(label: Any) -> str:
        return serialize_json(
            {str(key): value for key, value in label.items()} if hasattr(label, "items") else normalize_cell(label)
        )

    def _prepare_labeled_rows(self, table: Any, labels: Any) -> tuple[TableAdapter, _core.Schema, list[Any]]:
        rows = TableAdapter(table)
        if labels is None:
            schema = self._get_or_infer_schema(rows)
            return rows, schema, extract_label_columns(rows, schema.labels)
        values, names = convert_separate_labels(rows, labels)
        return rows, self._get_or_infer_schema(rows, values, names), values

    @overload
    def decide(self, table: PartitionedTable, threads: int = 0) -> Any: ...

    @overload
    def decide(self, table: object, threads: int = 0) -> Decisions: ...

    def decide(self, table: Any, threads: int = 0) -> Any:
        """Returns decisions for `table` (an array, a frame, or a list of dicts or strings) without changing state.

        `threads` is the thread count, or 0 for one per core. A Dask frame is passed to `askwhen.dask.decide`, which
        returns a lazy Dask frame.
        """
        if is_partitioned(table):
            from .dask import decide

            return decide(self, table)
        rows = TableAdapter(table)
        if (schema := self._find_schema()) is None:
            raise _core.InputError("the learner has seen no items, so it cannot decide; observe or teach some first")
        kind = self._get_problem_kind()
        # Ids are converted only where a stored label can be the decision.
        chunks = (
            rows.iterate_features(schema, "decide")
            if schema.id is None or kind not in ("classification", "regression")
            else (items for _, items in rows.iterate_items(schema, "decide"))
        )
        prediction, solution, stored_rows = self._decide_chunks(chunks, len(rows), threads)
        columns = self.classes[: prediction.shape[1]] if kind == "classification" else schema.labels
        return Decisions(kind, columns, prediction, solution, self._encode_decisions, stored_rows)

    def replay(self, table: Any, labels: Any = None) -> NDArray[np.intp]:
        """Streams the rows of `table` in order, reveals only the queried labels, and returns the queried row indices.

        The labels are columns of `table`, or are passed as `labels`. Rows are validated and committed in chunks, so an
        invalid row rejects its chunk and the earlier chunks remain learned.
        """
        rows, schema, values = self._prepare_labeled_rows(table, labels)
        if self._get_problem_kind() == "classification":
            self._validate_class_count(list_distinct_labels(values))
        queried_indices: list[int] = []
        for row_slice, items in rows.iterate_items(schema, "replay", chunk_size=_REPLAY_CHUNK_SIZE):
            queried_indices += (
                row_slice.start + row for row in self._replay_chunk(items, values[row_slice], row_slice.start)
            )
        return np.array(queried_indices, np.intp)

    def pick(self, pool: Any, budget: int, threads: int = 0) -> Picks:
        """Issues tickets for the `budget` most valuable rows of `pool`, excluding labeled and pending rows."""
        if not isinstance(budget, int | np.integer) or budget < 0:
            raise _core.InputError(f"pick's budget must be a non-negative integer, not {budget!r}")
        if is_partitioned(pool):
            from .dask import pick

            return pick(self, pool, budget, threads)
        rows = TableAdapter(pool)
        schema = self._get_or_infer_schema(rows)
        picked_rows = self._pick_rows(
            lambda: (items for _, items in rows.iterate_items(schema, "pick")), budget, threads
        )
        return Picks(rows, *picked_rows, self._make_column_name("ticket"), schema.labels)

    def teach(
        self, table: Any, labels: Any = None, *, reused_ids: Literal["new", "same"] | None = None, replace: bool = False
    ) -> dict[str, int]:
        """Imports labels from the columns of `table` or from `labels`, and returns the count of each outcome.

        The rows are completed rows from `pick`, or history. Rows without a label are skipped, a changed label is a
        correction, and one invalid row rejects all rows. A single item with its label is also accepted.

        A row whose id is stored with other features is an error, unless `reused_ids` declares it a "new" item or the
        "same" item. Only with `replace` does a label revert a correction, or correct a row without an id or a ticket.
        """
        if labels is not None and is_single_item(table):
            self._infer_schema_from_item(table, [labels])
            return self._teach_item(table, labels, reused_ids or "", replace)
        rows, schema, values = self._prepare_labeled_rows(table, labels)
        ticket_column = self._make_column_name("ticket")
        cells = rows.get_column(ticket_column) if rows.has_column(ticket_column) else [None] * len(rows)
        tickets = ["" if is_missing(ticket) else str(normalize_cell(ticket)) for ticket in cells]
        # A ticket with a checksum identifies its row, so features that a spreadsheet altered are not read.
        has_checksum_tickets = all(ticket.startswith("t") for ticket in tickets)
        chunks = [] if has_checksum_tickets else (items for _, items in rows.iterate_items(schema, "teach"))
        return self._teach_rows(
            chunks, tickets, [None if is_missing(label) else label for label in values], reused_ids or "", replace
        )

    def configure(
        self, *, task: FilePath | None = None, rename_classes: Mapping[str, str] | None = None, **keywords: Any
    ) -> None:
        """Changes the goal, rule or model, and renames classes, like `askwhen configure`. Every label is kept.

        `rename_classes` maps old names to new ones; an existing new name merges the two classes.
        """
        if self._find_schema() is None:
            raise _core.InputError("the learner has seen no items; pass these keywords to Learner instead")
        self._configure(serialize_json(make_task(None, task, keywords)), dict(rename_classes or {}))

    def _get_problem_kind(self) -> str:
        return str(json.loads(self._get_task_json())["problem"]["kind"])

    def status(self) -> dict[str, Any]:
        """Returns the counts, the estimated loss and the expected loss reduction, like `askwhen status --json`."""
        if self._find_schema() is None:
            return {"items": 0, "asked": 0, "labels": 0, "pending": 0, "estimated_loss": None, "expected_saving": None}
        return dict(json.loads(self._get_status_json()))

    def _get_records(self) -> Iterable[tuple[int | None, bool, float, str, str | list[float] | None]]:
        return [] if self._find_schema() is None else self._list_records()

    def pending(self) -> dict[int, dict[str, Any]]:
        """Returns the items with a pending query, keyed by ticket."""
        return {
            ticket: json.loads(item) for ticket, is_pending, _, item, _ in self._get_records() if ticket and is_pending
        }

    def export(self) -> list[dict[str, Any]]:
        """Returns every stored label, with its item's columns, `ticket` and `probability`."""
        if (schema := self._find_schema()) is None:
            return []
        label_columns = schema.labels
        generated_columns = [self._make_column_name(name) for name in ("ticket", "probability")]
        return [
            json.loads(item)
            | dict(zip(label_columns, [label] if isinstance(label, str) else label, strict=True))
            | dict(zip(generated_columns, (ticket, probability), strict=True))
            for ticket, _, probability, item, label in self._get_records()
            if label is not None
        ]

    def save(self, file: FilePath) -> None:
        """Writes a copy of the state to `file`. It overwrites only an unmodified copy that this learner wrote."""
        target = Path(file).absolute()
        if target == self._file:
            self.close()
        elif target.exists() and self._saved_file_signatures.get(target) == _get_file_signature(target):
            with tempfile.TemporaryDirectory(dir=target.parent) as directory:
                self._save_state(Path(directory, target.name))
                shutil.copymode(target, Path(directory, target.name))
                Path(directory, target.name).replace(target)
        else:
            self._save_state(target)
        self._saved_file_signatures[target] = _get_file_signature(target)

    def __reduce__(self) -> tuple[Any, ...]:
        state_bytes = None
        if self._schema is not None:
            with tempfile.TemporaryDirectory() as directory:
                self._save_state(Path(directory, "state"))
                state_bytes = Path(directory, "state").read_bytes()
        return _unpickle, (self._problem, self._task_settings, state_bytes)

    def __enter__(self) -> Learner:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def __repr__(self) -> str:
        if self._schema is None:
            return f"Learner({self._problem!r}, no items yet)"
        task, status = json.loads(self._get_task_json()), self.status()
        counts = ", ".join(f"{name}={status[name]}" for name in ("items", "labels", "pending"))
        method = f"model={task['model']['name']!r}, rule={task['rule']['name']!r}"
        return f"Learner({self._get_problem_kind()}, {method}, {counts})"


def _unpickle(problem: Problem | None, task_settings: dict[str, Any], state_bytes: bytes | None) -> Learner:
    learner = Learner()
    learner._problem, learner._task_settings = problem, task_settings
    if state_bytes is not None:
        with tempfile.TemporaryDirectory() as directory:
            Path(directory, "state").write_bytes(state_bytes)
            learner._open_state(Path(directory, "state"), get_callback_solver(problem), True)
    return learner


def open(file: FilePath, problem: Callback | None = None) -> Learner:
    """Opens the learner in the state `file`, created by Python or the command line. Changes commit immediately.

    Any number of processes may open one file, and each call sees the changes of all of them. A state whose problem is
    a `Callback` requires that `problem` again.
    """
    if not Path(file).exists():
        raise FileNotFoundError(f"there is no state {os.fspath(file)}")
    return Learner(problem, state=file)
