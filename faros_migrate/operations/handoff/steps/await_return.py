"""Waits until Faros owns again each released workload that is still in git."""

from collections.abc import Iterable

from faros_migrate.engine.writes import Write
from faros_migrate.faros.plan import controllers_of
from faros_migrate.manifests.metadata import Marks
from faros_migrate.operations.handoff import workloads
from faros_migrate.operations.handoff.plan import Handed
from faros_migrate.operations.transfer.arrival import read_live
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.permissions import Permission
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.step import Step
from namespacecheck import faros
from namespacecheck.objects import ObjectId
from namespacecheck.text import some


class AwaitReturn(Step, tag="await-return", kw_only=True):
    objects: list[Handed]

    def permissions(self, plan: Plan, minor: int) -> Iterable[Permission]:
        return ()

    def writes(self, view: View) -> list[Write]:
        return []

    def run(self, context: Context) -> str:
        def unowned(objects: list[Handed]) -> list[ObjectId]:
            live = read_live(context.client, objects, metadata_only=True)
            return [
                handed.object
                for handed, body in live
                if not any(map(faros.is_tracked, Marks.of(body).owners))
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
        return (
            f"Faros has not taken {some(left)}. Nothing was deleted" if left else "Faros owns each workload"
        )
