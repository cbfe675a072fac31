"""The default model and rule on a long, high-dimensional stream. Takes minutes, so it runs only on request."""

import resource
from collections.abc import Iterator

from bench.harness import Result, drive

ITEM_COUNT, MAX_SECONDS = 1_000_000, 15 * 60


def results() -> Iterator[Result]:
    seconds, error_counts, label_counts = drive("scale", {}, item_count=ITEM_COUNT)["segment_metrics"].T
    peak_megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    segment_length = ITEM_COUNT / len(seconds)
    durations = ", ".join(f"{duration:.0f}" for duration in seconds)
    error_rates = ", ".join(f"{100 * error_count / segment_length:.1f}" for error_count in error_counts)
    note = f"Peak {peak_megabytes:.0f} MB. By tenths of the stream, seconds: {durations}; "
    note += f"error rate in %: {error_rates}"
    title = f"{ITEM_COUNT:,} items, {label_counts[-1]:,.0f} labels, 100 features"
    yield Result(title, "A limit of 15 minutes", "items", ITEM_COUNT / seconds.sum(), ITEM_COUNT / MAX_SECONDS, 1, note)
