"""Which findings make `preview` exit 1, and the deletions that the operator has allowed."""

from collections.abc import Collection, Iterator, Sequence

from faros_migrate.changes.preview.verdicts import Gate, Previewed
from faros_migrate.owners.kubernetes_made import VOLUME
from faros_migrate.owners.names import parse_placed
from namespacecheck.errors import CannotTell
from namespacecheck.objects import ObjectId
from namespacecheck.text import some


def apply_gates(entries: Sequence[Previewed], gates: Collection[Gate], allowed: Sequence[str]) -> None:
    lost = {each.object: each for each in entries if each.is_lost}
    named = {identity for text in allowed for identity in _named(text, lost)}

    def is_allowed(entry: Previewed) -> bool:
        """With what goes with it, but for another owner's objects, and data other than a claim's volume."""
        seen = set()
        while entry.object not in named:
            seen.add(entry.object)
            needs_naming = entry.taken_from or (entry.loses_data and entry.object.group_kind != VOLUME)
            if needs_naming or entry.via not in lost or entry.via in seen:
                return False
            entry = lost[entry.via]
        return True

    for entry in entries:
        if not (entry.is_lost and is_allowed(entry)):
            entry.fails_on = [gate for gate in _findings(entry) if gate in gates]


def _findings(entry: Previewed) -> Iterator[Gate]:
    if entry.loses_data:
        yield "data-loss"
    if entry.changes_owner:
        yield "takeover"
    if entry.is_lost:
        yield "deletion"
    if entry.is_lost or entry.changes or (entry.verdict == "creates" and not entry.hook):
        yield "change"


def _named(text: str, lost: Collection[ObjectId]) -> list[ObjectId]:
    """A name that fits nothing is no error: a pipeline may keep the flag after the deletion is done."""
    name, namespace = parse_placed(text, "")
    found = [
        each
        for each in lost
        if each.name == name.name and namespace in ("", each.namespace) and name.fits(each.group_kind, set())
    ]
    if len(found) > 1:
        raise CannotTell(
            f"--allow-deletion {text} fits several objects: {some(found)}.",
            "Write it as KIND/NAMESPACE/NAME, or give its API group as in deploy.apps/web.",
        )
    return found
