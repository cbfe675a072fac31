"""Load test of `askwhen serve` on loopback. Takes one minute per model, so it runs only on request."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np

from bench.harness import BUILD_DIRECTORY, Array, Result, drive

DURATION_SECONDS, CONNECTION_COUNT, FEATURE_COUNT, TARGET_RATE = 60, 16, 20, 10_000


def read_rss_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def read_cpu_seconds(pid: int) -> float:
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def run_load_test(model: str, rows: Array, directory: str) -> Result:
    header = ",".join([*(f"x{j}" for j in range(FEATURE_COUNT)), "y"])
    np.savetxt(Path(directory) / "d.csv", rows[:100], delimiter=",", header=header, comments="")
    task_flags = ["--label", "y", "--kind", "classification", "--budget", "1%", "--model", model]
    subprocess.run(
        [BUILD_DIRECTORY / "askwhen", "init", model, "d.csv", *task_flags],
        cwd=directory,
        check=True,
        capture_output=True,
    )
    command = [str(BUILD_DIRECTORY / "askwhen"), "serve", model, "--port", "0", "--json"]
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE) as server, ThreadPoolExecutor(1) as pool:
        try:
            assert server.stdout
            port = json.loads(server.stdout.readline())["port"]
            start_time, rss_samples = time.monotonic(), []
            client_future = pool.submit(
                drive,
                "serve",
                {},
                rows=rows,
                port=port,
                connection_count=CONNECTION_COUNT,
                seconds=DURATION_SECONDS,
            )
            while wait([client_future], DURATION_SECONDS / 6).not_done:
                rss_samples.append(read_rss_megabytes(server.pid))
            elapsed_seconds, cpu_seconds = time.monotonic() - start_time, read_cpu_seconds(server.pid)
        finally:
            server.terminate()
    driver_outputs = client_future.result()
    observation_count = driver_outputs["observe_latencies"].size
    median_latency, p99_latency = 1000 * np.percentile(driver_outputs["observe_latencies"], [50, 99])
    error_count = driver_outputs["error_count"].item()
    note = f"{observation_count / elapsed_seconds:,.0f} a second by the clock, with {error_count:.0f} errors. "
    note += f"Observing: median {median_latency:.2f} ms, 99th percentile {p99_latency:.1f} ms. "
    answer_latencies = driver_outputs["answer_latencies"]
    note += f"{answer_latencies.size:,} answers: 99th percentile {1000 * np.percentile(answer_latencies, 99):.0f} ms"
    note += f". MB at each sixth: {', '.join(f'{size:.0f}' for size in rss_samples)}"
    return Result(
        f"`serve`, {model} model",
        f"{TARGET_RATE:,} a second",
        "observations",
        observation_count / cpu_seconds,
        TARGET_RATE,
        note=note,
    )


def results() -> Iterator[Result]:
    # This group runs a client and a server concurrently, so the CPU affinity includes all cores.
    os.sched_setaffinity(0, range(os.cpu_count() or 1))
    rng = np.random.default_rng(0)
    features = rng.normal(size=(100_000, FEATURE_COUNT))
    classes = features @ rng.normal(size=FEATURE_COUNT) + rng.normal(size=len(features)) > 0
    # The system temporary directory may be a tmpfs, where fsync has no cost, so the build directory is used.
    with tempfile.TemporaryDirectory(dir=BUILD_DIRECTORY) as directory:
        for model in "linear", "auto":
            yield run_load_test(model, np.column_stack([features, classes]), directory)
