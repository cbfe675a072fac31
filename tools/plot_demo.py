"""Draws the README's plot: ./run demo --json | python3 tools/plot_demo.py > docs/demo.svg"""

import json
import math
import sys
from typing import Any

IMAGE_WIDTH, IMAGE_HEIGHT = 680, 320
PLOT_LEFT, PLOT_RIGHT, PLOT_TOP, PLOT_BOTTOM = 56, 660, 36, 272
# These mid-tone colors have sufficient contrast on both light and dark backgrounds.
AXIS_COLOR, VALUE_RULE_COLOR, RANDOM_RULE_COLOR = "#77808a", "#2f81f7", "#d9730d"
# The x axis ends at this multiple of the label budget.
X_AXIS_BUDGET_MULTIPLE = 2.25


def print_text(x: float, y: float, text: str, anchor: str = "middle", color: str = AXIS_COLOR) -> None:
    print(f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}" fill="{color}">{text}</text>')


def print_plot(demo: dict[str, Any]) -> None:
    value_rule = next(rule for rule in demo["contenders"] if rule["name"] == "value")
    budget, random_label_count = demo["budget"], value_rule["saving"]["random_labels"]
    max_label_count: float = X_AXIS_BUDGET_MULTIPLE * budget
    curves = [
        (color, [score for score in rule["scores"] if score["labels"] <= max_label_count])
        for color, rule in ((RANDOM_RULE_COLOR, demo["baseline"]), (VALUE_RULE_COLOR, value_rule))
    ]
    losses = [score["loss"] for _, scores in curves for score in scores]
    min_loss, max_loss = 0.9 * min(loss["low"] for loss in losses), 1.1 * max(loss["high"] for loss in losses)

    def compute_x(label_count: float) -> float:
        return round(PLOT_LEFT + (PLOT_RIGHT - PLOT_LEFT) * label_count / max_label_count, 1)

    def compute_y(loss: float) -> float:
        offset = (PLOT_BOTTOM - PLOT_TOP) * math.log(loss / min_loss) / math.log(max_loss / min_loss)
        return round(PLOT_BOTTOM - offset, 1)

    def format_points(scores: list[Any], statistic: str) -> str:
        return " ".join(f"{compute_x(score['labels'])},{compute_y(score['loss'][statistic])}" for score in scores)

    print('<svg xmlns="http://www.w3.org/2000/svg"', end=" ")
    print(f'width="{IMAGE_WIDTH}" viewBox="0 0 {IMAGE_WIDTH} {IMAGE_HEIGHT}"', end=" ")
    print('font-family="system-ui, sans-serif" font-size="14">')
    print_text(4, 18, f"Regret on new patients (mean of {demo['trials']} trials, with 95% intervals)", "start")
    for tick in (0.003, 0.01, 0.03, 0.1, 0.3, 1, 3):
        if min_loss <= tick <= max_loss:
            print(f'<path d="M{PLOT_LEFT} {compute_y(tick)}H{PLOT_RIGHT}" stroke="{AXIS_COLOR}" opacity=".25"/>')
            print_text(PLOT_LEFT - 8, compute_y(tick) + 5, f"{tick:g}", "end")
    print(f'<path d="M{PLOT_LEFT} {PLOT_BOTTOM}H{PLOT_RIGHT}" stroke="{AXIS_COLOR}"/>')
    for label_count in range(0, int(max_label_count) + 1, 10):
        print_text(compute_x(label_count), PLOT_BOTTOM + 19, str(label_count))
    print_text((PLOT_LEFT + PLOT_RIGHT) / 2, IMAGE_HEIGHT - 8, "Labels bought")

    for color, scores in curves:
        interval_points = f"{format_points(scores, 'high')} {format_points(scores[::-1], 'low')}"
        print(f'<polygon points="{interval_points}" fill="{color}" opacity=".15"/>')
        print(f'<polyline points="{format_points(scores, "mean")}" fill="none" stroke="{color}" stroke-width="2.5"/>')
    final_loss_y = compute_y(value_rule["end"]["loss"]["mean"])
    budget_x, random_x = compute_x(budget), compute_x(random_label_count)
    print(f'<path d="M{budget_x} {final_loss_y}H{random_x}" stroke="{AXIS_COLOR}" stroke-dasharray="4 4"/>')
    for marker_x, color in ((budget_x, VALUE_RULE_COLOR), (random_x, RANDOM_RULE_COLOR)):
        print(f'<circle cx="{marker_x}" cy="{final_loss_y}" r="5" fill="{color}"/>')
    print_text(budget_x - 4, final_loss_y + 38, f"askwhen: {budget} labels", color=VALUE_RULE_COLOR)
    print_text(random_x, final_loss_y - 36, f"at random: {random_label_count:.0f} labels", color=RANDOM_RULE_COLOR)
    print("</svg>")


if __name__ == "__main__":
    print_plot(json.load(sys.stdin))
