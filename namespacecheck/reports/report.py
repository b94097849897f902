"""The outcome of a check, from which every format is made. schema.json describes it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import msgspec

from namespacecheck.analysis import gaps, rules
from namespacecheck.analysis.forecast import Forecast, Loss, eras, summarise, trace, trace_under_way
from namespacecheck.analysis.losses import Sign, has_lost_objects, signs_of_loss
from namespacecheck.analysis.owner_index import OwnerIndex
from namespacecheck.analysis.rules import Finding
from namespacecheck.analysis.snapshot import Skipped, Snapshot
from namespacecheck.errors import CANNOT_TELL, CLEAN, FAILED, CannotTell
from namespacecheck.objects import ObjectId, OwnerRef

VALID, INVALID, LOSING, INCOMPLETE = "valid", "invalid", "losing-objects", "incomplete"
_EXIT_CODES = {VALID: CLEAN, INVALID: FAILED, LOSING: FAILED, INCOMPLETE: CANNOT_TELL}


class Scope(msgspec.Struct, rename="camel"):
    source: str
    version: str | None
    objects: int
    namespaces: int
    kinds: list[str]
    faros_only: bool
    namespace: str | None


class ExplainedGap(msgspec.Struct):
    resource: str
    reason: str
    cause: str
    advice: str
    waived: bool


class UnderWay(Forecast, rename="camel"):
    """The forecast for deletions that were asked for, which are no fault."""

    terminating: list[ObjectId]


class Held(msgspec.Struct):
    object: ObjectId
    finalizers: tuple[str, ...]


class Collector(Forecast, rename="camel"):
    version: str | None
    eras: dict[str, Forecast] | None
    """With no version, the forecasts of which this one is the worse."""
    held: list[Held]
    under_way: UnderWay


class Report(msgspec.Struct):
    verdict: str
    complete: bool
    scope: Scope
    gaps: list[ExplainedGap]
    notes: list[str]
    skipped: list[Skipped]
    findings: list[Finding]
    signs: list[Sign]
    collector: Collector

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.verdict]


@dataclass
class Outcome:
    report: Report
    traces: dict[bool, dict[ObjectId, Loss]]
    """The causes of the whole cluster's losses, before 1.20 (False) and from it (True)."""
    under_way: dict[ObjectId, Loss]


def assess(
    snapshot: Snapshot,
    *,
    target_minor: int | None = None,
    namespace: str | None = None,
    waivers: Sequence[str] = (),
) -> Outcome:
    """`namespace` narrows what is reported. Owners and causes are still looked for everywhere.

    The gaps that `waivers` name are reported, but do not make the verdict incomplete.
    """

    def shown(subject: ObjectId) -> bool:
        return namespace is None or subject.namespace == namespace

    def narrowed(traces: Iterable[dict[ObjectId, Loss]]) -> Forecast:
        whole = summarise(traces)
        return Forecast(list(filter(shown, whole.deleted)), list(filter(shown, whole.at_risk)))

    minor = snapshot.minor if target_minor is None else target_minor
    all_findings = rules.check(snapshot)
    traces = {strict: trace(snapshot, all_findings, strict=strict, minor=minor) for strict in eras(minor)}
    worst = narrowed(traces.values())
    both = (
        {"before1.20": narrowed([traces[False]]), "from1.20": narrowed([traces[True]])}
        if minor is None
        else None
    )
    findings = [finding for finding in all_findings if shown(finding.object)]
    signs = [sign for sign in signs_of_loss(snapshot) if shown(sign.object)]
    scope = _scope(snapshot, [obj.id for obj in snapshot.objects if shown(obj.id)], namespace)
    if namespace is not None and not (
        scope.objects or signs or snapshot.gaps or snapshot.has_namespace(namespace)
    ):
        raise CannotTell(
            f"None of the objects that were read is in namespace {namespace}. Check its spelling.",
            *snapshot.notes,
        )

    explained = _explain_gaps(snapshot, waivers)
    unverified = {each.owner for each in findings if each.owner and each.rule == rules.UNVERIFIED_OWNER}
    losing = has_lost_objects(snapshot, signs)
    unproven = bool(signs) and not losing
    complete = not (explained or unverified or unproven)
    if worst.deleted or worst.at_risk or any(finding.severity == rules.ERROR for finding in findings):
        verdict = INVALID
    elif losing:
        verdict = LOSING
    else:
        verdict = VALID if not unproven and _all_waived(snapshot, explained, unverified) else INCOMPLETE
    under_way = trace_under_way(snapshot, all_findings, minor)
    following = narrowed([{lost: loss for lost, loss in under_way.items() if loss.cascaded}])
    terminating = [lost for lost, loss in under_way.items() if not loss.cascaded and shown(lost)]
    held = {
        lost: Held(lost, loss.finalizers)
        for losses in (*traces.values(), under_way)
        for lost, loss in losses.items()
        if loss.finalizers and shown(lost)
    }
    collector = Collector(
        worst.deleted,
        worst.at_risk,
        _version(minor),
        both,
        [held[each] for each in sorted(held)],
        UnderWay(following.deleted, following.at_risk, terminating),
    )
    notes = snapshot.notes + _narrow_dumps(snapshot)
    notes += [
        f"--waive-gap {waiver} names no gap of this check."
        for waiver in dict.fromkeys(waivers)
        if not any(gaps.is_named_by(gap.resource, waiver) for gap in explained)
    ]
    report = Report(verdict, complete, scope, explained, notes, snapshot.skipped, findings, signs, collector)
    return Outcome(report, traces, under_way)


def _explain_gaps(snapshot: Snapshot, waivers: Sequence[str]) -> list[ExplainedGap]:
    explained = []
    for gap in snapshot.gaps:
        cause = snapshot.gap_causes.get(gap.resource, gaps.SERVER_ERROR)
        waived = any(gaps.is_named_by(gap.resource, waiver) for waiver in waivers)
        explained.append(ExplainedGap(gap.resource, gap.reason, cause, gaps.ADVICE[cause], waived))
    return explained


def _all_waived(snapshot: Snapshot, explained: list[ExplainedGap], unverified: set[ObjectId]) -> bool:
    """To waive a resource is also to waive the owners of its kind, which could not be looked up."""
    waived = {gap.resource for gap in explained if gap.waived}
    if not all(gap.waived for gap in explained) or not waived:
        return not explained and not unverified
    index = OwnerIndex(snapshot)
    return all(
        owner.api_version in waived
        or str(index.kind_named_by(OwnerRef(owner.api_version, owner.kind)).resource) in waived
        for owner in unverified
    )


def _narrow_dumps(snapshot: Snapshot) -> list[str]:
    namespaces = set() if snapshot.live else {obj.id.namespace for obj in snapshot.objects} - {""}
    if len(namespaces) != 1:
        return []
    remedy = "collect those too" if snapshot.layouts else "dump with --all-namespaces"
    return [
        f"The dumps cover only namespace {namespaces.pop()}. Owners and children in others are not seen: "
        f"if there are any, {remedy}."
    ]


def _scope(snapshot: Snapshot, objects: list[ObjectId], namespace: str | None) -> Scope:
    return Scope(
        source="cluster" if snapshot.live else "dumps",
        version=_version(snapshot.minor),
        objects=len(objects),
        namespaces=len({each.namespace for each in objects} - {""}),
        kinds=sorted(f"{kind}.{group}" if group else kind for group, kind in snapshot.covered),
        faros_only=snapshot.faros_only,
        namespace=namespace,
    )


def _version(minor: int | None) -> str | None:
    return None if minor is None else f"1.{minor}"
