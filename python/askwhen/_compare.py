"""Compares query rules with random labeling on a labeled table."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from . import _core
from ._labels import convert_separate_labels, extract_label_columns, make_label_cells
from ._learner import FilePath, Learner
from ._rows import TableAdapter, is_partitioned
from ._task import Task, infer_task_schema, make_task
from .problems import Problem

# Bounds the latency of Ctrl-C while the main thread waits for a trial.
_POLL_INTERVAL_SECONDS = 0.01


class Comparison:
    """The result of `compare`. Its repr is the command's text output, and indexing it reads from `to_dict`."""

    def __init__(self, metrics_json: str, text: str, render_html: Callable[[], str]) -> None:
        self._metrics_json, self._text = metrics_json, text
        self._html: str | Callable[[], str] = render_html

    def to_dict(self) -> dict[str, Any]:
        """Returns all metrics, in the format of `askwhen compare --json`."""
        return dict(json.loads(self._metrics_json))

    def to_html(self, file: FilePath | None = None) -> str:
        """Returns the report as a self-contained HTML page, and writes the page to `file` if that is not None."""
        if not isinstance(self._html, str):
            self._html = self._html()
        if file is not None:
            Path(file).write_text(self._html, encoding="utf-8")
        return self._html

    def __getstate__(self) -> dict[str, str]:
        return {**vars(self), "_html": self.to_html()}

    def __getitem__(self, key: str) -> Any:
        return self.to_dict()[key]

    def __repr__(self) -> str:
        return self._text.rstrip()


def _make_trial_runner(
    table: Any,
    labels: Any,
    problem: Problem | None,
    task: Task,
    rules: list[str],
    trial_count: int | None,
    holdout: float,
) -> _core.TrialRunner:
    rows = TableAdapter(table)
    values, names = (None, None) if labels is None else convert_separate_labels(rows, labels)
    cells = None if values is None else make_label_cells(values, names, task, problem)
    task_json, schema, solver = infer_task_schema(task, problem, rows, cells)
    label_jsons = [
        Learner._format_label_json(label)
        for label in (extract_label_columns(rows, schema.labels) if values is None else values)
    ]
    chunks = (items for _, items in rows.iterate_items(schema, "read"))
    return _core.TrialRunner(task_json, schema, solver, chunks, label_jsons, rules, trial_count, holdout)


def _run_remote_trial(make_runner: Callable[[], _core.TrialRunner], index: int) -> dict[str, bytes]:
    return make_runner().run_trial(index)


def _poll_result(future: Any) -> Any:
    # A blocking wait would miss a signal that is delivered to another thread.
    while not future.done():
        time.sleep(_POLL_INTERVAL_SECONDS)
    return future.result()


def _collect_results(futures: Sequence[Any]) -> list[dict[str, bytes]]:
    try:
        with tqdm(futures, desc="compare", unit="trial", delay=1, leave=False, disable=None) as progress_bar:
            return [_poll_result(future) for future in progress_bar]
    except BaseException:
        for future in futures:
            future.cancel()
        raise


def compare(
    table: Any,
    labels: Any = None,
    problem: Problem | None = None,
    *,
    rules: str | Sequence[str] = (),
    seeds: int | None = None,
    holdout: float = 0.25,
    task: FilePath | None = None,
    threads: int = 0,
    client: Any = None,
    **keywords: Any,
) -> Comparison:
    """Measures how many labels `rules` save over random labeling, like `askwhen compare`.

    The labels are columns of `table`, or are passed as `labels`. `keywords` are those of `Learner`. Each of the `seeds`
    trials (default 10) shuffles the rows and evaluates on a `holdout` fraction of them. The trials run on `threads`
    threads (0 for one per core) or on the workers of a Dask `client`, with identical results.
    """
    if isinstance(table, Problem):
        raise TypeError("the table comes first, as in compare(table, labels, problem)")
    if threads < 0 or (seeds is not None and seeds < 0):
        raise _core.InputError("seeds and threads cannot be negative")
    table, labels = (source.compute() if is_partitioned(source) else source for source in (table, labels))
    rule_names = rules.split(",") if isinstance(rules, str) else list(rules)
    label_table = None if labels is None else labels if hasattr(labels, "shape") else TableAdapter(labels).table
    make_runner = partial(
        _make_trial_runner,
        TableAdapter(table).table,
        label_table,
        problem,
        make_task(problem, task, keywords),
        rule_names,
        seeds,
        holdout,
    )
    runner = make_runner()
    call_keywords = {
        "problem": problem,
        "rules": rule_names or None,
        "seeds": seeds,
        "holdout": holdout,
        "task": task,
        **keywords,
    }
    call_arguments = ["table"] if labels is None else ["table", "labels"]
    call_arguments += [f"{key}={value!r}" for key, value in call_keywords.items() if value is not None]
    call_text = f"askwhen.compare({', '.join(call_arguments)})"

    def make_comparison(futures: Sequence[Any]) -> Comparison:
        metrics_json, text, render_html = runner.aggregate_results(_collect_results(futures))
        return Comparison(metrics_json, text, partial(render_html, call_text, threads))

    if client is not None:
        from .dask import _submit_indexed_tasks

        return make_comparison(_submit_indexed_tasks(client, _run_remote_trial, make_runner, len(runner)))
    # The calling thread runs no trial, so it handles Ctrl-C immediately.
    with ThreadPoolExecutor(threads or os.cpu_count()) as executor:
        try:
            return make_comparison([executor.submit(runner.run_trial, k) for k in range(len(runner))])
        finally:
            runner.request_stop()
