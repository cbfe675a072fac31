"""A live state with a loss limit has unpredictable query draws, unless a seed is specified."""

import contextlib
import sqlite3

import askwhen
import pytest


def read_seed(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        return connection.execute("SELECT seed FROM learner").fetchone()[0]


@pytest.fixture
def create_state(command, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,a\n2,b\n")

    def create_state(interface, name, seed):
        path, keywords = tmp_path / name, {"max_loss": 0.05, "model": "linear", "seed": seed}
        (tmp_path / "t.toml").write_text("" if seed is None else f"seed = {seed}")
        flags = ["--label", "y", "--model", "linear", *([] if seed is None else ["--seed", seed])]
        if interface == "init":
            command("init", path, "a.csv", *flags, "--max-loss", "5%")
        elif interface == "task file":
            command("init", path, "a.csv", *flags[:4], "--task", "t.toml", "--max-loss", "5%")
        elif interface == "configure":
            command("init", path, "a.csv", *flags)
            command("configure", path, "--max-loss", "5%")
        elif interface == "replay":
            command("replay", "a.csv", *flags, "--max-loss", "5%", "--save", path)
        elif interface == "Learner":
            with askwhen.Learner(state=path, **keywords) as learner:
                learner.teach([[1.0]], ["a"])
            askwhen.Learner(state=path, **keywords).close()
        else:
            classify = askwhen.cascade(**keywords)(lambda x: "a")
            classify(1.0)
            classify.learner.save(path)
        return read_seed(path)

    return create_state


@pytest.mark.parametrize("interface", ["init", "task file", "configure", "Learner", "cascade"])
def test_seed_is_drawn_unless_specified(interface, create_state):
    assert len({0, create_state(interface, "a.db", None), create_state(interface, "b.db", None)}) == 3
    assert (create_state(interface, "c.db", 0), create_state(interface, "d.db", 7)) == (0, 7)


def test_replay_keeps_the_default_seed(create_state):
    assert create_state("replay", "a.db", None) == 0
