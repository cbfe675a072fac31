"""Runs clang-tidy on the directories of the given C++ files, or on every source file of the lint preset."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PROJECT_ROOT = Path(__file__).resolve().parents[1]
BUILD_DIRECTORY = PROJECT_ROOT / "build" / "lint"
SOURCE_DIRECTORIES = ("bench", "cli", "python", "src", "tests")
# This line follows each file of a unit, because a macro definition resets readability-duplicate-include.
FILE_SEPARATOR = "#define END_OF_FILE"


def query_toolchain_options(compiler: str) -> list[str]:
    """Returns the options that make clang use the C and C++ library headers of `compiler`."""
    libgcc_path, sysroot = (
        subprocess.check_output([compiler, option], text=True).strip()
        for option in ("-print-libgcc-file-name", "-print-sysroot")
    )
    return [f"--gcc-install-dir={Path(libgcc_path).parent}", f"--sysroot={sysroot}"]


def group_into_units(files: list[Path]) -> list[list[Path]]:
    """Groups `files` as cmake/UnityBuild.cmake does, largest unit first, so that shared headers are parsed once."""
    units = defaultdict(list)
    for file in files:
        units[file if "#define HWY_TARGET_INCLUDE" in file.read_text() else file.parent].append(file)
    return sorted(units.values(), key=len, reverse=True)


def check_unit(unit: list[Path], compile_command: str) -> bool:
    """Prints the diagnostics of `unit`, and returns whether there are none.

    The files are concatenated rather than included, because clang reports unused constants only in the main file.
    """
    compiler, *options = shlex.split(compile_command.partition(" -o ")[0])
    # -Wshadow would report a local variable of one file that has the name of a constant in another.
    options += [*query_toolchain_options(compiler), f"-iquote{unit[0].parent}", "-Wno-shadow"]
    source_lines = [
        (f"{file}:{line_number}", line)
        for file in unit
        for line_number, line in enumerate([*file.read_text().split("\n"), FILE_SEPARATOR], 1)
    ]
    with tempfile.NamedTemporaryFile("w", dir=BUILD_DIRECTORY, suffix=".cpp") as unit_file:
        print(*(line for _, line in source_lines), sep="\n", file=unit_file, flush=True)
        command = ["clang-tidy", "--quiet", unit_file.name, "--", *options]
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode:
        location_pattern = re.compile(re.escape(unit_file.name) + r":(\d+)")
        print(location_pattern.sub(lambda match: source_lines[int(match[1]) - 1][0], result.stdout), flush=True)
    return result.returncode == 0


def read_compile_commands() -> dict[Path, str]:
    """Returns the command of each source file of the project, excluding generated and third-party sources."""
    entries = json.loads((BUILD_DIRECTORY / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    return {
        file: command
        for file, command in commands.items()
        if any(file.is_relative_to(PROJECT_ROOT / directory) for directory in SOURCE_DIRECTORIES)
    }


def main() -> int:
    commands = read_compile_commands()
    requested_files = {Path(file).resolve() for file in sys.argv[1:]}
    unknown_files = requested_files - commands.keys()
    for file in sorted(unknown_files):
        print(f"clang-tidy: {file} is not in {BUILD_DIRECTORY / 'compile_commands.json'}")
    units = group_into_units(sorted(commands))
    if requested_files:
        units = [unit for unit in units if requested_files.intersection(unit)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as executor:
        results = list(executor.map(check_unit, units, (commands[unit[0]] for unit in units)))
    print(f"clang-tidy: {sum(results)} of {len(results)} units pass ({sum(map(len, units))} files)")
    return 0 if all(results) and not unknown_files else 1


if __name__ == "__main__":
    sys.exit(main())
