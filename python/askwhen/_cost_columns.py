"""Matches the columns of cost tables by name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import _core

# An error message lists at most this many names, so that it stays readable for a wide table.
_MAX_LISTED_NAME_COUNT = 12


def _is_row_list(costs: Any) -> bool:
    return isinstance(costs, list | tuple) and len(costs) > 0 and hasattr(costs[0], "keys")


def _list_column_keys(costs: Any) -> list[Any]:
    if isinstance(costs, np.ndarray | np.void):
        return list(costs.dtype.names or ())
    if _is_row_list(costs):
        return _list_column_keys(costs[0])
    if hasattr(costs, "keys"):
        return list(costs.keys())
    return list(getattr(costs, "column_names", getattr(costs, "columns", ())))


def list_column_names(costs: Any) -> list[str] | None:
    """Returns the names of a frame, series, dict, record array or list of dicts. Integer keys are positions."""
    keys = _list_column_keys(costs)
    has_names = isinstance(costs, Mapping) or any(isinstance(key, str) for key in keys)
    return [str(key) for key in keys] if has_names else None


def select_columns(costs: Any, names: Sequence[str] | None) -> Any:
    """Returns the columns `names` of `costs` as an array, or `costs` itself if either has no names."""
    keys = _list_column_keys(costs)
    key_by_name = {str(key): key for key in keys}
    if not names or (list_column_names(costs) is None and set(key_by_name) != set(names)):
        return costs
    if _is_row_list(costs):
        return np.array([select_columns(row, names) for row in costs])
    if len(key_by_name) < len(keys):
        raise _core.InputError("two cost columns have the same name; rename one")
    for name in names:
        if name not in key_by_name:
            listed_names = ", ".join(list(key_by_name)[:_MAX_LISTED_NAME_COUNT])
            raise _core.InputError(
                f"the costs lack the column {name!r}, and have {listed_names}; "
                "rename the columns, or pass an array to match them by position"
            )
    return np.stack([np.asarray(costs[key_by_name[name]], np.float64) for name in names], axis=-1)
