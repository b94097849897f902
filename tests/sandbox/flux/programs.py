"""The real programs behind the sandbox's Flux: its command, Helm 4, and upstream's controllers."""

import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import yaml

from faros_migrate.rehearsal.plane.processes import Server

from .. import binaries
from ..api import wait_for
from .controller import Failed

_CONTROLLERS = {
    "kustomize-controller": {"no-remote-bases": "true", "feature-gates": "ExternalArtifact=true"},
    "helm-controller": {},
}


class _Loader(yaml.CSafeLoader):
    """Leaves a date as the text that JSON needs."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_yaml_str)
_Loader.add_constructor("tag:yaml.org,2002:value", _Loader.construct_yaml_str)


def documents(text):
    return [document for document in yaml.load_all(text, _Loader) if document]


def run(program, *args, home, reason):
    """What the program prints. It has no cluster, and its failure is a reconcile's, for that reason."""
    environment = {"HOME": str(home), "KUBECONFIG": "/nonexistent/kubeconfig"}
    done = subprocess.run([program, *args], capture_output=True, text=True, env=environment, timeout=120)
    if done.returncode:
        raise Failed(reason, done.stderr.strip())
    return done.stdout


def install_crds(api, crds):
    for crd in crds:
        api.ensure(crd)

    def established(crd):
        status = api.get(crd["kind"], crd["metadata"]["name"], None, crd["apiVersion"])["status"]
        return any(c["type"] == "Established" and c["status"] == "True" for c in status["conditions"] or ())

    def discovered(crd):
        spec = crd["spec"]
        version = next(version["name"] for version in spec["versions"] if version["storage"])
        served = api.request_unless_missing("GET", f"/apis/{spec['group']}/{version}") or {"resources": []}
        return any(resource["name"] == spec["names"]["plural"] for resource in served["resources"])

    wait_for(lambda: all(discovered(crd) and established(crd) for crd in crds), "the CRDs to be served")


@functools.cache
def flux_crds():
    components = "--components=source-controller,kustomize-controller,helm-controller"
    exported = run(
        binaries.flux(),
        "install",
        "--export",
        components,
        "--components-extra=source-watcher",
        home="/nonexistent",
        reason="Export",
    )
    return [obj for obj in documents(exported) if obj["kind"] == "CustomResourceDefinition"]


def real_controllers():
    """{name: path} from the folder that FLUX_BINARIES names, or None if the stand-ins are to run."""
    if not (folder := os.environ.get("FLUX_BINARIES")):
        return None
    found = {name: Path(folder, name).resolve() for name in _CONTROLLERS}
    if lacking := [name for name, path in found.items() if not shutil.which(path)]:
        raise RuntimeError(
            f"FLUX_BINARIES names {folder}, which has no executable {' or '.join(lacking)}. "
            "Put both programs there, or unset FLUX_BINARIES to run the stand-ins."
        )
    return found


class RealController:
    def __init__(self, program, plane, directory):
        self._program = program
        self._log = directory / f"{program.name}.log"
        self._environment = {
            "KUBECONFIG": str(plane.kubeconfig_for("admin")),
            "RUNTIME_NAMESPACE": "flux-system",
            "HOME": str(directory),
            "PATH": os.environ["PATH"],  # It imports a PGP key with gpg.
        }

    def start(self):
        # Left alone, both addresses listen on every interface.
        flags = {"metrics-addr": 0, "health-addr": 0, "log-encoding": "console", "http-retry": 1}
        flags |= {"requeue-dependency": "2s"} | _CONTROLLERS[self._program.name]
        # Under the test's folder, the path of the socket of gpg's agent would be too long.
        self._scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        environment = self._environment | {"TMPDIR": self._scratch.name}
        self._server = Server(self._program, flags, self._log, environment=environment)
        self._server.await_ready(lambda: "Starting workers" in self._log.read_text())

    def stop(self):
        self._server.stop()
        self._scratch.cleanup()
