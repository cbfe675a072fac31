"""Tests of --cascade combined with --budget or --price."""

import pytest
import tables


@pytest.fixture
def replay_query_mask(askwhen, tmp_path):
    """Returns a function that replays 400 classification rows and returns whether each row was queried."""
    tables.write_csv(tmp_path / "data.csv", tables.make_class_rows(400))

    def run_replay(options):
        askwhen("replay", "data.csv", "--label", "label", "--log", "log.csv", *options.split())
        return [step["asked"] == "1" for step in tables.read_csv(tmp_path / "log.csv")]

    return run_replay


def test_cascade_front_loads_a_count_budget_without_exceeding_it(replay_query_mask):
    default_mask, cascade_mask = replay_query_mask("--budget 80"), replay_query_mask("--budget 80 --cascade")
    assert sum(default_mask) == sum(cascade_mask) == 80
    assert sum(default_mask[:100]) <= 30 < sum(cascade_mask[:100])


def test_cascade_queries_when_the_loss_reduction_on_the_item_exceeds_the_price(replay_query_mask):
    # Beyond the horizon, a label reduces the loss of its own item only.
    options = "--price 0.2 --horizon 20"
    assert sum(replay_query_mask(f"{options} --cascade")[20:]) > 2 * sum(replay_query_mask(options)[20:])
