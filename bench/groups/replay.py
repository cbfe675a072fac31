"""End-to-end replay of a labeled text file: parsing, prediction, the query decision and the model update."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import vowpalwabbit

from bench import streams
from bench.commands import BINARY
from bench.harness import Result, measure_min_cpu_seconds, require_close
from bench.streams import Stream

IWAL_FLAGS = ("--model", "linear", "--rule", "iwal")


def measure_askwhen(stream: Stream, flags: tuple[str, ...]) -> tuple[float, dict[str, Any]]:
    """Returns the rows per CPU-second and the JSON summary of `askwhen replay`."""
    command = [BINARY, "replay", stream.csv_path, "--label", "y", "--kind", "classification", *flags, "--json"]
    outputs = []
    seconds = measure_min_cpu_seconds(lambda: outputs.append(subprocess.check_output(command, stderr=subprocess.PIPE)))
    summary = json.loads(outputs[0])
    require_close("Rows replayed", summary["items"], len(stream.labels), 0)
    return len(stream.labels) / seconds, summary


def measure_vowpal_wabbit(stream: Stream) -> tuple[str, float, float, int]:
    """Returns the peer name, rows per CPU-second, error rate and label count.

    Vowpal Wabbit's --active mode supports only two classes, so multiclass streams use --oaa.
    """
    class_count = int(stream.labels.max())
    mode_flags = (
        ["--oaa", str(class_count)] if class_count > 2 else ["--active", "--simulation", "--mellowness", "0.01"]
    )

    def run_workspace(*options: str) -> str:
        # With --data, the Workspace constructor processes the entire stream in C++.
        workspace = vowpalwabbit.Workspace(
            arg_list=["--data", str(stream.vw_path), *mode_flags, *options], enable_logging=True
        )
        workspace.finish()
        return "\n".join(workspace.get_log())

    rate = len(stream.labels) / measure_min_cpu_seconds(run_workspace)
    predictions_path = stream.vw_path.with_name("predictions")
    log = run_workspace("--predictions", str(predictions_path))
    predictions = np.loadtxt(predictions_path, usecols=0)
    require_close("Rows replayed", len(predictions), len(stream.labels), 0)
    if class_count > 2:
        return "Vowpal Wabbit, `--oaa`", rate, float(np.mean(predictions != stream.labels)), len(predictions)
    query_count = int(log.partition("total queries =")[2].split()[0])
    return "Vowpal Wabbit, `--active`", rate, float(np.mean(np.sign(predictions) != stream.labels)), query_count


def format_note(summary: dict[str, Any], error_rate: float, query_count: int) -> str:
    error_note = f"Errors {summary['local_loss']:.1%} against {error_rate:.1%}"
    return f"{error_note}; labels {summary['asked']:,} against {query_count:,}"


def benchmark_against_peer(
    stream: Stream, target: float | None = None, *, include_defaults: bool = False
) -> Iterator[Result]:
    peer_name, peer_rate, *peer_metrics = measure_vowpal_wabbit(stream)
    rate, summary = measure_askwhen(stream, IWAL_FLAGS)
    title = f"`replay`, {stream.name}"
    yield Result(
        f"{title}, linear and iwal", peer_name, "rows", rate, peer_rate, target, format_note(summary, *peer_metrics)
    )
    if include_defaults:
        rate, summary = measure_askwhen(stream, ())
        yield Result(
            f"{title}, defaults", peer_name, "rows", rate, peer_rate, None, format_note(summary, *peer_metrics)
        )


def benchmark_break_even(stream: Stream) -> Result:
    rate, ledger_summary = measure_askwhen(stream, ("--break-even",))
    iwal_rate, iwal_summary = measure_askwhen(stream, IWAL_FLAGS)
    title = f"`replay --break-even`, {stream.name}"
    note_text = format_note(ledger_summary, iwal_summary["local_loss"], iwal_summary["asked"])
    return Result(title, "askwhen, linear and iwal", "rows", rate, iwal_rate, 1, note_text)


def results() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        long_stream = streams.write_numeric_stream(directory, "200,000 × 20", 200_000, 20)
        yield from benchmark_against_peer(long_stream, 2)
        yield benchmark_break_even(long_stream)
        yield from benchmark_against_peer(
            streams.write_numeric_stream(directory, "1,000 × 20", 1_000, 20), include_defaults=True
        )
        yield from benchmark_against_peer(
            streams.write_numeric_stream(directory, "wide, 3,000 × 768", 3_000, 768), include_defaults=True
        )
        yield from benchmark_against_peer(
            streams.write_numeric_stream(directory, "300 classes, 10,000 × 20", 10_000, 20, 300), include_defaults=True
        )
        yield from benchmark_against_peer(
            streams.write_text_stream(directory, "10,000 made-up texts", streams.generate_messages(10_000)),
            include_defaults=True,
        )
        if sms_path := os.environ.get("ASKWHEN_SMS"):
            yield from benchmark_against_peer(
                streams.write_text_stream(directory, "SMS texts", streams.read_sms_messages(Path(sms_path), 1)),
                1,
                include_defaults=True,
            )
            yield from benchmark_against_peer(
                streams.write_text_stream(
                    directory, "SMS texts 40 times over", streams.read_sms_messages(Path(sms_path), 40)
                ),
                1,
            )
