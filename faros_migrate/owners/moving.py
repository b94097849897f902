"""Which transfer an object is in: by the records, and by its own annotation where there is none."""

from collections.abc import Collection

from faros_migrate.manifests.metadata import ObjectMeta, key_of
from faros_migrate.runs.transfers import Transfer, open_transfers
from faros_migrate.tools.holds import Evidence
from faros_migrate.tools.moving import note_on
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.kube.errors import ApiError
from namespacecheck.kube.resource import SECRET


class Moving:
    def __init__(self, evidence: Evidence) -> None:
        self.gaps: list[Gap] = []
        self._was_read, listed = bool(evidence.cluster), []
        try:
            listed = open_transfers(evidence.reader.client).transfers if evidence.cluster else []
        except ApiError as error:
            self._was_read = False
            # Helm's records are Secrets too, so the gap is usually known.
            if all(gap.resource != str(SECRET) for gap in evidence.gaps):
                self.gaps.append(Gap(str(SECRET), str(error)))
        self._by_id = {each.id: each for each in listed}
        self._by_key = {key_of(at): each for each in listed for at in each.objects}

    def transfer_of(self, meta: ObjectMeta) -> str | None:
        """Returns its id."""
        if found := self._by_key.get(meta.key):
            return found.id
        if not (note := note_on(meta)):
            return None
        unrecorded = (
            Transfer(id=note.id, state="lost", message="Objects name it, but its record was deleted.")
            if self._was_read
            else Transfer(
                id=note.id, state="unknown", message="Objects name it, and its record was not read."
            )
        )
        transfer = self._by_id.setdefault(note.id, unrecorded)
        transfer.old, transfer.to = list(dict.fromkeys([*transfer.old, *note.old])), note.to
        transfer.objects.append(meta.id)
        self._by_key[meta.key] = transfer
        return note.id

    def named(self, ids: Collection[str], owner: str | None = None) -> list[Transfer]:
        """With those in which that owner takes part."""
        return [each for each in self._by_id.values() if each.id in ids or owner in (*each.old, each.to)]
