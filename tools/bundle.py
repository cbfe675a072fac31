"""Copies the pinned shared libraries that a wheel's binaries load, and the dependencies' licenses, into the wheel."""

import argparse
import json
import shutil
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

from environment import ensure_environment, read_pins

# The target system provides glibc and the GCC runtime. The bundled libraries need only Debian 12's libstdc++.
SYSTEM_LIBRARIES = ("ld-linux", "libc.", "libdl.", "libm.", "libpthread.", "librt.", "libgcc_s.", "libstdc++.")
# These conda packages are not in the wheel, or require no notice (the GCC runtime, and SQLite's public domain code).
LICENSE_EXEMPT_PACKAGES = ("_openmp", "libgcc", "libgomp", "libstdcxx", "libsqlite", "openssl", "patchelf")


def run_patchelf(prefix: Path, *arguments: str | Path) -> list[str]:
    return subprocess.check_output([prefix / "bin" / "patchelf", *arguments], text=True).split()


def bundle_libraries(binary: Path, rpath: str, prefix: Path, output_directory: Path) -> None:
    """Copies the transitive dependencies of `binary` from `prefix` to `output_directory`, and sets its `rpath`.

    Each copy gets a unique SONAME, so that the loader never substitutes another package's build of the library.
    """
    # This also removes the absolute entry that a conda compiler adds for its own prefix.
    run_patchelf(prefix, "--force-rpath", "--set-rpath", rpath, binary)
    for soname in run_patchelf(prefix, "--print-needed", binary):
        if soname.startswith(SYSTEM_LIBRARIES):
            continue
        source_path = prefix / "lib" / soname
        if not source_path.exists():
            sys.exit(f"{binary.name} requires {soname}, which is neither a system library nor in {prefix / 'lib'}.")
        bundled_path = output_directory / soname.replace(".so", "-askwhen.so", 1)
        if not bundled_path.exists():
            output_directory.mkdir(parents=True, exist_ok=True)
            shutil.copy(source_path, bundled_path)
            run_patchelf(prefix, "--set-soname", bundled_path.name, bundled_path)
            bundle_libraries(bundled_path, "$ORIGIN", prefix, output_directory)
        run_patchelf(prefix, "--replace-needed", soname, bundled_path.name, binary)


def bundle_conda_licenses(prefix: Path, output_directory: Path) -> None:
    """Copies the licenses of the packages in [libraries] and of their transitive dependencies."""
    records = (json.loads(path.read_text()) for path in (prefix / "conda-meta").glob("*.json"))
    unvisited_packages = {record["name"]: record for record in records}
    pending_specs, _ = read_pins("libraries")
    while pending_specs:
        package = unvisited_packages.pop(pending_specs.pop().split()[0], None)
        if package and not package["name"].startswith(LICENSE_EXEMPT_PACKAGES):
            license_directory = Path(package["extracted_package_dir"]) / "info" / "licenses"
            # A metapackage has no license files.
            if license_directory.exists():
                shutil.copytree(license_directory, output_directory / f"{package['name']}-{package['version']}")
            pending_specs += package["depends"]


def bundle_nanobind_license(output_directory: Path) -> None:
    nanobind = distribution("nanobind")
    license_text = nanobind.read_text("licenses/LICENSE")
    if license_text is None:
        sys.exit(f"The metadata of nanobind {nanobind.version} has no licenses/LICENSE.")
    license_directory = output_directory / f"nanobind-{nanobind.version}"
    license_directory.mkdir(parents=True)
    (license_directory / "LICENSE").write_text(license_text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", nargs=2, action="append", required=True, metavar=("PATH", "RPATH"))
    parser.add_argument("--library-directory", type=Path, required=True)
    parser.add_argument("--license-directory", type=Path, required=True)
    arguments = parser.parse_args()
    prefix = ensure_environment("libraries")
    for binary, rpath in arguments.binary:
        bundle_libraries(Path(binary), rpath, prefix, arguments.library_directory)
    bundle_conda_licenses(prefix, arguments.license_directory)
    bundle_nanobind_license(arguments.license_directory)


if __name__ == "__main__":
    main()
