"""Runs the `operation` of an Application, and keeps status.operationState and status.history."""

import copy
from datetime import UTC, datetime, timedelta

from ..flux.controller import now
from .automation import awaits_retry, seconds_to_retry
from .patches import merged
from .syncing import Sync

_POLL = 0.1


class Operations:
    """`write(app, new)` stores what differs between the two, and returns the Application as it then is."""

    def __init__(self, api, live, applier, comparer, write):
        self._parts, self._comparer, self._write = (api, live, applier), comparer, write
        self._running = {}

    def advance(self, app):
        """Returns the seconds until there is more to do, or None once the operation has ended."""
        uid, state = app["metadata"]["uid"], copy.deepcopy(app.get("status", {}).get("operationState", {}))
        if state.get("phase") == "Terminating":
            if uid in self._running:
                self._running.pop(uid)[0].terminate()
            return self._end(app, state | {"phase": "Failed", "message": "Operation terminated"})
        if awaits_retry(state):
            if (pause := seconds_to_retry(state)) > 0:
                return pause
            del state["finishedAt"]
            state["message"] = f"Retrying operation. Attempt #{state['retryCount']}"
        elif state.get("phase") != "Running":
            operation = {"initiatedBy": {}, "retry": {}} | app["operation"]
            state = {"operation": operation, "phase": "Running", "startedAt": now()}
        if uid not in self._running:
            app = self._store(app, state)
        # It is out of the table while it runs, so that a failed request starts the attempt afresh.
        sync, steps = self._running.pop(uid, None) or self._begin(app, state)
        try:
            state["message"] = next(steps)
            self._running[uid] = sync, steps
        except StopIteration as end:
            state["phase"], state["message"] = end.value
        state["syncResult"] |= {"resources": copy.deepcopy(sync.results)} if sync.results else {}
        if state["phase"] != "Running":
            return self._retry_or_end(app, state)
        self._store(app, state)
        return _POLL

    def _begin(self, app, state):
        request = state["operation"].get("sync", {})
        source = request.get("source") or app["spec"]["source"]
        comparison = self._comparer.compare(app, source, request.get("revision", ""), ask_git=True)
        state["syncResult"] = {"revision": comparison.revision, "source": source}
        sync = Sync(*self._parts, app, request, comparison)
        return sync, sync.run()

    def _retry_or_end(self, app, state):
        retries, limit = state.get("retryCount", 0), state["operation"]["retry"].get("limit", 0)
        if state["phase"] == "Succeeded" or 0 <= limit <= retries:
            return self._end(app, state)
        state |= {"phase": "Running", "finishedAt": now(), "retryCount": retries + 1}
        pause = seconds_to_retry(state)
        moment = datetime.now(UTC) + timedelta(seconds=pause)
        state["message"] += f". Retrying attempt #{retries + 1} at {moment:%-I:%M%p}."
        self._store(app, state)
        return max(pause, _POLL)

    def _end(self, app, state):
        history = app["status"].get("history", [])
        if state["phase"] != "Succeeded" and state.get("retryCount"):
            state["message"] += f" (retried {state['retryCount']} times)."
        # A sync of some resources, as self-healing is, leaves no entry.
        if state["phase"] == "Succeeded" and not state["operation"]["sync"].get("resources"):
            entry = {key: state["syncResult"][key] for key in ("revision", "source")} | {
                "id": history[-1]["id"] + 1 if history else 0,
                "initiatedBy": state["operation"]["initiatedBy"],
                "deployStartedAt": state["startedAt"],
                "deployedAt": now(),
            }
            history = [*history, entry]
            history = history[max(len(history) - app["spec"].get("revisionHistoryLimit", 10), 0) :]
        status = app["status"] | {"operationState": _over_the_last(app, state | {"finishedAt": now()})}
        status |= {"history": history} if history or "history" in status else {}
        self._write(app, {key: app[key] for key in app.keys() - {"operation"}} | {"status": status})

    def _store(self, app, state):
        status = app.get("status", {}) | {"operationState": _over_the_last(app, state)}
        return self._write(app, app | {"status": status})


def _over_the_last(app, state):
    """Unless whoever wrote the operation cleared the last one's state, fields of that one show through."""
    last = app.get("status", {}).get("operationState", {})
    return merged({key: last[key] for key in last.keys() - {"finishedAt"}}, state)
