"""Decides which run `rollback` undoes or resumes."""

from faros_migrate.engine.runner import abandon
from faros_migrate.runs.history import History
from faros_migrate.runs.plan import stamped
from faros_migrate.runs.session import Session
from namespacecheck.errors import CannotTell, Problem

_NOTHING = "There is nothing to undo."


def roll_back(session: Session, transfer: str | None, number: int | None) -> int:
    """`number` is what --run names."""
    copies = {int(folder.name): original for original, folder in session.state.copies().items()}
    if number in copies:
        transfer, number = copies[number].transfer, None
    if number is None and (found := session.find(transfer)):
        if found.ending and not found.record.run(1).wrote:
            return session.show_status(History(found.record.run(1), session.operations), None, _NOTHING)
        session.take_up(found)
    latest = session.latest
    if latest is None:
        raise CannotTell(
            f"{session.state.path} holds no run to undo.",
            f"To undo a transfer, name its id. `{session.invocation.suggest('status')}` lists the open ones.",
            "For any other run, name its state directory with --state-dir. Nothing else can undo it.",
            "A migration or a repair can still be finished: run its command again.",
        )
    if latest.undoes and not latest.run.finished:
        if number not in (None, latest.undoes):
            raise Problem(
                f"The rollback of run {latest.undoes} is not finished.",
                f"Finish it first: {session.invocation.suggest('rollback')}",
            )
        return session.resume(latest)
    if chosen := _chosen(session, latest, number):
        rollback = chosen.operation.rollback
        session.accepted |= chosen.accepted & rollback.inherits
        return session.begin(rollback, stamped(rollback.plan(session, chosen)))
    return _nothing_to_undo(session, latest, number)


def _chosen(session: Session, latest: History, number: int | None) -> History | None:
    """Only --run reaches past the latest run, so that a repeated `rollback --yes` is harmless."""
    if number in (None, latest.run.number) and not latest.undoes:
        return latest if latest.run.wrote else None
    if number is None:
        return None
    named = next((history for history in session.histories if history.run.number == number), None)
    if named is None:
        raise CannotTell(f"{session.state.path} holds no run {number}.")
    if named.undoes:
        raise CannotTell(f"Run {number} is itself a rollback. Name the run to undo.")
    runs = session.histories.standing()
    if number not in [history.run.number for history in runs]:
        return None
    if runs[0].run.number != number:
        later = runs[0].run.number
        raise Problem(
            f"Run {later} ({runs[0].plan.operation}) came after run {number}, and still stands.",
            f"Undo that first: {session.invocation.suggest('rollback', '--run', str(later))}",
        )
    return named


def _nothing_to_undo(session: Session, latest: History, number: int | None) -> int:
    if not latest.run.finished and not session.dry_run and number in (None, latest.run.number):
        session.store.open_for_writing()
        abandon(latest.run.journal, "Rolled back before its first write.")
    if not (runs := session.histories.standing()):
        return session.show_status(latest, None, _NOTHING)
    other = runs[0].run.number
    return session.show_status(
        latest,
        session.invocation.suggest("rollback", "--run", str(other)),
        f"Run {number or latest.run.number} has left nothing to undo. "
        f"Run {other} ({runs[0].plan.operation}) still stands, and --run {other} undoes it.",
    )
