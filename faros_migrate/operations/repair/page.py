"""The pages of a repair's plan, which leads with what it saves, and of its rollback's."""

from collections import Counter

from faros_migrate.operations.repair.plan import rank_of
from faros_migrate.runs.pages import plan as plan_page
from faros_migrate.runs.pages import verification
from faros_migrate.runs.pages.plan import Outline
from namespacecheck.objects import Json
from namespacecheck.pages.folding import bullets, first, folded, in_short, left_out
from namespacecheck.pages.page import Block, Figure, Page, Section, Table
from namespacecheck.pages.wording import name_of
from namespacecheck.text import count

_ROWS = 25
_ROWS_IN_SHORT = 8
_KINDS = 4
_ACTIONS = {
    "strip": "strip the reference to",
    "correct": "correct the reference to",
    "repoint": "repoint to",
    "relink": "relink to",
    "restore": "restore the reference to",
    "unlink": "unlink from",
}
_FATES = {"deleted": "deleted", "at-risk": "at risk"}


def outline(plan: Json) -> Outline:
    saved, repairs, skipped = plan["saved"], plan["repairs"], plan["skipped"]
    return Outline(
        "Repair",
        "repair",
        [*_saves(saved), *_changes(repairs)] if repairs else [],
        [
            Section("Saved objects", _saved(saved), is_detail=True),
            Section("Repairs", _repairs(repairs)),
            Section("Left as it is", _skipped(skipped)),
        ],
        caution=bool(skipped) or not plan["complete"],
    )


def rollback_outline(plan: Json) -> Outline:
    shared = plan_page.rollback_outline(plan)
    shared.overview.append(Section("Taken back", _repairs(plan["repairs"])))
    if not plan["repairs"]:
        shared.verdict = (
            f"Nothing can be taken back: the {shared.subject} only checks UIDs, and closes that run"
        )
    return shared


def verification_page(result: Json) -> Page:
    return verification.page(result, "Verification", checked="object", compared="repaired or saved object")


def _saves(saved: list[Json]) -> list[Figure]:
    if not saved:
        return []
    fates = Counter(each["fate"] for each in saved)
    lost = " and ".join(f"{fates[fate]:,} would be {words}" for fate, words in _FATES.items() if fates[fate])
    kinds = [f"{number:,} {kind}" for kind, number in Counter(s["object"]["kind"] for s in saved).items()]
    detail = f"{', '.join(folded(kinds, _KINDS))}. Without the repair, {lost}."
    return [Figure("Saves", count(len(saved), "object"), detail, "good")]


def _changes(repairs: list[Json]) -> list[Figure]:
    actions = Counter(repair["action"] for repair in repairs)
    detail = ", ".join(f"{number:,} to {action}" for action, number in sorted(actions.items()))
    figures = [Figure("Changes", count(len(repairs), "reference"), f"{detail}. No other field is touched.")]
    if stripped := {repair["object"]["uid"] for repair in repairs if repair["action"] == "strip"}:
        detail = "Deleting that owner will no longer delete the object."
        figures.append(Figure("Loses an owner", count(len(stripped), "object"), detail, "warn"))
    if linked := {repair["object"]["uid"] for repair in repairs if repair["action"] in ("repoint", "relink")}:
        detail = "From now on, deleting that owner deletes the object too."
        figures.append(Figure("Gets an owner", count(len(linked), "object"), detail, "warn"))
    return figures


def _repairs(repairs: list[Json]) -> list[Block]:
    # Hundreds of stripped ConfigMaps must not hide a volume, or an object that gets an owner.
    repairs = sorted(repairs, key=lambda each: (rank_of(each["object"]["kind"]), not each["after"]))
    lines = [
        f"{name_of(each['object'])}: {_ACTIONS[each['action']]} {name_of(each['owner'])}"
        + (f" ({each['rule']})" if each["rule"] else "")
        for each in repairs
    ]
    return bullets(lines, _ROWS_IN_SHORT if in_short() else _ROWS, "repairs")


def _skipped(skipped: list[Json]) -> list[Block]:
    lines = [f"{name_of(s['object'])}, owner {name_of(s['owner'])}: {s['reason']}" for s in skipped]
    return bullets(lines, _ROWS_IN_SHORT if in_short() else _ROWS, "skipped")


def _saved(saved: list[Json]) -> list[Block]:
    rows: list[list[str | int]] = [
        [name_of(each["object"]), _FATES[each["fate"]]] for each in first(saved, _ROWS)
    ]
    table = Table(["Object", "Without the repair"], rows)
    return [table, *left_out(len(saved), len(rows), "saved")] if rows else []
