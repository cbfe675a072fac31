"""Imports the package from the output of `./run build`. The command fixture runs the binary of the same build."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

BUILD_DIRECTORY = Path(__file__).parents[2] / "build" / "release"
sys.path.insert(0, str(BUILD_DIRECTORY / "python"))
os.environ["PYTHONPATH"] = str(BUILD_DIRECTORY / "python")


@pytest.fixture
def command(tmp_path):
    def run_command(*args):
        result = subprocess.run(
            [BUILD_DIRECTORY / "askwhen", *map(str, args)], cwd=tmp_path, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run_command


@pytest.fixture
def frame():
    """Numeric, categorical and date columns with missing values, and a label that depends on x and site."""
    import pandas as pd

    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=300).round(4), "site": rng.choice(["north", "south"], 300)})
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, 300), "D")
    table["rooms"] = np.where(rng.random(300) < 0.1, np.nan, rng.integers(1, 5, 300))
    table["label"] = np.where(table.x + (table.site == "north") > 0.5, "high", "low")
    return table
