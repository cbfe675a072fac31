"""Throughput of prediction plus the query decision, with the default model and rule and a fixed training set."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from skactiveml.classifier import ParzenWindowClassifier
from skactiveml.stream import Split, VariableUncertainty

from bench.harness import Result, drive, measure_min_cpu_seconds

ROW_COUNT, FEATURE_COUNT, LABEL_COUNT = 10_000, 20, 200
PEER_ROW_COUNT = 500


def results() -> Iterator[Result]:
    rng = np.random.default_rng(135)
    features = rng.normal(size=(ROW_COUNT, FEATURE_COUNT))
    classes = (features @ rng.normal(size=FEATURE_COUNT) + rng.normal(size=ROW_COUNT) > 0).astype(int)
    driver_outputs = drive("scoring", {}, features=features, classes=classes, label_count=LABEL_COUNT)
    classifier = ParzenWindowClassifier(classes=[0, 1], random_state=0).fit(
        features[:LABEL_COUNT], classes[:LABEL_COUNT]
    )

    def run_peer(strategy_class: type[Split | VariableUncertainty], batch_size: int) -> None:
        strategy = strategy_class(budget=0.1, random_state=0)
        for offset in range(0, PEER_ROW_COUNT, batch_size):
            items = features[offset : offset + batch_size]
            strategy.update(items, strategy.query(items, clf=classifier))

    error_rate = driver_outputs["error_count"].item() / ROW_COUNT
    peer_error_rate = np.mean(classifier.predict(features) != classes)
    error_note = f"Error rate {error_rate:.1%} against {peer_error_rate:.1%}"
    latencies_ms = 1000 * driver_outputs["answer_latencies"]
    latency_note = f"Taking each of {len(latencies_ms):,} labels: "
    latency_note += f"median {np.median(latencies_ms):.2g} ms, mean {latencies_ms.mean():.2g} ms"
    for batch_size, mode_name, target, note in (
        (1, "one at a time", 50, error_note),
        (100, "batches of 100", 2, latency_note),
    ):
        seconds = min(
            measure_min_cpu_seconds(partial(run_peer, strategy_class, batch_size))
            for strategy_class in (Split, VariableUncertainty)
        )
        title = f"Scoring, {FEATURE_COUNT} features, {LABEL_COUNT} labels held"
        our_rate = ROW_COUNT / driver_outputs["seconds"].item()
        yield Result(title, f"scikit-activeml, {mode_name}", "items", our_rate, PEER_ROW_COUNT / seconds, target, note)
