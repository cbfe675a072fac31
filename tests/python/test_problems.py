"""End-to-end tests of each problem kind and loss: task file, saved state and decisions."""

import itertools
import math
import random

import pytest
import tables

COST_COEFFICIENTS = (1, -1, 2, -3)
EDGES_CSV = "tail,head\ndepot,mill\nmill,depot\nmill,port\ndepot,port\n"
FEASIBLE_SUBSETS = [
    subset
    for subset in itertools.product((0, 1), repeat=4)
    if 2.5 * subset[0] + 3 * subset[1] + 2 * subset[2] + subset[3] <= 5
]
PROBLEM_CASES = [
    ('kind = "shortest-path"\ngrid = [2, 2]', min, [(1, 0, 1, 0), (0, 1, 0, 1)]),
    ('kind = "shortest-path"\nedges = "roads.csv"\nsource = "depot"\nsink = "port"', min, [(1, 0, 1, 0), (0, 0, 0, 1)]),
    ('kind = "knapsack"\nweights = [2.5, 3, 2, 1]\ncapacities = 5', max, FEASIBLE_SUBSETS),
    ('kind = "assignment"\nrows = 2\ncolumns = 2\nsense = "max"', max, [(1, 0, 0, 1), (0, 1, 1, 0)]),
]


def train_and_decide(askwhen, tmp_path, problem, *flags):
    rng = random.Random(0)
    feature_values = [rng.gauss(0, 1) for _ in range(40)]
    rows = [
        {"x": x, "constant": 1, **{f"c_{k}": coefficient * x + 0.1 for k, coefficient in enumerate(COST_COEFFICIENTS)}}
        for x in feature_values
    ]
    tables.write_csv(tmp_path / "data.csv", rows)
    (tmp_path / "task.toml").write_text(f'label = "c_*"\n[problem]\n{problem}\n')
    (tmp_path / "roads.csv").write_text(EDGES_CSV)
    askwhen("replay", "data.csv", "--task", "task.toml", "--model", "linear", "--rule", "always", *flags, "--save", "s")
    (tmp_path / "roads.csv").unlink()
    steps = tables.parse_json_lines(askwhen("decide", "s", "data.csv", "--json").stdout)
    return [
        (step, [coefficient * x + 0.1 for coefficient in COST_COEFFICIENTS])
        for step, x in zip(steps, feature_values, strict=True)
    ]


@pytest.mark.parametrize(("problem", "select_optimum", "feasible_solutions"), PROBLEM_CASES)
def test_saved_problem_returns_the_optimal_solution(askwhen, tmp_path, problem, select_optimum, feasible_solutions):
    for step, costs in train_and_decide(askwhen, tmp_path, problem):
        objective_values = {
            solution: sum(cost * amount for cost, amount in zip(costs, solution, strict=True))
            for solution in feasible_solutions
        }
        assert tuple(step["solution"]) == select_optimum(objective_values, key=objective_values.get)


def test_ball_solution_is_offset_from_the_center_opposite_to_the_cost_vector(askwhen, tmp_path):
    for step, _ in train_and_decide(askwhen, tmp_path, 'kind = "ball"\nradius = 2\ncentre = [1, 1, 1, 1]'):
        costs = step["prediction"]
        assert step["solution"] == pytest.approx([1 - 2 * cost / math.hypot(*costs) for cost in costs])


def test_portfolio_reaches_max_variance_and_weights_the_highest_return_most(askwhen, tmp_path):
    identity = [[int(i == j) for j in range(4)] for i in range(4)]
    for step, _ in train_and_decide(
        askwhen, tmp_path, f'kind = "portfolio"\ncovariance = {identity}\nmax_variance = 0.5'
    ):
        weights, returns = step["solution"], step["prediction"]
        assert (sum(weights), math.hypot(*weights) ** 2) == pytest.approx((1, 0.5))
        assert weights.index(max(weights)) == returns.index(max(returns))


@pytest.mark.parametrize("loss", ["squared", "absolute", "huber"])
def test_unregularized_model_fits_noiseless_labels_exactly(askwhen, tmp_path, loss):
    for step, costs in train_and_decide(askwhen, tmp_path, 'kind = "regression"', "--loss", loss, "--ridge", 0):
        assert step["prediction"] == pytest.approx(costs, abs=1e-4)
