"""Waits until each tracked object has a track that a running Faros reconciles, and Faros has caught up."""

import time
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass

from faros_migrate.engine.journal import now
from faros_migrate.engine.progress import Caveat
from faros_migrate.engine.waiting import Stall
from faros_migrate.engine.writes import Write
from faros_migrate.faros import tracks
from faros_migrate.faros.controllers import duties_of
from faros_migrate.faros.edits import still_to_create, still_wanted
from faros_migrate.faros.journal import Adopted, tracks_that_left_git
from faros_migrate.faros.plan import KeyCopy, controllers_of, on_tracks, removed_tracks
from faros_migrate.faros.planned_controllers import live_controllers
from faros_migrate.faros.running import Running
from faros_migrate.faros.steps import catch_up, pause, statuses, stranded, unplanned_controllers
from faros_migrate.faros.steps.create_tracks import CreateTracks
from faros_migrate.faros.steps.leader_locks import LeftInPlace
from faros_migrate.faros.steps.restore_tracks import RestoreTracks
from faros_migrate.faros.steps.start_faros import cannot_run
from faros_migrate.faros.steps.strip import Strip
from faros_migrate.faros.survey import list_tracks
from faros_migrate.faros.tracked import TrackedView, list_tracked
from faros_migrate.runs.acceptance import not_let_go
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.permissions import Permission
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.step import Step
from namespacecheck import faros
from namespacecheck.errors import Problem
from namespacecheck.kube.errors import NotFound, Unavailable
from namespacecheck.objects import Json, Obj, ObjectId
from namespacecheck.text import count, some

_QUIET_SECONDS = 10.0
"""Faros retries what fails. Only after this long is a track's status taken to be its last word."""
_SECONDS_BETWEEN_POKES = 5.0
_FATAL = ("FilesFetched", "FilesParsed")
_SHOWN = 20


class AwaitAdoption(Step, tag="await-adoption", kw_only=True):
    proposed: list[Json] = []
    """GitTracks that the operator may apply. Without them, the step pauses."""
    keys: list[KeyCopy] = []
    strict: bool = True
    """Otherwise objects that nobody adopts are only reported."""

    def permissions(self, plan: Plan, minor: int) -> Iterable[Permission]:
        yield from (Permission("watch", kind) for kind in faros.TRACKED)
        yield from on_tracks((pin.object for pin in plan.pins if faros.is_track(pin.object)), "patch")

    def writes(self, view: View) -> list[Write]:
        coming = _tracks_to_come(view)
        return _pokes(view, coming, clearing=coming)

    def optional_writes(self, view: View) -> list[Write]:
        processes = [
            duties_of(planned.after, {}) for planned in controllers_of(view.plan) if planned.replicas
        ]
        going = {track.uid for track in removed_tracks(view.plan)}
        # One track of each kind in a namespace stands for all, since Faros's duties go by no more than that.
        homes = {track.namespace: track for track in _tracks_to_come(view) if track.uid not in going}
        owned = [
            (obj.id, homes[home])
            for obj in list_tracked(view.client)
            for home in (homes if not all(duties.modern for duties in processes) else ("", obj.id.namespace))
            if home in homes
        ]
        return list(map(catch_up.marking, catch_up.choose_markers(processes, owned)))

    def run(self, context: Context) -> str:
        if not any(planned.replicas for planned in controllers_of(context.plan)):
            return "no Faros is to run"
        try:
            state, outcome = self._await_owners(context)
        except Problem as problem:
            if not isinstance(problem, Unavailable):
                statuses.restore(context)
            raise
        context.note(adopted=True)
        markers = catch_up.choose_markers(state.running.at_work, state.owned)
        return catch_up.await_caught_up(context, markers, len(state.owned), outcome)

    def _await_owners(self, context: Context) -> "tuple[_Adoption, str]":
        client = context.client
        planned = {live.id.uid: live for _, live in live_controllers(context)}
        controllers = [*planned.values(), *unplanned_controllers.find(context)]
        _have_reconciled(context, Running(client, controllers))
        locks = context.take(LeftInPlace) or LeftInPlace([])
        view, stall, let_go = TrackedView(client), Stall(), context.history.stranded
        poked = time.monotonic()
        while True:
            running = Running(client, controllers)
            state = _Adoption(self, context, list_tracks(client), running, view, let_go)
            if trouble := next((why for who, why in running.troubles.items() if who.uid in planned), None):
                context.note(farosDown=True)
                raise cannot_run(trouble)
            _refuse_if_owned_again(context, list(view.objects.values()))
            state.show_progress(locks.not_taken_over(context))
            quiet = stall.observe(state.remaining)
            if state.erring and time.monotonic() - poked > _SECONDS_BETWEEN_POKES:
                _poke(context, list(state.erring))
                poked = time.monotonic()
            if view.missed_changes and (quiet > 1 or not state.waiting):
                view.relist()
            elif outcome := state.conclude(quiet):
                return state, outcome
            elif state.waiting:
                view.follow(1)
            else:
                time.sleep(0.1)


def _tracks_to_come(view: View) -> list[ObjectId]:
    """For a dry run: the tracks as the earlier steps will have left them."""
    created = [
        ObjectId.of(manifest)
        for earlier in (view.plan.step(CreateTracks), view.plan.step(RestoreTracks))
        for manifest in (earlier.manifests if earlier else [])
    ]
    return [track.id for track in list_tracks(view.client)] + created


def _have_reconciled(context: Context, running: Running) -> None:
    """Removes the status of each track that is served, so that the next one is this Faros's own."""
    live = [track for track in list_tracks(context.client) if not track.deleting]
    served = [track for track in live if running.serves(track.id)]
    statuses.save(context, served)
    _poke(context, [track.id for track in live], {track.id for track in served})


def _refuse_if_owned_again(view: View, tracked: list[Obj]) -> None:
    """An old Faros may have come and gone since the strip. What it owns again is not stranded."""
    strip = view.plan.step(Strip)
    if strip and (owned := strip.cut.select(tracked)):
        raise Problem(
            f"Faros came back after the strip, and owns again {some(sorted(obj.id for obj, _ in owned))}.",
            "Nothing is lost, and a resume strips them again. First stop whatever ran that Faros.",
        )


def _failure(what: str, causes: dict[ObjectId, str], *hints: str) -> Problem:
    return Problem(
        f"Faros cannot {what} of {some(causes)}.",
        *(f"  {track}: {why}" for track, why in list(causes.items())[:_SHOWN]),
        *hints,
        "Nothing was deleted. Mend that, or go on regardless with --accept unhealthy-track",
    )


def _poke(context: Context, candidates: list[ObjectId], clearing: Collection[ObjectId] = ()) -> None:
    for poke in _pokes(context, candidates, clearing):
        context.announce()
        with suppress(NotFound):
            poke.send(context.client)


def _pokes(view: View, candidates: list[ObjectId], clearing: Collection[ObjectId]) -> list[Write]:
    going, cleared = {track.uid for track in removed_tracks(view.plan)}, set(clearing)
    staying = {(track.kind, track.path): track for track in candidates if track.uid not in going}
    annotation: Json = {"metadata": {"annotations": {faros.RECONCILE_AT: now()}}}

    def poke(track: ObjectId) -> Write:
        changes, purpose = annotation, "annotate, so that Faros looks at once"
        if track in cleared:
            changes, purpose = changes | {"status": None}, f"{purpose}, and remove the status for it to renew"
        return Write("patch", faros.BY_KIND[track.kind], track, changes, purpose)

    return list(map(poke, staying.values()))


@dataclass
class _Adoption:
    """How far Faros has come, at one moment."""

    step: AwaitAdoption
    context: Context
    tracks: list[Obj]
    running: Running
    view: TrackedView
    let_go: set[str]

    def __post_init__(self) -> None:
        accepted = self.context.accepted
        live = {track.id.uid: track.id for track in self.tracks if not track.deleting}
        served = [track for track in self.tracks if not track.deleting and self.running.serves(track.id)]
        any_track_will_do = "unserved-track" in accepted or not self.step.strict
        owned: Counter[str] = Counter()
        self.waiting: list[Obj] = []
        self.owned: list[tuple[ObjectId, ObjectId]] = []
        for obj in self.view.objects.values():
            owners = [live[ref.uid] for ref in obj.owners if ref.uid in live]
            owned.update(owner.uid for owner in owners)
            self.owned += [(obj.id, owner) for owner in owners if not obj.deleting]
            adopted = any(any_track_will_do or self.running.reconciles(o, obj.id.namespace) for o in owners)
            if not (adopted or obj.deleting or obj.id.uid in self.let_go):
                self.waiting.append(obj)
        self.unread = [track.id for track in served if not tracks.was_reconciled(track)]
        heeded = served if "unhealthy-track" not in accepted else []
        failures = [(t.id, name, why) for t in heeded for name, why in tracks.failing(t).items()]
        self.broken = {track: why for track, name, why in failures if name in _FATAL}
        # Faros retries these. For half a minute after a CRD is installed, an admission plugin may refuse it.
        self.erring = {track: why for track, name, why in failures if name not in _FATAL and self.step.strict}
        self.remaining = len(self.waiting) + len(self.unread) + len(self.broken) + len(self.erring)
        # A status that counts more than the track owns is newer than what has been seen of its objects.
        self.settled = not self.unread and all(
            owned[track.id.uid] >= (tracks.status_of(track).get("objectsApplied") or 0) for track in served
        )
        # In a rollback that may hold of an old status. Nothing was owned, so an owner shows Faros at work.
        self.settled &= self.step.strict or any(owned[track.id.uid] for track in served)

    def show_progress(self, locks: list[ObjectId]) -> None:
        total, progress = len(self.view.objects), self.context.progress
        self.context.pass_on(Adopted(total - len(self.waiting), total))
        progress.advance("owned", total - len(self.waiting), total)
        if locks:
            progress.wait(f"Faros to wait out the old leader lock in {some(locks, 1)}")
        elif failing := self.broken | self.erring:
            progress.wait(f"Faros to retry {some(failing, 1)}")
        elif self.unread:
            progress.wait(f"Faros to reconcile {some(self.unread, 1)}")
        elif self.waiting:
            progress.wait(f"a track to adopt {self.waiting[0].id}")

    def conclude(self, quiet: float) -> str | None:
        """The step's outcome, or None to go on waiting."""
        timeout = self.context.timeout
        long_quiet, timed_out = quiet > min(_QUIET_SECONDS, timeout), quiet > timeout
        if not self.remaining:
            return f"{count(len(self.view.objects) - self._still_let_go(), 'object')} owned"
        if self.broken and long_quiet:
            raise _failure("read the files", self.broken, *pause.missing_keys(self.step.keys, self.context))
        if self.erring and timed_out:
            raise _failure("apply the objects", self.erring)
        if (self.unread or not self.running) and timed_out:
            raise Problem(
                f"No progress in {timeout:g} s: Faros has not reconciled {some(self.unread) or 'any track'}.",
                "Look at its logs: it may lack permissions, or be waiting for a leader-election lease.",
            )
        if self.broken or self.erring or not (self.settled or timed_out):
            return None
        plan, left_git = self.context.plan, tracks_that_left_git(self.context.history)
        proposed = still_to_create(still_wanted(self.step.proposed, plan, left_git), plan, self.tracks)
        expected = {ObjectId.of(manifest).namespace for manifest in proposed}
        listed = [obj for obj in self.waiting if obj.id.namespace in expected]
        # After a pause the operator may have moved files, which Faros has yet to fetch.
        paused_before = self.context.history.run.journal.has("paused")
        first_pause = len(listed) == len(self.waiting) and not paused_before
        unaccepted = not_let_go(self.context.history, self.context.invocation, [obj.id for obj in listed])
        if listed and (first_pause or long_quiet) and (unaccepted or not paused_before):
            raise pause.for_gittracks(self.step.keys, self.context, proposed, listed)
        return self._strand() if long_quiet else None

    def _still_let_go(self) -> int:
        objects = self.view.objects
        return sum(not any(map(faros.is_track, objects[uid].owners)) for uid in self.let_go if uid in objects)

    def _strand(self) -> str:
        context, waiting = self.context, sorted(obj.id for obj in self.waiting)
        summary = f"{count(len(waiting), 'object')} stranded: {some(waiting)}"
        if not self.step.strict and self.settled:
            return Caveat(f"{summary}. Nothing was deleted")
        unaccepted = not_let_go(context.history, context.invocation, waiting)
        gone = stranded.gone_from_git(context, waiting, self.tracks, self.running)
        context.note(waiting=waiting)
        if unaccepted:
            raise stranded.refusal(context, waiting, gone, self.running)
        context.note(stranded=[obj.uid for obj in waiting])
        for line in stranded.how_to_delete(context, gone) if gone else []:
            context.progress.note(line)
        return Caveat(summary)
