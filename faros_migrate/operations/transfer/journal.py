"""What a transfer notes in its journal."""

from datetime import UTC, datetime

import msgspec

from faros_migrate.runs.history import History
from faros_migrate.tools.interface import Owner
from namespacecheck.objects import Json, ObjectId


class Frozen(msgspec.Struct, frozen=True):
    object: ObjectId
    owner: str
    since: str
    was: str = ""
    """The value of the field before, as JSON."""


class _Facts(msgspec.Struct, rename="camel"):
    frozen: list[Frozen] | None = None
    """All that is frozen from this entry on."""
    let_go: list[Owner] = []
    """Old owners that were seen not to take the objects back."""
    took_back: dict[str, str] = {}
    """By old owner, the revision at which it did."""


def frozen(history: History) -> list[Frozen]:
    noted = [facts.frozen for facts in history.facts(_Facts) if facts.frozen is not None]
    return noted[-1] if noted else []


def frozen_for(history: History) -> tuple[Json, ...]:
    now = datetime.now(UTC)
    return tuple(
        {"object": msgspec.to_builtins(each.object), "owner": each.owner, "since": each.since}
        | {"seconds": round((now - datetime.fromisoformat(each.since)).total_seconds())}
        for each in frozen(history)
    )


def let_go(history: History) -> set[Owner]:
    return {owner for facts in history.facts(_Facts) for owner in facts.let_go}


def took_back_at(history: History, owner: Owner) -> list[str]:
    return [facts.took_back[str(owner)] for facts in history.facts(_Facts) if str(owner) in facts.took_back]
