"""What `status` shows, and what ends a run."""

from faros_migrate.reports.step_names import plain_name
from faros_migrate.runs.pages import transfers
from faros_migrate.runs.pages.plan import left_by_rollback
from namespacecheck.objects import Json
from namespacecheck.pages.page import Figure, Page, Paragraph, Section, Table, Tone
from namespacecheck.pages.wording import about
from namespacecheck.text import count, shell

_VERDICTS: dict[str, tuple[str, Tone]] = {
    "running": ("Running: the {noun} is at {step}", "warn"),
    "paused": ("Paused: the {noun} waits for you at {step}", "warn"),
    "failed": ("Failed: the {noun} stopped at {step}", "bad"),
    "interrupted": ("Interrupted: the {noun} stopped at {step}", "bad"),
    "abandoned": ("Abandoned: the {noun} needs a new plan", "warn"),
    "done": ("Done: the {noun} is finished", "good"),
    "ended": ("Ended: the {noun} is no longer open", "plain"),
    "lost": ("Lost: the {noun} is open, and the cluster has no record of it to go by", "bad"),
}


def no_run(status: Json) -> Page:
    if listed := status.get("transfers"):
        verdict = f"{count(len(listed), 'transfer is', 'transfers are')} open"
        return _with_transfers(Page("Status", verdict, "warn", status["message"], [], [], []), status)
    lead = f"{status['message']} If one was begun elsewhere, name its directory with --state-dir."
    verdict = "No run has begun" + " here, and the cluster was not seen" * bool(status.get("unseen"))
    return _with_transfers(
        Page("Status", verdict, "plain", lead, [], [], [], closing=status["details"]), status
    )


def page(status: Json, noun: str, figures: list[Figure]) -> Page:
    steps, details = status["steps"], status["details"]
    number, at = next(
        (
            (number, plain_name(step["name"]))
            for number, step in enumerate(steps, 1)
            if step["state"] != "done"
        ),
        (0, "its end"),
    )
    verdict, tone = _VERDICTS[status["state"]]
    rows: list[list[str | int]] = [
        [plain_name(step["name"]), step["state"], step["message"] if step["state"] == "done" else ""]
        for step in steps
    ]
    run = ("Transfer", status["id"]) if status["id"] else ("Run", str(status["run"]))
    place = ("Step", f"{number} of {len(steps)}" if number else "")
    shown = Page(
        "Status",
        verdict.format(noun=noun, step=at),
        tone,
        "" if details else status["message"] or _as_verified(status),
        about(status["cluster"], run, ("Path", status["path"] or ""), place),
        figures,
        [
            Section("Steps", [Table(["Step", "State", "Outcome"], rows)] if rows else [], is_detail=True),
            left_by_rollback(status),
        ],
        closing=[status["message"], *details] if details else left_to_do(status),
    )
    return _with_transfers(shown, status)


def _as_verified(status: Json) -> str:
    outcomes = [step["message"] for step in status["steps"] if step["name"].startswith("verify")]
    return f"At its end, {outcomes[-1]}." if outcomes and status["state"] == "done" else ""


def _with_transfers(shown: Page, status: Json) -> Page:
    listed = status.get("transfers") or []
    if alarm := transfers.alarm([e for e in listed if (e["id"], "lost") != (status["id"], status["state"])]):
        shown.verdict, shown.tone = shown.verdict + alarm, "bad"
    elif listed and status["state"] in ("done", "ended", "abandoned"):  # They decide the exit code.
        shown.verdict += f"; {count(len(listed), 'transfer is', 'transfers are')} still open"
        shown.tone = "warn"
    unseen = [Paragraph(f"Could not look for them. {status['unseen']}")] if status.get("unseen") else []
    if blocks := [*transfers.blocks(listed), *unseen]:
        is_news = unseen or any(each["id"] != status["id"] or each["overdue"] for each in listed)
        shown.sections.append(
            Section("Transfers that are open in the cluster", blocks, is_detail=not is_news)
        )
    return shown


def left_to_do(document: Json) -> list[str]:
    """`document` is a status or a verification."""
    if folder := document["toCommit"]:
        why = "or the next deployment undoes the migration"
        return [f"Commit {shell(folder)} to where Faros is deployed from, {why}."]
    if not (command := document["removeBackups"]):
        return []
    return [
        "The transfer's record and its backups stay in the cluster. To remove them:",
        f"  {command}",
    ]
