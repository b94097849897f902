"""The suite itself runs as a background job, and without a browser."""

import subprocess
import sys

import pytest

from tests.running import browser, commands


def test_a_command_hears_sigint_though_the_tests_ignore_it():
    child = "import signal; print(signal.getsignal(signal.SIGINT) == signal.SIG_IGN)"
    run_child = f"subprocess.run([sys.executable, '-c', {child!r}])"
    parent = f"import subprocess, sys; {run_child}; import tests.running.commands; {run_child}"
    job = ["sh", "-c", '"$@" & wait', "sh", sys.executable, "-c", parent]
    assert subprocess.check_output(job, cwd=commands.ROOT).split() == [b"True", b"False"]


def test_without_chromium_its_tests_are_skipped_except_in_ci(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in ("CHROMIUM", "FAROS_REQUIRE_BROWSER"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(pytest.skip.Exception, match="Install it, or set CHROMIUM"):
        browser.for_tests()
    monkeypatch.setenv("FAROS_REQUIRE_BROWSER", "1")
    with pytest.raises((RuntimeError, pytest.skip.Exception)) as caught:
        browser.for_tests()
    assert caught.type is RuntimeError
