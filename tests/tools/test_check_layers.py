"""Runs tools/check_layers.py on small source trees."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "tools" / "check_layers.py"
EMPTY_HEADERS = (
    "cli/arguments.h",
    "include/askwhen/error.h",
    "include/askwhen/learner.h",
    "src/base/text.h",
    "src/math/random.h",
    "src/store/journal.h",
)


def run_checker(root, source_path, source_text):
    for path, text in {**dict.fromkeys(EMPTY_HEADERS, ""), source_path: source_text}.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    return subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("source_path", "header"),
    [
        ("src/math/random.cpp", '"math/random.h"'),
        ("src/math/random.cpp", "<hwy/highway.h>"),
        ("src/model/auto/kernel.cpp", '"base/text.h"'),
        ("src/store/journal.cpp", '"askwhen/learner.h"'),
        ("cli/run/run.cpp", '"../arguments.h"'),
        ("include/askwhen/model.h", '"askwhen/error.h"'),
        ("include/askwhen/model.h", "<string_view>"),
    ],
)
def test_accepts_include_of_direct_or_transitive_dependency(tmp_path, source_path, header):
    result = run_checker(tmp_path, source_path, f"#include {header}\n")
    assert (result.returncode, result.stdout) == (0, "Layering violations: 0\n")


@pytest.mark.parametrize(
    ("source_path", "header", "expected_message"),
    [
        ("src/base/text.cpp", '"math/random.h"', "layer base may not include math/random.h (layer math)"),
        ("src/base/text.cpp", "<math/random.h>", "layer base may not include math/random.h"),
        ("src/base/text.cpp", '"../math/random.h"', "layer base may not include ../math/random.h"),
        ("src/study/compare.cpp", '"store/journal.h"', "layer study may not include store/journal.h"),
        ("src/table/table.cpp", '"askwhen/learner.h"', "layer table may not include askwhen/learner.h"),
        ("python/bindings/module.cpp", '"../../cli/arguments.h"', "layer python may not include"),
        ("include/askwhen/model.h", '"askwhen/learner.h"', "layer model may not include askwhen/learner.h"),
        ("include/askwhen/model.h", '"base/text.h"', "a public header may include only"),
        ("include/askwhen/model.h", "<nlohmann/json.hpp>", "a public header may include only"),
        ("include/askwhen/model.h", "<unistd.h>", "a public header may include only"),
    ],
)
def test_rejects_forbidden_include_and_reports_its_line(tmp_path, source_path, header, expected_message):
    result = run_checker(tmp_path, source_path, f"#include <vector>\n#include {header}\n")
    assert result.returncode == 1
    assert result.stdout.startswith(f"{source_path}:2: {expected_message}")


@pytest.mark.parametrize("source_path", ["include/askwhen/extra.h", "src/extra/extra.cpp", "src/extra.cpp"])
def test_rejects_file_without_layer(tmp_path, source_path):
    result = run_checker(tmp_path, source_path, "")
    assert result.returncode == 1
    assert result.stdout.startswith(f"{source_path}: the file is not assigned to a layer")
