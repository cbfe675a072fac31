"""Wall-clock time of the commands that read no input rows."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.commands import TimingRow, measure_command


def results() -> Iterator[TimingRow]:
    # These commands run interactively, so they are measured with all cores available.
    os.sched_setaffinity(0, range(os.cpu_count() or 1))
    with tempfile.TemporaryDirectory() as directory:
        for command_line, run_count, max_seconds in (
            ("--help", 21, 0.05),
            ("demo", 1, None),
            ("reproduce treatment --trials 2", 1, None),
            ("reproduce abstention --trials 2 --epochs 8", 1, None),
        ):
            usages = sorted(
                (measure_command(Path(directory), *command_line.split()) for _ in range(run_count)),
                key=lambda usage: usage.seconds,
            )
            yield TimingRow(f"`askwhen {command_line}`", usages[run_count // 2], max_seconds)
