"""Usage: check_programs.py DIRECTORY. Checks the files of write_programs.py against their libraries' optima."""

from __future__ import annotations

import json
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from askwhen.problems import LinearProgram

# The feasibility tolerance of the libraries' solvers is 1e-6, and coefficients are at most 10.
TOLERANCE = 1e-4


def find_variable_index(name: str, path: Path) -> int | None:
    """Returns the index in `name`, or None for a library's own variable, such as the slack of a range."""
    match = re.search(r"\d+", name)
    if match is None or name.startswith("Rg"):
        return None
    # DOcplex replaces a name that the LP format forbids with x1, x2, ...
    is_renamed = path.name.endswith("docplex.lp") and re.fullmatch(r"x\d+", name) and "x0" not in path.read_text()
    return int(match[0]) - bool(is_renamed)


def solve_file(path: Path) -> dict[int | None, float]:
    """Solves for the file's own objective. The only label is variable 0, whose cost is 0."""
    names = LinearProgram(path).labels or []
    label = next(name for name in names if find_variable_index(name, path) == 0)
    solution = LinearProgram(path, [label]).solve([0])
    solution_names = [label, *(name for name in names if name != label)]
    return {find_variable_index(name, path): value for name, value in zip(solution_names, solution, strict=True)}


def is_optimal(program: dict[str, Any], solution: dict[int | None, float], optimum: float) -> bool:
    objective = program["constant"]
    for index, variable in enumerate(program["variables"]):
        # Some libraries omit a variable that is in no constraint and has no cost.
        if (value := solution.get(index)) is None:
            continue
        objective += variable["cost"] * value
        if not variable["lower"] - TOLERANCE <= value <= variable["upper"] + TOLERANCE:
            return False
        if variable["kind"] != "continuous" and value != round(value):
            return False
    for constraint in program["constraints"]:
        activity = sum(coefficient * solution[index] for index, coefficient in constraint["terms"])
        if not constraint["lower"] - TOLERANCE <= activity <= constraint["upper"] + TOLERANCE:
            return False
    return bool(abs(objective - optimum) <= TOLERANCE)


if __name__ == "__main__":
    directory = Path(sys.argv[1])
    outcome_counts: Counter[str] = Counter()
    for line in (directory / "programs.jsonl").read_text().splitlines():
        record = json.loads(line)
        for stem, library_optimum in record["optima"].items():
            for file in sorted(directory.glob(stem + ".*")):
                try:
                    outcome = "optimal" if is_optimal(record, solve_file(file), library_optimum) else "different"
                except ValueError as error:
                    outcome = "rejected"
                    print(error)
                if outcome != "optimal":
                    print(file, outcome)
                outcome_counts[outcome] += 1
    print(dict(outcome_counts))
    sys.exit(set(outcome_counts) != {"optimal"})
