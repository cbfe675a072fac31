"""Installs sections of pins.ini into the cache unless they are present, and prints their prefixes."""

import argparse
import asyncio
import configparser
import fcntl
import hashlib
import importlib.util
import multiprocessing
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

PROJECT_ROOT = Path(__file__).resolve().parents[1]
USER_CACHE_DIRECTORY = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE_DIRECTORY = Path(os.environ.get("ASKWHEN_CACHE") or USER_CACHE_DIRECTORY / "askwhen").absolute()
# pyproject.toml pins the same version for wheel builds.
RATTLER_VERSION = "0.30.2"


def read_pins(section: str) -> tuple[list[str], list[str]]:
    """Returns the conda match specs and the PyPI requirements of `section`."""
    parser = configparser.ConfigParser()
    parser.read(PROJECT_ROOT / "tools" / "pins.ini")
    if section not in parser:
        sys.exit(f"Unknown section {section!r} in tools/pins.ini. Expected one of: {', '.join(parser.sections())}.")
    versions = dict(parser[section])
    requirements = versions.pop("pypi", "").split()
    if requirements_file := versions.pop("pypi-file", None):
        lines = (PROJECT_ROOT / requirements_file).read_text().splitlines()
        requirements += [line for line in lines if line and not line.startswith("#")]
    return [name if version == "*" else f"{name} {version}.*" for name, version in versions.items()], requirements


def ensure_cache_entry(name: str, install_entry: Callable[[Path], None]) -> Path:
    """Returns the cache directory `name`. Calls `install_entry` under a file lock if the directory is incomplete."""
    directory = CACHE_DIRECTORY / name
    completion_marker = directory / "ready"
    if not completion_marker.exists():
        CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        with (CACHE_DIRECTORY / f"{name}.lock").open("w") as lock_file:
            fcntl.flock(lock_file, fcntl.LOCK_EX)
            if not completion_marker.exists():
                print(f"Installing {directory}", file=sys.stderr)
                install_entry(directory)
                completion_marker.touch()
    return directory


def run_command(*command: str | Path, cwd: Path | None = None) -> None:
    """Runs `command`, and exits with its output if it fails."""
    result = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode:
        sys.exit(f"{result.stdout}{command[0]} exited with status {result.returncode}. Check the network, and retry.")


def download_debian_pip(directory: Path) -> Path:
    """Returns a runnable pip for Debian's Python, which lacks pip. With private directories, apt needs no root."""
    (directory / "lists" / "partial").mkdir(parents=True)
    apt_command = ["apt-get", "-o", f"Dir::State::Lists={directory / 'lists'}", "-o", f"Dir::Cache={directory}"]
    run_command(*apt_command, "update")
    run_command(*apt_command, "download", "python3-pip-whl", cwd=directory)
    run_command("dpkg-deb", "--extract", next(directory.glob("*.deb")), directory / "package")
    return next((directory / "package").rglob("pip-*.whl")) / "pip"


def install_rattler(directory: Path) -> None:
    with tempfile.TemporaryDirectory() as download_directory:
        has_pip = importlib.util.find_spec("pip") is not None
        pip_arguments = ["-m", "pip"] if has_pip else [str(download_debian_pip(Path(download_directory)))]
        requirement = f"py-rattler=={RATTLER_VERSION}"
        run_command(sys.executable, *pip_arguments, "install", "--upgrade", "--target", directory, requirement)


async def install_conda_packages(specs: list[str], prefix: Path) -> None:
    # In a wheel build, py-rattler is already installed as a build requirement.
    if not importlib.util.find_spec("rattler"):
        sys.path.insert(0, str(ensure_cache_entry(f"rattler-{RATTLER_VERSION}", install_rattler)))
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=CACHE_DIRECTORY / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=CACHE_DIRECTORY / "packages", show_progress=sys.stderr.isatty())


def install_packages(specs: list[str], requirements: list[str], prefix: Path) -> None:
    # A tokio worker thread of py-rattler still calls into Python after it completes a future, and crashes if the
    # interpreter is finalizing by then. A forked process ends with os._exit, which skips finalization.
    installer = multiprocessing.get_context("fork").Process(
        target=lambda: asyncio.run(install_conda_packages(specs, prefix))
    )
    installer.start()
    installer.join()
    if installer.exitcode:
        sys.exit(f"Installation of {prefix} failed with exit code {installer.exitcode}.")
    if requirements:
        run_command(prefix / "bin" / "python", "-m", "pip", "install", *requirements)


def ensure_environment(section: str) -> Path:
    """Returns the prefix of `section`, installing it if necessary. The directory name includes a hash of the pins."""
    specs, requirements = read_pins(section)
    digest = hashlib.sha256(repr(specs + requirements).encode()).hexdigest()[:10]
    return ensure_cache_entry(f"{section}-{digest}", lambda prefix: install_packages(specs, requirements, prefix))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="+", metavar="SECTION")
    parser.add_argument(
        "--python", nargs=argparse.REMAINDER, help="run the first section's interpreter with the remaining arguments"
    )
    arguments = parser.parse_args()
    prefixes = [ensure_environment(section) for section in arguments.sections]
    if arguments.python is not None:
        interpreter = prefixes[0] / "bin" / "python"
        os.execv(interpreter, [interpreter, *arguments.python])
    print(*prefixes, sep="\n")


if __name__ == "__main__":
    main()
