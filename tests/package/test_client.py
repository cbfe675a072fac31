"""Tests of `askwhen.connect` and `cascade(url=...)` against a server on an ephemeral loopback port."""

import asyncio
import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import askwhen
import numpy as np
import pytest

BINARY = Path(__file__).parents[2] / "build" / "release" / "askwhen"
TOKEN = "test-token-1"
INPUTS = np.random.default_rng(0).normal(size=300).round(4).tolist()


@pytest.fixture
def start_server(command, tmp_path):
    (tmp_path / "a.csv").write_text("x,sign,c_a,c_b\n1.5,up,1,2\n-1.5,down,2,1\n")
    processes = []

    def start_server(*flags):
        command("init", "s.db", "a.csv", "--features", "x", "--model", "linear", "--seed", 0, *flags)
        arguments = [BINARY, "serve", "s.db", "--port", "0", "--json"]
        environment = os.environ | {"ASKWHEN_TOKEN": TOKEN}
        processes.append(subprocess.Popen(arguments, cwd=tmp_path, stdout=subprocess.PIPE, env=environment))
        return types.SimpleNamespace(url=json.loads(processes[-1].stdout.readline())["url"], process=processes[-1])

    yield start_server
    for process in processes:
        with process:
            process.kill()


@pytest.mark.parametrize(
    ("flags", "make_label"),
    [
        (["--label", "sign"], lambda x: "up" if x > 0 else "down"),
        (["--label", "c_a", "--kind", "regression"], lambda x: 2 * x),
        (["--label", "c_*", "--kind", "choose"], lambda x: np.array([x, -x])),
    ],
)
def test_client_returns_the_results_of_a_local_learner(flags, make_label, start_server, command, tmp_path):
    server = start_server(*flags, "--budget", "50%")
    command("init", "local.db", "a.csv", "--features", "x", "--model", "linear", *flags, "--budget", "50%")
    with askwhen.connect(server.url, TOKEN) as client, askwhen.open(tmp_path / "local.db") as learner:
        for x in [*INPUTS[:30], float("nan")]:
            step, expected = client.observe([x]), learner.observe([x])
            assert (step.ask, step.probability) == (expected.ask, expected.probability)
            for name in ("decision", "prediction", "solution"):
                np.testing.assert_equal(getattr(step, name), getattr(expected, name))
            if step.ask and x < 1:
                client.answer(step.ticket, make_label(x))
                learner.answer(expected.ticket, make_label(x))
        table = np.array(INPUTS).reshape(-1, 1)
        np.testing.assert_equal(client.decide(table).to_dict(), learner.decide(table).to_dict())
        assert client.status() == learner.status()
        assert list(client.pending().values()) == list(learner.pending().values()) != []


def test_client_errors_name_their_cause(start_server):
    server = start_server("--label", "sign", "--max-loss", "5%")
    client = askwhen.connect(server.url, TOKEN, timeout=0.2)
    with pytest.raises(PermissionError, match="token"):
        askwhen.connect(server.url).status()
    with pytest.raises(askwhen.InputError, match="http://HOST:PORT"):
        askwhen.connect("s.db")
    with pytest.raises(askwhen.InputError, match="never issued"):
        askwhen.connect(server.url, TOKEN).answer(7, "up")
    server.process.send_signal(signal.SIGSTOP)
    os.waitpid(server.process.pid, os.WUNTRACED)
    with pytest.raises(TimeoutError, match="0.2 s"):
        client.status()
    assert TOKEN not in repr(client)


def test_client_is_shared_by_threads_and_forked_processes(start_server):
    client = pickle.loads(pickle.dumps(askwhen.connect(start_server("--label", "sign", "--rule", "always").url, TOKEN)))

    def label_items(count):
        for x in INPUTS[:count]:
            client.answer(client.observe({"x": x}).ticket, "up")

    label_items(1)
    processes = [multiprocessing.get_context("fork").Process(target=label_items, args=(10,)) for _ in range(2)]
    for process in processes:
        process.start()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(label_items, [10] * 3))
    for process in processes:
        process.join()
    assert (client.status()["labels"], client.pending()) == (51, {})


@pytest.mark.parametrize("is_async", [False, True])
def test_cascade_uses_the_server_and_calls_the_teacher_while_it_is_unavailable(is_async, start_server):
    server, calls = start_server("--label", "sign", "--max-loss", "20%"), []

    def get_sign(x: float) -> str:
        calls.append(x)
        if x == 99:
            raise KeyError(x)
        return "up" if x > 0 else "down"

    async def get_sign_async(x: float) -> str:
        return get_sign(x)

    wrapper = askwhen.cascade(url=server.url, token=TOKEN, max_loss=0.2, timeout=2)(
        get_sign_async if is_async else get_sign
    )
    classify = (lambda x: asyncio.run(wrapper(x))) if is_async else wrapper
    classify(1.0)
    with pytest.raises(KeyError):
        classify(99)
    assert (wrapper.learner.status()["pending"], wrapper.learner.status()["bound"]) == (0, 0)
    error_count = sum(classify(x) != ("up" if x > 0 else "down") for x in INPUTS)
    assert error_count <= 0.2 * len(INPUTS) and wrapper.learner.status()["labels"] < len(calls) < 200
    server.process.send_signal(signal.SIGSTOP)
    os.waitpid(server.process.pid, os.WUNTRACED)
    calls.clear()
    assert [classify(x) for x in (3.0, -3.0)] == ["up", "down"] and calls == [3.0, -3.0]


def test_cascade_does_not_serve_from_a_server_with_another_goal(start_server, caplog):
    server = start_server("--label", "sign", "--budget", "10%")
    classify = askwhen.cascade(url=server.url, token=TOKEN, max_loss=0.05)(lambda x: "up" if x > 0 else "down")
    assert [classify(x) for x in INPUTS[:20]] == ["up" if x > 0 else "down" for x in INPUTS[:20]]
    assert "goal.max_loss = None, not 0.05" in caplog.text and classify.learner.status()["items"] == 0
