"""Throughput of `replay` for each model, loss, rule and problem kind."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from bench.commands import measure_command
from bench.harness import format_number

ROW_COUNTS = (1_000, 10_000)
FEATURE_COUNT, COST_COUNT = 5, 12
LINEAR_RULE_FLAGS = "--model linear --rule"
FLAGS_BY_KIND = {
    "classification": [
        *(f"--rule {rule}" for rule in ("value", "margin")),
        "--max-loss 30%",
        *(f"{LINEAR_RULE_FLAGS} {rule}" for rule in ("value", "always", "random", "margin", "iwal", "iwal-density")),
        f"{LINEAR_RULE_FLAGS} certified --max-loss 30%",
        f"{LINEAR_RULE_FLAGS} ledger",
        "--loss logistic",
        "--model ogd --rule epoch",
    ],
    "regression": ["", "--model linear", "--loss huber", "--loss absolute"],
    "choose": [
        "",
        "--model linear",
        f"{LINEAR_RULE_FLAGS} iwal-direction",
        "--model integer --rule iwal",
        "--model finite --rule iwal",
    ],
    **{
        kind: ["", "--model linear", "--loss spo+ --rule iwal"]
        for kind in ("shortest-path", "knapsack", "assignment", "ball", "portfolio", "linear-program")
    },
}
PROBLEM_OPTIONS = {
    "shortest-path": "grid = [3, 3]",
    "knapsack": f"weights = [{[3 + item % 5 for item in range(COST_COUNT)]}]\ncapacities = [20]",
    "assignment": "rows = 3\ncolumns = 4",
    "portfolio": f"covariance = {(np.eye(COST_COUNT) + 0.1).tolist()}\nmax_variance = 0.4",
    "linear-program": 'file = "plan.lp"',
}


@dataclass(frozen=True)
class ConfigurationRow:
    COLUMN_ALIGNMENTS: ClassVar = {
        **dict.fromkeys(("Kind", "Flags"), "---"),
        **{f"Rows per CPU-second, {row_count:,} rows": "--:" for row_count in ROW_COUNTS},
        "Labels": "--:",
    }

    kind: str
    flags: str
    rates: list[float]
    labels: int

    def format_cells(self) -> list[str]:
        return [self.kind, f"`{self.flags}`" if self.flags else "", *map(format_number, self.rates), f"{self.labels:,}"]


def write_files(directory: Path) -> None:
    rng = np.random.default_rng(135)
    features = rng.normal(size=(max(ROW_COUNTS), FEATURE_COUNT))
    means = 2 + np.tanh(features @ rng.normal(size=(FEATURE_COUNT, COST_COUNT)))
    costs = means * rng.uniform(0.8, 1.2, means.shape)
    cost_names = [f"c_{k}" for k in range(COST_COUNT)]
    header = ",".join([*(f"x_{j}" for j in range(FEATURE_COUNT)), *cost_names, "y"])
    table = np.column_stack([features, costs, costs[:, :3].argmin(1)])
    for row_count in ROW_COUNTS:
        np.savetxt(
            directory / f"{row_count}.csv",
            table[:row_count],
            fmt="%.4f," * (FEATURE_COUNT + COST_COUNT) + "%d",
            header=header,
            comments="",
        )
    (directory / "candidates.json").write_text(
        json.dumps(rng.normal(size=(200, FEATURE_COUNT + 1, COST_COUNT)).tolist())
    )
    covering_constraints = "\n".join(
        f" {a} + 2 {b} + {c} >= 2" for a, b, c in zip(cost_names, cost_names[1:], cost_names[2:], strict=False)
    )
    bounds = "\n".join(f" {name} <= 1" for name in cost_names)
    (directory / "plan.lp").write_text(
        f"Minimize\n {' + '.join(cost_names)}\nSubject To\n{covering_constraints}\nBounds\n{bounds}\nEnd\n"
    )


def make_task_toml(kind: str, flags: str) -> str:
    label = "y" if kind == "classification" else "c_*"
    model = '[model]\ncandidates = "candidates.json"\n' if "finite" in flags else ""
    return f'label = "{label}"\nfeatures = "x_*"\n{model}[problem]\nkind = "{kind}"\n{PROBLEM_OPTIONS.get(kind, "")}\n'


def results() -> Iterator[ConfigurationRow]:
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        write_files(directory)
        for kind, flag_sets in FLAGS_BY_KIND.items():
            for flags in flag_sets:
                (directory / "task.toml").write_text(make_task_toml(kind, flags))
                arguments = ("--task", "task.toml", *flags.split(), "--json")
                rates = [
                    row_count / measure_command(directory, "replay", f"{row_count}.csv", *arguments).cpu_seconds
                    for row_count in ROW_COUNTS
                ]
                yield ConfigurationRow(kind, flags, rates, json.loads((directory / "output").read_text())["asked"])
