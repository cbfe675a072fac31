import pickle

import askwhen
import numpy as np
import pytest
from askwhen.river import ActiveClassifier
from river import evaluate, metrics, preprocessing

STREAM = [({"a": a, "b": b}, a + b > 0) for a, b in np.random.default_rng(0).normal(size=(300, 2)).tolist()]


@pytest.mark.parametrize(("use_scaler", "delay"), [(False, None), (False, 7), (True, None)])
def test_progressive_validation_supplies_only_the_queried_labels(use_scaler, delay):
    classifier = ActiveClassifier("20%", settings={"model": "linear"}).clone()
    model = preprocessing.StandardScaler() | classifier if use_scaler else classifier
    *_, final_checkpoint = evaluate.iter_progressive_val_score(STREAM, model, metrics.Accuracy(), delay=delay, step=100)
    status = classifier.learner.status()
    assert final_checkpoint["Accuracy"].get() > 0.85
    assert 40 <= status["asked"] == status["labels"] <= 70 and status["pending"] == 0 and status["items"] == 300


def test_predict_one_has_no_side_effects_and_preserves_the_class_type():
    model = ActiveClassifier()
    assert model.predict_one(STREAM[0][0]) is None and "ActiveClassifier" in repr(model)
    for x, y in STREAM[:40]:
        model.learn_one(x, y)
    model = pickle.loads(pickle.dumps(model))
    assert model.predict_one({"a": 2, "b": 2}) is True and model.learner.status()["items"] == 0
    with pytest.raises(askwhen.InputError, match="no feature 'c'"):
        model.query_one({"a": 1, "c": 1})
