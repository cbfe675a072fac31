"""Writes the HTML reference of the importable askwhen package. Any warning from pdoc is an error."""

import argparse
import pkgutil
import warnings
from pathlib import Path

import askwhen
import pdoc


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    output_directory = parser.parse_args().output_directory
    # pdoc follows __all__, which omits the modules that import optional dependencies.
    submodules = [module.name for module in pkgutil.iter_modules(askwhen.__path__) if not module.name.startswith("_")]
    warnings.filterwarnings("error", module=r"pdoc\b")
    pdoc.pdoc(
        "askwhen",
        *(f"askwhen.{name}" for name in submodules if name not in askwhen.__all__),
        output_directory=output_directory,
    )


if __name__ == "__main__":
    main()
