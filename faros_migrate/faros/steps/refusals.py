"""What a rollback does when the API server refuses a write after Faros has been stopped."""

from collections.abc import Iterator
from contextlib import contextmanager

from faros_migrate.engine.runner import Abandoned
from faros_migrate.engine.writes import Undone
from faros_migrate.faros.plan import removed_tracks
from faros_migrate.faros.planned_controllers import restore_replicas
from faros_migrate.faros.survey import list_tracks
from faros_migrate.runs.context import Context
from namespacecheck.errors import Problem
from namespacecheck.kube.errors import ApiError, Cause, Unauthorized, Unavailable

_PAST_RETURN = ("stop-in-git", "edit-git", "restore-tracks", "remove-additions", "start-faros")


def is_refusal(problem: Problem) -> bool:
    """Whether the server answered, and would answer the same again."""
    if isinstance(problem, Unavailable):
        return Cause.WEBHOOK in problem.cause
    return isinstance(problem, ApiError | Undone) and not isinstance(problem, Unauthorized)


@contextmanager
def giving_up_if_refused(context: Context, *advice: str) -> Iterator[None]:
    """A rollback that has only removed references can start the Faros that it found, to write them again."""
    try:
        yield
    except Problem as problem:
        if not (is_refusal(problem) and _can_give_up(context)):
            raise
        restore_replicas(context)
        raise Abandoned(
            str(problem),
            "The rollback is given up. No track was deleted, and Faros has the replicas that it had before.",
            "Have the admission webhook or policy allow that write, and then roll back again.",
            *advice,
        ) from problem


def _can_give_up(context: Context) -> bool:
    journal = context.history.run.journal
    if not context.history.undoes or any(journal.has("writing", s) for s in _PAST_RETURN):
        return False
    alive = {track.id for track in list_tracks(context.client) if not track.deleting}
    return alive.issuperset(removed_tracks(context.plan))
