"""What the garbage collector will do about the findings. docs/owner-references.md has the rules."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import msgspec

from namespacecheck.analysis import rules
from namespacecheck.analysis.owner_graph import Loss as Loss
from namespacecheck.analysis.owner_graph import OwnerGraph
from namespacecheck.analysis.rules import Finding
from namespacecheck.analysis.snapshot import Snapshot
from namespacecheck.kube.resource import EVENT
from namespacecheck.objects import ObjectId

STRICT_MINOR = 20
"""From Kubernetes 1.20 the collector no longer depends on the order in which it sees objects."""

_EVENTS_COLLECTED_UP_TO, _EVENTS_KEPT_FROM = 21, 34
"""As measured. In the versions between, an Event is only at risk."""
_EVENTS = {EVENT.group_kind, ("events.k8s.io", EVENT.kind)}


class Forecast(msgspec.Struct, rename="camel"):
    deleted: list[ObjectId]
    at_risk: list[ObjectId]


def forecast(snapshot: Snapshot, findings: Sequence[Finding], minor: int | None) -> Forecast:
    """For Kubernetes 1.`minor`. With None, each object gets the worse of its fates before and from 1.20."""
    return summarise(trace(snapshot, findings, strict=strict, minor=minor) for strict in eras(minor))


def eras(minor: int | None) -> list[bool]:
    """The values of `strict` that a version may stand for."""
    return [False, True] if minor is None else [minor >= STRICT_MINOR]


def summarise(traces: Iterable[dict[ObjectId, Loss]]) -> Forecast:
    certain: dict[ObjectId, bool] = {}
    for losses in traces:
        for lost, loss in losses.items():
            certain[lost] = loss.certain or certain.get(lost, False)
    ordered = sorted(certain)
    return Forecast(
        [each for each in ordered if certain[each]], [each for each in ordered if not certain[each]]
    )


def trace(
    snapshot: Snapshot, findings: Sequence[Finding], *, strict: bool, minor: int | None = None
) -> dict[ObjectId, Loss]:
    """Each object that is lost to the findings, with its cause. A cause that is lost itself comes before its
    effects. What a deletion that is already under way takes in any case is left to `trace_under_way`.
    """
    if not any(finding.severity == rules.ERROR for finding in findings):
        return {}
    losses = _follow(snapshot, findings, (), strict=strict, minor=minor)
    anyway = trace_under_way(snapshot, findings, minor)
    if not anyway:
        return losses
    own: dict[ObjectId, Loss] = {}
    for lost, loss in losses.items():
        if lost not in anyway or loss.certain > anyway[lost].certain:
            own[lost] = loss._replace(cascaded=loss.cascaded and loss.cause in own)
    return own


def trace_under_way(
    snapshot: Snapshot, findings: Sequence[Finding], minor: int | None
) -> dict[ObjectId, Loss]:
    """The objects that are being deleted, each as its own cause, and what goes with them."""
    if not any(obj.deleting for obj in snapshot.objects):
        return {}
    graph = _graph(snapshot, findings, (), strict=eras(minor)[-1], minor=minor)
    graph.cut((), certain=True)
    graph.doubt_unverified_owners()
    graph.cut((), certain=False)
    return graph.losses


def trace_removal(
    snapshot: Snapshot, findings: Sequence[Finding], removed: Collection[ObjectId], minor: int | None
) -> dict[ObjectId, Loss]:
    """What goes if `removed` are deleted in the background, as kubectl and Helm delete.

    Each of them is its own cause, and every cause comes before its effects. With no `minor`, the collector is
    one from 1.20.
    """
    losses = _follow(snapshot, findings, removed, strict=eras(minor)[-1], minor=minor)
    effects = defaultdict(list)
    for lost, loss in losses.items():
        if lost != loss.cause:
            effects[loss.cause].append(lost)
    reached = {each: losses[each] for each in removed}
    causes = list(reached)
    for cause in causes:
        for lost in effects.pop(cause, ()):
            reached[lost] = losses[lost]._replace(cascaded=True)
            causes.append(lost)
    return reached


def _graph(
    snapshot: Snapshot,
    findings: Sequence[Finding],
    removed: Collection[ObjectId],
    *,
    strict: bool,
    minor: int | None,
) -> OwnerGraph:
    events_kept = minor is not None and minor >= _EVENTS_KEPT_FROM
    graph = OwnerGraph(snapshot, findings, snapshot.uncollected | (_EVENTS if events_kept else set()))
    if strict and (minor is None or minor > _EVENTS_COLLECTED_UP_TO):
        graph.unsure_kinds = _EVENTS
    graph.delete(removed, in_background=True)
    graph.delete(sorted(obj.id for obj in snapshot.objects if obj.deleting))
    return graph


def _follow(
    snapshot: Snapshot,
    findings: Sequence[Finding],
    removed: Collection[ObjectId],
    *,
    strict: bool,
    minor: int | None,
) -> dict[ObjectId, Loss]:
    errors = [finding for finding in findings if finding.severity == rules.ERROR]
    graph = _graph(snapshot, findings, removed, strict=strict, minor=minor)
    dead: list[tuple[ObjectId, ObjectId]] = []
    suspects: set[ObjectId] = set()
    for finding in errors:
        if finding.owner is None or _blocks_collection(finding, strict=strict):
            continue
        if strict or finding.rule in rules.OWNER_GONE or graph.is_absent(finding.owner):
            dead.append((finding.object, finding.owner))
        else:
            # Before 1.20 such a reference holds like any other, until one failed lookup makes the collector
            # take that UID for dead, whoever refers to it.
            suspects.add(finding.owner)
            graph.children[finding.owner.uid].append(finding.object)
    graph.cut(dead, certain=True)

    shaky = [(child, owner) for owner in sorted(suspects) for child in graph.orphaned.pop(owner.uid, ())]
    if not strict and (unserved := [each for each in errors if each.rule == rules.UNRESOLVABLE_OWNER]):
        # It remembers that before it reads a reference's kind, so even one that is not served is cut.
        for finding in unserved:
            if finding.owner:
                graph.children[finding.owner.uid].append(finding.object)
        suspects |= {owner for _, owner in dead} | graph.losses.keys()
    for owner in sorted(suspects):
        shaky += [(child, owner) for child in graph.children.pop(owner.uid, ())]
    graph.doubt_unverified_owners()
    graph.cut(shaky, certain=False)
    return graph.losses


def _blocks_collection(finding: Finding, *, strict: bool) -> bool:
    """The collector gives up on an object if it cannot even look for one of its owners."""
    return finding.rule == rules.UNRESOLVABLE_OWNER or (strict and finding.rule == rules.CLUSTER_SCOPED_CHILD)
