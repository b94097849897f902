"""The layout that the plans of all operations share. Each operation fills in an `Outline`."""

from collections.abc import Collection
from dataclasses import dataclass, field

from faros_migrate.reports.step_names import plain_name
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import Json
from namespacecheck.pages.folding import bullets, first, folded, in_short, left_out
from namespacecheck.pages.page import (
    Block,
    Bullets,
    Figure,
    Listing,
    Note,
    Notes,
    Page,
    Section,
    Stage,
    Stages,
    Tone,
)
from namespacecheck.pages.wording import about, grouped, moment, name_of, sentence
from namespacecheck.text import count, shell

_NOTICES_OF_A_KIND = 5
_OBJECTS = 6
_CHANGES = 6
_MANIFESTS = 10
_LEFT = 20


@dataclass
class Outline:
    title: str
    subject: str
    """What the verdict is about, such as "single-namespace migration"."""
    figures: list[Figure] = field(default_factory=list)
    overview: list[Section] = field(default_factory=list)
    """Between the warnings and the steps."""
    appendix: list[Section] = field(default_factory=list)
    caution: bool = False
    """Applying the plan carries a risk even with no blocker."""
    unknown_changes: dict[str, str] = field(default_factory=dict)
    """By the name of a step, why its changes cannot be listed."""
    verdict: str = ""
    """In place of "Ready to apply", for a plan whose steps change nothing."""
    lead: str = ""
    """In place of the plan's reason."""
    told_by_steps: bool = False
    """No figure says what changes, so a short report has a line for each step that writes."""


def page(plan: Json, outline: Outline, accepted: Collection[str] = ()) -> Page:
    passed = [notice for notice in plan["blockers"] if notice["acceptable"] and notice["id"] in accepted]
    blockers = [notice for notice in plan["blockers"] if notice not in passed]
    verdict, tone = _verdict(plan, outline, len(blockers))
    stages = [_stage(step, outline) for step in plan["steps"]]
    deeds = [stage.summary for stage in stages if stage.changes and outline.told_by_steps and in_short()]
    return Page(
        outline.title,
        verdict,
        tone,
        outline.lead or sentence(plan["reason"]),
        about(plan["cluster"], *_provenance(plan, outline)),
        outline.figures,
        [
            Section("Blockers", notice_blocks(blockers, "bad", "Blocker", "blockers")),
            Section("Accepted blockers", notice_blocks(passed, "warn", "Accepted", "blockers")),
            Section("Warnings", notice_blocks(plan["warnings"], "warn", "Warning", "warnings")),
            *outline.overview,
            Section("What it does", [Bullets(deeds)] if deeds else []),
            Section("Steps", [Stages(stages)] if stages else [], is_detail=True),
            *outline.appendix,
        ],
    )


def _provenance(plan: Json, outline: Outline) -> list[tuple[str, str]]:
    """The id stays in a short report, since it shows that this is the plan which was approved."""
    if not in_short():
        made = moment(plan["createdAt"])
        return [("Planned", made), ("Plan", plan["id"]), ("faros-migrate", plan["toolVersion"])]
    is_shown = any(plan["id"] in figure.value for figure in outline.figures)
    return [] if is_shown or not plan["steps"] else [("Plan", plan["id"])]


def rollback_outline(plan: Json) -> Outline:
    """Fits the rollback of any operation, which may add to it."""
    subject = f"rollback of run {plan['undoes']}"
    return Outline(
        "Rollback plan", subject, appendix=[left_by_rollback(plan)], caution=True, told_by_steps=True
    )


def left_by_rollback(document: Json) -> Section:
    """`document` is a rollback's plan or status."""
    return Section("Left as it is", bullets(document["left"], _LEFT, "left"))


def listings(manifests: list[Json], key: str) -> list[Block]:
    """`key` is where the JSON has the manifests."""
    if not manifests:
        return []
    shown = first(manifests, _MANIFESTS)
    title = count(len(manifests), manifests[0]["kind"])
    if len(shown) < len(manifests):
        title = f"The first {len(shown)} of {title}"
    return [Listing(title, to_yaml(*shown).splitlines()), *left_out(len(manifests), len(shown), key)]


def _verdict(plan: Json, outline: Outline, blockers: int) -> tuple[str, Tone]:
    if blockers:
        return f"Blocked: {count(blockers, 'problem')} to solve before the {outline.subject}", "bad"
    if not plan["steps"]:
        return "Nothing to do", "good" if plan["cluster"] else "warn"
    if not plan["cluster"]:
        return f"Preview from dumps: {outline.subject}", "warn"
    warnings = f", with {count(len(plan['warnings']), 'warning')}" if plan["warnings"] else ""
    verdict = outline.verdict or f"Ready to apply: {outline.subject}{warnings}"
    return verdict, "warn" if outline.caution else "good"


def notice_blocks(notices: list[Json], tone: Tone, label: str, key: str) -> list[Block]:
    notes = []
    for alike in grouped(notices, lambda notice: notice["id"]).values():
        notes += [_note(notice, tone, label) for notice in first(alike, _NOTICES_OF_A_KIND)]
    return [Notes(notes), *left_out(len(notices), len(notes), key)] if notes else []


def _note(notice: Json, tone: Tone, label: str) -> Note:
    message, remedy = notice["message"], notice["remedy"]
    objects = [name_of(obj) for obj in notice["objects"]]
    if len(objects) == 1 and objects[0] in message:
        objects = []
    passable = tone == "bad" and notice["acceptable"] and "--accept" not in remedy
    override = shell("--accept", notice["id"]) if passable else ""
    return Note(tone, label, notice["id"], message, folded(objects, _OBJECTS), remedy, override)


def _stage(step: Json, outline: Outline) -> Stage:
    unknown = outline.unknown_changes.get(step["name"])
    changes = folded(step["changes"], _CHANGES) or ([unknown] if unknown else [])
    return Stage(plain_name(step["name"]), step["summary"], changes, step["undo"])
