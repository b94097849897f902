"""Finds what a live object has beyond its manifest, and tells what people set from what controllers write."""

import re
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import msgspec

from faros_migrate.adopt import drift, workloads
from faros_migrate.adopt.live_manifest import manifest_of
from faros_migrate.adopt.previews import Preview
from faros_migrate.adopt.survey import Survey
from faros_migrate.manifests.differences import changes
from faros_migrate.manifests.fields import content, with_metadata, without_nulls
from faros_migrate.manifests.lists import item_key
from faros_migrate.manifests.managed_fields import without_managers, writers_of
from faros_migrate.manifests.patches import merge_patch
from faros_migrate.manifests.restored import with_restored
from faros_migrate.tools.own_metadata import ownership_metadata_on
from namespacecheck.kube.errors import ApiError
from namespacecheck.objects import Json, ObjectId

_RESTARTED = "kubectl.kubernetes.io/restartedAt"
_CONTROLLER = re.compile(
    r"controller|operator|manager|injector|scheduler|provisioner|autoscaler|reloader|certgen|agent"
    r"|kubelet|apiserver|pilot-discovery|kubectl-rollout",
    re.I,
)
_ALLOCATED = ("ipFamilies", "ipFamilyPolicy", "healthCheckNodePort")


def without_additions(survey: Survey, seen: Preview) -> Json:
    """The live object as it would be if no person had touched it since its manifest was applied."""
    assert seen.live
    by_people = _by_people(survey, seen.live)
    undone: Json = _undone(seen.live, by_people, _from_manifest(survey, seen))
    return undone


def undeclared(survey: Survey, seen: Preview) -> list[str]:
    """The fields that a sync leaves as they are, and that git lacks or has otherwise."""
    if not (seen.live and seen.outcome.synced):
        return []
    live, declared = (_declarable(survey, body) for body in (seen.live, _from_manifest(survey, seen)))
    changing = {change.field for change in seen.changes}
    return [
        each.field for each in changes(live, declared) if each.live is not None and each.field not in changing
    ]


def is_a_controller(manager: str) -> bool:
    """As far as the name of a field manager tells."""
    return bool(_CONTROLLER.search(manager))


def managers_of(live: Json, field: str) -> list[str]:
    """Those that hold it most closely: one that has lost each field of a map still holds the map."""
    holding = [each for each in writers_of(live) if each.wrote(field)]
    closest = max((len(each.field) for each in holding), default=0)
    return sorted({each.manager for each in holding if len(each.field) == closest})


def _from_manifest(survey: Survey, seen: Preview) -> Json:
    """What the server stores for the manifest alone. A dry run adds the defaults, which are no additions."""
    live, resource = seen.live, survey.resource_of(seen.id)
    assert live
    before, wanted = content(live), with_restored(without_nulls(seen.manifest), live, survey.client.minor)
    wanted["metadata"] = before["metadata"] | {
        part: wanted["metadata"].get(part) or {} for part in ("labels", "annotations")
    }
    for part, names in ownership_metadata_on(live).items():
        wanted = with_metadata(wanted, part, {name: live["metadata"][part][name] for name in names})
    wanted = content(wanted)
    if not resource or wanted == before:
        return live

    def stored(body: Json) -> Json:
        reply = survey.client.patch(
            resource, seen.id.namespace, seen.id.name, merge_patch(before, body), dry_run=True
        )
        return _without_chosen_addresses(msgspec.json.decode(reply), live, seen.manifest)

    with suppress(ApiError):
        return stored(wanted)
    with suppress(ApiError):
        return _as_far_as_valid(stored, before, wanted)
    # Some defaults now count as additions. To declare one changes nothing.
    return _named_like(wanted, live)


def _as_far_as_valid(stored: Callable[[Json], Json], before: Json, wanted: Json) -> Json:
    """Puts the spec back field by field. What cannot be, as a Job's selector, was not changed by hand."""
    spec, goal = before.get("spec") or {}, wanted.get("spec") or {}
    reply, left = stored(wanted | {"spec": spec}), list(merge_patch(spec, goal))
    while True:  # One field may have to go before another can.
        refused = []
        for name in left:
            trial = spec | {name: goal.get(name)}
            try:
                reply, spec = stored(wanted | {"spec": trial}), trial
            except ApiError as error:
                if error.status != HTTPStatus.UNPROCESSABLE_ENTITY:
                    raise
                refused.append(name)
        if refused == left:
            return reply
        left = refused


def _without_chosen_addresses(stored: Json, live: Json, manifest: Json) -> Json:
    """The server keeps a Service's node ports and families. One that has a manager was asked for."""
    if ObjectId.of(live).group_kind != ("", "Service"):
        return stored
    held, declared = {each.pointer for each in writers_of(live)}, manifest.get("spec") or {}
    for name in _ALLOCATED:
        if f"/spec/{name}" in held and not declared.get(name):
            stored["spec"].pop(name, None)
    ports = enumerate(live["spec"].get("ports") or [])
    chosen = {port.get("nodePort") for at, port in ports if f"/spec/ports/{at}/nodePort" in held}
    chosen -= {port.get("nodePort") for port in declared.get("ports") or []}
    for port in stored["spec"].get("ports") or []:
        if port.get("nodePort") in chosen:
            port.pop("nodePort", None)
    return stored


def _by_people(survey: Survey, live: Json) -> Json:
    """An old cluster has not recorded who wrote a field, and it is then taken for a person's."""
    entries = live["metadata"].get("managedFields") or []
    reporting = {entry.get("manager") for entry in entries if entry.get("subresource") == "status"}

    def is_controller(entry: Json) -> bool:
        manager = entry.get("manager") or ""
        return is_a_controller(manager) or (manager in reporting and "kubectl" not in manager)

    rest = _named_like({"spec": {}} | without_managers(live, is_controller), live)
    declarable = _declarable(survey, rest)
    # A job or a controller renews these, under any name.
    for holder in (declarable["spec"], *workloads.fields_named(declarable, "clientConfig")):
        if isinstance(holder, dict) and ObjectId.of(live).api_version.partition("/")[0].endswith(".k8s.io"):
            holder.pop("caBundle", None)
    return declarable


def _declarable(survey: Survey, body: Json) -> Json:
    """The time of a restart is no setting, and nor is the number that an autoscaler has set."""
    manifest, identity = manifest_of(body), ObjectId.of(body)
    pods = workloads.pod_template(manifest).get("metadata") or {}
    (pods.get("annotations") or {}).pop(_RESTARTED, None)
    if (identity.kind, identity.namespace, identity.name) in workloads.autoscaled(survey):
        (manifest.get("spec") or {}).pop("replicas", None)
    return manifest


def _named_like(body: Json, live: Json) -> Json:
    names = {name: live["metadata"][name] for name in ("name", "namespace") if name in live["metadata"]}
    kind = {name: live[name] for name in ("apiVersion", "kind")}
    return body | kind | {"metadata": body.get("metadata", {}) | names}


def _undone(live: Any, by_people: Any, declared: Any) -> Any:
    """`live`, with what `by_people` has of it put back as `declared` has that. Either may be ABSENT."""
    if by_people is drift.ABSENT or live == declared:
        return live
    if isinstance(live, dict) and isinstance(by_people, dict):
        theirs = declared if isinstance(declared, dict) else {}
        parts = {
            name: _undone(value, by_people.get(name, drift.ABSENT), theirs.get(name, drift.ABSENT))
            for name, value in live.items()
        }
        left = {name: part for name, part in (theirs | parts).items() if part is not drift.ABSENT}
        return left or (left if isinstance(declared, dict) else declared)
    if not (isinstance(live, list) and isinstance(by_people, list)):
        return declared
    lists = live, by_people, declared if isinstance(declared, list) else []
    if (key := item_key(*lists)) or len(set(map(len, lists))) == 1:
        maps = ({item[key] if key else at: item for at, item in enumerate(items)} for items in lists)
        items = _undone(*maps).values()
        # What is left of an item that a person added is its defaults.
        return [item for item in items if not key or key in item] or declared
    return declared if len(by_people) == len(live) else live
