"""Waits until Faros repairs drift again.

After a start it works through every tracked object, in one queue, and repairs none before its turn. A tracked
object whose conditions are removed joins that queue, and has them again once all before it are done.
"""

import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from faros_migrate.engine.progress import Caveat, with_caveat
from faros_migrate.engine.waiting import Stalled, wait_until_none
from faros_migrate.engine.writes import Write
from faros_migrate.faros import tracks
from faros_migrate.faros.controllers import Duties
from faros_migrate.faros.steps import statuses
from faros_migrate.runs.context import Context, View
from namespacecheck import faros
from namespacecheck.errors import Problem
from namespacecheck.kube.errors import ApiError, NotFound, Unauthorized, Unavailable
from namespacecheck.objects import Obj, ObjectId
from namespacecheck.text import count

_LEAST_ROUNDS = 2
"""In the first, the marker may have been in the queue already, anywhere."""
_MOST_ROUNDS = 5
_PROMPT_SECONDS = 2.0
"""Work adds to the queue, so it counts as empty only when a marker gets through this quickly."""
_SLOWEST_RECONCILES_A_SECOND = 2


def choose_markers(processes: Iterable[Duties], owned: list[tuple[ObjectId, ObjectId]]) -> list[ObjectId]:
    """One tracked object that each Faros reconciles. `owned` pairs each with its track."""

    def preference(obj: ObjectId) -> tuple[bool, bool, ObjectId]:
        # A marker is read whole, so a Secret's is the last resort.
        return obj.name.startswith("secret-"), not obj.name.startswith("configmap-"), obj

    choices = (
        min(
            (obj for obj, track in owned if duties.reconciles(track, obj.namespace)),
            key=preference,
            default=None,
        )
        for duties in processes
    )
    return sorted({marker for marker in choices if marker})


def marking(marker: ObjectId) -> Write:
    purpose = "remove its conditions, which Faros writes again once it has caught up"
    return Write("patch", faros.BY_KIND[marker.kind], marker, {"status": {"conditions": None}}, purpose)


def await_caught_up(context: Context, markers: list[ObjectId], backlog: int, outcome: str) -> str:
    """Adds to the step's `outcome`. Every object is safe by now, so this never fails a run."""
    if not markers:
        return outcome
    before = [obj for obj in _read(context, markers) if tracks.was_reconciled(obj)]
    statuses.save(context, before)
    began = time.monotonic()
    try:
        for number in range(1, _MOST_ROUNDS + 1):
            if _send_through(context, markers, backlog) < _PROMPT_SECONDS and number >= _LEAST_ROUNDS:
                break
    except (Unavailable, Unauthorized):
        raise
    except (Stalled, ApiError) as problem:
        saved = {obj.id: statuses.without_quotations(obj) for obj in before}
        with suppress(Problem):
            context.converge(
                lambda: [
                    statuses.restoration(obj, saved[obj.id]) for obj in _unanswered(context, list(saved))
                ]
            )
        doubt = f". Faros was not seen to catch up, so it may not repair drift yet. {problem}"
        return with_caveat(outcome, doubt.removesuffix("."))
    context.note(caughtUp=True)
    caught_up = f"{outcome}, and Faros caught up {time.monotonic() - began:.1f} s later"
    return Caveat(caught_up) if isinstance(outcome, Caveat) else caught_up


def _send_through(context: Context, markers: list[ObjectId], backlog: int) -> float:
    """Returns how many seconds that took."""

    def mark(marker: ObjectId) -> None:
        with suppress(NotFound):
            marking(marker).send(context.client)

    began = time.monotonic()
    context.announce()
    context.client.each(mark, markers)
    wait_until_none(
        lambda: [str(obj.id) for obj in _unanswered(context, markers)],
        # A queue shows no progress from outside, so its length is allowed for.
        context.timeout + backlog / _SLOWEST_RECONCILES_A_SECOND,
        f"Faros to work through its backlog of up to {count(backlog, 'object')}",
        progress=context.progress,
    )
    return time.monotonic() - began


def _unanswered(view: View, markers: list[ObjectId]) -> list[Obj]:
    return [obj for obj in _read(view, markers) if not tracks.was_reconciled(obj)]


def _read(view: View, markers: list[ObjectId]) -> list[Obj]:
    """Those that git has not deleted meanwhile."""
    found = view.client.each(partial(_read_one, view), markers)
    return [obj for obj in found if obj and not obj.deleting]


def _read_one(view: View, marker: ObjectId) -> Obj | None:
    """By a list, since the role may list tracked objects but not get them."""
    resource = faros.BY_KIND[marker.kind]
    query = {"fieldSelector": f"metadata.name={marker.name}", "limit": 2}
    page = view.client.read(resource.path(marker.namespace), f"list {resource}", query=query)
    return next(map(faros.reduce_whole, page.get("items") or ()), None)
