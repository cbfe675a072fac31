"""Unregularized SPO+ training of a linear model: CPU time, and optimality gap to the exact minimum."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import optimize, sparse

from bench.harness import Array, Result, drive, measure_min_cpu_seconds, require_close
from bench.pyepo_peer import GridShortestPathModel, Instance, SpoPlusLinearModel, make_grid_instance

EPOCH_COUNT = 200


def compute_min_spo_plus_loss(instance: Instance, grid: GridShortestPathModel, optimal_solutions: Array) -> float:
    """Returns the minimum mean SPO+ loss of a linear model, by solving a linear program.

    By LP duality, the shortest path length at costs 2ĉ − c is the maximum sink-to-source difference of node potentials,
    subject to the potential difference across each edge being at most that edge's cost.
    """
    design_matrix, costs = instance.design_matrix, instance.costs.astype(float).ravel()
    node_identity, row_identity = np.eye(grid.node_count), sparse.eye(len(design_matrix))
    tails, heads = np.transpose(grid.arcs)
    # The LP variables are the model weights, followed by the node potentials of each row.
    doubled_prediction_matrix = sparse.kron(2 * design_matrix, sparse.eye(len(grid.arcs)))
    potential_differences = sparse.kron(row_identity, node_identity[heads] - node_identity[tails])
    objective = np.concatenate(
        [
            doubled_prediction_matrix.T @ optimal_solutions.ravel(),
            np.tile(node_identity[0] - node_identity[-1], len(design_matrix)),
        ]
    )
    lp_result = optimize.linprog(
        objective,
        sparse.hstack([-doubled_prediction_matrix, potential_differences]),
        -costs,
        bounds=(None, None),
        method="highs-ipm",
    )
    return float(lp_result.fun - costs @ optimal_solutions.ravel()) / len(design_matrix)


def results() -> Iterator[Result]:
    instance, grid = make_grid_instance(5, row_count=100), GridShortestPathModel(5)
    peer_model, row_count = SpoPlusLinearModel(grid, instance), len(instance.costs)

    def train_peer() -> None:
        torch.manual_seed(0)
        peer_model.linear.reset_parameters()
        optimizer = torch.optim.Adam(peer_model.linear.parameters(), lr=0.01)
        for _ in range(EPOCH_COUNT):
            for batch in peer_model.make_batches(torch.randperm(row_count)):
                optimizer.zero_grad()
                peer_model.compute_loss(batch).backward()
                optimizer.step()

    seconds = measure_min_cpu_seconds(train_peer)
    peer_loss = peer_model.compute_loss(peer_model.tensors).item() / row_count
    driver_outputs = drive("train", instance.files, features=instance.features, costs=instance.costs)
    predictions = torch.tensor(driver_outputs["predictions"], dtype=torch.float32)
    askwhen_loss = peer_model.loss_function(predictions, *peer_model.tensors[1:]).item() / row_count
    require_close("SPO+ loss after training", driver_outputs["loss"], askwhen_loss, 1e-4)
    min_loss = compute_min_spo_plus_loss(instance, grid, peer_model.dataset.sols.numpy())
    note = (
        f"Loss {askwhen_loss:.4f} against {peer_loss:.4f}: "
        f"{askwhen_loss / min_loss - 1:.2%} and {peer_loss / min_loss - 1:.1%} above the exact minimum, {min_loss:.5f}"
    )
    title, peer_name = "SPO+ training, 5×5 grid, 100 rows", f"PyEPO, hand-written solver, {EPOCH_COUNT} epochs of Adam"
    yield Result(title, peer_name, "fits", 1 / driver_outputs["seconds"].item(), 1 / seconds, target=1, note=note)
