"""The page of a fleet: a row for each cluster, then what went wrong, then each cluster's next command."""

from namespacecheck.errors import CLEAN, FAILED
from namespacecheck.objects import Json
from namespacecheck.pages.folding import for_terminal
from namespacecheck.pages.page import Block, Bullets, Page, Paragraph, Section, Table, Tone
from namespacecheck.pages.wording import duration, sentence
from namespacecheck.reports import fleet

_TONES: dict[int, Tone] = {CLEAN: "good", FAILED: "bad"}
_FIGURES = ("At risk", "Blockers", "Downtime")
_ROOM_BESIDE_THE_VERDICT = 58
"""Of a terminal's 80 columns. With less left for it, a verdict has one word on a line."""


def page(outcomes: fleet.Outcomes, document: Json, *, draws_tables: bool = True) -> Page:
    """`draws_tables` says whether the command can, on a terminal."""
    rows = document["contexts"]
    cells = [_cells(row) for row in rows]
    headings = [heading for heading in cells[0] if any(row[heading] != "" for row in cells)]
    beside = sum(
        2 + max(len(heading), *(len(str(row[heading])) for row in cells))
        for heading in headings
        if heading != "Verdict"
    )
    if for_terminal() and (beside > _ROOM_BESIDE_THE_VERDICT or not draws_tables):
        sections = [Section(fleet.heading(row), _in_sentences(row)) for row in rows]
    else:
        table = Table(headings, [[row[heading] for heading in headings] for row in cells])
        details = [f"{row['context']}: {said}" for row in rows if (said := " ".join(fleet.details(row)))]
        commands = [row["next"] for row in rows if row["next"]]
        if not for_terminal():  # Markdown and HTML show what is between backticks as code.
            commands = [command if "`" in command else f"`{command}`" for command in commands]
        sections = [
            Section("Clusters, worst first", [table]),
            Section("Details", [Bullets(details)] if details else []),
            Section("Next", [Bullets(commands, wrap=False)] if commands else []),
        ]
    return Page("Fleet", fleet.summary(rows, outcomes), _tone(rows), "", [], [], sections)


def _tone(rows: list[Json]) -> Tone:
    tone = _TONES.get(rows[0]["exitCode"], "warn")
    return "warn" if tone == "good" and any(row["atRisk"] or row["openRun"] for row in rows) else tone


def _cells(row: Json) -> dict[str, str | int]:
    return {
        "Context": row["context"],
        "Version": row["version"] or "",
        "Verdict": row["verdict"],
        "At risk": "" if row["atRisk"] is None else row["atRisk"],
        "Blockers": "" if row["blockers"] is None else len(row["blockers"]),
        "Downtime": duration(row["downtimeSeconds"]) if row["downtimeSeconds"] else "",
    }


def _in_sentences(row: Json) -> list[Block]:
    """For names as long as those of EKS and GKE."""
    said = Paragraph(" ".join([sentence(row["verdict"]), *fleet.details(row)]))
    cells = _cells(row)
    if row["blockers"] is None:  # Only a plan's verdict leaves out what is at risk.
        cells["At risk"] = ""
    figures = "   ".join(f"{name}: {cells[name]}" for name in _FIGURES if cells[name] != "")
    lines = [line for line in (figures, row["next"] and f"Next: {row['next']}") if line]
    return [said, Bullets(lines, wrap=False)] if lines else [said]
