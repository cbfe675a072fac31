"""One SPO+ epoch of a linear model: predictions, loss, and the gradient with respect to the weights."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

# SCIP crashes if conda-forge's PyTorch was loaded before it.
import ortools.linear_solver.pywraplp  # noqa: F401
import pyepo
import torch
from pyepo.model.ort import shortestPathModel

from bench.harness import Array, Result, drive, measure_min_cpu_seconds, require_close
from bench.lp_file import LinearProgram
from bench.pyepo_peer import (
    BATCH_SIZE,
    BinaryProgramModel,
    GridShortestPathModel,
    Instance,
    KnapsackBranchAndBoundModel,
    SpoPlusLinearModel,
    make_grid_instance,
)

# Successive epochs cycle through this many weight matrices, as weights change during training, so that neither
# implementation benefits from repeated cost vectors.
WEIGHT_SET_COUNT = 16


def benchmark_against_pyepo(
    title: str, instance: Instance, peer: tuple[str, Any], target: float | None = None
) -> Result:
    peer_name, solver = peer
    least_squares_weights = np.linalg.lstsq(instance.design_matrix, instance.costs)[0]
    weight_sets = (
        least_squares_weights
        * np.random.default_rng(0).normal(1, 0.1, (WEIGHT_SET_COUNT, *least_squares_weights.shape))
    ).astype(np.float32)
    peer_model = SpoPlusLinearModel(solver, instance)
    batches = peer_model.make_batches()

    def run_peer_epoch(weights: Array) -> float:
        peer_model.linear.load_state_dict({"bias": torch.tensor(weights[0]), "weight": torch.tensor(weights[1:].T)})
        peer_model.linear.zero_grad()
        total_loss = 0.0
        for batch in batches:
            loss = peer_model.compute_loss(batch)
            loss.backward()
            total_loss += loss.item()
        return total_loss

    driver_outputs = drive(
        "spo",
        instance.files,
        design=instance.design_matrix,
        costs=instance.costs,
        optimal_solutions=peer_model.dataset.sols,
        weights=np.vstack(list(weight_sets)),
        batch_size=BATCH_SIZE,
    )
    require_close(f"{title}, loss", driver_outputs["loss"], run_peer_epoch(weight_sets[0]), 1e-4)
    # Single precision can break a near tie differently, which changes the gradient but not the loss.
    require_close(
        f"{title}, gradient",
        driver_outputs["gradient"],
        np.vstack([peer_model.linear.bias.grad, peer_model.linear.weight.grad.T]),
        1e-2,
    )
    weight_cycle = itertools.cycle(weight_sets)
    seconds = measure_min_cpu_seconds(lambda: run_peer_epoch(next(weight_cycle)))
    row_count = len(instance.costs)
    return Result(
        f"SPO+ pass, {title}",
        f"PyEPO, {peer_name}",
        "rows",
        row_count / driver_outputs["seconds"].item(),
        row_count / seconds,
        target,
    )


def make_knapsack_case(
    item_count: int, capacity: int, row_count: int
) -> tuple[Instance, tuple[str, KnapsackBranchAndBoundModel]]:
    weights, features, values = pyepo.data.knapsack.genData(
        row_count, 5, item_count, dim=2, deg=4, noise_width=0.5, seed=135
    )
    capacities = [capacity, capacity]
    task = f'[problem]\nkind = "knapsack"\nsense = "max"\nweights = {weights.tolist()}\ncapacities = {capacities}\n'
    instance = Instance(features.astype(np.float32), values, {"task.toml": task})
    return instance, ("OR-Tools' knapsack solver", KnapsackBranchAndBoundModel(weights, capacities))


def make_treatment_case(row_count: int) -> tuple[Instance, LinearProgram]:
    """Three drugs with three doses each. Constraints: one dose per drug, dose 2 > dose 1, at most one high dose."""
    one_dose_constraints = np.kron(np.eye(3), np.ones(3))
    order_constraint, high_dose_constraint = np.kron([1, -1, 0], [0, 1, 2]), np.tile([0, 0, 1], 3)
    program = LinearProgram(
        np.vstack([one_dose_constraints, order_constraint, high_dose_constraint]),
        np.array([1, 1, 1, -1, 1]),
        equality_count=3,
        is_binary=True,
    )
    rng = np.random.default_rng(135)
    features = rng.binomial(4, 0.5, (row_count, 5)) - 2
    costs = rng.integers(2, size=9) + features @ rng.integers(2, size=(5, 9)) + rng.integers(-1, 2, (row_count, 9))
    return Instance(features.astype(np.float32), costs.astype(np.float32), program.make_task_files()), program


def results() -> Iterator[Result]:
    small_grid = make_grid_instance(5, row_count=1000)
    yield benchmark_against_pyepo("5×5 grid", small_grid, ("hand-written solver", GridShortestPathModel(5)), target=50)
    yield benchmark_against_pyepo("5×5 grid", small_grid, ("GLOP", shortestPathModel((5, 5))))
    yield benchmark_against_pyepo(
        "30×30 grid", make_grid_instance(30, row_count=1000), ("hand-written solver", GridShortestPathModel(30))
    )
    yield benchmark_against_pyepo(
        "knapsack of 32 items", *make_knapsack_case(32, capacity=20, row_count=1000), target=10
    )
    yield benchmark_against_pyepo("knapsack of 100 items", *make_knapsack_case(100, capacity=40, row_count=1000))
    treatment_instance, program = make_treatment_case(row_count=1000)
    yield benchmark_against_pyepo(
        "treatment LP file", treatment_instance, ("SCIP (its default)", BinaryProgramModel(program)), target=100
    )
