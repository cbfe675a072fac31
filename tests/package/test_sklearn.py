import numpy as np
import pytest
from askwhen import problems
from askwhen.sklearn import Classifier, DecisionRegressor, Regressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

EXPECTED_FAILURES = {
    DecisionRegressor: {"check_regressors_train": "requires score > 0.5, but the score is negative regret, so <= 0"}
}


@pytest.mark.parametrize("estimator_class", [Classifier, Regressor, DecisionRegressor])
def test_estimator_passes_the_sklearn_checks(estimator_class):
    results = check_estimator(
        estimator_class(), expected_failed_checks=EXPECTED_FAILURES.get(estimator_class), on_skip=None, on_fail=None
    )
    assert not {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    assert {result["check_name"] for result in results if result["status"] == "xfail"} == set(
        EXPECTED_FAILURES.get(estimator_class, ())
    )


def test_grid_search_over_a_pipeline_minimizes_regret():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 3))
    costs = X @ rng.normal(size=(3, 4)) + [0, 1, 0, 1]
    pipeline = make_pipeline(StandardScaler(), DecisionRegressor(problems.ShortestPath.grid(2, 2), model="linear"))
    search = GridSearchCV(pipeline, {"decisionregressor__ridge": [1e6, 0.01]}, cv=2).fit(X, costs)
    assert search.best_params_ == {"decisionregressor__ridge": 0.01} and -0.01 < search.best_score_ <= 0
    assert {tuple(row) for row in search.best_estimator_[-1].decide(X)} == {(1, 0, 1, 0), (0, 1, 0, 1)}


def test_classifier_respects_the_budget_and_accepts_mixed_columns_and_text(frame):
    X = frame.drop(columns="label")
    classifier = Classifier(budget=60, model="linear").fit(X, frame.label)
    assert len(classifier.asked_) == 60 and classifier.score(X, frame.label) > 0.9
    texts = [f"the {word} one, number {k}" for k in range(20) for word in ("good", "bad")]
    assert Classifier().fit(texts, [1, 0] * 20).predict(["a good day", "a bad day"]).tolist() == [1, 0]
