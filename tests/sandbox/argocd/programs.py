"""Upstream's controllers as processes on loopback, in place of the stand-ins.

ARGOCD_BINARIES names a folder with these files of upstream's:

- `argocd-application-controller`. Upstream serves its metrics on every interface, which the fixture refuses,
  so build it with `127.0.0.1` in place of `0.0.0.0` in `controller/appcontroller.go`.
- `argocd-applicationset-controller` and `argocd-repo-server`. All three may be links to one `argocd`.
- `git-verify-wrapper.sh`, which the repo server runs for every commit.
- `crds/*.yaml` and `argocd-cm.yaml`, which are installed with a project `default` that allows everything.

Redis and kustomize come from conda-forge, and the logs are in `argocd.directory`. Git URLs must be at
`https://git.example.com`, which a proxy on loopback answers from the local repositories.
"""

import os
import re
import shutil
import socket
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import urllib3

from faros_migrate.rehearsal.plane.processes import Server, free_ports

from .. import binaries
from ..flux.programs import documents
from .git_server import GitServer
from .objects import CONTROLLER, HOME

_REPO_SERVER, _SET_CONTROLLER = "argocd-repo-server", "argocd-applicationset-controller"
_NEVER = 86400
# Nothing tells whether a change is still on its way to the controllers' queues.
_QUIET_SECONDS = 0.5


def real_folder():
    """The folder that ARGOCD_BINARIES names, or None if the stand-ins are to run."""
    if not (name := os.environ.get("ARGOCD_BINARIES")):
        return None
    folder = Path(name).resolve()
    programs = CONTROLLER, _REPO_SERVER, _SET_CONTROLLER, "git-verify-wrapper.sh"
    lacking = [f"executable {program}" for program in programs if not shutil.which(folder / program)]
    lacking += [files for files in ("crds/*.yaml", "argocd-cm.yaml") if not any(folder.glob(files))]
    if lacking:
        raise RuntimeError(
            f"ARGOCD_BINARIES names {name}, which has no {' and no '.join(lacking)}. "
            "Put that there, or unset ARGOCD_BINARIES to run the stand-ins."
        )
    return folder


def real_crds(folder):
    objects = [obj for file in sorted(folder.glob("crds/*.yaml")) for obj in documents(file.read_text())]
    return [obj for obj in objects if obj["kind"] == "CustomResourceDefinition"]


def real_settings(folder):
    return documents((folder / "argocd-cm.yaml").read_text())[0].get("data", {})


class RealControllers:
    """Redis, the repo server and both controllers, with their logs in `directory`."""

    def __init__(self, folder, plane, repository_at, directory):
        self._folder, self._plane, self._directory = folder, plane, directory
        self._git = GitServer(repository_at, directory)
        self._redis, self._repo, self._repo_metrics, self._metrics, self._set_metrics = free_ports(5)

    def start(self):
        with ExitStack() as self._running:
            self._git.start()
            self._running.callback(self._git.stop)
            # The repo server has a socket there, whose path must be short.
            self._temporary = self._running.enter_context(tempfile.TemporaryDirectory(prefix="argocd-"))
            self._environment = self._make_environment()
            self._start_programs()
            self._running = self._running.pop_all()

    def stop(self):
        self._running.close()

    def is_idle(self):
        added, done = self._work()
        if added != done:
            return False
        time.sleep(_QUIET_SECONDS)
        return self._work() == (added, done)

    def _work(self):
        """How many items the queues have taken, and how many they have finished."""
        text = "".join(map(_metrics_at, (self._metrics, self._set_metrics)))
        return tuple(
            sum(map(float, re.findall(rf"^workqueue_{name}{{.*}} (\S+)$", text, re.MULTILINE)))
            for name in ("adds_total", "work_duration_seconds_count")
        )

    def _start_programs(self):
        words = "--bind", "127.0.0.1", "--port", str(self._redis), "--save", "", "--dir", self._directory
        self._run(binaries.program("redis-server", "8.8.0"), {}, words).await_ready(
            lambda: _listens(self._redis)
        )
        common = {"redis": f"127.0.0.1:{self._redis}", "logformat": "text"}
        repo_server = {
            "address": "127.0.0.1",
            "port": self._repo,
            "metrics-address": "127.0.0.1",
            "metrics-port": self._repo_metrics,
            "disable-tls": "true",
            "client-ca-path": "",
            "revision-cache-expiration": f"{_NEVER}s",
        }
        self._run(self._folder / _REPO_SERVER, common | repo_server).await_ready(lambda: _listens(self._repo))
        client = {"namespace": HOME, "repo-server-plaintext": "true", "kubeconfig": self._kubeconfig}
        controller = {
            "repo-server": f"127.0.0.1:{self._repo}",
            "commit-server": "127.0.0.1:1",
            "metrics-port": self._metrics,
            "application-namespaces": "*",
            # A test chooses when a commit is seen.
            "app-resync": _NEVER,
        }
        set_controller = {
            "argocd-repo-server": f"127.0.0.1:{self._repo}",
            "metrics-addr": f"127.0.0.1:{self._set_metrics}",
            "probe-addr": "0",
            "webhook-addr": "127.0.0.1:0",
            "logformat": "text",
        }
        first = self._run(self._folder / CONTROLLER, common | client | controller)
        second = self._run(self._folder / _SET_CONTROLLER, client | set_controller)
        first.await_ready(lambda: _listens(self._metrics))
        if _listens_everywhere(self._metrics):
            raise RuntimeError(
                f"{self._folder / CONTROLLER} serves its metrics on every interface, and has no flag for "
                "that. Build it with 127.0.0.1 in place of 0.0.0.0 in controller/appcontroller.go."
            )
        second.await_ready(lambda: "Starting workers" in second.log.read_text())

    def _run(self, program, flags, words=()):
        server = Server(program, flags, self._directory / f"{program.name}.log", words, self._environment)
        self._running.callback(server.stop)
        return server

    def _make_environment(self):
        self._kubeconfig = str(self._plane.kubeconfig_for("admin"))
        tools = self._folder, binaries.helm(4).parent, binaries.program("kustomize", "5.8.1").parent
        return {
            "PATH": os.pathsep.join([*map(str, tools), os.environ["PATH"]]),
            "HOME": str(self._directory),
            "TMPDIR": self._temporary,
            "KUBECONFIG": self._kubeconfig,
            "ARGOCD_FAKE_IN_CLUSTER": "true",
            "ARGOCD_GPG_ENABLED": "false",
            "ARGOCD_ASK_PASS_SOCK": f"{self._temporary}/ask-pass.sock",
            "ARGOCD_PLUGINSOCKFILEPATH": str(self._directory),
            "ARGOCD_SSH_DATA_PATH": self._temporary,
            "ARGOCD_TLS_DATA_PATH": self._temporary,
            "ARGOCD_SYNC_WAVE_DELAY": "0",
            # Whatever is not on loopback goes to the git server, which passes nothing on.
            "HTTP_PROXY": self._git.url,
            "HTTPS_PROXY": self._git.url,
            "http_proxy": self._git.url,
            "ALL_PROXY": self._git.url.replace("http", "socks5"),
            "NO_PROXY": "127.0.0.1",
            "SSL_CERT_FILE": str(self._git.ca_file),
            "GIT_SSL_CAINFO": str(self._git.ca_file),
            "GIT_SSH_COMMAND": "false",
        }


def _listens(port):
    with socket.create_connection(("127.0.0.1", port), timeout=5):
        return True


def _listens_everywhere(port):
    sockets = "".join(table.read_text() for table in Path("/proc/net").glob("tcp*"))
    return bool(re.search(rf": 0+:{port:04X} ", sockets))


def _metrics_at(port):
    return urllib3.request("GET", f"http://127.0.0.1:{port}/metrics", retries=False, timeout=30).data.decode()
