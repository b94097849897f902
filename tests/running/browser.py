"""Opens a report in headless Chromium: the one in $CHROMIUM, or on the PATH, or else Debian's."""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

LAPTOP = {"width": 1280, "height": 720}
# No name resolves, so neither a page nor the browser itself can reach anything.
_FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
_MISSING = "The reports are tested in Chromium. Install it, or set CHROMIUM to its path."


def chromium():
    if not _found() and _can_install():
        _install()
    if not (path := _found()):
        raise RuntimeError(_MISSING)
    return path


def for_tests():
    """`launched()`, or a skip. A CHROMIUM that leads nowhere is a mistake, and CI must not skip."""
    insisted = os.environ.get("CHROMIUM") or os.environ.get("FAROS_REQUIRE_BROWSER")
    if not (insisted or _found() or _can_install()):
        pytest.skip(_MISSING)
    return launched(chromium())


@contextmanager
def launched(path):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_FLAGS)


@contextmanager
def opened(browser, file, **options):
    """Yields the page. Raises afterwards if it logged anything, or asked for anything but its own file."""
    url, incidents = file.resolve().as_uri(), []
    page = browser.new_page(**({"viewport": LAPTOP} | options))
    page.on("console", lambda message: incidents.append(f"console: {message.text}"))
    page.on("pageerror", lambda error: incidents.append(f"error: {error}"))
    page.on("request", lambda request: request.url == url or incidents.append(f"request: {request.url}"))
    try:
        page.goto(url)
        yield page
    finally:
        page.close()
    assert not incidents, incidents


def _found():
    names = [os.environ["CHROMIUM"]] if os.environ.get("CHROMIUM") else ["chromium", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


def _can_install():
    return os.geteuid() == 0 and shutil.which("apt-get") and not os.environ.get("CHROMIUM")


def _install():
    """For a container, as in CI. Playwright's own download needs the internet, and conda-forge has none."""
    with open(Path(tempfile.gettempdir()) / "faros-migrate-chromium.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        print("Installing chromium with apt-get", file=sys.stderr)
        for words in (["update"], ["install", "--no-install-recommends", "chromium", "fonts-liberation"]):
            environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
            subprocess.run(["apt-get", "-qq", *words], env=environment, stdin=subprocess.DEVNULL, check=True)
