"""Upstream's Faros as a process on loopback, in place of the stand-in.

The image's tag picks the program. It runs with the pod's flags, as the pod's service account, and logs to a
`faros-<version>-*` folder in the control plane's directory. Its work queues, in the metrics on loopback, tell
when it has settled. Where a test asks for a pass over every object, the node restarts the process.

Tracks name an `http://` URL, which a proxy on loopback answers from the local repository. No server checks a
deploy key, so a test that needs an SSH or HTTPS fetch to succeed needs the stand-in.
"""

import os
import re
import shutil
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import urllib3

from faros_migrate.rehearsal.plane.control_plane import write_kubeconfig
from faros_migrate.rehearsal.plane.processes import Server, free_ports

from .api import CONNECTION_ERRORS
from .repository import GitProxy

_VERSIONS = ("0.6.1", "0.7.0")
_CONTROLLERS = 2
# Nothing tells whether a change is still on its way to Faros's queues.
_QUIET_SECONDS = 0.5
# These name an address or a path in the pod, which here would be one of this machine.
_CONFINED = ("--metrics-bind-address", "--repository-dir", "--log_dir", "--log_file")


def programs():
    """{version: path} from the folder that FAROS_BINARIES names, or None if the stand-in is to run."""
    if not (folder := os.environ.get("FAROS_BINARIES")):
        return None
    found = {version: Path(folder, f"faros-{version}").resolve() for version in _VERSIONS}
    if lacking := [f"faros-{version}" for version, path in found.items() if not shutil.which(path)]:
        raise RuntimeError(
            f"FAROS_BINARIES names {folder}, which has no executable {' or '.join(lacking)}. "
            "Put both programs there, or unset FAROS_BINARIES to run the stand-in."
        )
    return found


class RealFaros:
    """One run of a container. It calls `exited` when the program ends by itself.

    `settings` is how the stand-in reads the flags, for tests to look at. The program reads them itself.
    """

    def __init__(self, plane, repository, program, words, namespace, account, settings, exited):
        self.settings = settings
        self.exit_code = None
        self._program = program
        self._exited = exited
        # In a pod this default comes from the service account's files.
        self._words = [f"--leader-election-namespace={namespace}", *_unconfined(words)]
        self._folder = Path(tempfile.mkdtemp(prefix=f"{program.name}-", dir=plane.directory))
        self._git = GitProxy(repository)
        kubeconfig = write_kubeconfig(
            self._folder / "kubeconfig",
            {"server": plane.url, "certificate-authority": str(plane.ca_file)},
            {"token": plane.token("admin"), "as": account},
        )
        self._environment = {
            "KUBECONFIG": str(kubeconfig),
            "HOME": str(self._folder),
            "TMPDIR": str(self._folder),
            "HTTP_PROXY": self._git.url,
            "HTTPS_PROXY": self._git.url,
        }
        self._lock = threading.RLock()
        self._starts = 0
        self._start()

    def stop(self):
        """Returns once it can write no more."""
        with self._lock:
            self._kill()
            self._git.stop()

    def resync(self):
        """Start again: that is the only way to get a pass over everything without writing to the cluster."""
        with self._lock:
            if self._server and self.exit_code is None:
                self._kill()
                self._start()

    @property
    def awaits_lease(self):
        log = self._log.read_bytes()
        return b"attempting to acquire leader lease" in log and b"successfully acquired lease" not in log

    def is_settled(self):
        """Whether its queues are empty and stay so, or it has no right to fill its caches."""
        log = self._log.read_bytes()
        if log.count(b"Starting workers") < _CONTROLLERS:
            return log.count(b"Failed to list") > 10
        with suppress(*CONNECTION_ERRORS):
            added, done = self._work()
            if added == done:
                time.sleep(_QUIET_SECONDS)
                return self._work() == (added, done)
        return False

    def _work(self):
        """How many items its queues have taken, and how many they have finished."""
        reply = urllib3.request("GET", f"http://{self._metrics}/metrics", retries=False, timeout=5)
        return tuple(
            sum(map(float, re.findall(rf"^workqueue_{name}{{.*}} (\S+)$", reply.data.decode(), re.MULTILINE)))
            for name in ("adds_total", "work_duration_seconds_count")
        )

    def _start(self):
        self._starts += 1
        self._metrics = f"127.0.0.1:{free_ports(1)[0]}"
        log = self._folder / f"{self._starts}.log"
        flags = {"metrics-bind-address": self._metrics}
        self._server = Server(self._program, flags, log, self._words, self._environment)
        self._log = log
        threading.Thread(target=self._await_exit, args=[self._server], daemon=True, name="faros").start()

    def _kill(self):
        server, self._server = self._server, None
        if server:
            server.stop()

    def _await_exit(self, server):
        code = server.wait()
        with self._lock:
            if server is self._server:
                self.exit_code = code if code >= 0 else 128 - code
                self._exited()


def _unconfined(words):
    words = iter(words)
    for word in words:
        if word in _CONFINED:
            next(words, None)
        elif word.partition("=")[0] not in _CONFINED:
            yield word
