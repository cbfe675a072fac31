import itertools
import pickle

import askwhen
import numpy as np
import pytest
from askwhen import problems

COSTS = np.random.default_rng(0).normal(size=(50, 4))
SUBSETS = np.array(list(itertools.product([0, 1], repeat=4)))
DIAMOND_EDGES = [("a", "b"), ("a", "c"), ("b", "d"), ("c", "d")]
CASES = [
    (problems.Choose(2), SUBSETS[SUBSETS.sum(1) == 2], 1),
    (problems.Knapsack([1, 2, 3, 4], 5), SUBSETS[SUBSETS @ [1, 2, 3, 4] <= 5], -1),
    (problems.Assignment(2, 2), np.array([[1, 0, 0, 1], [0, 1, 1, 0]]), 1),
    (problems.ShortestPath(DIAMOND_EDGES, "a", "d"), np.array([[1, 0, 1, 0], [0, 1, 0, 1]]), 1),
    (problems.ShortestPath.grid(2, 2), np.array([[1, 0, 1, 0], [0, 1, 0, 1]]), 1),
    (problems.Portfolio(np.eye(4), 2), np.eye(4), -1),
    (problems.Callback(np.signbit, 4), SUBSETS, 1),
]


@pytest.mark.parametrize(("problem", "vertices", "sign"), CASES, ids=repr)
def test_solutions_and_losses_match_vertex_enumeration(problem, vertices, sign):
    def solve_by_enumeration(costs):
        return vertices[(sign * costs @ vertices.T).argmin(1)]

    predicted_costs = COSTS[::-1]
    problem = pickle.loads(pickle.dumps(problem))
    assert np.allclose(problem.solve(COSTS), solve_by_enumeration(COSTS))
    assert np.allclose(problem.solve(COSTS[0].tolist()), solve_by_enumeration(COSTS)[0])
    regrets = sign * (COSTS * (solve_by_enumeration(predicted_costs) - solve_by_enumeration(COSTS))).sum(1)
    assert np.allclose(askwhen.regret(problem, predicted_costs, COSTS), regrets)
    solution_difference = sign * (solve_by_enumeration(COSTS) - solve_by_enumeration(2 * predicted_costs - COSTS))
    losses, subgradients = askwhen.spo_plus(problem, predicted_costs, COSTS)
    assert np.allclose(losses, ((2 * predicted_costs - COSTS) * solution_difference).sum(1))
    assert np.allclose(subgradients, 2 * solution_difference)


def test_ball_and_linear_program_return_the_optimal_solution(tmp_path):
    assert np.allclose(problems.Ball(5).solve([3, 4]), [-3, -4])
    (tmp_path / "p.lp").write_text("Minimize\n cost: 0 a + 0 b\nSubject To\n one: a + b = 1\nEnd\n")
    assert problems.LinearProgram(tmp_path / "p.lp").solve([2, 1]).tolist() == [0, 1]


def test_batch_solve_preserves_row_order():
    costs = np.random.default_rng(1).normal(size=(5000, 3)).astype(np.float32)
    assert (problems.Choose().solve(costs).argmax(1) == costs.argmin(1)).all()


def test_invalid_input_error_reports_the_cause():
    with pytest.raises(askwhen.InputError, match="finite"):
        problems.Choose().solve([1, np.nan])
    with pytest.raises(ValueError, match="one shape"):
        askwhen.regret(problems.Choose(), COSTS, COSTS[:3])
    with pytest.raises(askwhen.InputError, match="capacit"):
        problems.Knapsack([1, 2], -1)
    with pytest.raises(askwhen.InputError, match="returned 1 numbers"):
        problems.Callback(lambda costs: [1], 2).solve([1, 2])


def test_solver_exception_propagates_to_the_caller():
    with pytest.raises(ZeroDivisionError):
        problems.Callback(lambda costs: 1 / 0, 2).solve([1, 2])
