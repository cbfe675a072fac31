"""scikit-learn estimators. They need scikit-learn 1.6 or later."""

from __future__ import annotations

import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import _safe_indexing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data

from . import _core, problems
from ._cost_columns import list_column_names, select_columns
from ._decisions import Decisions
from ._learner import Learner
from ._predictor import PredictorPickler
from ._rows import Array, TableAdapter, is_frame, normalize_cell
from ._tables import ArrowFrame, materialize_table

__all__ = ["Classifier", "DecisionRegressor", "Regressor"]


def _has_non_numeric_cells(X: Any) -> bool:
    """Returns whether `X` is a 2-D array or a list of rows that contains strings or dates."""
    if isinstance(X, np.ndarray) and X.dtype != object:
        return X.ndim == 2 and X.size > 0 and X.dtype.kind in "UTM"
    return (isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 2)) and any(
        isinstance(cell, str | datetime.date | datetime.timedelta)
        for row in X
        if isinstance(row, list | tuple | np.ndarray)
        for cell in row
    )


def _take_rows(table: Any, row_indices: NDArray[np.intp]) -> Any:
    if isinstance(table, ArrowFrame):
        return table.take_rows(row_indices.tolist(), {})
    return _safe_indexing(table, row_indices)


def _make_class_names(classes: NDArray[Any]) -> list[str]:
    """Returns the learner's name for each of `classes`, which is its text unless the learner would merge two."""
    names = [str(normalize_cell(value)).strip() for value in classes.tolist()]
    has_distinct_names = all(names) and len(set(map(_core.make_value_key, names))) == len(names)
    return names if has_distinct_names else [f"class_{k}" for k in range(len(names))]


class _Estimator(BaseEstimator):
    def __init__(
        self,
        *,
        budget: int | str | None = None,
        model: str | None = None,
        rule: str | None = None,
        loss: str | None = None,
        ridge: float | None = None,
        seed: int = 0,
        settings: dict[str, Any] | None = None,
    ) -> None:
        self.budget = budget
        self.model = model
        self.rule = rule
        self.loss = loss
        self.ridge = ridge
        self.seed = seed
        self.settings = settings

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Omits the training rows, so that a pickled estimator holds only what prediction needs."""
        state = dict(super().__getstate__())
        if "learner_" in state:
            state["learner_"] = PredictorPickler(state["learner_"])
        return state

    def __copy__(self) -> _Estimator:
        """Shares the learner. The default implementation would copy the result of `__getstate__`."""
        estimator = type(self).__new__(type(self))
        estimator.__dict__ = dict(self.__dict__)
        return estimator

    def _validate_table(self, X: Any, reset: bool) -> Any:
        """Validates `X`. Frames and raw text pass unchanged, because the learner encodes categories, dates and text."""
        if is_frame(X) or (isinstance(X, np.ndarray) and X.dtype.names is None):
            X = materialize_table(X)
        is_sequence = isinstance(X, list | tuple) or (len(getattr(X, "shape", ())) == 1 and not hasattr(X, "toarray"))
        if is_sequence and len(X) and all(isinstance(text, str) for text in X):
            return [str(text) for text in X]
        if reset:
            self._column_names = list(TableAdapter(X).columns) if is_frame(X) else None
        column_names = getattr(self, "_column_names", None)
        if is_frame(X) and len(X):
            validate_data(self, X.arrow_table if isinstance(X, ArrowFrame) else X, reset=reset, skip_check_array=True)
            frame = TableAdapter(X)
            if list(frame.columns) == column_names:
                return X
            rows: Any = list(zip(*map(frame.get_column, frame.columns), strict=True))
        elif _has_non_numeric_cells(X):
            rows = X if isinstance(X, np.ndarray) else np.array(X, object)
            validate_data(self, rows, reset=reset, skip_check_array=True)
        else:
            rows = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")
        # As in scikit-learn, columns without the names that `fit` saw are matched by position.
        if column_names is None:
            return rows
        return [
            dict(zip(column_names, row, strict=True)) for row in (rows if isinstance(rows, list) else rows.tolist())
        ]

    def _validate_target(self, y: Any) -> Any:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        return check_array(y, ensure_2d=False, dtype=None, input_name="y")

    def _fit_learner(self, problem: problems.Problem, table: Any, labels: NDArray[Any]) -> None:
        check_consistent_length(table, labels)
        keywords = {name: getattr(self, name) for name in ("budget", "model", "rule", "loss", "ridge", "seed")}
        keywords |= self.settings or {}
        if not any(keywords.get(key) for key in ("budget", "rule", "price", "max_loss", "break_even")):
            keywords["rule"] = "always"
        if keywords.get("price") or not isinstance(keywords["budget"], str | None):
            keywords.setdefault("horizon", len(labels))
        if problem.labels is None or problem.labels[0] == "y_0":
            # The table may have a feature called "label" or "y_0".
            keywords.setdefault("label", [f"askwhen_label_{k}" for k in range(labels[:1].size)])
        learner = Learner(problem, **keywords)
        # The rows are shuffled, because a stream that is sorted by label biases the rule.
        order = np.random.default_rng(self.seed).permutation(len(labels))
        self.asked_ = np.sort(order[learner.replay(_take_rows(table, order), labels[order])])
        learner.settle()
        self.learner_ = learner

    def _compute_decisions(self, X: Any) -> Decisions:
        check_is_fitted(self, "learner_")
        decisions: Decisions = self.learner_.decide(self._validate_table(X, reset=False))
        return decisions


class Classifier(ClassifierMixin, _Estimator):
    """A classifier for arrays, frames of mixed columns, or lists of texts.

    The parameters are keywords of `Learner`, and `settings` holds any further keywords. `fit` streams the rows in an
    order drawn from `seed`. It learns every label or, with a `budget`, only the queried labels, whose row indices are
    `asked_`. The fitted `Learner` is `learner_`.
    """

    def fit(self, X: Any, y: Any) -> Classifier:
        """Trains a new learner on the rows of `X` and the classes `y`, and returns self."""
        table, y = self._validate_table(X, reset=True), column_or_1d(self._validate_target(y), warn=True)
        check_classification_targets(y)
        self.classes_, indices = np.unique(y, return_inverse=True)
        self._fit_learner(problems.Classification(), table, np.array(_make_class_names(self.classes_), object)[indices])
        return self

    def predict_proba(self, X: Any) -> Array:
        """Returns a probability column for each of `classes_`. A class that was never queried has probability 0."""
        decisions = self._compute_decisions(X)
        class_indices = {name: k for k, name in enumerate(_make_class_names(self.classes_))}
        probabilities = np.zeros((len(decisions), len(class_indices)))
        probabilities[:, [class_indices[name] for name in decisions.columns]] = decisions.prediction
        return probabilities

    def predict(self, X: Any) -> Any:
        """Returns the most probable class for each row of `X`."""
        best_indices = self.predict_proba(X).argmax(1)
        return self.classes_[best_indices]


class Regressor(RegressorMixin, _Estimator):
    """A regressor for one target or many. Its input, parameters and attributes are those of `Classifier`."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _get_problem(self) -> problems.Problem:
        return problems.Regression()

    def fit(self, X: Any, y: Any) -> Regressor:
        """Trains a new learner on the rows of `X` and the targets `y`, and returns self."""
        table, y = self._validate_table(X, reset=True), self._validate_target(y).astype(np.float64)
        self._flat = y.ndim == 1
        self._fit_learner(self._get_problem(), table, y.reshape(len(y), -1))
        return self

    def predict(self, X: Any) -> Array:
        """Returns the predicted targets for `X`, with the same number of dimensions as the training `y`."""
        prediction = self._compute_decisions(X).prediction
        return prediction[:, 0] if self._flat else prediction


class DecisionRegressor(Regressor):
    """Predicts the costs of `problem`, and is scored on the resulting decisions. The default problem is `Choose()`.

    `score` is the negative mean regret, so a grid search optimizes decision quality. `loss="spo+"` also trains for it.
    """

    def __init__(
        self,
        problem: problems.Problem | None = None,
        *,
        budget: int | str | None = None,
        model: str | None = None,
        rule: str | None = None,
        loss: str | None = None,
        ridge: float | None = None,
        seed: int = 0,
        settings: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(budget=budget, model=model, rule=rule, loss=loss, ridge=ridge, seed=seed, settings=settings)
        self.problem = problem

    def _get_problem(self) -> problems.Problem:
        return self.problem or problems.Choose()

    def fit(self, X: Any, y: Any) -> DecisionRegressor:
        """Trains a new learner on the costs `y`, whose named columns are matched to the problem's `labels`."""
        self._cost_columns = self._get_problem()._get_column_names(y) if list_column_names(y) else None
        super().fit(X, select_columns(y, self._cost_columns))
        return self

    def decide(self, X: Any) -> Array:
        """Returns the optimal solution for the predicted costs of each row of `X`."""
        return self._compute_decisions(X).solution

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Returns the negative mean regret for the true costs `y`. The maximum is 0."""
        predicted_costs = self._compute_decisions(X).prediction
        costs = self._validate_target(select_columns(y, self._cost_columns or self._get_problem()._get_column_names(y)))
        regrets = problems.regret(self._get_problem(), predicted_costs, costs.reshape(len(costs), -1))
        return -float(np.average(regrets, weights=sample_weight))
