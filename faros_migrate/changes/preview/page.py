"""What `preview` shows: who loses an object, each field that changes, and the command that moves them."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from faros_migrate.changes.preview.verdicts import Preview
from faros_migrate.owners.inventory_page import facets, folded_after, gaps, tree
from faros_migrate.owners.names import as_words
from faros_migrate.reports.tables import differing_lines, if_hidden
from faros_migrate.runs.pages import transfers
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import Json, ObjectId
from namespacecheck.pages import folding
from namespacecheck.pages.page import Block, Listing, Node, Page, Paragraph, Section, Tone
from namespacecheck.pages.wording import name_of
from namespacecheck.text import MASK, count, shell

_FEW, _MANY = 10, 25
_TONES: dict[str, Tone] = {
    "deletes": "bad",
    "unknown": "bad",
    "takes": "bad",
    "generated": "bad",
    "adopts": "warn",
}
_LOST = ("deletes", "unknown")
_STATES: dict[str, Tone] = {
    "unknown": "warn",
    "removed": "warn",
    "new": "plain",
    "changed": "plain",
    "unchanged": "plain",
}
_VERBS = {
    "deletes": "deletes {}",
    "unknown": "may delete {}",
    "takes": "takes {} from another owner",
    "generated": "overwrites {} that a controller makes",
    "adopts": "adopts {}",
    "creates": "creates {}",
    "keeps": "keeps {}",
}


def transfer_commands(
    preview: Preview, manifests: Sequence[str], namespace: str, suggest: Callable[..., str]
) -> list[str]:
    """One for each new owner: Helm installs only once all have its metadata, and a transfer ends only then.

    `manifests` are the flags that give what it applies.
    """
    moving: dict[str, list[ObjectId]] = {}
    for each in (each for each in preview.objects if not each.transfer):
        if each.moves_to or each.verdict == "adopts" or (each.verdict == "takes" and each.claims):
            moving.setdefault(each.moves_to or each.owner or preview.owner, []).append(each.object)
    return [
        suggest("transfer", *as_words(own, namespace), "--to", to, *manifests) for to, own in moving.items()
    ]


def page(preview: Json) -> Page:
    objects, owners = preview["objects"], preview.get("owners")
    if not preview["owner"]:
        objects = [each | {"by": each["owner"]} for each in objects]
    failing = [_node(each, each["failure"], "bad") for each in objects if each["failure"]]
    moved = sorted((each for each in objects if each["verdict"] in _TONES), key=_gravity)
    changed = [_changed(each) for each in objects if each["changes"] or each["caveats"]]
    hidden = if_hidden(change for each in objects for change in each["changes"])
    left = [_node(each, each["cause"]) for each in objects if each["cause"] and each["verdict"] not in _TONES]
    is_whole = folding.shows_all() or folding.can_be_opened()
    tally = Counter(each["verdict"] for each in objects)
    does = ", ".join(
        words.format(f"{tally[verdict]:,}") for verdict, words in _VERBS.items() if tally[verdict]
    )
    lead = [f"Of {count(len(objects), 'object')}, it {does}."] if does else []
    if preview["verdictsOnly"]:
        lead.append("No field was compared, and the server has validated nothing.")
    elif unchecked := sum(
        e["verdict"] == "creates" and not (e["previewed"] or e["failure"]) for e in objects
    ):
        lead.append(f"The server could not validate {count(unchecked, 'new object')}, and may still refuse.")
    return Page(
        "If this checkout were merged" if owners else f"If {preview['owner']} applied these manifests",
        *_verdict(preview, len(failing)),
        " ".join([*lead, *preview["notes"]]),
        [*[("Owner", preview["owner"])] * bool(preview["owner"]), ("Cluster", preview["source"])],
        [],
        [
            Section("It would fail on", tree(failing, _MANY)),
            Section("Adopted, taken or deleted", _ownership(moved)),
            Section("Not seen", gaps(preview)),
            Section("On the move", transfers.blocks(preview["transfers"])),
            Section("Owners", _owners(owners or [])),
            Section("Fields that would change", [*tree(changed, _MANY), *hidden]),
            Section("Fields that a controller writes", _controlled(objects)),
            Section("What a later prune or removal would delete", _later(objects, only_new=bool(owners))),
            Section("Hooks, and what is left alone", tree(left, _FEW)),
            Section(
                "All objects",
                tree([_node(each, each["verdict"]) for each in objects if is_whole]),
                is_detail=True,
            ),
        ],
        closing=_closing(preview),
        is_comment=True,
    )


def _verdict(preview: Json, failing: int) -> tuple[str, Tone]:
    objects = preview["objects"]
    data = sum(each["losesData"] for each in objects)
    foreign = [each for each in objects if each["changesOwner"] and not each["losesData"]]
    lost = sum(each["verdict"] in _LOST for each in foreign)
    moved = len(foreign) - lost
    tone: Tone = "bad" if failing or any(each["failsOn"] for each in objects) else "warn"
    harms = [
        *[f"delete {count(data, 'object')} with data"] * bool(data),
        *[f"delete {count(lost, 'object')} that it does not own alone"] * bool(lost),
        *[f"change who owns {count(moved, 'object')}"] * bool(moved),
        *[f"fail on {count(failing, 'object')}"] * bool(failing),
    ]
    doing = "merging" if "owners" in preview else "applying"
    if harms:
        return (
            f"{doing.capitalize()} would {', and '.join(harms)}{', which the gates allow' * (tone != 'bad')}",
            tone,
        )
    if not preview["complete"]:
        return "Cannot tell: not everything could be previewed", "warn"
    if deleted := sum(each["verdict"] == "deletes" for each in objects):
        return f"No object changes its owner, but {doing} would delete {deleted:,} of its own", tone
    fields, created = (
        sum(len(each["changes"]) for each in objects),
        sum(e["verdict"] == "creates" and not e["hook"] for e in objects),
    )
    rest = f"{count(fields, 'field') if fields else 'no field'} would change"
    if preview["verdictsOnly"]:
        rest = "none is deleted"
    elif not fields and created:
        rest = f"{count(created, 'object')} would be created"
    if unseen := [word for word in ("encrypted", "ignored") if any(each[word] for each in objects)]:
        rest += f", apart from what is {' or '.join(unseen)}" * (not preview["verdictsOnly"])
    return f"No object changes its owner, and {rest}", "bad" if tone == "bad" else "good"


def _owners(owners: list[Json]) -> list[Block]:
    order = list(_STATES)
    nodes = [
        Node(e["owner"], e["state"], _STATES[e["state"]])
        for e in sorted(owners, key=lambda e: order.index(e["state"]))
    ]
    same = sum(each["state"] == "unchanged" for each in owners)
    reached = folded_after(_MANY, nodes[: len(nodes) - same], "owner")
    unchanged = Node(
        f"{count(same, 'owner')} unchanged",
        children=nodes[len(nodes) - same :],
        folded=not folding.shows_all(),
    )
    return tree([*reached, *[unchanged] * bool(same)])


def _gravity(entry: Json) -> tuple[bool, bool, int]:
    return not entry["losesData"], not entry["changesOwner"], list(_TONES).index(entry["verdict"])


def _ownership(entries: list[Json]) -> list[Block]:
    def node(entry: Json) -> Node:
        words = [entry["cause"]]
        if entry["verdict"] == "generated":
            words.append("Leave it out of the manifests.")
        elif entry["verdict"] in _LOST and entry["takenFrom"]:
            words.append(f"It is held by {', '.join(entry['takenFrom'])}.")
        tone = _TONES[entry["verdict"]] if entry["failsOn"] else "warn"
        verb = "may delete" if entry["verdict"] == "unknown" else entry["verdict"]
        return _node(entry, " ".join(words), tone, f"{verb} ")

    def is_generated(entry: Json) -> bool:
        return bool(entry["via"]) and not (entry["claims"] or entry["losesData"] or entry["changesOwner"])

    # A deletion cannot be undone, so none is folded away but those of pods and the like.
    deleted = [each for each in entries if each["verdict"] in _LOST and not is_generated(each)]
    others = [each for each in entries if each["verdict"] not in _LOST]
    nodes = folded_after(len(deleted) + _MANY, [*map(node, deleted), *map(node, others)], "object")
    generated = [node(each) for each in entries if is_generated(each)]
    return tree([*nodes, *folded_after(0, generated, "deleted object")])


def _changed(entry: Json) -> Node:
    node = _node(entry, "")
    node.children = list(map(_change, entry["changes"]))
    node.children += [Node(caveat, tone="warn") for caveat in entry["caveats"]]
    return node


def _change(change: Json) -> Node:
    live, after = map(_value, differing_lines(change["live"], change["after"]))
    is_alike = live == after and change["live"] != MASK
    return Node(f"{change['field']}: {live} → {after}" + " (the hidden part differs)" * is_alike)


def _controlled(objects: list[Json]) -> list[Block]:
    nodes = [
        Node(f"{name_of(each['object'])}: {field['field']}", f"written by {field['by']}", "warn")
        for each in objects
        for field in each["controlled"]
    ]
    if not nodes:
        return []
    rule: Json = {}
    for each in objects:
        rule = _joined(rule, each["ignoreRule"] or {})
    advice = "Applying resets each of them. Leave them out of the manifests"
    fields = tree(nodes, _FEW, "field")
    if not rule:
        return [*fields, Paragraph(f"{advice}.")]
    return [*fields, Listing(f"{advice}, or add this to the owner:", to_yaml(rule).splitlines())]


def _joined(one: Any, other: Any) -> Any:
    if isinstance(one, dict):
        return one | {
            name: _joined(one[name], value) if name in one else value for name, value in other.items()
        }
    return one + [item for item in other if item not in one]


def _later(objects: list[Json], *, only_new: bool) -> list[Block]:
    objects = [each for each in objects if each["verdict"] != "keeps" or not only_new]
    doomed = sum(each["removalDeletes"] for each in objects)
    if not doomed:
        return []
    nodes = [
        _node(each, ", ".join(f"{name}: {value}" for name, value in each["keepPolicy"].items()), "warn")
        for each in objects
        if each["keepPolicy"]
    ]
    advice = (
        " Of those, the ones below are stateful or shared. To keep one, add the annotation to its manifest."
        * bool(nodes)
    )
    return [Paragraph(f"{count(doomed, 'object')}.{advice}"), *tree(nodes, _FEW)]


def _closing(preview: Json) -> list[str]:
    data = [each for each in preview["objects"] if "data-loss" in each["failsOn"]]
    named = [e["object"] for e in data if not (e["via"] and e["object"]["kind"] == "PersistentVolume")]
    paths = ("/".join(filter(None, (obj["kind"].lower(), obj["namespace"], obj["name"]))) for obj in named)
    flags = shell(*(word for path in paths for word in ("--allow-deletion", path)))
    lines = ["If that data is meant to go, add:", f"  {flags}"] * bool(named)
    if not preview["transfer"]:
        return lines
    lines += ["To move exactly the objects that change their owner, first run:"]
    lines += [f"  {command}" for command in preview["transfer"]]
    if any(" --manifests - " in f"{command} " for command in preview["transfer"]):
        lines.append(
            "Pipe in the same manifests. It then cannot ask for confirmation, "
            "so run it with --dry-run, and then with --yes."
        )
    if any(f"={MASK}" in command for command in preview["transfer"]):
        lines.append(f"Put your values in place of {MASK}.")
    if any(each["changes"] for each in preview["objects"] if each["verdict"] in ("adopts", "takes")):
        lines.append("It stops at a field that would change, so first make the manifests agree.")
    return lines


def _node(entry: Json, remark: str, tone: Tone = "plain", lead: str = "") -> Node:
    meta = (*facets(entry["object"]), ("Verdict", entry["verdict"]), ("Owner", entry["owner"]))
    remark = f"By {entry['by']}. {remark}".strip() if "by" in entry else remark
    return Node(lead + name_of(entry["object"]), remark, tone, facets=meta)


def _value(value: Any) -> str:
    return "(absent)" if value is None else MASK if value == MASK else json.dumps(value, ensure_ascii=False)
