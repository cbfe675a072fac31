"""River's own estimator checks, on a short stream."""

import random

import pytest
from askwhen.river import ActiveClassifier
from river import checks, datasets

# These features have names that differ in one character.
STREAM = list(datasets.ImageSegments().take(20))


@pytest.mark.parametrize(
    "check",
    {check.__name__: check for check in checks.yield_checks(ActiveClassifier())}.values(),
    ids=lambda check: check.__name__,
)
def test_river_check_passes(check):
    random.seed(0)
    # The memory check needs its own long stream.
    uses_short_stream = "dataset" in getattr(check, "keywords", {}) and check.__name__ != "check_bounded_memory_growth"
    check(ActiveClassifier(settings={"model": "linear"}), **({"dataset": STREAM} if uses_short_stream else {}))


def test_feature_that_the_first_item_lacks_is_learned():
    model = ActiveClassifier(settings={"model": "linear"})
    model.learn_one({"a": 0.0}, False)
    for k in range(20):
        model.learn_one({"a": 0.0, "b": k % 2 - 0.5}, k % 2 == 1)
    assert [model.predict_one({"b": b}) for b in (-0.5, 0.5)] == [False, True]
