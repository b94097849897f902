"""Imitates the application controller: when it compares an Application, and what it writes to its status."""

import threading
import time
from enum import IntEnum

from ..api import CONNECTION_ERRORS, ApiError
from ..flux.controller import now, path_of
from ..informer import Informer, Worker, key_of
from .applying import Applier, content
from .automation import decide
from .comparing import Comparer
from .deleting import Deleter, finalizers_for
from .live import Live
from .objects import (
    API_VERSION,
    CONTROLLER,
    HOME,
    REFRESH,
    annotations,
    automation_of,
    instance_of,
    is_being_deleted,
    is_healthy,
    normalised,
)
from .operations import Operations
from .patches import merge_patch
from .sources import Sources, Unreadable

_POLL = 0.1
_GRACE_SECONDS = 180
_OF_A_COMPARISON = "ComparisonError", "SharedResourceWarning", "ExcludedResourceWarning", "InvalidSpecError"


class Look(IntEnum):
    """With which revision a comparison is made."""

    NONE = 0
    SAME = 1
    """The one in the status."""
    CACHED = 2
    """The one at which the repo server last saw the branch."""
    GIT = 3


class ApplicationController:
    """It never polls git. Only a refresh, a sync by hand or a change of the source makes it ask."""

    def __init__(self, plane, repository_at, crashes):
        self._api = plane.api
        self._worker = Worker(self._reconcile, crashes)
        self._applications = Informer(self._api, "Application", self._changed, api_version=API_VERSION)
        self._live, applier = Live(self._api, self._object_changed), Applier(plane)
        self._comparer = Comparer(Sources(plane, repository_at, self._live), self._live, applier)
        self._operations = Operations(self._api, self._live, applier, self._comparer, self._write)
        self._deleter = Deleter(self._live, applier, self._comparer)
        self._requests, self._heals, self._failing_since = {}, {}, {}
        self._lock = threading.Lock()

    def start(self):
        for part in (self._live, self._worker, self._applications):
            part.start()

    def stop(self):
        for part in (self._applications, self._worker, self._live):
            part.stop()

    def is_idle(self):
        handled = self._worker.handled
        is_current = self._worker.idle and self._applications.is_current() and self._live.is_current()
        return is_current and self._worker.idle and self._worker.handled == handled

    def _remember(self, key, look):
        with self._lock:
            self._requests[key] = max(look, self._requests.get(key, Look.NONE))

    def _request(self, key, look):
        self._remember(key, look)
        self._worker.add(key)

    def _changed(self, old, new):
        if new:
            self._request(
                key_of(new), Look.CACHED if old and _automation(new) > _automation(old) else Look.NONE
            )

    def _object_changed(self, old, new):
        if old and new and _noticed(old) == _noticed(new):
            return
        holders = {self._live.tracking.holder(obj) for obj in (old, new) if obj}
        for key, app in list(self._applications.objects.items()):
            if instance_of(app) in holders:
                self._request(key, Look.SAME)

    def _reconcile(self, key):
        with self._lock:  # Before the read, or a request would be spent on a copy older than its cause.
            look = self._requests.pop(key, Look.NONE)
        try:
            if not (app := self._api.get("Application", key[1], key[0], API_VERSION)):
                return
            if look := self._look_for(app, look):
                app = self._refresh(app, look)
        except (ApiError, *CONNECTION_ERRORS):
            self._remember(key, look)  # The worker tries again.
            raise
        if "operation" in app:
            if pause := self._operations.advance(app):
                self._worker.add(key, after=pause)
            else:
                is_automated = app["operation"].get("initiatedBy", {}).get("automated")
                self._request(key, Look.CACHED if is_automated else Look.GIT)
        elif is_being_deleted(app):
            self._finalize(app)
        elif key in self._heals:
            self._worker.add(key, after=max(self._heals[key] - time.monotonic(), 0.01))

    def _look_for(self, app, look):
        key, compared = key_of(app), app.get("status", {}).get("sync", {}).get("comparedTo", {})
        if key in self._heals and self._heals[key] <= time.monotonic():
            del self._heals[key]
            look = max(look, Look.CACHED)
        if REFRESH in annotations(app) or compared.get("source") != normalised(app["spec"])["source"]:
            return Look.GIT
        if any(compared.get(part) != app["spec"].get(part) for part in ("destination", "ignoreDifferences")):
            return max(look, Look.CACHED)
        return look

    def _refresh(self, app, look):
        metadata = app["metadata"] | {"annotations": dict(annotations(app))}
        asked = metadata["annotations"].pop(REFRESH, None)
        new = app | {
            "metadata": metadata if asked else dict(app["metadata"]),
            "spec": normalised(app["spec"]),
        }
        status = new["status"] = dict(app.get("status", {}))
        if not self._api.get(
            "AppProject", project := app["spec"].get("project") or "default", HOME, API_VERSION
        ):
            message = f"Application referencing project {project} which does not exist"
            _set_conditions(status, ["InvalidSpecError"], [("InvalidSpecError", message)])
            status["sync"] = status.get("sync", {}) | {"status": "Unknown"}
            status["health"] = {"status": "Unknown"}
            return self._write(app, new)
        source = new["spec"]["source"]
        revision = (
            status["sync"].get("revision", "") if look is Look.SAME else source.get("targetRevision", "")
        )
        comparison = self._comparer.compare(
            new, source, revision, ask_git=look is Look.GIT, hard=asked == "hard"
        )
        if self._is_excused(app, comparison, look):
            return app
        decision = decide(new, comparison)
        if decision.wait:
            self._heals[key_of(app)] = time.monotonic() + decision.wait
        if decision.operation:
            self._start(app, decision.operation)
        errors = [("SyncError", decision.error)] if decision.error else []
        _set_conditions(status, [*_OF_A_COMPARISON, "SyncError"], comparison.conditions + errors)
        _report(status, new["spec"], comparison)
        if look >= Look.CACHED:
            status["reconciledAt"] = now()
        if not is_being_deleted(app) and (names := finalizers_for(app, comparison)) != _finalizers(app):
            new["metadata"]["finalizers"] = names
        return self._write(app, new)

    def _start(self, app, operation):
        """Like the real one, it does not look again whether automated sync is still on."""
        fresh = self._api.request("GET", path_of(self._api, app))
        if "operation" not in fresh:
            version = {"resourceVersion": fresh["metadata"]["resourceVersion"]}
            self._patch(
                app, {"metadata": version, "operation": operation, "status": {"operationState": None}}
            )

    def _is_excused(self, app, comparison, look):
        """For three minutes, an error that nobody asked about leaves the old status standing."""
        if not comparison.error:
            self._failing_since.pop(key_of(app), None)
            return False
        if look is Look.GIT:
            return False
        return (
            time.monotonic() - self._failing_since.setdefault(key_of(app), time.monotonic()) < _GRACE_SECONDS
        )

    def _finalize(self, app):
        try:
            name, is_done = self._deleter.advance(app)
        except Unreadable as error:
            status = dict(app.get("status", {}))
            _set_conditions(status, ["DeletionError"], [("DeletionError", str(error))])
            self._write(app, app | {"status": status})
            return
        if is_done:
            self._patch(
                app, {"metadata": {"finalizers": [each for each in _finalizers(app) if each != name]}}
            )
        elif name:
            self._worker.add(key_of(app), after=_POLL)

    def _write(self, app, new):
        patch = merge_patch(app, new)
        return self._patch(app, patch) if patch else app

    def _patch(self, app, patch):
        return self._api.request("PATCH", f"{path_of(self._api, app)}?fieldManager={CONTROLLER}", patch)


def _automation(app):
    automated = automation_of(app)
    return automated is not None, bool((automated or {}).get("selfHeal"))


def _noticed(obj):
    """What must change for an object to be compared again."""
    seen = content(obj)
    seen["metadata"]["annotations"].pop(REFRESH, None)
    return seen, obj["metadata"].get("ownerReferences"), is_healthy(obj)


def _finalizers(app):
    return app["metadata"].get("finalizers", [])


def _report(status, spec, comparison):
    compared = {part: spec[part] for part in ("source", "destination", "ignoreDifferences") if part in spec}
    status["sync"] = {"status": comparison.status, "revision": comparison.revision, "comparedTo": compared}
    if status.get("health", {}).get("status") != comparison.health:
        status["health"] = {"status": comparison.health, "lastTransitionTime": now()}
    status |= {"controllerNamespace": HOME, "resourceHealthSource": "appTree"}
    _set(status, "resources", comparison.entries())
    _set(status, "sourceType", comparison.source_type)


def _set_conditions(status, kinds, found):
    """Replaces the conditions of these kinds. One that says the same as before keeps its time."""
    old = {(each["type"], each["message"]): each for each in status.get("conditions", ())}
    conditions = {key: each for key, each in old.items() if key[0] not in kinds}
    for kind, message in found:
        new = {"type": kind, "message": message, "lastTransitionTime": now()}
        conditions[kind, message] = old.get((kind, message), new)
    _set(status, "conditions", [conditions[key] for key in sorted(conditions)])


def _set(status, field, value):
    if value:
        status[field] = value
    else:
        status.pop(field, None)
