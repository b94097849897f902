"""The commands `transfer` and `resume`, and `apply` for a transfer: which one is resumed or begun."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from faros_migrate.changes.pipes import drain, readable_again
from faros_migrate.engine import record_secrets
from faros_migrate.engine.record import TransferRecord
from faros_migrate.engine.record_secrets import RecordDamaged
from faros_migrate.engine.runner import abandon
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.operations.transfer import lost
from faros_migrate.operations.transfer.facts import Facts
from faros_migrate.operations.transfer.operation import OPERATION, plan_again, plan_from_cluster
from faros_migrate.operations.transfer.plan import Request, TransferPlan
from faros_migrate.operations.transfer.selection import NothingNamed
from faros_migrate.operations.transfer.watching import signs_of_progress
from faros_migrate.owners.survey import read_reconcilers
from faros_migrate.reports.output import Report, remark
from faros_migrate.runs.finding import Found, NoRecord
from faros_migrate.runs.history import History
from faros_migrate.runs.preflight import refuse_stale
from faros_migrate.runs.session import Session
from faros_migrate.runs.status import Status
from faros_migrate.runs.transfers import closed_transfers, open_transfers
from faros_migrate.tools.suspension import suspended_for
from namespacecheck.errors import CannotTell, Problem
from namespacecheck.kube.errors import Forbidden
from namespacecheck.pages.page import Page
from namespacecheck.text import some


def transfer(
    session: Session, request: Request, out: Path | None, previewed: TransferPlan | None = None
) -> int:
    """`previewed` stands in for the manifests. Its maker sees to it that it still holds."""
    own = session.unfinished
    if own and own.run.wrote and _is_begun_by(own, request) and not out:
        return _go_on(session, request)  # Format 2 kept a transfer in the state directory.
    found = _begun_by(session, request)
    if found and not (found.ending or found.record.current().finished):
        if found.record.run(1).wrote:
            if out:
                raise session.not_finished(History(found.record.current(), session.operations))
            session.take_up(found)
            return _go_on(session, request)
        if not (out or session.dry_run):
            session.turn_to(found.record)
            found.record.open_for_writing()
            abandon(found.record.run(1).journal, "It was planned again before its first write.")
            session.turn_back()
    if previewed:
        _refuse_if_undone(session, found, previewed)
    try:
        plan, facts = plan_from_cluster(
            session.client, request, session.invocation, session.lock.namespace, previewed
        )
    except NothingNamed:
        ended = (History(each.current(), session.operations) for each in _ended(session, found))
        done = [each for each in (*ended, session.latest) if each and _is_done(each)]
        if not (history := next((each for each in done if _is_begun_by(each, request)), None)):
            raise
        return _show_done(session, history)
    plan.created_at = previewed.created_at if previewed else plan.created_at
    return session.save(OPERATION, plan, out) if out else _begin(session, plan, facts)


def apply(session: Session, approved: TransferPlan) -> int:
    found, missing = None, None
    try:
        found = session.find(approved.id)
    except NoRecord as error:
        missing = error
    if found and not found.ending:
        history = History(found.record.current(), session.operations)
        if found.record.is_under_way:
            session.take_up(found)
            return _go_on(session, Request(subjects=[], to=""))
        first = History(found.record.run(1), session.operations)
        if first.run.wrote and first.plan.created_at == approved.created_at:
            if history.undoes:
                raise _rolled_back(approved.id)
            return _show_done(session, history)
    plan, facts = plan_again(session.client, approved, session.invocation, session.lock.namespace)
    if missing and approved.id in facts.unrecorded:
        raise lost.way_out(session, missing)
    if not plan.has_blocker("in-transfer"):  # That says more than what the other transfer has changed.
        refuse_stale(OPERATION, approved, plan)
    return _begin(session, plan, facts)


def resume(session: Session, id: str | None, amendments: Request, *, wait: bool) -> int:
    if not (id := id or _the_open_one(session)):
        none = Status(state="none", transfers=[])
        return session.output.show(
            Report(none, lambda _: Page("Status", "No transfer is open", "good", "", [], [], []))
        )
    try:
        found = session.find(id)
    except NoRecord as missing:
        raise lost.way_out(session, missing) from None
    if found:
        session.take_up(found)
    assert session.latest
    if _is_done(session.latest):
        return _show_done(session, session.latest)
    if session.latest.run.finished:
        how = "rolled back" if session.latest.undoes else "given up before it changed anything"
        raise Problem(f"Transfer {id} was {how}, so there is nothing to resume.")
    session.watching = signs_of_progress if wait else None
    return _go_on(session, amendments)


def _begin(session: Session, plan: TransferPlan, facts: Facts) -> int:
    if plan.steps and not plan.open_blockers(session.accepted):
        head = record_secrets.head_named(session.client, plan.id, session.lock.namespace)
        with suppress(RecordDamaged):
            earlier = TransferRecord.read(session.client, head) if head else None
            if earlier and earlier.is_under_way:
                raise session.not_finished(History(earlier.current(), session.operations))
        session.turn_to(TransferRecord(plan.id, head=head))
    return session.begin(OPERATION, plan, facts)


def _go_on(session: Session, given: Request) -> int:
    """Of what is `given`, only the flags count that a transfer can take after it has begun."""
    history = session.latest
    assert history
    if not isinstance(plan := history.plan, TransferPlan):
        raise session.not_finished(history)
    drain([*given.manifests, *given.remaining])
    remaining = given.remaining or readable_again(plan.request.remaining)
    if plan.request.remaining and not remaining:
        remark(f"--remaining was {some(plan.request.remaining)}, which cannot be read again here.")
    request = replace(
        plan.request,
        remaining=remaining,
        keep_records=given.keep_records or plan.request.keep_records,
        within=given.within or plan.request.within,
    )
    old = [replace(side, retire=side.retire and not given.keep_records) for side in plan.move.old]
    return session.resume(history, replace(plan, request=request, move=replace(plan.move, old=old)))


def _the_open_one(session: Session) -> str | None:
    if (own := session.unfinished) and own.run.wrote:
        if not isinstance(own.plan, TransferPlan):
            raise session.not_finished(own, "`resume` is for transfers.")
        return own.plan.id
    listed = open_transfers(session.client)
    ids = [each.id for each in listed.transfers]
    if (found := session.find(None)) and found.loss and found.record.id not in ids:
        ids.append(found.record.id)
    # Whoever may create a Secret somewhere can make a record there, so one from elsewhere has to be named.
    if len(ids) > 1 or any(each.namespace != session.lock.namespace for each in listed.records):
        commands = (f"  {session.invocation.suggest('resume', each)}" for each in ids)
        raise CannotTell("Name the transfer to resume. These are open:", *commands)
    if ids:
        return ids[0]
    # A record may have been deleted.
    declared = (
        body for bodies in read_reconcilers(session.client).evidence.bodies.values() for body in bodies
    )
    return next(filter(None, (suspended_for(ObjectMeta.of(body)) for body in declared)), None)


def _begun_by(session: Session, request: Request) -> Found | None:
    """The open transfer that the same command has begun, or else the last that it began here."""

    def is_the_one(record: TransferRecord) -> bool:
        return _is_begun_by(History(record.run(1), session.operations), request)

    with suppress(Forbidden):  # The plan then says what is lacking.
        for record in open_transfers(session.client, session.lock.namespace).records:
            if record.namespace == session.lock.namespace and is_the_one(record):
                record.state = session.state
                return Found(record)
    copies = (
        TransferRecord.copied(session.state, each)
        for each in reversed(session.state.copies())
        if each.run == 1
    )
    copy = next(filter(is_the_one, copies), None)
    return session.find(copy.id) if copy else None


def _ended(session: Session, found: Found | None) -> Iterator[TransferRecord]:
    yield from [found.record] if found else []
    with suppress(Forbidden):
        yield from reversed(closed_transfers(session.client, session.lock.namespace))


def _refuse_if_undone(session: Session, found: Found | None, previewed: TransferPlan) -> None:
    for record in _ended(session, found):
        first, last = (History(run, session.operations) for run in (record.run(1), record.current()))
        is_of_it = first.plan.created_at == previewed.created_at and _is_begun_by(first, previewed.request)
        if is_of_it and last.undoes:
            raise _rolled_back(record.id)


def _rolled_back(id: str) -> Problem:
    """A job that is run again must not reverse somebody's decision."""
    return Problem(f"This plan was applied and rolled back, as transfer {id}. Make a new one.")


def _show_done(session: Session, history: History) -> int:
    return session.show_status(history, session.invocation.suggest(*history.words("verify")))


def _is_done(history: History) -> bool:
    return history.run.finished and not (history.abandoned or history.undoes)


def _is_begun_by(history: History, request: Request) -> bool:
    """The manifests have done their work by now."""
    if not isinstance(history.plan, TransferPlan):
        return False
    begun = history.plan.request
    return (set(begun.subjects), begun.to, begun.namespace) == (
        set(request.subjects),
        request.to,
        request.namespace,
    )
