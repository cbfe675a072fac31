"""The result type of batch decisions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._rows import Array

# Maps solutions to the distinct decisions and to each row's index into them.
_DecisionEncoder = Callable[[Array], tuple[list[str | None], NDArray[np.uint64]]]


class Decisions:
    """The decisions for a table, one row per item. Indexing and conversion to an array use `decision`."""

    def __init__(
        self,
        kind: str,
        columns: list[str],
        prediction: Array,
        solution: Array,
        encode_decisions: _DecisionEncoder,
        stored_rows: Sequence[int] = (),
    ) -> None:
        self._problem_kind = kind
        self._encode_decisions = encode_decisions
        self._stored_rows = stored_rows
        #: The label columns, or for classification the classes.
        self.columns = columns
        #: The expected label, or the class probabilities.
        self.prediction = prediction
        #: A number for each of `columns`, and then for a linear program's other variables.
        self.solution = solution

    @cached_property
    def decision(self) -> NDArray[Any]:
        """Classes (None before any label), predicted numbers, or the chosen columns joined by ';'."""
        if self._problem_kind == "regression":
            return self.solution[:, 0] if len(self.columns) == 1 else self.solution
        if not len(self):
            return np.empty(0, object)
        distinct_decisions, indices = self._encode_decisions(self.solution)
        return np.array(distinct_decisions, object)[indices]

    @cached_property
    def source(self) -> NDArray[Any]:
        """For each row, 'stored' if its decision is the stored label of its id and features, and otherwise 'model'."""
        sources = np.empty(len(self), object)
        sources.fill("model")
        sources[list(self._stored_rows)] = "stored"
        return sources

    def to_dict(self) -> dict[str, NDArray[Any]]:
        """Returns the columns of a frame: `decision`, `predicted_NAME` for each of `columns`, and `source`."""
        decision = {"decision": self.decision} if self.decision.ndim == 1 else {}
        # A regression of several columns has no `decision` column, so its stored labels replace the predictions.
        values = self.prediction if decision else self.solution
        predictions = {f"predicted_{name}": values[:, k] for k, name in enumerate(self.columns)}
        return decision | predictions | {"source": self.source}

    def __len__(self) -> int:
        return len(self.prediction)

    def __getitem__(self, index: Any) -> Any:
        return self.decision[index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.decision, dtype)

    def __repr__(self) -> str:
        return f"Decisions({np.array2string(self.decision, separator=', ', threshold=8)})"
