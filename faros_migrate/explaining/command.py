"""The text that `explain` prints."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from faros_migrate.explaining.entries import Entry, all_entries
from faros_migrate.runs.acceptance import ID_OF_CHECK
from namespacecheck.errors import CannotTell
from namespacecheck.pages.code_spans import wrapped
from namespacecheck.text import some


def listing() -> Iterator[str]:
    """One line for each entry, for grep."""
    entries = all_entries()
    width = max(len(entry.id) for entry in entries)
    return (f"{entry.id:{width}}  {entry.summary}" for entry in entries)


def explanations(ids: Sequence[str], width: int) -> Iterator[str]:
    """The lines for the ids that are known. Raises after them if any is not."""
    entries = all_entries()
    known = {entry.id for entry in entries}
    asked = dict.fromkeys(id.strip().lower() for text in ids for id in text.split(","))
    for at, entry in enumerate(entry for id in asked for entry in entries if entry.id == id):
        yield from [""] * bool(at)
        yield entry.id
        for paragraph in _paragraphs(entry):
            yield from (f"  {line}" for line in wrapped(paragraph, width - 2))
    if unknown := [id for id in asked if id not in known]:
        raise CannotTell(*(_not_an_id(id, sorted(known)) for id in unknown))


def _paragraphs(entry: Entry) -> Iterator[str]:
    yield entry.found
    if entry.why:
        yield f"Why it matters: {entry.why}"
    yield f"What to do: {entry.remedy}"
    commands = defaultdict(list)
    for role in entry.roles:
        commands[role.sentence].append("a migration" if role.command == "migrate" else f"`{role.command}`")
    for sentence, (*others, last) in commands.items():
        yield sentence.format(id=entry.id, commands=f"{', '.join(others)} and {last}" if others else last)
    if entry.is_check:
        passing = ID_OF_CHECK.get(entry.id)
        yield "A check of a verification." + (f" `--accept {passing}` makes it a warning." if passing else "")


def _not_an_id(id: str, known: list[str]) -> str:
    containing = [each for each in known if len(id) > 2 and id in each]
    near = dict.fromkeys([*get_close_matches(id, known, cutoff=0.7), *containing])
    hint = f"Near it: {some(near)}." if near else "`faros-migrate explain` lists them all."
    return f"{id!r} is not an id. {hint}"
