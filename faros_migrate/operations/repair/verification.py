"""Holds the cluster against a repair: nothing was lost, and no bad reference has come back."""

import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import msgspec

from faros_migrate.operations.repair.notices import UNREPAIRED
from faros_migrate.operations.repair.outlook import Outlook
from faros_migrate.operations.repair.plan import Repair, RepairPlan
from faros_migrate.operations.repair.steps.write_references import RepairReferences, look_again
from faros_migrate.runs.history import History
from faros_migrate.runs.verification import Check, Examined, Uids, judge
from faros_migrate.runs.verifying import Inquiry
from namespacecheck import faros
from namespacecheck.analysis import rules
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import ApiError
from namespacecheck.kube.resource import EVENT, Resource
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import count, excerpt, some

_SECONDS_WATCHED = 2
_MANAGERS_ASKED_FOR = 20


def examine_repair(inquiry: Inquiry, plan: RepairPlan) -> Examined:
    client, unseen = inquiry.client, list[str]()
    with ThreadPoolExecutor(1) as beside:
        watching = beside.submit(_watch, client, plan, unseen)
        now = look_again(client)
        seen_back = watching.result()
    found = examine_uids(inquiry, now, plan)
    found.unseen += unseen
    # From 1.20 an object lives only for seconds once its reference is back, so the watch alone may see it.
    back = {repair.object: repair for repair in plan.repairs if _is_back(now, repair)}
    for repair in [each for each in back.values() if each.object not in seen_back][:_MANAGERS_ASKED_FOR]:
        live = now.index.by_uid[repair.object.uid].id
        body = client.get(now.resource_of(live), live.namespace, live.name, metadata_only=True)
        seen_back[repair.object] = _managers(body or {"metadata": {}}, repair)
    found.checks += [
        _stay_repaired({*back, *seen_back}, set().union(*seen_back.values()), inquiry),
        *_linked(now, plan),
        _others(now, plan, {*back}, finished=bool(inquiry.history and inquiry.history.run.finished)),
    ]
    found.unverified = [
        each.object
        for each in now.findings
        if each.rule == rules.UNVERIFIED_OWNER and plan.request.covers(each.object)
    ]
    return found


def examine_uids(inquiry: Inquiry, now: Outlook, plan: RepairPlan) -> Examined:
    """Events expire by themselves."""
    subjects = {each.object for each in plan.repairs} | {each.object for each in plan.saved}
    subjects = {subject for subject in subjects if subject.group_kind != EVENT.group_kind}
    unread = {gap.resource for gap in now.snapshot.gaps}
    absent = {subject for subject in subjects if subject.uid not in now.index.by_uid}
    lost = {subject for subject in absent if subject.group_kind in now.snapshot.covered or not unread}
    ending = {subject for subject in subjects - absent if now.index.by_uid[subject.uid].deleting}
    foretold = {obj for notice in plan.warnings if notice.id == "terminating" for obj in notice.objects}
    check = judge(
        "uids",
        lost | (ending - foretold),
        "Each object that was repaired or saved still has its UID.",
        "These objects were deleted since the plan. If that was meant, add --accept changed-uids.",
        excused="changed-uids" in inquiry.accepted,
    )
    unseen = [gap.reason for gap in now.snapshot.gaps]
    checks = [check]
    if known := ending & foretold:
        going = "These objects are being deleted, as the plan said. A finalizer only delays that."
        checks.append(judge("terminating", known, "", going, excused=True))
    uids = Uids(before=len(subjects), kept=len(subjects - absent - ending))
    return Examined(checks, len(subjects), uids, unseen)


def _is_back(now: Outlook, repair: Repair) -> bool:
    child = now.index.by_uid.get(repair.object.uid)
    if child is None or repair.before is None or repair.before not in child.owners:
        return False
    return rules.judge(child, repair.before, now.index) is not None


def _watch(client: Client, plan: RepairPlan, unseen: list[str]) -> dict[ObjectId, set[str]]:
    """The objects that are seen with a reference that was removed, and the managers of that field."""
    removed = {(repair.object.uid, repair.before): repair for repair in plan.repairs if repair.before}
    kinds = {(repair.object.api_version, repair.object.kind) for repair in removed.values()}
    step, back = plan.step(RepairReferences), {}

    def watch(resource: Resource) -> None:
        try:
            # No object has this name: the list only tells where the watch starts.
            start = client.scan(resource, bytes, query={"fieldSelector": "metadata.name=-"})
            events = client.changes(resource, start.resource_version, _SECONDS_WATCHED)
        except ApiError as error:
            unseen.append(str(error))
            return
        for event in events:
            body = msgspec.json.decode(event.object)
            obj = faros.reduce_whole(body | {"apiVersion": resource.api_version, "kind": resource.kind})
            for reference in obj.owners:
                if repair := removed.get((obj.id.uid, reference)):
                    back[repair.object] = _managers(body, repair)

    client.each(
        watch, [each for each in step.resources if (each.api_version, each.kind) in kinds] if step else []
    )
    return back


def _managers(body: Json, repair: Repair) -> set[str]:
    """Old servers record the list as a whole, and new ones each reference."""
    key = "k:" + json.dumps({"uid": repair.before.uid if repair.before else ""}, separators=(",", ":"))
    return {
        excerpt(entry.get("manager", ""))
        for entry in body["metadata"].get("managedFields") or []
        if (held := (entry.get("fieldsV1") or {}).get("f:metadata", {}).get("f:ownerReferences")) is not None
        if not held or key in held
    }


def _stay_repaired(back: Iterable[ObjectId], managers: set[str], inquiry: Inquiry) -> Check:
    writer = (
        f"The field manager is {some(sorted(managers))}."
        if managers
        else "The server records no field manager for it: its audit log says who wrote it."
    )
    failed = (
        f"These objects have the invalid reference again, or still. {writer} Mend or stop that controller, "
        f"and repair them again. To go on without them, add --accept {UNREPAIRED}."
    )
    if inquiry.history and not _has_patched_all(inquiry.history):
        failed = (
            "These objects still have the invalid reference. The run has not made all its patches: resume it."
        )
    return judge(
        "repaired",
        back,
        f"No reference that was repaired is there again, or came back in a watch of {_SECONDS_WATCHED} s.",
        failed,
        excused=UNREPAIRED in inquiry.accepted,
    )


def _has_patched_all(history: History) -> bool:
    step = history.plan.step(RepairReferences)
    return step is None or any(
        (moment.step, moment.outcome) == (step.name, "done") for moment in history.run.journal.timeline()
    )


def _linked(now: Outlook, plan: RepairPlan) -> list[Check]:
    written = [repair for repair in plan.repairs if repair.after]
    unlinked = [
        repair.object
        for repair in written
        if (child := now.index.by_uid.get(repair.object.uid))
        if all(reference.uid != repair.owner.uid for reference in child.owners)
    ]
    passed = "Each reference that was to be written is there."
    failed = (
        "These objects do not refer to the owner that was planned, and will not be cleaned up with it. "
        "That owner has gone or is no longer safe to refer to, or the reference was removed since."
    )
    return [judge("linked", unlinked, passed, failed, excused=True)] if written else []


def _others(now: Outlook, plan: RepairPlan, reported: set[ObjectId], *, finished: bool) -> Check:
    """A run cannot mend what its plan did not show, so such a reference does not keep it open."""
    invalid = {
        each.object
        for each in now.findings
        if each.severity == rules.ERROR and plan.request.covers(each.object, each.rule)
    } - reported
    new = invalid - {each.object for each in plan.skipped}
    return judge(
        "references",
        invalid,
        f"No other owner reference is invalid{plan.request.scope}.",
        f"Invalid references are left on {count(len(invalid), 'object')}. "
        "`faros-migrate repair` mends them, or says why it cannot.",
        excused=not (finished and new),
        notable=bool(plan.request.scope),
    )
