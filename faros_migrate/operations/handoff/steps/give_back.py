"""The steps of a rollback that give the workloads back to Faros."""

from collections.abc import Iterable

import msgspec

from faros_migrate.engine.progress import Caveat
from faros_migrate.engine.writes import Write
from faros_migrate.faros.backup import Backup
from faros_migrate.faros.journal import backup_of
from faros_migrate.faros.plan import controllers_of
from faros_migrate.faros.steps.deletions import await_gone
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.operations.handoff import workloads
from faros_migrate.operations.handoff.plan import Handed, Placement
from faros_migrate.operations.handoff.steps.let_go import patch_metadata
from faros_migrate.operations.transfer.arrival import read_live
from faros_migrate.operations.transfer.baseline import differing
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.permissions import Permission
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.step import LookingStep, Step
from namespacecheck import faros
from namespacecheck.errors import Problem
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import count, some


class ReclaimWorkloads(Step, tag="reclaim-workloads", kw_only=True):
    """Makes released workloads safe for Faros to own again."""

    owner: Placement
    objects: list[Handed]
    earlier_metadata: dict[str, Json] = msgspec.field(name="stamps")
    """By UID, the labels and annotations that each workload had before it got those of the release."""

    def permissions(self, plan: Plan, minor: int) -> Iterable[Permission]:
        return [Permission("patch", handed.resource, handed.object.namespace) for handed in self.objects]

    def writes(self, view: View) -> list[Write]:
        needed = self.owner.ownership_metadata
        labelled = [handed for handed in self.objects if handed.object.uid in self.earlier_metadata]
        return [
            patch_metadata(handed, body, changes, f"remove {self.owner.title}'s ownership metadata")
            for handed, body in read_live(view.client, labelled, metadata_only=True)
            if not differing(body, needed)
            and (changes := differing(body, self.earlier_metadata[handed.object.uid]))
        ]

    def run(self, context: Context) -> str:
        _watch_uids(self, context)
        # A Faros that wrote a reference to a terminating tracked object would get the workload deleted.
        await_gone(
            context,
            lambda: [
                obj.id for _, obj in workloads.tracked_now(context.client, self.objects) if obj.deleting
            ],
            "terminating tracked objects to go",
        )
        # A resume may come long after the plan.
        for notice in workloads.obstacles(workloads.arrival(context.client, self.owner, self.objects)):
            if not (notice.acceptable and notice.id in context.accepted):
                raise Problem(notice.message, "Remove the new owner without deleting its objects.")
        unstamped = context.converge(lambda: self.writes(context))
        return (
            f"removed Helm's ownership metadata from {count(unstamped, 'workload')}"
            if unstamped
            else "no other tool has them"
        )


def _watch_uids(step: ReclaimWorkloads, context: Context) -> None:
    """The backup finds workloads through their tracked objects, which may be gone."""
    backup = backup_of(context.history)
    known = {workload.uid for workload in backup.workloads} if backup else set()
    if released := [handed for handed in step.objects if handed.object.uid not in known | {""}]:
        found = Backup(
            workloads=[h.object for h in released], resources=sorted({h.resource for h in released})
        )
        context.history.run.save("supplement", found)


class AwaitReturn(LookingStep, tag="await-return", kw_only=True):
    """Waits until Faros owns again each released workload that is still in git."""

    objects: list[Handed]

    def run(self, context: Context) -> str:
        def unowned(objects: list[Handed]) -> list[ObjectId]:
            live = read_live(context.client, objects, metadata_only=True)
            return [
                handed.object
                for handed, body in live
                if not any(map(faros.is_tracked, ObjectMeta.of(body).owners))
            ]

        def outstanding() -> list[str]:
            tracked = workloads.tracked_now(context.client, self.objects)
            return list(
                map(str, unowned([handed for handed, obj in tracked if obj.owners and not handed.rivals]))
            )

        if any(controller.replicas for controller in controllers_of(context.plan)):
            advice = "The status of their tracked objects may say why."
            context.wait(outstanding, "Faros to own the workloads", advice)
        left = unowned(self.objects)
        if left:
            return Caveat(f"Faros has not taken {some(left)}. Nothing was deleted")
        return "Faros owns each workload"
