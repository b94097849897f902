"""Runs one checkout's `faros-migrate`, one command at a time."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

from tests.running.commands import Result, environment
from tests.sandbox.proxy import DROP, Proxy

KILLED = -signal.SIGKILL


class Product:
    def __init__(self, checkout):
        self._checkout = checkout
        self._warm = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("warm.py"), checkout],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment(),
            text=True,
        )
        self._read()

    def close(self):
        self._warm.communicate()

    def run(self, folder, kubeconfig, *args):
        self._start(folder, kubeconfig, args)
        return self._finish(folder)

    def run_until_write(self, folder, plane, number, moment, *args):
        """Kills it "before" or "after" that write. A command that makes fewer writes ends as usual."""
        guard, writes, killed = threading.Lock(), [], threading.Event()

        def kill():
            killed.set()
            os.kill(process, signal.SIGKILL)
            return DROP

        def is_the_one(request):
            return len(writes) >= number and writes[number - 1] is request

        def before(request):
            with guard:
                if killed.is_set():
                    return DROP
                if request.is_write:
                    writes.append(request)
                return kill() if moment == "before" and is_the_one(request) else None

        with Proxy(plane, "admin") as proxy:
            proxy.before = before
            proxy.after = lambda request, _: kill() if is_the_one(request) else None
            with guard:
                process = self._start(folder, proxy.kubeconfig, args)
            return self._finish(folder)

    def _start(self, folder, kubeconfig, args):
        # Other lives keep the cores busy, so more connections would only cost their handshakes.
        words = [*map(str, args), "-o", "json", "--concurrency", "1", "--kubeconfig", str(kubeconfig)]
        print(json.dumps({"folder": str(folder), "args": words}), file=self._warm.stdin, flush=True)
        return self._read()

    def _finish(self, folder):
        return Result(self._read(), (folder / "stdout").read_text(), (folder / "stderr").read_text())

    def _read(self):
        if not (line := self._warm.stdout.readline()):
            raise RuntimeError(f"The product in {self._checkout} could not be loaded, or has gone.")
        return int(line)
