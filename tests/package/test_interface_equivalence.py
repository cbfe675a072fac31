"""One generated table gives identical decisions through every file format, frame library and transport."""

import datetime
import json
import random
import subprocess
import urllib.request

import dask.dataframe as dd
import pandas as pd
import polars as pl
import pytest
from askwhen import Learner
from conftest import BUILD_DIRECTORY

TRAINING_ROW_COUNT = 50
POOL_ROW_COUNT = 30
GAP_PROBABILITY = 0.15
WORDS = ["refund", "late", "parcel", "thanks", "größer", 'a "quote"', "one, two", "50%", "broken\nlid", "注文"]


def generate_rows(seed):
    """Returns rows with a shuffled column order, in which any cell but the label may be None."""
    rng = random.Random(seed)
    make_cell_by_column = {
        "amount": lambda: round(rng.gauss(0, 100), 3),
        "rooms": lambda: rng.randint(1, 5),
        "urgent": lambda: rng.random() < 0.5,
        "day": lambda: datetime.date(2024, 1, 1) + datetime.timedelta(rng.randrange(400)),
        "time": lambda: datetime.datetime(2024, 1, 1) + datetime.timedelta(seconds=rng.randrange(10**7)),
        "site": lambda: rng.choice(["north", "south", "Zürich"]),
        "note": lambda: " ".join(rng.choices(WORDS, k=rng.randint(3, 8))),
        "embedding": lambda: [round(rng.gauss(0, 1), 3) for _ in range(3)],
    }
    columns = rng.sample(list(make_cell_by_column), len(make_cell_by_column))
    classes = rng.choice([("low", "high"), (False, True)]) if seed else (False, True)
    rows = []
    for _ in range(TRAINING_ROW_COUNT + POOL_ROW_COUNT):
        row = {name: None if rng.random() < GAP_PROBABILITY else make_cell_by_column[name]() for name in columns}
        score = (row["amount"] or 0) / 100 + bool(row["urgent"]) - ("late" in (row["note"] or ""))
        rows.append(row | {"label": classes[score > 0]})
    return rows


def format_json(value):
    return json.dumps(value, default=lambda date: date.isoformat())


def write_json_lines(rows, path):
    """Omits the keys of empty cells."""
    objects = ({key: value for key, value in row.items() if value is not None} for row in rows)
    path.write_text("".join(format_json(row) + "\n" for row in objects))


FILE_WRITERS = {
    "pandas.csv": lambda rows, path: pd.DataFrame(rows).to_csv(path, index=False),
    "polars.csv": lambda rows, path: pl.DataFrame(
        [row | {"embedding": row["embedding"] and str(row["embedding"])} for row in rows]
    ).write_csv(path),
    "rows.jsonl": write_json_lines,
    "openpyxl.xlsx": lambda rows, path: pd.DataFrame(rows).to_excel(path, index=False, engine="openpyxl"),
    "xlsxwriter.xlsx": lambda rows, path: pd.DataFrame(rows).to_excel(path, index=False, engine="xlsxwriter"),
}
TABLE_FACTORIES = {
    "dicts": list,
    "pandas": pd.DataFrame,
    "nullable pandas": lambda rows: pd.DataFrame(rows).convert_dtypes(),
    "Polars": pl.DataFrame,
    "Arrow": lambda rows: pl.DataFrame(rows).to_arrow(),
}


def summarize_results(results):
    """Ignores the case of classes, because a state reports a class as its first label spelled it, such as True."""
    return [
        (result["decision"].lower(), {name.lower(): value for name, value in result["prediction"].items()})
        for result in results
    ]


def decide_over_http(state_path, rows):
    arguments = [BUILD_DIRECTORY / "askwhen", "serve", state_path, "--port", "0", "--json"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"].rstrip("/")
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            bodies = (format_json({"item": row}).encode() for row in rows)
            requests = (
                urllib.request.Request(f"{url}/decide", body, {"Content-Type": "application/json"}) for body in bodies
            )
            return [json.load(opener.open(request)) for request in requests]
        finally:
            server.terminate()


@pytest.mark.parametrize(("seed", "model"), [(0, "linear"), (1, "linear"), (2, "linear"), (3, "auto")])
def test_every_interface_gives_identical_decisions(command, tmp_path, seed, model):
    rows = generate_rows(seed)
    training_rows, pool_rows = rows[:TRAINING_ROW_COUNT], rows[TRAINING_ROW_COUNT:]
    # The order of the features is otherwise that of their first appearance, which omitted keys change.
    features = list(rows[0])[:-1]
    flags = ["--label", "label", "--kind", "classification", "--model", model]
    flags += [argument for name in features for argument in ("--features", name)]
    results = {}

    def decide_file(state_name, file_name):
        return summarize_results(map(json.loads, command("decide", state_name, file_name, "--json").splitlines()))

    for name, write_file in FILE_WRITERS.items():
        write_file(training_rows, tmp_path / f"training-{name}")
        write_file(pool_rows, tmp_path / name)
        command("init", f"{name}.db", f"training-{name}", *flags)
        command("teach", f"{name}.db", f"training-{name}")
        results[name] = decide_file(f"{name}.db", name)
        results[f"{name}, with the state from CSV"] = decide_file("pandas.csv.db", name)
    results["HTTP"] = summarize_results(decide_over_http(tmp_path / "pandas.csv.db", pool_rows))

    for name, make_table in TABLE_FACTORIES.items():
        state_path = tmp_path / f"{name}.db"
        with Learner(label="label", kind="classification", model=model, features=features, state=state_path) as learner:
            learner.teach(make_table(training_rows))
        results[f"CSV, with the state from {name}"] = decide_file(state_path, "pandas.csv")

    with Learner(state=tmp_path / "pandas.csv.db") as learner:
        for name, make_table in TABLE_FACTORIES.items():
            decisions = learner.decide(make_table(pool_rows))
            predictions = (dict(zip(decisions.columns, row, strict=True)) for row in decisions.prediction.tolist())
            results[name] = summarize_results(
                {"decision": decision, "prediction": prediction}
                for decision, prediction in zip(decisions, predictions, strict=True)
            )
        expected_frame = pd.DataFrame(learner.decide(pool_rows).to_dict())
        dask_frame = learner.decide(dd.from_pandas(pd.DataFrame(pool_rows), npartitions=3)).compute()

    expected = results["pandas.csv"]
    assert len(expected) == POOL_ROW_COUNT and len({decision for decision, _ in expected}) == 2
    for name, actual in results.items():
        assert actual == expected, name
    assert dask_frame.to_dict("list") == expected_frame.to_dict("list")
