"""Tests of Learner.configure, and of the commands that do not load a model."""

import askwhen
import pytest


def test_configure_changes_the_stored_goal_and_classes(tmp_path):
    with askwhen.Learner(askwhen.problems.Classification(), model="linear", state=tmp_path / "s.db") as learner:
        learner.teach([{"x": float(x)} for x in range(-5, 5)], ["lwo"] * 5 + ["high"] * 5)
        learner.configure(max_loss=0.1, rename_classes={"lwo": "low"})
        with pytest.raises(askwhen.InputError, match="`max_loss`"):
            learner.configure(rule="random")
    with askwhen.Learner(max_loss=0.1, state=tmp_path / "s.db") as learner:
        assert learner.status()["rule"] == "certified"
        assert list(learner.decide([{"x": -4.0}, {"x": 4.0}]).decision) == ["low", "high"]


def test_export_and_cancel_work_without_the_problem_or_the_model(command, tmp_path):
    problem = askwhen.problems.Callback(lambda costs: (costs == costs.min()) * 1.0, columns=["a", "b"])
    with askwhen.Learner(problem, rule="always", state=tmp_path / "s.db") as learner:
        tickets = [learner.observe({"x": float(x)}).ticket for x in range(3)]
        learner.answer(tickets[0], [1, 2])
    assert len(command("export", "s.db").splitlines()) == 2
    command("cancel", "s.db", tickets[1])
    with askwhen.open(tmp_path / "s.db", problem) as learner:
        assert list(learner.pending()) == [tickets[2]]
        assert learner.status()["pending"] == 1
