import json
import math
from statistics import linear_regression, mean

import pytest


def compute_mean_regret(metrics, rule):
    curve = next(curve for curve in metrics["rules"]["contenders"] if curve["name"] == rule)
    return mean(score["loss"]["mean"] for score in curve["scores"] if score["labels"] % 5 == 0)


def test_treatment_verdicts_and_slopes_are_consistent_with_the_trials(askwhen, tmp_path):
    result = json.loads(askwhen("reproduce", "treatment", "--trials", 2, "--json", "--report", "r.html").stdout)

    for metrics in (result["integer"], result["ridge"]):
        for claim, baseline_rule in zip(metrics["claims"][:2], ("always", "margin"), strict=True):
            difference = claim["difference"]
            assert difference["mean"] == pytest.approx(
                compute_mean_regret(metrics, "iwal") - compute_mean_regret(metrics, baseline_rule)
            )
            assert (claim["verdict"] == "holds") == (difference["high"] < 0)
            assert (claim["verdict"] == "does not hold") == (difference["low"] > 0)
        assert [score["labels"] for score in metrics["losses"]["spo+"]] == [35, 36, 37]
        # Two trials are equidistant from their mean, so the confidence interval of the dispersion has zero width.
        dispersion_claim = metrics["claims"][-1]
        assert dispersion_claim["difference"]["low"] == pytest.approx(dispersion_claim["difference"]["high"])
        assert dispersion_claim["verdict"] == "cannot tell"
    max_slack_result, *_, min_slack_result = result["slacks"]
    assert max_slack_result["floor_binds"]["mean"] < min_slack_result["floor_binds"]["mean"] <= 1

    assert len(result["rates"]) == 15
    for rates in result["rates"]:
        for growth in (rates["risk"], rates["labels"]):
            means = [value["mean"] for value in growth["values"]]
            if 0 in means:
                assert (growth["slope"], growth["zero_at"]) == (None, rates["items"][means.index(0)])
            else:
                fit = linear_regression(
                    [math.log(item_count) for item_count in rates["items"]],
                    [math.log(mean_value) for mean_value in means],
                )
                assert growth["slope"] == pytest.approx(fit.slope, abs=1e-9)

    all_doses_losses, ratio_imputation_losses, model_imputation_losses = (
        strategy["score"]["trials"] for strategy in result["follow_ups"]
    )
    assert ratio_imputation_losses == all_doses_losses != model_imputation_losses

    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert all(substring in page for substring in ("<svg", "Figure 1", "Figure 2", "Figure 3", "1 : 4 : 5"))


def test_abstention_metrics_are_mutually_consistent(askwhen, tmp_path):
    arguments = ("reproduce", "abstention", "--trials", 2, "--epochs", 5, "--json")
    output = askwhen(*arguments, "--report", "r.html").stdout
    assert output == askwhen(*arguments, "--threads", 1).stdout

    for stream in json.loads(output)["streams"]:
        epochs = stream["epochs"]
        assert [epoch["items"] for epoch in epochs] == [1024, 2048, 4096, 8192, 16384]
        variance = sum(weight * noise**2 for weight, noise in zip(stream["shares"], stream["noise"], strict=True))
        assert epochs[-1]["competitor_loss"]["mean"] == pytest.approx(16384 * variance, rel=0.1)
        # In the first five epochs, the epoch rule queries every item, so its served loss is zero.
        for epoch in epochs:
            assert epoch["epoch"]["calls"]["mean"] == epoch["items"] > epoch["ledger"]["calls"]["mean"]
            assert epoch["epoch"]["regret"]["mean"] == pytest.approx(-epoch["competitor_loss"]["mean"])
            excess = epoch["items"] / epoch["benchmark_calls"]["mean"] - 1
            assert epoch["epoch"]["excess"]["mean"] == pytest.approx(excess, rel=0.05)
        assert stream["decay"] is None
        assert [claim["verdict"] for claim in stream["claims"][1:3]] == ["does not hold", "cannot tell"]
        call_difference = sum(epoch["ledger"]["calls"]["mean"] - epoch["benchmark_calls"]["mean"] for epoch in epochs)
        assert stream["claims"][-1]["difference"]["mean"] == pytest.approx(call_difference)

    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert all(substring in page for substring in ("<svg", "ledger", "--epochs"))


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["surgery"], "treatment"),
        ([], "EXPERIMENT"),
        (["treatment", "--trials", 1], "--trials"),
        (["treatment", "--epochs", 3], "--epochs"),
        (["abstention", "--epochs", 0], "from 1 to 20"),
    ],
)
def test_usage_error_identifies_the_invalid_argument(askwhen, arguments, expected_message):
    result = askwhen("reproduce", *arguments, check=False)
    assert result.returncode == 2
    assert expected_message in result.stderr
