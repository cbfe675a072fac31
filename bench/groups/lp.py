"""Repeated solves of one linear program with varying cost vectors."""

from collections.abc import Iterator

import numpy as np
from highspy import Highs

from bench.harness import Array, Result, drive, measure_min_cpu_seconds, require_close
from bench.lp_file import LinearProgram

VARIABLE_COUNT, CONSTRAINT_COUNT, SOLVE_COUNT = 200, 50, 300
PRIMAL_SIMPLEX, DUAL_SIMPLEX = 4, 1


def solve_with_warm_start(program: LinearProgram, costs: Array, strategy: int) -> Array:
    """Solves each row of costs with one HiGHS model, so that each solve starts from the previous optimal basis."""
    highs, columns = Highs(), np.arange(VARIABLE_COUNT, dtype=np.int32)
    highs.silent()
    highs.setOptionValue("threads", 1)
    highs.setOptionValue("simplex_strategy", strategy)
    highs.addVars(VARIABLE_COUNT, np.zeros(VARIABLE_COUNT), np.ones(VARIABLE_COUNT))
    for row, lower_bound, upper_bound in zip(program.matrix, program.lower_bounds, program.upper_bounds, strict=True):
        nonzero_columns = np.flatnonzero(row)
        highs.addRow(lower_bound, upper_bound, len(nonzero_columns), nonzero_columns, row[nonzero_columns])
    solutions = np.empty_like(costs)
    for index, row in enumerate(costs):
        highs.changeColsCost(VARIABLE_COUNT, columns, row)
        highs.run()
        solutions[index] = highs.getSolution().col_value
    return solutions


def benchmark_against_highs(cost_type: str, program: LinearProgram, costs: Array) -> Result:
    title = f"LP of {VARIABLE_COUNT} variables, {cost_type} costs"
    driver_outputs = drive("lp", program.make_task_files(), costs=costs)
    require_close(title, driver_outputs["solutions"], solve_with_warm_start(program, costs, DUAL_SIMPLEX), 1e-6)
    primal_seconds = measure_min_cpu_seconds(lambda: solve_with_warm_start(program, costs, PRIMAL_SIMPLEX))
    dual_seconds = measure_min_cpu_seconds(lambda: solve_with_warm_start(program, costs, DUAL_SIMPLEX))
    peer_name = f"highspy, warm-started {'primal' if primal_seconds < dual_seconds else 'dual'} simplex"
    return Result(
        title,
        peer_name,
        "solves",
        SOLVE_COUNT / driver_outputs["seconds"].item(),
        SOLVE_COUNT / min(primal_seconds, dual_seconds),
        target=1,
    )


def results() -> Iterator[Result]:
    rng = np.random.default_rng(135)
    shape = CONSTRAINT_COUNT, VARIABLE_COUNT
    matrix = rng.integers(1, 10, shape) * (rng.random(shape) < 0.2)
    program = LinearProgram(matrix.astype(float), matrix.sum(axis=1) / 4)
    independent_costs = -rng.random((SOLVE_COUNT, VARIABLE_COUNT))
    yield benchmark_against_highs("fresh", program, independent_costs)
    yield benchmark_against_highs(
        "perturbed", program, independent_costs[0] * rng.normal(1, 0.05, independent_costs.shape)
    )
