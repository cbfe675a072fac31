"""`decide` and `pick` over a Dask DataFrame or a Parquet directory, on the current client or Dask's own threads.

Every task is a pure function of a snapshot of the learner, so Dask can rerun the task when a worker is lost.
"""

from __future__ import annotations

import os
import tempfile
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import cloudpickle
import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from . import _core
from ._decisions import Decisions
from ._learner import Learner, _unpickle
from ._picks import Picks
from ._rows import TableAdapter, is_partitioned
from ._task import SCHEMA_SAMPLE_ROW_COUNT

__all__ = ["decide", "pick"]

# Workers show no progress, so their chunks are larger than the default to reduce the call overhead.
_CHUNK_SIZE = 16_384
# The fan-in of the merge tree, which bounds the number of shortlists in one task's memory.
_MERGE_FAN_IN = 16
_delayed: Any = dask.delayed  # type: ignore[attr-defined]
_compute: Any = dask.compute  # type: ignore[attr-defined]


def _load_frame(pool: Any) -> Any:
    if isinstance(pool, str | os.PathLike):
        return dd.read_parquet(os.fspath(pool))
    if not is_partitioned(pool) or not hasattr(pool, "columns"):
        raise _core.InputError(
            f"expected a Dask DataFrame or the path of a Parquet directory, not {type(pool).__name__}"
        )
    return pool


def _make_shared_node(value: Any) -> Any:
    """Returns a graph node that each worker fetches once. Unlike scattered data, the node survives worker loss."""
    return _delayed(cloudpickle.dumps(value), name=f"askwhen-{uuid.uuid4().hex}")


def _call_with_shared_value(function: Callable[..., Any], pickled_value: bytes, *arguments: Any) -> Any:
    return function(cloudpickle.loads(pickled_value), *arguments)


def _submit_indexed_tasks(client: Any, function: Callable[[Any, int], Any], value: Any, task_count: int) -> list[Any]:
    """Returns the futures of `function(value, index)` for each index below `task_count`."""
    pickled_value = _make_shared_node(value)
    return list(
        client.compute(
            [_delayed(_call_with_shared_value)(function, pickled_value, index) for index in range(task_count)]
        )
    )


def _convert_decisions_to_frame(decisions: Decisions, partition: Any, id_column: str | None) -> Any:
    # Dask infers dtypes from an empty frame, and Parquet cannot store the object dtype.
    columns = {
        name: pd.Series(cells, partition.index, "string" if cells.dtype == object else cells.dtype)
        for name, cells in decisions.to_dict().items()
    }
    frame = pd.DataFrame(columns)
    if id_column in partition.columns and id_column not in columns:
        frame.insert(0, id_column, partition[id_column].array)
    return frame


def _decide_partition(partition: Any, snapshot: bytes, empty_frame: Any, id_column: str | None) -> Any:
    return (
        _convert_decisions_to_frame(cloudpickle.loads(snapshot).decide(partition, threads=1), partition, id_column)
        if len(partition)
        else empty_frame
    )


def decide(learner: Learner, pool: Any) -> Any:
    """Returns a lazy Dask DataFrame of decisions for `pool`, made by a snapshot of `learner`.

    The frame has the index and partitions of `pool`. Its columns are the id, if the learner has one, and those of
    `Decisions.to_dict`.
    """
    frame, schema = _load_frame(pool), learner._schema
    if schema is None:
        raise _core.InputError("the learner has seen no items, so it cannot decide; observe or teach some first")
    TableAdapter(frame._meta)._validate_feature_columns([name for name, _ in schema.features])
    snapshot = cloudpickle.loads(cloudpickle.dumps(learner))
    kind = snapshot._get_problem_kind()
    columns = snapshot.classes if kind == "classification" else schema.labels
    empty_array = np.empty((0, len(columns)))
    empty_frame = _convert_decisions_to_frame(
        Decisions(kind, columns, empty_array, empty_array, snapshot._encode_decisions), frame._meta, schema.id
    )
    return frame.map_partitions(
        partial(_decide_partition, empty_frame=empty_frame, id_column=schema.id),
        _make_shared_node(snapshot),
        meta=empty_frame,
    )


@contextmanager
def _open_partition(
    snapshot: bytes, partition: Any, preceding_row_count: int
) -> Iterator[tuple[Learner, Callable[[], Iterator[_core.ItemChunk]]]]:
    """Yields a private copy of the learner, and a function that iterates over the items of `partition`."""
    learner = _unpickle(*cloudpickle.loads(snapshot))
    try:
        yield (
            learner,
            lambda: (
                items
                for _, items in TableAdapter(partition).iterate_items(
                    learner._get_or_infer_schema(TableAdapter(partition)), "pick", _CHUNK_SIZE
                )
            ),
        )
    except _core.InputError as error:
        raise _core.InputError(f"in the partition that starts at row {preceding_row_count}: {error}") from None


def _sample_partition(
    snapshot: bytes, partition: Any, preceding_row_count: int, row_numbers: Any
) -> tuple[list[Any], dict[str, int]]:
    with _open_partition(snapshot, partition, preceding_row_count) as (learner, make_chunks):
        return _core.sample_partition(learner, make_chunks, preceding_row_count, row_numbers.tolist())


def _shortlist_partition(
    snapshot: bytes,
    partition: Any,
    preceding_row_count: int,
    occurrence_counts: dict[str, int],
    sample: bytes,
    batch_size: int,
) -> bytes:
    with _open_partition(snapshot, partition, preceding_row_count) as (learner, make_chunks):
        rows = _core.shortlist_partition(
            learner, make_chunks, preceding_row_count, occurrence_counts, cloudpickle.loads(sample), batch_size
        )
    return bytes(cloudpickle.dumps(rows))


def _merge_shortlists(snapshot: bytes, shortlists: list[bytes], sample: bytes, batch_size: int) -> bytes:
    learner = _unpickle(*cloudpickle.loads(snapshot))
    rows = _core.merge_shortlists(
        learner, list(map(cloudpickle.loads, shortlists)), cloudpickle.loads(sample), batch_size
    )
    return bytes(cloudpickle.dumps(rows))


def _search_partitions(
    learner: Learner, file: Path, partitions: list[tuple[Any, int, int]], row_numbers: list[int], batch_size: int
) -> tuple[list[Any], list[Any]]:
    """Returns the sample at `row_numbers` and the pool's shortlist. `learner` is locked, and `file` holds its copy."""
    snapshot = _make_shared_node((learner._problem, learner._task_settings, file.read_bytes())).persist()
    sorted_row_numbers = np.sort(row_numbers)
    partition_samples = _compute(
        *(
            _delayed(_sample_partition)(
                snapshot,
                partition,
                start,
                sorted_row_numbers[(sorted_row_numbers > start) & (sorted_row_numbers <= end)],
            )
            for partition, start, end in partitions
        )
    )
    rows_by_number = {row[0]: row for rows, _ in partition_samples for row in rows}
    sample = [rows_by_number[row_number] for row_number in row_numbers]
    shared_sample = _make_shared_node(sample)

    # The duplicate index of a row depends on its occurrence count in the preceding partitions.
    occurrence_counts: Counter[str] = Counter()
    shortlist_nodes = []
    for (partition, start, _), (_, counts) in zip(partitions, partition_samples, strict=True):
        preceding_counts = {
            identity: occurrence_counts[identity] for identity in counts if identity in occurrence_counts
        }
        shortlist_nodes.append(
            _delayed(_shortlist_partition)(snapshot, partition, start, preceding_counts, shared_sample, batch_size)
        )
        occurrence_counts.update(counts)
    while len(shortlist_nodes) > 1:
        groups = [shortlist_nodes[k : k + _MERGE_FAN_IN] for k in range(0, len(shortlist_nodes), _MERGE_FAN_IN)]
        shortlist_nodes = [_delayed(_merge_shortlists)(snapshot, group, shared_sample, batch_size) for group in groups]
    return sample, cloudpickle.loads(shortlist_nodes[0].compute())


def _fetch_rows(frame: Any, partitions: list[tuple[Any, int, int]], rows: list[int]) -> Any:
    """Returns the rows of the pool at the indices `rows`, in that order."""
    sorted_indices = np.sort(np.array(rows, np.intp))
    requested_indices = [
        (partition, sorted_indices[(sorted_indices >= start) & (sorted_indices < end)] - start)
        for partition, start, end in partitions
    ]
    row_frames = _compute(*(partition.take(indices) for partition, indices in requested_indices if len(indices)))
    return pd.concat(row_frames).iloc[np.searchsorted(sorted_indices, rows)] if row_frames else frame._meta


def pick(learner: Learner, pool: Any, budget: int, threads: int = 0) -> Picks:
    """Picks the same batch as `Learner.pick` on the in-memory `pool`. Only candidate rows leave the workers."""
    frame = _load_frame(pool)
    schema = learner._schema or learner._get_or_infer_schema(
        TableAdapter(frame.head(SCHEMA_SAMPLE_ROW_COUNT, npartitions=-1))
    )
    # Each pass rereads the partitions, so the workers never store the entire pool.
    delayed_partitions = frame.to_delayed()
    bounds = [0, *accumulate(_compute(*map(_delayed(len), delayed_partitions)))]
    partitions = [
        (partition, start, end)
        for partition, (start, end) in zip(delayed_partitions, pairwise(bounds), strict=True)
        if end > start
    ]
    with tempfile.TemporaryDirectory() as directory:
        file = Path(directory, "state")
        search_partitions = partial(_search_partitions, learner, file, partitions)
        rows, tickets, ticket_texts = _core.pick_from_partitions(
            learner, file, search_partitions, bounds[-1], budget, threads
        )
    picked_table = TableAdapter(_fetch_rows(frame, partitions, rows))
    picks = Picks(
        picked_table, list(range(len(rows))), tickets, ticket_texts, learner._make_column_name("ticket"), schema.labels
    )
    picks.rows = np.array(rows, np.intp)
    return picks
