"""`apply` for a cut-over: begins the transfers, waits for the new owners, ends the transfers and verifies."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from faros_migrate.adopt.cut_over import examining
from faros_migrate.adopt.cut_over.examining import Standing
from faros_migrate.adopt.cut_over.plan import CutOverPlan
from faros_migrate.adopt.survey import Survey
from faros_migrate.engine.runner import Awaiting, Paused
from faros_migrate.engine.waiting import Stalled, wait_until_none
from faros_migrate.operations.transfer import command
from faros_migrate.operations.transfer.plan import TransferPlan
from faros_migrate.reports.output import Output, Report
from faros_migrate.reports.progress import open_progress
from faros_migrate.runs.execution import Interrupted
from faros_migrate.runs.pages import verification
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.session import Session
from faros_migrate.runs.states import State
from faros_migrate.runs.status import Status
from faros_migrate.runs.verifying import concluded
from faros_migrate.tools.registry import GITOPS, parse_owner
from namespacecheck.errors import Problem
from namespacecheck.objects import Json
from namespacecheck.pages.page import Bullets, Page, Section, Tone
from namespacecheck.pages.wording import about, shorten
from namespacecheck.text import count, some

_LINES = 20
_STALE = (
    "The cluster has changed since the adoption. Unless it is merged already, run `adopt` again first: the "
    "merge would undo those changes."
)


@dataclass(frozen=True)
class _Kept(Output):
    """The transfers' own reports, of which only a refusal is passed on."""

    reports: list[Report] = field(default_factory=list)

    def show(self, report: Report) -> int:
        self.reports.append(report)
        return report.exit_code

    def tell(self, report: Report, *, stderr: bool = False) -> bool:
        return False


def cut_over(session: Session, plan: CutOverPlan) -> int:
    _refuse_a_running_predecessor(session, plan)
    found = examining.standings(session.client, plan)
    # A transfer goes by the adoption's previews, so nothing is written for objects that have changed since.
    coming = [each for each in found if each.outstanding]
    if stale := [each for each in examining.as_adopted(coming, session.accepted).checks if not each.ok]:
        details = [f"{each.message} {some(each.objects) * (each.name != 'specs')}".strip() for each in stale]
        return _show(session, plan, "failed", _STALE, details, can_go_on=False)
    transfers = [each for each in found if each.handing.transfer]
    _confirm(session, plan, transfers)
    paused, failures = _transfer(session, plan, transfers)
    if not (failures or session.dry_run) and coming and any(each.has_begun for each in found):
        found = _wait(session, plan)
        again = [each for each in found if each.handing.subject in paused and not each.outstanding]
        later, failures = _transfer(session, plan, again)
        for each in again:
            del paused[each.handing.subject]
        paused |= later
    if failures:
        return _show(session, plan, "failed", "A transfer has not gone through.", failures)
    if session.dry_run:
        return _show(session, plan, "none", "Nothing blocks the cut-over. Nothing was changed.", [])
    found = _look_again(session, plan, found) if transfers else found
    if waiting := [each for each in found if each.outstanding or each.handing.subject in paused]:
        if not any(each.has_begun for each in found):
            return _show(session, plan, "paused", "Merge the request, let it sync, and run this again.", [])
        state: State = "failed" if any(each.has_failed for each in waiting) else "paused"
        message = f"{len(found) - len(waiting):,} of {count(len(found), 'application')} have arrived."
        details = list(dict.fromkeys(each.outstanding or paused[each.handing.subject] for each in waiting))
        return _show(session, plan, state, message, details)
    return _verify(session, plan, found)


def _verify(session: Session, plan: CutOverPlan, found: list[Standing]) -> int:
    result = concluded(examining.examine(session.client, found, session.accepted), session.client, None)
    result.operation, result.plan_id = plan.operation, plan.id
    status = Status(
        state="done" if result.ok else "failed",
        operation=plan.operation,
        cluster=plan.cluster,
        verification=result,
    )
    return session.output.show(Report(status, _verified, None, result.exit_code))


def _confirm(session: Session, plan: CutOverPlan, transfers: list[Standing]) -> None:
    """Once for all, and only where there is a release left to take objects from."""
    names = [each.handing.subject for each in transfers if each.has_an_old_release]
    if names and not (session.yes or session.dry_run):
        lead = f"Each is backed up, lets go, and is removed once its objects have arrived: {some(names)}."
        shown = Report(plan, lambda _: Page("Cut-over", plan.reason, "plain", lead, [], [], []))
        session.output.tell(shown, stderr=True)
        session.confirm(f"Transfer {count(len(names), 'release')}", None)
    session.yes = True


def _transfer(
    session: Session, plan: CutOverPlan, transfers: Iterable[Standing]
) -> tuple[dict[str, str], list[str]]:
    """Takes each as far as it goes. Returns why some have paused, by subject, and why others have failed."""
    paused, failures, shown = {}, [], session.output
    for each in transfers:
        request, subject = each.handing.transfer, each.handing.subject
        assert request
        session.output = kept = _Kept("json")
        try:
            previewed = TransferPlan(reason="", created_at=plan.created_at, request=request, move=each.move)
            if command.transfer(session, request, None, previewed):
                failures += _refusals(subject, kept.reports[-1], session)
        except Interrupted:
            raise
        except Problem as problem:
            said = " ".join(
                [
                    f"{subject}: {problem}",
                    *(() if isinstance(problem, Awaiting) else getattr(problem, "__notes__", ())),
                ]
            )
            if isinstance(problem, Paused):
                paused[subject] = said
            else:
                failures.append(said)
        finally:
            session.output = shown
            session.turn_back()
    return paused, failures


def _refuse_a_running_predecessor(session: Session, plan: CutOverPlan) -> None:
    if plan.stopped:
        survey, gitops = Survey(session.client), GITOPS[plan.to]
        found = (gitops.predecessor(survey, parse_owner(owner)) for owner in plan.stopped)
        if running := sorted({each for predecessor in found for each in predecessor.running}):
            raise Problem(
                f"{some(running)} is running again, and may upgrade or uninstall a release. Stop it."
            )


def _refusals(subject: str, report: Report, session: Session) -> list[str]:
    if isinstance(report.record, Plan):
        return [
            f"{subject}: {n.id}: {n.message} {n.remedy}"
            for n in report.record.open_blockers(session.accepted)
        ]
    page = report.as_page()
    return [f"{subject}: {page.verdict}. {page.lead}"]


def _look_again(session: Session, plan: CutOverPlan, earlier: list[Standing]) -> list[Standing]:
    """A transfer's own writes can make an owner that had everything sync once more."""
    found = examining.standings(session.client, plan)
    if any(now.outstanding and not then.outstanding for now, then in zip(found, earlier, strict=True)):
        return _wait(session, plan)
    return found


def _wait(session: Session, plan: CutOverPlan) -> list[Standing]:
    found: list[Standing] = []
    progress = open_progress(every_step=session.output.logs_every_step)

    def outstanding() -> list[str]:
        found[:] = examining.standings(session.client, plan)
        waiting = [each for each in found if each.outstanding]
        progress.advance("arrived", len(found) - len(waiting), len(found))
        return [each.handing.subject for each in waiting if not each.has_failed]

    progress.begin("await-takeover", "Wait for the new owners to take the objects", 1, 1)
    try:
        with suppress(Stalled):  # The report says what is missing.
            wait_until_none(outstanding, session.timeout, "the first sync of", progress=progress)
    finally:
        progress.end(f"{sum(not each.outstanding for each in found):,} of {len(found):,} arrived")
    return found


def _show(
    session: Session,
    plan: CutOverPlan,
    state: State,
    message: str,
    details: list[str],
    *,
    can_go_on: bool = True,
) -> int:
    again = session.invocation.again(without="--dry-run" if state == "none" else None) if can_go_on else None
    status = Status(
        state=state,
        operation=plan.operation,
        cluster=plan.cluster,
        message=message,
        details=details,
        next=again,
    )
    return session.output.show(Report(status, _page, again, status.exit_code))


def _page(status: Json) -> Page:
    verdicts: dict[str, tuple[str, Tone]] = {
        "none": ("Dry run: the cut-over can go ahead", "good"),
        "paused": ("Paused: the new owners do not have everything yet", "warn"),
        "failed": ("Failed: the cut-over is not finished", "bad"),
    }
    details = [Bullets(shorten(status["details"], _LINES))] if status["details"] else []
    return Page(
        "Cut-over",
        *verdicts[status["state"]],
        status["message"],
        about(status["cluster"]),
        [],
        [Section("Details", [*details])],
    )


def _verified(status: Json) -> Page:
    return verification.page(
        status["verification"], "Cut-over verification", checked="object", compared="object"
    )
