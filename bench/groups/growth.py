"""Scaling of each row-processing command from N to 10N rows."""

import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.commands import GrowthRow, ResourceUsage, measure_command, start_measured_command
from bench.harness import BUILD_DIRECTORY, REPETITION_COUNT, drive

FEATURE_COUNT, GENERATION_BLOCK_SIZE, REQUEST_BATCH_SIZE = 20, 10_000, 500
FEATURE_NAMES = [f"x{column}" for column in range(FEATURE_COUNT)]
TEACHER_SCRIPT = """
import json, sys
for query in map(json.loads, sys.stdin):
    print(json.dumps({"ticket": query["ticket"], "label": str(query["item"]["x0"] > 0)}), flush=True)
"""


class CommandRunner:
    """Manages generated data and state files in a directory.

    Each measure_ method prepares one command and returns its resource usage, excluding the preparation.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.model = "linear"

    def ensure_data_file(self, row_count: int) -> str:
        """Writes a labeled CSV file if absent, and returns its name. Files with fewer rows are prefixes of this one."""
        path = self.directory / f"{row_count}.csv"
        if not path.exists():
            rng = np.random.default_rng(135)
            weights, row_format = rng.normal(size=FEATURE_COUNT), "%.4f," * FEATURE_COUNT + "%s\n"
            with path.open("w") as file:
                print(*FEATURE_NAMES, "y", sep=",", file=file)
                for offset in range(0, row_count, GENERATION_BLOCK_SIZE):
                    features = rng.normal(size=(GENERATION_BLOCK_SIZE, FEATURE_COUNT))
                    classes = features @ weights + rng.normal(size=GENERATION_BLOCK_SIZE) > 0
                    pairs = zip(features[: row_count - offset].tolist(), classes.tolist(), strict=False)
                    file.writelines(row_format % (*row, label) for row, label in pairs)
        return path.name

    def run_askwhen(self, *arguments: object) -> ResourceUsage:
        return measure_command(self.directory, *arguments)

    def get_task_flags(self) -> list[str]:
        return ["--label", "y", "--kind", "classification", "--model", self.model]

    def remove_state(self) -> str:
        (self.directory / "s.db").unlink(missing_ok=True)
        return "s.db"

    def init_state(self, *goal: str) -> None:
        self.run_askwhen("init", self.remove_state(), self.ensure_data_file(1000), *self.get_task_flags(), *goal)

    def restore_state(self, name: str, create_state: Callable[[], object]) -> None:
        """Copies the cached state to s.db. On a cache miss, create_state is called to write s.db first."""
        cached_state = self.directory / f"{name}-{self.model}.db"
        if not cached_state.exists():
            create_state()
            shutil.copy(self.directory / "s.db", cached_state)
        shutil.copy(cached_state, self.directory / "s.db")

    def measure_replay(self, row_count: int, *flags: str) -> ResourceUsage:
        self.remove_state()
        return self.run_askwhen("replay", self.ensure_data_file(row_count), *self.get_task_flags(), *flags)

    def measure_compare(self, row_count: int) -> ResourceUsage:
        return self.run_askwhen(
            "compare", self.ensure_data_file(row_count), *self.get_task_flags(), "--seeds", 2, "--threads", 1
        )

    def measure_init(self, row_count: int) -> ResourceUsage:
        return self.run_askwhen(
            "init", self.remove_state(), self.ensure_data_file(row_count), *self.get_task_flags(), "--budget", 200
        )

    def measure_teach_history(self, row_count: int) -> ResourceUsage:
        self.init_state()
        usage = self.run_askwhen("teach", "s.db", self.ensure_data_file(row_count))
        self.restore_state(f"trained-{row_count}", lambda: None)
        return usage

    def measure_on_trained_state(self, row_count: int, command: str, *arguments: object) -> ResourceUsage:
        self.restore_state(f"trained-{row_count}", lambda: self.measure_teach_history(row_count))
        return self.run_askwhen(command, "s.db", *arguments)

    def measure_on_pool(self, row_count: int, command: str, *flags: object) -> ResourceUsage:
        return self.measure_on_trained_state(1000, command, self.ensure_data_file(row_count), "--threads", 1, *flags)

    def measure_run(self, row_count: int, budget: str) -> ResourceUsage:
        self.init_state(f"--budget={budget}", f"--horizon={row_count}")
        teacher = shlex.join([sys.executable, "-S", "-c", TEACHER_SCRIPT])
        return self.run_askwhen("run", "s.db", self.ensure_data_file(row_count), "--teacher", teacher)

    def measure_serve(self, row_count: int, goal: str, send_answers: bool = True) -> ResourceUsage:
        self.init_state(goal, f"--horizon={row_count}")
        with (
            (self.directory / self.ensure_data_file(row_count)).open() as file,
            start_measured_command(
                self.directory, "serve", "s.db", "--port", 0, "--json", stdout_descriptor=subprocess.PIPE
            ) as (server, usage),
        ):
            try:
                assert server.stdout
                with closing(HTTPConnection("127.0.0.1", json.loads(server.stdout.readline())["port"])) as connection:
                    observe_rows(connection, file, send_answers)
            finally:
                server.terminate()
        return usage

    def restore_pending_state(self, row_count: int) -> None:
        self.restore_state(
            f"pending-{row_count}", lambda: self.measure_serve(row_count, "--rule=always", send_answers=False)
        )

    def measure_teach_tickets(self, row_count: int) -> ResourceUsage:
        self.restore_pending_state(row_count)
        self.run_askwhen("pick", "s.db", "--pending")
        header, *lines = (self.directory / "output").read_text().splitlines()
        labels = (
            line.rpartition(",")[2]
            for line in (self.directory / self.ensure_data_file(row_count)).read_text().splitlines()[1:]
        )
        (self.directory / "labels.csv").write_text("\n".join([header, *map("".join, zip(lines, labels, strict=True))]))
        return self.run_askwhen("teach", "s.db", "labels.csv")

    def measure_cancel(self, row_count: int) -> ResourceUsage:
        self.restore_pending_state(row_count)
        return self.run_askwhen("cancel", "s.db", "--all")


def observe_rows(connection: HTTPConnection, lines: Iterator[str], send_answers: bool) -> None:
    def post_json(route: str, body: str) -> Any:
        connection.request("POST", route, body.encode())
        return json.load(connection.getresponse())["results"]

    item_template = "{" + ",".join(f'"{name}":%s' for name in FEATURE_NAMES) + "}"
    next(lines)
    while batch := [line.rstrip().split(",") for line in islice(lines, REQUEST_BATCH_SIZE)]:
        steps = post_json("/observe", '{"items":[' + ",".join(item_template % tuple(row[:-1]) for row in batch) + "]}")
        labeled_tickets = [
            {"ticket": step["ticket"], "label": row[-1]} for step, row in zip(steps, batch, strict=True) if step["ask"]
        ]
        if send_answers and labeled_tickets:
            post_json("/answer", json.dumps({"answers": labeled_tickets}))


class GrowthCase(NamedTuple):
    title: str
    row_count: int
    measure_usage: Callable[[int], ResourceUsage]
    is_streaming: bool = True
    reads_input: bool = True


def generate_cases(runner: CommandRunner) -> Iterator[GrowthCase]:
    """Yields the cases for runner.model.

    The auto model's run time depends mainly on the label count, so its cases use fewer labels and fixed budgets.
    """
    is_linear = runner.model == "linear"
    item_count, label_count = (100_000, 20_000) if is_linear else (40_000, 200)
    high_budget, medium_budget, low_budget = ("10%", "1%", "0.1%") if is_linear else ("200",) * 3

    def make_replay_benchmark(budget: str, *flags: str) -> Callable[[int], ResourceUsage]:
        return lambda row_count: runner.measure_replay(row_count, "--budget", budget, *flags)

    if not is_linear:
        yield GrowthCase("`replay`, budget 10%", 10 * label_count, make_replay_benchmark("10%"))
        yield GrowthCase("`replay`, budget 10%", 150 * label_count, make_replay_benchmark("10%"))
    yield GrowthCase(f"`replay`, budget {high_budget}", item_count, make_replay_benchmark(high_budget))
    yield GrowthCase(
        f"`replay --log`, budget {high_budget}", item_count, make_replay_benchmark(high_budget, "--log", "log.csv")
    )
    yield GrowthCase(
        f"`replay --save`, budget {high_budget}", item_count, make_replay_benchmark(high_budget, "--save", "s.db")
    )
    yield GrowthCase("`compare`", label_count, runner.measure_compare, is_streaming=False)
    yield GrowthCase("`init`, counting rows", 100_000, runner.measure_init)
    yield GrowthCase("`teach`, history", label_count, runner.measure_teach_history, is_streaming=False)
    yield GrowthCase("`teach`, a sheet", label_count, runner.measure_teach_tickets, is_streaming=False)
    yield GrowthCase(
        "`pick --budget 100`", item_count, lambda row_count: runner.measure_on_pool(row_count, "pick", "--budget", 100)
    )
    yield GrowthCase("`decide`", item_count, lambda row_count: runner.measure_on_pool(row_count, "decide"))
    yield GrowthCase(
        "`decide --json`", item_count, lambda row_count: runner.measure_on_pool(row_count, "decide", "--json")
    )
    yield GrowthCase(
        f"`run`, budget {low_budget}", item_count, lambda row_count: runner.measure_run(row_count, low_budget)
    )
    yield GrowthCase(
        f"`serve`, budget {medium_budget}",
        item_count // 4,
        lambda row_count: runner.measure_serve(row_count, f"--budget={medium_budget}"),
    )
    yield GrowthCase(
        "`status`",
        label_count,
        lambda row_count: runner.measure_on_trained_state(row_count, "status"),
        is_streaming=is_linear,
        reads_input=False,
    )
    yield GrowthCase(
        "`export`",
        label_count,
        lambda row_count: runner.measure_on_trained_state(row_count, "export"),
        is_streaming=is_linear,
        reads_input=False,
    )
    yield GrowthCase("`cancel --all`", label_count, runner.measure_cancel, is_streaming=False, reads_input=False)


def measure_min_usage(measure_usage: Callable[[], ResourceUsage]) -> ResourceUsage:
    """Returns the usage with the minimum CPU time. Commands under one second are repeated to reduce timing noise."""
    usages = [measure_usage()]
    while len(usages) < REPETITION_COUNT and sum(usage.cpu_seconds for usage in usages) < 1:
        usages.append(measure_usage())
    return min(usages, key=lambda usage: usage.cpu_seconds)


def results() -> Iterator[GrowthRow]:
    # The system temporary directory may be a tmpfs, where fsync has no cost, so the build directory is used.
    with tempfile.TemporaryDirectory(dir=BUILD_DIRECTORY) as directory:
        runner = CommandRunner(Path(directory))
        files = {"items.csv": Path(directory, runner.ensure_data_file(100_000)).read_text(), "task.toml": 'label = "y"'}
        reading_rate = 100_000 / drive("parse_table", files)["seconds"].item()
        for runner.model in "linear", "auto":
            for title, row_count, measure_usage, is_streaming, reads_input in generate_cases(runner):
                small_usage, large_usage = (
                    measure_min_usage(partial(measure_usage, scaled_row_count))
                    for scaled_row_count in (row_count, 10 * row_count)
                )
                yield GrowthRow(
                    title,
                    runner.model,
                    row_count,
                    small_usage,
                    large_usage,
                    is_streaming,
                    reading_rate if reads_input else None,
                )
