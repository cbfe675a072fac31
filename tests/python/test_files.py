"""Each file format yields the same decisions as the reference CSV, or an error that identifies the cause."""

import gzip
import json
import random

import pytest


def generate_rows():
    rng = random.Random(0)
    for _ in range(60):
        size, site = round(rng.uniform(0, 5000), 2), rng.choice(["Zürich", "Bern"])
        yield {"size": size, "site": site, "cost": round(size / 100 + (site == "Bern") + rng.random(), 2)}


REFERENCE_CSV = "size,site,cost\n" + "".join("{size},{site},{cost}\n".format(**row) for row in generate_rows())
GERMAN_LOCALE_CSV = REFERENCE_CSV.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
FILE_VARIANTS = {
    "German Excel": (GERMAN_LOCALE_CSV.encode("cp1252"), ["--encoding", "windows-1252"]),
    "Unicode text": (REFERENCE_CSV.replace(",", "\t").encode("utf-16"), ["--encoding", "utf-16"]),
    "report": (f"\ufeffCosts;;\r\n;;\r\n{GERMAN_LOCALE_CSV};;\r\n".encode(), []),
    "gzip": (gzip.compress(REFERENCE_CSV.encode()), []),
    "JSON Lines": ("".join(json.dumps(row) + "\n" for row in generate_rows()).encode(), []),
}


@pytest.fixture
def replay_log(askwhen, tmp_path):
    def run_replay(content, *options):
        (tmp_path / "data").write_bytes(content)
        askwhen("replay", "data", "--label", "cost", "--budget", "20", "--log", "log.csv", *options)
        return (tmp_path / "log.csv").read_text()

    return run_replay


@pytest.mark.parametrize("variant_name", FILE_VARIANTS)
def test_file_variant_yields_the_reference_replay_log(replay_log, variant_name):
    content, options = FILE_VARIANTS[variant_name]
    assert replay_log(content, *options) == replay_log(REFERENCE_CSV.encode())


@pytest.mark.parametrize(
    ("content", "expected_substrings"),
    [
        (GERMAN_LOCALE_CSV.encode("cp1252"), ["line", "--encoding"]),
        (b"size;cost\n1,234;2,500\n", ["line 2", "'size'", "--decimal"]),
        (b"day,cost\n01/02/2024,2.5\n", ["line 2", "'day'", "--dates"]),
        (f"{REFERENCE_CSV}big,Bern,1\n".encode(), ["line 62", "'size'", "'big'"]),
        (gzip.compress(REFERENCE_CSV.encode())[:-20], ["gzip", "truncated"]),
    ],
    ids=["encoding", "decimal", "dates", "non_numeric", "gzip"],
)
def test_invalid_file_exits_with_status_2_and_reports_the_cause(askwhen, tmp_path, content, expected_substrings):
    (tmp_path / "data.csv").write_bytes(content)
    result = askwhen("replay", "data.csv", "--label", "cost", check=False)
    assert result.returncode == 2
    assert all(substring in result.stderr for substring in ["data.csv", *expected_substrings]), result.stderr
