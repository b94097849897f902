"""What a hand-over's plan shows: the objects, each field that would change, and what the operator must do."""

from faros_migrate.faros.pages import expected_downtime
from faros_migrate.operations.handoff.plan import Placement
from faros_migrate.reports.tables import changes_figure, changes_table, table
from faros_migrate.runs.pages.plan import Outline, listings
from namespacecheck.objects import Json
from namespacecheck.pages.folding import folded
from namespacecheck.pages.page import Block, Bullets, Figure, Section
from namespacecheck.pages.wording import name_of
from namespacecheck.text import count, some

_FILES = 10
_NOT_PREVIEWED = {
    *("file-fails", "helm-hook", "invalid-manifest", "newly-applied", "no-checkout"),
    *("preview-failed", "unreadable-object", "workload-missing", "would-recreate"),
}


def outline(plan: Json) -> Outline:
    title = Placement(**plan["owner"]).title
    objects = plan["objects"]
    claimed = sum(handed["claimed"] for handed in objects)
    is_complete = _NOT_PREVIEWED.isdisjoint(blocker["id"] for blocker in plan["blockers"])
    skipped = f"{len(objects) - claimed:,} more would be managed by nobody." if claimed < len(objects) else ""
    declared = [block for manifest in plan["declaration"] for block in listings([manifest], "declaration")]
    return Outline(
        "Faros hand-over plan",
        f"hand-over to {title}",
        [
            Figure(f"{title} takes", count(claimed, "object"), skipped, "warn" if skipped else "plain"),
            changes_figure(objects, title, is_complete=is_complete),
            Figure(
                "Deletes", some(map(name_of, plan["tracks"])), "With its tracked objects, but no workload."
            ),
            *expected_downtime(plan),
            Figure("The way back", "faros-migrate rollback", f"Until {title} has taken over."),
        ],
        overview=[
            Section(f"Fields that {title} would change", changes_table(objects, "objects")),
            Section("Objects", _objects(objects, title), is_detail=not skipped),
        ],
        appendix=[
            Section(
                f"Files for {plan['request']['out']}",
                [Bullets(folded(plan["files"], _FILES))],
                is_detail=True,
            ),
            Section("Declaration", declared, is_detail=True),
            Section("You must supply", [Bullets(plan["supply"])] if plan["supply"] else []),
            Section("Avoid", [Bullets(plan["avoid"])]),
        ],
    )


def _objects(objects: list[Json], title: str) -> list[Block]:
    rows: list[list[str | int]] = [
        [name_of(handed["object"]), title if handed["claimed"] else "nobody"]
        for handed in sorted(objects, key=lambda handed: handed["claimed"])
    ]
    return table(["Object", "Next owner"], rows, "objects")
