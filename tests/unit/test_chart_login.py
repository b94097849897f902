"""The real helm logs in to a chart repository, and no command line has the password."""

import base64
import os
import shlex
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest

from faros_migrate.releases.program import ChartRepository, pull
from tests.running.owner_tools import run_tool, write_chart
from tests.sandbox import binaries
from tests.sandbox.manifests import config_map

PASSWORD = "open: @sesame/7"


class Private(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] == "Basic " + base64.b64encode(f"bob:{PASSWORD}".encode()).decode():
            super().do_GET()
        else:
            self.send_error(401)

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Private, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.mark.parametrize("major", [3, 4])
def test_a_password_reaches_the_repository_and_no_command_line(tmp_path, monkeypatch, major):
    helm, served, calls = binaries.helm(major), tmp_path / "served", tmp_path / "calls"
    chart = write_chart(tmp_path / "web", config_map("shop", "web"))
    run_tool(helm, tmp_path, "package", chart, "--version=1.0.0", "-d", served).expect(0)
    run_tool(helm, tmp_path, "repo", "index", served).expect(0)
    recorder = tmp_path / "helm"
    log, real = shlex.quote(str(calls)), shlex.quote(str(helm))
    recorder.write_text(f'#!/bin/sh\necho "$@" >> {log}\nexec {real} "$@"\n')
    recorder.chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))

    with serving(served) as host:
        files = pull(ChartRepository.at(f"http://bob:{quote(PASSWORD, safe='')}@{host}"), "web", "1.0.0")
    assert "Chart.yaml" in files
    assert "pull" in calls.read_text() and "sesame" not in calls.read_text()
