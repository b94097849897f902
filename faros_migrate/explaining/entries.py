"""Reads the entries, and gives each the roles of its id."""

import re
import tomllib
from pathlib import Path

import msgspec

import faros_migrate
import namespacecheck
from faros_migrate.explaining.roles import Role, all_roles
from namespacecheck.analysis import gaps


class Entry(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """One table of an ids.toml. An id has a second entry only where it has a second meaning."""

    id: str
    found: str
    """When it is found. The first sentence is short, and stands alone in the reference."""
    why: str = ""
    """Why it matters, where that is not obvious."""
    remedy: str = ""
    """What to do. That of a gap is the report's own advice."""
    is_check: bool = False
    """Whether a verification has a check of this name."""
    only_of: str = ""
    """The command in which the id has this meaning. The entry that names none is for the others."""
    roles: list[Role] = []
    """Derived from the code, and never written in the file."""

    @property
    def summary(self) -> str:
        return re.split(r"(?<=\.) ", self.found, maxsplit=1)[0]


def all_entries() -> list[Entry]:
    """Sorted by id."""
    folders = (Path(package.__file__ or "").parent for package in (namespacecheck, faros_migrate))
    entries = [entry for folder in folders for path in folder.rglob("ids.toml") for entry in _read(path)]
    by_meaning = {(entry.id, entry.only_of): entry for entry in entries}
    for role in all_roles():
        if entry := by_meaning.get((role.id, role.command)) or by_meaning.get((role.id, "")):
            entry.roles.append(role)
    return sorted(entries, key=lambda entry: (entry.id, entry.only_of))


def _read(path: Path) -> list[Entry]:
    return [
        msgspec.convert({"id": id, "remedy": gaps.ADVICE.get(id, ""), **_in_one_line(table)}, Entry)
        for id, table in tomllib.loads(path.read_text(encoding="utf-8")).items()
    ]


def _in_one_line(table: dict[str, object]) -> dict[str, object]:
    return {key: " ".join(value.split()) if isinstance(value, str) else value for key, value in table.items()}
