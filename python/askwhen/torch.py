"""An SPO+ loss for PyTorch, on askwhen's solvers."""

from __future__ import annotations

from typing import Any, Literal

import torch

from . import _core
from .problems import Problem, spo_plus

__all__ = ["SPOPlus"]


class _SPOPlusFunction(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, predicted: torch.Tensor, costs: torch.Tensor, problem: Problem) -> torch.Tensor:
        arrays = (tensor.detach().cpu().double().numpy() for tensor in (predicted, costs))
        losses, subgradients = spo_plus(problem, *arrays)
        context.save_for_backward(predicted.new_tensor(subgradients))
        return predicted.new_tensor(losses)

    @staticmethod
    def backward(context: Any, output_gradient: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return output_gradient.unsqueeze(-1) * context.saved_tensors[0], None, None


class SPOPlus(torch.nn.Module):
    """`loss(predicted, costs)` is a convex upper bound on the regret, for one row of costs or a batch of rows.

    The solver runs on the CPU in double precision. The loss has the device and type of `predicted`, and only
    `predicted` gets a gradient.
    """

    def __init__(self, problem: Problem, reduction: Literal["mean", "sum", "none"] = "mean") -> None:
        super().__init__()
        if reduction not in ("mean", "sum", "none"):
            raise _core.InputError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
        self.problem = problem
        self.reduction = reduction

    def forward(self, predicted: torch.Tensor, costs: torch.Tensor) -> torch.Tensor:
        """Returns the SPO+ loss of `predicted` for the true `costs`, reduced according to `reduction`."""
        if not predicted.is_floating_point():
            raise _core.InputError(f"the predicted costs must be floating point, not {predicted.dtype}")
        losses = _SPOPlusFunction.apply(predicted, torch.as_tensor(costs), self.problem)
        return losses if self.reduction == "none" else getattr(losses, self.reduction)()

    def extra_repr(self) -> str:
        """Returns the problem and the reduction, for the module's repr."""
        return f"{self.problem!r}, reduction={self.reduction!r}"
