import json


def test_demo_prints_the_label_savings_and_writes_a_self_contained_report(askwhen, tmp_path):
    text = " ".join(askwhen("demo", "--seeds", 2).stdout.split())
    assert "Against following up everyone, askwhen saved" in text
    assert "random labelling" in text
    assert "Each of 2 trials" in text
    assert [path.name for path in tmp_path.iterdir()] == ["askwhen-demo.html"]
    page = (tmp_path / "askwhen-demo.html").read_text(encoding="utf-8")
    assert "<svg" in page
    assert not any(external_reference in page for external_reference in ("<script", "http:", "https:", "src=", "href="))


def test_demo_reduces_the_loss_with_ten_percent_of_the_labels(askwhen, tmp_path):
    result = json.loads(askwhen("demo", "--json", "--seeds", 3, "--seed", 1, "--report", "custom.html").stdout)
    final_score = result["contenders"][0]["end"]
    assert final_score["labels"] <= result["training_rows"] / 10
    assert final_score["loss"]["high"] < result["untaught"]["mean"] / 4
    assert result["baseline"]["scores"][-1]["labels"] == result["training_rows"]
    assert [path.name for path in tmp_path.iterdir()] == ["custom.html"]
