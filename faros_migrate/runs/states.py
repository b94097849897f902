"""Where a run stands, in one word."""

from typing import Literal

from faros_migrate.engine.store import Run

State = Literal["none", "running", "paused", "failed", "interrupted", "abandoned", "done", "ended", "lost"]
"""Only a transfer has the last two: it has ended on another machine, or its record is gone or damaged."""


def state_of(run: Run, *, running: bool) -> State:
    if run.finished:
        return "abandoned" if run.abandoned else "done"
    if running:
        return "running"
    outcome = "".join(moment.outcome for moment in run.journal.timeline()[-1:])
    return "paused" if outcome == "paused" else "failed" if outcome == "failed" else "interrupted"
