import collections
import html
import json
import re

import pytest
import tables

TASK_ARGS = ("data.csv", "--label", "label", "--model", "linear")
BUDGET_SECTION, FEATURES_SECTION, TIES_SECTION, SAVINGS_SECTION = (
    "Where the budget went",
    "Which features matter",
    "How close decisions are to a tie",
    "What more labels would save",
)


class ReportPage:
    def __init__(self, path):
        text = path.read_text(encoding="utf-8")
        assert not re.search(r"\b(nan|inf)\b", text)
        self.headline = html.unescape(re.search("<h1>(.*)</h1>", text)[1])
        self.sections = dict(part.split("</h2>") for part in text.split("<h2>")[1:])

    def parse_bars(self, section):
        return dict(re.findall(r"<span>([^<]*)</span><svg.*?</svg><small>([^<]*)</small>", self.sections[section]))


@pytest.fixture
def report(askwhen, tmp_path):
    tables.write_csv(tmp_path / "data.csv", tables.make_class_rows(600))

    def run_with_report(*args):
        output = askwhen(*args, "--json", "--report", "page.html").stdout
        assert output == askwhen(*args, "--json").stdout
        return ReportPage(tmp_path / "page.html"), json.loads(output)

    return run_with_report


def test_compare_report_ranks_features_and_shows_the_loss_reduction_from_more_labels(report):
    page, result = report("compare", *TASK_ARGS, "--seeds", 3, "--rule", "margin")
    assert page.headline == result["headline"]
    assert {BUDGET_SECTION, TIES_SECTION} < set(page.sections)
    assert next(iter(page.parse_bars(FEATURES_SECTION))) == "x"
    last_score = result["baseline"]["scores"][-1]
    loss_before, loss_after = re.search(
        r"from 45 to 360 labels .* from ([\d.]+) to ([\d.]+)", page.sections[SAVINGS_SECTION]
    ).groups()
    assert float(loss_before) == pytest.approx(result["baseline"]["end"]["loss"]["mean"], rel=0.01)
    assert float(loss_after) == pytest.approx(last_score["loss"]["mean"], rel=0.01)


def test_status_report_counts_queried_labels_and_excludes_imported_labels(askwhen, report, tmp_path):
    askwhen("replay", *TASK_ARGS, "--budget", 50, "--save", "s.db")
    label_counts = collections.Counter(
        row["label"] for row in tables.parse_json_lines(askwhen("export", "s.db", "--json").stdout)
    )
    tables.write_csv(tmp_path / "history.csv", [{**row, "label": "old"} for row in tables.make_class_rows(5, seed=1)])
    askwhen("teach", "s.db", "history.csv")
    page, status = report("status", "s.db")
    percentages = {name: float(percentage.rstrip("%")) for name, percentage in page.parse_bars(BUDGET_SECTION).items()}
    assert percentages == pytest.approx(
        {name: 100 * label_count / label_counts.total() for name, label_count in label_counts.items()}, abs=0.5
    )
    assert next(iter(page.parse_bars(FEATURES_SECTION))) == "x"
    assert float(page.parse_bars(SAVINGS_SECTION)["100 more labels"]) == pytest.approx(
        status["expected_saving"]["loss"], rel=0.01
    )
    assert all("not a random sample" in page.sections[name] for name in (FEATURES_SECTION, TIES_SECTION))


def test_status_report_plots_the_loss_estimate_and_bound_of_a_cascade(askwhen, report):
    askwhen("replay", *TASK_ARGS, "--max-loss", "10%", "--save", "s.db")
    page, status = report("status", "s.db")
    assert f"{status['calls']} calls for 600 items" in page.headline
    bars = {name: float(value) for name, value in page.parse_bars("The bound against the limit").items()}
    assert bars == pytest.approx({"estimate": status["served_loss"], "bound": status["bound"]}, rel=0.01)


@pytest.mark.parametrize("label_count", [0, 1])
def test_status_report_with_too_few_labels_omits_empty_sections(askwhen, report, tmp_path, label_count):
    askwhen("init", "s.db", *TASK_ARGS)
    if label_count:
        tables.write_csv(tmp_path / "history.csv", tables.make_class_rows(label_count))
        askwhen("teach", "s.db", "history.csv")
    page, _ = report("status", "s.db")
    assert "be told" in page.headline
    assert not {BUDGET_SECTION, FEATURES_SECTION, TIES_SECTION, SAVINGS_SECTION} & set(page.sections)
