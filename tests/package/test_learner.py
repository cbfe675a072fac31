import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import askwhen
import numpy as np
import pandas as pd
import polars as pl
import pytest
from askwhen import Learner, problems

X = np.random.default_rng(0).normal(size=(300, 3))
COSTS = X @ np.random.default_rng(1).normal(size=(3, 4))


def run_stream(learner, items, labels):
    queried_indices = []
    for row_index, (item, label) in enumerate(zip(items, labels, strict=True)):
        step = learner.observe(item)
        if step.ask:
            learner.answer(step.ticket, label)
            queried_indices.append(row_index)
    return queried_indices


def test_observe_and_answer_loop_learns_a_shortest_path_within_the_budget():
    problem = problems.ShortestPath.grid(2, 2)
    learner = Learner(problem, budget="10%", seed=0)
    assert 20 <= len(run_stream(learner, X, COSTS)) <= 40
    decisions = learner.decide(X)
    assert askwhen.regret(problem, decisions.prediction, COSTS).mean() < 0.01
    step = learner.observe(X[0])
    assert step.decision == decisions[0] and step.decision in ("y_0;y_2", "y_1;y_3")
    assert step.solution.tolist() == decisions.solution[0].tolist()
    assert "shortest-path" in repr(learner) and step.decision in repr(step)


def test_arrays_lists_and_dicts_yield_the_same_queries():
    representations = X, np.asfortranarray(X), X.tolist(), [{f"x_{j}": x for j, x in enumerate(row)} for row in X]
    queried_index_lists = [
        run_stream(Learner(problems.Regression(), model="linear"), items, COSTS[:, 0]) for items in representations
    ]
    assert all(queried_indices == queried_index_lists[0] for queried_indices in queried_index_lists)
    assert Learner(model="linear").replay(X, COSTS[:, 0]).tolist() == queried_index_lists[0]


@pytest.mark.parametrize("cell_value", ["a", " a\u00a0", "\u200bé", "語", "", None, 3, 3.0, True, 2**70, float("nan")])
def test_plain_dict_fast_path_matches_the_generic_parser(cell_value):
    class DictSubclass(dict):
        pass

    rows = [
        {"id": cell_value, "n": number, "site": cell_value}
        for number in (1, -0.0, 0.1, None, float("nan"), 2**70, "2", np.float64(3))
    ]
    results = []
    for dict_type in dict, DictSubclass:
        learner = Learner(problems.Regression(), model="linear", rule="always", id="id", context="site")
        run_stream(learner, [{"id": "a", "n": 1, "site": "b"}, *map(dict_type, rows)], range(9))
        results.append((repr(learner.export()), learner.decide(list(map(dict_type, rows))).prediction.tolist()))
    assert results[0] == results[1]
    assert learner.decide(pd.DataFrame(rows, dtype=object)).prediction.tolist() == results[0][1]


def test_export_preserves_feature_columns_named_ticket_and_probability():
    learner = Learner(problems.Regression(), model="linear", rule="always")
    run_stream(learner, [{"ticket": 70, "probability": 0.5}], [1.0])
    assert learner.export() == [
        {"ticket": 70, "probability": 0.5, "label": 1.0, "askwhen_ticket": 1, "askwhen_probability": 1}
    ]


def test_data_frames_yield_the_queries_and_decisions_of_the_command_line(frame, command, tmp_path):
    frame.to_csv(tmp_path / "data.csv", index=False)
    command("replay", "data.csv", "--label", "label", "--log", "log.csv", "--save", "cli.db")
    expected = pd.read_csv(tmp_path / "log.csv").query("asked == 1").index.tolist()
    for table in frame, pl.from_pandas(frame):
        learner = Learner(label="label")
        assert learner.replay(table).tolist() == expected
    learner.settle()
    learner.save(tmp_path / "python.db")
    assert command("decide", "python.db", "data.csv") == command("decide", "cli.db", "data.csv")
    lines = [json.loads(line) for line in command("decide", "cli.db", "data.csv", "--json").splitlines()]
    assert list(askwhen.open(tmp_path / "cli.db").decide(frame)) == [line["decision"] for line in lines]


def test_string_items_are_text_features():
    texts = [f"{word} film number {n}" for n in range(30) for word in ("great", "awful")]
    learner = Learner(problems.Classification(), rule="always")
    assert learner.observe("hello").decision is None
    run_stream(learner, texts, [1, 0] * 30)
    step = learner.observe("a great one")
    assert step.decision == "1" and step.prediction["1"] > step.prediction["0"]
    assert learner.pending() == {1: {"text": "hello"}, 62: {"text": "a great one"}}


@pytest.mark.parametrize("problem", [problems.Choose(columns=4), problems.Callback(np.signbit, 4)], ids=repr)
def test_pickled_or_saved_learner_resumes_identically(problem, tmp_path):
    learner = Learner(problem)
    run_stream(learner, X[:100], COSTS[:100])
    learner.save(tmp_path / "state.db")
    copies = [pickle.loads(pickle.dumps(learner)), askwhen.open(tmp_path / "state.db", problem)]
    expected = run_stream(learner, X[100:160], COSTS[100:160])
    for copy in copies:
        assert run_stream(copy, X[100:160], COSTS[100:160]) == expected
        assert copy.export() == learner.export()


def test_file_backed_learner_commits_each_label_immediately(tmp_path, command):
    with Learner(problems.Regression(), rule="always", model="linear", state=tmp_path / "s.db") as learner:
        run_stream(learner, X[:5], COSTS[:5, 0])
        assert json.loads(command("status", "s.db", "--json"))["labels"] == 5
        assert askwhen.open(tmp_path / "s.db").observe(X[0]).ticket == 6
    with pytest.raises(askwhen.InputError, match="created with rule.name = 'always'"):
        Learner(rule="random", state=tmp_path / "s.db")
    reopened_learner = Learner(problems.Regression(), rule="always", state=tmp_path / "s.db")
    assert reopened_learner.observe(X[5]).ticket == 7


def test_save_overwrites_only_an_unmodified_file_from_the_same_learner(tmp_path):
    learner = Learner(problems.Regression(), rule="always")
    learner.observe(X[0])
    learner.save(tmp_path / "s.db")
    learner.save(tmp_path / "s.db")
    with askwhen.open(tmp_path / "s.db") as other_learner:
        other_learner.answer(1, 2.5)
    with pytest.raises(askwhen.InputError, match="never replaced"):
        learner.save(tmp_path / "s.db")


def test_learner_is_thread_safe():
    learner = Learner(problems.Callback(np.signbit, 4), model="linear", budget="20%")
    with ThreadPoolExecutor(4) as pool:
        query_count = sum(map(len, pool.map(lambda _: run_stream(learner, X, COSTS), range(4))))
    status = learner.status()
    assert (status["items"], status["labels"], status["pending"]) == (1200, query_count, 0)


def test_invalid_input_reports_its_cause_and_leaves_the_learner_unchanged(frame):
    with pytest.raises(askwhen.InputError, match="did you mean 'budget'"):
        Learner(problems.Regression(), budgte=5)
    with pytest.raises(askwhen.InputError, match="name the problem"):
        Learner().observe(X[0])
    learner = Learner(problems.Regression(), rule="always")
    ticket = learner.observe(X[0]).ticket
    original_status = learner.status()
    for invalid_call, expected_message in [
        (lambda: learner.observe(X[0, :2]), "2 values"),
        (lambda: learner.observe({"x_0": "many"}), "x_0"),
        (lambda: learner.observe(np.array([1, np.inf, 0])), "limit"),
        (lambda: learner.answer(ticket, float("nan")), "finite"),
        (lambda: learner.answer(7, 1.0), "never issued"),
        (lambda: learner.decide(frame), "lacks the feature column 'x_0'"),
    ]:
        with pytest.raises(askwhen.InputError, match=expected_message):
            invalid_call()
    assert learner.status() == original_status


def test_common_usage_errors_suggest_a_correction(frame):
    learner = Learner(problems.Classification())
    learner.teach(frame)
    invalid_calls = {
        "check `step.ask`": lambda: learner.answer(None, "high"),
        "one item, not a frame": lambda: learner.observe(frame.head(1)),
        "put a single one in a list": lambda: learner.decide(frame.iloc[0]),
        "non-negative integer": lambda: learner.pick(frame, "10%"),
        "Write the year first": lambda: learner.observe({"day": "01/02/2024"}),
        "name the options": lambda: problems.Choose(["bus", "train"]),
        "the table comes first": lambda: askwhen.compare(problems.Classification(), frame),
    }
    for expected_message, invalid_call in invalid_calls.items():
        with pytest.raises((askwhen.InputError, TypeError), match=expected_message):
            invalid_call()


def test_lone_surrogate_is_rejected():
    learner = Learner(problems.Classification(), model="linear", rule="always")
    ticket = learner.observe({"word": "a"}).ticket
    for invalid_call in (lambda: learner.observe({"word": "\udcff"}), lambda: learner.answer(ticket, "\udcff")):
        with pytest.raises(askwhen.InputError, match="not a character"):
            invalid_call()
