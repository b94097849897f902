"""The rollback of a hand-over: the workloads lose Helm's ownership metadata, and Faros takes them back."""

from faros_migrate.faros import downtime
from faros_migrate.faros.controllers import duties_of
from faros_migrate.faros.notices import OLD_FAROS_GATE
from faros_migrate.faros.plan import FarosRollbackPlan
from faros_migrate.faros.rollback import FarosRollback
from faros_migrate.operations.handoff import workloads
from faros_migrate.operations.handoff.notices import blocker
from faros_migrate.operations.handoff.plan import HandoffPlan
from faros_migrate.operations.handoff.steps.give_back import AwaitReturn, ReclaimWorkloads
from faros_migrate.operations.handoff.survey import with_present_controllers
from faros_migrate.operations.transfer.baseline import Baseline, saved_baseline
from faros_migrate.runs.history import History
from faros_migrate.runs.plan import Notice
from faros_migrate.runs.session import Session
from namespacecheck.analysis.forecast import STRICT_MINOR
from namespacecheck.text import count


class HandoffRollback(FarosRollback):
    def plan(self, session: Session, done: History) -> FarosRollbackPlan:
        client = session.client
        handoff = with_present_controllers(client, done)
        plan = self.undoing(session, done, handoff).plan()
        _extend(plan, handoff, saved_baseline(done))
        plan.blockers += workloads.obstacles(workloads.arrival(client, handoff.owner, handoff.objects))
        plan.blockers += _collector(plan, handoff, client.minor)
        return plan


def _extend(plan: FarosRollbackPlan, done: HandoffPlan, baseline: list[Baseline]) -> None:
    earlier_metadata = {
        entry.object.uid: entry.earlier_metadata for entry in baseline if entry.earlier_metadata
    }
    title = done.owner.title
    reclaim = ReclaimWorkloads(
        summary="Check that no other tool has the workloads, and that no tracked object is still terminating",
        changes=[f"Remove {title}'s ownership metadata from {count(len(earlier_metadata), 'workload')}"]
        if earlier_metadata
        else [],
        owner=done.owner,
        objects=done.objects,
        earlier_metadata=earlier_metadata,
    )
    wait = AwaitReturn(summary="Wait until Faros owns the workloads again", objects=done.objects)
    back_up, *middle, verify = plan.steps
    plan.steps = [back_up, reclaim, *middle, wait, verify]
    plan.reason = (
        f"Undoes run {plan.undoes}, a hand-over. Workloads keep their UIDs; Faros's own objects may not."
    )
    plan.downtime = downtime.estimate(adopted=len(done.objects))
    plan.left.append(f"The files in {done.request.out}. Do not apply them.")


def _collector(plan: FarosRollbackPlan, done: HandoffPlan, minor: int) -> list[Notice]:
    homes = {track.namespace for track in done.tracks}
    crossing = [
        handed.object
        for handed in done.objects
        if handed.object.namespace and homes != {handed.object.namespace}
    ]
    old = any(not duties_of(controller.after, {}).modern for controller in plan.controllers)
    if not (crossing and old and minor >= STRICT_MINOR):
        return []
    message = (
        "From Kubernetes 1.20, the workloads that the old Faros owns across namespaces are deleted at once."
    )
    return [blocker(OLD_FAROS_GATE, message, crossing, "Run the handoff command again to finish.").notice]
