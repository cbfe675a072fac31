import json
from pathlib import Path

import numpy as np
import pytest
import torch
from askwhen import problems
from askwhen.torch import SPOPlus


@pytest.mark.parametrize("name", ["shortest_path_5x5", "knapsack_2d_16"])
def test_loss_and_gradient_match_pyepo(name):
    reference = json.loads((Path(__file__).parents[1] / "data" / f"{name}.json").read_text())
    grid = reference.get("grid")
    problem = (
        problems.ShortestPath.grid(*grid) if grid else problems.Knapsack(reference["weights"], reference["capacities"])
    )
    cases = [case for case in reference["cases"] if case["unique_true"] and case["unique_spo"]]
    predicted_costs, costs, losses, subgradients = (
        torch.tensor([case[key] for case in cases], dtype=torch.float32)
        for key in ("pred_cost", "true_cost", "spo_plus_loss", "spo_plus_subgrad")
    )
    assert len(cases) > 5
    torch.testing.assert_close(SPOPlus(problem, "none")(predicted_costs, costs), losses, atol=1e-4, rtol=1e-5)
    SPOPlus(problem)(predicted_costs.requires_grad_(), costs).backward()
    torch.testing.assert_close(predicted_costs.grad, subgradients / len(cases))


@pytest.mark.parametrize("shape", [(4,), (3, 4)])
def test_gradient_matches_finite_differences(shape):
    predicted_costs, costs = torch.tensor(np.random.default_rng(0).normal(size=(2, *shape)))
    loss = SPOPlus(problems.Choose(2, sense="max"), "none")
    assert torch.autograd.gradcheck(
        lambda prediction: loss(prediction, costs), predicted_costs.clone().requires_grad_()
    )
