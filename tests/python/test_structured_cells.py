"""Lists and nested objects in a cell: vector columns, one-element labels and dotted keys."""

import csv
import io
import json

import numpy as np
import pytest
from serve_helpers import Server

VECTORS = np.random.default_rng(0).normal(size=(60, 4)).round(3)
LABELS = np.where(VECTORS @ [1, -2, 0.5, 1] > 0, "a", "b").tolist()
ROWS = [
    {"before": k % 5 / 2, "embedding": vector, "after": k % 7 / 2, "label": label}
    for k, (vector, label) in enumerate(zip(VECTORS.tolist(), LABELS, strict=True))
]
FLAGS = ["--label", "label", "--kind", "classification", "--model", "linear"]


def format_csv(rows):
    output = io.StringIO()
    writer = csv.DictWriter(output, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return output.getvalue()


def format_json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def parse_json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture
def teach_text(askwhen, tmp_path):
    """Returns a function that teaches `text` to a new state, and returns the exported rows."""

    def run_teach(text, *flags, state="s.db"):
        (tmp_path / "data").write_text(text)
        askwhen("init", state, "data", *(flags or FLAGS))
        askwhen("teach", state, "data")
        rows = parse_json_lines(askwhen("export", state, "--json").stdout)
        return [{key: value for key, value in row.items() if key not in ("ticket", "probability")} for row in rows]

    return run_teach


@pytest.mark.parametrize(
    "text",
    [
        format_json_lines(ROWS),
        format_json_lines([row | {"label": [row["label"]]} for row in ROWS]),
        format_csv([row | {"label": [row["label"]]} for row in ROWS]),
        format_csv([row | {"embedding": np.array(row["embedding"])} for row in ROWS]),
        format_csv([row | {"embedding": list(np.array(row["embedding"]))} for row in ROWS]),
    ],
    ids=["JSON", "list labels", "list", "array", "NumPy scalars"],
)
def test_vector_column_predicts_like_separate_columns(askwhen, teach_text, text):
    flat_rows = [
        {"before": row["before"], **dict(zip("pqrs", row["embedding"], strict=True))}
        | {"after": row["after"], "label": row["label"]}
        for row in ROWS
    ]
    teach_text(format_csv(flat_rows), state="flat.db")
    expected = askwhen("decide", "flat.db", "data", "--json").stdout
    assert teach_text(text) == ROWS
    assert askwhen("decide", "s.db", "data", "--json").stdout == expected


@pytest.mark.parametrize("format_flags", [[], ["--json"]], ids=["CSV", "JSON"])
def test_pick_and_export_round_trip_vectors(askwhen, teach_text, tmp_path, format_flags):
    rows = [ROWS[0] | {"embedding": [0.5, None, 1, 2]}, *ROWS[1:10]]
    assert teach_text(format_json_lines(rows)) == rows
    assert (
        teach_text(askwhen("export", "s.db", *format_flags).stdout, *FLAGS, "--features", "[abe]*", state="t.db")
        == rows
    )
    (tmp_path / "pool").write_text(format_csv(ROWS[10:]))
    batch = askwhen("pick", "s.db", "pool", "--budget", "3", *format_flags).stdout
    picked_rows = parse_json_lines(batch) if format_flags else list(csv.DictReader(io.StringIO(batch)))
    vectors = [row["embedding"] if format_flags else json.loads(row["embedding"]) for row in picked_rows]
    assert len(vectors) == 3 and all(vector in VECTORS[10:].tolist() for vector in vectors)
    (tmp_path / "batch").write_text(format_csv([row | {"label": "a"} for row in picked_rows]))
    assert json.loads(askwhen("teach", "s.db", "batch", "--json").stdout)["taken"] == 3


def test_http_reads_and_returns_vectors(askwhen, tmp_path):
    (tmp_path / "data").write_text(format_json_lines(ROWS))
    askwhen("init", "s.db", "data", *FLAGS, "--rule", "always")
    item = {key: value for key, value in ROWS[0].items() if key != "label"}
    with Server(tmp_path) as server:
        server.fetch("/observe", {"item": item})
        assert server.fetch("/pending")["tickets"][0]["item"] == item
        status_code, reply = server.send_request("/decide", {"item": item | {"embedding": [1, 2]}})
        assert status_code == 400 and "length 2" in str(reply)


@pytest.mark.parametrize(
    ("changed_cells", "expected_message"),
    [
        ({"embedding": [0.5, 1, 2]}, "line 31, column 'embedding': the vector has length 3"),
        ({"embedding": "[0.5 1 ... 2 3]"}, "abbreviated"),
        ({"embedding": [0.5, "x", 1, 2]}, "is not a list of numbers"),
        ({"label": ["a", "b"]}, "line 31, column 'label': expected one value"),
    ],
)
def test_malformed_list_is_reported_with_its_cell(askwhen, tmp_path, changed_cells, expected_message):
    (tmp_path / "data").write_text(format_json_lines([*ROWS[:30], ROWS[30] | changed_cells]))
    result = askwhen("replay", "data", *FLAGS, "--budget", "5", check=False)
    assert result.returncode == 2 and expected_message in result.stderr, result.stderr


def test_empty_label_list_is_an_unlabeled_row(teach_text):
    assert teach_text(format_json_lines([ROWS[0] | {"label": []}, ROWS[1] | {"label": ["x"]}])) == [
        ROWS[1] | {"label": "x"}
    ]


def test_dotted_names_reach_nested_keys_and_one_hot_siblings_are_not_features(teach_text):
    rows = [
        {
            "meta": {"key": f"r{k}", "size": {"width": k / 2}, "tags": ["red", "big"]}
            if k
            else {"key": "r0", "size": None},
            "debug": {"trace": [{"step": k}]},
            "cats": {"BUG": k % 2, "OTHER": 1 - k % 2},
        }
        for k in range(4)
    ]
    flags = [
        "--label",
        "cats.BUG",
        "--kind",
        "regression",
        "--id",
        "meta.key",
        "--ignore",
        "debug",
        "--model",
        "linear",
    ]
    assert teach_text(format_json_lines(rows), *flags)[::3] == [
        {"meta.key": "r0", "meta.size.width": None, "meta.tags": "", "cats.BUG": 0},
        {"meta.key": "r3", "meta.size.width": 1.5, "meta.tags": '["red", "big"]', "cats.BUG": 1},
    ]
