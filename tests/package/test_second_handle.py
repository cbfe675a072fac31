"""A learner stays correct when another handle changes its state's columns or classes, or the file is restored."""

import askwhen
import pytest


@pytest.fixture
def state_path(tmp_path):
    return tmp_path / "s.db"


def create_learner(state_path, **keywords):
    return askwhen.Learner(askwhen.problems.Classification(), state=state_path, model="linear", **keywords)


def label_item(learner, item, label):
    learner.answer(learner.observe(item).ticket, label)


def test_export_uses_the_column_types_that_another_handle_inferred(state_path):
    with create_learner(state_path, rule="always") as creator:
        label_item(creator, {"color": None, "size": 1.0}, "small")
        with askwhen.open(state_path) as reader:
            label_item(creator, {"color": "red", "size": 3.0}, "large")
            assert [(row["color"], row["size"]) for row in reader.export()] == [("", 1), ("red", 3)]


def test_tables_use_a_column_that_another_handle_added(state_path):
    with create_learner(state_path, rule="always") as creator:
        label_item(creator, {"x": 1.0}, "small")
        with askwhen.open(state_path) as worker:
            label_item(creator, {"x": 3.0, "z": 7.0}, "large")
            worker.teach([{"x": 4.0, "z": 8.0}], ["large"])
            assert worker.export()[-1]["z"] == 8
            assert list(worker.decide([{"x": 4.0, "z": 8.0}]).decision) == ["large"]


def test_label_is_stored_after_another_handle_expands_a_vector_column(state_path):
    with create_learner(state_path, rule="always") as creator:
        label_item(creator, {"embedding": None, "x": 1.0}, "small")
        with askwhen.open(state_path) as worker:
            ticket = worker.observe({"embedding": None, "x": 2.0}).ticket
            label_item(creator, {"embedding": [0.5, 0.25], "x": 3.0}, "large")
            worker.answer(ticket, "medium")
            assert [row["label"] for row in worker.export()] == ["small", "medium", "large"]


def test_resent_item_gets_a_current_class_after_another_handle_merges_classes(state_path):
    with create_learner(state_path, budget=0, id="id") as server:
        rows = [{"id": f"row{i}", "a": float(i % 3 == 0), "b": float(i % 3 == 1)} for i in range(30)]
        server.teach(rows, ["pqr"[i % 3] for i in range(30)])
        item = {"id": "request", "a": 0.0, "b": 1.0}
        assert server.observe(item).decision == "q"
        with askwhen.open(state_path) as editor:
            editor.configure(rename_classes={"p": "q"})
            editor.teach([{"id": "extra", "a": 9.0, "b": -9.0}], ["s"])
        assert server.observe(item).decision == "q"


def test_closed_learner_does_not_reissue_a_ticket_after_a_restore(state_path, tmp_path):
    with create_learner(state_path, rule="always") as learner:
        label_item(learner, {"x": 1.0}, "small")
        learner.save(tmp_path / "backup.db")
        lost_ticket = learner.observe({"x": 2.0}).ticket
        learner.close()
        (tmp_path / "backup.db").replace(state_path)
        assert learner.observe({"x": 3.0}).ticket > lost_ticket
        with pytest.raises(askwhen.InputError, match="backup"):
            learner.answer(lost_ticket, "large")
