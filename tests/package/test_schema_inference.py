"""The columns and their types do not depend on which item comes first."""

import askwhen
import pandas as pd
import pytest
from askwhen.problems import Classification
from askwhen.river import ActiveClassifier


def make_learner(**keywords):
    return askwhen.Learner(Classification(), model="linear", rule="always", **keywords)


@pytest.mark.parametrize("first_text", ["refund please", "12345", "", None])
def test_first_text_does_not_fix_the_type(first_text):
    learner = make_learner()
    first_ticket = learner.observe({"body": first_text}).ticket
    for index in range(20):
        intent = ["refund", "delivery"][index % 2]
        learner.answer(learner.observe({"body": f"about the {intent} of order {index}"}).ticket, intent)
    assert learner.pending() == {first_ticket: {"body": first_text or ""}}
    assert list(learner.decide([{"body": "my refund"}, {"body": "my delivery"}])) == ["refund", "delivery"]


def test_key_absent_from_the_first_item_is_stored_and_learned(tmp_path):
    with make_learner(state=tmp_path / "s.db") as learner:
        learner.teach({"x": 1.0}, "slow")
        for priority, speed in [("urgent", "fast"), ("low", "slow")] * 5:
            learner.answer(learner.observe({"x": 1.0, "priority": priority}).ticket, speed)
    learner = askwhen.open(tmp_path / "s.db")
    assert [row["priority"] for row in learner.export()[:3]] == ["", "urgent", "low"]
    assert list(learner.decide([{"x": 1.0, "priority": name} for name in ("urgent", "low")])) == ["fast", "slow"]


def test_invalid_number_does_not_change_the_type():
    learner = make_learner()
    learner.observe({"x": 1.0})
    with pytest.raises(askwhen.InputError, match="not a number"):
        learner.observe({"x": "ten"})


@pytest.mark.parametrize("convert_table", [list, pd.DataFrame])
def test_table_column_with_leading_gaps_is_a_category(convert_table):
    learner = make_learner()
    learner.pick(convert_table([{"x": 1.0}] * 1100 + [{"x": 1.0, "color": "red"}] * 3), 1)
    assert learner._schema.features == [("x", "number"), ("color", "category")]


def test_string_dtype_is_obeyed():
    learner = make_learner()
    learner.teach(pd.DataFrame({"postcode": ["01234", "98765"], "note": [None, None]}, dtype="string"), ["a", "b"])
    learner.teach({"postcode": "00501", "note": "call first"}, "a")
    assert [row["postcode"] for row in learner.export()] == ["01234", "98765", "00501"]


@pytest.mark.parametrize("classes", [(False, True), (0, 1), ("0", "1"), ("no", "yes")])
def test_river_classes_keep_their_type_after_reopening(tmp_path, classes):
    settings = {"state": tmp_path / "s.db", "model": "linear"}
    model = ActiveClassifier(settings=settings)
    for index in range(6):
        model.learn_one({"x": float(index)}, classes[index > 2])
    model.learner.close()
    assert repr(ActiveClassifier(settings=settings).predict_one({"x": 0.0})) == repr(classes[0])
