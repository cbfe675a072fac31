"""Imports the askwhen package from the release build of this checkout."""

import sys

from bench.harness import BUILD_DIRECTORY

sys.path.insert(0, str(BUILD_DIRECTORY / "python"))
import askwhen  # noqa: E402

__all__ = ["askwhen"]
