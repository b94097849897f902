"""What the reader of a report should know about the dumps behind it."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from namespacecheck.analysis.snapshot import Skipped
from namespacecheck.objects import ObjectId
from namespacecheck.text import count, some

_FEW = 10


def on_skipped(skipped: Sequence[Skipped]) -> list[str]:
    """One a file while they are few, and one a reason for the hundreds of a bundle."""
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for each in skipped:
        groups[each.reason, each.file if len(skipped) <= _FEW else ""].append(each.file)
    return [
        f"Skipped {first}{f' and {len(rest):,} more like it' if rest else ''}: {reason}."
        for (reason, _), (first, *rest) in groups.items()
    ]


def on_manifests(manifests: Collection[ObjectId]) -> list[str]:
    if not manifests:
        return []
    number = count(
        len(manifests), "object has no UID, so it is a manifest", "objects have no UID, so they are manifests"
    )
    return [
        f"{number} and not what the cluster holds: {some(sorted(manifests), 3)}. "
        "A manifest does not show whether the object exists, or who owns it."
    ]


def on_managed_fields(sources: dict[str, bool]) -> list[str]:
    """`sources` says of each file or bundle whether any of its objects has managedFields."""
    lacking = [source for source, has_them in sources.items() if not has_them]
    if not lacking:
        return []
    where = "The dumps have" if len(lacking) == len(sources) else f"The objects in {some(lacking, 3)} have"
    return [
        f"{where} no managedFields, which show the tools that wrote an object but change no owner "
        "reference. kubectl keeps them with --show-managed-fields."
    ]


def on_changes(changed: Collection[ObjectId]) -> str:
    return (
        f"{count(len(changed), 'object')} changed while the dumps were collected, and the later state "
        f"counts: {some(sorted(changed), 3)}."
    )
