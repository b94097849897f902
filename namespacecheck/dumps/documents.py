"""The documents of a dump, or what the file holds in place of one."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from namespacecheck.formats.errors import BadDump, NotADump
from namespacecheck.formats.reading_rules import AliasBudget, Rules
from namespacecheck.formats.splitting import JSON_START, LOG_LINE, first_document, split
from namespacecheck.text import excerpt

_YAML = re.compile(r"""(?:- +|\{\s*)?["']?(?:apiVersion|kind|items|metadata|spec|data|status)["']?:""")
_FENCE = re.compile(r"```\w*\s*")
_PASTED = re.compile(r"\w+:\xa0")
_TABLE = re.compile(r"(?:NAMESPACE|NAME|KIND|EVENT|LAST SEEN)(?: {2,}|\t|\s*\n)|[a-z0-9.]+\.[a-z]+/\S+\s*\n")
_COMPLAINT = re.compile(r"(?:error:|Error from server|No resources found|Unable to conn|The connection to).*")
_LATER_COMPLAINT = re.compile(rf"\n({_COMPLAINT.pattern})")
_DESCRIPTION = re.compile(r"Name:[ \t]+\S+\s*\n(?:Namespace|Labels|Roles|Description):\s")
_WATCH_EVENT = re.compile(
    r'(?:\{\s*)?"?(?:type"?:\s*"?(?:ADDED|MODIFIED|DELETED)\b|object"?:[\s{"]*(?:apiVersion|kind)"?:)'
)
_POD_LOGS = "\n==== START logs for container "
_PREAMBLE = re.compile(r'(?:[^\n`]*\n){1,5}?(?=\{\s*"(?:apiVersion|kind)"|apiVersion: )')
"""A few lines, such as a shell's prompt, and then a dump. A README has its examples in a fence."""


def documents(text: str, budget: AliasBudget, *, declared: bool) -> Iterator[Any]:
    """Raw JSON or JSON data. `declared` is whether the file's name, or the user, says that it is a dump."""
    start = first_document(text)
    # What kubectl prints for people holds no objects, but under a dump's name it stands where they should.
    for_people = BadDump if declared else NotADump
    if start == len(text):
        if not declared:
            raise NotADump("it is a log" if LOG_LINE.match(text) else "it is empty")
        raise BadDump("it is empty, as a file is when the kubectl command that wrote it failed")
    if _TABLE.match(text, start):
        raise for_people("it is kubectl's table, which shows no owner references")
    if complaint := _COMPLAINT.match(text, start):
        raise _incomplete(complaint[0])
    if _DESCRIPTION.match(text, start):
        raise for_people("it is the output of kubectl describe, which cannot be read as objects")
    if _WATCH_EVENT.match(text, start):
        raise BadDump("it holds the events of a watch, which do not say whether every object is there")
    if (fence := _FENCE.match(text, start)) and _opens_a_dump(text, fence.end()):
        raise BadDump("it is inside a Markdown fence: remove the lines with ```")
    if not _opens_a_dump(text, start):
        preamble = _PREAMBLE.match(text, start)
        if preamble and "uid" in text and (not declared or JSON_START.match(text, preamble.end())):
            line = text.count("\n", 0, preamble.end()) + 1
            raise BadDump(f"it has other text before its objects, which start at line {line}")
        if not declared:
            raise NotADump("it is neither JSON nor YAML")
    if _PASTED.match(text, start):
        raise BadDump("it has no-break spaces where YAML needs spaces, as text from a web page does")

    if JSON_START.match(text, start):
        try:
            yield msgspec.json.decode(text, type=msgspec.Raw)
            return
        except msgspec.DecodeError:
            pass  # Several documents in a row, or a fault that the slower reader can place.
    if _POD_LOGS in text:
        raise BadDump("it is the output of kubectl cluster-info dump, which mixes logs with the objects")
    # Looked for beforehand, since YAML would take `error: ...` for one more key.
    if complaint := _LATER_COMPLAINT.search(text, start):
        raise _incomplete(complaint[1])
    yield from split(text, Rules(), budget)


def _incomplete(complaint: str) -> BadDump:
    return BadDump(f"it holds a message from kubectl in place of objects: {excerpt(complaint)}")


def _opens_a_dump(text: str, start: int) -> bool:
    return bool(JSON_START.match(text, start) or _YAML.match(text, start))
