import asyncio
import enum
from concurrent.futures import ThreadPoolExecutor

import askwhen
import numpy as np
import pytest

INPUTS = np.random.default_rng(0).normal(size=150).tolist()
LINEAR_SETTINGS = {"budget": "30%", "model": "linear"}


class Sign(enum.Enum):
    DOWN = "down"
    UP = "up"


TEACHER_FUNCTIONS = {
    "bool": lambda x: x > 0,
    "int": lambda x: int(x > 0),
    "digits": lambda x: str(int(x > 0)),
    "float": lambda x: 2 * x,
    "floats": lambda x: [2 * x, -x],
    "one float": lambda x: [2 * x],
    "tuple": lambda x: (2 * x, -x),
    "named floats": lambda x: {"up": 2 * x, "down": -x},
    "pair": lambda x: ("up", 1) if x > 0 else ("down", 0),
    "empty": lambda x: "" if x > 0 else " a ",
    "tags": lambda x: ["a", "b"] if x > 0 else ["c"],
    "optional": lambda x: None if x > 0 else 1,
    "enum": lambda x: Sign.UP if x > 0 else Sign.DOWN,
}


@pytest.mark.parametrize("case_name", TEACHER_FUNCTIONS)
def test_predictions_have_the_return_type_of_the_function_after_a_restart(case_name, tmp_path):
    compute_label, calls = TEACHER_FUNCTIONS[case_name], []

    def make_cascade():
        def query_teacher(x):
            calls.append(x)
            return compute_label(x)

        query_teacher.__annotations__ = {"return": "Sign"} if case_name == "enum" else {}
        return askwhen.cascade(state=tmp_path / "s.db", budget=20, horizon=40, model="linear")(query_teacher)

    initial_cascade = make_cascade()
    for x in INPUTS[:40]:
        initial_cascade(x)
    initial_cascade.learner.close()
    reopened_cascade = make_cascade()
    for x in (1.5, -1.5):
        result = reopened_cascade(x)
        assert type(result) is type(compute_label(x))
        assert result == (
            pytest.approx(compute_label(x), abs=0.3)
            if "float" in case_name or case_name == "tuple"
            else compute_label(x)
        )
    assert len(calls) == reopened_cascade.learner.status()["labels"] == 20


def test_decorated_method_supports_multiple_arguments_and_an_enum_result():
    class SignClassifier:
        @askwhen.cascade(**LINEAR_SETTINGS)
        def compute_sign(self, x: float, label: str = "a note", **kwargs) -> Sign:
            """Returns the sign of x."""
            return Sign.UP if x > 0 else Sign.DOWN

    results = [SignClassifier().compute_sign(x, size=[1, 2]) for x in INPUTS]
    assert np.mean([(sign is Sign.UP) == (x > 0) for sign, x in zip(results, INPUTS, strict=True)]) > 0.9
    assert set(results) == set(Sign) and SignClassifier.compute_sign.__doc__ == "Returns the sign of x."
    assert {"x", "label", "kwargs_size_1"} < SignClassifier().compute_sign.learner.export()[0].keys()


def test_teacher_exception_propagates_and_stores_no_label():
    @askwhen.cascade(max_loss=0.05, model="linear")
    def classify_nonnegative(x):
        if x < 0:
            raise KeyError(x)
        return "valid"

    for x in (-1.0, 1.0, -2.0):
        if x < 0:
            with pytest.raises(KeyError):
                classify_nonnegative(x)
        else:
            assert classify_nonnegative(x) == "valid"
    assert [row["x"] for row in classify_nonnegative.learner.export()] == [1]
    assert not classify_nonnegative.learner.pending()


def test_unsupported_result_is_returned_but_not_learned(caplog):
    unsupported_value = object()
    query_teacher = askwhen.cascade(max_loss=0.05, model="linear")(lambda x: unsupported_value if x < 0 else "valid")
    assert [query_teacher(x) for x in (-1.0, 1.0, -2.0)] == [unsupported_value, "valid", unsupported_value]
    assert caplog.text.count("returned but not learned") == 2
    assert query_teacher.learner.classes == ["valid"] and not query_teacher.learner.pending()


def test_concurrent_threads_respect_the_budget_from_a_cold_start():
    calls = []
    query_teacher = askwhen.cascade(budget=12, horizon=len(INPUTS), model="linear")(lambda x: calls.append(x) or x > 0)
    with ThreadPoolExecutor(8) as pool:
        assert {type(result) for result in pool.map(query_teacher, INPUTS)} == {bool}
    assert len(calls) == query_teacher.learner.status()["labels"] == 12


def test_async_tasks_respect_the_budget_when_the_first_call_is_canceled():
    calls = []

    @askwhen.cascade(budget=12, horizon=len(INPUTS), model="linear")
    async def query_teacher(x) -> bool:
        await asyncio.sleep(60 if x == 99 else 0)
        calls.append(x)
        return x > 0

    async def run_tasks():
        first_task, waiting_task, *remaining_tasks = [asyncio.create_task(query_teacher(x)) for x in [99, 98, *INPUTS]]
        await asyncio.sleep(0)
        waiting_task.cancel()
        first_task.cancel()
        return await asyncio.gather(*remaining_tasks), first_task.cancelled()

    results, is_canceled = asyncio.run(run_tasks())
    assert is_canceled and {type(result) for result in results} == {bool}
    assert len(calls) == query_teacher.learner.status()["labels"] == 12 and not query_teacher.learner.pending()


def test_recursive_function_with_an_explicit_problem_is_supported():
    @askwhen.cascade(askwhen.problems.Choose(), item=lambda n: [n], **LINEAR_SETTINGS)
    def compute_costs(n):
        return [compute_costs(n - 1)[0] + 1 if n else 0, 2]

    assert compute_costs(3) == [3, 2]
    assert compute_costs.learner.decide([[0], [9]]).solution.tolist() == [[1, 0], [0, 1]]


def test_invalid_arguments_are_rejected_before_the_teacher_is_called():
    with pytest.raises(askwhen.InputError, match="max_loss"):
        askwhen.cascade(max_los=0.05)(lambda x: x)
    with pytest.raises(askwhen.InputError, match="cannot read"):
        askwhen.cascade()(lambda x: pytest.fail("the teacher was called"))(object())


def test_settings_incompatible_with_the_return_type_are_rejected():
    def compute_price(x: float) -> float:
        return 2 * x

    with pytest.raises(askwhen.InputError, match="`max_loss` needs a bounded loss.*add `loss_cap`"):
        askwhen.cascade(max_loss=0.05)(compute_price)
    for settings, expected_message in [
        ({"max_loss": 5}, "below 1"),
        ({"model": "forest"}, "no model"),
        ({"price": 1}, "horizon"),
    ]:
        with pytest.raises(askwhen.InputError, match=expected_message):
            askwhen.cascade(**settings)(lambda x: x)
    assert askwhen.cascade(max_loss=0.05, loss_cap=1)(compute_price)(2.0) == 4


@pytest.mark.parametrize(("problem", "teacher_result"), [(None, 1.5), (askwhen.problems.Choose(), [1.0, 2.0])])
def test_settings_incompatible_with_the_first_result_are_rejected_after_one_call(problem, teacher_result):
    calls = []
    query_teacher = askwhen.cascade(problem, max_loss=0.05)(lambda x: calls.append(x) or teacher_result)
    assert query_teacher(1.0) == teacher_result
    with pytest.raises(askwhen.InputError, match="loss_cap"):
        query_teacher(2.0)
    assert calls == [1.0]
