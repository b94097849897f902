"""One report on several kubeconfig contexts, with a row for each cluster."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import quote

import msgspec

from namespacecheck.errors import CANNOT_TELL, CLEAN, FAILED, INTERRUPTED, PAUSED, CannotTell
from namespacecheck.kube import kubeconfig
from namespacecheck.objects import Json
from namespacecheck.text import count, some

_WORST_FIRST = (INTERRUPTED, FAILED, CANNOT_TELL, PAUSED, CLEAN)
_OF_THE_FLEET = ("--contexts", "--context-timeout", "--kubeconfig", "--state-dir", "-o", "--format", "--jq")
"""Each takes a value."""


class Outcomes(NamedTuple):
    """What a command's exit codes 1 and 0 say of a cluster."""

    failed: str
    clean: str


class Row(msgspec.Struct, rename="camel", kw_only=True):
    """What does not apply to the command, or was not seen, is None."""

    context: str
    exit_code: int
    verdict: str
    version: str | None = None
    at_risk: int | None = None
    blockers: list[str] | None = None
    downtime_seconds: float | None = None
    state_dir: str | None = None
    open_run: str | None = None
    next: str | None = None
    error: str | None = None
    notes: Sequence[str] = ()
    result: Json | None = None
    """What the command prints for this context alone."""


class Fleet(msgspec.Struct):
    contexts: list[Row]
    """Worst first."""

    @staticmethod
    def of(rows: list[Row]) -> "Fleet":
        return Fleet(sorted(rows, key=_rank))

    @property
    def exit_code(self) -> int:
        return self.contexts[0].exit_code


def matching_contexts(explicit_kubeconfig: str | None, globs: Sequence[str]) -> dict[str, str]:
    """Each with the address of its server. A glob that fits nothing may be mistyped, and so is refused."""
    known = kubeconfig.servers(kubeconfig.find_files(explicit_kubeconfig))
    for glob in globs:
        if not any(fnmatchcase(name, glob) for name in known):
            raise CannotTell(
                f"No context fits --contexts {glob}. The kubeconfig has: {some(known, 30) or 'none'}."
            )
    return {name: known[name] for name in sorted(known) if any(fnmatchcase(name, glob) for glob in globs)}


def state_dir_of(root: str, context: str) -> str:
    """A context's name may hold slashes, as those of EKS do, or be nothing but dots."""
    name = quote(context, safe="@:+=,")
    return os.path.join(root, "contexts", name if name.strip(".") else name.replace(".", "%2E"))


def words_for_one(words: Sequence[str]) -> list[str]:
    """The command line without what chooses the clusters, their state directories and the format."""
    kept, rest = [], iter(words)
    for word in rest:
        if word == "--":  # What follows is an OBJECT, which needs no such mark.
            continue
        if word in _OF_THE_FLEET:
            next(rest, None)
        elif word.partition("=")[0] not in _OF_THE_FLEET and not word.startswith("-o"):
            kept.append(word)
    return kept


def _rank(row: Row) -> tuple[int, bool, int, int]:
    return _WORST_FIRST.index(row.exit_code), not row.open_run, -(row.at_risk or 0), -len(row.blockers or ())


def summary(rows: Sequence[Json], outcomes: Outcomes) -> str:
    words = {
        INTERRUPTED: "interrupted",
        FAILED: outcomes.failed,
        CANNOT_TELL: "not seen in full",
        PAUSED: "paused",
        CLEAN: outcomes.clean,
    }
    numbers = ((sum(row["exitCode"] == code for row in rows), words[code]) for code in _WORST_FIRST)
    tally = f"{count(len(rows), 'context')}: " + ", ".join(f"{n:,} {what}" for n, what in numbers if n)
    for key, lead in (("atRisk", "Objects are at risk in"), ("openRun", "A run is open in")):
        concerned = [row["exitCode"] for row in rows if row[key]]
        if {CLEAN, CANNOT_TELL} & set(concerned):  # The tally alone would not show it.
            tally += f". {lead} {len(concerned):,}"
    return tally


def heading(row: Json) -> str:
    return str(row["context"]) + (f" (Kubernetes {row['version']})" if row["version"] else "")


def details(row: Json) -> Iterator[str]:
    """What does not fit in a table's cell."""
    yield from filter(None, (row["error"], row["openRun"], *row["notes"]))
    if row["blockers"]:
        yield f"Blocked by {', '.join(row['blockers'])}."
