"""Copies what dumps hold."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from faros_migrate.manifests.metadata import key_of
from faros_migrate.owners.names import plural_of
from faros_migrate.rehearsal.copying import EVENTS, Copier
from faros_migrate.rehearsal.plane.binaries import version_in
from namespacecheck.analysis import rules
from namespacecheck.analysis.snapshot import Gap, Snapshot
from namespacecheck.dumps import read_dumps
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import count, some

_SELECTING = {("apps", kind) for kind in ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")}
_SELECTING |= {("batch", "Job"), ("", "ReplicationController")}
_ADVICE = (
    "Dump each kind that the command touches, with the kinds that own them. For example:",
    "  kubectl get all,configmaps,secrets,namespaces,pvc,pv,crds --all-namespaces \\",
    "    --show-managed-fields -o json > objects.json",
)


def read(paths: Sequence[str]) -> Snapshot:
    return read_dumps(paths, lambda _version, _kind: True, advice=_ADVICE)


def version_of(dumps: Snapshot) -> str | None:
    """That of the newest node, which is never newer than the control plane."""
    found: list[str] = []
    for obj in dumps.objects:
        match obj.body:
            case {"kind": "Node", "status": {"nodeInfo": {"kubeletVersion": str(text)}}}:
                found += filter(None, [version_in(text)])
    return max(found, key=lambda each: list(map(int, each.split("."))), default=None)


def copy_dumps(dumps: Snapshot, copier: Copier) -> None:
    original = copier.original
    original.gaps += dumps.gaps
    original.notes += [*dumps.notes, "The copy has only what the dumps hold."]
    original.covered = dumps.covered
    stored = [obj for obj in dumps.objects if obj.id.uid and obj.id.group_kind not in EVENTS]
    resources = {obj.id: _resource_of(obj.id, dumps) for obj in stored}
    copier.read_as = {resource.group_kind: resource for resource in resources.values()}
    unseen: dict[ObjectId, set[str]] = defaultdict(set)
    by_kind: dict[str, set[ObjectId]] = defaultdict(set)
    for finding in rules.check(dumps):
        if finding.owner and _is_unseen(finding, dumps):
            unseen[finding.object].add(finding.owner.uid)
            by_kind[finding.owner.kind].add(finding.object)
    for kind, children in sorted(by_kind.items()):
        passed_over = f"{count(len(children), 'object')}: {some(sorted(children), 3)}"
        original.gaps.append(
            Gap(kind, f"The dumps lack such owners, so the collector passes over {passed_over}.")
        )
    for obj in stored:
        if key_of(obj.id)[:2] in _SELECTING and not _has_selector(obj.body):
            original.trimmed.add(obj.id.kind)
        if obj.id in unseen:
            copier.add_with_unseen_owners(resources[obj.id], obj.body or {}, unseen[obj.id])
        else:
            copier.add(resources[obj.id], msgspec.json.encode(obj.body))
    named = {(each.api_version, each.kind) for obj in stored for each in obj.owners}
    named |= {(each.api_version, each.kind) for each in resources}
    copier.finish(Resource(api_version, kind, "", False) for api_version, kind in named)


def _has_selector(body: Json | None) -> bool:
    spec = (body or {}).get("spec")
    return isinstance(spec, dict) and bool(spec.get("selector"))


def _is_unseen(finding: rules.Finding, dumps: Snapshot) -> bool:
    assert finding.owner
    if finding.rule == rules.CLUSTER_SCOPED_CHILD:
        return not finding.owner.namespace and finding.owner.group_kind not in dumps.covered
    return finding.rule == rules.UNVERIFIED_OWNER


def _resource_of(identity: ObjectId, dumps: Snapshot) -> Resource:
    definition = dumps.definitions.get(identity.group_kind)
    if definition and definition.served:
        return replace(definition.served[0], api_version=identity.api_version)
    return Resource(identity.api_version, identity.kind, plural_of(identity.kind), bool(identity.namespace))
