"""Masks what is secret by its place in a result. What is secret by its wording, `to_document` has masked."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from namespacecheck.formats.output import to_document
from namespacecheck.objects import Json
from namespacecheck.secrecy.rule import without_credentials_in
from namespacecheck.text import MASK

_SCRIPT_FLAG = re.compile(r"-[eulx]*+c[eux]*+")
_QUOTES_A_FILE = "Object 'Kind' is missing in '"
_ITEMS_A_LOOK = 2000
_SIGNS = (
    *(b'"annotations":', b'"env":', b'"httpHeaders":', b'"command":', b'"args":', b'-configuration":'),
    b'"volumes":',
    _QUOTES_A_FILE.encode(),
)
"""JSON that holds none of these has nothing to mask. Each rule of `_mask` has its sign."""


def masked_document(result: Any) -> Json:
    """The one document from which every format is made."""
    document: Json = _mask(to_document(result))
    return document


def _mask(data: Any, key: str = "") -> Any:
    if isinstance(data, str):
        # A state directory of format 1 may hold Faros's message with its quotation.
        reason, quotes, _ = data.partition(_QUOTES_A_FILE)
        if key.endswith("last-applied-configuration"):
            return MASK
        return reason + quotes.removesuffix("'") + MASK if quotes else data
    if isinstance(data, dict):
        if key in ("annotations", "volumes"):
            data = without_credentials_in(data)
        if key in ("env", "httpHeaders") and "value" in data:
            data = data | {"value": MASK}
        if key == "exec" and len(data.get("command") or ()) > 1:
            # A hook or a probe runs any program, and each takes its password in a way of its own.
            data = data | {"command": [data["command"][0], MASK]}
        if key == "initContainers" or (key == "containers" and _runs_a_script(data)):
            data = data | _program_alone(data)
        return {name: _mask(value, name) for name, value in data.items()}
    if isinstance(data, list | tuple) and _may_hold_secrets(key, data):
        if key in ("command", "args"):
            return without_credentials_in(data)
        return [_mask(item, key) for item in data]
    return data


def _runs_a_script(container: Json) -> bool:
    words = (*(container.get("command") or ()), *(container.get("args") or ()))
    return any(_SCRIPT_FLAG.fullmatch(str(word)) for word in words)


def _program_alone(container: Json) -> Json:
    """As for a hook: these are where logins are set up."""
    masked = {"args": [MASK]} if container.get("args") else {}
    command = container.get("command") or []
    return masked | ({"command": [command[0], MASK]} if len(command) > 1 else {})


def _may_hold_secrets(key: str, items: Sequence[Any]) -> bool:
    """Far quicker than walking and copying a list of 100,000 findings."""
    starts = range(0, len(items) or 1, _ITEMS_A_LOOK)
    texts = (msgspec.json.encode({key: items[start : start + _ITEMS_A_LOOK]}) for start in starts)
    return any(sign in text for text in texts for sign in _SIGNS)
