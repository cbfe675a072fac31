"""Path of the askwhen binary under test. The ASKWHEN environment variable overrides the default."""

import os
from pathlib import Path

BINARY = Path(os.environ.get("ASKWHEN") or Path(__file__).parents[2] / "build" / "release" / "askwhen").absolute()
