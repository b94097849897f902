"""What a transfer notes in its journal."""

from datetime import UTC, datetime

import msgspec

from faros_migrate.runs.history import History
from faros_migrate.tools.holds import OwnerId
from namespacecheck.objects import Json, ObjectId


class Suspended(msgspec.Struct, frozen=True):
    object: ObjectId
    owner: str
    since: str
    was: str = ""
    """The value of the field before, as JSON."""
    path: tuple[str, ...] = ()
    """That field."""


class _Facts(msgspec.Struct, rename="camel"):
    suspended: list[Suspended] | None = msgspec.field(default=None, name="frozen")
    """All that is suspended from this entry on."""
    let_go: list[OwnerId] = []
    """Old owners that were seen not to take the objects back."""
    took_back: dict[str, str] = {}
    """By old owner, the revision at which it did."""


def suspended(history: History) -> list[Suspended]:
    noted = [facts.suspended for facts in history.facts(_Facts) if facts.suspended is not None]
    return noted[-1] if noted else []


def suspended_for(history: History) -> tuple[Json, ...]:
    now = datetime.now(UTC)
    return tuple(
        {"object": msgspec.to_builtins(each.object), "owner": each.owner, "since": each.since}
        | {"seconds": round((now - datetime.fromisoformat(each.since)).total_seconds())}
        for each in suspended(history)
    )


def let_go(history: History) -> set[OwnerId]:
    return {owner for facts in history.facts(_Facts) for owner in facts.let_go}


def took_back_at(history: History, owner: OwnerId) -> list[str]:
    return [facts.took_back[str(owner)] for facts in history.facts(_Facts) if str(owner) in facts.took_back]
