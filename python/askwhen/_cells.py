"""Converts the scalar and array types of NumPy, pandas and the standard library to JSON types."""

from __future__ import annotations

import datetime
import enum
import os
import uuid
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core


def normalize_array(array: Any) -> NDArray[Any]:
    """Returns `array` as a plain array, for which `tolist` preserves each value's meaning.

    A masked entry becomes missing, and a duration becomes seconds.
    """
    values = np.asarray(array)
    if values.dtype.names:
        return values
    if values.dtype.kind == "m":
        values = np.asarray(values / np.timedelta64(1, "s"))
    elif values.dtype.kind == "M":
        # `tolist` returns integers for units below a microsecond.
        values = values.astype("datetime64[us]")
    if isinstance(array, np.ma.MaskedArray) and np.ma.is_masked(array):
        is_float = values.dtype.kind == "f"
        values = values.copy() if is_float else values.astype(object)
        values[np.ma.getmaskarray(array)] = np.nan if is_float else None
    return values


def convert_to_json_type(value: Any) -> Any:
    """The `default` hook of `json.dumps`. Raises InputError for a type that has no meaning as a cell."""
    type_name = type(value).__name__
    if type_name in ("NAType", "NaTType"):
        return None
    if isinstance(value, np.datetime64):
        return None if np.isnat(value) else str(value.astype("datetime64[ms]"))
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, enum.Enum):
        return value.value
    if type_name == "Period":
        return value.start_time
    if type_name == "Interval" or isinstance(value, uuid.UUID | os.PathLike):
        return str(value)
    if hasattr(value, "as_py"):
        return value.as_py()
    if hasattr(value, "__array__"):
        return normalize_array(value).tolist()
    if hasattr(value, "__float__"):
        return float(value)
    raise _core.InputError(f"cannot read a {type_name}; pass numbers, strings, dates, lists of numbers or None")
