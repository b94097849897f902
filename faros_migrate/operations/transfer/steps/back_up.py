"""Backs up the old owners' records, and saves what the objects are like."""

from faros_migrate.engine.writes import Write
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.operations.transfer import backups
from faros_migrate.operations.transfer.arrival import read_live
from faros_migrate.operations.transfer.baseline import Baseline, baseline_of, pods_of, saved_baseline
from faros_migrate.operations.transfer.neighbours import objects_in
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.plan import Moved
from faros_migrate.operations.transfer.steps.base import EditingStep
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.preflight import stale
from namespacecheck.objects import Json
from namespacecheck.text import count, some


class BackUpOwners(EditingStep, tag="back-up-owners", kw_only=True):
    def writes(self, view: View) -> list[Write]:
        return backups.missing(Owners.of(view), view.resumed.run if view.resumed else None)

    def run(self, context: Context) -> str:
        owners, client = Owners.of(context), context.client
        # Under the cluster's lock, so that of two transfers that begin together, one sees the other.
        others = () if context.history.run.wrote else owners.neighbours
        for id, objects in objects_in(others, (moved.object for moved in owners.move.objects)).items():
            raise stale(f"transfer {id} has begun to move {some(objects)}")
        if not saved_baseline(context.history):
            live = read_live(client, owners.move.objects)
            context.history.run.save("baseline", client.each(lambda pair: _baseline(owners, *pair), live))
        # Some transfers pause before any write. A resume must still go by this baseline.
        context.announce()
        records = backups.back_up(context)
        return f"{count(len(owners.move.objects), 'object')} and {count(records, 'record')}"


def _baseline(owners: Owners, moved: Moved, body: Json) -> Baseline:
    meta = ObjectMeta.of(body)
    keeping = {"annotations": owners.protection(moved, meta, owners.giving)}
    baseline = baseline_of(
        body, owners.old_metadata(moved, meta, owners.giving), keeping, owners.new.ownership_metadata
    )
    baseline.pods = pods_of(owners.client, body)
    return baseline
