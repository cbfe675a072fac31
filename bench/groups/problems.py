"""Throughput of each problem's solver from Python against NumPy or SciPy, on a small and a large instance."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
from scipy import optimize, sparse

from bench.harness import Array, Result, measure_min_cpu_seconds, require_close
from bench.package import askwhen

BatchSolver = Callable[[Array], Array]
problems = askwhen.problems


def make_batch_solver(solve_row: Callable[[Array], float]) -> BatchSolver:
    return lambda costs: np.array([solve_row(row) for row in costs])


def benchmark_against_peer(
    title: str, problem: askwhen.problems.Problem, peer_name: str, solve_with_peer: BatchSolver, costs: Array
) -> Result:
    """Compares problem.solve with solve_with_peer, which returns the optimal objective value of each row of costs."""
    require_close(title, (problem.solve(costs) * costs).sum(1), solve_with_peer(costs), 1e-5)
    rates = (
        len(costs) / measure_min_cpu_seconds(solve_batch)
        for solve_batch in (lambda: problem.solve(costs), lambda: solve_with_peer(costs))
    )
    return Result(f"`solve`, {title}", peer_name, "solves", *rates)


def benchmark_choose(rng: np.random.Generator, selection_count: int, option_count: int) -> Result:
    def solve_with_numpy(costs: Array) -> Array:
        solutions = np.zeros_like(costs)
        np.put_along_axis(solutions, costs.argpartition(selection_count - 1)[:, :selection_count], 1, 1)
        return np.einsum("ij,ij->i", solutions, costs)

    costs = rng.normal(size=(200_000 // option_count, option_count))
    return benchmark_against_peer(
        f"choose {selection_count} of {option_count:,}",
        problems.Choose(selection_count),
        "NumPy, `argpartition`",
        solve_with_numpy,
        costs,
    )


def benchmark_assignment(rng: np.random.Generator, size: int) -> Result:
    def solve_row(row: Array) -> float:
        cost_matrix = row.reshape(size, size)
        return float(cost_matrix[optimize.linear_sum_assignment(cost_matrix)].sum())

    title, costs = f"assignment, {size} × {size}", rng.random((2_000 // size, size * size))
    return benchmark_against_peer(
        title, problems.Assignment(size, size), "SciPy, `linear_sum_assignment`", make_batch_solver(solve_row), costs
    )


def benchmark_shortest_path(rng: np.random.Generator, side_length: int) -> Result:
    """Uses a grid with edges in both directions, so that the graph has cycles."""
    nodes = np.arange(side_length * side_length).reshape(side_length, side_length)
    pairs = [pair for line in (*nodes, *nodes.T) for pair in itertools.pairwise(line.tolist())]
    edges = sorted(pairs + [(head, tail) for tail, head in pairs])
    graph = sparse.csr_array((np.ones(len(edges)), np.transpose(edges).astype(np.int32)))

    def solve_row(row: Array) -> float:
        graph.data = row
        return float(sparse.csgraph.dijkstra(graph, indices=0, return_predecessors=True)[0][-1])

    problem = problems.ShortestPath(edges, 0, side_length * side_length - 1)
    costs = rng.random((2_000 // side_length, len(edges)))
    return benchmark_against_peer(
        f"shortest path, {len(edges):,} streets", problem, "SciPy, `dijkstra`", make_batch_solver(solve_row), costs
    )


def make_covariance(rng: np.random.Generator, dimension: int) -> Array:
    factors = rng.normal(size=(dimension, 4))
    return (factors @ factors.T + np.eye(dimension)) / 5


def benchmark_ball(rng: np.random.Generator, dimension: int) -> Result:
    shape_matrix = make_covariance(rng, dimension)

    def solve_with_numpy(costs: Array) -> Array:
        transformed_costs = costs @ shape_matrix
        solutions = transformed_costs / -np.sqrt(np.einsum("ij,ij->i", transformed_costs, costs))[:, None]
        return np.einsum("ij,ij->i", solutions, costs)

    costs = rng.normal(size=(200_000 // dimension, dimension))
    return benchmark_against_peer(
        f"ball of {dimension} dimensions",
        problems.Ball(shape=shape_matrix),
        "NumPy, the formula",
        solve_with_numpy,
        costs,
    )


def benchmark_portfolio(rng: np.random.Generator, asset_count: int) -> Result:
    covariance_matrix, uniform_weights = make_covariance(rng, asset_count), np.full(asset_count, 1 / asset_count)
    max_variance = 2.25 * uniform_weights @ covariance_matrix @ uniform_weights
    constraints = [
        {"type": "eq", "fun": lambda w: w.sum() - 1, "jac": np.ones_like},
        {
            "type": "ineq",
            "fun": lambda w: max_variance - w @ covariance_matrix @ w,
            "jac": lambda w: -2 * covariance_matrix @ w,
        },
    ]

    def solve_row(row: Array) -> float:
        solver_options = {
            "jac": True,
            "method": "SLSQP",
            "bounds": [(0, None)] * asset_count,
            "constraints": constraints,
            "tol": 1e-9,
        }
        return -float(optimize.minimize(lambda w: (-row @ w, -row), uniform_weights, **solver_options).fun)

    costs = rng.random((500 // asset_count, asset_count))
    return benchmark_against_peer(
        f"portfolio of {asset_count} assets",
        problems.Portfolio(covariance_matrix, max_variance),
        "SciPy, SLSQP",
        make_batch_solver(solve_row),
        costs,
    )


def results() -> Iterator[Result]:
    rng = np.random.default_rng(135)
    yield from (benchmark_choose(rng, 1, 5), benchmark_choose(rng, 50, 1_000))
    for run_benchmark, sizes in {
        benchmark_assignment: (5, 100),
        benchmark_shortest_path: (5, 50),
        benchmark_ball: (10, 200),
        benchmark_portfolio: (10, 100),
    }.items():
        yield from (run_benchmark(rng, size) for size in sizes)
