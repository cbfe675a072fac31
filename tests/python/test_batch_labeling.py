"""Tests of the batch labeling commands: init, pick, teach, status, export and cancel."""

import csv
import io
import json
import random

import pytest
from tables import make_class_rows, make_cost_rows, parse_json_lines, write_csv

COST_COLUMNS = ["c_a", "c_b", "c_c"]


def parse_csv_output(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


class LabelingSession:
    def __init__(self, askwhen, directory, rows, *flags, state_name="s.db"):
        self.askwhen, self.directory, self.state_name = askwhen, directory, state_name
        write_csv(directory / "pool.csv", rows)
        askwhen("init", state_name, "pool.csv", *flags)

    def pick_rows(self, row_count, *flags):
        return parse_csv_output(self.askwhen("pick", self.state_name, "pool.csv", "--budget", row_count, *flags))

    def teach_rows(self, rows, *flags):
        write_csv(self.directory / "labeled.csv", rows)
        return json.loads(self.askwhen("teach", self.state_name, "labeled.csv", "--json", *flags).stdout)

    def teach_and_count(self, rows, *flags):
        summary = self.teach_rows(rows, *flags)
        return summary["taken"], summary["repeated"], summary["corrected"]

    def teach_expecting_error(self, rows):
        write_csv(self.directory / "labeled.csv", rows)
        original_bytes = (self.directory / self.state_name).read_bytes()
        result = self.askwhen("teach", self.state_name, "labeled.csv", check=False)
        assert result.returncode == 2
        assert (self.directory / self.state_name).read_bytes() == original_bytes
        return result.stderr

    def run_command(self, command, *flags, **options):
        return self.askwhen(command, self.state_name, *flags, **options)

    def get_status(self):
        return json.loads(self.run_command("status", "--json").stdout)


@pytest.fixture
def make_session(askwhen, tmp_path):
    def create_session(rows, *flags, **options):
        return LabelingSession(askwhen, tmp_path, rows, *flags, **options)

    return create_session


@pytest.fixture
def choose_session(make_session):
    return make_session(make_cost_rows(60), "--label", "c_*", "--kind", "choose", "--model", "linear")


def fill_costs(rows, value=1.5):
    return [{**row, **dict.fromkeys(COST_COLUMNS, value)} for row in rows]


def test_pick_and_teach_loop_learns_the_optimal_decisions(make_session, tmp_path):
    table = [{"id": f"p{i}", **row} for i, row in enumerate(make_cost_rows(150))]
    rows_by_id = {row["id"]: row for row in table}
    session = make_session(table, "--label", "c_*", "--kind", "choose", "--id", "id")
    picked_ids = set()
    for _ in range(2):
        batch = session.pick_rows(10)
        assert list(batch[0]) == ["ticket", "id", "x", "z", "site", *COST_COLUMNS]
        assert {row[name] for row in batch for name in COST_COLUMNS} == {""}
        picked_ids |= {row["id"] for row in batch}
        assert session.teach_and_count([{**row, **rows_by_id[row["id"]]} for row in batch]) == (10, 0, 0)
    assert len(picked_ids) == 20
    decisions = parse_json_lines(session.run_command("decide", "pool.csv", "--json").stdout)
    assert sum(line["decision"] == min(COST_COLUMNS, key=rows_by_id[line["id"]].get) for line in decisions) > 130
    status = session.get_status()
    assert (status["labels"], status["pending"], status["last_taught"]["rows"]) == (20, 0, 10)
    assert status["expected_saving"]["loss"] >= 0
    session.run_command("status", "--report", "status.html")
    assert "<dt>labels held</dt><dd>20</dd>" in (tmp_path / "status.html").read_text()
    assert "never replaced" in session.run_command("init", "pool.csv", "--label", "c_a", check=False).stderr


def test_partially_filled_batch_can_be_imported_repeatedly(choose_session):
    batch = choose_session.pick_rows(6)
    partial_row = {**batch[2], "c_a": 1}
    summary = choose_session.teach_rows([*fill_costs(batch[:2]), partial_row, *batch[3:]])
    assert (summary["taken"], summary["partly_filled"], summary["empty"]) == (2, [4], 3)
    assert parse_csv_output(choose_session.run_command("pick", "--pending")) == batch[2:]
    reformatted_rows = [{**row, "x": "Jan-04", "ticket": row["ticket"].upper()} for row in fill_costs(batch)]
    assert choose_session.teach_and_count(reformatted_rows[::-1]) == (4, 2, 0)
    assert choose_session.teach_and_count([*fill_costs(batch[:1], 7), *batch[1:]]) == (0, 0, 1)
    exported_rows = parse_csv_output(choose_session.run_command("export"))
    assert [(row["ticket"], row["x"]) for row in exported_rows] == [(row["ticket"], row["x"]) for row in batch]
    assert [row["c_a"] for row in exported_rows] == ["7"] + ["1.5"] * 5
    assert [row["c_a"] for row in parse_csv_output(choose_session.run_command("export", "--replaced"))] == ["1.5"]
    assert choose_session.teach_and_count(exported_rows) == (0, 6, 0)


def test_invalid_label_file_leaves_the_state_unchanged(choose_session, make_session):
    batch = fill_costs(choose_session.pick_rows(3))
    other_session = make_session(
        make_cost_rows(60), "--label", "c_*", "--kind", "choose", "--model", "linear", state_name="other.db"
    )
    assert "another study" in choose_session.teach_expecting_error(
        [*batch[:2], *fill_costs(other_session.pick_rows(1))]
    )
    assert "line 4" in choose_session.teach_expecting_error([*batch[:2], {**batch[2], "c_b": "soon"}])
    assert "same ticket" in choose_session.teach_expecting_error([*batch, *fill_costs(batch[:1], 2)])
    assert "another row" in choose_session.teach_expecting_error([{**batch[0], "ticket": 2}])
    assert "neither a ticket nor features" in choose_session.teach_expecting_error(
        [*batch, *fill_costs([dict.fromkeys(batch[0], "")])]
    )


def test_rows_without_tickets_are_matched_by_content_and_occurrence(make_session):
    session = make_session(
        [{"x": x, "y": y} for x, y in zip("1112", "abcd", strict=True)], "--label", "y", "--model", "linear"
    )

    def make_duplicate_rows(*labels):
        return [{"x": 1, "y": label} for label in labels]

    assert session.teach_and_count(make_duplicate_rows("", "a", "")) == (1, 0, 0)
    assert session.teach_and_count(make_duplicate_rows("a", "b", "")) == (1, 1, 0)
    assert session.teach_and_count(make_duplicate_rows("b", "a", "")) == (0, 2, 0)
    assert session.teach_and_count(make_duplicate_rows("c", "a", ""), "--replace") == (0, 1, 1)
    assert sorted(row["x"] for row in session.pick_rows(10)) == ["1", "2"]
    assert session.teach_and_count(make_duplicate_rows("c", "a", "b")) == (1, 2, 0)
    assert session.get_status()["pending"] == 1
    assert "--na" in session.teach_expecting_error([{"x": 3, "y": "NA"}])
    assert session.teach_rows([{"x": 3, "y": "NA"}, {"x": 4, "y": "a"}], "--na", "empty")["empty"] == 1
    assert session.teach_rows([{"x": 3, "y": "NA"}], "--na", "class")["new_classes"] == ["NA"]


def test_labels_stored_by_replay_are_recognized_as_repeated(askwhen, tmp_path):
    write_csv(tmp_path / "all.csv", make_class_rows(80))
    askwhen("replay", "all.csv", "--label", "label", "--model", "linear", "--save", "s.db")
    exported_csv = askwhen("export", "s.db").stdout
    stored_count = len(exported_csv.splitlines()) - 1
    assert (
        json.loads(askwhen("teach", "s.db", "-", "--json", input=exported_csv).stdout)["repeated"] == stored_count > 0
    )
    summary = json.loads(askwhen("teach", "s.db", "all.csv", "--json").stdout)
    assert (summary["taken"], summary["repeated"]) == (80 - stored_count, stored_count)


def test_formulas_dates_and_a_column_named_ticket_round_trip(make_session):
    table = [{"ticket": f"=1+{i}", "day": f"2024-03-{i + 13} 08:30:00", "note": "@x"} for i in range(4)]
    session = make_session(table, "--label", "y", "--kind", "classification", "--id", "ticket", "--model", "linear")
    batch = session.pick_rows(3)
    assert all(row["ticket"].startswith("'=") and row["note"] == "'@x" for row in batch)
    assert session.teach_and_count([{**row, "y": "-a"} for row in batch]) == (3, 0, 0)
    assert session.teach_and_count([{**row, "y": "-a"} for row in table]) == (1, 3, 0)
    exported_rows = parse_json_lines(session.run_command("export", "--json").stdout)
    assert sorted((row["ticket"], row["day"]) for row in exported_rows) == [
        (row["ticket"], row["day"]) for row in table
    ]
    assert exported_rows[0]["askwhen_ticket"] == batch[0]["askwhen_ticket"]


def test_canceled_rows_can_be_picked_again_and_late_labels_are_stored(choose_session):
    batch = choose_session.pick_rows(60)
    assert choose_session.pick_rows(5) == []
    choose_session.run_command("cancel", batch[0]["ticket"], 2)
    assert {row["x"] for row in choose_session.pick_rows(5)} == {row["x"] for row in batch[:2]}
    assert json.loads(choose_session.run_command("cancel", "--older-than", "7d", "--json").stdout)["cancelled"] == 0
    assert choose_session.run_command("cancel", 3, 999, check=False).returncode == 2
    assert json.loads(choose_session.run_command("cancel", "--older-than", "0s", "--json").stdout)["cancelled"] == 60
    assert choose_session.teach_and_count(fill_costs(batch[5:6])) == (1, 0, 0)
    choose_session.pick_rows(2)
    assert json.loads(choose_session.run_command("cancel", "--all", "--json").stdout)["pending"] == 0


def test_count_budget_limits_the_total_batch_size(make_session):
    session = make_session(make_cost_rows(30), "--label", "c_*", "--kind", "choose", "--model", "linear", "--budget", 7)
    assert [len(session.pick_rows(5)), len(session.pick_rows(5))] == [5, 2]
    assert "used up" in session.run_command("pick", "pool.csv", "--budget", 1, check=False).stderr


@pytest.mark.parametrize("model", ["auto", "linear", "ogd"])
def test_batches_contain_no_near_duplicates(make_session, model):
    rng = random.Random(1)
    centers = [[rng.gauss(0, 1) for _ in range(6)] for _ in range(12)]
    table = [
        {"id": f"{k}/{i}", **{f"x{j}": x + rng.gauss(0, 1e-4) for j, x in enumerate(center)}}
        for k, center in enumerate(centers)
        for i in range(15)
    ]
    session = make_session(table, "--label", "y", "--kind", "regression", "--id", "id", "--model", model)
    assert len({row["id"].split("/")[0] for row in session.pick_rows(5) + session.pick_rows(5)}) == 10


def test_batch_is_independent_of_thread_count_and_piped_input(make_session, tmp_path):
    flags = ("--label", "c_*", "--kind", "choose", "--model", "linear")
    table = make_cost_rows(9000)
    file_session, pipe_session = (
        make_session(table, *flags, state_name=state_name) for state_name in ("one.db", "two.db")
    )
    for session in (file_session, pipe_session):
        session.teach_rows(table[:20])
    piped_batch = parse_csv_output(
        pipe_session.run_command("pick", "-", "--budget", 8, "--threads", 2, input=(tmp_path / "pool.csv").read_text())
    )
    assert [row["x"] for row in file_session.pick_rows(8, "--threads", 1)] == [row["x"] for row in piped_batch]
