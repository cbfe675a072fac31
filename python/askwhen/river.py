"""An adapter from Learner to River's active-learning interface."""

from __future__ import annotations

import json
from typing import Any

from river.active.base import ActiveLearningClassifier

from . import _core
from ._learner import Learner
from ._rows import serialize_json
from .problems import Classification

__all__ = ["ActiveClassifier"]


def _make_item_key(x: dict[Any, Any]) -> str:
    return serialize_json(sorted((str(name), value) for name, value in x.items()))


def _parse_class_name(name: str) -> Any:
    """Returns the boolean, number or quoted string that `name` spells, or else `name`."""
    if name.lower() in ("true", "false"):
        return name.lower() == "true"
    try:
        value = json.loads(name)
    except ValueError:
        return name
    return value if isinstance(value, int | float | str) and value == value else name


class ActiveClassifier(ActiveLearningClassifier):
    """A River active classifier. `query_one` predicts and requests labels, and `learn_one` accepts them at any time.

    It wraps no River classifier, because the rule needs the posterior of its own model. `settings` holds further
    keywords of `Learner`, which is available as `learner`. The first items determine the features.
    """

    # A class-level default, so that a pickle without the attribute loads. It is never modified in place.
    _feature_keys: dict[Any, None] = {}

    def __init__(self, budget: int | str | None = None, seed: int = 0, settings: dict[str, Any] | None = None) -> None:
        self.budget = budget
        self.seed = seed
        self.settings = settings
        self.learner = Learner(Classification(), **{"budget": budget, "seed": seed, **(settings or {})})
        self._classes: dict[str, Any] = {}
        self._waiting: dict[str, list[int]] = {}

    @property
    def _wrapped_model(self) -> Any:
        return self.learner

    @property
    def _multiclass(self) -> bool:
        return True

    @property
    def _supervised(self) -> bool:
        return True

    def _more_tags(self) -> set[str]:
        return set()

    def __str__(self) -> str:
        return type(self).__name__

    def _complete_item(self, x: dict[Any, Any]) -> dict[Any, Any]:
        """Adds the absent features as None. River's items are sparse, so a similar key is not a misspelling."""
        return self._feature_keys | x

    def _register_features(self, x: dict[Any, Any]) -> dict[Any, Any]:
        """Returns the completed item. Raises InputError for a new key if the learner can no longer add features."""
        new_keys = [key for key in x if key not in self._feature_keys]
        schema = self.learner._schema
        if new_keys and self._feature_keys and schema is not None and not self.learner._is_schema_provisional:
            feature_names = {name for name, _ in schema.features}
            if unknown_keys := [key for key in new_keys if str(key) not in feature_names]:
                raise _core.InputError(
                    f"the first items had no feature {unknown_keys[0]!r}; "
                    "include it there as None, and pass text and categories unencoded"
                )
        self._feature_keys = self._feature_keys | dict.fromkeys(new_keys)
        return self._complete_item(x)

    def _restore_class_values(self, probabilities: dict[str, float]) -> dict[Any, float]:
        return {
            self._classes[name] if name in self._classes else _parse_class_name(name): probability
            for name, probability in probabilities.items()
        }

    def _register_class(self, y: Any) -> str:
        """Returns the learner's name for the class `y`. A string that resembles a boolean or a number is quoted, so
        that the name alone restores the type of `y` when a state is reopened."""
        name, known_names = str(y), self.learner.classes
        if name not in known_names:
            if isinstance(y, str) and _parse_class_name(name) != name:
                name = serialize_json(y)
            key = _core.make_value_key(name)
            name = next((known for known in known_names if _core.make_value_key(known) == key), name)
        self._classes.setdefault(name, y)
        return name

    def predict_proba_one(self, x: dict[Any, Any], **_: Any) -> dict[Any, float]:
        """Returns the class probabilities for `x` without observing it, or an empty dict before the first label."""
        if not self.learner.classes:
            return {}
        decisions = self.learner.decide([self._complete_item(x)], threads=1)
        return self._restore_class_values(dict(zip(decisions.columns, decisions.prediction[0].tolist(), strict=True)))

    def query_proba_one(self, x: dict[Any, Any], **_: Any) -> tuple[dict[Any, float], bool]:
        """Observes `x`, and returns its class probabilities and whether its label is requested."""
        step = self.learner.observe(self._register_features(x))
        if step.ask:
            self._waiting.setdefault(_make_item_key(x), []).append(step.ticket)
        return self._restore_class_values(step.prediction), step.ask

    def _ask_for_label(self, x: dict[Any, Any], y_pred: dict[Any, float]) -> bool:
        return self.query_proba_one(x)[1]

    def _pop_ticket(self, key: str) -> int:
        ticket = self._waiting[key].pop(0)
        if not self._waiting[key]:
            del self._waiting[key]
        return ticket

    def learn_one(self, x: dict[Any, Any], y: Any, **_: Any) -> None:
        """Submits the label `y` for the pending ticket of `x`, or as history if `x` has no pending ticket."""
        class_name = self._register_class(y)
        if (key := _make_item_key(x)) in self._waiting:
            self.learner.answer(self._waiting[key][0], class_name)
            self._pop_ticket(key)
            return
        self.learner.teach(self._register_features(x), class_name)
        # A pipeline's scaler changes between a query and its label, so the item's key no longer matches. Cancelling the
        # oldest ticket bounds the pending count, and a later label is still learned as history.
        if self._waiting:
            self.learner.cancel(self._pop_ticket(next(iter(self._waiting))))
