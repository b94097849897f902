"""One verdict for an object that several owners apply or drop: that of the worse order of their syncs."""

from collections.abc import Iterable

from faros_migrate.changes.preview.applies import Apply
from faros_migrate.changes.preview.verdicts import Previewed
from faros_migrate.manifests.metadata import Key, key_of
from namespacecheck.text import some


def joined(entries: Iterable[Previewed], *, is_merge: bool) -> dict[Key, Previewed]:
    first: dict[Key, Previewed] = {}
    rivals: dict[Key, list[Previewed]] = {}
    for entry in entries:
        # A merge does not answer for a conflict that is there without it.
        if is_merge and entry.verdict == "takes" and _is_held(entry, entry.owner):
            entry.verdict, entry.changes_owner = "keeps", False
            entry.cause = f"It is held by {some(entry.taken_from)} too, with or without this merge."
        if (earlier := first.setdefault(key := key_of(entry.object), entry)) is not entry:
            rivals.setdefault(key, [earlier]).append(entry)
    first.update((key, _worst(each)) for key, each in rivals.items())
    return first


def add_returns(entries: dict[Key, Previewed], applies: Iterable[Apply]) -> None:
    """Says of each deleted object who creates it again, since its data does not come back."""
    for apply in (each for each in applies if not each.only_drops):
        owner = str(apply.to.id)
        for entry in filter(None, (entries.get(each.key) for each in apply.wanted or ())):
            if entry.is_lost and not entry.hook and owner != entry.owner and not _is_held(entry, owner):
                entry.cause += f" Then {owner} creates it anew."
                entry.changes_owner, entry.moves_to = True, owner


def _worst(entries: list[Previewed]) -> Previewed:
    def gravity(entry: Previewed) -> tuple[bool, ...]:
        return entry.is_lost, entry.changes_owner, bool(entry.failure), bool(entry.changes), bool(entry.file)

    worst = max(entries, key=gravity)
    others = sorted({each.owner for each in entries if each.file} - {worst.owner})
    if others and worst.verdict in ("creates", "adopts"):
        worst.verdict, worst.changes_owner, worst.taken_from = "takes", True, others
        worst.cause = f"It is applied by {some(others)} too."
    if not worst.is_lost:
        worst.failure = next(filter(None, (each.failure for each in entries)), "")
    return worst


def _is_held(entry: Previewed, owner: str) -> bool:
    return any(claim.owner == owner and claim.role == "applies" for claim in entry.claims)
