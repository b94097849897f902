"""Makes the plan of a repair from a snapshot. It reads nothing."""

from collections.abc import Iterator

from msgspec.structs import replace

from faros_migrate.operations.repair.notices import blocker, warning
from faros_migrate.operations.repair.outlook import Outlook
from faros_migrate.operations.repair.plan import Repair, RepairPlan, Request, Saved, Skipped, rank_of
from faros_migrate.operations.repair.proposals import OF_FAROS, namesake, propose, restored
from faros_migrate.operations.repair.safety import Schedule, schedule
from faros_migrate.operations.repair.steps.verify_references import VerifyReferences
from faros_migrate.operations.repair.steps.write_references import RepairReferences, resources_for
from faros_migrate.operations.repair.terminating import warnings_of_terminating
from faros_migrate.runs.notices import Objection, add_objections
from faros_migrate.runs.plan import Cluster
from faros_migrate.runs.plan_id import digest
from faros_migrate.runs.preflight import Preflight
from namespacecheck.analysis import rules
from namespacecheck.analysis.snapshot import Snapshot
from namespacecheck.objects import ObjectId
from namespacecheck.pages.wording import grouped
from namespacecheck.text import count, some


def plan_repair(
    now: Outlook, request: Request, backup: Snapshot | None, cluster: Cluster | None
) -> tuple[RepairPlan, Schedule]:
    proposed = propose(now, request, backup)
    safe = schedule(now, [each for each in proposed if isinstance(each, Repair)])
    skipped = [each for each in proposed if isinstance(each, Skipped)] + safe.skipped
    unverified = any(each.rule == rules.UNVERIFIED_OWNER for each in skipped)
    plan = RepairPlan(
        id=digest([request, safe.repairs]),
        cluster=cluster,
        reason="",
        request=request,
        saved=_saved(now, safe.outcome),
        repairs=safe.repairs,
        skipped=skipped,
        complete=not (now.snapshot.gaps or unverified or (backup and backup.gaps)),
    )
    if safe.repairs:
        patches = count(sum(map(len, safe.waves)), "object")
        write = RepairReferences(
            summary=f"Patch the owner references of {patches}, owners before their children",
            changes=_changes(safe.repairs),
            undo="rollback takes back each change, unless that would get an object deleted or put at risk",
            resources=resources_for(now, safe.repairs),
        )
        plan.steps = [Preflight(), write, VerifyReferences()]
    add_objections(plan, _unmatched(request, now, backup) if backup else ())
    add_objections(plan, [*_unseen(plan, now, backup), *_warnings(plan, now, safe.outcome, backup)])
    add_objections(plan, warnings_of_terminating(plan, now, safe.outcome, backup))
    plan.reason = _reason(plan)
    return plan, safe


def by_importance(subject: ObjectId) -> tuple[int, str, ObjectId]:
    return rank_of(subject.kind), subject.kind, subject


def _saved(now: Outlook, outcome: Outlook) -> list[Saved]:
    return [
        Saved(object=each, fate="deleted" if now.forecast[each].certain else "at-risk")
        for each in sorted(now.forecast.keys() - outcome.dangers.keys(), key=by_importance)
    ]


def _reason(plan: RepairPlan) -> str:
    if plan.repairs:
        mended = count(len(plan.repairs), "owner reference")
        if not plan.saved:
            return f"It repairs {mended}. That saves no object from the garbage collector."
        return f"Repairing {mended} saves {count(len(plan.saved), 'object')} from the garbage collector."
    if plan.skipped:
        return f"It found {count(len(plan.skipped), 'owner reference')} that it cannot repair."
    if any(notice.id == "backup-unmatched" for notice in plan.blockers):
        return "The backup has no owner reference to write again."
    seen = "" if plan.complete else ", but not everything could be read"
    return f"No owner reference needs repair{plan.request.scope}{seen}."


def _changes(repairs: list[Repair]) -> list[str]:
    actions = grouped(repairs, lambda repair: repair.action)
    lines = [f"{action} {count(len(its), 'reference')}" for action, its in sorted(actions.items())]
    if any(repair.after for repair in repairs):
        lines.append("where an owner has gone by then, write no reference to it, and strip the invalid one")
    return lines


def _unseen(plan: RepairPlan, now: Outlook, backup: Snapshot | None) -> Iterator[Objection]:
    if gaps := now.snapshot.gaps:
        unread = some(gap.resource for gap in gaps)
        remedy = "Get the right to list them, or repair their APIService. Then run this again."
        yield warning("not-checked", f"These could not be read: {unread}. {gaps[0].reason}", [], remedy)
        # The others are endangered as they are.
        exposed = {each.object for each in plan.repairs if each.after} - now.forecast.keys()
        if exposed and not now.strict:
            message = (
                "Before Kubernetes 1.20, one child in another namespace puts all the children of an owner at "
                f"risk. These objects would get owners that may have such a child among: {unread}."
            )
            yield blocker("unseen-children", message, exposed, remedy)
    if backup and backup.gaps:
        unread = some(f"{gap.resource} ({gap.reason})" for gap in backup.gaps)
        message = f"A part of the backup could not be read, and its references are not written: {unread}."
        yield warning("not-checked", message, [], "Use a backup that is whole.")


def _warnings(
    plan: RepairPlan, now: Outlook, outcome: Outlook, backup: Snapshot | None
) -> Iterator[Objection]:
    if of_faros := {each.object for each in plan.skipped if each.reason == OF_FAROS}:
        message = f"{OF_FAROS} Those of {count(len(of_faros), 'object')} are left as they are."
        yield warning("faros-objects", message, of_faros, "Run `faros-migrate plan`.")
    if refused := [each for each in plan.repairs if each.reason]:
        stripped, first = count(len(refused), "reference is", "references are"), refused[0]
        message = (
            f"{stripped} stripped, since the owner is not fit to refer to. {first.object}: {first.reason}"
        )
        remedy = "To keep the ownership, remove that cause first. .repairs[].reason in the JSON has each one."
        yield warning("owner-refused", message, {each.object for each in refused}, remedy)
    if not plan.request.repoint and (repointable := _repointable(plan, now, backup)):
        message = f"The owner of {count(len(repointable), 'object')} is gone, but another has its name."
        remedy = "If that is the same owner, restored or created again, add --repoint to refer to it."
        yield warning("can-repoint", message, repointable, remedy)
    if lost := outcome.forecast:
        message = f"{count(len(lost), 'object')} would still be deleted or at risk."
        yield warning("still-endangered", message, lost, "`namespacecheck --all-resources` says why.")


def _unmatched(request: Request, now: Outlook, backup: Snapshot) -> Iterator[Objection]:
    """Going on would strip the references that the right backup would mend."""
    owned = [obj for obj in backup.objects if obj.owners and request.covers(obj.id)]
    place = f" in {some(request.namespaces)}" if request.namespaces else ""
    if not owned:
        message = f"No object{place} has an owner in the backup."
        remedy = "Name a backup from before those objects lost their references, or leave --relink out."
        yield blocker("backup-unmatched", message, [], remedy)
    elif not any(restored(now.index, obj) for obj in owned):
        message = f"No object{place} that has an owner in the backup is in this cluster under the same name."
        remedy = "Check that this is the right backup, and restore it first, into the same namespaces."
        yield blocker("backup-unmatched", message, [], remedy)


def _repointable(plan: RepairPlan, now: Outlook, backup: Snapshot | None) -> set[ObjectId]:
    """Found by planning with --repoint, since that may refuse the owner."""
    stripped = [each for each in plan.repairs if each.action == "strip"]
    if not any(e.before and namesake(now.index, now.index.by_uid[e.object.uid], e.before) for e in stripped):
        return set()
    proposed = propose(now, replace(plan.request, repoint=True), backup)
    safe = schedule(now, [each for each in proposed if isinstance(each, Repair)])
    return {each.object for each in safe.repairs if each.action == "repoint"}
