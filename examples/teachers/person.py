"""An interactive teacher that prompts for each label on the terminal.

    askwhen run study.db items.csv --timeout 0 --teacher 'python3 person.py yes no' > decisions.csv

Positional arguments restrict the label to those classes. With --numbers N, the label is a list of N numbers.
"""

import argparse
import json
import math
import sys


def sanitize_terminal_text(value: object) -> str:
    """Returns value as a string, with each non-printable character replaced by a space."""
    return "".join(character if character.isprintable() else " " for character in str("" if value is None else value))


def parse_label(text: str, classes: list[str], value_count: int | None) -> str | list[float]:
    if value_count:
        numbers = [float(token) for token in text.split()]
        if len(numbers) != value_count or not all(map(math.isfinite, numbers)):
            raise ValueError(f"give {value_count} number(s), with spaces between them")
        return numbers
    if not text or (classes and text not in classes):
        raise ValueError("give one of: " + ", ".join(classes) if classes else "give a class")
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("classes", nargs="*")
    parser.add_argument("--numbers", type=int, metavar="N")
    options = parser.parse_args()
    # stdin and stdout carry the teacher protocol, so the prompts use /dev/tty.
    with open("/dev/tty") as terminal_input, open("/dev/tty", "w") as terminal_output:
        for line in sys.stdin.buffer:
            query = json.loads(line)
            print(f"\n\nTicket {query['ticket']}", file=terminal_output)
            for name, value in query["item"].items():
                print(f"  {sanitize_terminal_text(name)}: {sanitize_terminal_text(value)}", file=terminal_output)
            while True:
                print("Label (Ctrl-C stops): ", end="", file=terminal_output, flush=True)
                if not (input_line := terminal_input.readline()):
                    return
                try:
                    label = parse_label(input_line.strip(), options.classes, options.numbers)
                    break
                except ValueError as error:
                    print(error, file=terminal_output)
            print(json.dumps({"ticket": query["ticket"], "label": label}), flush=True)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
