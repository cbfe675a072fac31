"""Tests of `askwhen configure`, and of the flags that derive from option descriptors."""

import json
import sqlite3
from contextlib import closing

import pytest
import tables
from run_helpers import get_status, make_items, make_teacher_command


@pytest.fixture
def create_state(askwhen, tmp_path):
    """Returns a function that replays 600 labeled rows into s.db, whose classes are c_a0 and c_b0."""

    def replay_rows(*flags):
        tables.write_csv(tmp_path / "rows.csv", tables.make_class_rows(600))
        askwhen("replay", "rows.csv", "--label", "label", "--save", "s.db", *flags)

    return replay_rows


def read_task(directory):
    with closing(sqlite3.connect(directory / "s.db")) as database:
        return json.loads(database.execute("SELECT task FROM learner").fetchone()[0])


@pytest.mark.parametrize(
    ("old_flags", "new_flags", "expected_model", "expected_rule", "expected_goal"),
    [
        ("--model linear", "--max-loss 5%", "linear", "certified", {"max_loss": 0.05, "cascade": True}),
        ("--model linear", "--rule margin", "linear", "margin", {"budget": "10%"}),
        ("--model linear", "--model ogd", "ogd", "random", {"budget": "10%"}),
        ("--rule random", "--loss logistic", "linear", "random", {"budget": "10%"}),
        ("--rule random", "--break-even", "linear", "ledger", {"break_even": True, "cascade": True}),
        ("--break-even", "--budget 20%", "linear", "value", {"budget": "20%", "cascade": True}),
        ("--break-even", "--budget 900", "linear", "ledger", {"budget": 900, "break_even": True, "cascade": True}),
        ("--break-even", "--budget 900 --rule value", "linear", "value", {"budget": 900, "cascade": True}),
    ],
)
def test_new_settings_keep_every_label(
    askwhen, create_state, tmp_path, old_flags, new_flags, expected_model, expected_rule, expected_goal
):
    create_state(*old_flags.split())
    old_labels = askwhen("export", "s.db").stdout
    askwhen("configure", "s.db", *new_flags.split())
    task = read_task(tmp_path)
    assert (task["model"]["name"], task["rule"]["name"], task["goal"]) == (expected_model, expected_rule, expected_goal)
    assert askwhen("export", "s.db").stdout == old_labels


def test_new_model_keeps_the_loss_bound(askwhen, create_state):
    create_state("--model", "linear", "--max-loss", "20%")
    old_status = get_status(askwhen)
    askwhen("configure", "s.db", "--model", "ogd")
    assert get_status(askwhen) == old_status | {"model": "ogd"}
    assert old_status["bound"] > 0


def test_new_percentage_applies_to_later_items_only(askwhen, create_state, tmp_path):
    create_state("--model", "linear", "--budget", "5%")
    old_query_count = get_status(askwhen)["asked"]
    askwhen("configure", "s.db", "--budget", "30%")
    tables.write_csv(tmp_path / "items.csv", make_items(200, seed=1))
    askwhen("run", "s.db", "items.csv", "--teacher", make_teacher_command())
    assert 40 <= get_status(askwhen)["asked"] - old_query_count <= 70


@pytest.mark.parametrize(
    "new_names", [{"c_a0": "low=x"}, {"c_a0": "c_b0", "c_b0": "c_a0"}, {"c_b0": "c_a0"}], ids=["new", "swap", "merge"]
)
@pytest.mark.parametrize("flags", [["--budget", "20%"], ["--break-even"], ["--max-loss", "20%", "--per", "class"]])
def test_classes_are_renamed_in_labels_and_decisions(askwhen, create_state, tmp_path, new_names, flags):
    create_state("--model", "linear", *flags)
    tables.write_csv(tmp_path / "items.csv", [{"x": x, "z": 0, "site": "north"} for x in (-2, 2)])

    def read_classes():
        labels = [row["label"] for row in tables.parse_json_lines(askwhen("export", "s.db", "--json").stdout)]
        decisions = tables.parse_json_lines(askwhen("decide", "s.db", "items.csv", "--json").stdout)
        return labels + [row["decision"] for row in decisions]

    old_classes = read_classes()
    askwhen("configure", "s.db", *(f"--rename-class={old}={new}" for old, new in new_names.items()))
    assert read_classes() == [new_names.get(name, name) for name in old_classes]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--rename-class c_a=x", "did you mean 'c_a0'?"),
        ("--rename-class c_a0", "OLD=NEW"),
        ("--rename-class c_a0=", "not empty"),
        ("--rename-class c_a0=x --rename-class c_a0=y", "two new names"),
        ("--rule value", "--max-loss"),
        ("--model integer", "integer model"),
        ("--slack 1", "does not take rule.slack"),
        ("--task task.toml", "context is fixed"),
    ],
)
def test_invalid_change_leaves_the_file_unmodified(askwhen, create_state, tmp_path, flags, message):
    create_state("--model", "linear", "--max-loss", "20%")
    (tmp_path / "task.toml").write_text('context = "site"\n')
    original_bytes = (tmp_path / "s.db").read_bytes()
    result = askwhen("configure", "s.db", *flags.split(), check=False)
    assert result.returncode == 2
    assert message in result.stderr
    assert (tmp_path / "s.db").read_bytes() == original_bytes


def test_each_method_option_is_a_flag(create_state, tmp_path):
    create_state("--rule", "epoch", "--first-epoch", "50", "--tight=false", "--two-phase", "--diameter", "0.5")
    task = read_task(tmp_path)
    assert task["rule"] == {"name": "epoch", "first_epoch": 50, "tight": False, "two_phase": True}
    assert task["model"] == {"name": "ogd", "diameter": 0.5}
