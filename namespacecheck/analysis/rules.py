"""Holds each owner reference of a snapshot against the rules of Kubernetes."""

import msgspec

from namespacecheck import faros
from namespacecheck.analysis.owner_index import OwnerIndex
from namespacecheck.analysis.snapshot import Snapshot
from namespacecheck.objects import Obj, ObjectId, OwnerRef

ERROR, WARNING = "error", "warning"

CROSS_NAMESPACE = "cross-namespace"
CLUSTER_SCOPED_CHILD = "cluster-scoped-child"
MISSING_OWNER = "missing-owner"
UID_MISMATCH = "uid-mismatch"
NAME_MISMATCH = "name-mismatch"
KIND_MISMATCH = "kind-mismatch"
UNRESOLVABLE_OWNER = "unresolvable-owner"
UNVERIFIED_OWNER = "unverified-owner"
UNOWNED = "unowned"

SEVERITIES = {
    CROSS_NAMESPACE: ERROR,
    CLUSTER_SCOPED_CHILD: ERROR,
    MISSING_OWNER: ERROR,
    UID_MISMATCH: ERROR,
    NAME_MISMATCH: ERROR,
    KIND_MISMATCH: ERROR,
    UNRESOLVABLE_OWNER: ERROR,
    UNVERIFIED_OWNER: WARNING,
    UNOWNED: WARNING,
}
OWNER_GONE = {MISSING_OWNER, UID_MISMATCH}


class Finding(msgspec.Struct, frozen=True, gc=False):
    rule: str
    severity: str
    object: ObjectId
    owner: ObjectId | None
    """The object that has the reference's UID or, where there is none, what the reference names."""
    message: str


def check(snapshot: Snapshot) -> list[Finding]:
    """At most one finding a reference, sorted by object."""
    owners = OwnerIndex(snapshot)
    findings = []
    for child in snapshot.objects:
        for reference in child.owners:
            if finding := judge(child, reference, owners):
                findings.append(finding)
        if faros.is_tracked(child.id) and not child.deleting and not any(map(faros.is_track, child.owners)):
            last = child.last_track
            history = f" Its last track was {last.kind} {last.name}." if last else ""
            findings.append(_finding(UNOWNED, child, None, f"No track owns it.{history}"))
    # Only `unowned` has no owner, and an object has at most one of those.
    return sorted(findings, key=lambda each: (each.object, each.rule, each.owner, each.message))


def judge(child: Obj, reference: OwnerRef, owners: OwnerIndex) -> Finding | None:
    """What is wrong with one reference, if anything."""
    kind = owners.kind_named_by(reference)
    address = kind.address(child, reference)
    at_address = owners.by_address.get(address)
    if kind.served is not False and at_address and at_address.id.uid == reference.uid != "":
        return None

    actual = owners.by_uid.get(reference.uid)
    spelling = kind.group_kind[1] if reference.kind.islower() else reference.kind
    owner = (
        actual.id
        if actual
        else ObjectId(reference.api_version, spelling, address[1], reference.name, reference.uid)
    )
    if kind.served is False:
        message = f"The API has no kind {reference.kind} in {reference.api_version}."
        return _finding(UNRESOLVABLE_OWNER, child, owner, message)
    if kind.namespaced and not child.id.namespace:
        absence = ""
        if kind.covered and not actual:
            absence = ", and does not exist" if owners.live else ", and is not in the dumps"
        message = f"It is cluster-scoped, but its owner is namespaced{absence}."
        return _finding(CLUSTER_SCOPED_CHILD, child, owner, message)
    if actual:
        if owner.namespace not in ("", child.id.namespace) and child.id.namespace:
            return _finding(CROSS_NAMESPACE, child, owner, "Its owner is in another namespace.")
        if owners.kind_of(actual) != kind.group_kind:
            named = f"{reference.kind} ({reference.api_version})"
            message = f"The reference says {named}, but the owner is a {owner.kind} ({owner.api_version})."
            return _finding(KIND_MISMATCH, child, owner, message)
        message = f"The reference says {reference.name}, but the owner is named {owner.name}."
        return _finding(NAME_MISMATCH, child, owner, message)

    if at_address and at_address.id in owners.manifests:
        message = "Its owner could not be checked: the dumps hold only a manifest of it, with no UID."
        return _finding(UNVERIFIED_OWNER, child, owner, message)
    if not owners.covers(address) and address not in owners.by_address:
        message = f"Its owner could not be checked: not every {spelling} ({reference.api_version}) was seen."
        return _finding(UNVERIFIED_OWNER, child, owner, message)
    if child.deleting:
        return None  # Such as a pod in its grace period, after its ReplicaSet was deleted.
    if at_address:
        uid = at_address.id.uid or "none"
        message = f"Its owner had UID {reference.uid}, but the one of that name has {uid}."
        return _finding(UID_MISMATCH, child, owner, message)
    message = "Its owner does not exist." if owners.live else "Its owner is not in the dumps."
    return _finding(MISSING_OWNER, child, owner, message)


def _finding(rule: str, child: Obj, owner: ObjectId | None, message: str) -> Finding:
    return Finding(rule, SEVERITIES[rule], child.id, owner, message)
