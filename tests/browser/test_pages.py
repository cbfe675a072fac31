"""Renders reports whose data contains HTML metacharacters in Firefox at a mobile width.

`./run test` installs the browser.
"""

import csv
import os
import random
import shlex
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from selenium import webdriver

BINARY = Path(__file__).parents[2] / "build" / "release" / "askwhen"
ENVIRONMENT_PREFIX = Path(sys.prefix)
MOBILE_VIEWPORT_WIDTH = 360
HTML_COLUMN_NAME = "<img src=/leak onerror=alert(1)>"
CONTEXT_VALUES = ["</td></svg><link rel=stylesheet href=/leak>", "W" * 300, "\u202eשלום עולם"]
CSV_FILE_NAME = "it's <img src=leak> $(a) " + "W" * 100 + ".csv"

MEASURE_PAGE_SCRIPT = """
const getBrightness = name =>
  getComputedStyle(document.body)[name].match(/\\d+/g).slice(0, 3).reduce((a, b) => a + +b, 0) / 3;
const selectAll = selector => [...document.querySelectorAll(selector)];
const isOutsideViewport = node => [...node.getClientRects()].some(box => box.left < 0 || box.right > innerWidth);
return {
  width: innerWidth,
  overflow: document.documentElement.scrollWidth > innerWidth,
  clippedElements: selectAll("body *:not(g, g *), text")
    .filter(isOutsideViewport).map(node => node.outerHTML.slice(0, 80)),
  activeElementCount: selectAll("script, link, img, iframe, [src], [href]").length,
  backgroundBrightness: getBrightness("backgroundColor"),
  textBrightness: getBrightness("color"),
  text: document.body.textContent,
  command: document.querySelector("pre").textContent,
};
"""


class RecordingHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        # This server is also Firefox's proxy. Proxied background requests have absolute URLs, and are neither recorded
        # nor forwarded.
        if getattr(self, "path", "").startswith("/"):
            self.server.requested_paths.add(self.path)


@pytest.fixture
def http_server(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(RecordingHandler, directory=tmp_path)) as server:
        server.requested_paths = set()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def firefox(http_server):
    options = webdriver.FirefoxOptions()
    options.binary_location = str(ENVIRONMENT_PREFIX / "bin" / "FirefoxApp" / "firefox")
    options.add_argument("--headless")
    options.enable_bidi = True
    options.set_preference("network.proxy.type", 1)
    options.set_preference("network.proxy.failover_direct", False)
    options.set_preference("browser.chrome.site_icons", False)
    for scheme in ("http", "ssl"):
        options.set_preference(f"network.proxy.{scheme}", "127.0.0.1")
        options.set_preference(f"network.proxy.{scheme}_port", http_server.server_port)
    service = webdriver.FirefoxService(
        str(ENVIRONMENT_PREFIX / "bin" / "geckodriver"),
        service_args=["--allow-system-access"],
        env={**os.environ, "LD_LIBRARY_PATH": str(ENVIRONMENT_PREFIX / "lib")},
    )
    with webdriver.Firefox(options, service) as browser:
        browser.browsing_context.set_viewport(
            browser.current_window_handle, {"width": MOBILE_VIEWPORT_WIDTH, "height": 740}
        )
        yield browser


def set_color_scheme(browser, scheme):
    with browser.context(browser.CONTEXT_CHROME):
        preference_name = "layout.css.prefers-color-scheme.content-override"
        browser.execute_script(
            "Services.prefs.setIntPref(...arguments)", preference_name, ["dark", "light"].index(scheme)
        )


def write_pages(directory):
    """Writes the report pages to directory, and returns the askwhen arguments of each page by file name."""
    rng = random.Random(0)
    with (directory / CSV_FILE_NAME).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([HTML_COLUMN_NAME, "W" * 200, "site", "label"])
        for _ in range(900):
            x, z = rng.gauss(0, 1), rng.gauss(0, 1)
            writer.writerow([x, z, rng.choice(CONTEXT_VALUES), "<b>" if x + z / 3 > 0 else "&amp;"])
    task_arguments = [CSV_FILE_NAME, "--label", "label", "--context", "site", "--model", "linear"]
    page_commands = {
        "compare.html": ["compare", *task_arguments, "--seeds", "3", "--report", "compare.html"],
        "status.html": ["status", "s.db", "--report", "status.html"],
    }
    for arguments in [
        ["replay", *task_arguments, "--max-loss", "10%", "--per", "context", "--save", "s.db"],
        *page_commands.values(),
    ]:
        subprocess.run([BINARY, *arguments], cwd=directory, check=True, stdout=subprocess.DEVNULL)
    return page_commands


def test_pages_fit_a_mobile_viewport_support_dark_mode_load_no_resources_and_escape_text(
    tmp_path, http_server, firefox
):
    page_commands = write_pages(tmp_path)
    for page_name, arguments in page_commands.items():
        for scheme in ("light", "dark"):
            set_color_scheme(firefox, scheme)
            firefox.get(f"http://127.0.0.1:{http_server.server_port}/{page_name}")
            metrics = firefox.execute_script(MEASURE_PAGE_SCRIPT)
            assert (
                metrics["width"],
                metrics["overflow"],
                metrics["clippedElements"],
                metrics["activeElementCount"],
            ) == (MOBILE_VIEWPORT_WIDTH, False, [], 0)
            background, foreground = metrics["backgroundBrightness"], metrics["textBrightness"]
            max_brightness, min_brightness = (background, foreground) if scheme == "light" else (foreground, background)
            assert max_brightness > 200 and min_brightness < 60
            assert all(text in metrics["text"] for text in (HTML_COLUMN_NAME, CONTEXT_VALUES[0], "W" * 40, "שלום עולם"))
            assert "\u202e" not in metrics["text"]
            assert shlex.split(metrics["command"]) == ["askwhen", *arguments]
    assert http_server.requested_paths == {f"/{page_name}" for page_name in page_commands}
