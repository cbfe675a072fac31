"""Python package benchmarks: the observe loop against Vowpal Wabbit, and batch calls against the C++ API."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import vowpalwabbit

from bench.commands import measure_command
from bench.harness import Array, Result, drive, measure_min_cpu_seconds, require_close
from bench.package import askwhen

ROW_COUNT, FEATURE_COUNT = 50_000, 20
# The default model has a much higher per-row cost than the linear model, so it runs on fewer rows.
DEFAULT_MODEL_ROW_COUNT = 5_000


def benchmark_observe_loop(features: Array, labels: list[str]) -> Iterator[Result]:
    lines = [
        f"{1 if label == 'yes' else -1} |" + "".join(f" {column}:{value:.4f}" for column, value in enumerate(row))
        for row, label in zip(features, labels, strict=True)
    ]

    def run_vowpal_wabbit() -> None:
        workspace = vowpalwabbit.Workspace(quiet=True)
        for line in lines:
            workspace.learn(line)
        workspace.finish()

    def run_askwhen(rule: str) -> askwhen.Learner:
        learner = askwhen.Learner(askwhen.problems.Classification(), model="linear", rule=rule)
        for row, label in zip(features, labels, strict=True):
            step = learner.observe(row)
            if step.ask:
                learner.answer(step.ticket, label)
        return learner

    peer_rate = ROW_COUNT / measure_min_cpu_seconds(run_vowpal_wabbit)
    for rule in ("value", "iwal"):
        rate = ROW_COUNT / measure_min_cpu_seconds(lambda rule=rule: run_askwhen(rule))
        title = f"Python `observe` and `answer`, linear model, {rule}"
        note = f"{run_askwhen(rule).status()['labels']:,} labels; the peer learns all {ROW_COUNT:,}"
        yield Result(title, "Vowpal Wabbit, `learn` on ready strings", "rows", rate, peer_rate, 2, note)


def benchmark_batch_calls(features: Array, labels: list[str], model: str) -> Iterator[Result]:
    def run_replay() -> askwhen.Learner:
        learner = askwhen.Learner(askwhen.problems.Classification(), model=model)
        learner.replay(features, labels)
        return learner

    learner = run_replay()
    seconds_by_method = {
        "replay": measure_min_cpu_seconds(run_replay),
        "decide": measure_min_cpu_seconds(lambda: learner.decide(features, threads=1)),
    }
    files = {"task.toml": f'[model]\nname = "{model}"\n'}
    driver_outputs = drive("python", files, features=features, classes=np.equal(labels, "yes"))
    require_close("Query count", learner.status()["asked"], driver_outputs["query_count"], 0)
    require_close("Predictions", learner.decide(features).prediction, driver_outputs["predictions"], 1e-12)
    for method_name, elapsed_seconds in seconds_by_method.items():
        rates = len(labels) / elapsed_seconds, len(labels) / driver_outputs[method_name].item()
        yield Result(f"Python `{method_name}`, {model} model", "askwhen in C++", "rows", *rates, 0.8)


def benchmark_mixed_columns(features: Array, labels: list[str]) -> Iterator[Result]:
    """Measures decide on rows that require parsing: numeric columns, a categorical column and a text column."""
    frame = pd.DataFrame(features.round(4)).add_prefix("x")
    frame["site"] = np.where(features[:, 0] > 0, "north", "south")
    frame["note"] = [f"order {row} came late to the {site} gate" for row, site in enumerate(frame["site"])]
    items = frame.to_dict("records")
    learner = askwhen.Learner(askwhen.problems.Classification(), model="linear")
    learner.replay(frame, labels)
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        frame.to_csv(directory / "items.csv", index=False)
        learner.save(directory / "state.db")
        command_seconds = min(
            measure_command(directory, "decide", "state.db", "items.csv", "--threads", 1).cpu_seconds for _ in range(3)
        )
    for representation, table in {"a pandas frame": frame, "dicts": items}.items():
        rate = ROW_COUNT / measure_min_cpu_seconds(lambda table=table: learner.decide(table, threads=1))
        yield Result(
            f"Python `decide`, mixed columns in {representation}",
            "askwhen's command, on CSV",
            "rows",
            rate,
            ROW_COUNT / command_seconds,
        )


def results() -> Iterator[Result]:
    rng = np.random.default_rng(135)
    features = rng.normal(size=(ROW_COUNT, FEATURE_COUNT))
    labels = np.where(features @ rng.normal(size=FEATURE_COUNT) + rng.normal(size=ROW_COUNT) > 0, "yes", "no").tolist()
    yield from benchmark_observe_loop(features, labels)
    yield from benchmark_mixed_columns(features, labels)
    yield from benchmark_batch_calls(features, labels, "linear")
    yield from benchmark_batch_calls(features[:DEFAULT_MODEL_ROW_COUNT], labels[:DEFAULT_MODEL_ROW_COUNT], "auto")
