"""Named cost columns are matched by name."""

import askwhen
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from askwhen import problems

COSTS = {"train": [1.0], "bus": [9.0]}
TABLES = {
    "pandas": pd.DataFrame(COSTS),
    "polars": pl.DataFrame(COSTS),
    "arrow": pa.table(COSTS),
    "columns": COSTS,
    "rows": [{"train": 1, "bus": 9}],
    "records": pd.DataFrame(COSTS).to_records(index=False),
    "series": pd.DataFrame(COSTS).iloc[0],
}


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_solution_is_in_the_order_of_the_labels(table):
    assert problems.Choose(columns=["bus", "train"]).solve(table).ravel().tolist() == [0, 1]


@pytest.mark.parametrize("columns", [["bus", "train"], 2, None])
def test_exact_prediction_in_another_column_order_has_no_loss(columns):
    problem, costs = problems.Choose(columns=columns), pd.DataFrame(COSTS)
    assert askwhen.regret(problem, costs[["bus", "train"]], costs).tolist() == [0]
    assert askwhen.spo_plus(problem, costs[["bus", "train"]], costs)[0].tolist() == [0]


def test_missing_column_is_rejected():
    with pytest.raises(askwhen.InputError, match="lack the column 'tram'"):
        problems.Choose(columns=["bus", "tram"]).solve(pd.DataFrame(COSTS))


def test_named_parameters_name_the_label_columns():
    assert problems.Knapsack(pd.Series({"bus": 5, "train": 1}), 2).solve(COSTS).tolist() == [[0, 1]]
    covariance = pd.DataFrame(np.eye(2), columns=["bus", "train"])
    assert problems.Portfolio(covariance, 2).solve(COSTS).tolist() == [[1, 0]]
    edges = [("depot", "port", "bus"), ("depot", "port", "train")]
    assert problems.ShortestPath(edges, "depot", "port").solve(COSTS).tolist() == [[0, 1]]


def test_callback_receives_costs_in_the_order_of_its_columns():
    learner = askwhen.Learner(problems.Callback(lambda costs: [1, 0], ["bus", "train"]), model="linear")
    learner.teach([{"x": 1.0}], pd.DataFrame(COSTS))
    decisions = learner.decide([{"x": 1.0}])
    assert dict(zip(decisions.columns, decisions.solution[0], strict=True)) == {"bus": 1, "train": 0}


def test_decision_regressor_matches_targets_by_name():
    from askwhen.sklearn import DecisionRegressor

    features = np.linspace(0, 1, 12)[:, None]
    costs = pd.DataFrame({"train": 1 + features[:, 0], "bus": 9.0})
    estimator = DecisionRegressor(problems.Choose(columns=["bus", "train"]), model="linear").fit(features, costs)
    assert estimator.decide(features[:1]).tolist() == [[0, 1]]
    assert estimator.score(features, costs[["bus", "train"]]) == estimator.score(features, costs) == 0
