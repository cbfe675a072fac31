"""The cascade keeps its saving and its guarantee through failures of the teacher and of the state."""

import contextlib
import multiprocessing
import resource

import askwhen
import numpy as np
import pytest

INPUTS = np.random.default_rng(0).normal(size=2700).tolist()
SETTINGS = {"model": "linear", "seed": 0}


def count_calls_after_outage(goal, outage):
    call_indices = []

    @askwhen.cascade(item=lambda index: [INPUTS[index]], **goal, **SETTINGS)
    def is_positive(index) -> bool:
        call_indices.append(index)
        if index in outage:
            raise ConnectionError
        return INPUTS[index] > 0

    for index in range(len(INPUTS)):
        with contextlib.suppress(ConnectionError):
            is_positive(index)
    assert is_positive.learner.status()["promise_holds"]
    return sum(index >= 1200 for index in call_indices)


@pytest.mark.parametrize("goal", [{"max_loss": 0.05}, {"max_loss": 0.05, "budget": 1300}, {"budget": "10%"}])
def test_teacher_outage_does_not_end_the_saving(goal):
    # A failed audit costs as much as an audit that finds an error, so the first items after the outage need more calls.
    assert count_calls_after_outage(goal, range(1000, 1200)) < 0.4 * 1500


def test_limit_holds_if_the_teacher_fails_exactly_where_the_model_is_wrong():
    learner = askwhen.Learner(askwhen.problems.Classification(), max_loss=0.05, **SETTINGS)
    learner.teach([[0.0]], ["common"])
    served_count = error_count = 0
    for is_rare in np.random.default_rng(1).random(3000) < 0.2:
        step = learner.observe([0.0])
        if step.ask and is_rare:
            learner.cancel(step.ticket, served=False)
            continue
        if step.ask:
            learner.answer(step.ticket, "common")
        served_count, error_count = served_count + 1, error_count + (is_rare and not step.ask)
        assert error_count <= 0.05 * served_count
    assert 0 < error_count / served_count <= learner.status()["bound"]


def test_withdrawal_is_replayed_from_the_journal(tmp_path):
    with askwhen.Learner(askwhen.problems.Classification(), max_loss=0.05, state=tmp_path / "s.db") as learner:
        learner.answer(learner.observe([1.0]).ticket, "a")
        ticket = learner.observe([2.0]).ticket
        learner.cancel(ticket, served=False)
        status = askwhen.open(tmp_path / "s.db").status()
        assert (status["pending"], status["promise_holds"]) == (0, True) and status["bound"] <= 0.05
        learner.answer(ticket, "b")
        assert learner.classes == ["a", "b"]


@pytest.mark.parametrize("file_name", ["missing/s.db", "corrupt.db"])
def test_unavailable_state_falls_back_to_the_teacher(file_name, tmp_path, caplog):
    (tmp_path / "corrupt.db").write_text("not a database")
    is_positive = askwhen.cascade(max_loss=0.05, state=tmp_path / file_name, **SETTINGS)(lambda x: x > 0)
    assert [is_positive(x) for x in INPUTS[:10]] == [x > 0 for x in INPUTS[:10]]
    assert file_name in caplog.text and (tmp_path / "corrupt.db").read_text() == "not a database"


def test_failed_writes_fall_back_to_the_teacher_and_lose_no_queried_label(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    @askwhen.cascade(max_loss=0.05, state=tmp_path / "s.db", **SETTINGS)
    def is_even(x) -> bool:
        if x == 2:
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
        return x % 2 == 0

    try:
        answers = [is_even(x) for x in range(6)]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert answers == [True, False] * 3
    assert is_even(6)
    assert [row["x"] for row in is_even.learner.export()] == [0, 1, 2, 6] and not is_even.learner.pending()


def test_processes_that_race_to_create_the_state_all_learn(tmp_path):
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(3, timeout=30)

    @askwhen.cascade(max_loss=0.05, state=tmp_path / "s.db", **SETTINGS)
    def is_even(x) -> bool:
        barrier.wait()
        return x % 2 == 0

    processes = [context.Process(target=is_even, args=(x,)) for x in range(3)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert sorted(row["x"] for row in is_even.learner.export()) == [0, 1, 2]
