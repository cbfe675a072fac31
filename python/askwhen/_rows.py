"""Converts Python tables to items. Cells are parsed by the same code as a JSON Lines file."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from tqdm.auto import tqdm

from . import _core
from ._cells import convert_to_json_type, normalize_array
from ._tables import materialize_table

Array = NDArray[np.float64]
# The rows per call into the core, which amortizes the call and bounds the latency of Ctrl-C.
DEFAULT_CHUNK_SIZE = 2048
# Every integer below this magnitude is exact as a float64.
_MAX_EXACT_INTEGER = 1e15
# A number among this many leading elements marks a sequence as one item instead of a list of items.
_ITEM_PROBE_COUNT = 8
# The lowercase prefixes of the dtype names of pandas, Polars and Arrow whose cells can be dicts, and are plain numbers.
_NESTED_DTYPES = ("object", "struct")
_NUMERIC_DTYPES = ("float", "double", "int8", "int16", "int32", "int64", "uint")


def serialize_json(value: Any) -> str:
    text = json.dumps(value, default=convert_to_json_type, ensure_ascii=False)
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise _core.InputError(
            f"a string contains {text[error.start]!r}, which is not a character; check the encoding of its source"
        ) from None
    return text


def normalize_cell(value: Any) -> Any:
    """Converts an integral float to int, because pandas stores an integer column with missing values as floats."""
    return (
        int(value)
        if isinstance(value, float | np.floating) and math.fabs(value) < _MAX_EXACT_INTEGER and value % 1 == 0
        else value
    )


def is_missing(label: Any) -> bool:
    if isinstance(label, Mapping):
        return all(map(is_missing, label.values()))
    if isinstance(label, np.ndarray):
        return is_missing(normalize_array(label).tolist())
    if isinstance(label, list | tuple):
        return all(map(is_missing, label))
    if isinstance(label, float | np.floating):
        return math.isnan(label)
    return label is None or type(label).__name__ in ("NAType", "NaTType") or (isinstance(label, str) and not label)


def iterate_row_slices(row_count: int, description: str, chunk_size: int = DEFAULT_CHUNK_SIZE) -> Iterator[slice]:
    """Yields slices that cover `row_count` rows. After one second, a terminal shows a progress bar."""
    if row_count <= chunk_size:
        yield slice(0, row_count)
        return
    with tqdm(total=row_count, desc=description, unit="row", delay=1, leave=False, disable=None) as progress_bar:
        for start in range(0, row_count, chunk_size):
            yield slice(start, min(start + chunk_size, row_count))
            progress_bar.update(min(chunk_size, row_count - start))


def is_single_item(value: Any) -> bool:
    """Returns whether `value` is one item: a dict, a string or a flat sequence of numbers."""
    if isinstance(value, str | Mapping):
        return True
    if isinstance(value, np.ma.MaskedArray):
        value = value.data
    is_flat_sequence = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)
    return is_flat_sequence and any(isinstance(entry, int | float | np.number) for entry in value[:_ITEM_PROBE_COUNT])


def is_frame(table: Any) -> bool:
    # The class is tested first, because a lazy frame computes its `columns`.
    return hasattr(type(table), "columns") or hasattr(table, "columns")


class PartitionedTable(Protocol):
    """A Dask frame or series."""

    def map_partitions(self, *args: Any, **keywords: Any) -> Any: ...


def is_partitioned(table: Any) -> bool:
    return hasattr(table, "map_partitions")


class TableAdapter:
    """Uniform row access to a pandas, Polars or Arrow table, a 2-D array, or a sequence of dicts, strings or arrays.

    Unnamed cells map to the features in order, or to x_0, x_1, ... if the learner has no schema yet.
    """

    def __init__(self, table: Any) -> None:
        if isinstance(table, str | Mapping):
            raise _core.InputError(
                "this call takes many items; put a single one in a list, or read a file into a frame"
            )
        table = materialize_table(table)
        self.table: Any = table
        self.columns: dict[str, Any] = {str(name): name for name in table.columns} if is_frame(table) else {}
        if self.columns and len(self.columns) < len(table.columns):
            raise _core.InputError("two columns have the same name; rename one")

    def __len__(self) -> int:
        return len(self.table)

    def _slice_rows(self, row_slice: slice) -> Any:
        return getattr(self.table, "iloc", self.table)[row_slice]

    def get_column(self, name: str, row_slice: slice = slice(None)) -> list[Any]:
        """Returns the cells of the column `name`, which may be the dotted path of a nested key."""
        if not self.columns:
            return [_get_nested_value(row, name) for row in self.table[row_slice]]
        column_name = self._find_frame_column(name) or name
        cells = list(self._slice_rows(row_slice)[self.columns[column_name]].to_list())
        return cells if column_name == name else [_get_nested_value({column_name: cell}, name) for cell in cells]

    def _find_frame_column(self, name: str) -> str | None:
        """Returns the frame's column that is called `name`, or whose cells are the dicts that contain it."""
        if name in self.columns:
            return name
        for column_name, key in self.columns.items():
            if name.startswith(f"{column_name}.") and str(self.table[key].dtype).lower().startswith(_NESTED_DTYPES):
                return column_name
        return None

    def has_column(self, name: str) -> bool:
        if self.columns:
            return name in self.columns or (
                self._find_frame_column(name) is not None and any(cell is not None for cell in self.get_column(name))
            )
        return any(
            isinstance(row, Mapping) and (name in row or _get_nested_value(row, name) is not None) for row in self.table
        )

    def list_categorical_columns(self) -> list[str]:
        """Returns the columns of a frame that have a categorical dtype."""
        categorical_dtypes = ("category", "Categorical", "Enum", "dictionary", "interval")
        return [name for name, key in self.columns.items() if str(self.table[key].dtype).startswith(categorical_dtypes)]

    def convert_to_dicts(self, row_slice: slice, names: Sequence[str] | None) -> list[dict[str, Any]]:
        if self.columns:
            rows = zip(*(self.get_column(name, row_slice) for name in self.columns), strict=True)
            return [dict(zip(self.columns, map(normalize_cell, row), strict=True)) for row in rows]
        return [_convert_row_to_dict(row, names) for row in self.table[row_slice]]

    def _get_numeric_features(
        self, row_slice: slice, columns: list[tuple[str, str]], id_column: str | None
    ) -> Array | None:
        """Returns the features as a float64 array, or None if some cells need parsing."""
        numeric_kinds = ("number",) if self.columns else ("number", "vector")
        if any(kind not in numeric_kinds for _, kind in columns) or not (
            id_column is None or id_column in self.columns
        ):
            return None
        if self.columns and all(name in self.columns for name, _ in columns):
            frame = self._slice_rows(row_slice)[[self.columns[name] for name, _ in columns]]
            # Unlike pandas, Polars and Arrow convert durations and dates to counts of their own time unit.
            if not hasattr(frame, "iloc") and not all(
                str(dtype).lower().startswith(_NUMERIC_DTYPES) for dtype in set(frame.dtypes)
            ):
                return None
            numbers = frame.to_numpy()
        elif isinstance(self.table, np.ndarray) and self.table.ndim == 2:
            numbers = self.table[row_slice]
        else:
            return None
        return np.ascontiguousarray(numbers, np.float64) if numbers.dtype.kind in "fiu" else None

    def _parse_chunk(self, items: _core.ItemChunk, row_slice: slice, schema: _core.Schema) -> _core.ItemChunk:
        names = [name for name, _ in schema.features]
        self._validate_feature_columns(names)
        has_trailing_id = schema.id is not None and self._find_frame_column(schema.id) is not None
        if not self.columns:
            rows = list(self.table[row_slice])
        elif schema.id is None or has_trailing_id:
            names += [schema.id] if schema.id else []
            rows = list(zip(*(self.get_column(name, row_slice) for name in names), strict=True))
        else:
            rows = self.convert_to_dicts(row_slice, names)
        items.fill_rows(
            schema, rows, has_trailing_id, lambda row: serialize_json(_convert_row_to_dict(row, names)), row_slice.start
        )
        return items

    def iterate_items(
        self, schema: _core.Schema, description: str, chunk_size: int = DEFAULT_CHUNK_SIZE
    ) -> Iterator[tuple[slice, _core.ItemChunk]]:
        """Yields each row slice with its items. Every chunk reuses the storage of the previous chunk."""
        columns, items = schema.features, _core.ItemChunk()
        for row_slice in iterate_row_slices(len(self), description, chunk_size):
            if (numbers := self._get_numeric_features(row_slice, columns, schema.id)) is None:
                self._parse_chunk(items, row_slice, schema)
            else:
                ids = [] if schema.id is None else self.get_column(schema.id, row_slice)
                items.fill_numbers(
                    numbers, ["" if is_missing(name) else str(normalize_cell(name)).strip() for name in ids]
                )
            yield row_slice, items

    def iterate_features(self, schema: _core.Schema, description: str) -> Iterator[Array | _core.ItemChunk]:
        """Like `iterate_items`, but omits the ids, so numeric features are yielded as an array."""
        columns, items = schema.features, _core.ItemChunk()
        for row_slice in iterate_row_slices(len(self), description):
            numbers = self._get_numeric_features(row_slice, columns, schema.id)
            yield self._parse_chunk(items, row_slice, schema) if numbers is None else numbers

    def _validate_feature_columns(self, names: list[str]) -> None:
        # A dict may omit a key, but a frame must have every feature column.
        missing_columns = [name for name in names if self.columns and self._find_frame_column(name) is None]
        if missing_columns:
            raise _core.InputError(
                f"the table lacks the feature column {missing_columns[0]!r}; add it, or rename a column"
            )


def _get_nested_value(row: Any, path: str) -> Any:
    """Returns the value of the key `path` in `row`, or of the nested key with that dotted path, or else None."""
    if not isinstance(row, Mapping):
        return None
    if path in row or "." not in path:
        return row.get(path)
    values = (_get_nested_value(row[key], path[len(f"{key}.") :]) for key in row if path.startswith(f"{key}."))
    return next((value for value in values if value is not None), None)


def _convert_row_to_dict(row: Any, names: Sequence[str] | None) -> dict[str, Any]:
    if hasattr(row, "items"):
        return {str(key): normalize_cell(value) for key, value in row.items()}
    if isinstance(row, str):
        row, names = [row], names or ["text"]
    cells = row if isinstance(row, list | tuple) else np.atleast_1d(normalize_array(row)).tolist()
    names = names or [f"x_{j}" for j in range(len(cells))]
    if len(cells) != len(names):
        hint = "; where a call takes many items, put a single one in a list" if len(cells) == 1 else ""
        raise _core.InputError(f"the item has {len(cells)} values, but the learner has {len(names)} features{hint}")
    return dict(zip(names, map(normalize_cell, cells), strict=True))
