"""What a check says to people, in every format: the verdict, what was not seen, the faults, the losses."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeVar

from namespacecheck.analysis import rules
from namespacecheck.analysis.forecast import Loss
from namespacecheck.analysis.rules import Finding
from namespacecheck.objects import ObjectId
from namespacecheck.pages import folding
from namespacecheck.pages.page import Block, Bullets, Node, Page, Paragraph, Section, Tone, Tree
from namespacecheck.pages.wording import grouped
from namespacecheck.reports import advice
from namespacecheck.reports.blast_radius import FEW, BlastRadius, holding, rank
from namespacecheck.reports.report import INCOMPLETE, LOSING, VALID, Outcome, Report
from namespacecheck.text import count, some

T = TypeVar("T")

_GAPS_WITH_REASONS = 3
_RESOURCES = 100
_FAULTS = 8
_OWNERS = 3
"""Of one fault."""
_TERMINATING = 3
_SIGNS = 10
_FOLDED = "Add --all to see everything that is only counted here."


def page(outcome: Outcome, source: str) -> Page:
    """`source` says what was read."""
    report, scope, writer = outcome.report, outcome.report.scope, _Writer(outcome)
    objects = count(scope.objects, "Faros object" if scope.faros_only else "object")
    checked = f"Checked {objects} in {count(scope.namespaces, 'namespace')}, from {source}."
    sections = writer.sections()
    hint = [_FOLDED] if writer.has_folded and not folding.can_be_opened() else []
    above, below = ([], hint) if folding.for_terminal() else (hint, [])
    return Page(
        "Owner references",
        advice.verdict(report),
        _tone(report),
        " ".join([checked, *report.notes, *above]),
        [],
        [],
        sections,
        closing=below,
    )


def _tone(report: Report) -> Tone:
    if report.verdict == VALID:
        return "warn" if report.findings or report.gaps else "good"
    return "warn" if report.verdict == INCOMPLETE else "bad"


class _Writer:
    def __init__(self, outcome: Outcome) -> None:
        self._outcome, self._report = outcome, outcome.report
        self.has_folded = False

    def sections(self) -> list[Section]:
        return [
            *self._gaps(),
            self._skipped(),
            self._faults("Invalid owner references", rules.ERROR, "bad"),
            self._faults("Warnings", rules.WARNING, "warn"),
            *self._signs(),
            *self._forecast(),
            *self._under_way(),
        ]

    def _split(self, items: Sequence[T], limit: int) -> tuple[Sequence[T], Sequence[T]]:
        """Those to show, and those to fold. A line that says "1 more" would save nothing."""
        if folding.shows_all() or len(items) <= limit + 1:
            return items, ()
        self.has_folded = True
        return items[:limit], items[limit:]

    def _first(self, nodes: list[Node], limit: int) -> Tree:
        shown, rest = self._split(nodes, limit)
        return Tree([*shown, *([_fold(f"… {len(rest):,} more", rest)] if rest else [])])

    def _gaps(self) -> Iterator[Section]:
        groups = grouped(self._report.gaps, lambda gap: (gap.waived, gap.advice))
        for (waived, remedy), gaps in sorted(groups.items()):
            shown, rest = self._split(gaps, _GAPS_WITH_REASONS)
            lines = [f"{gap.resource}: {gap.reason}" for gap in shown]
            lines += [f"Also: {some((gap.resource for gap in rest), _RESOURCES)}."] if rest else []
            if waived:
                yield Section("Not seen, and waived with --waive-gap", [Bullets(lines)])
            else:
                yield Section("Not seen", [Bullets(lines), Paragraph(remedy)])

    def _skipped(self) -> Section:
        notes = self._report.notes
        unnamed = [each for each in self._report.skipped if not any(each.file in note for note in notes)]
        self.has_folded |= bool(unnamed) and not folding.shows_all()
        lines = [f"Skipped {each.file}: {each.reason}." for each in unnamed if folding.shows_all()]
        return Section("Other files", [Bullets(lines)] if lines else [])

    def _faults(self, title: str, severity: str, tone: Tone) -> Section:
        """Each fault, then the owners that it concerns. Their objects are named only where they are few."""
        findings = [each for each in self._report.findings if each.severity == severity]
        findings.sort(key=lambda each: (rank(each.object.kind), each.rule, each.owner is None, each.owner))
        faults = list(grouped(findings, lambda each: (each.rule, each.message)).values())
        is_brief = len(findings) > FEW and not folding.shows_all()
        self.has_folded |= is_brief

        def node(alike: list[Finding]) -> Node:
            by_owner = grouped(alike, lambda each: each.owner)
            owners = [_owner(owner, its, is_brief) for owner, its in by_owner.items()]
            shown, rest = self._split(owners, _OWNERS)
            objects = count(sum(len(each.children) for each in rest), "object")
            more = [_fold(f"… {len(rest):,} more owners: {objects}", rest)] if rest else []
            return Node(f"{alike[0].rule}: {alike[0].message}", "", tone, [*shown, *more])

        shown, rest = self._split(faults, _FAULTS)
        nodes = list(map(node, shown))
        if rest:
            by_rule = Counter(each.rule for alike in rest for each in alike)
            counts = ", ".join(f"{number:,} {rule}" for rule, number in by_rule.most_common())
            nodes.append(_fold(f"… and also: {counts}", list(map(node, rest))))
        return Section(title, [Tree(nodes)] if nodes else [])

    def _signs(self) -> Iterator[Section]:
        report = self._report
        if report.signs:
            sure = report.scope.source == "cluster" or report.verdict == LOSING
            signs = sorted(report.signs, key=lambda sign: rank(sign.object.kind))
            why = "From Kubernetes 1.20, an object that is owned across namespaces is deleted within seconds."
            yield Section(
                "Signs of objects being lost" if sure else "Objects that were lost, or left out of the dumps",
                [
                    self._first(
                        [Node(f"{each.object}: {each.message}", "", "bad") for each in signs], _SIGNS
                    ),
                    Paragraph(why),
                ],
            )

    def _losses(self, losses: dict[ObjectId, Loss]) -> list[Block]:
        radius = BlastRadius(losses, self._report.scope.namespace, fold=not folding.shows_all())
        nodes = radius.nodes()
        self.has_folded |= radius.folded
        return [Tree(nodes)] if nodes else []

    def _under_way(self) -> Iterator[Section]:
        under_way, losses = self._report.collector.under_way, self._outcome.under_way
        following = len(under_way.deleted) + len(under_way.at_risk)
        if not under_way.terminating and not following:
            return
        ordered = sorted(under_way.terminating, key=lambda at: (not losses[at].finalizers, rank(at.kind)))
        going = [Node(f"{each} is being deleted{holding(losses[each])}.") for each in ordered]
        blocks: list[Block] = [self._first(going, _TERMINATING)] if going else []
        if following:
            effects = {
                lost: loss._replace(cascaded=losses[loss.cause].cascaded)
                for lost, loss in losses.items()
                if loss.cascaded
            }
            blocks += [Paragraph("These go with them:"), *self._losses(effects)]
        yield Section(
            f"Deletions already under way: {len(going):,}, and {following:,} more to follow", blocks
        )

    def _forecast(self) -> list[Section]:
        report, collector = self._report, self._report.collector
        is_invalid = any(each.severity == rules.ERROR for each in report.findings)
        if not (collector.deleted or collector.at_risk or is_invalid):
            return []
        sections = [self._era(strict, losses) for strict, losses in self._outcome.traces.items()]
        if report.scope.faros_only:
            wider = "--all-resources" if report.scope.source == "cluster" else "dumps of the workloads"
            caveat = (
                "This covers only the Faros kinds. Each tracked object takes its workload with it: "
                f"add {wider} to see those."
            )
            sections[-1].blocks.append(Paragraph(caveat))
        return sections

    def _era(self, strict: bool, losses: dict[ObjectId, Loss]) -> Section:
        version, namespace = self._report.collector.version, self._report.scope.namespace
        era = f"on Kubernetes {version}" if version else f"{'from' if strict else 'before'} Kubernetes 1.20"
        fates = [loss.certain for lost, loss in losses.items() if namespace in (None, lost.namespace)]
        deleted, at_risk = fates.count(True), fates.count(False)
        meanings = ["Deleted: within seconds of the collector running."] if deleted else []
        if at_risk and strict:
            meanings.append("At risk: may be kept, by a finalizer or by something that was not seen.")
        elif at_risk:
            meanings.append("At risk: can be deleted whenever the controller manager restarts.")
        if at_risk and any(loss.finalizers for loss in losses.values()):
            meanings.append("Below an object that waits for a finalizer: deleted when that is removed.")
        return Section(
            f"The garbage collector {era}: {deleted:,} deleted, {at_risk:,} at risk",
            [Paragraph(" ".join(meanings) or "It deletes nothing."), *self._losses(losses)],
        )


def _owner(owner: ObjectId | None, findings: list[Finding], is_brief: bool) -> Node:
    name = f"Owned by {owner or 'no track'}"
    objects = [Node(str(each.object)) for each in findings]
    if not is_brief:
        return Node(name, children=objects)
    return _fold(
        f"{name}: {objects[0].text if len(objects) == 1 else count(len(objects), 'object')}", objects
    )


def _fold(text: str, nodes: Sequence[Node]) -> Node:
    return Node(text, children=list(nodes), folded=True)
