"""The one migration: reads what earlier releases stored as today's format has it. Nothing is rewritten."""

from typing import Any

from faros_migrate.engine.store import Run
from namespacecheck.objects import Json

_UNNOTED = ["kubectl", "applyset:", "other:"]
"""Where a transfer did not note an object's other owners, these may have been there all along."""


def current(stored: Any) -> Any:
    """Takes a plan of any format, or a part of one."""
    if isinstance(stored, list):
        return list(map(current, stored))
    if not (isinstance(stored, dict) and "apiVersion" not in stored):
        return stored
    if {"object", "resource", "rivals"} <= stored.keys():
        return stored | {"rivals": list(map(_rival, stored["rivals"]))}
    if {"object", "resource", "owners"} <= stored.keys():
        return stored | {"others": _UNNOTED} if stored.get("others") is None else stored
    return {name: current(value) for name, value in stored.items()}


def records_on_disk(run: Run, owner: str) -> list[Json]:
    """A transfer of format 2 has the old owners' records in its folder, and not in the cluster."""
    return [record for each in run.load("records", dict[str, list[Json]]) for record in each.get(owner, [])]


def _rival(claim: Json) -> Json:
    """A hand-over of format 1 stored less of a claim."""
    owner = f"{claim.get('tool')}:{claim.get('name')}".removesuffix(":")
    return {"exists": None, "owner": owner, "role": "applies", "cause": ""} | claim
