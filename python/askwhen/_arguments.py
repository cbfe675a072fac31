"""Converts a function's arguments to an item."""

from __future__ import annotations

import fnmatch
import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ._credentials import remove_credentials
from ._task import Task


class CallInput(NamedTuple):
    item: Any
    #: Distinguishes callers by the credentials that were removed from `item`. It is never stored.
    credential_hash: int


def get_receiver_name(function: Callable[..., Any]) -> str | None:
    """Returns the name of the first parameter if it is `self` or `cls`."""
    first_name = next(iter(inspect.signature(function).parameters), None)
    return first_name if first_name in ("self", "cls") else None


def list_columns_with_roles(task: Task, roles: tuple[str, ...]) -> set[str]:
    column_lists = [task.get(role, []) for role in roles]
    return {name for names in column_lists for name in ([names] if isinstance(names, str) else names)}


class ArgumentConverter:
    """Converts the arguments of `function`, or the result of `make_item` for those arguments, to an item."""

    def __init__(self, function: Callable[..., Any], make_item: Callable[..., Any] | None, task: Task) -> None:
        self._signature = inspect.signature(function)
        self._receiver_name = get_receiver_name(function)
        self._make_item = make_item
        self._feature_names = list_columns_with_roles(task, ("features", "text", "categorical", "context", "id"))
        self._ignored_names = list_columns_with_roles(task, ("ignore",))
        # As the first parameter, `token` is a word to classify.
        if [name for name in self._signature.parameters if name != self._receiver_name][:1] == ["token"]:
            self._feature_names.add("token")

    def convert_arguments(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> CallInput:
        credentials: list[Any] = []
        if self._make_item is not None:
            item = remove_credentials(self._make_item(*args, **keywords), self._feature_names, credentials)
        else:
            item = self._make_default_item(args, keywords, credentials)
        if credentials and isinstance(item, dict):
            # `ignore` may name a removed credential, and schema inference rejects a name that matches no column.
            item |= {name: None for name in self._ignored_names if not fnmatch.filter(map(str, item), name)}
        secrets = [getattr(value, "get_secret_value", lambda value=value: value)() for value in credentials]
        return CallInput(item, hash(repr(secrets)))

    def _make_default_item(self, args: tuple[Any, ...], keywords: dict[str, Any], credentials: list[Any]) -> Any:
        """A single string, dict or array is the item. Otherwise each argument yields columns of its name."""
        bound_arguments = self._signature.bind(*args, **keywords)
        bound_arguments.apply_defaults()
        arguments = {name: value for name, value in bound_arguments.arguments.items() if name != self._receiver_name}
        if len(arguments) == 1 and hasattr(single_argument := next(iter(arguments.values())), "items"):
            return _flatten_cells(remove_credentials(single_argument, self._feature_names, credentials), "")
        cells = remove_credentials(arguments, self._feature_names, credentials)
        if len(arguments) == len(cells) == 1:
            (single_argument,) = cells.values()
            if isinstance(single_argument, str | list | np.ndarray):
                return single_argument
        return _flatten_cells(cells, "")


def _flatten_cells(cells: Mapping[Any, Any], prefix: str) -> dict[str, Any]:
    flat_cells: dict[str, Any] = {}
    for key, value in cells.items():
        if isinstance(value, list | tuple | np.ndarray):
            value = dict(enumerate(value))
        flat_cells |= _flatten_cells(value, f"{prefix}{key}_") if hasattr(value, "items") else {f"{prefix}{key}": value}
    return flat_cells
