"""The steps in which Faros lets go of the workloads, while it is down."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from faros_migrate.engine.files import unwritable, write_atomically
from faros_migrate.engine.writes import Write, delete, patch
from faros_migrate.faros.steps.deletions import await_gone
from faros_migrate.faros.steps.strip import converge_while_down
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.operations.handoff import declaration, workloads
from faros_migrate.operations.handoff.plan import Handed, HandoffPlan
from faros_migrate.operations.handoff.survey import read_subjects
from faros_migrate.operations.transfer.arrival import read_live
from faros_migrate.operations.transfer.baseline import baseline_of, differing, saved_baseline
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.permissions import Permission
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.step import LookingStep, Step
from namespacecheck import faros
from namespacecheck.objects import Json, Obj, ObjectId
from namespacecheck.text import count


class WriteDeclaration(LookingStep, tag="write-declaration", kw_only=True):
    """Saves the workloads' state, and writes the new owner's files while Faros still has the manifests."""

    def run(self, context: Context) -> str:
        plan, client, state = context.plan_as(HandoffPlan), context.client, context.history.run
        if not saved_baseline(context.history):
            needed = plan.owner.ownership_metadata
            state.save("baseline", [baseline_of(body, needed) for _, body in read_live(client, plan.objects)])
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


class ReleaseWorkloads(Step, tag="release-workloads", kw_only=True):
    """Swaps Faros's reference and annotation for the new owner's metadata. Never changes a spec."""

    def permissions(self, plan: Plan, minor: int) -> Iterable[Permission]:
        return [
            Permission(verb, handed.resource, handed.object.namespace)
            for handed in (plan.objects if isinstance(plan, HandoffPlan) else ())
            for verb in ("get", "patch", "delete")
        ]

    def writes(self, view: View) -> list[Write]:
        owner = view.plan_as(HandoffPlan).owner
        needed = owner.ownership_metadata
        purpose = "release from Faros" + (
            f", and add the ownership metadata of the release {owner.path}" if needed else ""
        )
        found = []
        for handed, body in read_live(
            view.client, [handed for handed, _ in pending(view)], metadata_only=True
        ):
            meta, changes = ObjectMeta.of(body), differing(body, needed)
            if faros.LAST_APPLIED in meta.annotations:
                changes["annotations"] = changes.get("annotations", {}) | {faros.LAST_APPLIED: None}
            others = [ref for ref in meta.owners if not faros.is_tracked(ref)]
            if others != meta.owners:
                changes["ownerReferences"] = msgspec.to_builtins(others) or None
            if changes:
                found.append(patch_metadata(handed, body, changes, purpose))
        return found

    def run(self, context: Context) -> str:
        released = converge_while_down(context, lambda: self.writes(context), "released")
        return f"released {count(released, 'workload')}" if released else "each workload is released"


def pending(view: View) -> list[tuple[Handed, Obj]]:
    """Those whose tracked object is still there, unless some other track has made it."""
    plan = view.plan_as(HandoffPlan)
    ours = {track.uid for track in plan.tracks}
    return [
        (handed, tracked)
        for handed, tracked in workloads.tracked_now(view.client, plan.objects)
        if all(ref.uid in ours for ref in tracked.owners if faros.is_track(ref))
    ]


def patch_metadata(handed: Handed, body: Json, changes: Json, purpose: str) -> Write:
    version = body["metadata"]["resourceVersion"]
    return patch(handed.resource, ObjectId.of(body), version, {"metadata": changes}, purpose)


class RemoveTrackedObjects(Step, tag="remove-tracked-objects", kw_only=True):
    """Deletes the workloads' tracked objects. Without a cascade, in case anything else names one."""

    def permissions(self, plan: Plan, minor: int) -> Iterable[Permission]:
        return [Permission("delete", kind) for kind in faros.TRACKED]

    def writes(self, view: View) -> list[Write]:
        return [
            delete(faros.BY_KIND[tracked.id.kind], tracked.id, "Orphan", "delete without a cascade")
            for _, tracked in pending(view)
            if not tracked.deleting
        ]

    def run(self, context: Context) -> str:
        removed = converge_while_down(context, lambda: self.writes(context), "deleted")
        await_gone(
            context, lambda: [tracked.id for _, tracked in pending(context)], "the tracked objects to go"
        )
        return f"deleted {count(removed, 'tracked object')}" if removed else "they are gone"
