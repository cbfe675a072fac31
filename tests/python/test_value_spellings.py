"""The spellings of one boolean, number, class, category or context are one value."""

import json

import pytest


@pytest.fixture
def create_state(askwhen, tmp_path):
    def teach_history(content, *options):
        (tmp_path / "history.csv").write_text(content)
        askwhen("init", "s.db", "history.csv", "--model", "linear", *options)
        askwhen("teach", "s.db", "history.csv")

    return teach_history


def export_labels(askwhen):
    return [json.loads(line)["y"] for line in askwhen("export", "s.db", "--json").stdout.splitlines()]


def list_decisions(askwhen, items):
    output = askwhen("decide", "s.db", "-", "--json", input="".join(json.dumps(item) + "\n" for item in items)).stdout
    return [json.loads(line)["decision"] for line in output.splitlines()]


def test_class_keeps_its_first_spelling(askwhen, create_state):
    create_state("x,y\n1,True\n2,1\n3,Spam\n4,SPAM\n", "--label", "y", "--kind", "classification")
    askwhen("teach", "s.db", "-", input='{"x":5,"y":true}\n{"x":6,"y":1.0}\n{"x":7,"y":"spam"}\n')
    assert export_labels(askwhen) == ["True", "1", "Spam", "Spam", "True", "1", "Spam"]


def test_codes_and_single_letters_remain_distinct_classes(askwhen, create_state):
    classes = ["7", "007", "3.1", "3.10", "a", "A", "Aa", "aa"]
    rows = "".join(f"{index},{name}\n" for index, name in enumerate(classes))
    create_state("x,y\n" + rows, "--label", "y", "--kind", "classification")
    assert export_labels(askwhen) == classes


@pytest.mark.parametrize(
    ("stored_values", "other_spellings"),
    [(["True", "False"], [True, False]), (["north", "Süd"], ["North", "SÜD"]), (["1.0", "2.0"], [1, 2])],
)
def test_category_matches_other_spellings(askwhen, create_state, stored_values, other_spellings):
    create_state("c,y\n" + "{},air\n{},road\n".format(*stored_values) * 10, "--label", "y", "--categorical", "c")
    assert list_decisions(askwhen, [{"c": value} for value in other_spellings]) == ["air", "road"]


def test_context_matches_other_spellings(askwhen, create_state, tmp_path):
    (tmp_path / "history.csv").write_text("site,y\n" + "North,10.5\nSouth,-10.5\n" * 20)
    askwhen("init", "s.db", "history.csv", "--label", "y", "--context", "site", "--break-even")
    askwhen("teach", "s.db", "history.csv")
    expected_decisions = list_decisions(askwhen, [{"site": "North"}, {"site": "South"}])
    assert list_decisions(askwhen, [{"site": "north"}, {"site": "SOUTH"}]) == expected_decisions


def test_row_with_another_spelling_is_a_repeated_row(askwhen, create_state):
    create_state("fragile,y\nTrue,True\nFalse,False\n", "--label", "y")
    askwhen("teach", "s.db", "-", input='{"fragile":true,"y":true}\n{"fragile":false,"y":false}\n')
    assert export_labels(askwhen) == ["True", "False"]


def test_booleans_are_numbers_where_a_number_is_required(askwhen, create_state):
    content = "x,small,large\n" + "0,True,False\n1,FALSE,true\n" * 10
    create_state(content, "--label", "small", "--label", "large", "--kind", "choose", "--sense", "max")
    assert list_decisions(askwhen, [{"x": False}, {"x": True}]) == ["small", "large"]
