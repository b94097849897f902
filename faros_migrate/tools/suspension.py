"""Where an owner stands, and the fields by which it is suspended."""

import hashlib
from typing import Any, NamedTuple

import msgspec

from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.manifests.patches import Edit
from faros_migrate.tools.holds import Unknown
from namespacecheck.errors import Problem
from namespacecheck.objects import Json, ObjectId

_BY, _AT, _FROM = (f"faros-migrate/frozen-{word}" for word in ("by", "at", "from"))
_FOR = ", for the transfer "


def signature(user: str, transfer: str) -> str:
    return f"{user}{_FOR}{transfer}"


def suspended_for(meta: ObjectMeta) -> str:
    """The id of the transfer that has suspended the object, if one has."""
    return str(meta.annotations.get(_BY, "")).partition(_FOR)[2]


class Switch(NamedTuple):
    """The field of an object that stops an owner from acting."""

    body: Json
    path: tuple[str, ...]
    off: Any
    is_off: bool
    purpose: str

    @property
    def value(self) -> Any:
        value: Any = self.body
        for name in self.path:
            value = (value or {}).get(name)
        return value

    @property
    def suspended_by(self) -> str:
        return ObjectMeta.of(self.body).annotations.get(_BY, "")

    @property
    def noted_value(self) -> str:
        return msgspec.json.encode(self.value).decode()

    def suspend(self, by: str, at: str) -> list[Edit]:
        """One that somebody else has turned off is not ours to turn on again, and gets no annotations."""
        notes = {} if self.suspended_by else {_BY: by, _AT: at, _FROM: self.noted_value}
        return [] if self.is_off else [self._set(self.off, notes, self.purpose)]

    def resume(self, noted: str) -> list[Edit]:
        """`noted` is the earlier value from the journal, since a parent may strip the annotations."""
        if not (self.suspended_by or (noted and self.is_off)):
            return []
        was = self.value
        if self.is_off:
            try:
                was = msgspec.json.decode(ObjectMeta.of(self.body).annotations.get(_FROM, noted or "null"))
            except msgspec.DecodeError as error:
                raise Problem(
                    f"{ObjectId.of(self.body)} cannot be resumed: its annotation {_FROM} is not JSON.",
                    f"Set that to what {'.'.join(self.path)} should be.",
                ) from error
        return [self._set(was, dict.fromkeys((_BY, _AT, _FROM)), "resume it")]

    def _set(self, value: Any, annotations: Json, purpose: str) -> Edit:
        for name in reversed(self.path):
            value = {name: value}
        return Edit(self.body, value | {"metadata": {"annotations": annotations}}, purpose)


class State(NamedTuple):
    revision: str
    """Changes whenever what it would apply may have. Empty if the owner does not exist."""
    switches: list[Switch]
    busy: str
    """Says what it is in the middle of. A suspension does not stop that."""
    failure: str | Unknown
    """Says why its sync of the present spec failed. Empty if it succeeded."""
    can_take_back: bool
    """Whether it can list objects again after it has let go, so that their keep annotations must stay."""
    remediations: list[str]
    """Its settings by which a failed sync deletes its objects."""
    uninstalls: str
    """Says why its next sync begins by deleting all that it holds."""
    delete_hooks: list[str]
    """The hooks that deleting it runs, even once it holds nothing."""
    if_stuck: tuple[str, ...] = ()
    """The arguments with which kubectl ends what it is busy with, should its program have been killed."""

    @property
    def is_suspended(self) -> bool:
        return any(switch.is_off for switch in self.switches)


ABSENT = State("", [], "", "", can_take_back=False, remediations=[], uninstalls="", delete_hooks=[])


class Refresh(NamedTuple):
    requests: list[Edit]
    is_pending: bool
    doubt: Unknown | None
    """Why its status does not show what its source has."""


NO_SOURCE = Refresh([], is_pending=False, doubt=None)


def short_digest(*inputs: object) -> str:
    """For a revision, of what decides the owner's objects besides its source."""
    return hashlib.sha256(msgspec.json.encode(inputs, order="sorted")).hexdigest()[:8]
