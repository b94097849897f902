"""Decides whether `transfer` resumes a run or begins one."""

from msgspec.structs import replace

from faros_migrate.changes.pipes import drain, files_among
from faros_migrate.operations.transfer.operation import OPERATION, plan_from_cluster
from faros_migrate.operations.transfer.plan import Request, TransferPlan
from faros_migrate.operations.transfer.selection import NothingNamed
from faros_migrate.runs.history import History
from faros_migrate.runs.session import Session


def transfer(session: Session, request: Request) -> int:
    history = session.latest
    if not (history and history.run.wrote) or history.abandoned:
        history = None
    same = history and isinstance(history.plan, TransferPlan) and _continues(history.plan.request, request)
    if history and not history.run.finished:
        if not same:
            raise session.not_finished(history)
        return _resume(session, history, request)
    try:
        plan, facts = plan_from_cluster(session.client, request, session.invocation, session.lock.namespace)
    except NothingNamed:
        if not (history and same):
            raise
        return session.show_status(history, session.invocation.suggest("verify"))
    return session.begin(OPERATION, plan, facts)


def _resume(session: Session, history: History, request: Request) -> int:
    plan = history.plan_as(TransferPlan)
    drain([*request.manifests, *request.remaining])
    amended = replace(plan.request, remaining=request.remaining or files_among(plan.request.remaining))
    move = plan.move
    if request.keep_records:
        amended.keep_records = True
        move = replace(move, old=[replace(side, retire=False) for side in move.old])
    return session.resume(history, replace(plan, request=amended, move=move))


def _continues(begun: Request, request: Request) -> bool:
    """The manifests have done their work by now."""
    return (set(begun.subjects), begun.to, begun.namespace) == (
        set(request.subjects),
        request.to,
        request.namespace,
    )
