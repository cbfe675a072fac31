"""Reads labels from a table's columns or from a separate argument."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _core
from ._cells import normalize_array
from ._rows import TableAdapter, normalize_cell
from ._task import SCHEMA_SAMPLE_ROW_COUNT, Task
from .problems import Problem


def extract_label_columns(rows: TableAdapter, names: list[str]) -> list[Any]:
    """Returns each row's label, read from the columns in `names`."""
    for name in names:
        if not rows.has_column(name):
            raise _core.InputError(f"the table lacks the label column {name!r}; add it, or pass `labels` separately")
    columns = [rows.get_column(name) for name in names]
    return columns[0] if len(names) == 1 else [list(label) for label in zip(*columns, strict=True)]


def convert_separate_labels(rows: TableAdapter, labels: Any) -> tuple[list[Any], list[str] | None]:
    """Returns each row's label from `labels`, and the label column's name if `labels` is a named series."""
    label_table = TableAdapter(labels)
    if len(label_table) != len(rows):
        raise _core.InputError(f"there are {len(rows)} rows but {len(label_table)} labels")
    name = getattr(labels, "name", None)
    values = label_table.convert_to_dicts(slice(None), None) if label_table.columns else list(label_table.table)
    return values, [name] if isinstance(name, str) and name else None


def list_distinct_labels(labels: list[Any]) -> list[Any]:
    """Returns `labels` without repetitions, or all of them if a label is not hashable."""
    try:
        return list(dict.fromkeys(labels))
    except TypeError:
        return labels


def make_label_cells(
    labels: list[Any], names: list[str] | None, task: Task, problem: Problem | None
) -> list[dict[str, Any]]:
    """Converts the first `labels` to dicts keyed by column, for schema inference."""
    cells = []
    for label in labels[:SCHEMA_SAMPLE_ROW_COUNT]:
        if isinstance(label, Mapping):
            cells.append(dict(label))
            continue
        values = np.atleast_1d(
            normalize_array(label) if isinstance(label, np.ndarray) else np.asarray(label, object)
        ).tolist()
        values = values or [None]
        explicit_columns = task.get("label") or names or (problem and problem.labels)
        default_columns = ["label"] if len(values) == 1 else [f"y_{k}" for k in range(len(values))]
        columns = [explicit_columns] if isinstance(explicit_columns, str) else explicit_columns or default_columns
        if len(columns) != len(values):
            raise _core.InputError(f"a label has {len(values)} values, but there are {len(columns)} label columns")
        cells.append(dict(zip(columns, map(normalize_cell, values), strict=True)))
    return cells
