"""The id of a plan, which an approval refers to and which therefore must not change between releases."""

import hashlib
from typing import Any

import msgspec

_OF_ANY_PLAN = frozenset({"changes", "migrated", "uid", "undo"})


def digest(data: object) -> str:
    return hashlib.sha256(msgspec.json.encode(data, order="sorted")).hexdigest()[:16]


def plan_id(*decisions: object, always: frozenset[str] = frozenset()) -> str:
    """Equal for plans that would do the same.

    A field with a default counts only where it is set, so that a new one changes no id. Those in `always`
    were counted before that rule.
    """
    return digest(_counted(decisions, always | _OF_ANY_PLAN))


def _counted(value: Any, always: frozenset[str]) -> Any:
    if isinstance(value, list | tuple):
        return [_counted(item, always) for item in value]
    if not isinstance(value, msgspec.Struct):
        return value
    config = value.__struct_config__
    counted = {config.tag_field: config.tag} if config.tag_field else {}
    for field in msgspec.structs.fields(value):
        held = getattr(value, field.name)
        default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
        if held != default or field.encode_name in always:
            counted[field.encode_name] = _counted(held, always)
    return counted
