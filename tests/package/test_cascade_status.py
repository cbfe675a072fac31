"""The status of a cascade reports an exceeded limit, and names the population of each figure."""

import json

import askwhen
import numpy as np
import pytest


@pytest.fixture
def learner(tmp_path):
    problem = askwhen.problems.Classification()
    return askwhen.Learner(problem, max_loss=0.05, model="linear", seed=0, state=tmp_path / "s.db")


def test_failed_queries_are_reported_as_exceeding_the_limit(learner, command, tmp_path):
    for x in range(3):
        learner.cancel(learner.observe([x]).ticket)
    learner.close()
    text = command("status", "s.db", "--report", "s.html")
    assert "Bound held" not in text
    for report in (text, (tmp_path / "s.html").read_text()):
        assert "The limit is exceeded: 3 queries failed" in report
    status = json.loads(command("status", "s.db", "--json"))
    assert (status["promise_holds"], status["exceeded_by_failed_calls"]) == (False, 3)
    for x in range(70):
        learner.answer(learner.observe([x]).ticket, "a")
    assert learner.status()["promise_holds"]


def test_bound_above_the_limit_is_attributed_to_pending_queries(learner, command):
    learner.observe([1])
    learner.close()
    text = command("status", "s.db")
    assert "Bound held" not in text and "above the limit of 0.05, while pending queries" in text


def test_each_error_rate_names_its_population(learner, command):
    features = np.random.default_rng(0).normal(size=(400, 1))
    learner.replay(features, np.where(features[:, 0] > 0, "up", "down"))
    learner.close()
    text, item_count = command("status", "s.db"), learner.status()["estimated_loss"]["items"]
    assert f"error rate of the model alone on the last {item_count} items, including those sent to the teacher" in text
    assert "error rate served, over all 400 items" in text and "local decisions" not in text
