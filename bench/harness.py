"""Shared benchmark utilities: CPU timing, the C++ driver interface and result comparison."""

import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
BUILD_DIRECTORY = Path(__file__).resolve().parents[1] / "build" / "release"
# The minimum of several repetitions filters out scheduling noise, and the minimum duration amortizes the timer's
# overhead. driver.cpp uses the same values.
REPETITION_COUNT = 3
MIN_REPETITION_SECONDS = 0.2


def format_number(number: float) -> str:
    """Formats number with three significant digits in fixed-point notation."""
    return f"{float(f'{number:.3g}'):,.10g}"


def format_verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


@dataclass(frozen=True)
class Result:
    """The throughput of askwhen and of a peer on one workload. The field names are keys of the --json output."""

    work: str
    peer: str
    unit: str
    our_rate: float
    peer_rate: float
    target: float | None = None
    note: str = ""

    @property
    def ratio(self) -> float:
        return self.our_rate / self.peer_rate


class StandaloneRow(Protocol):
    """A table row without a peer. COLUMN_ALIGNMENTS maps each column title to its Markdown alignment marker."""

    COLUMN_ALIGNMENTS: ClassVar[dict[str, str]]

    def format_cells(self) -> list[str]: ...


def get_cpu_seconds() -> float:
    """Returns the CPU time of all threads of this process plus that of its terminated children."""
    child_usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + child_usage.ru_utime + child_usage.ru_stime


def measure_min_cpu_seconds(function: Callable[[], object]) -> float:
    """Returns the CPU time per call of function, minimized over REPETITION_COUNT repetitions.

    Each repetition calls function until MIN_REPETITION_SECONDS have elapsed.
    """

    def measure_repetition() -> float:
        start_seconds, call_count = get_cpu_seconds(), 0
        while (elapsed_seconds := get_cpu_seconds() - start_seconds) < MIN_REPETITION_SECONDS:
            function()
            call_count += 1
        return elapsed_seconds / call_count

    return min(measure_repetition() for _ in range(REPETITION_COUNT))


def drive(case_name: str, files: Mapping[str, str], **arrays: ArrayLike) -> dict[str, Array]:
    """Runs a case of the C++ driver with files and arrays as inputs, and returns its output arrays by name.

    An array file contains doubles: the row count, the column count, then the elements in row-major order.
    """
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        for file_name, text in files.items():
            (directory / file_name).write_text(text)
        for key, values in arrays.items():
            matrix = np.atleast_2d(np.asarray(values, dtype=float))
            np.concatenate([matrix.shape, matrix.ravel()]).tofile(directory / f"{key}.in")
        subprocess.run([BUILD_DIRECTORY / "askwhen_bench", case_name], cwd=directory, check=True)
        outputs = {path.stem: np.fromfile(path) for path in directory.glob("*.out")}
    return {key: cells[2:].reshape(cells[:2].astype(int)) for key, cells in outputs.items()}


def require_close(description: str, actual: ArrayLike, expected: ArrayLike, tolerance: float) -> None:
    """Exits with an error if the relative L2 error of actual with respect to expected exceeds tolerance."""
    relative_error = np.linalg.norm(np.ravel(actual) - np.ravel(expected)) / np.linalg.norm(np.ravel(expected))
    if not relative_error <= tolerance:
        raise SystemExit(f"{description}: askwhen and its peer differ by a relative error of {relative_error:.2g}")
