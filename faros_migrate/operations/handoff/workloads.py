"""Reads the workloads of a hand-over that is under way, and what Faros still has of them."""

from contextlib import suppress

from faros_migrate.faros.tracked import list_tracked
from faros_migrate.operations.handoff.new_owner import HandoffTakeover
from faros_migrate.operations.handoff.plan import Handed
from faros_migrate.operations.handoff.survey import read_declaration
from faros_migrate.takeover.new_owner import read_live, read_tools
from faros_migrate.tools.target import Owner
from namespacecheck.cluster.live import NoFaros
from namespacecheck.kube.client import Client
from namespacecheck.objects import Obj


def tracked_now(client: Client, objects: list[Handed]) -> list[tuple[Handed, Obj]]:
    """By name, since a Faros that ran in between may have made a tracked object again."""
    by_path = {}
    with suppress(NoFaros):  # Its CRDs may be gone by now.
        by_path = {obj.id.path: obj for obj in list_tracked(client)}
    return [(handed, by_path[handed.tracked.path]) for handed in objects if handed.tracked.path in by_path]


def look(client: Client, owner: Owner, objects: list[Handed]) -> HandoffTakeover:
    live = read_live(client, objects)
    found, records = read_tools(client)
    return HandoffTakeover(live, records, read_declaration(client, owner, found.served, records), owner)
