"""Decimal separators, date orders, units, quotes and totals yield the right value, or an error that names the cell."""

import json

import pytest


@pytest.fixture
def teach_files(askwhen, tmp_path):
    """Creates a state from the first file and teaches every file. Returns the export, or the first error message."""

    def run_commands(contents, *init_options):
        for index, content in enumerate(contents):
            (tmp_path / f"{index}.txt").write_text(content)
        commands = [("init", "s.db", "0.txt", "--label", "y", "--model", "linear", *init_options)]
        for command in commands + [("teach", "s.db", f"{index}.txt") for index in range(len(contents))]:
            if (result := askwhen(*command, check=False)).returncode != 0:
                assert result.returncode == 2
                return result.stderr
        return [json.loads(line) for line in askwhen("export", "s.db", "--json").stdout.splitlines()]

    return run_commands


REGRESSION = ["--kind", "regression"]


@pytest.mark.parametrize(
    ("contents", "options", "column", "expected_values"),
    [
        (["x\ty\n1\t7\n", "x\ty\n3\t1.234\n"], [*REGRESSION, "--decimal", ","], "y", [7, 1234]),
        (["x\ty\n1\t7\n", "x\ty\n2\t0,5\n", "x\ty\n3\t1.234\n"], REGRESSION, "y", [7, 0.5, 1234]),
        (["x;y\n1;0,5\n", "x,y\n2,1.234\n"], REGRESSION, "y", [0.5, 1.234]),
        (["x;y\n1.5;1,234\n2.5;0,5\n"], REGRESSION, "y", [1.234, 0.5]),
        (["x,y\n01/31/2024,a\n", "x,y\n01/02/2024,b\n"], [], "x", ["2024-01-31", "2024-01-02"]),
        (["x,y\n24-01-31,a\n24-02-15,b\n"], ["--dates", "ymd"], "x", ["2024-01-31", "2024-02-15"]),
        (["x,y\n01.02.2024,a\n01.31.2024,b\n"], [], "x", ["2024-01-02", "2024-01-31"]),
        (["x,y\n31/01/24,a\n15/02/24,b\n"], [], "x", ["2024-01-31", "2024-02-15"]),
    ],
)
def test_column_follows_its_own_and_the_stored_conventions(teach_files, contents, options, column, expected_values):
    assert [row[column] for row in teach_files(contents, *options)] == expected_values


@pytest.mark.parametrize(
    ("contents", "options", "expected_cell"),
    [
        (["x;y\n1.5;1,234\n2.5;2,125\n"], REGRESSION, "'1,234'"),
        (["x;y\n1;0,5\n", "x\ty\n2\t1.234\n"], REGRESSION, "'1.234'"),
        (["x,z,y\n31/01/2024,01/02/2024,a\n"], [], "'01/02/2024'"),
        (["x,y\n31/01/2024,a\n", "x,y\n01/30/2024,a\n", "x,y\n01/02/2024,a\n"], [], "'01/02/2024'"),
        (["x,y\n24-01-31,a\n24-02-15,b\n"], [], "'24-01-31'"),
        (["x,y\n24/01/31,a\n24/02/15,b\n"], [], "'24/01/31'"),
        (["x,y\n30/01/24,a\n15/01/24,a\n31/02/24,b\n"], [], "'31/02/24'"),
        (["x,y\n1/15/55,a\n3/20/80,b\n"], [], "'1/15/55'"),
        (["x,y\n1,$100\n2,¥100\n"], REGRESSION, "'¥100'"),
        (["x,y\n1,$100\n", "x,y\n2,¥100\n"], REGRESSION, "'¥100'"),
        (["x,y\n1,45\n2,45%\n"], REGRESSION, "'45'"),
    ],
)
def test_ambiguous_or_inconsistent_cell_is_named(teach_files, contents, options, expected_cell):
    assert expected_cell in teach_files(contents, *options)


def test_dates_option_applies_to_periods(askwhen, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n01.02.2024,a\n")
    askwhen("init", "s.db", "a.csv", "--label", "y", "--dates", "mdy")
    askwhen("teach", "s.db", "a.csv", "--dates", "mdy")
    assert "2024-01-02" in askwhen("export", "s.db").stdout


def test_pick_reads_a_pool_with_the_stored_conventions(askwhen, teach_files):
    teach_files(["x\ty\n0,5\ta\n"])
    assert (
        json.loads(askwhen("pick", "s.db", "-", "--budget", 1, "--json", input="x\tz\n1.234\t1\n").stdout)["x"] == 1234
    )


@pytest.mark.parametrize(
    ("content", "expected_texts"),
    [
        (
            't\ty\n"Great film\tpos\ndull\tneg\nwhat a ride"\tneg\nno\tneg\n',
            ['"Great film', "dull", 'what a ride"', "no"],
        ),
        ('y\tt\npos\t"Great film\nneg\ta ride"\nneg\t"open\n', ['"Great film', 'a ride"', '"open']),
        ('y\tt\npos\t"two\nlines"\nneg\t"if x:\n\tpass"\n', ["two\nlines", "if x:\n\tpass"]),
    ],
    ids=["unquoted", "unquoted_last_column", "quoted"],
)
def test_tsv_quotes_do_not_merge_rows(teach_files, content, expected_texts):
    assert [row["t"] for row in teach_files([content])] == expected_texts


@pytest.mark.parametrize(
    ("last_rows", "expected_labels"),
    [
        ("Total,,40.5\n", [10.5, 30]),
        ("Subtotal,3,40.5\nc,1,1\nd,1,2\nSubtotal,2,3\nGrand Total,5,43.5\nAverage,1.25,10.875\n", [10.5, 30, 1, 2]),
        ("Total,7,12\n", [10.5, 30, 12]),
    ],
    ids=["total", "subtotals", "item_named_total"],
)
def test_rows_of_sums_are_skipped(teach_files, last_rows, expected_labels):
    assert [
        row["y"] for row in teach_files(["name,x,y\na,1,10.5\nb,2,30\n" + last_rows], *REGRESSION)
    ] == expected_labels


def test_total_row_ends_a_long_file(askwhen, tmp_path):
    (tmp_path / "a.csv").write_text(
        "name,"
        + ",".join(f"x{j}" for j in range(98))
        + ",y\n"
        + ("a" + ",1" * 99 + "\n") * 1100
        + "Total"
        + ",1100" * 99
        + "\n"
    )
    result = askwhen("init", "s.db", "a.csv", "--label", "y", *REGRESSION, "--model", "linear", "--budget", 10)
    assert "1100 rows" in result.stderr
