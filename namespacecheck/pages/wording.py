"""Phrases that the reports share."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import UTC, datetime
from typing import TypeVar

from namespacecheck.objects import Json
from namespacecheck.text import count

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

CLUSTER_SCOPE = "cluster scope"


def path_of(obj: Json) -> str:
    return f"{obj['namespace']}/{obj['name']}" if obj.get("namespace") else str(obj.get("name", ""))


def name_of(obj: Json) -> str:
    return f"{obj.get('kind', '')} {path_of(obj)}"


def shorten(lines: Sequence[str], limit: int) -> list[str]:
    """At most `limit` lines of a message. A page has `folding.folded`, which --all undoes."""
    if len(lines) <= limit:
        return list(lines)
    return [*lines[: limit - 1], f"and {len(lines) - limit + 1:,} more"]


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def counted_by_kind(kinds: Sequence[tuple[str, int]]) -> str:
    """Names the first three kinds, each with its number, and adds up the rest."""
    counts = [f"{number:,} {kind}" for kind, number in kinds[:3]]
    if others := sum(number for _, number in kinds[3:]):
        counts.append(count(others, "other"))
    return ", ".join(counts)


def duration(seconds: float) -> str:
    if 0.05 <= seconds < 9.95 and seconds != int(seconds):
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours, "h"), (minutes, "min")] if hours else [(minutes, "min"), (rest, "s")]
    return " ".join(f"{number} {unit}" for number, unit in parts if number) or "0 s"


def moment(timestamp: str) -> str:
    return f"{datetime.fromisoformat(timestamp).astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC" if timestamp else ""


def sentence(text: str) -> str:
    return text if not text or text.endswith((".", "!", "?")) else f"{text}."


def about(cluster: Json | None, *others: tuple[str, str]) -> list[tuple[str, str]]:
    """Where and when a report was made."""
    where = [("Cluster", "read from dumps")]
    if cluster:
        where = [
            ("Context", cluster["context"]),
            ("Server", cluster["server"]),
            ("Kubernetes", cluster["version"]),
        ]
    return [(label, value) for label, value in (*where, *others) if value]
