"""Deterministic test tables, and CSV and JSON Lines helpers."""

import csv
import json
import random


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def parse_json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def make_cost_rows(row_count, seed=0):
    """Returns rows with features x, z and site and three costs. c_a is minimal for low x, and c_b for high x."""
    rng = random.Random(seed)
    table = []
    for _ in range(row_count):
        x, z, site = rng.gauss(0, 1), rng.gauss(0, 1), rng.choice(["north", "south"])
        means = {"c_a": 2 * x, "c_b": -2 * x, "c_c": 1 + z / 4 + (site == "north")}
        noisy_costs = {name: round(mean + rng.gauss(0, 0.2), 4) for name, mean in means.items()}
        table.append({"x": round(x, 4), "z": round(z, 4), "site": site, **noisy_costs})
    return table


def make_class_rows(row_count, seed=0):
    """Returns the features of make_cost_rows, labeled with the name of the minimum-cost column followed by seed."""
    table = make_cost_rows(row_count, seed)
    for row in table:
        row["label"] = f"{min((row.pop(name), name) for name in ('c_a', 'c_b', 'c_c'))[1]}{seed}"
    return table
