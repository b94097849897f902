"""The parts of pages that the operations on Faros share."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from faros_migrate.runs.pages import plan as plan_page
from faros_migrate.runs.pages import verification
from faros_migrate.runs.pages.plan import Outline
from namespacecheck.objects import Json
from namespacecheck.pages.folding import first, in_short, left_out
from namespacecheck.pages.page import Block, Diff, Figure, Page, Section
from namespacecheck.pages.wording import duration, grouped, name_of
from namespacecheck.text import shell, some

_DIFFS = 8
_RAN = ("done", "paused")


def with_controllers(outline: Outline, plan: Json) -> Outline:
    outline.overview.append(Section("Faros controllers", _controllers(plan) if plan["steps"] else []))
    if not plan["controllers"]:
        cause = "Not known, since no Faros controller was found"
        outline.unknown_changes = dict.fromkeys(("scale-down", "start-faros"), cause)
    return outline


def verification_page(result: Json, noun: str, compared: str = "tracked object or workload") -> Page:
    seconds = result["downtimeSeconds"]
    figures = [] if seconds is None else [_downtime(seconds, result)]
    if (caught_up := result["caughtUpSeconds"]) is not None and not in_short():
        detail = "From stopping Faros until it had worked through its backlog, and repaired drift again."
        figures.append(Figure("Caught up after", duration(caught_up), detail))
    title = f"Faros {noun} verification"
    return verification.page(result, title, checked="tracked object", compared=compared, figures=figures)


def expected_downtime(plan: Json) -> list[Figure]:
    """For a run that restarts Faros as a side effect."""
    if not (downtime := plan["downtime"]):
        return []
    detail = (
        "For every team. Workloads keep running; changes in git wait. After that, Faros works through "
        "every tracked object, and repairs no drift in one before its turn."
    )
    detail += f" Basis: {downtime['basis']}." * (not in_short())
    return [Figure("Faros is down for", f"About {duration(downtime['seconds'])}", detail)]


def rollback_outline(plan: Json) -> Outline:
    outline = plan_page.rollback_outline(plan)
    outline.title, outline.figures = "Faros rollback plan", expected_downtime(plan)
    return outline


def _downtime(until_adopted: float, result: Json) -> Figure:
    """Faros runs during a pause for adoption, which may last days."""
    label, attempts = "Faros was down for", result["timeline"]
    waits = [each for each in attempts if each["step"] == "await-adoption" and each["outcome"] in _RAN]
    if not (waits and waits[0]["outcome"] == "paused"):
        return Figure(label, duration(until_adopted), "From stopping Faros until every object was adopted.")
    # Counted back from the adoption, since scale-down begins with dry runs, during which Faros runs too.
    adopted = next((each for each in waits if each["outcome"] == "done"), waits[-1])
    since_pause = {"startedAt": waits[0]["endedAt"], "endedAt": result["adoptedAt"] or adopted["endedAt"]}
    until_pause = max(until_adopted - verification.seconds_of(since_pause), 0)
    detail = f"Until the pause, in which Faros ran. Every object was adopted after {duration(until_adopted)}."
    return Figure(label, duration(until_pause), detail)


def _controllers(plan: Json) -> list[Block]:
    """Controllers that change in the same way are shown once."""
    controllers = plan["controllers"]
    groups = list(grouped(controllers, lambda each: (_remark(each, plan), *_diff(each))).values())
    groups.sort(key=lambda group: (group[0]["before"] is not None, -len(group)))
    shown = first(groups, _DIFFS)
    return [
        *(Diff(some(map(name_of, group), 2), _remark(group[0], plan), _lines(group[0])) for group in shown),
        *left_out(len(controllers), sum(map(len, shown)), "controllers"),
    ]


def _remark(controller: Json, plan: Json) -> str:
    steps = {step["name"]: step for step in plan["steps"]}
    if name_of(controller) in map(name_of, steps.get("remove-additions", {}).get("objects", ())):
        return "to be deleted"
    remarks = []
    if controller["before"] is None:
        remarks.append("new")
    elif _settings(controller["before"]) == _settings(controller):
        remarks.append("unchanged")
    if gate := steps.get("start-faros", {}).get("gate"):
        remarks.append(f"stays at zero replicas without {shell('--accept', gate)}")
    elif controller["held"] and "undoes" not in plan:
        remarks.append("stays at zero until the old tracks are gone")
    return "; ".join(remarks)


def _settings(setup: Json) -> list[str]:
    """One line for each flag, with its value."""
    lines = [f"image: {setup['image']}", f"replicas: {setup['replicas']}"]
    last = ""
    for word in (*setup["command"], *setup["args"]):
        if last.startswith("-") and "=" not in last and not word.startswith("-"):
            lines[-1] += f" {word}"
        else:
            lines.append(word)
        last = word
    return lines


def _lines(controller: Json) -> list[tuple[str, str]]:
    return [(sign, line) for sign, line in _diff(controller) if sign != " " or not in_short()]


def _diff(controller: Json) -> Iterator[tuple[str, str]]:
    before = _settings(controller["before"]) if controller["before"] else []
    after = _settings(controller)
    for change, old_start, old_end, start, end in SequenceMatcher(None, before, after).get_opcodes():
        if change != "equal":
            yield from (("-", line) for line in before[old_start:old_end])
        yield from ((" " if change == "equal" else "+", line) for line in after[start:end])
