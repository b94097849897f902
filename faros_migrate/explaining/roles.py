"""What each id is to each command, read from the code that defines it."""

from collections.abc import Iterator
from typing import Any, NamedTuple, get_args

from faros_migrate import operations
from faros_migrate.adopt import notices as of_adopt
from faros_migrate.changes.preview.verdicts import Gate, Verdict
from faros_migrate.owners.inventory import Standing
from faros_migrate.runs.notices import Notices
from namespacecheck.analysis import gaps, rules

_ACCEPTABLE = "A blocker of {commands}. `--accept {id}` passes it."
_ABSOLUTE = "A blocker of {commands}. `--accept` does not pass it."
_LATER = "It can stop a run that has begun. `--accept {id}` passes it."
_WARNING = "A warning of {commands}. It blocks nothing."
_ERROR = "An error of {commands}."
_GAP = "A cause of a gap in {commands}. `--waive-gap` takes the gap's name, and not its cause."
_GATE = "A gate of {commands}, which `--fail-on {id}` turns on."
_FAILURE = "A failure of {commands}."
_VERDICT = "A verdict of {commands} on an object."


class Role(NamedTuple):
    id: str
    command: str
    """`migrate` stands for the commands of a migration."""
    sentence: str
    """A template, in which `commands` are all to which the id is the same."""


def all_roles() -> Iterator[Role]:
    for name in operations.NAMES:
        if operation := operations.find_operation(name):
            yield from _of_notices(name, operation.notices)
    yield from _of_notices("adopt", of_adopt.NOTICES)
    for rule, severity in rules.SEVERITIES.items():
        yield Role(rule, "namespacecheck", _ERROR if severity == rules.ERROR else _WARNING)
    yield from (Role(cause, "namespacecheck", _GAP) for cause in gaps.ADVICE)
    yield from (Role(gate, command, _GATE) for gate in get_args(Gate) for command in ("preview", "rehearse"))
    yield Role("collector", "rehearse", _FAILURE)
    yield from (Role(verdict, "preview", _VERDICT) for verdict in get_args(Verdict))
    yield from (Role(standing, "owners", _VERDICT) for standing in get_args(Standing))


def _of_notices(command: str, notices: Notices[Any, Any]) -> Iterator[Role]:
    for ids, sentence in (
        (notices.acceptable, _ACCEPTABLE),
        (notices.absolute, _ABSOLUTE),
        (notices.later, _LATER),
        (notices.only_warning, _WARNING),
    ):
        yield from (Role(id, command, sentence) for id in ids)
