"""After a stream that is sorted by its label, `decide` is as accurate as after `teach` of the same labels."""

import random

import pytest
from tables import parse_json_lines, read_csv, write_csv

CLASS_COUNT = 12


def make_cluster_rows(row_count, seed):
    rng = random.Random(seed)
    class_indices = [rng.randrange(CLASS_COUNT) for _ in range(row_count)]
    return [{"x": rng.gauss(k % 4, 0.3), "z": rng.gauss(k // 4, 0.3), "label": f"k{k}"} for k in class_indices]


def make_regression_rows(row_count, seed):
    rng = random.Random(seed)
    points = [(rng.gauss(0, 1), rng.gauss(0, 1)) for _ in range(row_count)]
    return [{"x": x, "z": z, "label": x - z + rng.gauss(0, 1)} for x, z in points]


@pytest.mark.parametrize(
    ("kind", "make_rows", "compute_loss"),
    [
        ("classification", make_cluster_rows, lambda decision, label: decision != label),
        ("regression", make_regression_rows, lambda decision, label: (decision - label) ** 2),
    ],
)
def test_replay_of_sorted_file_decides_as_well_as_teach(askwhen, tmp_path, kind, make_rows, compute_loss):
    rows, test_rows = sorted(make_rows(1500, 0), key=lambda row: row["label"]), make_rows(400, 1)
    write_csv(tmp_path / "sorted.csv", rows)
    write_csv(tmp_path / "test.csv", test_rows)
    task_flags = ["--label", "label", "--kind", kind]
    askwhen("replay", "sorted.csv", *task_flags, "--save", "replayed.db", "--log", "log.csv")
    steps = read_csv(tmp_path / "log.csv")
    write_csv(tmp_path / "queried.csv", [row for row, step in zip(rows, steps, strict=True) if step["asked"] == "1"])
    askwhen("init", "taught.db", "sorted.csv", *task_flags)
    askwhen("teach", "taught.db", "queried.csv")

    def compute_test_loss(state_path):
        lines = parse_json_lines(askwhen("decide", state_path, "test.csv", "--json").stdout)
        return sum(compute_loss(line["decision"], row["label"]) for line, row in zip(lines, test_rows, strict=True))

    assert compute_test_loss("replayed.db") < 1.2 * compute_test_loss("taught.db")
