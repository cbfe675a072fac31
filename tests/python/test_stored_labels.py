"""A stored label is not replaced, moved or contradicted unless a flag requests it."""

import csv
import io
import json

import pytest
import tables
from run_helpers import make_teacher_command
from serve_helpers import Server


def parse_csv(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def export_labels(askwhen):
    return [(row["x"], row["y"]) for row in parse_csv(askwhen("export", "s.db"))]


@pytest.fixture
def teach(askwhen, tmp_path):
    """Returns a function that teaches CSV text. Its first call creates the state."""

    def teach_text(text, *flags, kind="classification", **options):
        if not (tmp_path / "s.db").exists():
            id_flags = ["--id", "id"] if text.startswith("id,") else []
            askwhen("init", "s.db", "-", "--label", "y", "--kind", kind, "--model", "linear", *id_flags, input=text)
        return askwhen("teach", "s.db", "-", *flags, input=text, **options)

    return teach_text


def test_reused_id_is_rejected_unless_its_meaning_is_given(askwhen, teach):
    teach("id,x,y\n1,1,bike\n2,2,bike\n")
    for text in "id,x,y\n3,3,bike\n1,900,truck\n", "id,x,y\n3,3,bike\n1,900,bike\n":
        result = teach(text, check=False)
        assert result.returncode == 2 and "line 3" in result.stderr and "'x'" in result.stderr
    assert export_labels(askwhen) == [("1", "bike"), ("2", "bike")]
    teach("id,x,y\n1,900,truck\n", "--reused-ids", "new")
    teach("id,x,y\n2,2.5,van\n", "--reused-ids", "same")
    teach("id,x,y\n1,1,cart\n1,900,truck\n")
    assert export_labels(askwhen) == [("1", "cart"), ("2", "van"), ("900", "truck")]


def test_row_with_a_reused_id_is_picked_and_its_ticket_takes_only_its_label(askwhen, teach):
    teach("id,x,y\n1,1,bike\n2,2,bike\n")
    (row,) = parse_csv(askwhen("pick", "s.db", "-", "--budget", 2, input="id,x\n1,900\n2,2\n"))
    assert row["x"] == "900"
    assert teach("id,x,y\n1,5,van\n", check=False).returncode == 2
    assert teach("id,x,y,ticket\n1,5,van,1\n", check=False).returncode == 2
    teach("id,x,y\n1,900,truck\n")
    assert export_labels(askwhen) == [("1", "bike"), ("2", "bike"), ("900", "truck")]
    assert parse_csv(askwhen("pick", "s.db", "--pending")) == []


def test_features_rounded_by_a_spreadsheet_match_the_stored_item(teach):
    teach("id,x,y\n1,3.14159265358979,a\n")
    assert json.loads(teach("id,x,y\n1,3.141592654,a\n", "--json").stdout)["repeated"] == 1


def test_equal_features_without_an_id_keep_both_labels(askwhen, teach):
    for label in "10.5", "12.5", "10.5", "12.5":
        teach(f"x,y\nnorth,{label}\n", kind="regression")
    assert export_labels(askwhen) == [("north", "10.5"), ("north", "12.5")]


@pytest.mark.parametrize(("header", "first_row", "second_row"), [("id,x,y", "1,1", "2,2"), ("x,y", "1", "2")])
def test_older_file_does_not_revert_a_correction(askwhen, teach, header, first_row, second_row):
    old_text = f"{header}\n{first_row},wrong\n"
    teach(old_text)
    teach(f"{header}\n{first_row},right\n", *([] if header.startswith("id") else ["--replace"]))
    assert teach(old_text, check=False).returncode == 2
    summary = json.loads(teach(f"{old_text}{second_row},other\n", "--json").stdout)
    assert (summary["taken"], summary["outdated"]) == (1, [2])
    assert export_labels(askwhen) == [("1", "right"), ("2", "other")]
    teach(old_text, "--replace")
    assert export_labels(askwhen) == [("1", "wrong"), ("2", "other")]


def test_older_batch_does_not_revert_a_correction(askwhen, teach):
    teach("x,y\n1,a\n")
    (row,) = parse_csv(askwhen("pick", "s.db", "-", "--budget", 1, input="x\n2\n"))
    for label in "wrong", "right", "wrong":
        teach(f"ticket,y\n{row['ticket']},{label}\n", check=False)
    assert export_labels(askwhen) == [("1", "a"), ("2", "right")]


@pytest.mark.parametrize(
    ("kind", "common_label", "rare_label"), [("classification", "no", "yes"), ("regression", 1, 50)]
)
def test_known_row_gets_its_stored_label_in_decide_run_and_serve(
    askwhen, teach, tmp_path, kind, common_label, rare_label
):
    labels = [rare_label if index == 7 else common_label for index in range(20)]
    teach("id,x,y\n" + "".join(f"{index},{index % 2},{label}\n" for index, label in enumerate(labels)), kind=kind)
    known_items = [{"id": index, "x": index % 2} for index in range(20)]
    unknown_items = [{"id": 99, "x": 1}, {"id": 7, "x": 0}]
    tables.write_csv(tmp_path / "known.csv", known_items)
    tables.write_csv(tmp_path / "all.csv", known_items + unknown_items)

    def assert_results(results):
        assert [(result["decision"], result["source"]) for result in results[:20]] == [
            (label, "stored") for label in labels
        ]
        assert all(result["source"] == "model" and result["decision"] != rare_label for result in results[20:])

    assert_results(tables.parse_json_lines(askwhen("decide", "s.db", "all.csv", "--json").stdout))
    row = parse_csv(askwhen("decide", "s.db", "all.csv"))[7]
    assert (row["decision"], row["source"]) == (str(rare_label), "stored")
    run_output = askwhen("run", "s.db", "known.csv", "--json", "--teacher", make_teacher_command()).stdout
    assert_results(tables.parse_json_lines(run_output))
    with Server(tmp_path) as server:
        for route in "/decide", "/observe":
            assert_results(server.fetch(route, {"items": known_items + unknown_items})["results"])
        assert server.fetch("/status")["items"] == len(unknown_items)


def test_commands_without_a_result_exit_with_status_2(askwhen):
    askwhen("init", "s.db", "-", "--label", "c_*", "--kind", "choose", input="x,c_1,c_2\n1,1,2\n")
    result = askwhen("decide", "s.db", "-", input="x\n1\n", check=False)
    assert (result.returncode, result.stdout) == (2, "") and "no labels" in result.stderr
    for rows in "1,1,\n", "1,,\n", "":
        assert askwhen("teach", "s.db", "-", input="x,c_1,c_2\n" + rows, check=False).returncode == 2
