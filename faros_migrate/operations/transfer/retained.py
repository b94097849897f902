"""Finds the releases whose earlier revisions list an object, which a survey does not read."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

from faros_migrate.manifests.metadata import Key
from faros_migrate.releases.history import History, UnreadableRecord
from faros_migrate.releases.records import STORES, selector
from faros_migrate.tools.holds import OwnerId
from faros_migrate.tools.reader import Reader
from namespacecheck.kube.errors import ApiError
from namespacecheck.objects import Json


def earlier_holders(reader: Reader, keys: Collection[Key]) -> tuple[dict[Key, list[OwnerId]], list[str]]:
    """Those releases by object, and what could not be listed. Any release may be one, whatever the labels."""
    holders: dict[Key, set[OwnerId]] = defaultdict(set)
    unseen = []

    def note(record: Json) -> None:
        history = History([record])
        # Nobody can roll back to a record that cannot be read.
        with suppress(UnreadableRecord):
            for revision in history.bodies:
                for key in history.listed_in(revision, keys):
                    holders[key].add(OwnerId(revision.tool, revision.name))

    for tool in ("helm", "tiller"):
        for kind in STORES:
            try:
                # Each record is dropped once it is read, since all of them together may be gigabytes.
                query = {"labelSelector": selector(tool, "status!=deployed")}
                reader.client.bodies(reader.preferred[kind], note, query=query)
            except ApiError as error:
                unseen.append(str(error))
    return {key: sorted(owners) for key, owners in holders.items()}, unseen
