"""Problems map predicted costs to a decision. Every solver is exact and accepts costs of any sign."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._cost_columns import list_column_names, select_columns
from ._rows import Array, iterate_row_slices, serialize_json

Sense = Literal["min", "max"]
Columns = int | Sequence[str]
Costs = ArrayLike | Mapping[str, ArrayLike] | Sequence[Mapping[str, float]]


def _make_column_names(columns: Columns) -> list[str]:
    return [f"y_{k}" for k in range(columns)] if isinstance(columns, int | np.integer) else list(columns)


def _select_symmetric_matrix(matrix: Any, names: Sequence[str]) -> Any:
    """Reorders the columns of a frame by name, and its rows in the same way."""
    if not (matrix_names := list_column_names(matrix)):
        return matrix
    return select_columns(matrix, names)[[matrix_names.index(name) for name in names]]


class Problem:
    """The base of all problems. `keys` is the `[problem]` table of a task file.

    A `time_limit` is the number of seconds after which one solve raises `TimeoutError`. The default is 30.
    """

    # Whether the solver identifies a label column by its index in `labels`, and not by its name.
    _is_positional = False

    def __init__(self, keys: dict[str, Any], columns: Columns | None) -> None:
        self.keys = json.loads(serialize_json({key: value for key, value in keys.items() if value is not None}))
        #: The default names of the label columns, or None if the problem accepts any number of columns.
        self.labels = None if columns is None else _make_column_names(columns)
        self._solvers: dict[tuple[str, ...], _core.Solver] = {}
        if self.labels is not None:
            self._get_solver(self.labels)

    def _build_solver(self, labels: list[str]) -> _core.Solver:
        return _core.Solver(serialize_json({"problem": self.keys}), labels)

    def _get_solver(self, labels: list[str]) -> _core.Solver:
        if tuple(labels) not in self._solvers:
            self._solvers[tuple(labels)] = self._build_solver(labels)
        return self._solvers[tuple(labels)]

    def _has_default_labels(self) -> bool:
        return self.labels is not None and self.labels == _make_column_names(len(self.labels))

    def _requires_reordering(self, labels: list[str]) -> bool:
        """Returns whether `labels` is a permutation of the problem's labels that the solver would read by position."""
        is_permutation = labels != self.labels and set(labels) == set(self.labels or ())
        return is_permutation and (self._is_positional or self._has_default_labels())

    def _get_column_names(self, *tables: Any) -> list[str] | None:
        """Returns the order in which to read named columns: `labels`, or else that of the last table with names."""
        table_names = [names for names in map(list_column_names, tables) if names]
        if not table_names or self.labels is None:
            return table_names[-1] if table_names else self.labels
        is_unnamed = self._has_default_labels() and not set(self.labels) <= set(table_names[-1])
        return table_names[-1] if is_unnamed else self.labels

    def _call_solver(self, method: str, *arrays: Any) -> list[Array]:
        """Calls the solver's `method` on one row or a table, in chunks so that Ctrl-C is handled promptly."""
        names = self._get_column_names(*arrays)
        input_arrays = [np.asarray(select_columns(array, names), np.float64) for array in arrays]
        if input_arrays[0].ndim not in (1, 2) or input_arrays[0].shape != input_arrays[-1].shape:
            shapes = " and ".join(str(array.shape) for array in input_arrays)
            raise _core.InputError(f"costs must be one row or a table of rows, all of one shape, not {shapes}")
        tables = [np.atleast_2d(array) for array in input_arrays]
        solver_method = getattr(self._get_solver(self.labels or _make_column_names(tables[0].shape[1])), method)
        chunk_results = [
            solver_method(*(table[row_slice] for table in tables))
            for row_slice in iterate_row_slices(len(tables[0]), method)
        ]
        columns = zip(
            *(chunk_result if isinstance(chunk_result, tuple) else (chunk_result,) for chunk_result in chunk_results),
            strict=True,
        )
        results = [
            output_chunks[0] if len(output_chunks) == 1 else np.concatenate(output_chunks) for output_chunks in columns
        ]
        return [result[0] for result in results] if input_arrays[0].ndim == 1 else results

    def solve(self, costs: Costs) -> Array:
        """Returns the optimal solution for one row of `costs`, or for each row of a table.

        Named columns are matched to `labels` by name, and the solution is in the order of `labels`.
        """
        return self._call_solver("solve", costs)[0]

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_solvers": {}}

    def __repr__(self) -> str:
        arguments = [f"{key}={value!r}" for key, value in self.keys.items() if key != "kind" and len(repr(value)) <= 40]
        return f"{type(self).__name__}({', '.join(arguments)})"


def regret(problem: Problem, predicted: Costs, costs: Costs) -> Array:
    """Returns, for each row, the objective gap at `costs` between the decision for `predicted` and the optimum."""
    return problem._call_solver("regret", predicted, costs)[0]


def spo_plus(problem: Problem, predicted: Costs, costs: Costs) -> tuple[Array, Array]:
    """Returns each row's SPO+ loss, a convex upper bound on the regret, and its subgradient in `predicted`."""
    losses, subgradients = problem._call_solver("spo_plus", predicted, costs)
    return losses, subgradients


class Classification(Problem):
    """The decision is a class, as a string. New classes may appear at any time."""

    def __init__(self) -> None:
        super().__init__({"kind": "classification"}, None)


class Regression(Problem):
    """The decision is the prediction. `columns` is a count or names; the default is the label width, or 1."""

    def __init__(self, columns: Columns | None = None) -> None:
        super().__init__({"kind": "regression"}, columns)


class Choose(Problem):
    """Selects the best `count` label columns. `columns` is required if the learner observes before any `teach` call."""

    def __init__(self, count: int = 1, *, columns: Columns | None = None, sense: Sense = "min") -> None:
        if not isinstance(count, int | np.integer):
            raise TypeError("`count` is how many to choose; name the options as in Choose(columns=['bus', 'train'])")
        super().__init__({"kind": "choose", "count": count, "sense": sense}, columns)


class ShortestPath(Problem):
    """The optimal simple path from `source` to `sink`. Each directed `(tail, head)` edge has one label column.

    An edge `(tail, head, name)` names its label column.
    """

    def __init__(
        self,
        edges: Iterable[Sequence[Hashable]],
        source: Hashable,
        sink: Hashable,
        sense: Sense = "min",
        *,
        time_limit: float | None = None,
    ) -> None:
        string_edges = [[str(part) if k < 2 else part for k, part in enumerate(edge)] for edge in edges]
        names = [str(edge[2]) for edge in string_edges if len(edge) > 2]
        keys = {
            "kind": "shortest-path",
            "edges": string_edges,
            "source": str(source),
            "sink": str(sink),
            "sense": sense,
            "time_limit": time_limit,
        }
        super().__init__(keys, names or len(string_edges))

    @classmethod
    def grid(cls, rows: int, columns: int, sense: Sense = "min") -> ShortestPath:
        """Builds a grid from top left to bottom right. Each row's rightward edges precede its downward edges."""
        problem = cls.__new__(cls)
        keys = {"kind": "shortest-path", "grid": [rows, columns], "sense": sense}
        Problem.__init__(problem, keys, 2 * rows * columns - rows - columns)
        return problem


class Knapsack(Problem):
    """The best subset within the capacities. `weights` has a row for each capacity, and may name the label columns."""

    _is_positional = True

    def __init__(
        self, weights: ArrayLike, capacities: ArrayLike, sense: Sense = "max", *, time_limit: float | None = None
    ) -> None:
        rows = np.atleast_2d(weights)
        keys = {"kind": "knapsack", "weights": rows, "capacities": np.atleast_1d(capacities), "sense": sense}
        super().__init__({**keys, "time_limit": time_limit}, list_column_names(weights) or rows.shape[1])


class Assignment(Problem):
    """The optimal matching of rows to columns that covers the smaller side. Label columns are in row-major order."""

    def __init__(self, rows: int, columns: int, sense: Sense = "min", *, time_limit: float | None = None) -> None:
        keys = {"kind": "assignment", "rows": rows, "columns": columns, "sense": sense, "time_limit": time_limit}
        super().__init__(keys, rows * columns)


class Ball(Problem):
    """A point w with (w − centre)ᵀ shape⁻¹ (w − centre) ≤ radius²."""

    _is_positional = True

    def __init__(
        self,
        radius: float = 1,
        centre: ArrayLike | None = None,
        shape: ArrayLike | None = None,
        *,
        columns: Columns | None = None,
        sense: Sense = "min",
    ) -> None:
        if columns is None:
            columns = list_column_names(shape) or list_column_names(centre)
        if isinstance(columns, Sequence):
            centre, shape = select_columns(centre, columns), _select_symmetric_matrix(shape, columns)
        sizes = [len(np.asarray(array)) for array in (centre, shape) if array is not None]
        keys = {"kind": "ball", "radius": radius, "centre": centre, "shape": shape, "sense": sense}
        super().__init__(keys, sizes[0] if sizes and columns is None else columns)


class Portfolio(Problem):
    """Non-negative weights that sum to 1, with wᵀ covariance w ≤ max_variance. A frame names the label columns."""

    _is_positional = True

    def __init__(
        self, covariance: ArrayLike, max_variance: float, sense: Sense = "max", *, time_limit: float | None = None
    ) -> None:
        keys = {"kind": "portfolio", "covariance": covariance, "max_variance": max_variance, "sense": sense}
        super().__init__(
            {**keys, "time_limit": time_limit}, list_column_names(covariance) or len(np.asarray(covariance))
        )


class LinearProgram(Problem):
    """An LP or MPS file, which may be compressed with gzip and may have integer variables.

    The labels are the costs of `columns`, or else of every variable in order of first appearance. Other variables
    keep the file's objective terms, and follow the columns in a solution.
    """

    def __init__(
        self,
        file: str | os.PathLike[str],
        columns: Sequence[str] | None = None,
        sense: Sense | None = None,
        *,
        time_limit: float | None = None,
    ) -> None:
        # A missing file raises FileNotFoundError, like other Python functions.
        Path(file).stat()
        name, text = Path(file).name, _core.read_program_text(Path(file))
        keys = {"kind": "linear-program", "file": {"name": name, "text": text}, "sense": sense}
        labels = [] if columns is None else list(columns)
        super().__init__({**keys, "time_limit": time_limit}, labels or _core.read_variable_names(name, text))

    def __repr__(self) -> str:
        return f"LinearProgram({self.keys['file']['name']!r}: {self._get_solver(self.labels or []).describe_program()})"


class Callback(Problem):
    """A custom `solver`: a function from an array of costs, of any sign, to the optimal solution.

    A state cannot store a function, so pass the problem to `askwhen.open` again.
    """

    _is_positional = True

    def __init__(self, solver: Callable[[Array], ArrayLike], columns: Columns, sense: Sense = "min") -> None:
        self.solver = solver
        super().__init__({"kind": "callback", "sense": sense}, columns)

    def _build_solver(self, labels: list[str]) -> _core.Solver:
        solver = self.solver
        if self.keys["sense"] not in ("min", "max"):
            raise _core.InputError(f"sense must be 'min' or 'max', not {self.keys['sense']!r}")
        return _core.Solver.make_from_callback(
            len(labels), lambda costs: np.asarray(solver(costs), np.float64).ravel(), self.keys["sense"] == "max"
        )
