"""Converts lazy and Arrow tables to tables with random access. A library is imported only if its table is passed."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np

from . import _core
from ._cells import normalize_array


class ArrowFrame:
    """Gives a PyArrow table the part of a frame's interface that TableAdapter uses."""

    def __init__(self, table: Any) -> None:
        self.arrow_table = table
        self.columns: list[str] = table.column_names
        self.shape: tuple[int, int] = table.shape
        self.dtypes: list[Any] = table.schema.types

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Any:
        return iter(self.columns)

    def __getitem__(self, key: str | slice | list[str]) -> Any:
        if isinstance(key, str):
            return _ArrowColumn(self.arrow_table[key])
        return ArrowFrame(self.arrow_table[key] if isinstance(key, slice) else self.arrow_table.select(key))

    def to_numpy(self) -> Any:
        return np.column_stack([np.asarray(column) for column in self.arrow_table.columns])

    def take_rows(self, row_indices: list[int], added_columns: dict[str, list[Any]]) -> Any:
        """Returns a PyArrow table of the rows at `row_indices`, with `added_columns` replacing any of the same name."""
        pyarrow = import_module("pyarrow")
        table = self.arrow_table.drop_columns([name for name in added_columns if name in self.columns])
        # Unlike `take`, slicing needs no compute kernels, which a minimal PyArrow lacks.
        table = pyarrow.concat_tables([table.slice(0, 0), *(table.slice(index, 1) for index in row_indices)])
        for name, cells in added_columns.items():
            table = table.append_column(name, pyarrow.array(cells))
        return table


class _ArrowColumn:
    def __init__(self, column: Any) -> None:
        self.dtype = column.type
        self.to_list = column.to_pylist


def _get_library_name(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def materialize_table(table: Any) -> Any:
    """Returns `table` as a frame, a NumPy array or a sequence of rows. A lazy table is computed."""
    if isinstance(table, list | tuple):
        return table
    library_name = _get_library_name(table)
    if library_name == "polars" and hasattr(table, "collect"):
        table = table.collect()
    elif library_name in ("dask", "dask_expr"):
        table = table.compute()
    elif library_name == "pyarrow" and hasattr(table, "to_table"):
        return ArrowFrame(table.to_table())
    elif library_name == "pyarrow" and hasattr(table, "to_pylist") and not hasattr(table, "schema"):
        return table.to_pylist()
    elif (
        library_name not in ("pandas", "polars") and hasattr(table, "__arrow_c_stream__") and not hasattr(table, "iloc")
    ):
        return ArrowFrame(import_module("pyarrow").table(table))
    if hasattr(table, "toarray"):
        raise _core.InputError("sparse matrices are not supported; pass the raw text, or call toarray()")
    if hasattr(table, "columns"):
        return table
    if not hasattr(table, "shape"):
        return table if isinstance(table, Sequence) else list(table)
    array = normalize_array(table)
    if array.dtype.names is None:
        return array
    fields = (normalize_array(table[name]).tolist() for name in array.dtype.names)
    return [dict(zip(array.dtype.names, row, strict=True)) for row in zip(*fields, strict=True)]
