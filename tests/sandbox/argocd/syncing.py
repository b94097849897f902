"""One attempt at a sync: its phases and waves in order, and in each the pruning before the applying."""

import time
from itertools import groupby
from typing import NamedTuple

from .. import manifests
from ..flux.controller import path_of
from .applying import Refused
from .objects import (
    CONTROLLER,
    CRD,
    PHASES,
    SYNC_OPTIONS,
    delete_policies,
    is_being_deleted,
    is_healthy,
    is_hook,
    is_skipped,
    listed,
    name_of,
    option,
    phases_of,
    reference_to,
    wave_of,
)

_HOOK_FINALIZER = "argocd.argoproj.io/hook-finalizer"
_WORKLOADS = "apps", "batch"


class _Task(NamedTuple):
    phase: str
    wave: int
    target: dict | None
    live: dict | None

    @property
    def step(self):
        return PHASES.index(self.phase), self.wave


class Sync:
    """run() yields a message whenever it has to wait, and returns the phase and message at its end."""

    def __init__(self, api, live, applier, app, request, comparison):
        self.results = []
        self._api, self._live, self._applier = api, live, applier
        self._app, self._request, self._comparison = app, request, comparison
        # Those of the Application count only as far as whoever asked for the sync has copied them.
        self._options = request.get("syncOptions", [])

    def run(self):
        shared = [message for kind, message in self._comparison.conditions if kind == "SharedResourceWarning"]
        if shared and "FailOnSharedResource=true" in self._options:
            return "Failed", f"Shared resource found: {min(shared)}"
        if self._comparison.error:
            return "Error", f"ComparisonError: {self._comparison.error}"
        if "CreateNamespace=true" in self._options:
            self._api.ensure(manifests.namespace(self._app["spec"]["destination"]["namespace"]))
        tasks = sorted(self._tasks(), key=lambda task: task.step)
        steps = [list(step) for _, step in groupby(tasks, lambda task: task.step)]
        waits = True
        for step in steps:
            hooks = [task for task in step if task.target and is_hook(task.target)]
            yield from self._make_room(hooks)
            self._prune([task for task in step if not task.target])
            if errors := self._apply([task for task in step if task.target]):
                self._release(hooks)
                return "Failed", f"one or more objects failed to apply, reason: {','.join(errors)}"
            if waits := bool(hooks) or step is not steps[-1]:
                yield from self._await_health(step)
                self._release(hooks)
        for task in tasks:
            if task.target and is_hook(task.target) and "HookSucceeded" in delete_policies(task.target):
                self._live.delete(task.target, "Background")
        return "Succeeded", f"successfully synced ({'no more tasks' if waits else 'all tasks run'})"

    def terminate(self):
        self._release(task for task in self._tasks() if task.target and is_hook(task.target))

    def _tasks(self):
        only = self._request.get("resources", ())
        resources = [each for each in self._comparison.resources if not only or _is_among(each.obj, only)]
        last = max((wave_of(each.obj) for each in resources), default=0) + 1
        for each in resources:
            if each.is_copy or is_hook(each.obj) or is_skipped(each.obj):
                continue
            if each.differs or "ApplyOutOfSyncOnly=true" not in self._options:
                is_last = not each.target and option("PruneLast", each.live, self._options) == "true"
                yield _Task("Sync", last if is_last else wave_of(each.obj), each.target, each.live)
        if only or "apply" in self._request.get("syncStrategy", {}):
            return
        for hook in self._comparison.hooks:
            for phase in phases_of(hook).intersection(PHASES):
                metadata = dict(hook["metadata"])
                ending = f"{self._comparison.revision[:7]}-{phase.lower()}-{int(time.time())}"
                metadata.setdefault("name", f"{metadata.get('generateName')}{ending}")
                metadata["finalizers"] = [*metadata.get("finalizers", ()), _HOOK_FINALIZER]
                yield _Task(phase, wave_of(hook), hook | {"metadata": metadata}, None)

    def _make_room(self, hooks):
        self._release(hooks)
        for task in hooks:
            if "BeforeHookCreation" in delete_policies(task.target):
                self._live.delete(task.target, "Foreground")
                while self._live.get(task.target):
                    yield f"waiting for deletion of hook {_title(task.target)}"

    def _release(self, hooks):
        for live in filter(None, (self._live.get(task.target) for task in hooks)):
            if _HOOK_FINALIZER in (finalizers := live["metadata"].get("finalizers", [])):
                patch = {"metadata": {"finalizers": [name for name in finalizers if name != _HOOK_FINALIZER]}}
                self._api.request("PATCH", f"{path_of(self._api, live)}?fieldManager={CONTROLLER}", patch)

    def _prune(self, tasks):
        for task in tasks:
            if not self._request.get("prune"):
                self._record(task, "PruneSkipped", "Succeeded", "ignored (requires pruning)")
            elif option("Prune", task.live, self._options) == "false":
                self._record(task, "PruneSkipped", "Succeeded", "ignored (no prune)")
            else:
                asked = [each for each in self._options if each.startswith("PrunePropagationPolicy=")]
                self._live.delete(task.live, asked[0].partition("=")[2].title() if asked else "Foreground")
                self._record(task, "Pruned", "Succeeded", "pruned")

    def _apply(self, tasks):
        """Returns the errors."""
        errors = []
        for (_, replace, server_side, force), group in groupby(sorted(tasks, key=self._manner), self._manner):
            alike = list(group)
            if replace:
                said = [self._applier.replace(task.target, task.live, force) for task in alike]
            else:
                said = self._applier.apply([(task.target, task.live) for task in alike], server_side, force)
            for task, message in zip(alike, said, strict=True):
                if isinstance(message, Refused):
                    errors.append(str(message))
                    self._record(task, "SyncFailed", "Failed", str(message))
                else:
                    self._record(task, "Synced", "Running", message)
        return errors

    def _manner(self, task):
        """Whether it can wait for the definitions, and how it is written. A live option counts for some."""
        own = listed(task.target, SYNC_OPTIONS)
        anyones = {*own, *listed(task.live or task.target, SYNC_OPTIONS)}
        strategies = self._request.get("syncStrategy", {}).values()
        return (
            task.target["kind"] not in (CRD, "Namespace"),
            "Replace=true" in (*anyones, *self._options),
            "ServerSideApply=true" in (*own, *self._options) and "ServerSideApply=false" not in own,
            "Force=true" in anyones or any(strategy.get("force") for strategy in strategies),
        )

    def _await_health(self, step):
        for task in step:
            while task.target and (live := self._live.get(task.target)) and not is_healthy(live):
                what = "completion of hook" if is_hook(live) else "healthy state of"
                yield f"waiting for {what} {_title(live)}"
            while not task.target and (live := self._live.get(task.live)) and is_being_deleted(live):
                yield f"waiting for deletion of {_title(live)}"
        for result in self.results:
            result["hookPhase"] = "Succeeded"
            if "hookType" in result and "images" not in result:
                result["message"] = f"{result['name']} created"

    def _record(self, task, status, phase, message):
        obj = task.target or task.live
        result = {"status": status, "hookPhase": phase, "syncPhase": task.phase, "message": message}
        result |= reference_to(obj) | ({"hookType": task.phase} if is_hook(obj) else {})
        if task.target and not result["namespace"]:  # Even for a kind that has no namespace.
            result["namespace"] = self._app["spec"]["destination"].get("namespace", "")
        pod = obj.get("spec", {}).get("template", {}).get("spec", {}) if result["group"] in _WORKLOADS else {}
        if images := [container["image"] for container in pod.get("containers", ()) if "image" in container]:
            result["images"] = images
        self.results.append(result)


def _is_among(obj, selectors):
    group, kind, namespace, name = name_of(obj)
    return any(
        (each.get("group", ""), each["kind"], each["name"]) == (group, kind, name)
        and each.get("namespace", "") in ("", namespace)
        for each in selectors
    )


def _title(obj):
    group, kind, _, name = name_of(obj)
    return f"{group}/{kind}/{name}"
