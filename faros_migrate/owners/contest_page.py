"""What `owners` says of an object that several owners write."""

import json

from namespacecheck.objects import Json
from namespacecheck.pages import folding
from namespacecheck.pages.page import Node
from namespacecheck.text import MASK, count, some

STATES = {True: "keeps changing hands", None: "may keep changing hands", False: ""}
_FIELDS = 5
_LONGEST_VALUE = 60


def writing(contest: Json, owner: str) -> str:
    """Whether the owner wrote last, and when it will again."""
    said = [each["when"] for each in contest["writers"] if each["owner"] == owner]
    return " ".join([*["It wrote last."] * (contest["lastWriter"] == owner), *said])


def differences(contest: Json) -> list[Node]:
    """The fields in which the owners differ, and whose fields could not be compared."""
    found = contest["differences"]
    shown = folding.first(found, _FIELDS)
    nodes = [Node(f"They differ in {each['field']}", _values(each["values"]), "warn") for each in shown]
    if contest["changesHands"] and not found:
        nodes.append(Node("They differ in the label or annotation that names the owner.", "", "warn"))
    if len(found) > len(shown):
        nodes.append(Node(f"They differ in {count(len(found) - len(shown), 'more field')} {folding.HINT}"))
    return nodes + [Node(doubt) for doubt in _doubts(contest)]


def _doubts(contest: Json) -> list[str]:
    known = {
        level: [w["owner"] for w in contest["writers"] if w["known"] == level]
        for level in ("nothing", "held-fields")
    }
    if known["nothing"]:
        return [f"Not known: the fields that {some(known['nothing'])} would write."]
    if known["held-fields"]:
        return [f"Not known: any field of {some(known['held-fields'])} that has been overwritten."]
    return (
        []
        if contest["differences"] or contest["changesHands"]
        else ["Their manifests agree in each field that both set."]
    )


def _values(values: Json) -> str:
    if all(value == MASK for value in values.values()):
        return "The values are not shown."
    return ", ".join(f"{_spelt(value)} from {owner}" for owner, value in values.items()) + "."


def _spelt(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    return text if len(text) <= _LONGEST_VALUE or " " not in text else f"{text[:_LONGEST_VALUE]}…"
