"""Checks that every #include in the library, the command and the bindings follows the layer dependencies."""

import argparse
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

# A layer may include itself, the layers listed for it and, transitively, their dependencies. Each layer is a directory
# of src/, except for the top-level directories in FRONT_END_LAYERS.
LAYER_DEPENDENCIES = {
    "base": [],
    "math": ["base"],
    "problem": ["math"],
    "features": ["math"],
    "model": ["problem", "features"],
    "rule": ["model"],
    "goal": ["rule"],
    "learner": ["goal"],
    "table": ["base"],
    "config": ["learner", "table"],
    "store": ["config"],
    "session": ["store"],
    "study": ["config"],
    "report": ["session", "study"],
    "cli": ["session", "report"],
    "python": ["session", "report"],
}
FRONT_END_LAYERS = ("cli", "python")

# The headers of include/askwhen that belong to each layer.
PUBLIC_HEADERS = {
    "base": ["archive.h", "error.h", "item.h", "matrix.h", "settings.h"],
    "problem": ["problem.h"],
    "model": ["model.h", "posterior.h"],
    "rule": ["iwal.h", "rule.h"],
    "goal": ["goal.h"],
    "learner": ["dataset.h", "decision_table.h", "learner.h"],
    "table": ["table.h"],
    "config": ["registry.h", "task.h"],
    "store": ["state.h"],
    "session": ["pick_parts.h", "picker.h", "row_key.h"],
    "study": ["compare.h", "compare_parts.h", "treatment.h"],
}

INCLUDE_PATTERN = re.compile(r'\s*#\s*include\s*(?:"(?P<quoted>[^"]+)"|<(?P<angled>[^>]+)>)')
# The name of a C++ standard library header has no directory and no extension.
STANDARD_HEADER_PATTERN = re.compile(r"[a-z_]+")


@cache
def compute_allowed_layers(layer: str) -> frozenset[str]:
    return frozenset({layer}).union(*map(compute_allowed_layers, LAYER_DEPENDENCIES[layer]))


def is_public_header(path: Path) -> bool:
    return path.is_relative_to("include/askwhen")


def find_layer(path: Path) -> str | None:
    """Returns the layer of `path`, which is relative to the project root, or None if it is not assigned to one."""
    if is_public_header(path):
        name = path.relative_to("include/askwhen").as_posix()
        return next((layer for layer, headers in PUBLIC_HEADERS.items() if name in headers), None)
    if path.parts[0] == "src":
        return path.parts[1] if path.parts[1] in LAYER_DEPENDENCIES.keys() - FRONT_END_LAYERS else None
    return path.parts[0] if path.parts[0] in FRONT_END_LAYERS else None


def resolve_include(root: Path, source: Path, name: str, is_quoted: bool) -> Path | None:
    """Returns the project file that `source` includes as `name`, relative to `root`, or None if there is none."""
    search_directories = [source.parent] if is_quoted else []
    for directory in [*search_directories, Path("include"), Path("src")]:
        candidate = (root / directory / name).resolve()
        if candidate.is_file() and candidate.is_relative_to(root):
            return candidate.relative_to(root)
    return None


def find_file_violations(root: Path, source: Path) -> Iterator[str]:
    layer = find_layer(source)
    if layer is None:
        yield f"{source}: the file is not assigned to a layer in tools/check_layers.py"
        return
    for line_number, line in enumerate((root / source).read_text(encoding="utf-8").splitlines(), 1):
        if not (match := INCLUDE_PATTERN.match(line)):
            continue
        name = match["quoted"] or match["angled"]
        location = f"{source}:{line_number}"
        header = resolve_include(root, source, name, is_quoted=match["quoted"] is not None)
        is_exportable = is_public_header(header) if header else STANDARD_HEADER_PATTERN.fullmatch(name)
        if is_public_header(source) and not is_exportable:
            yield f"{location}: a public header may include only public and standard library headers, not {name}"
        elif header and (header_layer := find_layer(header)) not in compute_allowed_layers(layer):
            yield f"{location}: layer {layer} may not include {name} (layer {header_layer or 'unassigned'})"


def find_violations(root: Path) -> Iterator[str]:
    for directory in ("include", "src", *FRONT_END_LAYERS):
        for path in sorted((root / directory).rglob("*")):
            if path.suffix in (".h", ".cpp"):
                yield from find_file_violations(root, path.relative_to(root))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, nargs="?", default=Path(__file__).parents[1], help="the project root")
    violations = list(find_violations(parser.parse_args().root.resolve()))
    print(*violations, f"Layering violations: {len(violations)}", sep="\n")
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
