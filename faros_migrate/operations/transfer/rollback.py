"""The rollback of a transfer: the old owners get the objects back, and are resumed."""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from faros_migrate.operations.transfer import backups, comparison
from faros_migrate.operations.transfer.arrival import read_live
from faros_migrate.operations.transfer.baseline import saved_baseline
from faros_migrate.operations.transfer.obstacles import (
    TAKEN_OVER,
    changed_owners,
    lost_backups,
    moved_on,
    obstacles,
    other_transfers,
    transfers_back,
)
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.plan import TransferPlan, TransferRollbackPlan
from faros_migrate.operations.transfer.planner import described
from faros_migrate.operations.transfer.procedure import TransferProcedure
from faros_migrate.operations.transfer.refreshing import refresh
from faros_migrate.operations.transfer.steps.give_back import (
    GiveBack,
    ResumeOldOwners,
    feared_after_rollback,
    returns,
    saved_for,
)
from faros_migrate.operations.transfer.verification import nothing_suspended
from faros_migrate.owners.survey import read_records
from faros_migrate.runs.cluster import identify
from faros_migrate.runs.context import View
from faros_migrate.runs.dry_run import rejected_writes
from faros_migrate.runs.history import History
from faros_migrate.runs.operation import Rollback
from faros_migrate.runs.pages.plan import Outline, rollback_outline
from faros_migrate.runs.session import Session
from faros_migrate.runs.verification import Examined, judge
from faros_migrate.runs.verifying import Inquiry, Verify
from faros_migrate.tools.holds import OwnerId, Unknown
from namespacecheck.errors import Problem
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import count, some


class TransferRollback(TransferProcedure, Rollback):
    noun = "rollback"
    plan_type = TransferRollbackPlan
    inherits = frozenset({"claims-unseen"})
    dry_run_shows_plan = False

    def plan(self, session: Session, done: History) -> TransferRollbackPlan:
        move = done.plan_as(TransferPlan).move
        owners = Owners(read_records(session.client), move, done)
        left = moved_on(owners) if "moved-on" in session.accepted else {}
        moved_away = [moved for moved in move.objects if moved.object in left]
        owners.move = move = replace(move, objects=[m for m in move.objects if m.object not in left])
        saved, finished = backups.saved(owners, done.run, owners.giving), done.run.finished

        def planned(doubts: Mapping[OwnerId, Unknown]) -> TransferRollbackPlan:
            changed = changed_owners(owners, doubts)
            old = [owner for owner in changed if owner != move.new.owner]
            blockers = obstacles(
                owners, changed, session.accepted, old, session.invocation, finished=finished
            )
            lost = {owner: secrets for owner, secrets in saved.lost.items() if owner not in old}
            if all(notice.id != TAKEN_OVER for notice in blockers):
                blockers += lost_backups(owners, lost, session.invocation, finished=finished)
                blockers += other_transfers(owners, done)
            return TransferRollbackPlan(
                reason=f"Undoes {done.title}, of {count(len(move.objects), 'object')}.",
                cluster=identify(session.client),
                undoes=done.run.number,
                move=move,
                changed=[*old, *lost],
                moved_on=moved_away,
                shared=[
                    s.owner
                    for s in owners.giving
                    if owners.old[s.owner].follows == "by comparing" and owners.sharing([s])
                ],
                blockers=blockers,
            )

        plan = planned({})
        if not (session.dry_run or plan.open_blockers(session.accepted)):
            plan = planned(refresh(owners, session.timeout))
        if any(notice.id == TAKEN_OVER for notice in plan.blockers):
            plan.instead = next(iter(transfers_back(owners).values()), [])
            return plan
        plan.left = [
            "Your charts and repositories. First revert what you committed for the transfer.",
            *(f"The records of {owner}, and any keep annotation against it." for owner in plan.changed),
            *(
                f"The keep annotation against {side.owner}, since a change to its values may be on its way."
                for side in feared_after_rollback(owners, plan)
                if side.owner not in plan.changed
            ),
            *(f"The suspension that transfer {each.id} needs too." for each in owners.sharing(owners.giving)),
            *(f"The history of {owner}, which stays without its earlier syncs." for owner in plan.shared),
            *(f"{identity}, which {some(third)} has now." for identity, third in left.items()),
        ]
        plan.steps = [
            GiveBack(
                summary="Restore the old owner's records, labels and annotations",
                changes=described(returns(owners, plan, done.run, saved)),
            ),
            ResumeOldOwners(summary="Resume the old owner", changes=described(owners.resuming(move.old))),
            Verify(summary="Check the UIDs, and that the old owner has the objects and is resumed"),
        ]
        return plan

    def refuse_if_doomed(self, view: View, advance: Callable[[int, int], None]) -> None:
        if rejected := rejected_writes(view, view.plan.steps, advance):
            raise Problem(
                f"The server rejects {count(len(rejected), 'write')} of the rollback. Nothing was changed.",
                *(f"  {write.object}: {write.message}" for write in rejected[:5]),
            )

    def resume_words(self, history: History) -> list[str]:
        return history.words("rollback")

    def next_words(self, history: History) -> list[str]:
        return ["owners"]

    def examine(self, inquiry: Inquiry) -> Examined:
        assert inquiry.history, "verify takes the operation from a run"
        undone = inquiry.history.undone()
        assert undone
        plan = inquiry.history.plan_as(TransferRollbackPlan)
        owners, objects = Owners(read_records(inquiry.client), plan.move, inquiry.history), plan.move.objects
        live = read_live(inquiry.client, objects)
        (kept, *_), uids = comparison.unchanged(
            objects, live, saved_baseline(undone), inquiry.accepted, "object"
        )
        saved = saved_for(owners, plan, undone.run)
        passed = "The old owner has its records, labels and annotations back."
        if saved.lost:
            passed = (
                "The labels and annotations are back. With no backup, "
                f"the records of {some(saved.lost)} were not compared."
            )
        given_back = judge(
            "given-back",
            [ObjectId.of(edit.body) for edit in returns(owners, plan, undone.run, saved)],
            passed,
            "These objects are not as they were before the transfer.",
            notable=bool(saved.lost),
        )
        return Examined([kept, given_back, nothing_suspended(owners)], len(objects), uids)

    def outline(self, plan: Json) -> Outline:
        outline = rollback_outline(plan)
        if id := plan["move"]["transfer"]:
            outline.subject = f"rollback of transfer {id}"
        return outline
