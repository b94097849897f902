"""The annotation by which an object says that it is on the move. It outlasts the loss of the record."""

import msgspec

from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.tools.suspension import suspended_for

IN_TRANSFER = "faros-migrate/in-transfer"


class Note(msgspec.Struct, frozen=True):
    id: str
    old: tuple[str, ...] = msgspec.field(name="from")
    to: str
    uid: str
    """The object's, since controllers and backups copy annotations."""

    def __str__(self) -> str:
        return msgspec.json.encode(self).decode()


def note_on(meta: ObjectMeta) -> Note | None:
    if IN_TRANSFER not in meta.annotations:
        return None
    try:
        note = msgspec.json.decode(meta.annotations[IN_TRANSFER], type=Note)
    except msgspec.DecodeError:
        return None
    return note if note.uid == meta.id.uid else None


def transfer_named_by(meta: ObjectMeta) -> set[str]:
    """The transfer that moves the object, and that for which it is suspended."""
    note = note_on(meta)
    return {note.id if note else "", suspended_for(meta)} - {""}
