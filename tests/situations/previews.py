"""Runs `preview`, and holds what it showed against what a tool then did."""

import json

from tests.running.commands import faros_migrate
from tests.sandbox.api import identity
from tests.situations.handovers import live

_OWN_MARKS = ("meta.helm.sh/", "toolkit.fluxcd.io/", "argocd.argoproj.io/tracking-id", "/managed-by")
_KEPT_BY_KUBERNETES = ("last-applied-configuration", "deployment.kubernetes.io/revision")


def preview(plane, manifests, owner, *args, kubeconfig=None):
    """`manifests` are objects, or text."""
    text = manifests if isinstance(manifests, str) else "\n---\n".join(map(json.dumps, manifests))
    words = "--as", owner, "--kubeconfig", kubeconfig or plane.kubeconfig, *args
    return faros_migrate("preview", "-", *words, stdin=text.encode())


def by_name(result, code):
    """{"Kind/name": entry}"""
    entries = result.expect(code).json["objects"]
    return {f"{entry['object']['kind']}/{entry['object']['name']}": entry for entry in entries}


def verdicts(entries, *left_out):
    return {name: entry["verdict"] for name, entry in entries.items() if entry["verdict"] not in left_out}


def shown(entries):
    """{(object, field): (live, after)}"""
    changes = ((name, change) for name, entry in entries.items() for change in entry["changes"])
    return {(name, change["field"]): (change["live"], change["after"]) for name, change in changes}


def state(plane, manifests):
    """{(object, field): value} of those that exist. It shares no code with the product's comparison."""
    found = {}
    for body in filter(None, (live(plane, manifest) for manifest in manifests)):
        kind, _, name = identity(body)
        metadata = {part: body["metadata"].get(part) for part in ("labels", "annotations", "uid")}
        for field, value in _leaves(body | {"metadata": metadata, "status": None}, ""):
            if not (
                field.startswith("metadata.")
                and any(map(field.__contains__, _OWN_MARKS + _KEPT_BY_KUBERNETES))
            ):
                found[f"{kind}/{name}", field] = value
    return found


def happened(before, after):
    """As `shown` gives it with --show-values, for the objects that were there both times."""
    both = {name for name, _ in before} & {name for name, _ in after}
    changes = {key: (before.get(key), after.get(key)) for key in before | after if key[0] in both}
    return {
        (name, field): tuple(value and "***" for value in values) if name.startswith("Secret/") else values
        for (name, field), values in changes.items()
        if values[0] != values[1]
    }


def _leaves(value, path):
    if isinstance(value, dict):
        for name, child in value.items():
            yield from _leaves(child, f"{path}.{name}".lstrip("."))
    elif isinstance(value, list) and all(isinstance(item, dict) for item in value):
        for at, item in enumerate(value):
            key = next((key for key in ("containerPort", "port", "name") if key in item), None)
            yield from _leaves(item, f"{path}[{f'{key}={item[key]}' if key else at}]")
    elif value is not None:
        yield path, value
