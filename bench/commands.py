"""Runs the askwhen binary and measures the resource usage of its process. Dataclass fields are --json keys."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import ClassVar

from bench.harness import BUILD_DIRECTORY, format_number, format_verdict

BINARY = os.environ.get("ASKWHEN") or BUILD_DIRECTORY / "askwhen"
# On Linux, a child's peak RSS starts at its parent's RSS. askwhen is therefore spawned from a minimal interpreter,
# whose RSS is below that of askwhen.
LAUNCHER_SCRIPT = """
import os, signal, sys, time
start_time = time.monotonic()
signal.signal(signal.SIGTERM, lambda signal_number, _: os.kill(child_pid, signal_number))
child_pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ)
_, status, usage = os.wait4(child_pid, 0)
with open("usage", "w") as usage_file:
    print(time.monotonic() - start_time, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, file=usage_file)
sys.exit(status != 0)
"""


@dataclass
class ResourceUsage:
    seconds: float = 0
    cpu_seconds: float = 0
    megabytes: float = 0


@dataclass(frozen=True)
class TimingRow:
    """The resource usage of one command, with an optional wall-clock limit in seconds."""

    COLUMN_ALIGNMENTS: ClassVar = {
        "Command": "---",
        "Seconds": "--:",
        "CPU-seconds": "--:",
        "Peak MB": "--:",
        "Limit": "---",
    }

    work: str
    cost: ResourceUsage
    limit: float | None

    def format_cells(self) -> list[str]:
        limit = "" if self.limit is None else f"{self.limit:g} s, {format_verdict(self.cost.seconds < self.limit)}"
        return [self.work, *map(format_number, astuple(self.cost)), limit]


@dataclass(frozen=True)
class GrowthRow:
    """The resource usage of one command on N rows (`small`) and on 10N rows (`large`)."""

    COLUMN_ALIGNMENTS: ClassVar = {
        **dict.fromkeys(("Command", "Model"), "---"),
        **dict.fromkeys(("N", "Rows per CPU-second at 10N", "Times reading"), "--:"),
        **dict.fromkeys(("Time, 10N over N", "Peak MB at N and 10N"), "---"),
    }
    # Ten times the rows may take at most linear time plus 20%, and a streaming command at most 25% more memory.
    MAX_TIME_RATIO: ClassVar = 12
    MAX_MEMORY_RATIO: ClassVar = 1.25

    work: str
    model: str
    rows: int
    small: ResourceUsage
    large: ResourceUsage
    streams: bool
    reading_rate: float | None

    def format_cells(self) -> list[str]:
        rate, time_ratio = (
            10 * self.rows / self.large.cpu_seconds,
            self.large.cpu_seconds / self.small.cpu_seconds,
        )
        memory_cell = f"{self.small.megabytes:.0f}, {self.large.megabytes:.0f}"
        if self.streams:
            memory_cell += f", {format_verdict(self.large.megabytes <= self.MAX_MEMORY_RATIO * self.small.megabytes)}"
        read_ratio_cell = format_number(self.reading_rate / rate) if self.reading_rate else ""
        time_cell = f"{time_ratio:.1f}, {format_verdict(time_ratio <= self.MAX_TIME_RATIO)}"
        return [
            self.work,
            self.model,
            format_number(self.rows),
            format_number(rate),
            read_ratio_cell,
            time_cell,
            memory_cell,
        ]


@contextmanager
def start_measured_command(
    directory: Path, *arguments: object, stdout_descriptor: int
) -> Iterator[tuple["subprocess.Popen[bytes]", ResourceUsage]]:
    """Yields the launcher process and a ResourceUsage, which is populated after the block and the process exit."""
    command, usage = [sys.executable, "-S", "-c", LAUNCHER_SCRIPT, *map(str, (BINARY, *arguments))], ResourceUsage()
    with subprocess.Popen(command, cwd=directory, stdout=stdout_descriptor, stderr=subprocess.PIPE) as launcher:
        yield launcher, usage
        stderr_text = launcher.communicate()[1].decode()
    if launcher.returncode != 0:
        raise SystemExit(f"askwhen {arguments[0]} failed: {stderr_text}")
    usage.seconds, usage.cpu_seconds, usage.megabytes = map(float, (directory / "usage").read_text().split())


def measure_command(directory: Path, *arguments: object) -> ResourceUsage:
    """Runs askwhen with stdout redirected to the file `output` in directory, and returns its resource usage."""
    with (
        (directory / "output").open("wb") as output_file,
        start_measured_command(directory, *arguments, stdout_descriptor=output_file.fileno()) as (_, usage),
    ):
        pass
    return usage
