"""Runs the real helm and flux, with a home of their own and no cluster but the one that a test names."""

import base64
import gzip
import json
import shlex
import subprocess

import yaml

from tests.running.commands import Result
from tests.sandbox import binaries
from tests.sandbox.api import wait_for
from tests.sandbox.manifests import config_map, secret


def run_tool(program, home, *args):
    environment = {"HOME": str(home), "KUBECONFIG": "/nonexistent/kubeconfig"}
    done = subprocess.run(
        [program, *map(str, args)], capture_output=True, text=True, env=environment, timeout=120, check=False
    )
    return Result(done.returncode, done.stdout, done.stderr)


def helm(plane, *args, major=3):
    return run_tool(binaries.helm(major), plane.directory, "--kubeconfig", plane.kubeconfig, *args)


def flux(home, *args):
    return run_tool(binaries.flux(), home, *args).expect(0).out


def run_printed(plane, line, major=3):
    """Runs a command as faros-migrate printed it."""
    program, *args = shlex.split(line)
    assert "--kubeconfig" in args
    path = {"helm": binaries.helm(major), "kubectl": plane.bin / "kubectl"}[program]
    return run_tool(path, plane.directory, *args)


def write_chart(folder, *manifests):
    (folder / "templates").mkdir(parents=True, exist_ok=True)
    (folder / "Chart.yaml").write_text(f"apiVersion: v2\nname: {folder.name}\nversion: 1.0.0\n")
    (folder / "templates" / "all.yaml").write_text("\n---\n".join(map(json.dumps, manifests)))
    return folder


def marked(manifest, labels=None, annotations=None, **metadata):
    marks = {"labels": labels, "annotations": annotations}
    return manifest | {"metadata": manifest["metadata"] | {k: v for k, v in marks.items() if v} | metadata}


def write_dump(folder, *objects):
    """A file as `kubectl get -o json` writes it. An object that has no UID gets `KIND-NAME`."""
    items = [marked(obj, uid=obj["metadata"].get("uid") or uid_of(obj)) for obj in objects]
    (folder / "dump.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return str(folder / "dump.json")


def uid_of(obj):
    return f"{obj['kind']}-{obj['metadata']['name']}"


def helm_record(namespace, name, manifest, version=1, status="deployed", **release):
    release = {"name": name, "namespace": namespace, "version": version, "manifest": manifest} | release
    stored = base64.b64encode(gzip.compress(json.dumps(release).encode())).decode()
    labels = {"owner": "helm", "name": name, "version": str(version), "status": status}
    return marked(secret(namespace, f"sh.helm.release.v1.{name}.v{version}", release=stored), labels)


def tiller_record(namespace, name, manifest, version=1, status="DEPLOYED"):
    """Of a release in `namespace`. Tiller keeps it in kube-system."""
    message = b""
    for number, text in ((1, name), (5, manifest), (8, namespace)):
        message, length = message + bytes([number << 3 | 2]), len(text.encode())
        while length > 0x7F:
            message, length = message + bytes([length & 0x7F | 0x80]), length >> 7
        message += bytes([length]) + text.encode()
    stored = base64.b64encode(gzip.compress(message)).decode()
    labels = {"OWNER": "TILLER", "NAME": name, "VERSION": str(version), "STATUS": status}
    return marked(config_map("kube-system", f"{name}.v{version}", release=stored), labels)


def install_flux_crds(cluster, folder):
    exported = flux(folder, "install", "--export", "--components=source-controller,kustomize-controller")
    for obj in yaml.load_all(exported, Loader=yaml.CSafeLoader):
        if obj["kind"] == "Namespace" or obj["metadata"]["name"].startswith(("gitrepo", "kustomizations.")):
            cluster.api.create(obj)
    wait_for(lambda: "kustomizations" in cluster.kubectl("api-resources", "-o", "name"), "Flux's CRDs")
