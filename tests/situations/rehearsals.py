"""Runs `rehearse`, and finds out by itself what a command does to a real cluster."""

import os
import subprocess
import time
from contextlib import contextmanager
from functools import cache

import pytest

from faros_migrate.rehearsal.plane.binaries import cache as program_cache
from tests.running import commands
from tests.sandbox import binaries

OUTCOMES = ("deleted", "recreated", "created", "changed")
_BOOKKEEPING = {"Event", "Lease", "IPAddress", "APIService", "ComponentStatus", "FlowSchema"}


@cache
def has_namespaces():
    probe = ["unshare", "--user", "--map-root-user", "--net", "--mount", "true"]
    return subprocess.run(probe, capture_output=True, check=False).returncode == 0


def needs_namespaces():
    if not has_namespaces():
        pytest.skip("This system allows no user namespaces.")


def surroundings(folder, major=3):
    """With helm and faros-migrate on the PATH, and a temporary folder and a home of its own."""
    (folder / "tmp").mkdir(exist_ok=True)
    path = os.pathsep.join(map(str, (commands.BIN, binaries.helm(major).parent, "/usr/bin", "/bin")))
    places = {"HOME": folder, "TMPDIR": folder / "tmp", "XDG_CACHE_HOME": program_cache().parent}
    return {"PATH": path} | {name: str(place) for name, place in places.items()}


def words(source, *args):
    """`source` is a plane, a kubeconfig in a list, or None."""
    reach = source if isinstance(source, list) else [source.kubeconfig] if source else []
    return [
        "rehearse",
        *["--allow-network"] * (not has_namespaces()),
        *(f"--kubeconfig={each}" for each in reach),
        *args,
    ]


def rehearse(source, folder, *args, major=3, **options):
    result = commands.faros_migrate(
        *words(source, *args), cwd=folder, env=surroundings(folder, major), **options
    )
    assert not list((folder / "tmp").glob("*rehearsal*"))
    return result


def on_the_source(plane, folder, *command, major=3):
    env = surroundings(folder, major) | {"KUBECONFIG": str(plane.kubeconfig)}
    env["PATH"] += f"{os.pathsep}{plane.bin}"
    return subprocess.run(
        list(map(str, command)), cwd=folder, env=env, capture_output=True, text=True, check=False
    )


def label(obj):
    at = obj.get("metadata", obj)
    return f"{obj['kind']} {'/'.join(filter(None, (at.get('namespace'), at['name'])))}"


def told(report, by=None):
    return {
        what: sorted(label(each["object"]) for each in report[what] if by in (None, each["by"]))
        for what in OUTCOMES
    }


def gaps_in(report):
    return {gap["resource"]: gap["reason"] for gap in report["gaps"]}


def contents(plane):
    """Every object of every kind, by its label."""
    groups = plane.api.request("GET", "/apis")["groups"]
    found = {}
    for version in ("v1", *(group["preferredVersion"]["groupVersion"] for group in groups)):
        root = f"/apis/{version}" if "/" in version else "/api/v1"
        for each in (plane.api.request_unless_missing("GET", root) or {}).get("resources", ()):
            if "list" in each["verbs"] and each["kind"] not in _BOOKKEEPING:
                listed = plane.api.request_unless_missing("GET", f"{root}/{each['name']}") or {"items": []}
                objects = [{"apiVersion": version, "kind": each["kind"]} | obj for obj in listed["items"]]
                found |= {label(obj): obj for obj in objects}
    return found


def difference(before, after):
    def meaning(obj):
        parts = ("labels", "annotations", "ownerReferences", "finalizers")
        return obj | {"status": None, "metadata": [obj["metadata"].get(part) or None for part in parts]}

    after = {name: obj for name, obj in after.items() if "deletionTimestamp" not in obj["metadata"]}
    same = {
        name
        for name in before.keys() & after
        if before[name]["metadata"]["uid"] == after[name]["metadata"]["uid"]
    }
    return {
        "deleted": sorted(before.keys() - after),
        "recreated": sorted((before.keys() & after) - same),
        "created": sorted(after.keys() - before),
        "changed": sorted(name for name in same if meaning(before[name]) != meaning(after[name])),
    }


def at_rest(plane, seconds=1.5):
    """Returns the contents once nothing is terminating, and they have stayed the same for a while."""
    deadline, earlier = time.monotonic() + 120, None
    while time.monotonic() < deadline:
        if plane.collector_running:
            plane.await_collector()
        now = contents(plane)
        if now == earlier and not any("deletionTimestamp" in obj["metadata"] for obj in now.values()):
            return now
        earlier = now
        time.sleep(seconds)
    raise TimeoutError("The cluster did not come to rest.")


@contextmanager
def only_reading(plane):
    start = len(plane.audit_events())
    yield
    verbs = {event["verb"] for event in plane.audit_events()[start:]}
    assert "list" in verbs and verbs <= {"get", "list"}
