"""The real server in a child process, and the real browser."""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
_QUIET = (
    "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"
)


@contextmanager
def serving(folder: Path, environment: dict, command=("pagegloss", "ui"), python=sys.executable):
    """Yield the address and the process. The library is `folder / "library"`."""
    log = folder / "server.log"
    own = {"PAGEGLOSS_HOME": str(folder / "library"), "STREAMLIT_SERVER_HEADLESS": "true"}
    with log.open("w") as output:
        process = subprocess.Popen(
            [python, "-m", *command],
            cwd=folder,
            env=os.environ | own | environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + 90
        while not (found := re.search(r"pagegloss is at (\S+)", log.read_text(errors="replace"))):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text(errors="replace")
            time.sleep(0.1)
        yield found[1], process
    finally:
        process.terminate()
        try:
            process.wait(30)
        finally:
            process.kill()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET.split())


def open_tab(browser, url, **options):
    options = {"locale": "en-US", "viewport": {"width": 1366, "height": 820}} | options
    tab = browser.new_context(**options).new_page()
    tab.set_default_timeout(60_000)
    tab.goto(url)
    return tab
