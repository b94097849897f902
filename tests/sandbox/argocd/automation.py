"""Decides whether an Application syncs by itself, and when a sync that failed is tried again."""

from datetime import UTC, datetime
from typing import NamedTuple

from ..flux.controller import seconds
from .objects import automation_of, is_being_deleted, policy_of


class Decision(NamedTuple):
    operation: dict | None = None
    error: str | None = None
    wait: float = 0


def decide(app, comparison):
    automated, entries = automation_of(app), comparison.entries()
    if automated is None or "operation" in app or is_being_deleted(app) or comparison.status != "OutOfSync":
        return Decision()
    differing = [entry for entry in entries if entry.get("status") != "Synced"]
    if not automated.get("prune") and all("requiresPruning" in entry for entry in differing):
        return Decision()
    wanted = {"revision": comparison.revision, "source": app["spec"]["source"]}
    sync = wanted | {"prune": automated.get("prune"), "syncOptions": policy_of(app).get("syncOptions")}
    last = app.get("status", {}).get("operationState")
    if last and all(last.get("syncResult", wanted).get(key) == value for key, value in wanted.items()):
        if last["phase"] != "Succeeded":
            return Decision(error=f"Failed last sync attempt to [{comparison.revision}]: {last['message']}")
        if not automated.get("selfHeal"):
            return Decision()
        heals = last["operation"]["sync"].get("autoHealAttemptsCount", 0)
        if heals and (wait := min(2 * 3 ** (heals - 1), 300) - _age(last["finishedAt"])) > 0:
            return Decision(wait=wait)
        sync["autoHealAttemptsCount"] = heals + 1
        sync["resources"] = [
            {key: entry[key] for key in ("group", "kind", "name") if key in entry} for entry in differing
        ]
    wipes_out = all("requiresPruning" in entry for entry in entries)
    if automated.get("prune") and wipes_out and not automated.get("allowEmpty"):
        why = "auto-sync will wipe out all resources"
        return Decision(error=f"Skipping sync attempt to [{comparison.revision}]: {why}")
    retry = policy_of(app).get("retry", {"limit": 5})
    return Decision(
        {
            "sync": {key: value for key, value in sync.items() if value},
            "initiatedBy": {"automated": True},
            "retry": {key: value for key, value in retry.items() if value},
        }
    )


def awaits_retry(state):
    return state.get("phase") == "Running" and "finishedAt" in state


def seconds_to_retry(state):
    backoff = state["operation"].get("retry", {}).get("backoff", {})
    pause = _duration(backoff.get("duration", "5s")) * backoff.get("factor", 2) ** state["retryCount"]
    return min(pause, _duration(backoff.get("maxDuration", "3m"))) - _age(state["finishedAt"])


def _duration(text):
    return int(text) if text.isdigit() else seconds(text)


def _age(timestamp):
    return (datetime.now(UTC) - datetime.fromisoformat(timestamp)).total_seconds()
