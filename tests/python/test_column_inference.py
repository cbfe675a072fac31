"""Column types come from the entire file, and identifiers and misspelled labels are not features."""

import json

import pytest


@pytest.fixture
def init_state(askwhen, tmp_path):
    def run_init(content, *options, check=True):
        (tmp_path / "a.csv").write_text(content)
        return askwhen("init", "s.db", "a.csv", "--model", "linear", *options, check=check)

    return run_init


@pytest.mark.parametrize(
    ("leading_cell", "later_cell", "expected_line"),
    [("", "1.7-3.3", "Categories: c"), ("5", "red", "Categories: c"), ("hi", "where is my order {}", "Text: c")],
)
def test_type_does_not_depend_on_the_leading_rows(init_state, leading_cell, later_cell, expected_line):
    cells = [leading_cell] * 1100 + [later_cell.format(index) for index in range(500)]
    content = "x,c,y\n" + "".join(f"1,{cell},a\n" for cell in cells)
    assert expected_line in init_state(content, "--label", "y").stderr.splitlines()


def test_late_json_key_is_a_feature(init_state):
    content = '{"x": 1, "y": "a"}\n' * 1100 + '{"x": 1, "priority": "urgent", "y": "b"}\n'
    assert "Categories: priority" in init_state(content, "--label", "y").stderr


def test_init_rejects_a_late_invalid_cell(init_state, tmp_path):
    result = init_state("x,y\n" + "1,a\n" * 1100 + "ten,b\n", "--label", "y", check=False)
    assert result.returncode == 2
    assert "line 1102, column 'x'" in result.stderr
    assert not (tmp_path / "s.db").exists()


def test_identifiers_are_not_features(init_state):
    rows = "".join(f"{index},{index},P{index},{index % 3},{index},a\n" for index in range(30))
    lines = init_state("index,id,order_id,store_id,day,y\n" + rows, "--label", "y").stderr.splitlines()
    assert lines[:2] == ["Numbers: store_id, day", "Id: id"]


@pytest.mark.parametrize(("names", "options"), [(["first", "second"], []), (["7", "9"], ["--id", ""])])
def test_unnamed_column_can_be_the_id(askwhen, init_state, names, options):
    init_state(",x,y\n{},1,a\n{},2,b\n".format(*names), "--label", "y", *options)
    output = askwhen("pick", "s.db", "a.csv", "--budget", 2, "--json").stdout
    assert sorted(json.loads(line)["Unnamed: 0"] for line in output.splitlines()) == names


@pytest.mark.parametrize(("column", "label"), [("intent", "intnet"), ("cost", "csot"), ("label", "labels")])
def test_misspelled_label_is_rejected(init_state, column, label):
    result = init_state(f"x,{column}\n1,a\n2,b\n", "--label", label, "--kind", "classification", check=False)
    assert result.returncode == 2
    assert f"Did you mean '{column}'" in result.stderr
