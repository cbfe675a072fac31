"""Synthetic classification streams, written as CSV for askwhen and in Vowpal Wabbit's text format."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.harness import Array


@dataclass(frozen=True)
class Stream:
    """The CSV label column is y. Labels are −1 and 1 for two classes, and 1 to the class count otherwise."""

    name: str
    csv_path: Path
    vw_path: Path
    labels: Array


def write_numeric_stream(
    directory: Path, name: str, row_count: int, feature_count: int, class_count: int = 2
) -> Stream:
    rng = np.random.default_rng(135)
    table = rng.normal(size=(row_count, feature_count))
    if class_count == 2:
        labels = np.sign(table @ rng.normal(size=feature_count) + rng.normal(size=row_count))
    else:
        labels = 1 + rng.integers(class_count, size=row_count)
        table += rng.normal(size=(class_count, feature_count))[labels - 1]
    stream = Stream(name, directory / "stream.csv", directory / "stream.vw", labels)
    table = np.column_stack([labels, table])
    header = ",".join(["y", *(f"x{column}" for column in range(feature_count))])
    np.savetxt(stream.csv_path, table, fmt="%d" + ",%.4f" * feature_count, header=header, comments="")
    np.savetxt(stream.vw_path, table, fmt="%d |" + "".join(f" {column}:%.4f" for column in range(feature_count)))
    return stream


def write_text_stream(directory: Path, name: str, messages: Iterable[tuple[int, str]]) -> Stream:
    """Writes raw text for askwhen, and pre-tokenized text (lowercase alphanumeric runs) for Vowpal Wabbit."""
    rows = list(messages)
    stream = Stream(name, directory / "stream.csv", directory / "stream.vw", np.array([label for label, _ in rows]))
    with stream.csv_path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("y", "text"), *rows])
    token_pattern = re.compile(r"(?:[a-z0-9]|[^\x00-\x7f])+")
    lines = (f"{label} | {' '.join(token_pattern.findall(text.lower()))}\n" for label, text in rows)
    stream.vw_path.write_text("".join(lines), encoding="utf-8")
    return stream


def generate_messages(row_count: int) -> Iterable[tuple[int, str]]:
    """Yields labeled messages with Zipf-distributed tokens. The label is a threshold on the sum of token weights."""
    rng = np.random.default_rng(135)
    letters = list("abcdefghijklmnopqrstuvwxyz")
    vocabulary = np.array(["".join(rng.choice(letters, rng.integers(2, 10))) for _ in range(20_000)])
    token_weights = rng.normal(size=len(vocabulary))
    for token_count in rng.integers(5, 60, size=row_count):
        token_indices = (rng.zipf(1.2, token_count) - 1) % len(vocabulary)
        yield (
            int(np.sign(token_weights[token_indices].sum() - token_count * token_weights[0] / 6)),
            " ".join(vocabulary[token_indices]),
        )


def read_sms_messages(path: Path, repeat_count: int) -> list[tuple[int, str]]:
    """Reads a CSV with the columns text and label (ham or spam), and repeats its rows repeat_count times."""
    with path.open(encoding="utf-8", newline="") as file:
        return [(1 if row["label"] == "spam" else -1, row["text"]) for row in csv.DictReader(file)] * repeat_count
