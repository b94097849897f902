"""The report for people: the verdict, the evidence, the verdict again and the next command."""

import os
import shutil
import sys
import textwrap
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TypeVar

import click

from namespacecheck.analysis import rules
from namespacecheck.analysis.forecast import Loss
from namespacecheck.errors import CLEAN, FAILED
from namespacecheck.objects import Json, ObjectId
from namespacecheck.reports import advice
from namespacecheck.reports.blast_radius import Tree, rank
from namespacecheck.reports.report import INCOMPLETE, LOSING, VALID, ExplainedGap, Outcome, Report
from namespacecheck.text import count, plain, some

T = TypeVar("T")

_WIDEST = 120
_GAPS_WITH_REASONS = 3
_RESOURCES = 100
_OWNERS = 10
_OBJECTS = 3
"""Of one owner and rule."""
_ROWS = 10
"""Of any other list."""


class _Page:
    """Lines of plain text. It does without rich, which takes longer to load than a dump does to check."""

    def __init__(self, *, fold: bool) -> None:
        self.lines: list[str] = []
        self.fold = fold
        self.folded = False
        self._width = min(shutil.get_terminal_size().columns, _WIDEST)
        self._coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")

    def say(self, text: str, indent: str = "", *, colour: str | None = None, bold: bool = False) -> None:
        """Wraps between words only, so that a name can be copied."""
        text = plain(text)
        parts = [text]
        if len(indent) + len(text) > self._width:
            room = max(self._width - len(indent) - (2 if indent else 0), 20)
            parts = textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False)
        if self._coloured and (colour or bold):
            parts = [click.style(part, fg=colour, bold=bold) for part in parts]
        self.lines.append(indent + parts[0])
        for part in parts[1:]:
            self.lines.append(_hanging(indent) + part)

    def split(self, items: Sequence[T], limit: int) -> tuple[Sequence[T], Sequence[T]]:
        """Those to show, and those to fold. A line that says "1 more" would save nothing."""
        if not self.fold or len(items) <= limit + 1:
            return items, ()
        self.folded = True
        return items[:limit], items[limit:]

    def heading(self, text: str, colour: str | None = None) -> None:
        self.lines.append("")
        self.say(text, colour=colour, bold=True)


def _hanging(indent: str) -> str:
    return indent.replace("├─", "│ ").replace("└─", "  ") + "  " if indent else ""


def print_fleet(summary: str, rows: Sequence[Json]) -> None:
    from namespacecheck.reports import fleet

    page, colours = _Page(fold=False), {CLEAN: "green", FAILED: "red"}
    page.say(summary, colour=colours.get(rows[0]["exitCode"], "yellow"), bold=True)
    for row in rows:
        page.heading(fleet.heading(row), colours.get(row["exitCode"], "yellow"))
        page.say(" ".join([row["verdict"].removesuffix(".") + ".", *fleet.details(row)]), "  ")
        page.lines += [f"  Next: {plain(row['next'])}"] if row["next"] else []
    click.echo("\n".join(page.lines))


def print_report(
    outcome: Outcome,
    source: str,
    next_command: str | None,
    verbatim: Sequence[str] = (),
    *,
    fold: bool = True,
    rehearsal: str | None = None,
) -> None:
    """`source` says what was read. The `verbatim` lines are for scripts, and are not wrapped."""
    report = outcome.report
    page = _Page(fold=fold)
    verdict = advice.verdict(report)
    colour = {VALID: "yellow" if report.findings or report.gaps else "green", INCOMPLETE: "yellow"}.get(
        report.verdict, "red"
    )
    page.say(verdict, colour=colour, bold=True)
    _scope(page, report, source)
    length = len(page.lines)
    _gaps(page, report)
    _findings(page, report)
    _signs(page, report)
    _forecast(page, outcome)
    _under_way(page, outcome)
    if page.folded:
        page.lines.append("")
        page.say("Parts of this report are folded. Add --all to see everything.")
    if verbatim:
        page.lines += ["", *map(plain, verbatim)]
    page.lines.append("")
    if len(page.lines) > length + 1:
        page.say(verdict, colour=colour, bold=True)
    if rehearsal:
        page.lines.append(f"Rehearse: {rehearsal}")
    page.lines.append(f"Next: {next_command or 'nothing to do.'}")
    encoding = sys.stdout.encoding or "utf-8"
    click.echo("\n".join(page.lines).encode(encoding, "replace"))


def _scope(page: _Page, report: Report, source: str) -> None:
    scope = report.scope
    objects = count(scope.objects, "Faros object" if scope.faros_only else "object")
    page.say(f"Checked {objects} in {count(scope.namespaces, 'namespace')}, from {source}.")
    for note in report.notes:
        page.say(note)
    unnamed = [each for each in report.skipped if not any(each.file in note for note in report.notes)]
    if page.fold:
        page.folded = bool(unnamed)
        return
    for each in unnamed:
        page.say(f"Skipped {each.file}: {each.reason}.")


def _gaps(page: _Page, report: Report) -> None:
    groups: dict[tuple[bool, str], list[ExplainedGap]] = defaultdict(list)
    for gap in report.gaps:
        groups[gap.waived, gap.advice].append(gap)
    for (waived, remedy), gaps in sorted(groups.items()):
        page.heading("Not seen, and waived with --waive-gap" if waived else "Not seen", "yellow")
        shown, rest = page.split(gaps, _GAPS_WITH_REASONS)
        for gap in shown:
            page.say(f"{gap.resource}: {gap.reason}", "  ")
        if rest:
            page.say(f"Also: {some((gap.resource for gap in rest), _RESOURCES)}.", "  ")
        if not waived:
            page.say(remedy, "  ")


def _findings(page: _Page, report: Report) -> None:
    groups: dict[tuple[bool, ObjectId | None], dict[tuple[str, str], list[ObjectId]]] = {}
    ranks: dict[tuple[bool, ObjectId | None], int] = {}
    for finding in report.findings:
        key = finding.severity == rules.WARNING, finding.owner
        groups.setdefault(key, defaultdict(list))[finding.rule, finding.message].append(finding.object)
        ranks[key] = min(rank(finding.object.kind), ranks.get(key, sys.maxsize))
    shown, rest = page.split(
        sorted(groups, key=lambda key: (key[0], key[1] is None, ranks[key], key[1])), _OWNERS
    )
    for warning, owner in shown:
        page.heading(f"Owned by {owner}" if owner else "Owned by no track")
        for (rule, message), objects in sorted(groups[warning, owner].items()):
            page.say(
                f"{rules.SEVERITIES[rule]} {rule}: {message}", "  ", colour="yellow" if warning else "red"
            )
            named, others = page.split(sorted(objects, key=lambda each: rank(each.kind)), _OBJECTS)
            for subject in named:
                page.say(str(subject), "    ")
            if others:
                page.say(f"… {len(others):,} more", "    ")
    if rest:
        by_rule = Counter(rule for key in rest for (rule, _), objects in groups[key].items() for _ in objects)
        counts = ", ".join(f"{number:,} {rule}" for rule, number in by_rule.most_common())
        page.heading(f"… and under {len(rest):,} more owners: {counts}")


def _signs(page: _Page, report: Report) -> None:
    if not report.signs:
        return
    sure = report.scope.source == "cluster" or report.verdict == LOSING
    page.heading(
        "Signs of objects being lost" if sure else "Objects that were lost, or left out of the dumps", "red"
    )
    shown, rest = page.split(sorted(report.signs, key=lambda sign: rank(sign.object.kind)), _ROWS)
    for sign in shown:
        page.say(f"{sign.object}: {sign.message}", "  ")
    if rest:
        page.say(f"… {len(rest):,} more", "  ")
    page.say(
        "From Kubernetes 1.20, an object that is owned across namespaces is deleted within seconds.", "  "
    )


def _tree(page: _Page, losses: dict[ObjectId, Loss], namespace: str | None) -> None:
    tree = Tree(losses, namespace, fold=page.fold)
    for branches, text, loss in tree.rows():
        if not loss:
            page.say(text, f"  {branches}")
            continue
        fate, colour = ("deleted", "red") if loss.certain else ("at risk", "yellow")
        page.say(f"{text} ({fate}{_holding(loss)})", f"  {branches}", colour=colour)
    page.folded |= tree.folded


def _holding(loss: Loss) -> str:
    if not loss.finalizers:
        return ""
    noun = "finalizer" if len(loss.finalizers) == 1 else "finalizers"
    return f", but waits for {noun} {some(loss.finalizers, 3)}"


def _under_way(page: _Page, outcome: Outcome) -> None:
    under_way, losses = outcome.report.collector.under_way, outcome.under_way
    following = len(under_way.deleted) + len(under_way.at_risk)
    if not under_way.terminating and not following:
        return
    page.heading(
        f"Deletions already under way: {len(under_way.terminating):,}, and {following:,} more to follow"
    )
    ordered = sorted(under_way.terminating, key=lambda each: (not losses[each].finalizers, rank(each.kind)))
    shown, rest = page.split(ordered, _OBJECTS)
    for each in shown:
        page.say(f"{each} is being deleted{_holding(losses[each])}.", "  ")
    if rest:
        page.say(f"… {len(rest):,} more", "  ")
    if following:
        page.say("These go with them:")
        effects = {
            lost: loss._replace(cascaded=losses[loss.cause].cascaded)
            for lost, loss in losses.items()
            if loss.cascaded
        }
        _tree(page, effects, outcome.report.scope.namespace)


def _forecast(page: _Page, outcome: Outcome) -> None:
    report = outcome.report
    collector = report.collector
    if not (
        collector.deleted
        or collector.at_risk
        or any(each.severity == rules.ERROR for each in report.findings)
    ):
        return
    for strict, losses in outcome.traces.items():
        era = f"on Kubernetes {collector.version}"
        if not collector.version:
            era = f"{'from' if strict else 'before'} Kubernetes 1.20"
        fates = [
            loss.certain for lost, loss in losses.items() if report.scope.namespace in (None, lost.namespace)
        ]
        deleted, at_risk = fates.count(True), fates.count(False)
        page.heading(f"The garbage collector {era}: {deleted:,} deleted, {at_risk:,} at risk")
        if deleted:
            page.say("Deleted: within seconds of the collector running.")
        if at_risk and strict:
            page.say("At risk: may be kept, by a finalizer or by something that was not seen.")
        elif at_risk:
            page.say("At risk: can be deleted whenever the controller manager restarts.")
        if at_risk and any(loss.finalizers for loss in losses.values()):
            page.say("Below an object that waits for a finalizer: deleted when that finalizer is removed.")
        _tree(page, losses, report.scope.namespace)
    if report.scope.faros_only:
        wider = "--all-resources" if report.scope.source == "cluster" else "dumps of the workloads"
        page.lines.append("")
        page.say(
            "This forecast covers only the Faros kinds. Each tracked object takes its workload with it: "
            f"add {wider} to see those."
        )
