"""Plans a transfer: back up, suspend, let go, wait for the new owner, resume, verify and record."""

from collections.abc import Iterable

from faros_migrate.manifests.patches import Edit
from faros_migrate.operations.transfer import checks
from faros_migrate.operations.transfer.baseline import WORKLOADS
from faros_migrate.operations.transfer.facts import Facts
from faros_migrate.operations.transfer.plan import TransferPlan
from faros_migrate.operations.transfer.steps.await_takeover import AwaitTakeover
from faros_migrate.operations.transfer.steps.back_up import BackUpOwners
from faros_migrate.operations.transfer.steps.finish import (
    ClearManagers,
    RecordTransfer,
    RemoveKeepAnnotations,
    RetireRecords,
)
from faros_migrate.operations.transfer.steps.let_go import AddOwnershipMetadata, LetGo
from faros_migrate.operations.transfer.steps.resume import Resume
from faros_migrate.operations.transfer.steps.suspend import Suspend
from faros_migrate.runs.notices import add_objections
from faros_migrate.runs.permissions import Permission
from faros_migrate.runs.preflight import Preflight
from faros_migrate.runs.step import Step
from faros_migrate.runs.verifying import Verify
from namespacecheck.kube.resource import POD, SECRET
from namespacecheck.objects import ObjectId
from namespacecheck.text import count, some


def plan_transfer(facts: Facts) -> TransferPlan:
    move = facts.move
    objects, new = count(len(move.objects), "object"), move.new.owner
    plan = TransferPlan(
        id=move.transfer,
        pins=facts.pins,
        reason=f"{new} takes {objects} from {some(side.owner for side in move.old) or 'nobody'}.",
        cluster=facts.cluster,
        request=facts.request,
        move=move,
    )
    has_rivals = (
        move.old
        or facts.in_transfer
        or facts.unrecorded
        or facts.unsupported
        or facts.unseen
        or any(checks.other_managers(facts))
    )
    if not has_rivals and all(moved.taken for moved in move.objects):
        plan.reason = f"{new} has {objects} already, and no other owner does."
        return plan
    plan.steps = _steps(facts)
    add_objections(plan, checks.objections(facts))
    if facts.approved:
        for now, then in ((plan.blockers, facts.approved.blockers), (plan.warnings, facts.approved.warnings)):
            said = {(each.id, *each.objects) for each in now}
            now += [n for n in then if n.id in checks.OF_MANIFESTS and (n.id, *n.objects) not in said]
    return plan


def _steps(facts: Facts) -> list[Step]:
    edits, new, objects = facts.edits, facts.move.new.owner, facts.move.objects
    on_objects = sorted(
        {Permission(v, m.resource, m.object.namespace) for m in objects for v in ("get", "patch")}
    )
    on_pods = {Permission("list", POD, m.object.namespace) for m in objects if m.object.kind in WORKLOADS}
    on_backups = {Permission(v, SECRET, r.namespace) for r in facts.records for v in ("get", "create")}
    labelling = AddOwnershipMetadata(
        summary=f"Add the ownership metadata of {new}", changes=described(edits["label"])
    )
    steps: list[Step] = [
        Preflight(),
        BackUpOwners(
            summary="Back up the old owner's records in the cluster, and save a digest of each spec",
            changes=[f"{record}: copy it to a new Secret in its namespace" for record in facts.records],
            undo="The copies stay until you remove them." * bool(facts.records),
            needs=sorted(on_pods | on_backups),
        ),
        Suspend(
            summary="Suspend the old owner, and note on it who did that and when",
            changes=described(edits["suspend"]),
            undo="It is resumed." * bool(edits["suspend"]),
            needs=_needs(edits["suspend"], facts),
        ),
        LetGo(
            summary="Take the objects from the old owner, and change no spec",
            changes=described(edits["records"]) + described(edits["unlabel"]),
            undo="The records, labels and annotations are restored from the backup.",
            needs=_needs(edits["records"], facts) + on_objects,
        ),
        *([labelling] if facts.needs_ownership_metadata else []),
        AwaitTakeover(
            summary=f"Pause until you have added the objects to {new}, and it has taken them",
            undo="Once either owner is at another revision, a rollback is refused.",
        ),
        Resume(
            summary="Resume the old owner once its source lacks the objects, and see it leave them alone",
            changes=[f"Resume {ObjectId.of(edit.body)}" for edit in edits["suspend"]],
        ),
        ClearManagers(
            summary="Remove the old owner from the objects' field managers",
            changes=["Remove its entries in managedFields, and its last-applied annotation"]
            * bool(facts.move.old),
        ),
        Verify(summary="Check UIDs, specs, addresses and pods, and that only the new owner has them"),
    ]
    if facts.is_protected:
        steps.append(
            RemoveKeepAnnotations(
                summary="Remove each keep annotation that is no longer needed",
                changes=["Remove the keep annotation"],
            )
        )
    if edits["retire"]:
        summary = "Delete the records of the emptied release. The backup keeps them"
        steps.append(
            RetireRecords(
                summary=summary, changes=described(edits["retire"]), needs=_needs(edits["retire"], facts)
            )
        )
    return [*steps, RecordTransfer(summary="Write a record of the transfer to the state directory")]


def described(edits: Iterable[Edit]) -> list[str]:
    return [f"{ObjectId.of(edit.body)}: {edit.purpose}" for edit in edits]


def _needs(edits: Iterable[Edit], facts: Facts) -> list[Permission]:
    def need(edit: Edit) -> Permission:
        identity, verb = ObjectId.of(edit.body), "delete" if edit.patch is None else "patch"
        return Permission(
            verb, facts.resources[identity.group_kind], identity.namespace, identity.name, edit.subresource
        )

    return sorted(set(map(need, edits)))
