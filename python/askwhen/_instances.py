"""Identifies the instances of a class that may share a learner."""

from __future__ import annotations

import contextlib
import enum
import functools
import hashlib
import inspect
import logging
import re
import weakref
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

# Objects nested deeper are mostly the internals of client libraries, which differ between processes.
_MAX_OBJECT_DEPTH = 4
# 64 bits make a collision between the instances of one class negligible.
_DIGEST_LENGTH = 16


def _get_attributes(value: Any) -> dict[str, Any]:
    attributes = {} if isinstance(value, type) else dict(getattr(value, "__dict__", {}))
    for base in type(value).__mro__:
        if "__slots__" not in vars(base):
            continue
        for name, member in vars(base).items():
            if inspect.ismemberdescriptor(member):
                with contextlib.suppress(AttributeError):
                    attributes[name] = member.__get__(value)
    return attributes


def _describe_value(value: Any, ancestors: tuple[int, ...] = (), object_depth: int = 0) -> str:
    """Returns text that is equal for equal values in different processes."""
    if value is None or isinstance(value, str | bytes | int | float | enum.Enum):
        return repr(value)
    if id(value) in ancestors or object_depth > _MAX_OBJECT_DEPTH:
        return type(value).__qualname__
    ancestors += (id(value),)
    if isinstance(value, np.ndarray):
        return _describe_value(value.tolist(), ancestors, object_depth)
    if isinstance(value, Mapping | Set | list | tuple):
        entries = list(value.items() if isinstance(value, Mapping) else value)
        texts = [_describe_value(entry, ancestors, object_depth) for entry in entries]
        return f"[{','.join(texts if isinstance(value, list | tuple) else sorted(texts))}]"
    if isinstance(value, logging.Logger) or inspect.ismodule(value) or inspect.isclass(value):
        return str(getattr(value, "__name__", None) or value.name)
    parts: Any
    if isinstance(value, functools.partial):
        parts = (value.func, value.args, value.keywords)
    elif inspect.ismethod(value):
        parts = (value.__func__, value.__self__)
    elif inspect.isfunction(value):
        code = value.__code__
        parts = (value.__qualname__, code.co_names, code.co_consts, value.__defaults__, _read_closure(value))
    else:
        # The private attributes of a nested object, except strings, are usually caches, counters and handles.
        attributes = _get_attributes(value)
        parts = {name: cell for name, cell in attributes.items() if not name.startswith("_") or isinstance(cell, str)}
        # A path caches derived strings in its private attributes. A lock's repr changes while the lock is held.
        if not parts or hasattr(value, "__fspath__"):
            parts = None if hasattr(value, "acquire") else re.sub(r"0x[0-9a-f]+", "", repr(value))
    return type(value).__qualname__ + _describe_value(parts, ancestors, object_depth + 1)


def _read_closure(function: Any) -> list[Any]:
    values = []
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):
            values.append(cell.cell_contents)
    return values


def compute_digest(value: Any) -> str:
    """Returns a one-way digest of `value`, which may contain credentials, for use in a file name."""
    return hashlib.sha256(_describe_value(value).encode(errors="backslashreplace")).hexdigest()[:_DIGEST_LENGTH]


class InstanceIdentity:
    """The digest of an instance's attributes at its first call, so that counters and caches do not affect it.

    Assigning another value to a string or enum attribute changes the digest, unless the method itself assigns it.
    """

    def __init__(self, instance: Any, defining_class_name: str) -> None:
        attributes = _get_attributes(instance)
        if isinstance(instance, tuple | list | str | int | dict):
            attributes["__value__"] = instance
        # A subclass may override class attributes.
        class_name = (instance if isinstance(instance, type) else type(instance)).__qualname__
        if class_name != defining_class_name:
            attributes["__class__"] = class_name.encode()
        self._descriptions = {name: _describe_value(value, (id(instance),)) for name, value in attributes.items()}
        if "__value__" in attributes:
            self._descriptions["__value__"] = _describe_value(attributes.pop("__value__"))
        self._watched_values = {name: value for name, value in attributes.items() if isinstance(value, str | enum.Enum)}
        self._digest = compute_digest(self._descriptions) if self._descriptions else None

    def _find_changes(self, instance: Any) -> dict[str, Any]:
        values = {name: (getattr(instance, name, None), old) for name, old in self._watched_values.items()}
        return {name: new for name, (new, old) in values.items() if type(new) is not type(old) or new != old}

    def get_digest(self, instance: Any) -> str | None:
        """Returns None for an instance of the defining class without attributes."""
        if changes := self._find_changes(instance):
            self._descriptions = self._descriptions | {name: _describe_value(new) for name, new in changes.items()}
            self._digest = compute_digest(self._descriptions)
            self._watched_values = self._watched_values | changes
        return self._digest

    def ignore_changes(self, instance: Any) -> None:
        """Stops watching the attributes that have changed since `get_digest`."""
        if changes := self._find_changes(instance):
            self._watched_values = {name: old for name, old in self._watched_values.items() if name not in changes}


class InstanceRegistry:
    """Stores each live instance's identity. It is keyed by `id`, because an instance may be unhashable."""

    def __init__(self, defining_class_name: str) -> None:
        self._defining_class_name = defining_class_name
        self._identities: dict[int, InstanceIdentity] = {}

    def get_identity(self, instance: Any) -> InstanceIdentity:
        identity = self._identities.get(id(instance))
        if identity is None:
            identity = InstanceIdentity(instance, self._defining_class_name)
            # Without a weak reference, a reused `id` is undetectable, so the identity is recomputed for each call.
            with contextlib.suppress(TypeError):
                weakref.finalize(instance, self._identities.pop, id(instance), None)
                identity = self._identities.setdefault(id(instance), identity)
        return identity
