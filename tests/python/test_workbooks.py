"""An xlsx workbook yields the same items and labels as the equivalent CSV, or an error that names the cause."""

import csv
import datetime
import io
import json
import zipfile

import openpyxl
import pyarrow.parquet
import pytest
import xlsxwriter

HEADER = ["id", "size", "day", "note", "label"]
ROWS = [
    [10**14 + 1, 1.234, datetime.datetime(2024, 1, 31, 10, 5), "R&D <b>\r\nZürich _x0041", "yes"],
    [2, None, datetime.datetime(2024, 2, 1), "one two", "no"],
    [3, -1e-7, None, "001", "no"],
]
EXPECTED_ROWS = [
    ["100000000000001", 1.234, "2024-01-31 10:05:00", "R&D <b>\r\nZürich _x0041", "yes"],
    ["2", None, "2024-02-01", "one two", "no"],
    ["3", -1e-7, None, "001", "no"],
]
INIT_FLAGS = ["--label", "label", "--kind", "classification", "--model", "linear"]


def write_workbook(path, rows_by_sheet, **options):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd.mm.yyyy", **options}) as workbook:
        for name, rows in rows_by_sheet.items():
            sheet = workbook.add_worksheet(name)
            for row_index, row in enumerate(rows):
                sheet.write_row(row_index, 0, row)


@pytest.fixture
def import_rows(askwhen):
    """Returns a function that teaches book.xlsx to a new state, and returns the stored cells of `columns`."""

    def run_import(columns, *init_flags, read_flags=()):
        askwhen("init", "s.db", "book.xlsx", *INIT_FLAGS, *init_flags, *read_flags)
        askwhen("teach", "s.db", "book.xlsx", *read_flags)
        records = map(json.loads, askwhen("export", "s.db", "--json").stdout.splitlines())
        return [[record[name] for name in columns] for record in records]

    return run_import


@pytest.mark.parametrize("options", [{}, {"constant_memory": True}, {"date_1904": True}], ids=str)
def test_cells_keep_their_values_under_each_storage_option(import_rows, tmp_path, options):
    write_workbook(tmp_path / "book.xlsx", {"Data": [["Quarterly report"], [], HEADER, *ROWS]}, **options)
    # A numeric cell has no decimal separator and a workbook has one encoding, so these flags have no effect.
    read_flags = ["--decimal", ",", "--encoding", "windows-1252"]
    assert import_rows(HEADER, "--id", "id", "--text", "note", read_flags=read_flags) == EXPECTED_ROWS


def test_number_formats_rich_text_and_formulas_are_read_by_meaning(import_rows, tmp_path):
    columns = ["code", "share", "wait", "price", "note", "total"]
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, [*columns, "label"])
        for index, (value, code) in enumerate([(1067, "00000"), (0.45, "0%"), (1.5, "[h]:mm"), (3, '[Red]0 "days"')]):
            sheet.write_number(1, index, value, workbook.add_format({"num_format": code}))
        sheet.write_rich_string(1, 4, "one ", workbook.add_format({"bold": True}), "two")
        sheet.write_formula(1, 5, "=D2*2", None, 6)
        sheet.write(1, 6, "yes")
    assert import_rows(columns, "--categorical", "code", "--text", "note") == [
        ["01067", 0.45, 129_600, 3, "one two", 6]
    ]


def test_picked_rows_are_taught_from_a_workbook(askwhen, tmp_path):
    write_workbook(tmp_path / "pool.xlsx", {"Data": [["x", "z"], *([k / 4, k % 3] for k in range(20))]})
    askwhen("init", "s.db", "pool.xlsx", *INIT_FLAGS)
    header, *rows = csv.reader(io.StringIO(askwhen("pick", "s.db", "pool.xlsx", "--budget", "4").stdout))
    workbook = openpyxl.Workbook()
    for row in [header, *([ticket, float(x), int(z), f"class {z}"] for ticket, x, z, _ in rows)]:
        workbook.active.append(row)
    workbook.create_sheet("Summary").append(["count", "=COUNTA(Sheet!D:D)"])
    workbook.save(tmp_path / "batch.xlsx")
    askwhen("teach", "s.db", "batch.xlsx")
    records = list(csv.DictReader(io.StringIO(askwhen("export", "s.db").stdout)))
    assert len(records) == 4 and all(record["label"] == f"class {record['z']}" for record in records)


def test_instructions_are_skipped_and_similar_sheets_require_a_choice(askwhen, import_rows, tmp_path):
    sheets = {"Read me": [["Fill in the labels."], ["Thank you."]], "May": [["x", "label"], [1.5, "a"]]}
    write_workbook(tmp_path / "one.xlsx", sheets)
    askwhen("init", "one.db", "one.xlsx", *INIT_FLAGS, "--features", "x")
    write_workbook(tmp_path / "book.xlsx", sheets | {"June": [["x", "label"], [2.5, "b"]]})
    assert "'May' and 'June'" in askwhen("init", "s.db", "book.xlsx", *INIT_FLAGS, check=False).stderr
    assert import_rows(["x", "label"], read_flags=["--sheet", "June"]) == [[2.5, "b"]]


def test_invalid_workbooks_and_other_binary_formats_are_named(askwhen, tmp_path):
    write_workbook(
        tmp_path / "typo", {"Data": [["x", "label"], *([k + 0.5, "a"] for k in range(20)), [], ["big", "b"]]}
    )
    (tmp_path / "truncated").write_bytes((tmp_path / "typo").read_bytes()[:-100])
    workbook = openpyxl.Workbook()
    workbook.active.append(["x", "label"])
    workbook.active.append(["=1+1", "a"])
    workbook.save(tmp_path / "formula")
    with zipfile.ZipFile(tmp_path / "archive", "w") as archive:
        archive.writestr("data.csv", "x,label\n1,a\n")
    pyarrow.parquet.write_table(pyarrow.table({"x": [1.5], "label": ["a"]}), tmp_path / "columnar")
    for file_name, expected_message in {
        "typo": "line 23, column 'x': 'big'",
        "truncated": "corrupt or incomplete",
        "formula": "row 2, column 1 has a formula but no value",
        "archive": "zip archive",
        "columnar": "is a Parquet file",
    }.items():
        result = askwhen("replay", file_name, *INIT_FLAGS, "--budget", "5", check=False)
        assert result.returncode == 2 and expected_message in result.stderr, result.stderr
