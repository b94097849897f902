"""What the new owner would get wrong later: deleting what must stay, and undoing what a controller writes."""

from collections.abc import Iterable, Sequence

from faros_migrate.changes.cascade import Forecast
from faros_migrate.changes.preview.verdicts import Controlled, Previewed
from faros_migrate.changes.rendered import Wanted
from faros_migrate.manifests.managed_fields import Written, writers_of
from faros_migrate.manifests.metadata import CRD, Key, ObjectMeta, key_from, key_of
from faros_migrate.tools.base import Applier
from faros_migrate.tools.others import applies_manifests
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import ApiError
from namespacecheck.kube.resource import AUTOSCALER
from namespacecheck.objects import Json, ObjectId, group_of

_STATEFUL = {("", "PersistentVolumeClaim"), ("", "PersistentVolume"), ("apps", "StatefulSet"), ("", "Secret")}
_SHARED = {("", "Namespace"), CRD}


def later_deletions(wanted: Iterable[Wanted], to: Applier, forecast: Forecast) -> set[Key]:
    """What a later prune of these, or their owner's removal, would delete."""
    known = forecast.ownership.by_key
    pruned = {
        known[each.key].id: "It is pruned." for each in wanted if each.key in known and _policy(each, to)
    }
    return set(map(key_of, forecast.if_deleted(pruned).losses))


def add_keep_policy(entry: Previewed, wanted: Wanted, to: Applier) -> None:
    shared = wanted.id.group_kind in _SHARED or any(claim.role == "shares" for claim in entry.claims)
    if entry.verdict != "generated" and (shared or wanted.id.group_kind in _STATEFUL):
        entry.keep_policy = _policy(wanted, to)


def _policy(wanted: Wanted, to: Applier) -> dict[str, str]:
    meta = ObjectMeta.of(wanted.manifest)
    return to.keep_annotations(meta) if to.deletes_later(meta) else {}


def autoscalers(wanted: Sequence[Wanted], client: Client, gaps: list[Gap]) -> dict[Key, ObjectId]:
    """Those of the cluster and of the manifests, by the object that each scales."""

    def listed(namespace: str) -> list[Json]:
        try:
            return client.bodies(AUTOSCALER, namespace=namespace, patient=False)
        except ApiError as error:
            gaps.append(Gap(str(AUTOSCALER), str(error)))
            return []

    namespaces = sorted({each.id.namespace for each in wanted if _sets_replicas(each.manifest)} - {""})
    bodies = [body for found in client.each(listed, namespaces) for body in found]
    bodies += [each.manifest for each in wanted if each.id.group_kind == AUTOSCALER.group_kind]
    scaled = {}
    for body in bodies:
        identity, spec = ObjectId.of(body), body.get("spec")
        if isinstance(spec, dict) and isinstance(target := spec.get("scaleTargetRef"), dict):
            version, kind, name = (str(target.get(part, "")) for part in ("apiVersion", "kind", "name"))
            scaled[key_from(group_of(version), kind, identity.namespace, name)] = identity
    return scaled


def add_controlled(
    entry: Previewed, wanted: Wanted, live: Json | None, autoscaler: ObjectId | None, to: Applier
) -> None:
    """An autoscaler counts though it agrees with the manifest today."""
    if entry.verdict == "generated":
        return
    overwritten = [change.field for change in entry.changes if change.after is not None]
    written = {
        each.field: each._replace(manager=f"field manager {each.manager}")
        for each in (writers_of(live) if live and overwritten else ())
        if not applies_manifests(each.manager) and any(map(each.wrote, overwritten))
    }
    if autoscaler and _sets_replicas(wanted.manifest):
        written["spec.replicas"] = Written("spec.replicas", "/spec/replicas", str(autoscaler))
    if written:
        entry.controlled = [Controlled(each.field, each.manager) for each in written.values()]
        entry.ignore_rule = to.ignore_rule(wanted.id, list(written.values()))


def _sets_replicas(manifest: Json) -> bool:
    return isinstance(spec := manifest.get("spec"), dict) and spec.get("replicas") is not None
