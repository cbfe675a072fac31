"""Predicts the daily shortest path through a grid, and queries the travel times on 10% of days. Data is simulated."""

import askwhen
import numpy as np

rng = np.random.default_rng(0)
problem = askwhen.problems.ShortestPath.grid(5, 5)
delay_coefficients = rng.uniform(0, 10, size=(3, 40))  # Minutes that rain, congestion and roadworks add to each edge.
learner = askwhen.Learner(problem, budget="10%")

regrets, fixed_route_regrets = [], []
for conditions in rng.random((600, 3)):
    travel_minutes = 1 + conditions @ delay_coefficients
    step = learner.observe(conditions)  # step.solution is the indicator vector of the path's edges.
    if step.ask:
        learner.answer(step.ticket, travel_minutes + rng.normal(0, 0.5, 40))
    regrets.append(askwhen.regret(problem, step.prediction, travel_minutes))
    fixed_route_regrets.append(askwhen.regret(problem, 1 + delay_coefficients.sum(0) / 2, travel_minutes))

regret, fixed_route_regret = np.mean(regrets[300:]), np.mean(fixed_route_regrets[300:])
label_count = learner.status()["labels"]
print(f"{label_count} surveys. Minutes lost a day: {regret:.2f}. On the best fixed route: {fixed_route_regret:.2f}.")
