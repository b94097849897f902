"""The verdict in words, and the command to run next."""

from collections.abc import Sequence

from namespacecheck import faros
from namespacecheck.analysis import gaps, rules
from namespacecheck.analysis.snapshot import Snapshot
from namespacecheck.objects import Obj, ObjectId
from namespacecheck.reports.report import INCOMPLETE, INVALID, LOSING, ExplainedGap, Report
from namespacecheck.text import count, plain, shell, some

_VERSION_FOR_DUMPS = 34
"""Few dumps show their version, and the newest server reads the objects of every older one."""


def verdict(report: Report) -> str:
    place = f" in namespace {report.scope.namespace}" if report.scope.namespace else ""
    if report.verdict == INVALID:
        errors = sum(finding.severity == rules.ERROR for finding in report.findings)
        cause = f"{count(errors, 'invalid owner reference')}{place}"
        if not errors:
            cause = f"references elsewhere endanger objects{place}"
        rest = "" if report.complete else " The check is incomplete, so there may be more."
        return f"INVALID: {cause}. {_stakes(report)}{rest}"
    if report.verdict == LOSING:
        return f"LOSING OBJECTS: the garbage collector is already deleting objects{place}."
    if report.verdict == INCOMPLETE:
        return f"INCOMPLETE: nothing invalid was found{place}, but not everything could be checked."
    wider = ""
    if report.scope.source == "dumps":
        place += " in these dumps"
    elif report.scope.faros_only:
        place += " among the Faros kinds"
        wider = " For every other kind, add --all-resources."
    if waived := sorted({gap.resource for gap in report.gaps}):
        number = count(len(waived), "gap was", "gaps were")
        return f"No invalid owner references{place}, as far as was seen. {number} waived: {some(waived, 3)}."
    if report.findings:
        unowned = count(len(report.findings), "tracked object has", "tracked objects have")
        return f"No invalid owner references{place}, but {unowned} no track.{wider}"
    return f"CLEAN: no invalid owner references{place}.{wider}"


def _stakes(report: Report) -> str:
    deleted, at_risk = len(report.collector.deleted), len(report.collector.at_risk)
    version = report.collector.version
    if not deleted and not at_risk:
        if report.signs:
            live = report.scope.source == "cluster"
            return "Objects are already being lost." if live else "Objects may have been lost."
        invalid = {each.object for each in report.findings if each.severity == rules.ERROR}
        if going := invalid.intersection(report.collector.under_way.terminating):
            return (
                f"{count(len(going), 'of those objects is', 'of those objects are')} being deleted already."
            )
        return f"Kubernetes {version + ' ' if version else ''}deletes nothing for that."
    if not version:
        return f"Up to {count(deleted + at_risk, 'object')} could be deleted."
    if not deleted:
        return f"On Kubernetes {version}, {count(at_risk, 'object is', 'objects are')} at risk."
    risk = f", and {at_risk:,} more may be" if at_risk else ""
    return f"On Kubernetes {version}, {count(deleted, 'object')} will be deleted{risk}."


def next_command(
    report: Report, snapshot: Snapshot, files: Sequence[str], cluster_flags: Sequence[str]
) -> str | None:
    """`files` are the dumps that were read, and `cluster_flags` reach the cluster that was."""
    if report.verdict == INCOMPLETE:
        open_gaps = [gap for gap in report.gaps if not gap.waived]
        if snapshot.live:
            return shell("kubectl", *cluster_flags, *_diagnosis(open_gaps))
        return _fill_dumps(report, open_gaps)

    broken = [finding.object for finding in report.findings if finding.severity == rules.ERROR]
    if broken and not any(map(faros.is_tracked, broken)):
        if all(map(faros.is_track, broken)):
            return shell("kubectl", *cluster_flags, "edit", *_kubectl_name(broken[0]))
        place = ["-n", report.scope.namespace] if report.scope.namespace else []
        # Dumps may be of another cluster than the one that the command would reach.
        return shell("faros-migrate", "repair", *place, *(cluster_flags if snapshot.live else ["--dry-run"]))
    if report.verdict == INVALID and not broken:
        return shell("namespacecheck", *(files or [*cluster_flags, *_breadth(snapshot)]))
    if report.verdict == LOSING and not any(
        sign.object.api_version == faros.API_VERSION for sign in report.signs
    ):
        selector = "--field-selector=reason=OwnerRefInvalidNamespace"
        return shell("kubectl", *cluster_flags, "get", "events", "--all-namespaces", selector)

    kinds = {obj.id.kind for obj in snapshot.objects if obj.id.api_version == faros.API_VERSION}
    if not kinds:
        narrow = snapshot.live and snapshot.faros_only
        return shell("namespacecheck", *cluster_flags, "--all-resources") if narrow else None
    # There `plan` may have nothing to do, even for objects with no track. `verify` says if it has.
    migrated = faros.CLUSTER_GIT_TRACK.kind in kinds or any(map(_was_migrated, snapshot.objects))
    if migrated and not (broken or report.signs):
        return shell("faros-migrate", "verify", *cluster_flags)
    sources = [word for file in files for word in ("--from", file)]
    return shell("faros-migrate", "plan", *(sources or cluster_flags))


def rehearsal(
    report: Report, files: Sequence[str], cluster_flags: Sequence[str], target_minor: int | None
) -> str | None:
    """The command that has the real collector confirm the forecast or, where one helps, a repair."""
    if report.verdict != INVALID and target_minor is None:
        return None
    command = rehearsal_of_collector(files, cluster_flags, target_minor)
    broken = [finding.object for finding in report.findings if finding.severity == rules.ERROR]
    if not broken or any(faros.is_tracked(each) or faros.is_track(each) for each in broken):
        return command
    place = ["-n", report.scope.namespace] if report.scope.namespace else []
    return f"{command} {shell('--collector', 'after', '--', 'faros-migrate', 'repair', *place, '--yes')}"


def rehearsal_of_collector(
    files: Sequence[str], cluster_flags: Sequence[str], minor: int | None = None
) -> str:
    minor = minor or (_VERSION_FOR_DUMPS if files else None)
    sources = [word for file in files for word in ("--from", file)]
    version = ["--kubernetes", f"1.{minor}"] if minor else []
    return shell("faros-migrate", "rehearse", *version, *(sources or cluster_flags))


def _was_migrated(obj: Obj) -> bool:
    """A cluster that needed no ClusterGitTrack shows only this trace."""
    annotations = (obj.body or {}).get("metadata", {}).get("annotations")
    return faros.is_track(obj.id) and isinstance(annotations, dict) and faros.RECONCILE_AT in annotations


def _breadth(snapshot: Snapshot) -> list[str]:
    return [] if snapshot.faros_only else ["--all-resources"]


def _diagnosis(open_gaps: list[ExplainedGap]) -> list[str]:
    """A fault of the cluster comes before a lack of rights, since it may stop the collector too."""
    gap = min(open_gaps, key=lambda each: each.cause == gaps.FORBIDDEN, default=None)
    if gap is None or gap.cause == gaps.FORBIDDEN:
        return ["auth", "can-i", "--list"]
    if gap.cause == gaps.CONVERSION_WEBHOOK:
        return ["get", "customresourcedefinition", gap.resource, "-o", "jsonpath={.spec.conversion}"]
    if gap.cause == gaps.API_DOWN:
        return ["get", "apiservices", *filter(None, [gaps.api_service(gap.resource)])]
    return ["get", "--raw", "/healthz?verbose"]


def _fill_dumps(report: Report, open_gaps: list[ExplainedGap]) -> str:
    for gap in open_gaps:
        if gap.cause in (gaps.UNREADABLE_FILE, gaps.FAILED_BACKUP):
            return f"replace {plain(gap.resource)} with a whole copy, and check again."
        if gap.cause == gaps.CONVERSION_WEBHOOK:
            return shell("kubectl", *_diagnosis([gap]))
    kinds = {gap.resource.lstrip("-") for gap in open_gaps}
    kinds |= {
        _kubectl_kind(finding.owner)
        for finding in report.findings
        if finding.owner and finding.rule == rules.UNVERIFIED_OWNER
    }
    for sign in report.signs:
        kinds |= set(map(str, faros.TRACKED)) if faros.is_track(sign.object) else {_kubectl_kind(sign.object)}
    names = ",".join(sorted(kind.removesuffix(f".{faros.GROUP}") for kind in kinds))
    return shell("kubectl", "get", names, "--all-namespaces", "-o", "json") + " > more.json"


def _kubectl_kind(subject: ObjectId) -> str:
    group, kind = subject.group_kind
    # A leading dash would make it a flag.
    return (f"{kind.lower()}.{group}" if group else kind.lower()).lstrip("-")


def _kubectl_name(subject: ObjectId) -> list[str]:
    place = ["-n", subject.namespace] if subject.namespace else []
    return [f"{_kubectl_kind(subject)}/{subject.name}", *place]
