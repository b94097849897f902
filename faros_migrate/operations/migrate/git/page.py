"""The part of a plan's page that shows the edits to git."""

from faros_migrate.runs.pages.plan import Outline
from namespacecheck.objects import Json
from namespacecheck.pages.folding import HINT, first, left_out
from namespacecheck.pages.page import Block, Diff, Paragraph, Section
from namespacecheck.text import count

_FILES, _LINES = 10, 60
_IN_JSON = "steps[].edits.commits"


def edits_in(plan: Json) -> Json | None:
    return next((step["edits"] for step in plan["steps"] if step["name"] == "edit-git"), None)


def with_edits(outline: Outline, plan: Json) -> Outline:
    if not (edits := edits_in(plan)) or not (commits := edits["commits"]):
        return outline
    pauses = "twice" if len(commits) > 1 else "once"
    blocks: list[Block] = [
        Paragraph(
            f"The run edits {edits['checkout']}, and pauses {pauses} for you to commit and push to "
            f"{edits['remote']}/{edits['branch']}. Faros is down during the last pause, which the estimate "
            "does not count. Comments are left out here, and values that may be secret are shown as ***."
        )
    ]
    for number, commit in enumerate(commits, start=1):
        files = first(commit["files"], _FILES)
        for file in files:
            lines = [(line[0], line[1:]) for line in first(file["lines"], _LINES)]
            if more := len(file["lines"]) - len(lines):
                lines.append((" ", f"and {count(more, 'more line')} {HINT}"))
            blocks.append(Diff(file["path"], f"commit {number}: {commit['message']}", lines))
        blocks += left_out(len(commit["files"]), len(files), _IN_JSON)
    outline.overview.append(Section("Edits in git", blocks))
    return outline
