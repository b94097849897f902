"""Owners by reference: Faros, operators, and the controllers that come with Kubernetes."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from faros_migrate.tools.interface import Evidence, Hold, Owner, Role, Source, Unit
from faros_migrate.tools.marks import Key, Marks
from faros_migrate.tools.releases import releases_of
from namespacecheck import faros
from namespacecheck.objects import ObjectId, OwnerRef, group_of

TOKEN_OF = "kubernetes.io/service-account.name"
_BUILT_IN_GROUPS = {"", "apps", "batch", "extensions", "discovery.k8s.io", "networking.k8s.io"}
_GENERATED_KINDS = {"Pod", "ReplicaSet", "Job", "ControllerRevision", "EndpointSlice", "Lease", "CSINode"}
_GENERATED_KINDS |= {"PersistentVolumeClaim", "ResourceClaim"}


def generator(marks: Marks) -> OwnerRef | None:
    """The built-in object that this one was generated from, and whose marks it may carry."""
    if marks.id.kind not in _GENERATED_KINDS:
        return None
    owners = [marks.controller] if marks.controller else marks.owners
    return next((owner for owner in owners if group_of(owner.api_version) in _BUILT_IN_GROUPS), None)


def may_be_generated_endpoints(marks: Marks) -> bool:
    """Endpoints get their Service's labels, but not its annotations, and no reference to it."""
    return (
        marks.key[:2] == ("", "Endpoints")
        and not marks.owners
        and all(name.startswith("endpoints.kubernetes.io/") for name in marks.annotations)
        and (not marks.managers or "kube-controller-manager" in marks.managers)
    )


def is_generated_endpoints(marks: Marks) -> bool:
    return may_be_generated_endpoints(marks) and (
        "endpoints.kubernetes.io/last-change-trigger-time" in marks.annotations
        or "endpoints.kubernetes.io/managed-by" in marks.labels
        or bool(marks.managers)
    )


def unreferenced_parent(marks: Marks) -> Key | None:
    """The object for which a built-in controller makes this one without a reference, if it exists."""
    group, kind, namespace, name = marks.key
    account = marks.annotations.get(TOKEN_OF)
    if may_be_generated_endpoints(marks):
        return "", "Service", namespace, name
    if kind == "Secret" and account and name.startswith(f"{account}-token-"[:58]):
        return "", "ServiceAccount", namespace, account
    if (group, kind, name) in {("", "ServiceAccount", "default"), ("", "ConfigMap", "kube-root-ca.crt")}:
        return "", "Namespace", "", namespace
    return None


class Faros(Source):
    tool, example = "faros", "faros:GitTrack gitops/shop"
    name_pattern = r"\w+ \S+"
    pause_advice = "Scale Faros to zero."

    def holds(self, marks: Marks, found: Sequence[Hold]) -> Iterator[Hold]:
        for reference in marks.owners:
            if faros.is_track(reference) or faros.is_tracked(reference):
                yield self._hold(marks, reference)

    def units(self) -> Iterator[Unit]:
        for marks in self.evidence.by_uid.values():
            if marks.key[0] == faros.GROUP:
                yield Unit(Owner(self.tool, str(marks.id)), marks.id)

    def _hold(self, marks: Marks, reference: OwnerRef) -> Hold:
        """A workload's owner is its track, where that is known, and not its tracked object."""
        child, tracked = marks, self.evidence.by_uid.get(reference.uid)
        tracks = list(filter(faros.is_track, tracked.owners)) if tracked else []
        if tracked and tracks and faros.is_tracked(reference):
            child, reference = tracked, tracks[0]
        parent = self.evidence.by_uid.get(reference.uid)
        # A reference does not say its owner's namespace. Only a GitTrackObject is surely in its child's.
        place = child.id.namespace if reference.kind == faros.GIT_TRACK_OBJECT.kind else ""
        name = str(parent.id if parent else ObjectId("", reference.kind, place, reference.name))
        return _by_reference(Owner(self.tool, name), self.evidence.exists(reference), marks, "controls")


class Operator(Source):
    """Whatever else an owner reference names."""

    tool, example = "operator", "operator:Database shop/orders"
    name_pattern = r"\w+ \S+"
    pause_advice = "Pause that operator."

    def __init__(self, evidence: Evidence, earlier: Sequence[Source]) -> None:
        super().__init__(evidence, earlier)
        self._runners = {
            release.last.owner: self._hold(release.record, reference)
            for release in releases_of(earlier)
            for reference in release.record.owners
            if group_of(reference.api_version) not in (*_BUILT_IN_GROUPS, faros.GROUP)
        }
        """A Helm-based operator has its release's records refer to its custom resource."""

    def holds(self, marks: Marks, found: Sequence[Hold]) -> Iterable[Hold]:
        holds = {}
        made_by = generator(marks)
        for reference in marks.owners:
            if reference is made_by and self.evidence.exists(reference) is not False:
                continue
            if group_of(reference.api_version) != faros.GROUP:
                hold = self._hold(marks, reference)
                holds[hold.owner] = hold
        for released in found:
            if (runner := self._runners.get(released.owner)) and runner.exists is not False:
                holds[runner.owner] = replace(
                    released,
                    owner=runner.owner,
                    exists=runner.exists,
                    through=released.owner,
                    short_name=runner.short_name,
                )
        return holds.values()

    def units(self) -> Iterator[Unit]:
        by_uid = self.evidence.by_uid
        for uid in {reference.uid for marks in by_uid.values() for reference in marks.owners} & by_uid.keys():
            if by_uid[uid].key[0] != faros.GROUP:
                yield Unit(Owner(self.tool, str(by_uid[uid].id)), by_uid[uid].id)

    def _hold(self, marks: Marks, reference: OwnerRef) -> Hold:
        parent = self.evidence.by_uid.get(reference.uid)
        short_name = f"{reference.kind} {reference.name}"
        owner = Owner(self.tool, str(parent.id) if parent else short_name)
        role: Role = "controls" if reference.controller else "shares"
        return replace(
            _by_reference(owner, self.evidence.exists(reference), marks, role), short_name=short_name
        )


def _by_reference(owner: Owner, exists: bool | None, marks: Marks, role: Role) -> Hold:
    if len(marks.owners) > 1:
        return Hold(owner, exists, False, "Another owner reference keeps it.", role)
    if exists is False:
        cause = "Its only owner reference names a UID that no longer exists, so the collector deletes it."
        return Hold(owner, False, True, cause, role)
    return Hold(owner, exists, True, "Its only owner reference leads to this owner.", role)
