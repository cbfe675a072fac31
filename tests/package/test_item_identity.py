"""Items that the learner already knows by their id: stored labels, resent items and restored states."""

import shutil

import askwhen
import dask.dataframe as dd
import pandas as pd
import polars as pl
import pytest
from askwhen import Learner, problems


def make_learner(**keywords):
    return Learner(problems.Classification(), label="y", id="id", model="linear", **keywords)


def test_decide_returns_stored_labels_for_every_table_type():
    history = pd.DataFrame({"id": range(20), "x": [0.5, 1.5] * 10, "y": ["no"] * 7 + ["yes"] + ["no"] * 12})
    learner = make_learner()
    learner.teach(history)
    pool = pd.DataFrame({"id": [99, 7, 7, 8], "x": [1.5, 1.5, 0.5, 0.5]})
    results = [learner.decide(table).to_dict() for table in (pool, pl.from_pandas(pool), pool.to_dict("records"))]
    for result in *results, learner.decide(dd.from_pandas(pool, npartitions=2)).compute():
        assert list(result["decision"]) == ["no", "yes", "no", "no"]
        assert list(result["source"]) == ["model", "stored", "model", "stored"]
    step = learner.observe({"id": 7, "x": 1.5})
    assert (step.decision, step.source, step.ask) == ("yes", "stored", False)


@pytest.mark.parametrize("is_single_item", [True, False])
def test_teach_does_not_move_or_revert_a_label(is_single_item):
    learner = make_learner()

    def teach(x, label, **keywords):
        item = {"id": "a", "x": x}
        return learner.teach(*((item, label) if is_single_item else ([item], [label])), **keywords)

    teach(1, "wrong")
    assert teach(1, "right")["corrected"] == 1
    with pytest.raises(askwhen.InputError, match="reused_ids"):
        teach(2, "other")
    assert teach(1, "wrong")["outdated"] == 1
    teach(2, "other", reused_ids="new")
    assert [(row["x"], row["y"]) for row in learner.export()] == [(1, "right"), (2, "other")]
    assert teach(1, "wrong", replace=True)["corrected"] == 1


def test_resent_item_is_observed_once():
    learner = make_learner(rule="random", budget="30%")
    for index in range(40):
        first_step, second_step = (learner.observe({"id": index, "x": index % 5}) for _ in range(2))
        assert repr(first_step) == repr(second_step)
    assert learner.status()["items"] == 40 > learner.status()["asked"] > 0


def test_ticket_issued_after_the_backup_is_rejected(tmp_path):
    with make_learner(rule="always", state=tmp_path / "s.db") as learner:
        old_ticket = learner.observe({"id": 1, "x": 1}).ticket
    shutil.copy(tmp_path / "s.db", tmp_path / "backup.db")
    with askwhen.open(tmp_path / "s.db") as learner:
        lost_tickets = [learner.observe({"id": 2, "x": 2}).ticket, *learner.pick([{"id": 3, "x": 3}], 1).tickets]
    shutil.copy(tmp_path / "backup.db", tmp_path / "s.db")
    with askwhen.open(tmp_path / "s.db") as learner:
        new_tickets = [*learner.pick([{"id": 4, "x": 4}], 1).tickets, learner.observe({"id": 5, "x": 5}).ticket]
        for ticket in lost_tickets:
            with pytest.raises(askwhen.InputError, match="backup"):
                learner.answer(ticket, "late")
        assert list(learner.pending()) == [old_ticket, *new_tickets]
        for ticket in old_ticket, *new_tickets:
            learner.answer(ticket, "a")
        assert [row["x"] for row in learner.export()] == [1, 4, 5]
