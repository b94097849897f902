"""What a transfer's plan and status show."""

from faros_migrate.reports.tables import changes_figure, changes_table, table
from faros_migrate.runs.pages.plan import Outline
from faros_migrate.tools.holds import OwnerId
from namespacecheck.objects import Json
from namespacecheck.pages.page import Figure, Section
from namespacecheck.pages.wording import duration, moment, name_of
from namespacecheck.text import count, some


def outline(plan: Json) -> Outline:
    move = plan["move"]
    objects, new = move["objects"], _owner(move["to"]["owner"])
    rows: list[list[str | int]] = [
        [name_of(moved["object"]), some(map(_owner, moved["owners"])) or "nobody"] for moved in objects
    ]
    figures = [
        Figure("Moves", count(len(objects), "object"), f"To {new}."),
        changes_figure(objects, new, is_complete=all(moved["previewed"] for moved in objects)),
        Figure(
            "The way back",
            f"faros-migrate rollback {plan['id']}",
            "Until either owner is at another revision.",
        ),
    ]
    return Outline(
        "Transfer plan",
        f"transfer to {new}",
        figures if plan["steps"] else [],
        overview=[
            Section(f"Fields that {new} would change", changes_table(objects, "move.objects")),
            Section("Objects", table(["Object", "Held by"], rows, "move.objects") if plan["steps"] else []),
        ],
    )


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
