"""Outliers among numeric labels, and the class limit, through the Python interfaces."""

import askwhen
import numpy as np
import pytest
from askwhen.sklearn import Classifier


def make_regression_table(row_count):
    generator = np.random.default_rng(0)
    features = generator.random((row_count, 2))
    return features, 20 + 30 * features[:, 0] + generator.normal(0, 1, row_count)


def answer_every_item(learner, features, labels):
    for item, label in zip(features, labels, strict=True):
        learner.answer(learner.observe(item).ticket, label)


def teach_each_item(learner, features, labels):
    for item, label in zip(features, labels, strict=True):
        learner.teach(item, label)


@pytest.mark.parametrize("model", ["auto", "linear"])
@pytest.mark.parametrize(
    ("supply_labels", "location"),
    [
        (askwhen.Learner.teach, "row 1"),
        (askwhen.Learner.replay, "item 2"),
        (answer_every_item, "item 2"),
        (teach_each_item, "a taught row"),
    ],
)
def test_outlier_is_named_once_and_is_not_learned(model, supply_labels, location):
    features, labels = make_regression_table(50)
    learner = askwhen.Learner(askwhen.problems.Regression(), model=model, rule="always", label="cost")
    with pytest.warns(UserWarning, match=f"{location}, column 'cost': the label 1000000000 ") as warnings:
        supply_labels(learner, features, np.where(np.arange(50) == 1, 1e9, labels))
    assert len(warnings) == 1
    assert np.abs(learner.decide(features).prediction[:, 0] - labels).max() < 5


def test_compare_names_an_outlier():
    features, labels = make_regression_table(100)
    labels[70] = 1e9
    with pytest.warns(UserWarning, match="row 70, column"):
        askwhen.compare(features, labels, askwhen.problems.Regression(), model="linear", budget=20, seeds=2)


@pytest.mark.parametrize("method_name", ["teach", "replay"])
def test_too_many_classes_are_rejected_before_training(method_name):
    learner = askwhen.Learner(askwhen.problems.Classification(), model="linear", budget="1%")
    with pytest.raises(askwhen.InputError, match="limit of 10000 classes"):
        getattr(learner, method_name)(np.arange(10_050.0)[:, None], [f"k{i}" for i in range(10_050)])
    assert (learner.status()["items"], learner.classes) == (0, [])


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_compare_and_estimator_reject_too_many_classes():
    features, labels = np.arange(10_050.0)[:, None], [f"k{i}" for i in range(10_050)]
    with pytest.raises(askwhen.InputError, match="limit of 10000 classes"):
        askwhen.compare(features, labels, askwhen.problems.Classification(), model="linear", budget=20, seeds=2)
    with pytest.raises(askwhen.InputError, match="limit of 10000 classes"):
        Classifier(model="linear", budget=20).fit(features, labels)
