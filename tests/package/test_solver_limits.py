"""Solves are interruptible and have a time limit, and positive costs on a cyclic graph need no integer program."""

import itertools
import signal

import askwhen
import numpy as np
import pytest
from askwhen import problems

# Each solve that reaches the integer program exceeds this limit. Dijkstra's algorithm does not check it.
EXPIRED_TIME_LIMIT = 1e-9


def make_two_way_grid(size, **keywords):
    nodes = list(itertools.product(range(size), repeat=2))
    edges = [(a, b) for a in nodes for b in nodes if abs(a[0] - b[0]) + abs(a[1] - b[1]) == 1]
    return problems.ShortestPath(edges, nodes[0], nodes[-1], **keywords)


def write_market_split_program(path):
    """Writes a program whose feasibility takes hours to decide."""
    rows = np.random.default_rng(0).integers(0, 100, (5, 40))
    equations = [" + ".join(f"{weight} x{j}" for j, weight in enumerate(row)) + f" = {row.sum() // 2}" for row in rows]
    path.write_text("\n".join(["Minimize", "Subject To", *equations, "Binary", *(f"x{j}" for j in range(40)), "End"]))
    return path


def test_hard_program_reaches_its_time_limit(tmp_path):
    with pytest.raises(TimeoutError, match=r"time limit of 0\.1 s; increase problem\.time_limit"):
        problems.LinearProgram(write_market_split_program(tmp_path / "hard.lp"), time_limit=0.1)


def test_time_limit_applies_to_the_other_solvers():
    generator = np.random.default_rng(0)
    weights = generator.uniform(1, 1000, 2500)
    for problem in (
        problems.Knapsack(weights, weights.sum() / 2, time_limit=EXPIRED_TIME_LIMIT),
        problems.Assignment(70, 70, time_limit=EXPIRED_TIME_LIMIT),
        make_two_way_grid(5, time_limit=EXPIRED_TIME_LIMIT),
    ):
        with pytest.raises(TimeoutError):
            problem.solve(generator.normal(size=len(problem.labels)))


def test_signal_handler_interrupts_a_solve(tmp_path):
    path = write_market_split_program(tmp_path / "hard.lp")
    previous_handler = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as error:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
            problems.LinearProgram(path)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous_handler)
    assert error.value.__context__ is None


@pytest.mark.parametrize("keywords", [{}, {"model": "linear"}, {"model": "linear", "rule": "margin"}], ids=str)
def test_positive_labels_on_a_cyclic_graph_need_no_integer_program(keywords):
    problem, generator = make_two_way_grid(5, time_limit=EXPIRED_TIME_LIMIT), np.random.default_rng(0)
    features = generator.normal(size=(12, 1))
    costs = np.exp(features * generator.normal(size=80) + generator.normal(size=(12, 80)))
    learner = askwhen.Learner(problem, budget="50%", **keywords)
    learner.replay(features, costs)
    decisions = learner.decide(5 * features)
    assert decisions.prediction.min() >= 0
    assert (decisions.solution == problem.solve(decisions.prediction)).all()


def test_negative_label_restores_exact_decisions_after_reopening(tmp_path):
    problem, costs = make_two_way_grid(5), np.ones(80)
    # This edge points away from the sink, so the optimal path uses it only if its cost is negative.
    costs[problem.keys["edges"].index(["(1, 1)", "(0, 1)"])] = -3
    with askwhen.Learner(problem, model="linear", rule="always", state=tmp_path / "s.db") as learner:
        learner.teach(np.array([[0.0], [1.0]]), np.array([costs, costs]))
        solution = learner.decide(np.array([[0.5]])).solution[0]
    assert costs @ solution == costs @ problem.solve(costs) < costs @ problem.solve(costs.clip(0))
    assert (askwhen.open(tmp_path / "s.db").decide(np.array([[0.5]])).solution[0] == solution).all()


def test_spo_plus_on_a_cyclic_graph_is_that_of_the_flow_program(tmp_path):
    problem, generator = make_two_way_grid(5), np.random.default_rng(0)
    edges, source, sink = (problem.keys[key] for key in ("edges", "source", "sink"))
    balances = {node: "" for edge in edges for node in edge}
    for k, (tail, head) in enumerate(edges):
        balances[tail] += f" + y_{k}"
        balances[head] += f" - y_{k}"
    constraints = [f"{terms} = {(node == source) - (node == sink)}" for node, terms in balances.items()]
    bounds = [f"y_{k} <= {int(head != source and tail != sink)}" for k, (tail, head) in enumerate(edges)]
    (tmp_path / "flow.lp").write_text("\n".join(["Minimize", "Subject To", *constraints, "Bounds", *bounds, "End"]))
    flow_program = problems.LinearProgram(tmp_path / "flow.lp", problem.labels)
    predicted_costs, costs = generator.lognormal(size=(2, 10, 80))
    losses = askwhen.spo_plus(problem, predicted_costs, costs)[0]
    assert losses == pytest.approx(askwhen.spo_plus(flow_program, predicted_costs, costs)[0])
    assert (losses >= askwhen.regret(problem, predicted_costs, costs)).all()
