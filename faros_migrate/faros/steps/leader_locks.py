"""The leader locks of a stopped Faros. The next one would wait 15 s for a holder that is gone."""

import json
import time
from collections.abc import Collection
from dataclasses import dataclass

from faros_migrate.engine.progress import with_caveat
from faros_migrate.engine.writes import Write, patch
from faros_migrate.faros.controllers import Controller, lease_of
from faros_migrate.faros.plan import controllers_of
from faros_migrate.faros.planned_controllers import live_controllers
from faros_migrate.runs.context import Context, View
from namespacecheck.errors import Problem
from namespacecheck.kube.errors import ApiError, Forbidden, Unauthorized, Unavailable
from namespacecheck.kube.resource import CONFIG_MAP
from namespacecheck.objects import ObjectId
from namespacecheck.text import excerpt, some

ANNOTATION = "control-plane.alpha.kubernetes.io/leader"
_SILENT_SECONDS = 4.0
"""A live holder renews its lock every 2 s."""
_SECONDS_BETWEEN_LOOKS = 0.25
_DEFAULT_NAME = "controller-leader-election-helper"
_WAITS = "so the next Faros waits about 15 s for it"


@dataclass
class LeaderLock:
    id: ObjectId
    version: str
    record: str

    @property
    def holder(self) -> str:
        """A pod's name and a random suffix."""
        try:
            return excerpt(json.loads(self.record)["holderIdentity"])
        except (ValueError, KeyError, TypeError):
            return "an unknown holder"

    def removal(self) -> Write:
        changes = {"metadata": {"annotations": {ANNOTATION: None}}}
        return patch(CONFIG_MAP, self.id, self.version, changes, "remove the stopped Faros's leader lock")


@dataclass
class LeftInPlace:
    """The locks that a new Faros has to wait out."""

    locks: list[LeaderLock]

    def not_taken_over(self, view: View) -> list[ObjectId]:
        now = ((lock, _read(view, lock.id.namespace, lock.id.name)) for lock in self.locks)
        self.locks = [lock for lock, present in now if present and present.record == lock.record]
        return [lock.id for lock in self.locks]


def held_by(view: View, stopped: Collection[str]) -> list[LeaderLock]:
    """The locks of these controllers, less those that one which keeps running shares."""
    live = {planned.key: controller for planned, controller in live_controllers(view)}
    ours, shared = set(), set()
    for planned in controllers_of(view.plan):
        controller = live.get(planned.key) or Controller(planned.manifest or {}, planned.container)
        if planned.key in live and planned.key not in stopped:
            shared.add(controller.lease)
        elif controller.body:
            ours |= {controller.lease, lease_of(planned.after, controller.environment, planned.namespace)}
    places = sorted({(lease[0], lease[1] or _DEFAULT_NAME) for lease in ours - shared if lease})
    return [lock for lock in view.client.each(lambda place: _read(view, *place), places) if lock]


class Vigil:
    """Begins once no pod is left, so that other work can be done while the locks stay silent."""

    def __init__(self, context: Context, stopped: Collection[str]) -> None:
        self._context = context
        self._unseen = ""
        try:
            self._locks = held_by(context, stopped)
        except Forbidden as error:
            self._locks, self._unseen = [], f". The leader lock cannot be read, {_WAITS}. {error}"
        self._ends = time.monotonic() + _SILENT_SECONDS

    def remove_silent_locks(self, outcome: str) -> str:
        """Adds to the step's `outcome`. Raises if one is renewed."""
        context = self._context
        while self._locks:
            is_last_look = time.monotonic() >= self._ends
            self._look()
            if is_last_look:
                break
            context.progress.wait(f"the leader lock to stay unrenewed for {_SILENT_SECONDS:g} s")
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        names = some(lock.id.path for lock in self._locks)
        if not names:
            return with_caveat(outcome, self._unseen)

        def removals() -> list[Write]:
            self._look()
            return [lock.removal() for lock in self._locks]

        try:
            context.converge(removals)
        except (Unavailable, Unauthorized):
            raise
        except ApiError as error:
            self._look()
            context.pass_on(LeftInPlace(self._locks))
            why = "You may not patch it" if isinstance(error, Forbidden) else str(error).removesuffix(".")
            return with_caveat(outcome, f". The leader lock in ConfigMap {names} stays, {_WAITS}. {why}")
        return f"{outcome}, and the leader lock in ConfigMap {names} is removed"

    def _look(self) -> None:
        """Keeps the locks that are as they were. Anything else in their ConfigMaps may change."""
        context = self._context
        present = context.client.each(
            lambda lock: _read(context, lock.id.namespace, lock.id.name), self._locks
        )
        pairs = [(was, now) for was, now in zip(self._locks, present, strict=True) if now]
        renewed = [now for was, now in pairs if now.record != was.record]
        if renewed and "other-faros" not in context.accepted:
            raise Problem(
                f"No Faros pod is left, but the leader lock in {renewed[0].id} is still being renewed, "
                f"by {renewed[0].holder}.",
                "That is a Faros that this run cannot see: on a lost node, or outside the cluster.",
                "It could own stripped objects again, so the run stops before the strip. Stop that Faros.",
                "If it serves none of these tracks, add --accept other-faros",
            )
        self._locks = [now for was, now in pairs if now.record == was.record]


def _read(view: View, namespace: str, name: str) -> LeaderLock | None:
    """By a list, since the role may list every kind but get few."""
    named = {"fieldSelector": f"metadata.name={name}"}
    for body in view.client.bodies(CONFIG_MAP, namespace=namespace, query=named, metadata_only=True):
        if record := (body["metadata"].get("annotations") or {}).get(ANNOTATION):
            return LeaderLock(ObjectId.of(body), body["metadata"]["resourceVersion"], record)
    return None
