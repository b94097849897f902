"""Turns a plan's transfers into a picture and a summary by namespace, both short at any size."""

from collections.abc import Iterable

from namespacecheck.objects import Json
from namespacecheck.pages.folding import HINT, first, for_terminal, left_out, shows_all
from namespacecheck.pages.page import Band, Block, Box, Flow, Picture, Table
from namespacecheck.pages.wording import CLUSTER_SCOPE, grouped, name_of, path_of
from namespacecheck.text import count, some

_FLOWS = 12
_NAMESPACES = 12
_FOLDED_NAMESPACES = 200
_HEADINGS = ["Namespace", "Objects", "Invalid today", "Change owner", "Owned afterwards by"]
_REACHES = (CLUSTER_SCOPE, "other", "own")


def total(transfers: Iterable[Json], key: str) -> int:
    return sum(transfer[key] for transfer in transfers)


def picture(plan: Json) -> Picture:
    badges = _badges(plan)
    tracks = _worst_first(grouped(plan["ownership"], lambda transfer: name_of(transfer["before"])))
    if len(plan["ownership"]) <= _FLOWS or shows_all():
        return Picture([_band(track, [[transfer] for transfer in track], badges) for track in tracks])

    def band(transfers: list[Json]) -> Band:
        return _band(transfers, grouped(transfers, _reach).values(), badges)

    bands = [band(track) for track in tracks[:_FLOWS]]
    if len(bands) == len(tracks) and sum(len(each.flows) for each in bands) <= _FLOWS:
        return Picture(bands)
    while sum(len(each.flows) for each in bands) > _FLOWS - len(_REACHES):
        bands.pop()
    return Picture([*bands, band([transfer for track in tracks[len(bands) :] for transfer in track])])


def by_namespace(transfers: list[Json]) -> list[Block]:
    places = _worst_first(grouped(transfers, lambda transfer: transfer["namespace"]))
    shown = places if len(places) <= _NAMESPACES else first(places, _NAMESPACES - 1)
    rows = [_place_row(place) for place in shown]
    if not (rest := places[len(shown) :]):
        return [Table(_HEADINGS, rows)] if rows else []
    others = _row(
        f"{len(rest):,} more {HINT}" if for_terminal() else f"{len(rest):,} more",
        [transfer for place in rest for transfer in place],
    )
    folded = [_place_row(place) for place in rest[:_FOLDED_NAMESPACES]]
    return [
        Table(_HEADINGS, [*rows, others]),
        Table(_HEADINGS, folded, folded=f"{len(folded):,} more, one by one"),
        *left_out(len(rest), len(folded), "ownership"),
    ]


def _worst_first(groups: dict[str, list[Json]]) -> list[list[Json]]:
    return [groups[name] for name in sorted(groups, key=lambda name: (-total(groups[name], "invalid"), name))]


def moves(transfer: Json) -> bool:
    return name_of(transfer["before"]) != name_of(transfer["after"])


def _place_row(transfers: list[Json]) -> list[str | int]:
    return _row(transfers[0]["namespace"] or f"({CLUSTER_SCOPE})", transfers)


def _row(label: str, transfers: list[Json]) -> list[str | int]:
    owners = {name_of(transfer["after"]): transfer["after"]["kind"] for transfer in transfers}
    kinds = grouped(sorted(owners.values()), str)
    return [
        label,
        total(transfers, "count"),
        total(transfers, "invalid"),
        total(filter(moves, transfers), "count"),
        ", ".join(sorted(owners) if len(owners) <= 2 else (count(len(kinds[kind]), kind) for kind in kinds)),
    ]


def _badges(plan: Json) -> dict[str, str]:
    proposed = "new" if plan["options"]["createGittracks"] else "proposed"
    return {
        name_of(manifest["metadata"] | {"kind": manifest["kind"]}): badge
        for key, badge in (("clusterGitTracks", "new"), ("gitTracks", proposed))
        for manifest in plan[key]
    } | {name_of(track): "to be retired" for track in plan["retired"]}


def _reach(transfer: Json) -> str:
    if not transfer["namespace"]:
        return CLUSTER_SCOPE
    return "own" if transfer["namespace"] == transfer["before"]["namespace"] else "other"


def _band(transfers: list[Json], parts: Iterable[list[Json]], badges: dict[str, str]) -> Band:
    flows = [
        Flow(_place(part), total(part, "count"), total(part, "invalid"), _box(part, "after", badges))
        for part in sorted(parts, key=lambda part: (_REACHES.index(_reach(part[0])), part[0]["namespace"]))
    ]
    together = grouped(flows, lambda flow: flow.after).values()
    return Band(_box(transfers, "before", badges), [flow for group in together for flow in group])


def _place(transfers: list[Json]) -> str:
    names = {transfer["namespace"] for transfer in transfers}
    if len(names) > 1:
        return f"{len(names):,} {_reach(transfers[0])} namespaces"
    return f"namespace {min(names)}" if min(names) else CLUSTER_SCOPE


def _box(transfers: list[Json], side: str, badges: dict[str, str]) -> Box:
    tracks = {name_of(transfer[side]): transfer[side] for transfer in transfers}
    kinds = {track["kind"] for track in tracks.values()}
    kind = min(kinds) if len(kinds) == 1 else "track"
    meta = {badges.get(name, "") for name in tracks}
    if side == "after" and not any(map(moves, transfers)):
        meta = {"unchanged"}
    return Box(
        kind if len(tracks) == 1 else count(len(tracks), kind),
        some(sorted(map(path_of, tracks.values())), 1),
        min(meta) if len(meta) == 1 else "",
    )
