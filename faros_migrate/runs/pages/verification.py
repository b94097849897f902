"""What a verification shows: each check, the UIDs that were kept, and the run's timeline."""

from collections.abc import Sequence
from datetime import datetime

from faros_migrate.reports.step_names import plain_name
from faros_migrate.runs.pages.status import left_to_do
from namespacecheck.objects import Json
from namespacecheck.pages.folding import folded, in_short, left_out, shows_all
from namespacecheck.pages.page import (
    Block,
    Figure,
    Note,
    Notes,
    Page,
    Paragraph,
    Section,
    Span,
    Table,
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
    """`checked` and `compared` are nouns: for the objects, and for those whose UIDs were compared.

    The label and the value of each of `figures` make a sentence.
    """
    checks = result["checks"]
    notes = sorted(map(_note, checks), key=lambda note: _ORDER.index(note.tone))
    verdict, tone, lead = _verdict(result, notes)
    uids = _uids(result, compared)
    if in_short():
        compared_uids = [f"{uids.value} {uids.label}.", uids.detail] if result["uids"] else []
        others = [f"{figure.label} {figure.value}." for figure in figures]
        lead, figures = " ".join(filter(None, (lead, *compared_uids, *others))), []
        provenance = [("Run", f"{result['operation']} {result['planId']}")] if result["planId"] else []
    else:
        figures = [_passed(result, notes, tone, checked), uids, *figures]
        provenance = [
            ("Checked", moment(result["checkedAt"])),
            ("Plan", result["planId"] or ""),
            ("Path", result["path"] or ""),
            ("faros-migrate", result["toolVersion"]),
        ]
    return Page(
        title,
        verdict,
        tone,
        lead,
        about(result["cluster"], *provenance),
        list(figures),
        [*check_sections(notes), Section("Timeline", _timeline(result["timeline"]), is_detail=True)],
        closing=[*(check["message"] for check in checks if check["notable"]), *left_to_do(result)],
    )


def check_sections(notes: list[Note]) -> list[Section]:
    """Those that have passed take one line together, which the verdict or the lead has in a terminal."""
    others = [note for note in notes if note.tone != "good"]
    rows: list[list[str | int]] = [[note.name, note.message] for note in notes if note.tone == "good"]
    passed = Table(["Check", "What it found"], rows, folded=f"{count(len(rows), 'check')} passed")
    return [
        Section("Checks", [Notes(others)] if others else []),
        Section("Passed checks", [passed] if rows else [], is_detail=True),
    ]


def _note(check: Json) -> Note:
    tone: Tone = "warn" if check["warning"] else "good" if check["ok"] else "bad"
    label = {"good": "Passed", "warn": "Warning", "bad": "Failed"}[tone]
    objects = folded([name_of(obj) for obj in check["objects"]], _OBJECTS)
    return Note(tone, label, check["name"], check["message"], objects)


def _verdict(result: Json, notes: list[Note]) -> tuple[str, Tone, str]:
    failed = [note.name for note in notes if note.tone == "bad"]
    warned = [note.name for note in notes if note.tone == "warn"]
    passed = f"{count(len(notes) - len(failed) - len(warned), 'check')} passed"
    if not result["complete"]:
        lead = "What could not be seen is not counted as clean."
        lead += f" Failed: {', '.join(failed)}." * bool(failed)
        return "Not verified: part of the cluster could not be seen", "bad" if failed else "warn", lead
    if not result["ok"]:
        verdict = f"Not verified: {len(failed)} of {count(len(notes), 'check')} failed"
        return verdict, "bad", f"Failed: {', '.join(failed)}."
    lead = "With no earlier UIDs to compare, this does not show that nothing was lost." * (not result["uids"])
    if warned:
        lead = f"{passed} and none failed, but there is an exception to {', '.join(warned)}. {lead}".strip()
        return f"Verified, with {count(len(warned), 'warning')}", "warn", lead
    return f"Verified: {passed}", "good", lead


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
        return Figure(
            "UIDs kept",
            value,
            f"{count(lost, 'object is', 'objects are')} gone, recreated or being deleted.",
            "bad",
        )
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
                name=plain_name(attempt["step"]),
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
