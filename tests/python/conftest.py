import subprocess

import pytest
from binary import BINARY


@pytest.fixture
def askwhen(tmp_path):
    """Returns a function that runs the binary in tmp_path and asserts exit status 0 unless check is false."""

    def run_command(*args, check=True, input=None):
        result = subprocess.run(
            [BINARY, *map(str, args)], cwd=tmp_path, input=input or "", capture_output=True, encoding="utf-8"
        )
        # A sanitizer report fails the test even when a nonzero exit status is expected.
        assert "Sanitizer" not in result.stderr, result.stderr
        assert not check or result.returncode == 0, f"exit status {result.returncode}\n{result.stderr}"
        return result

    return run_command
