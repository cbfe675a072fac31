"""The cascade serves no caller's data to another caller, and stores no credential."""

import asyncio
import inspect
import pickle
import types
from typing import Literal

import askwhen
import pytest

SETTINGS = {"model": "linear", "seed": 0}
SECRET = "zq81-hunter2"


@pytest.mark.parametrize("goal", [{}, {"budget": 5, "horizon": 60}, {"max_loss": 0.5}])
@pytest.mark.parametrize("reply_template", ["Dear {customer}, hello", "{balance}"])
def test_reply_is_never_served_to_another_customer(goal, reply_template, tmp_path):
    def make_reply(customer: str, question: str) -> str:
        return reply_template.format(customer=customer, balance=1000 + int(customer[4:]))

    # The second cascade resumes from the labels of the first.
    for customer_indices in (range(10), range(10, 20)):
        get_reply = askwhen.cascade(state=tmp_path / "s.db", **goal, **SETTINGS)(make_reply)
        requests = [(f"user{k}", question) for k in customer_indices for question in ("balance", "total", "sum")]
        replies = [get_reply(*request) for request in requests]
        get_reply.learner.close()
        assert replies == [make_reply(*request) for request in requests]


def test_answer_that_repeats_a_word_of_its_inputs_is_not_served_without_that_word():
    greet = askwhen.cascade(budget="10%", **SETTINGS)(lambda text: f"Hello {text.split()[0]}")
    for k in range(30):
        greet(f"Alice asks question {k}")
    assert [greet(f"{name} asks question 1") for name in ("Bob", "Eve")] == ["Hello Bob", "Hello Eve"]


def test_free_text_does_not_create_a_class_for_every_answer():
    get_code = askwhen.cascade(**SETTINGS)(lambda x: f"code{x}")
    assert [get_code(x) for x in range(130)] == [f"code{x}" for x in range(130)]
    assert len(get_code.learner.classes) == 100 and not get_code.learner.pending()


def test_repeated_answers_stay_within_a_percentage_budget():
    calls = []
    classify = askwhen.cascade(budget="20%", **SETTINGS)(lambda text: calls.append(text) or text.split()[0])
    topics = [f"topic{k % 8}" for k in range(400)]
    answers = [classify(f"{topic} order {k}") for k, topic in enumerate(topics)]
    assert len(calls) <= 0.2 * 400 + 10 and answers[-100:] == topics[-100:]


def test_literal_answer_is_served_after_one_occurrence():
    calls = []

    @askwhen.cascade(budget=1, horizon=5, **SETTINGS)
    def classify(x) -> Literal["a", "b"]:
        calls.append(x)
        return "a"

    assert [classify(x) for x in range(5)] == ["a"] * 5 and calls == [0]


def test_answer_for_one_credential_is_not_served_for_another():
    get_plan = askwhen.cascade(**SETTINGS)(lambda text, api_key: {"first": "gold", "second": "free"}[api_key])
    for k in range(30):
        get_plan(f"question {k}", "first")
    assert get_plan("question 1", "second") == "free"


class SecretText:
    def get_secret_value(self):
        return SECRET


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"accessToken": SECRET},
        {"headers": {"Authorization": SECRET, "X-Api-Key": SECRET}},
        {"headers": [("X-Api-Key", SECRET)]},
        {"login": SecretText()},
        {"key": f"{SECRET}-0123456789"},
        {"database": f"postgres://app:{SECRET}@db/orders"},
        {"note": f"my key is sk-{SECRET}"},
    ],
)
@pytest.mark.parametrize("ignored_columns", [None, ["api_key"]])
def test_credentials_are_not_stored(keywords, ignored_columns, tmp_path):
    @askwhen.cascade(max_loss=0.05, state=tmp_path / "s.db", ignore=ignored_columns, **SETTINGS)
    def classify(text: str, max_tokens: int = 7, author: str = "ann", api_key: str = SECRET, **options) -> str:
        return "refund"

    assert classify("charged twice", **keywords) == "refund"
    classify.learner.close()
    (row,) = classify.learner.export()
    assert (row["text"], row["max_tokens"], row["author"]) == ("charged twice", 7, "ann") and "api_key" not in row
    assert not any(SECRET.encode() in file.read_bytes() for file in tmp_path.iterdir())


def test_first_parameter_named_token_is_a_feature():
    tag_token = askwhen.cascade(**SETTINGS)(lambda token, position: "noun")
    tag_token("parcel", 3)
    assert tag_token.learner.export()[0]["token"] == "parcel"


def make_router_class(**keywords):
    class Router:
        def __init__(self, queue):
            self.config, self.call_count, self.last_text = types.SimpleNamespace(queue=queue), 0, ""
            self.suffix = ""

        @askwhen.cascade(**SETTINGS, **keywords)
        def get_queue(self, text: str) -> str:
            self.call_count, self.last_text = self.call_count + 1, text
            return self.config.queue + self.suffix

    return Router


def test_instances_share_a_learner_only_if_their_attributes_are_equal(tmp_path):
    router_class = make_router_class(state=tmp_path / "s.db")
    first, second = router_class("a"), router_class("b")
    assert {first.get_queue(f"message {k % 7}") for k in range(100)} == {"a"} and first.call_count < 30
    assert {second.get_queue("message 1") for _ in range(10)} == {"b"}
    assert router_class("a").get_queue.learner is first.get_queue.learner is not second.get_queue.learner
    first.get_queue.learner.close()
    first.suffix = "2"
    assert {first.get_queue("message 1") for _ in range(10)} == {"a2"}
    assert make_router_class(state=tmp_path / "s.db")("a").get_queue.learner.status()["items"] == 100


@pytest.mark.parametrize("keywords", [{"share_instances": True}, {"instance_key": lambda self: self.suffix}])
def test_instances_share_a_learner_on_request(keywords):
    router_class = make_router_class(**keywords)
    router_class("a").get_queue("message")
    assert router_class("b").get_queue.learner.classes == ["a"] == router_class.get_queue.learner.classes


class AsyncRouter:
    @askwhen.cascade(**SETTINGS)
    async def get_queue(self, text: str) -> str:
        return "a"


def test_decorated_method_remains_a_picklable_coroutine_method():
    method = pickle.loads(pickle.dumps(AsyncRouter().get_queue))
    assert inspect.iscoroutinefunction(method) and list(inspect.signature(method).parameters) == ["text"]
    assert asyncio.run(method("message")) == "a"
