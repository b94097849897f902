"""The plan of a cut-over. It is passed around, so no digest in it may confirm a guess at a value."""

import msgspec
from msgspec.structs import replace

from faros_migrate.operations.transfer.baseline import Baseline, digests
from faros_migrate.operations.transfer.pins import readers_key
from faros_migrate.operations.transfer.plan import Move, Moved, Request
from faros_migrate.runs.plan import Plan, Record
from faros_migrate.runs.plan_id import digest
from namespacecheck.kube.client import Client
from namespacecheck.objects import Json, ObjectId

SCALED = "spec.replicas"


class Handing(Record, kw_only=True):
    """Objects that one new owner takes."""

    subject: str
    move: Move
    before: list[Baseline]
    """One for each of its objects, as the adoption found it."""
    release: tuple[str, int] | None = None
    """The old owner, with its last revision."""
    transfer: Request | None = None
    """Only where an old owner has to let go. A HelmRelease just goes on with its release."""


class CutOverPlan(Plan, tag="adopt", kw_only=True):
    to: str
    handings: list[Handing] = msgspec.field(name="moves")
    stopped: list[str] = []
    """The earlier owners whose controllers must stay stopped."""


class Seal:
    """A baseline's digests are under its object's UID. This hides that, and adds a key from the cluster."""

    def __init__(self, client: Client) -> None:
        self._key = readers_key(client)

    def closed(self, moved: Moved, was: Baseline) -> tuple[Moved, Baseline]:
        hidden = replace(was.object, uid=self._of(was.object.uid))
        sealed = {part: self._of(each) for part, each in was.digests.items()}
        return replace(moved, object=hidden), replace(was, object=hidden, digests=sealed)

    def opened(self, moved: Moved, was: Baseline, live: Json | None) -> tuple[Moved, Baseline]:
        """Whatever is not as it was stays sealed, and so compares as different."""
        if not live or self._of((identity := ObjectId.of(live)).uid) != was.object.uid:
            return moved, was
        now = digests(live)
        parts = {
            part: now[part] if self._of(now.get(part)) == each else each for part, each in was.digests.items()
        }
        parts |= {SCALED: now[SCALED]} if moved.may_scale and SCALED in now else {}
        return replace(moved, object=identity), replace(was, object=identity, digests=parts)

    def _of(self, text: str | None) -> str:
        return digest([self._key, text])
