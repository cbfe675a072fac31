"""Builds a task from keywords, and infers a schema from a task and its first rows."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, filterfalse, islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from . import _core
from ._rows import TableAdapter, is_missing, normalize_cell, serialize_json
from .problems import Callback, Problem

Task = dict[str, Any]

# The key of each keyword, such as "goal.max_loss" for max_loss. The core rejects any other keyword and suggests a key.
KEY_BY_KEYWORD = _core.list_option_keys()
# Equals the number of rows from which the core infers a file's schema.
SCHEMA_SAMPLE_ROW_COUNT = 1000
# The lowercase prefixes of the dtype names that determine a column's type, whatever its cells.
_NUMERIC_DTYPE_PREFIXES = ("float", "double", "int", "uint")
_STRING_DTYPE_PREFIXES = ("str", "large_string")


def make_task(problem: Problem | None, file: str | os.PathLike[str] | None, keywords: Mapping[str, Any]) -> Task:
    task: Task = json.loads(_core.read_task(Path(file))) if file else {}
    if problem is not None:
        if not isinstance(problem, Problem):
            raise TypeError(f"expected a problem such as askwhen.problems.Classification(), not {problem!r}")
        task["problem"] = dict(problem.keys)
    for keyword, value in keywords.items():
        table, _, key = KEY_BY_KEYWORD.get(keyword, f"goal.{keyword}").rpartition(".")
        if value is not None:
            (task.setdefault(table, {}) if table else task)[key] = value
    _core.validate_task(serialize_json(task))
    return task


def get_schema_sample_size(task: Task, rows: TableAdapter) -> int:
    """Returns the row count for schema inference. One row of a numeric array suffices if the problem kind is set."""
    is_numeric = isinstance(rows.table, np.ndarray) and rows.table.dtype.kind in "fiu"
    return 1 if is_numeric and "kind" in task.get("problem", {}) else SCHEMA_SAMPLE_ROW_COUNT


def _sample_cells(cells: list[Any]) -> list[Any]:
    """Returns a uniform sample of the non-missing `cells`. In a dense column, only the sampled cells are examined."""
    shuffled_cells = (cells[index] for index in np.random.default_rng(0).permutation(len(cells)))
    return list(map(normalize_cell, islice(filterfalse(is_missing, shuffled_cells), SCHEMA_SAMPLE_ROW_COUNT)))


def _sample_rows(rows: TableAdapter, sample_size: int) -> list[dict[str, Any]]:
    """Returns the first rows, in which each column that may hold strings is replaced by a sample of all its cells."""
    sample = rows.convert_to_dicts(slice(0, sample_size), None)
    if len(rows) <= sample_size or sample_size < SCHEMA_SAMPLE_ROW_COUNT:
        return sample
    if rows.columns:
        names = [name for name in rows.columns if not _get_dtype_name(rows, name).startswith(_NUMERIC_DTYPE_PREFIXES)]
        columns: Iterable[tuple[str, list[Any]]] = ((name, rows.get_column(name)) for name in names)
    elif isinstance(rows.table[0], Mapping):
        keys = dict.fromkeys(chain.from_iterable(row for row in rows.table if isinstance(row, Mapping)))
        columns = ((str(key), [row.get(key) for row in rows.table if isinstance(row, Mapping)]) for key in keys)
    else:
        return sample
    for name, cells in columns:
        for row, cell in zip_longest(sample, _sample_cells(cells)):
            row[name] = cell
    return sample


def _get_dtype_name(rows: TableAdapter, name: str) -> str:
    return str(rows.table[rows.columns[name]].dtype).lower()


def _list_code_columns(rows: TableAdapter, sample: list[dict[str, Any]]) -> list[str]:
    """Returns a frame's columns of digit strings, such as postcodes. Frame readers convert digits to numbers unless
    the user asks for strings."""
    names = []
    for name in rows.columns:
        cells = [row[name] for row in sample if not is_missing(row[name])]
        if cells and all(isinstance(cell, str) and cell.isdecimal() for cell in cells):
            names.append(name)
    return names


def _list_empty_string_columns(rows: TableAdapter, sample: list[dict[str, Any]]) -> list[str]:
    return [
        name
        for name in rows.columns
        if _get_dtype_name(rows, name).startswith(_STRING_DTYPE_PREFIXES)
        and all(is_missing(row[name]) for row in sample)
    ]


def append_columns(task: Task, key: str, names: Sequence[str]) -> None:
    """Appends `names` to the column list `task[key]`, which may be absent or a single name."""
    if names:
        columns = task.get(key, [])
        task[key] = [*([columns] if isinstance(columns, str) else columns), *names]


def infer_task_schema(
    task: Task, problem: Problem | None, rows: TableAdapter, labels: list[dict[str, Any]] | None = None
) -> tuple[str, _core.Schema, _core.Solver]:
    """Infers the columns and their types from a sample of `rows`, as the command line does for a file.

    `labels` holds the label cells of the first rows if the labels were passed separately. Returns the completed task as
    JSON, the schema and the solver.
    """
    sample = _sample_rows(rows, get_schema_sample_size(task, rows))
    if not sample:
        raise _core.InputError("there are no rows from which to infer the columns")
    task, label_keyword = dict(task), task.get("label")
    if "label" not in task:
        task["label"] = list(labels[0]) if labels else (problem and problem.labels) or ["label"]
    if "problem" not in task and not labels and not rows.has_column(str(task["label"])):
        raise _core.InputError("name the problem, as in Learner(askwhen.problems.Classification()), or teach first")
    if task.get("problem", {}).get("kind") in ("choose", "ball") and task["label"] == ["label"]:
        raise _core.InputError("the number of label columns is unknown; set the problem's `columns`, or teach first")
    if isinstance(next(iter(rows.table)), str) and not rows.columns:
        task.setdefault("text", ["text"])
    append_columns(task, "categorical", rows.list_categorical_columns())
    for row, cells in zip(sample, labels or [], strict=False):
        row.update(cells)
    json_lines = "".join(serialize_json(row) + "\n" for row in sample)
    task_json, schema = _core.infer_schema(serialize_json(task), json_lines)
    # The dtypes apply only to the features that their cells alone made numbers, so an id is still detected.
    number_columns = {name for name, kind in schema.features if kind == "number"}
    code_columns = [name for name in _list_code_columns(rows, sample) if name in number_columns]
    empty_columns = [name for name in _list_empty_string_columns(rows, sample) if name in number_columns]
    if code_columns or empty_columns:
        append_columns(task, "categorical", code_columns)
        append_columns(task, "text", empty_columns)
        task_json, schema = _core.infer_schema(serialize_json(task), json_lines)
    if problem and problem._requires_reordering(schema.labels):
        if label_keyword == schema.labels:
            raise _core.InputError(f"`label` must list the problem's columns in their order, {problem.labels}")
        return infer_task_schema({**task, "label": problem.labels}, problem, rows, labels)
    # A keyword such as `time_limit` overrides the key of `problem`, whose solver then does not apply.
    if problem and (isinstance(problem, Callback) or task.get("problem") == problem.keys):
        return task_json, schema, problem._get_solver(schema.labels)
    solver = _core.Solver(task_json, schema.labels)
    return task_json, schema, solver


def get_callback_solver(problem: Problem | None) -> _core.Solver | None:
    """Returns the solver of a Callback problem, which a state cannot rebuild from its task, or else None."""
    return problem._get_solver(problem.labels) if isinstance(problem, Callback) and problem.labels else None
