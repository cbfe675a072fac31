"""The array, frame and cell types that the package accepts keep their meaning."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from askwhen import Learner, problems
from askwhen.sklearn import Classifier

TIMES = pd.to_datetime(["2024-01-01 10:00", "2024-06-01 10:00"])
TIME_TEXTS = ["2024-01-01T10:00:00", "2024-06-01T10:00:00"]
DURATIONS = [datetime.timedelta(hours=1), None]
VECTORS = [[0.5, 1.0], [2.0, -3.0]]
CASES = {
    "masked floats": (np.ma.masked_equal([[1.5], [-9999]], -9999), [1.5, None]),
    "masked integers": (np.ma.masked_equal([[1], [-9999]], -9999), [1, None]),
    "masked rows": (list(np.ma.masked_equal([[1.5], [-9999]], -9999)), [1.5, None]),
    "masked cell": ([{"x": 1.5}, {"x": np.ma.masked}], [1.5, None]),
    "datetime64[ns]": (TIMES.as_unit("ns").to_numpy().reshape(2, 1), TIME_TEXTS),
    "timedelta64[ns]": (np.array([[3600 * 10**9], ["NaT"]], "timedelta64[ns]"), [3600, None]),
    "structured array": (np.array([(1.5,), (2.5,)], [("x", float)]), [1.5, 2.5]),
    "pandas timedelta": (pd.DataFrame({"x": DURATIONS}), [3600, None]),
    "pandas period": (pd.DataFrame({"x": TIMES.to_period("M")}), ["2024-01-01", "2024-06-01"]),
    "pandas interval": (pd.DataFrame({"x": pd.cut([1, 5], [0, 2, 9])}), ["(0, 2]", "(2, 9]"]),
    "pandas vectors": (pd.DataFrame({"x": list(np.array(VECTORS, np.float32))}), VECTORS),
    "Polars duration": (pl.DataFrame({"x": DURATIONS, "z": [0.5, 1.5]}), [3600, None]),
    "Polars vectors": (pl.DataFrame({"x": VECTORS}), VECTORS),
    "Polars struct": (pl.DataFrame({"meta": [{"x": 1.5}, None]}), [1.5, None]),
    "Polars lazy frame": (pl.LazyFrame({"x": [1.5, None]}), [1.5, None]),
    "Arrow table": (pa.table({"x": [1.5, None]}), [1.5, None]),
    "Arrow batch": (pa.record_batch({"x": TIMES.to_pydatetime()}), TIME_TEXTS),
    "Arrow dictionary": (pa.table({"x": pa.DictionaryArray.from_arrays([0, 1], [10115, 80331])}), ["10115", "80331"]),
}


def make_learner(**keywords):
    return Learner(problems.Classification(), model="linear", **keywords)


def get_first_column(learner):
    return [next(iter(row.values())) for row in learner.export()]


@pytest.mark.parametrize("case_name", CASES)
def test_table_cells_keep_their_meaning(case_name):
    table, expected_cells = CASES[case_name]
    learner = make_learner()
    learner.teach(table, ["a", "b"])
    assert get_first_column(learner) == expected_cells
    assert len(learner.decide(table)) == 2


def test_durations_that_pandas_writes_to_csv_are_seconds(command, tmp_path):
    pd.DataFrame({"x": pd.to_timedelta([90_000.5, -30], "s"), "label": ["a", "b"]}).to_csv(tmp_path / "data.csv")
    command("init", "s.db", "data.csv", "--label", "label", "--model", "linear")
    command("teach", "s.db", "data.csv")
    assert [row["x"] for row in Learner(state=tmp_path / "s.db").export()] == [90_000.5, -30]


def test_vector_column_may_be_empty_in_the_first_item():
    learner = make_learner()
    items = [{"embedding": None, "x": 0.5}, {"embedding": VECTORS[0], "x": 1.5}, {"embedding": VECTORS[1], "x": 2.5}]
    for item in items:
        learner.teach(item, "a")
    assert [(row["embedding"], row["x"]) for row in learner.export()] == [
        ([None, None], 0.5),
        (VECTORS[0], 1.5),
        (VECTORS[1], 2.5),
    ]


def test_mask_applies_to_a_single_item_and_to_labels():
    learner = Learner(problems.Regression(), model="linear")
    assert learner.teach(np.array([[1.0], [2.0]]), np.ma.masked_equal([0.5, -9999], -9999))["empty"] == 1
    learner.teach(np.ma.masked_equal([-9999.0], -9999), 1.5)
    assert get_first_column(learner) == [1, None]


def test_nested_and_one_element_labels_are_read_from_frames_and_dicts():
    rows = [{"x": 0.5, "answer": {"accept": ["a"]}}, {"x": 1.5, "answer": {"accept": []}}]
    for table in (rows, pd.DataFrame(rows), pl.DataFrame(rows), pa.Table.from_pylist(rows)):
        learner = make_learner(label="answer.accept")
        assert learner.teach(table)["empty"] == 1 and learner.classes == ["a"]


def test_rows_picked_from_an_arrow_table_can_be_taught():
    learner, pool = make_learner(), pa.table({"x": np.arange(10) / 2})
    picks = learner.pick(pool, 3)
    assert picks.table["x"].to_pylist() == (picks.rows / 2).tolist()
    assert learner.teach(picks.table, pa.array(["a", "b", "a"]))["taken"] == 3 and not learner.pending()


def test_estimator_matches_unnamed_columns_by_position(frame):
    mixed_frame, numbers, labels = frame[["x", "site"]][:40], frame[["x", "rooms"]][:40].to_numpy(), frame.label[:40]
    classifier = Classifier(model="linear").fit(mixed_frame, labels)
    with pytest.warns(UserWarning, match="feature names"):
        assert (classifier.predict_proba(mixed_frame.to_numpy()) == classifier.predict_proba(mixed_frame)).all()
    expected = Classifier(model="linear").fit(numbers, labels).predict_proba(numbers)
    assert (Classifier(model="linear").fit(numbers, labels).predict_proba(pd.DataFrame(numbers)) == expected).all()
    arrow_table = pa.table({"x": numbers[:, 0], "rooms": numbers[:, 1]})
    assert (Classifier(model="linear").fit(arrow_table, labels).predict_proba(arrow_table) == expected).all()


@pytest.mark.parametrize(
    "classes", [[" <=50K", " >50K"], ["A", "a"], ["", "x"], ["01", "1"], [False, True], [0.0, 1.0]], ids=str
)
def test_estimator_returns_the_classes_that_it_was_given(classes):
    features, labels = np.array([[-1.0], [1.0]] * 8), np.array(classes * 8)
    assert Classifier(model="linear").fit(features, labels).predict(features).tolist() == labels.tolist()
