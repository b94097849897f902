"""Runs steps in order, and journals how each one begins and ends."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from faros_migrate.engine.journal import Event, Journal
from faros_migrate.engine.progress import Progress
from namespacecheck.errors import PAUSED, Problem
from namespacecheck.text import redact


class Paused(Problem):
    """The run waits for the operator."""

    exit_code = PAUSED


class Awaiting(Paused):
    """It waits only for an owner, so that a later attempt may get on with no help."""


class Abandoned(Problem):
    """The run cannot go on, and has left nothing half done: the next one starts from a new plan."""


@dataclass
class Task:
    name: str
    summary: str
    work: Callable[[], str]
    """Looks, does what is missing, and returns one line on what it found or did."""


def run_tasks(tasks: Sequence[Task], journal: Journal, progress: Progress) -> None:
    """A resume runs every task again: the journal never stands in for looking."""

    def end(task: Task, event: Event, message: str, lines: Sequence[str] = ()) -> None:
        details = {"lines": [redact(line) for line in lines]} if lines else {}
        try:
            journal.append(event, task.name, redact(str(message)), **details)
        finally:
            progress.end(message if event == "done" else event)

    for number, task in enumerate(tasks, start=1):
        journal.append("started", task.name)
        progress.begin(task.name, task.summary, number, len(tasks))
        try:
            outcome = task.work()
        except KeyboardInterrupt:
            end(task, "interrupted", "Interrupted.")
            raise
        except Problem as problem:
            event: Event = "paused" if isinstance(problem, Paused) else "failed"
            end(task, event, str(problem), getattr(problem, "__notes__", ()))
            if isinstance(problem, Abandoned):
                abandon(journal, str(problem))
            raise
        end(task, "done", outcome)
    journal.append("finished")


def abandon(journal: Journal, reason: str) -> None:
    journal.append("finished", message=redact(reason), abandoned=True)
