"""What `status` shows, and what ends a run."""

from faros_migrate.reports.page import Figure, Page, Section, Table, Tone
from faros_migrate.reports.wording import about
from faros_migrate.runs.pages.plan import left_by_rollback
from namespacecheck.objects import Json

_VERDICTS: dict[str, tuple[str, Tone]] = {
    "running": ("Running: the {noun} is at {step}", "warn"),
    "paused": ("Paused: the {noun} waits for you at {step}", "warn"),
    "failed": ("Failed: the {noun} stopped at {step}", "bad"),
    "interrupted": ("Interrupted: the {noun} stopped at {step}", "bad"),
    "abandoned": ("Abandoned: the {noun} needs a new plan", "warn"),
    "done": ("Done: the {noun} is finished", "good"),
}


def no_run(status: Json) -> Page:
    lead = f"{status['message']} If one was begun elsewhere, name its directory with --state-dir."
    return Page("Status", "No run has begun", "plain", lead, [], [], [])


def page(status: Json, noun: str, figures: list[Figure]) -> Page:
    steps, details = status["steps"], status["details"]
    at = next((step["name"] for step in steps if step["state"] != "done"), "its end")
    verdict, tone = _VERDICTS[status["state"]]
    rows: list[list[str | int]] = [
        [step["name"], step["state"], step["message"] if step["state"] == "done" else ""] for step in steps
    ]
    return Page(
        "Status",
        verdict.format(noun=noun, step=at),
        tone,
        "" if details else status["message"],
        about(status["cluster"], ("Run", str(status["run"])), ("Path", status["path"] or "")),
        figures,
        [
            Section("Steps", [Table(["Step", "State", "Outcome"], rows)]),
            left_by_rollback(status),
        ],
        closing=[status["message"], *details] if details else about_backups(status),
    )


def about_backups(document: Json) -> list[str]:
    """`document` is a status or a verification."""
    if not (command := document["removeBackups"]):
        return []
    return [
        "Backups of the old owner's records stay in the cluster. To remove them:",
        f"  {command}",
    ]
