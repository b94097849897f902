"""What kustomize-controller does to an object.

Each sync tries a server-side apply as a dry run, makes the fields of certain managers its own, and then
applies, which removes those that git lacks. An object with no managers gets `before-first-apply` from the
first apply, so it loses its fields at the second sync. The reply to one dry run has all of these managers.
"""

import base64
import copy
from contextlib import suppress
from typing import Any

from faros_migrate.manifests import fields
from faros_migrate.manifests.managed_fields import without_managers
from faros_migrate.manifests.metadata import ObjectMeta, is_custom
from faros_migrate.tools import dry_runs
from faros_migrate.tools.dry_runs import DryRuns, Outcome, Refused, Unsupported
from faros_migrate.tools.flux.metadata import KUSTOMIZE, is_only_created, is_set, opt_out
from namespacecheck.objects import Json, group_of

MANAGER = "kustomize-controller"
_OUTDATED_MARKS = {
    "annotations": (f"{KUSTOMIZE}/checksum", "fluxcd.io/sync-checksum"),
    "labels": ("fluxcd.io/sync-gc-mark",),
}
_SENT_AS_WRITTEN = {
    ("rbac.authorization.k8s.io", "ClusterRole"),
    ("rbac.authorization.k8s.io", "Role"),
}


def preview(server: DryRuns, manifest: Json, labels: dict[str, str], *, forces: bool) -> Outcome:
    """For the Kustomization that has these labels. `forces` is whether its spec has force."""
    both = ObjectMeta.of(manifest), ObjectMeta.of(server.live)
    if is_only_created(both[0]) or any(map(opt_out, both)):
        return Outcome(server.live)
    if repeated := fields.repeated_env_names(manifest):
        return Outcome(faults=[f"the repeated env name {variable}" for variable in repeated])
    forced = forces or any(is_set(meta, "force", "enabled") for meta in both)
    try:
        synced = server.apply(fields.with_metadata(_as_sent(server, manifest), "labels", labels), MANAGER)
    except Unsupported:
        unknown = "It uses server-side apply, which this API server cannot do."
        return Outcome(unknown=unknown, remedy="Upgrade Kubernetes first.")
    except Refused as refusal:
        return Outcome(refusal=str(refusal), recreates=forced and refusal.invalid)
    if not any(is_set(meta, "ssa", "merge") for meta in both):
        try:
            synced = dry_runs.after_removals(server, synced, _cleaned_up(synced, manifest))
        except Refused as refusal:
            return _failed_clean_up(server.live, refusal, recreates=forced and refusal.invalid)
    return Outcome(fields.with_metadata(synced, "labels", {key: both[1].labels.get(key) for key in labels}))


def _as_sent(server: DryRuns, manifest: Json) -> Json:
    """Flux passes most built-in kinds through their Go types."""
    kind = group_of(manifest["apiVersion"]), manifest["kind"]
    if kind in _SENT_AS_WRITTEN or is_custom(manifest):
        return manifest
    sent = copy.deepcopy(manifest)
    texts = sent.get("stringData") if kind == ("", "Secret") else None
    if isinstance(texts, dict) and all(isinstance(text, str) for text in texts.values()):
        encoded = {key: base64.b64encode(text.encode()).decode() for key, text in texts.items()}
        sent["data"] = (sent.get("data") or {}) | encoded
        del sent["stringData"]
    try:
        with suppress(Refused):  # Whether Flux fails is for the apply to say.
            sent = fields.as_typed(sent, dry_runs.strategically_merged(server, sent))
    except Unsupported:
        return manifest  # A custom resource.
    if kind == ("", "Service"):
        for port in _ports(sent.get("spec")):
            # The type has no way to leave it out, and the server turns 0 into the port's own number.
            port.setdefault("targetPort", 0)
            port.setdefault("protocol", "TCP")
    _name_container_protocols(sent)
    return sent


def _ports(holder: Any) -> list[Json]:
    ports = holder.get("ports") if isinstance(holder, dict) else None
    return [port for port in ports if isinstance(port, dict)] if isinstance(ports, list) else []


def _name_container_protocols(value: Any) -> None:
    for port in _ports(value):
        if "containerPort" in port:
            port.setdefault("protocol", "TCP")
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            _name_container_protocols(child)


def _cleaned_up(applied: Json, manifest: Json) -> Json:
    pruned = without_managers(applied, _is_taken_over)
    for part, names in _OUTDATED_MARKS.items():
        in_git = manifest["metadata"].get(part) or {}
        pruned = fields.with_metadata(pruned, part, {name: in_git.get(name) for name in names})
    return pruned


def _is_taken_over(entry: Json) -> bool:
    """Not what went through a subresource, as the replicas from `kubectl scale` do."""
    manager = entry.get("manager") or ""
    updated = entry.get("operation") == "Update" and manager.startswith(("before-first-apply", MANAGER))
    return not entry.get("subresource") and (updated or manager.startswith("kubectl"))


def _failed_clean_up(live: Json, refusal: Refused, *, recreates: bool) -> Outcome:
    cause = (
        "Its first sync removes the fields that kubectl set and git lacks."
        if live["metadata"].get("managedFields")
        else "The object has no field managers, so the second sync removes every field that git lacks."
    )
    remedy = (
        f"Copy those fields from the cluster into the manifest, or annotate it {KUSTOMIZE}/ssa: merge, "
        "so that Flux leaves them."
    )
    return Outcome(refusal=f"{cause} {refusal}", recreates=recreates, remedy=remedy)
