"""One state for each model and rule, and the properties that a later version must preserve."""

import json
from dataclasses import dataclass

import tables

COST_COLUMNS = ["c_a", "c_b", "c_c"]
HELD_OUT_COUNT = 400
BUDGET = {"budget": "20%"}
# Each predictor has a row for the intercept, x and z, and a column for each cost.
CANDIDATES = [[[0, 0, offset], [slope, -slope, 0], [0, 0, 0]] for slope in (-2, 0, 1, 2) for offset in (-1, 0.5, 1.5)]


@dataclass(frozen=True)
class StateCase:
    name: str
    kind: str
    options: dict
    is_crashed: bool = False
    item_count: int = 500
    history_count: int = 3


CASES = [
    StateCase("auto-value", "choose", {"budget": 90, "horizon": 600}),
    StateCase("auto-value-crashed", "classification", BUDGET, is_crashed=True),
    StateCase("auto-taught", "classification", {}, item_count=0, history_count=40),
    StateCase("auto-price", "choose", {"price": 0.05, "horizon": 2000}),
    StateCase("auto-margin", "classification", {"rule": "margin", **BUDGET}),
    StateCase("auto-certified", "classification", {"max_loss": 0.2, "per": "class"}),
    StateCase("linear-certified", "choose", {"model": "linear", "max_loss": 0.3, "loss_cap": 2, "context": "site"}),
    StateCase("linear-certified-crashed", "classification", {"model": "linear", "max_loss": 0.2}, is_crashed=True),
    StateCase("linear-value", "choose", {"model": "linear", **BUDGET}),
    StateCase("linear-always", "regression", {"model": "linear", "rule": "always"}),
    StateCase("linear-random", "classification", {"loss": "logistic", "rule": "random", **BUDGET}),
    StateCase("linear-iwal", "choose", {"loss": "spo+", "rule": "iwal", **BUDGET}),
    StateCase("linear-iwal-direction", "choose", {"model": "linear", "rule": "iwal-direction", **BUDGET}),
    StateCase("linear-iwal-density", "regression", {"loss": "huber", "rule": "iwal-density", **BUDGET}),
    StateCase("linear-ledger", "regression", {"break_even": True, "context": "site"}),
    StateCase("integer-iwal", "choose", {"model": "integer", **BUDGET}),
    StateCase("finite-iwal", "choose", {"model": "finite", "candidates": CANDIDATES, "slack": 0.02, "floor": 0.1}),
    StateCase("ogd-random", "regression", {"model": "ogd", **BUDGET}),
    StateCase("ogd-epoch", "classification", {"rule": "epoch", "first_epoch": 60, "diameter": 0.1, "context": "site"}),
]


def make_examples(case, count, seed):
    """Returns (item, label) pairs for the case's problem."""
    feature_names = ["x", "z"] if case.options.get("model") in ("integer", "finite") else ["x", "z", "site"]
    examples = []
    for row in tables.make_cost_rows(count, seed):
        costs = [row[name] for name in COST_COLUMNS]
        label = {"choose": costs, "regression": costs[2], "classification": min(COST_COLUMNS, key=row.get)}[case.kind]
        examples.append(({name: row[name] for name in feature_names}, label))
    return examples


def read_contents(run_command, state_path):
    """Returns the command output for a state, excluding values that depend on its predictions."""
    status = json.loads(run_command("status", state_path, "--json"))
    # Without a stream, the forecast comes from the last pick, and does not depend on the refitted model.
    if status["items"] > 0:
        del status["expected_saving"]
    return {
        "status": status,
        "labels": run_command("export", state_path),
        "replaced_labels": run_command("export", state_path, "--replaced"),
        "pending_tickets": run_command("pick", state_path, "--pending"),
    }


def compute_held_out_losses(run_command, case, state_path):
    """Returns the loss of the state's decision for each held-out item."""
    examples = make_examples(case, HELD_OUT_COUNT, seed=1)
    items_path = state_path.with_name("held_out.csv")
    tables.write_csv(items_path, [item for item, _ in examples])
    outputs = tables.parse_json_lines(run_command("decide", state_path, items_path, "--json"))

    def compute_loss(decision, label):
        if case.kind == "choose":
            return label[COST_COLUMNS.index(decision)] - min(label)
        return (decision - label) ** 2 if case.kind == "regression" else float(decision != label)

    return [compute_loss(output["decision"], label) for output, (_, label) in zip(outputs, examples, strict=True)]
