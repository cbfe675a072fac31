"""Writes the manual's synthetic data files to samples/ or to the directory in argv[1]. Needs no dependencies."""

import csv
import random
import sys
from pathlib import Path

Row = dict[str, object]

INTENT_TEMPLATES = {
    "delivery": ["where is my {}", "my {} has not arrived", "can I track the {}", "the courier lost my {}"],
    "refund": ["I want my money back for the {}", "please refund the {}", "I was charged twice for a {}"],
    "damage": ["the {} came broken", "my {} arrived with a crack", "there is a dent in the {}"],
    "account": ["I cannot log in to order a {}", "reset my password so I can buy the {}"],
    "advice": ["which {} would you recommend", "does the {} come in blue"],
}
PRODUCTS = ["kettle", "lamp", "desk", "mirror", "printer", "chair", "radio", "vase", "monitor", "toaster"]
PREFIXES = ["", "", "hello, ", "hi, ", "urgent: ", "good morning, ", "sorry to write again, but "]
SUFFIXES = ["", "", ", thanks", ", please help", ", it was a gift", ", I ordered on Monday", ", order {}"]


def make_parcel_row(row_id: int, rng: random.Random) -> Row:
    """Returns the features of a parcel and the shipping cost of each of four carriers."""
    region = rng.choice(["north", "south", "islands"])
    weight, distance = round(rng.uniform(0.5, 20), 1), rng.randint(10, 600)
    needs_ferry = region == "islands"
    costs = {
        "c_van": 10 + 0.10 * distance + 0.3 * weight + 25 * needs_ferry,
        "c_rail": 28 + 0.02 * distance + 0.5 * weight + 30 * needs_ferry,
        "c_post": 4 + 0.02 * distance + 0.2 * weight**2 + 5 * needs_ferry,
        "c_air": 35 + 0.01 * distance + 1.2 * weight,
    }
    noisy_costs = {name: round(cost * rng.gauss(1, 0.05), 2) for name, cost in costs.items()}
    return {"parcel": f"P{row_id}", "region": region, "weight": weight, "distance": distance, **noisy_costs}


def make_message_row(row_id: int, rng: random.Random) -> Row:
    """Returns a customer message and its intent. With probability 0.05 two intents are drawn, and one is the label."""
    intents = rng.choices(list(INTENT_TEMPLATES), [8, 5, 3, 2, 1], k=2 if rng.random() < 0.05 else 1)
    body = " and ".join(rng.choice(INTENT_TEMPLATES[intent]).format(rng.choice(PRODUCTS)) for intent in intents)
    text = rng.choice(PREFIXES) + body + rng.choice(SUFFIXES).format(rng.randint(1000, 9999))
    return {"number": row_id, "text": text, "intent": rng.choice(intents)}


def write_csv(path: Path, rows: list[Row], column_count: int | None = None) -> None:
    with path.open("w", newline="") as output:
        writer = csv.DictWriter(output, list(rows[0])[:column_count], extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def main(output_directory: Path) -> None:
    rng = random.Random(0)
    output_directory.mkdir(exist_ok=True)
    write_csv(output_directory / "parcels.csv", [make_parcel_row(row_id, rng) for row_id in range(1, 601)])
    write_csv(
        output_directory / "new-parcels.csv",
        [make_parcel_row(row_id, rng) for row_id in range(601, 606)],
        column_count=4,
    )
    write_csv(output_directory / "messages.csv", [make_message_row(row_id, rng) for row_id in range(1, 2001)])
    inbox_rows = [make_message_row(row_id, rng) for row_id in range(2001, 3001)]
    write_csv(output_directory / "inbox.csv", inbox_rows, column_count=2)
    write_csv(output_directory / "answers.csv", inbox_rows)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "samples"))
