"""Checks an installed wheel: its metadata, its dynamic linking, a learner with a state file, and HiGHS.

Run it outside the source tree, with the interpreter of the environment that contains the wheel.
"""

import os
import re
import subprocess
from importlib.metadata import files
from pathlib import Path

import askwhen
import numpy as np

# The newest symbol versions that Debian 12 provides.
MAX_SYMBOL_VERSIONS = {"GLIBC": (2, 36), "GLIBCXX": (3, 4, 30), "CXXABI": (1, 3, 13), "GCC": (12, 0, 0)}
SYSTEM_LIBRARY_PATTERN = re.compile(r"ld-linux.*|lib(c|dl|m|pthread|rt|gcc_s|stdc\+\+)\.so\.\d+")
EXPECTED_PATH_FRAGMENTS = (
    "_core.pyi",
    "py.typed",
    "licenses/NOTICES.txt",
    "licenses/cpp-httplib",
    "licenses/libboost-headers",
    "licenses/libexpat",
    "licenses/libutf8proc",
    "licenses/miniz",
    "licenses/nanobind",
    "licenses/reproc",
)


def run_command(*command):
    return subprocess.check_output(command, text=True, env={**os.environ, "LC_ALL": "C"})


def is_elf_file(path):
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def check_file_list(paths):
    for fragment in EXPECTED_PATH_FRAGMENTS:
        assert any(fragment in str(path) for path in paths), f"no installed path contains {fragment}"
    assert sum(path.name.startswith("libhighs") for path in paths) == 1


def check_dynamic_linking(binary, installed_paths):
    """Asserts that `binary` loads only files of the wheel, and system libraries at the versions of Debian 12."""
    dynamic_section = run_command("readelf", "--dynamic", binary)
    for search_path in re.findall(r"Library (?:rpath|runpath): \[(.*)\]", dynamic_section):
        assert all(entry.startswith("$ORIGIN") for entry in search_path.split(":")), f"{binary}: rpath {search_path}"

    resolved_paths = dict(re.findall(r"(\S+) => (.*?)(?: \(0x\w+\))?$", run_command("ldd", binary), re.MULTILINE))
    for soname in re.findall(r"Shared library: \[(.*)\]", dynamic_section):
        if not SYSTEM_LIBRARY_PATTERN.fullmatch(soname):
            assert "-askwhen.so" in soname, f"{binary}: {soname} can conflict with another package's copy"
            library = Path(resolved_paths[soname]).resolve()
            assert library in installed_paths, f"{binary}: {soname} resolves to {resolved_paths[soname]}"

    for namespace, version in re.findall(r"Name: ([A-Z]+)_([\d.]+) ", run_command("readelf", "--version-info", binary)):
        if namespace in MAX_SYMBOL_VERSIONS:
            version_numbers = tuple(map(int, version.split(".")))
            assert version_numbers <= MAX_SYMBOL_VERSIONS[namespace], f"{binary} requires {namespace}_{version}"


def check_module_exports():
    """Asserts that the module's static libstdc++ is not exported, so that it cannot interpose with the shared one."""
    symbol_table = run_command("readelf", "--dyn-syms", "--wide", askwhen._core.__file__)
    exported_symbols = re.findall(r"(?:GLOBAL|WEAK|UNIQUE) +\w+ +\d+ (\S+)", symbol_table)
    assert exported_symbols == ["PyInit__core"], exported_symbols


def check_learner():
    generator = np.random.default_rng(0)
    weights = generator.random((5, 40))
    learner = askwhen.Learner(askwhen.problems.ShortestPath.grid(5, 5), budget="10%", seed=0)
    items = generator.random((300, 5))
    for item in items:
        step = learner.observe(item)
        if step.ask:
            learner.answer(step.ticket, item @ weights)
    learner.save("routes.db")
    assert 0 < askwhen.open("routes.db").status()["labels"] < 60
    assert (learner.decide(items).solution.sum(axis=1) == 8).all()


def check_highs_solver():
    """Solves an integer program whose relaxation is fractional, which requires the bundled HiGHS."""
    Path("program.lp").write_text(
        "Maximize\n x + y\nSubject To\n 2 x + 2 y <= 2001\nBounds\n x <= 900\n y <= 900\nGeneral\n x y\nEnd\n"
    )
    assert askwhen.problems.LinearProgram("program.lp").solve([2, 1]).tolist() == [900, 100]


def main():
    installed_paths = {file.locate().resolve() for file in files("askwhen")}
    check_file_list(installed_paths)
    binaries = sorted(filter(is_elf_file, installed_paths))
    assert {"askwhen", Path(askwhen._core.__file__).name} <= {binary.name for binary in binaries}
    for binary in binaries:
        check_dynamic_linking(binary, installed_paths)
    check_module_exports()
    check_learner()
    check_highs_solver()
    print(f"The wheel passed all checks ({len(binaries)} binaries).")


if __name__ == "__main__":
    main()
