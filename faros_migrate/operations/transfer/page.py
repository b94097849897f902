"""What a transfer's plan and status show."""

from faros_migrate.reports.tables import changes_figure, changes_table, table
from faros_migrate.runs.pages.plan import Outline
from faros_migrate.tools.holds import OwnerId
from namespacecheck.objects import Json
from namespacecheck.pages.folding import in_short
from namespacecheck.pages.page import Figure, Section
from namespacecheck.pages.wording import duration, moment, name_of
from namespacecheck.text import count, some

_NAMED = 3


def outline(plan: Json) -> Outline:
    move = plan["move"]
    objects, new = move["objects"], _owner(move["to"]["owner"])
    rows: list[list[str | int]] = [
        [name_of(moved["object"]), some(map(_owner, moved["owners"])) or "nobody"] for moved in objects
    ]
    are_few = len(objects) <= _NAMED
    figures = [
        *[Figure("Moves", count(len(objects), "object"), f"To {new}.")] * (not in_short()),
        changes_figure(objects, new, is_complete=all(moved["previewed"] for moved in objects)),
        *_side_effects(plan),
        Figure(
            "The way back",
            f"faros-migrate rollback {plan['id']}",
            "Until the next revision.",
        ),
    ]
    old = some(_owner(side["owner"]) for side in move["from"]) or "nobody"
    return Outline(
        "Transfer plan",
        f"transfer to {new}",
        figures if plan["steps"] else [],
        overview=[
            Section(f"Fields that {new} would change", changes_table(objects, "move.objects")),
            Section(
                "Objects",
                table(["Object", "Held by"], rows, "move.objects") if plan["steps"] else [],
                is_detail=are_few,
            ),
        ],
        lead=f"It takes {some(row[0] for row in rows)} from {old}." * bool(are_few and plan["steps"]),
    )


def _side_effects(plan: Json) -> list[Figure]:
    """What the steps do besides moving the objects."""
    changes = {step["name"]: step["changes"] for step in plan["steps"]}
    figures = []
    if suspended := dict.fromkeys(change.partition(": ")[0] for change in changes.get("freeze", ())):
        figures.append(Figure("Suspends", some(suspended), "Until it has let go."))
    if "retire-records" in changes:
        emptied = some(_owner(side["owner"]) for side in plan["move"]["from"] if side["retire"])
        detail = "The release is empty by then. A backup stays, and --keep-records keeps them."
        figures.append(Figure("Deletes", f"The records of {emptied}", detail, "warn"))
    elif changes.get("back-up-owners"):
        figures.append(Figure("Edits", "The old owner's records", "After a backup, to take the objects out."))
    return figures


def status_figures(status: Json) -> list[Figure]:
    return [
        Figure(
            "Suspended",
            f"{name_of(suspended['object'])}, for {duration(suspended['seconds'])}",
            f"Since {moment(suspended['since'])}. What it holds keeps running, but gets no updates.",
            "warn",
        )
        for suspended in status["suspended"]
    ]


def _owner(owner: Json) -> str:
    return str(OwnerId(**owner))
