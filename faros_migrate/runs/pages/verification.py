"""What a verification shows: each check, the UIDs that were kept, and the run's timeline."""

from collections.abc import Sequence
from datetime import datetime

from faros_migrate.runs.pages.status import about_backups
from namespacecheck.objects import Json
from namespacecheck.pages.folding import folded, left_out, shows_all
from namespacecheck.pages.page import (
    Block,
    Figure,
    Note,
    Notes,
    Page,
    Paragraph,
    Section,
    Span,
    Timeline,
    Tone,
)
from namespacecheck.pages.wording import about, duration, moment, name_of
from namespacecheck.text import count

_OBJECTS = 11
_MOMENTS = 40
_TONES: dict[str, Tone] = {"done": "good", "failed": "bad"}
_ORDER = ("bad", "warn", "good")


def page(result: Json, title: str, *, checked: str, compared: str, figures: Sequence[Figure] = ()) -> Page:
    """`checked` and `compared` are nouns: for the objects, and for those whose UIDs were compared."""
    notes = sorted(map(_note, result["checks"]), key=lambda note: _ORDER.index(note.tone))
    verdict, tone, lead = _verdict(result, notes)
    return Page(
        title,
        verdict,
        tone,
        lead,
        about(
            result["cluster"],
            ("Checked", moment(result["checkedAt"])),
            ("Plan", result["planId"] or ""),
            ("Path", result["path"] or ""),
            ("faros-migrate", result["toolVersion"]),
        ),
        [_passed(result, notes, tone, checked), _uids(result, compared), *figures],
        [Section("Checks", [Notes(notes)]), Section("Timeline", _timeline(result["timeline"]))],
        closing=about_backups(result),
    )


def _note(check: Json) -> Note:
    tone: Tone = "warn" if check["warning"] else "good" if check["ok"] else "bad"
    label = {"good": "Passed", "warn": "Warning", "bad": "Failed"}[tone]
    objects = folded([name_of(obj) for obj in check["objects"]], _OBJECTS)
    return Note(tone, label, check["name"], check["message"], objects)


def _verdict(result: Json, notes: list[Note]) -> tuple[str, Tone, str]:
    failed = [note.name for note in notes if note.tone == "bad"]
    warned = [note.name for note in notes if note.tone == "warn"]
    failures = f"Failed: {', '.join(failed)}." if failed else ""
    if not result["complete"]:
        lead = f"What could not be seen is not counted as clean. {failures}".strip()
        return "Not verified: part of the cluster could not be seen", "bad" if failed else "warn", lead
    if not result["ok"]:
        return f"Not verified: {len(failed)} of {count(len(notes), 'check')} failed", "bad", failures
    if warned:
        lead = f"No check failed, but there is an exception to {', '.join(warned)}."
        return f"Verified, with {count(len(warned), 'warning')}", "warn", lead
    lead = (
        "" if result["uids"] else "With no earlier UIDs to compare, this does not show that nothing was lost."
    )
    return "Verified: every check passed", "good", lead


def _passed(result: Json, notes: list[Note], tone: Tone, noun: str) -> Figure:
    passed = sum(note.tone == "good" for note in notes)
    return Figure("Checks passed", f"{passed} of {len(notes)}", f"On {count(result['objects'], noun)}.", tone)


def _uids(result: Json, compared: str) -> Figure:
    uids = result["uids"]
    if uids is None:
        return Figure("UIDs kept", "Not compared", "No state directory holds the earlier UIDs.", "warn")
    value = f"{uids['kept']:,} of {uids['before']:,}"
    if lost := uids["before"] - uids["kept"]:
        if not result["complete"] and all(c["ok"] for c in result["checks"] if c["name"] == "uids"):
            return Figure("UIDs kept", value, f"{count(lost, 'object')} could not be compared.", "warn")
        return Figure("UIDs kept", value, f"{count(lost, 'object')} not found with the same UID.", "bad")
    return Figure("UIDs kept", value, f"No {compared} was deleted or recreated.", "good")


def seconds_of(attempt: Json) -> float:
    start, end = attempt["startedAt"], attempt["endedAt"] or attempt["startedAt"]
    return max((datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds(), 0)


def _timeline(attempts: list[Json]) -> list[Block]:
    """Bars lie end to end, since a pause of days would otherwise shrink every step to nothing."""
    if not attempts:
        return []
    shown = attempts if shows_all() else attempts[-_MOMENTS:]
    whole = sum(map(seconds_of, shown)) or 1
    first_day = day = moment(shown[0]["startedAt"]).split()[0]
    spans, start = [], 0.0
    for attempt in shown:
        date, time, _ = moment(attempt["startedAt"]).split()
        width = seconds_of(attempt) / whole
        spans.append(
            Span(
                name=attempt["step"],
                started=time if date == day else f"{date} {time}",
                took=duration(seconds_of(attempt)) if attempt["endedAt"] else "",
                outcome=attempt["outcome"],
                tone=_TONES.get(attempt["outcome"], "warn"),
                message=attempt["message"],
                start=start,
                width=width,
            )
        )
        day, start = date, start + width
    return [
        Paragraph(f"From the journal. Times are UTC, starting on {first_day}.", quiet=True),
        Timeline(spans),
        *left_out(len(attempts), len(shown), "timeline"),
    ]
