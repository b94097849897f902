"""Merge patches, and the parts of an object that a comparison is told to ignore."""

import copy
from contextlib import suppress

import jq


def merge_patch(old, new):
    """The JSON merge patch that turns one dictionary into the other."""
    patch = dict.fromkeys(old.keys() - new.keys())
    for key, value in new.items():
        if key not in old or old[key] != value:
            is_nested = isinstance(value, dict) and isinstance(old.get(key), dict)
            patch[key] = merge_patch(old[key], value) if is_nested else value
    return patch


def merged(old, new):
    """What a merge patch without nulls leaves."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: merged(old.get(key), value) for key, value in new.items()}


def without_ignored(obj, rules):
    """A copy without what the rules' `jsonPointers` and `jqPathExpressions` select."""
    obj = copy.deepcopy(obj)
    for rule in rules:
        for pointer in rule.get("jsonPointers", ()):
            with suppress(LookupError, TypeError, ValueError):
                _remove(obj, [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]])
        for expression in rule.get("jqPathExpressions", ()):
            with suppress(ValueError):
                obj = jq.first(f"del({expression})", obj)
    return obj


def _remove(value, steps):
    step = int(steps[0]) if isinstance(value, list) else steps[0]
    if steps[1:]:
        _remove(value[step], steps[1:])
    else:
        del value[step]
