"""Benchmarks askwhen against peer libraries, each on one thread, and prints a Markdown table."""

import argparse
import dataclasses
import importlib
import itertools
import json
import multiprocessing
import os
import pkgutil
from concurrent.futures import ProcessPoolExecutor

from bench import groups
from bench.harness import Result, StandaloneRow, format_number, format_verdict


def format_table_row(result: Result) -> str:
    target = "" if result.target is None else f"{result.target:g}, {format_verdict(result.ratio >= result.target)}"
    ratio = f"**{format_number(result.ratio)}**" if result.ratio < 1 else format_number(result.ratio)
    rates = format_number(result.our_rate), format_number(result.peer_rate), ratio
    return f"| {' | '.join([result.work, result.peer, result.unit, *rates, target, result.note])} |"


def print_standalone_tables(rows: list[StandaloneRow]) -> None:
    """Prints the rows that have no peer, with one table for each consecutive run of rows of the same type."""
    for row_type, grouped_rows in itertools.groupby(rows, type):
        print(f"\n| {' | '.join(row_type.COLUMN_ALIGNMENTS)} |\n|{'|'.join(row_type.COLUMN_ALIGNMENTS.values())}|")
        for row in grouped_rows:
            print(f"| {' | '.join(row.format_cells())} |")


def run_group(group: str) -> list[Result | StandaloneRow]:
    return list(importlib.import_module(f"bench.groups.{group}").results())


def run_group_in_subprocess(group: str) -> list[Result | StandaloneRow]:
    """Runs group in a new process, because highspy and OR-Tools load different HiGHS builds with the same soname."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(run_group, group).result()


def main() -> None:
    group_names = [module.name for module in pkgutil.iter_modules(groups.__path__)]
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument(
        "groups",
        nargs="*",
        metavar="GROUP",
        choices=group_names,
        help=f"{', '.join(group_names)} (all but growth, scale and serve)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    arguments = parser.parse_args()

    # Vowpal Wabbit always parses on a second thread, and uses less CPU time when both threads share one core.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    selected_groups = arguments.groups or [name for name in group_names if name not in ("growth", "scale", "serve")]
    results = (result for name in selected_groups for result in run_group_in_subprocess(name))
    if arguments.json:
        records = [
            dataclasses.asdict(result) | ({"ratio": result.ratio} if isinstance(result, Result) else {})
            for result in results
        ]
        print(json.dumps(records, indent=1))
        return
    header = "| Work | Peer | Per CPU-second | askwhen | Peer's | Ratio | Target | Notes |\n"
    header += "|---|---|---|--:|--:|--:|---|---|\n"
    standalone_rows = []
    for result in results:
        if isinstance(result, Result):
            print(header + format_table_row(result), flush=True)
            header = ""
        else:
            standalone_rows.append(result)
    print_standalone_tables(standalone_rows)


if __name__ == "__main__":
    main()
