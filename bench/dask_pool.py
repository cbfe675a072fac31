"""Compares decide and pick on two Dask workers with one process: python bench/dask_pool.py DIRECTORY [ROW_COUNT]"""

import os
import pickle
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import askwhen
import askwhen.dask
import numpy as np
import pandas as pd
from distributed import Client

PARTITION_COUNT, LABEL_COUNT, BATCH_SIZE = 20, 50, 100
FEATURE_NAMES = ["a", "b", "c", "d"]


def run_timed(name: str, function: Callable[[], Any]) -> Any:
    start_time = time.perf_counter()
    result = function()
    print(f"{name}: {time.perf_counter() - start_time:.1f} s", flush=True)
    return result


def start_worker_killer(client: Client, task_name: str) -> threading.Thread:
    """Starts a thread that kills a worker while it runs a task_name task, after at least one such task has finished."""
    pids = client.run(os.getpid)

    def find_busy_workers(dask_scheduler: Any) -> list[str]:
        tasks = [state for state in dask_scheduler.tasks.values() if task_name in str(state.key)]
        has_results = any(state.state == "memory" for state in tasks)
        return [state.processing_on.address for state in tasks if state.processing_on and has_results]

    def kill_busy_worker() -> None:
        while not (addresses := client.run_on_scheduler(find_busy_workers)):
            time.sleep(0.05)
        os.kill(pids[addresses[0]], signal.SIGKILL)
        print(f"killed a worker during {task_name}", flush=True)

    thread = threading.Thread(target=kill_busy_worker, daemon=True)
    thread.start()
    return thread


def main(directory: Path, row_count: int) -> None:
    rng = np.random.default_rng(0)
    pool = pd.DataFrame(rng.normal(size=(row_count, len(FEATURE_NAMES))), columns=FEATURE_NAMES)
    for k in range(PARTITION_COUNT):
        pool[row_count * k // PARTITION_COUNT : row_count * (k + 1) // PARTITION_COUNT].to_parquet(
            directory / f"{k:02}.parquet", index=False
        )
    learner = askwhen.Learner(askwhen.problems.Regression())
    learner.teach(pool[:LABEL_COUNT], (np.sin(pool.a) + pool.b * pool.c)[:LABEL_COUNT].to_numpy())
    pickled_learner = pickle.dumps(learner)
    expected_decisions = run_timed("decide, one process", lambda: learner.decide(pool).decision)
    expected_batch = run_timed("pick, one process", lambda: list(pickle.loads(pickled_learner).pick(pool, BATCH_SIZE)))

    cluster_options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": directory.parent}
    with Client(n_workers=2, threads_per_worker=1, **cluster_options) as client:
        for inject_faults in (False, True):
            client.wait_for_workers(2)
            killer_threads = [start_worker_killer(client, "decide_part")] if inject_faults else []
            distributed_result = run_timed(
                "decide, two workers", lambda: askwhen.dask.decide(learner, directory).compute()
            )
            assert np.array_equal(distributed_result.decision, expected_decisions)
            client.wait_for_workers(2)
            killer_threads += [start_worker_killer(client, "shortlist")] if inject_faults else []
            picks = run_timed(
                "pick, two workers", lambda: askwhen.dask.pick(pickle.loads(pickled_learner), directory, BATCH_SIZE)
            )
            assert list(picks) == expected_batch
            assert not any(thread.is_alive() for thread in killer_threads), "no worker was killed"
            print("the decisions and the batch are equal", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=sys.argv[1]) as temporary_directory:
        main(Path(temporary_directory), int(sys.argv[2]) if len(sys.argv) > 2 else 5_000_000)
