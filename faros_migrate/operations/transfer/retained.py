"""Finds the releases whose earlier revisions list an object, which a survey does not read."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from functools import partial

from faros_migrate.operations.transfer.parties import LiveReader
from faros_migrate.tools.helm_party import HelmParty
from faros_migrate.tools.interface import Owner
from faros_migrate.tools.marks import Key, Marks
from faros_migrate.tools.release_party import ReleaseParty, UnreadableRecord
from faros_migrate.tools.releases import STORES, revision_of
from faros_migrate.tools.tiller_party import TillerParty
from namespacecheck.kube.errors import ApiError
from namespacecheck.objects import Json


def earlier_holders(reader: LiveReader, keys: Collection[Key]) -> tuple[dict[Key, list[Owner]], list[str]]:
    """Those releases by object, and what could not be listed. Any release may be one, whatever the marks."""
    holders: dict[Key, set[Owner]] = defaultdict(set)
    unseen = []

    def note(party: type[ReleaseParty], record: Json) -> None:
        # Nobody can roll back to a record that cannot be read.
        with suppress(UnreadableRecord):
            if revision := revision_of(Marks.of(record)):
                for key in party.listed_in(revision, record, keys):
                    holders[key].add(revision.owner)

    for party in (HelmParty, TillerParty):
        for kind in STORES:
            try:
                # Each record is dropped once it is read, since all of them together may be gigabytes.
                reader.client.bodies(
                    reader.resources[kind], partial(note, party), query={"labelSelector": party.undeployed}
                )
            except ApiError as error:
                unseen.append(str(error))
    return {key: sorted(owners) for key, owners in holders.items()}, unseen
