"""A pickled estimator predicts as before, and holds no training row."""

import copy
import pickle

import askwhen
import numpy as np
import pandas as pd
import pytest
from askwhen.sklearn import Classifier, DecisionRegressor, Regressor

ROW_COUNT = 12
TABLE = pd.DataFrame(
    {"email": [f"write to person{k}@example.test" for k in range(ROW_COUNT)], "x": np.sqrt(np.arange(ROW_COUNT) + 0.1)}
)


@pytest.mark.parametrize("estimator_class", [Classifier, Regressor])
@pytest.mark.parametrize(
    "keywords", [{}, {"budget": 10}, {"model": "linear"}, {"model": "ogd"}, {"model": "linear", "loss": "huber"}]
)
def test_pickle_predicts_without_the_training_rows(estimator_class, keywords):
    if estimator_class is Classifier and "loss" in keywords:
        keywords = keywords | {"loss": "logistic"}
    estimator = estimator_class(**keywords).fit(TABLE, np.arange(ROW_COUNT) % 2)
    pickled_bytes = pickle.dumps(estimator)
    assert b"example.test" not in pickled_bytes
    if "model" in keywords:
        assert not any(x.tobytes() in pickled_bytes for x in TABLE.x.to_numpy())
    restored = pickle.loads(pickle.dumps(pickle.loads(pickled_bytes)))
    assert np.array_equal(restored.learner_.decide(TABLE).prediction, estimator.learner_.decide(TABLE).prediction)
    assert restored.learner_.export() == [] and len(estimator.learner_.export()) == len(estimator.asked_)


def test_unpickled_learner_rejects_training_but_the_estimator_can_be_refitted():
    estimator = Regressor(model="linear").fit(TABLE, TABLE.x)
    assert copy.copy(estimator).learner_ is estimator.learner_
    restored = pickle.loads(pickle.dumps(estimator))
    with pytest.raises(askwhen.InputError, match="no training rows"):
        restored.learner_.teach(TABLE, TABLE.x)
    assert restored.fit(TABLE, -TABLE.x).predict(TABLE) == pytest.approx(-TABLE.x.to_numpy(), abs=0.3)


def test_pickle_keeps_the_negative_costs_of_a_graph_with_a_cycle():
    problem = askwhen.problems.ShortestPath([("s", "a"), ("a", "b"), ("b", "a"), ("a", "t"), ("b", "t")], "s", "t")
    estimator = DecisionRegressor(problem, model="linear").fit(TABLE[["x"]], [[1, -3, 1, 1, 2]] * ROW_COUNT)
    assert pickle.loads(pickle.dumps(estimator)).predict(TABLE[["x"]])[0] == pytest.approx([1, -3, 1, 1, 2])
