"""A pull request in a clone of the cluster's repository: previewed, and then merged."""

import json
import os
import shutil

import yaml

from tests.running.commands import faros_migrate
from tests.sandbox import binaries
from tests.sandbox.api import wait_for
from tests.sandbox.flux.controller import API_VERSIONS
from tests.sandbox.flux.installation import URL
from tests.sandbox.manifests import config_map, manifest
from tests.sandbox.repository import Repository

ROOT = "flux-system", "root"
GIT = {"kind": "GitRepository", "name": "root", "namespace": "flux-system"}
_NO_WAIT = {"install": {"disableWait": True}, "upgrade": {"disableWait": True}}
_WATCHED = ("ConfigMap", "PersistentVolumeClaim", "Service")


def programs(plane, home, major=3):
    """The environment in which the product finds helm, flux, kustomize and kubectl."""
    found = (
        binaries.helm(major),
        binaries.flux(),
        binaries.program("kustomize", "5.8.1"),
        plane.bin / "kubectl",
    )
    return {"PATH": ":".join([*(str(each.parent) for each in found), os.environ["PATH"]]), "HOME": str(home)}


def claim(namespace, name):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return manifest("v1", "PersistentVolumeClaim", namespace, name, spec=spec)


def chart_files(folder, version="1.0.0"):
    """A claim and settings that are named after the release, and a subchart with a claim of its own."""
    subchart = {"name": "redis", "version": "1.0.0", "condition": "redis.enabled"}
    about = {"apiVersion": "v2", "name": "store", "version": version, "dependencies": [subchart]}
    settings = config_map(
        None, "{{ .Values.prefix | default .Release.Name }}-settings", size="{{ .Values.size }}"
    )
    files = {
        "Chart.yaml": about,
        "values.yaml": {"size": 1, "redis": {"enabled": True}},
        "templates/data.yaml": json.dumps(claim(None, "{{ .Release.Name }}-data")),
        "templates/settings.yaml": json.dumps(settings),
        "charts/redis/Chart.yaml": {"apiVersion": "v2", "name": "redis", "version": "1.0.0"},
        "charts/redis/templates/data.yaml": json.dumps(claim(None, "{{ .Release.Name }}-redis")),
    }
    return {f"{folder}/{path}": [content] for path, content in files.items()}


def write_files(folder, files):
    for path, documents in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        texts = (each if isinstance(each, str) else yaml.safe_dump(each) for each in documents)
        (folder / path).write_text("---\n".join(texts))


def flux_object(kind, namespace, name, **spec):
    return manifest(API_VERSIONS[kind], kind, namespace, name, spec={"interval": "1h"} | spec)


def kustomization(name, path, **spec):
    return flux_object(
        "Kustomization", "flux-system", name, **{"path": path, "prune": True, "sourceRef": GIT} | spec
    )


def helm_release(name, chart="./charts/store", source=GIT, version=None, **spec):
    template = {"chart": chart, "sourceRef": source} | ({"version": version} if version else {})
    return flux_object("HelmRelease", "shop", name, **{"chart": {"spec": template}} | _NO_WAIT | spec)


def sync_flux(flux):
    """Has every Kustomization and HelmRelease take the last commit, parents first."""
    flux.sync("Kustomization", *ROOT)
    for kind in ("Kustomization", "Kustomization", "HelmRelease"):
        for each in flux.api.list(kind, api_version=API_VERSIONS[kind]):
            place = each["metadata"]["namespace"], each["metadata"]["name"]
            if each["metadata"].get("deletionTimestamp"):
                wait_for(lambda kind=kind, place=place: not flux.get(kind, *place), f"{place} to go")
            else:
                flux.settle(kind, *place)


def watched(api):
    """{"Kind/name": body} in the namespace shop."""
    bodies = ((kind, body) for kind in _WATCHED for body in api.list(kind, "shop"))
    return {
        f"{kind}/{b['metadata']['name']}": b
        for kind, b in bodies
        if not b["metadata"].get("deletionTimestamp")
    }


def happened(before, after):
    """The names of what was deleted, created and changed."""
    uids = {body["metadata"]["uid"] for body in after.values()}
    deleted = {name for name, body in before.items() if body["metadata"]["uid"] not in uids}
    changed = {
        name for name in before.keys() - deleted if before[name].get("data") != after[name].get("data")
    }
    return deleted, after.keys() - before.keys(), changed


def forecast(entries):
    """As `happened` gives it."""
    own = {
        name: entry
        for name, entry in entries.items()
        if name.partition("/")[0] in _WATCHED and entry["object"]["namespace"] == "shop"
    }
    deleted, created = (
        {n for n, e in own.items() if e["verdict"] == verdict} for verdict in ("deletes", "creates")
    )
    return (
        deleted,
        created,
        {n for n, e in own.items() if any(c["field"].startswith("data.") for c in e["changes"])},
    )


def states(result):
    return {each["owner"]: each["state"] for each in result.json["owners"] if each["state"] != "unchanged"}


class PullRequest(Repository):
    def __init__(self, upstream, plane, folder):
        self.upstream, self.plane, self.path = upstream, plane, folder / "clone"
        shutil.rmtree(self.path, ignore_errors=True)
        upstream.git("clone", "--quiet", ".", self.path)
        self.git("remote", "set-url", "origin", URL)
        self.git("checkout", "--quiet", "-b", "change")

    def run(self, command, *args, kubeconfig=None, major=3):
        words = "--checkout", self.path, "--kubeconfig", kubeconfig or self.plane.kubeconfig
        env = programs(self.plane, self.path.parent, major)
        return faros_migrate(command, *args, *words, env=env, cwd=self.path.parent)

    def preview(self, *args, base="origin/master", output="json", **options):
        return self.run("preview", *args, *["--base", base] * bool(base), "-o", output, **options)

    def merge(self):
        self.upstream.git("pull", "--quiet", "--ff-only", self.path, "change")
