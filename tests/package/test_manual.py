"""Runs the code blocks of each manual page in order, in a temporary directory, and checks their output."""

import contextlib
import io
import json
import os
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import askwhen
import pytest
from manual import PAGE_PATHS, ROOT_DIRECTORY, find_anchors, find_first_missing_line, find_links, parse_code_blocks

parametrize_pages = pytest.mark.parametrize("page", PAGE_PATHS, ids=lambda page: str(page.relative_to(ROOT_DIRECTORY)))
DOCUMENTED_ADDRESS = "localhost:8080"


class PageRunner:
    """Runs the blocks of one page, which share a working directory and a Python namespace."""

    def __init__(self, exit_stack):
        self.exit_stack = exit_stack
        self.namespace = {"__name__": "__main__"}
        self.server_address = None

    def run_block(self, block):
        """Runs block and returns its output."""
        if block.file_name:
            Path(block.file_name).write_text(block.code)
        if block.language == "toml":
            Path("documented.toml").write_text(block.code)
            askwhen.Learner(task="documented.toml")
        elif block.language == "sh":
            return self.run_shell(block.code)
        elif block.language == "python" and not block.file_name:
            with contextlib.redirect_stdout(io.StringIO()) as output:
                exec(block.code, self.namespace)
            return output.getvalue()
        elif block.language in ("cpp", "cmake"):
            # These blocks must quote examples/embed, which test_embed.py builds and runs.
            example_source = "".join(
                file.read_text() for file in sorted((ROOT_DIRECTORY / "examples" / "embed").iterdir())
            )
            assert all(line.strip() in example_source for line in block.code.splitlines())
        return ""

    def run_shell(self, code):
        if code.startswith("askwhen serve"):
            return self.start_server(shlex.split(code, comments=True))
        if DOCUMENTED_ADDRESS in code:
            assert self.server_address, "no earlier block on this page starts a server"
            code = code.replace(DOCUMENTED_ADDRESS, self.server_address)
        if "curl " in code and not shutil.which("curl"):
            pytest.skip("the remaining blocks require curl")
        script = f"exec 2>&1\n{code}printf '\\0%s' \"$PWD\""
        result = subprocess.run(["bash", "-euo", "pipefail", "-c", script], input="", capture_output=True, text=True)
        assert result.returncode == 0, result.stdout
        output, directory = result.stdout.rsplit("\0", 1)
        os.chdir(directory)
        return output

    def start_server(self, argv):
        """Starts the server on an ephemeral port. exit_stack terminates the process after the page's last block."""
        server = self.exit_stack.enter_context(
            subprocess.Popen([*argv, "--port", "0", "--json"], stdout=subprocess.PIPE)
        )
        self.exit_stack.callback(server.terminate)
        self.server_address = f"127.0.0.1:{json.loads(server.stdout.readline())['port']}"
        return ""


@parametrize_pages
def test_page_blocks_run_and_print_the_documented_output(page, tmp_path, monkeypatch):
    search_directories = [ROOT_DIRECTORY / "build" / "release", Path(sys.executable).parent]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, search_directories)), prepend=os.pathsep)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT_DIRECTORY / "examples")
    executable_blocks = [block for block in parse_code_blocks(page) if block.is_executable]
    if not any("sample_data.py" in block.code for block in executable_blocks) and page.parent.name != "tutorials":
        runpy.run_path("examples/sample_data.py")["main"](tmp_path)
    with contextlib.ExitStack() as exit_stack:
        runner = PageRunner(exit_stack)
        for block in executable_blocks:
            print(f"{page.name}, line {block.line_number}")
            output = runner.run_block(block)
            print(output)
            assert find_first_missing_line(block.expected_output, output) is None


@parametrize_pages
def test_page_links_resolve(page):
    for path, anchor in find_links(page):
        assert path.exists()
        assert not anchor or anchor in find_anchors(path)


def test_readme_links_to_every_page():
    assert {path for path, _ in find_links(PAGE_PATHS[0])} >= {page.resolve() for page in PAGE_PATHS[1:]}


def test_fewer_than_one_in_six_blocks_are_skipped():
    code_blocks = [block for page in PAGE_PATHS for block in parse_code_blocks(page)]
    assert sum(not block.is_executable for block in code_blocks) < len(code_blocks) / 6


@pytest.mark.parametrize(
    ("output", "should_match"),
    [
        ("Picked 20 rows.\nA note\nRegret: 1.5e-03 in 7 trials", True),
        ("Picked 21 rows.\nRegret: 0.4 in 5 trials", False),
        ("Picked 20 rows.\nLoss: 0.4 in 5 trials", False),
        ("Regret: 0.4 in 5 trials\nPicked 20 rows.", False),
    ],
)
def test_only_measurements_may_differ_from_the_expected_output(output, should_match):
    assert (find_first_missing_line("Picked 20 ...\nRegret: 0.4 in 5 trials", output) is None) == should_match
