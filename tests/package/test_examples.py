import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT_DIRECTORY = Path(__file__).parents[2]
BASELINE_CHECKS = {
    "treatment": lambda variables: variables["regret"] < variables["fixed_dose_regret"] / 10,
    "route_planner": lambda variables: variables["regret"] < variables["fixed_route_regret"] / 2,
    "text_cascade": lambda variables: variables["agreement"] >= 0.95 and variables["call_count"] < 500,
}


@pytest.mark.parametrize("name", BASELINE_CHECKS)
def test_example_outperforms_its_baseline(name):
    assert BASELINE_CHECKS[name](runpy.run_path(str(ROOT_DIRECTORY / "examples" / f"{name}.py")))


def test_readme_example_runs_without_importing_optional_dependencies(tmp_path):
    code = re.search(r"```python\n(.*?)```", (ROOT_DIRECTORY / "README.md").read_text(), re.S)[1]
    code += "import sys; assert not {'sklearn', 'torch', 'river', 'pandas'} & set(sys.modules)"
    result = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout == "['bus' 'train']\n" and result.returncode == 0, result.stderr
