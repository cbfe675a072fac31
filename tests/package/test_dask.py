import contextlib
import os
import pickle

import askwhen
import askwhen.dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from askwhen import Learner, problems
from distributed import Client, get_worker


def make_trained_learner(frame):
    learner = Learner(problems.Classification(), label="label", model="linear")
    learner.teach(frame[:30])
    return learner


def test_duplicate_rows_and_empty_partitions_give_the_in_memory_results(frame):
    pool = pd.concat([frame[25:35]] * 3, ignore_index=True)
    partitioned_pool = dd.from_pandas(pool, npartitions=18).map_partitions(
        lambda partition: partition[partition.index > 3]
    )
    local_learner, dask_learner = make_trained_learner(frame), make_trained_learner(frame)
    for _ in range(4):
        expected, picks = local_learner.pick(pool[4:], 9), dask_learner.pick(partitioned_pool, 9)
        assert list(picks) == list(expected)
        assert picks.table.index.tolist() == expected.table.index.tolist()
    assert len(dask_learner.pending()) == 26 - 5
    assert dask_learner.decide(partitioned_pool).compute().decision.tolist() == list(local_learner.decide(pool[4:]))


def test_untrained_learner_picks_from_a_parquet_directory_and_accepts_labels(frame, tmp_path):
    dd.from_pandas(frame, npartitions=3).to_parquet(tmp_path / "pool")
    with Learner(problems.Classification(), state=tmp_path / "study.db") as learner:
        picks = askwhen.dask.pick(learner, tmp_path / "pool", 8)
        assert list(picks) == list(Learner(problems.Classification()).pick(frame, 8))
        assert learner.teach(picks.table.assign(label=frame.label))["taken"] == 8
        with pytest.raises(askwhen.InputError, match="lacks the feature column 'x'"):
            learner.decide(dd.from_pandas(frame.drop(columns="x"), npartitions=2))


@pytest.mark.parametrize(
    ("label", "kind"), [("label", "classification"), ("y", "regression"), (["y", "z"], "choose")], ids=str
)
def test_decisions_of_every_type_can_be_written_to_parquet(frame, tmp_path, label, kind):
    learner = Learner(label=label, kind=kind, features="x", model="linear")
    learner.teach(frame.assign(y=frame.x, z=-frame.x))
    learner.decide(dd.from_pandas(frame, npartitions=2)).to_parquet(tmp_path / "out")
    assert dd.read_parquet(tmp_path / "out").decision.compute().tolist() == list(learner.decide(frame))


def make_worker_shutdown_hook(trigger_path):
    """Returns a partition function that closes the first worker to call it after trigger_path is created."""

    def close_worker_if_triggered(partition):
        with contextlib.suppress(FileNotFoundError):
            os.remove(trigger_path)
            worker = get_worker()
            worker.loop.add_callback(worker.close, executor_wait=False)
        return partition

    return close_worker_if_triggered


def test_cluster_results_are_unchanged_by_a_worker_failure(frame, tmp_path):
    pool = pd.DataFrame(np.random.default_rng(0).normal(size=(9000, 2)), columns=["a", "b"])
    learner = Learner(problems.Regression(), model="linear")
    learner.teach(pool[:30], pool.a[:30].abs().to_numpy())
    expected = pickle.loads(pickle.dumps(learner)).pick(pool, 10)
    trigger_path = tmp_path / "trigger"
    partitioned_pool = dd.from_pandas(pool, npartitions=4).map_partitions(
        make_worker_shutdown_hook(str(trigger_path)), meta=pool[:0]
    )
    cluster_options = {
        "host": "127.0.0.1",
        "protocol": "tcp://",
        "dashboard_address": None,
        "local_directory": tmp_path,
    }
    with Client(n_workers=2, threads_per_worker=1, processes=False, **cluster_options) as client:
        compare_options = {"label": "label", "model": "linear", "seeds": 3}
        assert (
            askwhen.compare(frame, client=client, **compare_options).to_dict()
            == askwhen.compare(frame, **compare_options).to_dict()
        )
        assert np.array_equal(learner.decide(partitioned_pool).compute().decision, learner.decide(pool).decision)
        trigger_path.touch()
        assert list(learner.pick(partitioned_pool, 10)) == list(expected)
        assert not trigger_path.exists()
