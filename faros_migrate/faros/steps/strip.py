"""Removes the references that the plan covers, and nothing else, while Faros is down."""

import itertools
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial

import msgspec

from faros_migrate.engine.progress import Caveat
from faros_migrate.engine.writes import Write, patch
from faros_migrate.faros.cut import Cut
from faros_migrate.faros.notices import WRITE_REFUSED
from faros_migrate.faros.planned_controllers import live_controllers, signs_of_life
from faros_migrate.faros.steps.refusals import giving_up_if_refused, is_refusal
from faros_migrate.faros.steps.scale_down import ListedWhileDown
from faros_migrate.faros.tracked import list_tracked
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.permissions import Permission
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.step import Step
from namespacecheck import faros
from namespacecheck.errors import Problem
from namespacecheck.objects import Json, Obj, ObjectId, OwnerRef
from namespacecheck.text import count, some

_SECONDS_BETWEEN_LOOKS = 1.0


class Strip(Step, tag="strip", kw_only=True):
    cut: Cut
    staying_tracks: list[ObjectId] = msgspec.field(default_factory=list, name="sheltered")
    """References to these tracks go too, unless the old Faros, which writes them again, is running."""

    def permissions(self, plan: Plan, minor: int) -> Iterable[Permission]:
        # The OwnerReferencesPermissionEnforcement plugin asks for delete.
        return [Permission(verb, kind) for kind in faros.TRACKED for verb in ("patch", "delete")]

    def writes(self, view: View, tracked: list[Obj] | None = None) -> list[Write]:
        selected = _cut(self, view).select(list_tracked(view.client) if tracked is None else tracked)
        return [_removal(obj, refs) for obj, refs in selected]

    def run(self, context: Context) -> str:
        with_references = f"To start the old Faros with its references in place, add --accept {WRITE_REFUSED}"
        with giving_up_if_refused(context, *([] if self.cut.every else [with_references])):
            try:
                return _strip(self, context)
            except Problem as problem:
                if not (self.staying_tracks and is_refusal(problem) and _may_leave_references(context)):
                    raise
                _strip(Strip(summary=self.summary, cut=self.cut), context)
                return Caveat(f"the references to the GitTracks that stay are left in place. {problem}")


def _removal(obj: Obj, refs: set[OwnerRef]) -> Write:
    kept = msgspec.to_builtins([ref for ref in obj.owners if ref not in refs]) or None
    write = patch(
        faros.BY_KIND[obj.id.kind],
        obj.id,
        obj.resource_version,
        {"metadata": {"ownerReferences": kept}},
        f"remove the reference to {some(sorted(f'{ref.kind} {ref.name}' for ref in refs))}",
    )
    write.altered = partial(_put_back, refs)
    return write


def _put_back(refs: set[OwnerRef], stored: Json) -> str:
    owners = {owner["uid"] for owner in stored["metadata"].get("ownerReferences") or []}
    return "the owner reference is put back" if any(ref.uid in owners for ref in refs) else ""


def _cut(step: Strip, view: View) -> Cut:
    started = step.staying_tracks and any(
        live.setup.replicas and live.setup.program == planned.after.program and planned.replicas
        for planned, live in live_controllers(view)
    )
    return step.cut if started else Cut(step.cut.every + step.staying_tracks, step.cut.invalid)


def _may_leave_references(context: Context) -> bool:
    """Where no new Faros has run, the old one only goes on from where it was stopped."""
    undone = context.history.undone()
    return WRITE_REFUSED in context.accepted or not (undone and undone.run.journal.has("done", "start-faros"))


def _strip(step: Strip, context: Context) -> str:
    def look() -> list[Write]:
        listed = context.take(ListedWhileDown)
        return step.writes(context, listed.tracked if listed else None)

    stripped = converge_while_down(context, look, "stripped")
    return f"stripped {count(stripped, 'object')}" if stripped else "no such reference is left"


def converge_while_down(context: Context, find: Callable[[], list[Write]], verb: str) -> int:
    """Stops if Faros comes back."""
    guard, done, total = _Guard(context), itertools.count(1), 0

    def look() -> list[Write]:
        nonlocal total
        missing = find()
        total = total or len(missing)
        if total:
            guard.look()
        return missing

    def sent() -> None:
        context.progress.advance(verb, min(next(done), total), total)
        guard.look_if_due()

    return context.converge(look, sent)


class _Guard:
    """A Faros that comes back owns again what was stripped."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._due = 0.0
        self._looking = threading.Lock()
        self._signs: list[str] = []

    def look(self) -> None:
        self._signs = signs_of_life(self._context)
        self._due = time.monotonic() + _SECONDS_BETWEEN_LOOKS
        if self._signs:
            self._context.note(farosDown=False)
        self._stop_if_alive()

    def look_if_due(self) -> None:
        """For the workers: one of them looks, and the others carry on."""
        if not self._signs and time.monotonic() > self._due and self._looking.acquire(blocking=False):
            try:
                self.look()
            finally:
                self._looking.release()
        self._stop_if_alive()

    def _stop_if_alive(self) -> None:
        if self._signs:
            raise Problem(
                f"Faros came back during the strip: {some(self._signs)}.",
                "Nothing is lost. Stop whatever scaled it up.",
            )
