"""Runs the steps of a plan under the lock, and says how that ended."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from faros_migrate.engine.lock import Lock
from faros_migrate.engine.runner import Abandoned, Awaiting, Task, run_tasks
from faros_migrate.reports.output import Output, Report
from faros_migrate.runs.context import Context
from faros_migrate.runs.preflight import Preflight
from faros_migrate.runs.status import next_command, removal_command, resume_command, status_of, status_report
from faros_migrate.runs.step import Step
from faros_migrate.runs.verifying import with_history
from namespacecheck.errors import CANNOT_TELL, CLEAN, FAILED, INTERRUPTED, Problem
from namespacecheck.kube.errors import ApiError, Unavailable
from namespacecheck.objects import Json
from namespacecheck.pages.folding import in_short
from namespacecheck.pages.page import Page
from namespacecheck.pages.wording import duration

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 10.0


class Interrupted(Problem):
    exit_code = INTERRUPTED


@dataclass
class Execution:
    context: Context
    lock: Lock
    output: Output
    finishing: Callable[[Context], None] | None
    watching: Callable[[Context], object] | None
    """These two are as in a session."""

    def run(self) -> int:
        context = self.context

        def work(step: Step) -> str:
            context.step = step.name
            has_waited = step.needs_lock and self.lock.hold(context.timeout, context.progress.wait)
            if has_waited and (preflight := context.plan.step(Preflight)):
                context.survey = None  # The other run may have changed what the plan was made from.
                preflight.run(context)
            outcome = step.run(context)
            if self.finishing and step is context.plan.steps[-1]:
                self.finishing(context)
            return outcome

        tasks = [Task(step.name, step.summary, partial(work, step)) for step in context.plan.steps]
        try:
            self._attempts(tasks)
        except KeyboardInterrupt:
            raise self._stopped(Interrupted("Interrupted.")) from None
        except Problem as problem:
            if isinstance(problem, ApiError):  # A failed step, whatever it could not reach.
                problem.exit_code = FAILED
            self._stopped(problem)
            raise
        self._show_outcome()
        return CANNOT_TELL if context.verification and not context.verification.complete else CLEAN

    def _attempts(self, tasks: list[Task]) -> None:
        context = self.context
        while True:
            # Before the attempt, so that nothing which happens during it goes unnoticed.
            before = self.watching(context) if self.watching else None
            try:
                return run_tasks(tasks, context.history.run.journal, context.progress)
            except Awaiting as pause:
                if not self.watching:
                    raise
                self.lock.release()
                if not _wait_for_news(context, partial(self.watching, context), before, str(pause)):
                    pause.add_note(f"Nothing has changed in {duration(context.timeout)}. See --timeout.")
                    raise
                context.forget()

    def _stopped(self, problem: Problem) -> Problem:
        context = self.context
        history, abandoned = context.history, isinstance(problem, Abandoned)
        if isinstance(problem, Unavailable | Interrupted):
            context.client.transport.hurry()
        lines = history.procedure.what_is_stopped(context, abandoned=abandoned)
        if not self.output.is_for_people or context.verification:
            self._show_outcome()
        if not abandoned:
            lines.append(f"To go on:   {resume_command(context.invocation, history)}")
            if history.run.wrote and not history.undoes:
                lines.append(f"To go back: {context.invocation.suggest(*history.words('rollback'))}")
        elif undone := history.undone() if lines else history.left_open():
            lines.append(f"To go on:   {resume_command(context.invocation, undone)}")
        for line in lines:
            problem.add_note(line)
        return problem

    def _show_outcome(self) -> None:
        context = self.context
        history, finished = context.history, context.history.run.finished
        status = status_of(history, running=False)
        status.next = next_command(context.invocation, status, history)
        status.remove_backups = removal_command(context.invocation, history)
        if context.verification:
            status.verification = with_history(context.verification, history)
            status.verification.remove_backups = status.remove_backups
        if self.output.unfolded:
            self.output.leave_a_line()
        if self.output.is_data or not status.verification:
            self.output.show(status_report(status, history.procedure))
        elif history.undoes and finished:
            # A rollback checks only UIDs, so "verified" at the top would claim too much.
            with_checks = not self.output.is_for_people
            report = status_report(status, history.procedure, with_checks=with_checks)
            self.output.show(replace(report, is_final=True))
        else:
            is_news = finished and status.next != context.invocation.suggest(*history.words("verify"))
            page = partial(_at_the_end, history.procedure.verification_page)
            report = Report(status.verification, page, status.next if is_news else None, is_final=True)
            if finished and (command := history.procedure.worth_rehearsing(history)):
                report.rehearsal = context.invocation.rehearsal((), command)
            self.output.show(report)


def _at_the_end(page_of: Callable[[Json], Page], verification: Json) -> Page:
    """Whoever has just run it knows the cluster."""
    page = page_of(verification)
    page.about = [] if in_short() else page.about
    return page


def _wait_for_news(context: Context, look: Callable[[], object], before: object, reason: str) -> bool:
    """Returns whether `look` gave something other than `before` within the timeout."""
    deadline, pause, has_news = time.monotonic() + context.timeout, _FIRST_PAUSE, False
    looked_at = time.monotonic()
    context.progress.begin("wait", reason, 1, 1)
    try:
        while not (has_news := look() != before) and (left := deadline - time.monotonic()) > 0:
            context.progress.wait("a change to the owners")
            # A look reads each object, so a large transfer looks less often.
            time.sleep(min(max(pause, 2 * (time.monotonic() - looked_at)), left))
            pause = min(pause * 1.2, _LONGEST_PAUSE)
            context.history.run.shelf.confirm()
            looked_at = time.monotonic()
    finally:
        context.progress.end("an owner has changed" if has_news else "nothing has changed")
    return has_news
