"""What --dry-run shows: the writes, by step."""

from collections import Counter

from faros_migrate.reports.step_names import plain_name
from namespacecheck.objects import Json
from namespacecheck.pages.folding import first, folded, for_terminal, in_short, left_out
from namespacecheck.pages.page import Block, Bullets, Page, Section
from namespacecheck.pages.wording import about, grouped, name_of
from namespacecheck.text import count

_REJECTIONS = 10
_WRITES_AFTER_A_PLAN = 100
_ALIKE_IN_TERMINAL = 5


def page(result: Json, limit: int | None = None) -> Page:
    """`limit` is how many writes of each step Markdown and HTML list."""
    writes = result["writes"]
    verdicts = Counter(write["verdict"] for write in writes)
    verdict = f"Dry run: {count(len(writes), 'write')}, none rejected"
    if not result["ok"]:
        verdict = f"Dry run: the server rejects {verdicts['rejected']:,} of {count(len(writes), 'write')}"
    lead = f"Nothing was changed. The server validated {verdicts['valid']:,}"
    lead += f" and could not check {verdicts['unchecked']:,}." if verdicts["unchecked"] else "."
    # Among thousands of writes, a rejection would be lost.
    rejected = folded([_line(write) for write in writes if write["verdict"] == "rejected"], _REJECTIONS)
    return Page(
        "Dry run",
        verdict,
        "good" if result["ok"] else "bad",
        lead,
        about(result["cluster"]),
        [],
        [
            Section("Rejected writes", [_bullets(rejected)] if rejected else []),
            *(
                Section(f"Writes of {plain_name(step)}", _listed(its_writes, limit))
                for step, its_writes in grouped(writes, lambda write: str(write["step"])).items()
            ),
        ],
    )


def after_plan(plan: Page, result: Json) -> Page:
    """The plan's page, with the writes at its end."""
    writes = page(result, _WRITES_AFTER_A_PLAN)
    plan.lead += f" {writes.verdict}. {writes.lead}"
    plan.sections += writes.sections
    if not result["ok"]:
        plan.verdict, plan.tone = writes.verdict, writes.tone
    return plan


def _listed(writes: list[Json], limit: int | None) -> list[Block]:
    shown = _some_of_each(writes) if for_terminal() else first(writes, limit)
    return [_bullets([_line(write) for write in shown]), *left_out(len(writes), len(shown), "writes")]


def _some_of_each(writes: list[Json]) -> list[Json]:
    """Hundreds of patches must not hide a delete, another kind, or a write that could not be validated."""
    alike = grouped(writes, lambda write: (write["verb"], write["object"]["kind"], write["verdict"]))
    chosen = {id(write) for group in alike.values() for write in first(group, _ALIKE_IN_TERMINAL)}
    return [write for write in writes if id(write) in chosen]


def _bullets(lines: list[str]) -> Bullets:
    """--all gives one line a write, for grep."""
    return Bullets(lines, wrap=in_short())


def _line(write: Json) -> str:
    remark = {"valid": "", "unchecked": ". Not validated: ", "rejected": ". REJECTED: "}[write["verdict"]]
    return f"{write['verb']} {name_of(write['object'])}: {write['purpose']}{remark}{write['message']}"
