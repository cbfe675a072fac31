"""`python -m askwhen` executes the native command that is installed with this package."""

import os
import sys
from importlib.metadata import files


def main() -> None:
    """Replaces this process with the askwhen command, and passes on the arguments."""
    executable = next(file for file in files("askwhen") or [] if file.name == "askwhen")
    os.execv(executable.locate(), ["askwhen", *sys.argv[1:]])


if __name__ == "__main__":
    main()
