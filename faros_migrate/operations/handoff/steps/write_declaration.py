"""Saves what the workloads are like, and writes the new owner's files while Faros still has the manifests."""

from collections.abc import Iterable
from pathlib import Path

from faros_migrate.engine.files import unwritable, write_atomically
from faros_migrate.engine.writes import Write
from faros_migrate.operations.handoff import declaration, workloads
from faros_migrate.operations.handoff.plan import HandoffPlan
from faros_migrate.operations.handoff.survey import read_subjects
from faros_migrate.operations.transfer.arrival import read_live
from faros_migrate.operations.transfer.baseline import baseline_of, saved_baseline
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.permissions import Permission
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.step import Step
from namespacecheck.text import count


class WriteDeclaration(Step, tag="write-declaration", kw_only=True):
    def permissions(self, plan: Plan, minor: int) -> Iterable[Permission]:
        return ()

    def writes(self, view: View) -> list[Write]:
        return []

    def run(self, context: Context) -> str:
        plan, client, state = context.plan_as(HandoffPlan), context.client, context.history.run
        if not saved_baseline(context.history):
            stamp = plan.owner.ownership_metadata
            state.save("baseline", [baseline_of(body, stamp) for _, body in read_live(client, plan.objects)])
        if not state.load("declaration", dict[str, str]):
            tracked = [obj for _, obj in workloads.tracked_now(client, plan.objects)]
            subjects, _ = read_subjects(client, tracked, [handed.resource for handed in plan.objects])
            # A copy, since a resume may find both the tracked objects and the output gone.
            state.save("declaration", declaration.files(plan.owner, plan.declaration, subjects))
        (files,) = state.load("declaration", dict[str, str])
        out = Path(plan.request.out)
        with unwritable(out):
            out.mkdir(mode=0o700, parents=True, exist_ok=True)
            missing = [name for name in files if not (out / name).exists()]
            for name in missing:
                (out / name).parent.mkdir(exist_ok=True)
                write_atomically(out / name, files[name].encode())
        return f"{count(len(files), 'file')} in {out}"
