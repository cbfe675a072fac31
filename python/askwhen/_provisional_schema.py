"""Revises a schema that was inferred from the first item of a stream, as further items arrive."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

from . import _core
from ._rows import is_missing, serialize_json
from ._task import SCHEMA_SAMPLE_ROW_COUNT, Task, append_columns

# Each revision refits the model, so a stream whose every item has new keys must not revise without bound.
_MAX_REVISION_COUNT = 32
# As in a file, one mismatch among this many numbers or dates is an invalid cell instead of evidence of text.
_MIN_SETTLED_VALUE_COUNT = 10
_STRING_TYPES = ("category", "text")


class ProvisionalSchema:
    """Holds the first items of a stream, and gives the session the schema that a file of those items has."""

    def __init__(self, session: _core.Session, schema: _core.Schema) -> None:
        stored_task = json.loads(session._get_task_json())
        self._task: Task = stored_task | {"label": schema.labels} | ({"id": schema.id} if schema.id else {})
        self._label_cells = dict.fromkeys(schema.labels)
        self._json_lines: list[str] = []
        self._value_counts: dict[str, int] = {}
        self._non_string_keys: set[str] = set()
        self._revision_count = 0

    def is_final(self) -> bool:
        return len(self._json_lines) >= SCHEMA_SAMPLE_ROW_COUNT or self._revision_count >= _MAX_REVISION_COUNT

    def add_item(self, session: _core.Session, item: dict[str, Any]) -> None:
        """Adds `item` to the sample, and extends the schema of `session` if the sample implies other columns."""
        assert session._schema is not None
        types = dict(session._schema.features)
        cells = {key: cell for key, cell in _flatten_item(item) if not is_missing(cell)}
        new_keys = [key for key in cells if key not in self._value_counts]
        absent_names = [name for name in types if name not in item and name not in cells]
        if any(_core.is_misspelling(key, name) for key in new_keys if key not in types for name in absent_names):
            return  # The item's parser reports the key.
        json_line = serialize_json(self._label_cells | item) + "\n"
        unsettled_keys = [
            key
            for key, cell in cells.items()
            if isinstance(cell, str)
            and types.get(key, "text") not in _STRING_TYPES
            and key not in self._non_string_keys
            and 0 < self._value_counts.get(key, 0) < _MIN_SETTLED_VALUE_COUNT
        ]
        row_count = len(self._json_lines) + 1
        is_due = row_count.bit_count() == 1 or row_count == SCHEMA_SAMPLE_ROW_COUNT
        if self._json_lines and (new_keys or unsettled_keys or is_due):
            append_columns(self._task, "text", [key for key in unsettled_keys if _is_string_cell(cells[key])])
            self._revise_schema(session, types, json_line)
        self._json_lines.append(json_line)
        for key, cell in cells.items():
            self._value_counts[key] = self._value_counts.get(key, 0) + 1
            if not isinstance(cell, str):
                self._non_string_keys.add(key)

    def _revise_schema(self, session: _core.Session, types: dict[str, str], json_line: str) -> None:
        try:
            _, schema = _core.infer_schema(serialize_json(self._task), "".join([*self._json_lines, json_line]))
        except _core.InputError:
            return  # The item's parser reports an invalid item, with its own location.
        if any(
            name in self._value_counts and types.get(name, kind) != kind and "vector" in (kind, types[name])
            for name, kind in schema.features
        ):
            return  # A vector supplies several features, so it can replace only a column without values.
        retyped_names = [
            name
            for name, new_type in schema.features
            if types.get(name, new_type) != new_type and self._can_retype(name, types[name], new_type)
        ]
        if not retyped_names and all(name in types for name, _ in schema.features):
            return
        self._revision_count += 1
        try:
            session._extend_schema(schema, retyped_names)
        except _core.InputError:
            # Picked rows, or a model that requires fixed columns, make the schema final.
            self._revision_count = _MAX_REVISION_COUNT

    def _can_retype(self, name: str, old_type: str, new_type: str) -> bool:
        """A column without values can get any type. Strings can become categories or text, and numbers stay numbers."""
        if name not in self._value_counts:
            return True
        return new_type in _STRING_TYPES and (old_type in _STRING_TYPES or name not in self._non_string_keys)


def _flatten_item(item: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yields each cell with its column name, which for a nested key is the dotted path."""
    for key, cell in item.items():
        if isinstance(cell, Mapping):
            yield from _flatten_item(cell, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", cell


def _is_string_cell(cell: str) -> bool:
    """Returns whether `cell` is neither a number, a date nor a missing-value marker."""
    task = {"label": "label", "problem": {"kind": "classification"}}
    _, schema = _core.infer_schema(serialize_json(task), serialize_json({"x": cell}))
    return schema.features[0][1] in _STRING_TYPES
