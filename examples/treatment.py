"""Pool-based active learning of a dose decision: follows up the most informative patients. Data is simulated."""

import askwhen
import numpy as np
from numpy.typing import NDArray

rng = np.random.default_rng(0)
effects = rng.normal(size=(4, 3))


def compute_harms(patients: NDArray[np.float64]) -> NDArray[np.float64]:
    """Returns the expected harm of the low, middle and high dose for each patient."""
    return 5 + patients @ effects


problem = askwhen.problems.Choose(columns=["low", "middle", "high"])
learner = askwhen.Learner(problem)
enrolled_patients = rng.normal(size=(500, 4))
for _ in range(5):
    for row_index, ticket in learner.pick(enrolled_patients, budget=10):
        learner.answer(ticket, compute_harms(enrolled_patients[row_index]) + rng.normal(0, 0.3, 3))

new_patients = rng.normal(size=(500, 4))
doses = learner.decide(new_patients)
regret = askwhen.regret(problem, doses.prediction, compute_harms(new_patients)).mean()
fixed_dose_regret = compute_harms(new_patients).mean(0).min() - compute_harms(new_patients).min(1).mean()
print(f"The first new patients get {', '.join(doses[:3])}.")
label_count = learner.status()["labels"]
print(f"Regret after {label_count} follow-ups: {regret:.3f}. With one dose for all: {fixed_dose_regret:.3f}.")
