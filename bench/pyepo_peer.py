"""Problem instances shared by askwhen and PyEPO, and the PyEPO implementation of the SPO+ benchmarks."""

import contextlib
import io
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyepo
import torch
from ortools.algorithms.python import knapsack_solver
from ortools.linear_solver import pywraplp
from pyepo.model.opt import optModel
from pyepo.model.ort import optOrtModel

from bench.harness import Array
from bench.lp_file import LinearProgram

BATCH_SIZE = 32


class GridShortestPathModel(optModel):
    """Shortest path on a directed grid by dynamic programming. At these sizes, lists are faster than NumPy arrays."""

    def __init__(self, side_length: int) -> None:
        self.node_count = side_length * side_length
        self.arcs = []
        for row_start in range(0, self.node_count, side_length):
            self.arcs += [(node, node + 1) for node in range(row_start, row_start + side_length - 1)]
            self.arcs += [
                (node, node + side_length)
                for node in range(row_start, row_start + side_length)
                if node + side_length < self.node_count
            ]
        self.indexed_arcs = [(index, tail, head) for index, (tail, head) in enumerate(self.arcs)]
        super().__init__()

    def _getModel(self) -> tuple[None, object]:
        return None, self.arcs

    def setObj(self, c: Array) -> None:
        self.costs = c.tolist()

    def solve(self) -> tuple[Array, float]:
        costs, distances, predecessor_arcs = self.costs, [np.inf] * self.node_count, [0] * self.node_count
        distances[0] = 0.0
        for index, tail, head in self.indexed_arcs:
            candidate_distance = distances[tail] + costs[index]
            if candidate_distance < distances[head]:
                distances[head] = candidate_distance
                predecessor_arcs[head] = index
        path, node = np.zeros(len(costs), np.float32), self.node_count - 1
        while node:
            path[predecessor_arcs[node]] = 1
            node = self.arcs[predecessor_arcs[node]][0]
        return path, distances[-1]


class KnapsackBranchAndBoundModel(optModel):
    """OR-Tools' branch and bound solver. It requires integers, so PyEPO's two-decimal weights are scaled by 100."""

    modelSense = pyepo.EPO.MAXIMIZE
    VALUE_SCALE = 1e6

    def __init__(self, weights: Array, capacities: list[int]) -> None:
        self.weights = np.rint(100 * weights).astype(int).tolist()
        self.capacities = [100 * capacity for capacity in capacities]
        super().__init__()

    def _getModel(self) -> tuple[object, range]:
        solver_type = knapsack_solver.SolverType.KNAPSACK_MULTIDIMENSION_BRANCH_AND_BOUND_SOLVER
        return knapsack_solver.KnapsackSolver(solver_type, "knapsack"), range(len(self.weights[0]))

    def setObj(self, c: Array) -> None:
        self.values = c

    def solve(self) -> tuple[Array, float]:
        integer_values = (np.maximum(self.values, 0) * self.VALUE_SCALE).astype(int).tolist()
        self._model.init(integer_values, self.weights, self.capacities)
        self._model.solve()
        solution = np.array(list(map(self._model.best_solution_contains, self.x)), np.float32) * (self.values > 0)
        return solution, float(solution @ self.values)


class BinaryProgramModel(optOrtModel):
    """A user-defined binary program, solved through PyEPO's standard OR-Tools base class."""

    def __init__(self, program: LinearProgram) -> None:
        self.program = program
        super().__init__()

    def _getModel(self) -> tuple[object, dict[int, object]]:
        model = pywraplp.Solver.CreateSolver(self.solver.upper())
        x = {column: model.BoolVar(f"y_{column}") for column in range(self.program.matrix.shape[1])}
        for row, lower_bound, upper_bound in zip(
            self.program.matrix, self.program.lower_bounds, self.program.upper_bounds, strict=True
        ):
            constraint = model.Constraint(float(lower_bound), float(upper_bound))
            for column in np.flatnonzero(row):
                constraint.SetCoefficient(x[int(column)], float(row[column]))
        return model, x


@dataclass(frozen=True)
class Instance:
    """Features and costs in single precision, as PyEPO requires, and the task files for askwhen."""

    features: Array
    costs: Array
    files: dict[str, str]

    @property
    def design_matrix(self) -> Array:
        """The feature matrix with a leading intercept column."""
        return np.column_stack([np.ones(len(self.features)), self.features])


def make_grid_instance(side_length: int, row_count: int) -> Instance:
    features, costs = pyepo.data.shortestpath.genData(
        row_count, 5, (side_length, side_length), deg=4, noise_width=0.5, seed=135
    )
    task = f'[problem]\nkind = "shortest-path"\ngrid = [{side_length}, {side_length}]\n'
    return Instance(features.astype(np.float32), costs.astype(np.float32), {"task.toml": task})


class SpoPlusLinearModel:
    """A linear model with PyEPO's SPO+ loss on instance. The optimal solutions are precomputed."""

    def __init__(self, model: Any, instance: Instance) -> None:
        with contextlib.redirect_stderr(io.StringIO()):  # Suppresses PyEPO's progress bar.
            self.dataset = pyepo.data.dataset.optDataset(model, instance.features, instance.costs)
        self.loss_function = pyepo.func.SPOPlus(model, processes=1, reduction="sum")
        self.linear = torch.nn.Linear(instance.features.shape[1], instance.costs.shape[1])
        self.tensors = (self.dataset.feats, self.dataset.costs, self.dataset.sols, self.dataset.objs)

    def make_batches(self, order: Any = slice(None)) -> list[tuple[Any, ...]]:
        """Returns mini-batches as tensor slices, which are faster than the DataLoader used in PyEPO's tutorials."""
        return list(zip(*(tensor[order].split(BATCH_SIZE) for tensor in self.tensors), strict=True))

    def compute_loss(self, batch: tuple[Any, ...]) -> Any:
        return self.loss_function(self.linear(batch[0]), *batch[1:])
