"""Parses the code blocks, anchors and links of the manual's pages. docs/architecture.md specifies the conventions."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT_DIRECTORY = Path(__file__).parents[2]
PAGE_PATHS = [ROOT_DIRECTORY / "README.md", *sorted((ROOT_DIRECTORY / "docs").rglob("*.md"))]
FENCED_BLOCK_PATTERN = re.compile(r"^(<!-- not run: .+? -->\n)?```(\w*)\n(.*?)^```\n", re.M | re.S)
NUMBER_PATTERN = r"[-−]?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?"


@dataclass
class CodeBlock:
    language: str
    code: str
    line_number: int
    is_executable: bool
    expected_output: str = ""

    @property
    def file_name(self):
        """The file name in a first-line comment such as `# task.toml` or `\\ plan.lp`, or None."""
        match = re.match(r"[#\\] ([\w-]+\.\w+)\n", self.code)
        return match and match[1]


def parse_code_blocks(page):
    text, code_blocks, previous_end = page.read_text(), [], 0
    for match in FENCED_BLOCK_PATTERN.finditer(text):
        if match[2] == "text" and code_blocks and not text[previous_end : match.start()].strip():
            code_blocks[-1].expected_output = match[3]
        else:
            code_blocks.append(CodeBlock(match[2], match[3], text.count("\n", 0, match.start()) + 1, not match[1]))
        previous_end = match.end()
    return code_blocks


def make_line_pattern(line):
    """Returns a regular expression for an expected output line, in which `...` matches any text.

    A line that contains a decimal fraction is a CPU-dependent measurement, so its numbers match any number.
    """

    def escape_literal(text):
        return r"\s*".join(map(re.escape, re.split(r"\s+", text)))

    def make_segment_pattern(text):
        return (
            NUMBER_PATTERN.join(map(escape_literal, re.split(NUMBER_PATTERN, text)))
            if re.search(r"\d\.\d", line)
            else escape_literal(text)
        )

    return ".*".join(map(make_segment_pattern, line.strip().split("...")))


def find_first_missing_line(expected_output, actual_output):
    """Returns the first expected line that is missing from actual_output, or None.

    The expected lines must be a subsequence of the actual lines.
    """
    actual_lines = iter(actual_output.splitlines())
    expected_lines = [line for line in expected_output.splitlines() if line.strip() not in ("", "...")]
    for line in expected_lines:
        if not any(re.fullmatch(make_line_pattern(line), actual_line.strip()) for actual_line in actual_lines):
            return line
    return None


def strip_code_blocks(page):
    return FENCED_BLOCK_PATTERN.sub("", page.read_text())


def find_anchors(page):
    headings = re.findall(r"^#+ (.*)", strip_code_blocks(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def find_links(page):
    """Yields the target path and anchor of each relative link in page."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", strip_code_blocks(page)):
        yield (page.parent / path).resolve() if path else page, anchor
