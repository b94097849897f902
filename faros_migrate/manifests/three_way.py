"""The patch of a client-side apply: the manifest, and a deletion for each field that it no longer has."""

from typing import Any

from faros_migrate.manifests import repeated_keys
from faros_migrate.manifests.lists import are_records
from namespacecheck.objects import Json

_MERGE_KEYS = {
    **dict.fromkeys(("containers", "initContainers", "env", "volumes", "imagePullSecrets"), "name"),
    **dict.fromkeys(("secrets", "webhooks", "matchConditions", "resourceClaims", "schedulingGates"), "name"),
    "volumeMounts": "mountPath",
    "volumeDevices": "devicePath",
    "hostAliases": "ip",
    "topologySpreadConstraints": "topologyKey",
    "ownerReferences": "uid",
}
"""The lists of built-in kinds that are merged item by item. Any other is replaced whole."""
_PORT_KEYS = {"containers": "containerPort", "initContainers": "containerPort", "spec": "port"}
"""By the field that holds the ports."""


def as_merge_patch(applied: Any, wanted: Any) -> Any:
    """For a custom resource, whose lists are all replaced whole."""
    if not (isinstance(applied, dict) and isinstance(wanted, dict)):
        return wanted
    kept = {name: as_merge_patch(applied.get(name), value) for name, value in wanted.items()}
    return dict.fromkeys(applied.keys() - wanted.keys()) | kept


def as_strategic_patch(applied: Json, wanted: Json, live: Json) -> Json:
    """One patch, since a field and the one that replaces it may not be valid together."""
    patch = _merged_map(applied, wanted, live, "")
    spec = patch.get("spec")
    if wanted["kind"] == "Deployment" and isinstance(spec, dict) and isinstance(spec.get("strategy"), dict):
        spec["strategy"] = _exclusive(spec["strategy"])
    return patch


def _merged_map(applied: Any, wanted: Json, live: Any, holder: str) -> Json:
    applied, live = (each if isinstance(each, dict) else {} for each in (applied, live))
    patch: Json = dict.fromkeys(applied.keys() - wanted.keys())
    for name, value in wanted.items():
        before: Any = applied.get(name)
        now: Any = live.get(name)
        key = _PORT_KEYS.get(holder) if name == "ports" else _MERGE_KEYS.get(name)
        if isinstance(value, dict):
            patch[name] = _merged_map(before, value, now, name)
        elif key and are_records(value):
            before, now = (each if are_records(each) else [] for each in (before, now))
            if repeated_keys.repeats(key, before, value, now):
                patch |= repeated_keys.patch_of(name, key, before, value, now)
            else:
                patch[name] = _merged_list(before, value, now, name, key)
        else:
            patch[name] = value
            both = name == "finalizers" and isinstance(before, list) and isinstance(value, list)
            if both and (withdrawn := [each for each in before or () if each not in value]):
                patch["$deleteFromPrimitiveList/finalizers"] = withdrawn
    return patch


def _merged_list(
    applied: list[Json], wanted: list[Json], live: list[Json], name: str, key: str
) -> list[Json]:
    before, now = ({str(item[key]): item for item in items if key in item} for items in (applied, live))
    items = [_merged_map(before.get(at := str(item.get(key))), item, now.get(at), name) for item in wanted]
    staying = {str(item.get(key)) for item in wanted}
    withdrawn = [{key: item[key], "$patch": "delete"} for at, item in before.items() if at not in staying]
    return [*(map(_exclusive, items) if name == "volumes" else items), *withdrawn]


def _exclusive(patch: Json) -> Json:
    """A volume or a strategy is of one type, so it loses every field that the manifest lacks."""
    named = sorted(name for name, value in patch.items() if value is not None)
    return patch | {"$retainKeys": named} if named else patch
