"""Takes Faros's reference and annotation off each workload, and adds any that its new owner needs. Never changes a spec."""

from collections.abc import Iterable

import msgspec

from faros_migrate.engine.writes import Write, patch
from faros_migrate.faros.steps.strip import converge_while_down
from faros_migrate.manifests.metadata import Marks
from faros_migrate.operations.handoff import workloads
from faros_migrate.operations.handoff.plan import Handed, HandoffPlan
from faros_migrate.operations.transfer.arrival import read_live
from faros_migrate.operations.transfer.baseline import differing
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.permissions import Permission
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.step import Step
from namespacecheck import faros
from namespacecheck.objects import Json, Obj, ObjectId
from namespacecheck.text import count


class ReleaseWorkloads(Step, tag="release-workloads", kw_only=True):
    def permissions(self, plan: Plan, minor: int) -> Iterable[Permission]:
        return [
            Permission(verb, handed.resource, handed.object.namespace)
            for handed in (plan.objects if isinstance(plan, HandoffPlan) else ())
            for verb in ("get", "patch", "delete")
        ]

    def writes(self, view: View) -> list[Write]:
        owner = view.plan_as(HandoffPlan).owner
        stamp = owner.ownership_metadata
        purpose = "release from Faros" + (
            f", and add the ownership metadata of the release {owner.path}" if stamp else ""
        )
        found = []
        for handed, body in read_live(
            view.client, [handed for handed, _ in pending(view)], metadata_only=True
        ):
            marks, changes = Marks.of(body), differing(body, stamp)
            if faros.LAST_APPLIED in marks.annotations:
                changes["annotations"] = changes.get("annotations", {}) | {faros.LAST_APPLIED: None}
            others = [ref for ref in marks.owners if not faros.is_tracked(ref)]
            if others != marks.owners:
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
