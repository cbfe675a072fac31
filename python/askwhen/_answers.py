"""Converts a function's answers to and from labels."""

from __future__ import annotations

import enum
import inspect
import json
import re
import types
import typing
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import _core
from ._rows import Array, serialize_json

# An answer format defines how a label converts back to the function's return type. A "json" class is JSON text.
CLASS_FORMATS = ("str", "json", "json_tuple")
SEQUENCE_CONSTRUCTORS: dict[str, Callable[[Any], Any]] = {"list": list, "tuple": tuple, "ndarray": np.array}
NO_ANSWER = object()
# A class name cannot be empty, so this class represents the empty string.
EMPTY_ANSWER_CLASS = "<empty answer>"


def get_return_type(function: Callable[..., Any]) -> Any:
    return_annotation = inspect.signature(function).return_annotation
    if isinstance(return_annotation, str):
        annotation_holder = type("Returns", (), {"__annotations__": {"answer": return_annotation}})
        try:
            return typing.get_type_hints(annotation_holder, getattr(inspect.unwrap(function), "__globals__", {}))[
                "answer"
            ]
        except (NameError, AttributeError, TypeError, SyntaxError):
            return None
    return None if return_annotation is inspect.Signature.empty else return_annotation


def is_closed_type(annotation: Any) -> bool:
    """Returns whether `annotation` enumerates its values, none of which can then contain a caller's data."""
    origin = typing.get_origin(annotation)
    if origin in (typing.Union, types.UnionType):
        return all(map(is_closed_type, typing.get_args(annotation)))
    return origin is typing.Literal or annotation in (bool, type(None)) or isinstance(annotation, enum.EnumMeta)


def unwrap_scalar(answer: Any) -> Any:
    if isinstance(answer, enum.Enum):
        return answer.value
    return answer.item() if isinstance(answer, np.generic) else answer


def infer_answer_format(return_annotation: Any, answer: Any, is_classification: bool | None) -> str:
    """Infers the answer format. `return_annotation` and `is_classification` may be None, and `answer` NO_ANSWER."""
    origin, arguments = typing.get_origin(return_annotation) or return_annotation, typing.get_args(return_annotation)
    answer = unwrap_scalar(answer)
    if origin is typing.Literal:
        origin = str if all(isinstance(value, str) for value in arguments) else object
    elif isinstance(origin, enum.EnumMeta):
        origin = type(unwrap_scalar(next(iter(origin))))
    elif not arguments and origin is not float:
        if answer is not NO_ANSWER:
            origin = str if isinstance(answer, str) else type(answer)
        elif origin not in (bool, int, dict, list, tuple, np.ndarray):
            origin = str
    name = getattr(origin, "__name__", "")
    if is_classification is None:
        entries = answer if isinstance(answer, list | tuple) else ()
        has_floats = float in arguments or any(isinstance(entry, float | np.floating) for entry in entries)
        if isinstance(answer, dict):
            has_floats = bool(answer) and all(isinstance(entry, float | np.floating) for entry in answer.values())
        is_classification = not (has_floats or isinstance(answer, float | np.ndarray) or origin is float)
    if is_classification:
        return "str" if origin is str else "json_tuple" if origin is tuple else "json"
    if isinstance(answer, list | tuple | np.ndarray):
        name = next(kind for kind in SEQUENCE_CONSTRUCTORS if kind in (base.__name__ for base in type(answer).__mro__))
    return name if name in (*SEQUENCE_CONSTRUCTORS, "int", "dict") else "float"


def get_problem_kind(answer_format: str) -> str:
    return "classification" if answer_format in CLASS_FORMATS else "regression"


def make_label_columns(answer_format: str, answer: Any, prefix: str) -> list[str]:
    """Returns column names that encode `answer_format`, so that the state file persists the format."""
    if answer_format == "dict":
        return [f"{prefix}_dict_{key}" for key in answer]
    if answer_format in SEQUENCE_CONSTRUCTORS:
        return [f"{prefix}_{answer_format}_{k}" for k in range(len(answer))]
    return [prefix if answer_format in ("str", "float") else f"{prefix}_{answer_format}"]


def parse_answer_format(columns: list[str]) -> str | None:
    match = re.fullmatch(r"_*label_(json_tuple|json|int|list|tuple|ndarray|dict)(_.*)?", columns[0])
    return match[1] if match else None


def _get_dict_keys(columns: list[str]) -> list[str]:
    return [re.sub(r"^_*label_dict_", "", column) for column in columns]


def convert_answer_to_label(answer_format: str, answer: Any, columns: list[str]) -> Any:
    answer = unwrap_scalar(answer)
    if answer_format not in CLASS_FORMATS:
        numbers = [answer[key] for key in _get_dict_keys(columns)] if isinstance(answer, Mapping) else answer
        return np.asarray(numbers, np.float64).ravel()
    label = answer if answer_format == "str" else serialize_json(answer)
    if not isinstance(label, str) or convert_class_to_answer(answer_format, label) != answer:
        raise _core.InputError(f"a {type(answer).__name__} cannot be one of this cascade's classes")
    return label or EMPTY_ANSWER_CLASS


def convert_class_to_answer(answer_format: str, name: str) -> Any:
    if answer_format == "str":
        return "" if name == EMPTY_ANSWER_CLASS else name
    return json.loads(name) if answer_format == "json" else tuple(json.loads(name))


def convert_prediction_to_answer(answer_format: str, prediction: Array, columns: list[str]) -> Any:
    numbers = prediction.tolist()
    if answer_format == "dict":
        return dict(zip(_get_dict_keys(columns), numbers, strict=True))
    if answer_format in SEQUENCE_CONSTRUCTORS or len(numbers) > 1:
        return SEQUENCE_CONSTRUCTORS.get(answer_format, list)(numbers)
    return round(numbers[0]) if answer_format == "int" else numbers[0]
