"""Validates a cascade's settings, and creates its schema from the first call."""

from __future__ import annotations

import enum
import json
from typing import Any

from . import _answers, _core
from ._arguments import list_columns_with_roles
from ._client import LearnerDescription
from ._labels import make_label_cells
from ._learner import Learner
from ._rows import TableAdapter, serialize_json
from ._task import Task


class SettingsError(Exception):
    """The settings are invalid for the function's first answer, so no later call can be learned."""


def _find_settings_error(learner: Learner, kind: str, labels: list[str]) -> _core.InputError | None:
    """Builds a temporary learner for `kind` and `labels`, and returns the error that the settings cause, if any."""
    task_settings = learner._task_settings
    # model.candidates can be validated only against the real feature columns.
    if learner._schema is not None or "candidates" in task_settings.get("model", {}):
        return None
    trial_learner = Learner(learner._problem)
    trial_learner._task_settings = {"problem": {"kind": kind}, "label": labels}
    trial_learner._task_settings |= {
        table: task_settings[table]
        for table in ("problem", "model", "rule", "goal", "context")
        if table in task_settings
    }
    try:
        trial_learner._get_or_infer_schema(TableAdapter([{task_settings.get("context", "_feature"): 0.0}]))
    except _core.InputError as error:
        return error
    return None


def validate_settings(learner: Learner, return_annotation: Any) -> None:
    """Raises InputError if the settings are invalid for every possible return type of the function."""
    problem, kind = learner._problem, learner._task_settings.get("problem", {}).get("kind")
    if kind is None and (return_annotation in (str, bool, float) or isinstance(return_annotation, enum.EnumMeta)):
        kind = _answers.get_problem_kind(_answers.infer_answer_format(return_annotation, _answers.NO_ANSWER, None))
    kinds = [kind] if kind else ["classification", "regression"]
    labels = problem.labels if problem else None
    if labels or kinds[0] in ("classification", "regression"):
        errors = [error for kind in kinds if (error := _find_settings_error(learner, kind, labels or ["_label"]))]
        if len(errors) == len(kinds):
            raise errors[0]


def validate_server_settings(task: Task, description: LearnerDescription) -> None:
    """Raises InputError if `task` requests a goal, rule or model that the server's state does not have."""
    for table, options in json.loads(_core.validate_task(serialize_json(task))).items():
        for key, value in options.items() if table in ("goal", "rule", "model") else ():
            if (server_value := description.settings.get(table, {}).get(key)) != value:
                raise _core.InputError(
                    f"the server's state has {table}.{key} = {server_value!r}, not {value!r}; "
                    "change it with `askwhen configure`"
                )


def describe_learner(learner: Learner) -> LearnerDescription | None:
    """Returns None if `learner` has no schema yet."""
    schema = learner._find_schema()
    if schema is None:
        return None
    task = json.loads(learner._get_task_json())
    features = [name for name, _ in schema.features]
    return LearnerDescription(task["problem"]["kind"], features, schema.labels, schema.id, task)


def initialize_schema(learner: Learner, item: Any, answer_format: str, answer: Any) -> None:
    """Creates the learner's state from the first item and its answer."""
    rows, problem, original_settings = TableAdapter([item]), learner._problem, learner._task_settings
    task = dict(original_settings)
    cells = rows.convert_to_dicts(slice(None), None)[0]
    label = _answers.convert_answer_to_label(answer_format, answer, list(answer) if answer_format == "dict" else [])
    task.setdefault("problem", {"kind": _answers.get_problem_kind(answer_format)})
    if problem is None or problem.labels is None or problem.labels[0] == "y_0":
        prefix = "_label" if "label" in cells else "label"
        task.setdefault("label", _answers.make_label_columns(answer_format, answer, prefix))
    # One row cannot distinguish free text from a category, and one-word text behaves like a category.
    assigned_columns = list_columns_with_roles(task, ("categorical", "context", "id", "ignore"))
    text_columns = [name for name, value in cells.items() if isinstance(value, str) and name not in assigned_columns]
    if text_columns and "features" not in task:
        task.setdefault("text", text_columns)
    learner._task_settings = task
    try:
        learner._infer_schema_from_item(item, [label])
    except _core.InputError as error:
        names = list(make_label_cells([label], None, task, problem)[0])
        if settings_error := _find_settings_error(learner, task["problem"]["kind"], names):
            raise SettingsError(str(settings_error)) from error
        raise
    finally:
        # Another process may create the state from a different first item.
        if learner._schema is None:
            learner._task_settings = original_settings
