import askwhen
import numpy as np
import polars as pl
import pytest
from askwhen import Learner, problems


def test_picked_rows_can_be_labeled_and_taught(frame):
    learner = Learner(problems.Classification(), label="label")
    picked_indices = set()
    for _ in range(3):
        picks = learner.pick(frame, 12)
        assert len(picks) == 12 and not picked_indices & set(picks.rows) and picks.table.label.isna().all()
        picked_indices |= set(picks.rows)
        labeled_rows = picks.table.assign(label=frame.label)[["ticket", "label"]]
        assert learner.teach(labeled_rows)["taken"] == 12
    assert (learner.decide(frame).decision == frame.label).mean() > 0.9
    labeled_rows.iloc[0, 1] = "other"
    assert learner.teach(labeled_rows) == {"taken": 0, "repeated": 11, "corrected": 1, "empty": 0}


def test_polars_and_pandas_frames_yield_the_same_picks(frame):
    picks = [Learner(problems.Classification()).pick(table, 5) for table in (frame, pl.from_pandas(frame))]
    assert picks[0].rows.tolist() == picks[1].rows.tolist()
    assert picks[1].table["x"].to_list() == frame.x[picks[0].rows].tolist()


def test_array_rows_are_matched_to_tickets_by_content():
    x = np.random.default_rng(0).normal(size=(100, 2))
    learner = Learner(problems.Regression())
    picks = learner.pick(x, 10)
    learner.teach(picks.table, picks.table.sum(1))
    assert learner.pending() == {}
    assert np.allclose(learner.decide(x), x.sum(1), atol=0.3)


def test_teach_infers_the_problem_and_rejects_a_batch_with_an_invalid_row_atomically():
    x = np.random.default_rng(0).normal(size=(30, 2))
    learner = Learner(model="linear")
    learner.teach(x, x @ [[1, 2, 3], [4, 5, 6]])
    learner.teach(x[0], [0.0, 0.0, 0.0])
    assert learner.decide(x).decision.shape == (30, 3)
    with pytest.raises(askwhen.InputError, match="row 1"):
        learner.teach(x[:2] + 1, [[1, 2, 3], [1, np.nan, 3]])
    assert learner.status()["labels"] == 31


def test_ignored_input_column_named_ticket_is_not_overwritten(frame):
    learner = Learner(problems.Classification(), label="label", ignore="ticket")
    table = learner.pick(frame.assign(ticket="original"), 3).table
    assert (table.ticket == "original").all()
    assert learner.teach(table.assign(label="low"))["taken"] == 3
    assert learner.pending() == {}
