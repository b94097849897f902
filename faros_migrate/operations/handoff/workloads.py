"""Reads the workloads of a hand-over that is under way, and who has them now."""

from contextlib import suppress

from faros_migrate.faros.tracked import list_tracked
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.operations.handoff.notices import blocker
from faros_migrate.operations.handoff.plan import Handed, Placement
from faros_migrate.operations.transfer.arrival import Arrival, read_live
from faros_migrate.owners.survey import read_records
from faros_migrate.runs.plan import Notice
from faros_migrate.tools.base import Applier
from faros_migrate.tools.holds import Hold
from faros_migrate.tools.records import Records
from namespacecheck.cluster.live import NoFaros
from namespacecheck.kube.client import Client
from namespacecheck.objects import Json, Obj
from namespacecheck.text import some


def tracked_now(client: Client, objects: list[Handed]) -> list[tuple[Handed, Obj]]:
    """By name, since a Faros that ran in between may have made a tracked object again."""
    by_path = {}
    with suppress(NoFaros):  # Its CRDs may be gone by now.
        by_path = {obj.id.path: obj for obj in list_tracked(client)}
    return [(handed, by_path[handed.tracked.path]) for handed in objects if handed.tracked.path in by_path]


def rivals_of_faros(records: Records, to: Applier, body: Json) -> list[Hold]:
    """The metadata that we add for a release proves nothing, and `kubectl apply` leaves nothing running."""
    holds = records.writers(ObjectMeta.of(body))
    return [
        hold
        for hold in holds
        if not (hold.owner.tool == "faros" or hold.is_by_hand or hold.owner == to.release)
    ]


def arrival(client: Client, placement: Placement, objects: list[Handed]) -> Arrival[Handed]:
    records = read_records(client)
    found = Arrival(placement.applier(records), records, read_live(client, objects))
    if placement.gitops and not found.to.exists:
        # Its declaration may have been committed under another name.
        alike = (hold.owner for _, hold in _newcomers(found) if hold.owner.tool == found.to.id.tool)
        found.to = records.applier(next(alike, found.to.id))
    return found


def obstacles(found: Arrival[Handed]) -> list[Notice]:
    """What a rollback is refused for. An owner counts before it holds anything: it may sync at any time."""
    notices, to = [], found.to
    signs = [f"{to.id} exists"] * (to.exists or to.id in found.records.releases)
    if signs := signs + [f"{hold.owner} holds {handed.object}" for handed, hold in _newcomers(found)]:
        message = f"The new owner has taken over: {some(signs)}. Faros would be a second reconciler."
        remedy = "Run the handoff command again to finish the hand-over."
        notices.append(blocker("taken-over", message, [], remedy).notice)
    if gaps := sorted({gap.resource for gap in found.records.gaps}):
        message = f"Cannot tell whether the new owner has taken over without reading {some(gaps)}."
        notices.append(blocker("claims-unseen", message, [], "Run this as a user who may list them.").notice)
    return notices


def _newcomers(found: Arrival[Handed]) -> list[tuple[Handed, Hold]]:
    return [
        (handed, hold)
        for handed, body in found.live
        for hold in rivals_of_faros(found.records, found.to, body)
        if not handed.had_rival(hold)
    ]
