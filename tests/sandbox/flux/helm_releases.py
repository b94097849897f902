"""Stands in for helm-controller. It decides what to do, and the real Helm does it."""

import hashlib
import json
from contextlib import suppress

import yaml

from ..api import ApiError
from ..informer import key_of
from .controller import (
    API_VERSIONS,
    Controller,
    Failed,
    artifact_of,
    condition,
    drop_conditions,
    fetch,
    inventory_of,
    seconds,
    server_side_apply,
    set_condition,
    source_of,
)
from .helm import MANAGER, Target
from .programs import documents
from .sources import chart_metadata
from .values import values_of

_FLAGS = {
    "disableHooks": "--no-hooks",
    "disableOpenAPIValidation": "--disable-openapi-validation",
    "disableSchemaValidation": "--skip-schema-validation",
    "createNamespace": "--create-namespace",
    "cleanupOnFail": "--cleanup-on-fail",
    "keepHistory": "--keep-history",
}
_AT_ONCE = 0.75


class HelmReleases(Controller):
    kind, source_kinds, manager = "HelmRelease", ("HelmChart",), MANAGER

    def __init__(self, api, crashes, storage, helm):
        super().__init__(api, crashes)
        self._storage = storage
        self._helm = helm

    def stop(self):
        self._helm.stop()
        super().stop()

    def reconcile(self, obj):
        status, generation = obj["status"], obj["metadata"]["generation"]
        drop_conditions(obj, "Stalled")
        set_condition(obj, "Reconciling", True, "Progressing", "Fulfilling prerequisites")
        archive = self._chart_archive(obj)
        chart, values = chart_metadata(archive), values_of(self.api, obj, self._helm.home)
        target = _target(obj)
        if (latest := _latest(obj)) and (_installed(obj), latest["chartName"]) != (target, chart["name"]):
            self._uninstall(obj)
            status["history"] = []
        attempt = {
            "lastAttemptedGeneration": generation,
            "lastAttemptedRevision": str(chart["version"]),
            "lastAttemptedConfigDigest": _values_digest(values),
        }
        if not attempt.items() <= status.items():
            for counter in ("failures", "installFailures", "upgradeFailures"):
                status.pop(counter, None)
        status |= attempt | {"storageNamespace": target.storage_namespace}
        done = set()
        while (action := self._next_action(obj, target)) not in (None, "stall"):
            if action in done:
                return _AT_ONCE
            done.add(action)
            if action == "unlock":
                self._helm.mark_failed(target, self._helm.records(target)[0])
            elif action in ("rollback", "uninstall"):
                self._remediate(obj, target, action)
            elif not self._release(obj, target, action, archive, values) and (retry := _retry(obj)):
                return seconds(retry.get("retryInterval", "5m"))
        self._conclude(obj, stalled=bool(action))
        return None

    def finalize(self, obj):
        if _latest(obj):
            self._uninstall(obj)
        if "helmChart" in obj["status"]:
            self.api.delete("HelmChart", *reversed(obj["status"]["helmChart"].split("/")))

    def _chart_archive(self, obj):
        kind, namespace, name = source_of(obj)
        if "chart" in obj["spec"]:
            spec = {"interval": obj["spec"]["interval"]} | obj["spec"]["chart"]["spec"]
            spec["sourceRef"] = {key: spec["sourceRef"][key] for key in ("kind", "name")}
            metadata = {"namespace": namespace, "name": name, "labels": _labels(obj)}
            chart = {"apiVersion": API_VERSIONS[kind], "kind": kind, "metadata": metadata, "spec": spec}
            server_side_apply(self.api, chart, MANAGER)
            obj["status"]["helmChart"] = f"{namespace}/{name}"
        if not (source := fetch(self.api, kind, namespace, name)):
            raise Failed("ArtifactFailed", f"could not get Source object: {kind} {namespace}/{name}")
        ready = condition(source, "Ready")
        if ready.get("observedGeneration") != source["metadata"]["generation"] or not artifact_of(source):
            cause = ready.get("message", "latest generation of object has not been reconciled")
            raise Failed("SourceNotReady", f"{kind} '{namespace}/{name}' is not ready: {cause}")
        return self._storage.archive_of(source)

    def _next_action(self, obj, target):
        status, latest = obj["status"], _latest(obj)
        record = next(iter(self._helm.records(target)), None)
        state = record["info"]["status"] if record else "uninstalled"
        if state.startswith("pending"):
            return "unlock"
        if state == "uninstalled":
            return "stall" if _is_exhausted(obj, "install") else "install"
        if not latest or latest["digest"] != _snapshot(record)["digest"]:
            status["history"] = []
            return "upgrade"
        if state == "failed":
            return _after_failure(obj)
        wanted = status["lastAttemptedRevision"], status["lastAttemptedConfigDigest"], _renderers_digest(obj)
        if wanted == (
            latest["chartVersion"],
            latest["configDigest"],
            status.get("observedPostRenderersDigest"),
        ):
            return None
        return "stall" if _is_exhausted(obj, "upgrade") else "upgrade"

    def _release(self, obj, target, action, archive, values):
        """Installs or upgrades, and returns whether that worked."""
        status, before = obj["status"], self._helm.records(target)
        status["lastAttemptedReleaseAction"] = action
        drop_conditions(obj, "Remediated")
        set_condition(obj, "Ready", "Unknown", "Progressing", f"Running '{action}' action")
        self.write_status(obj)
        flags = _flags(obj, action) + _release_flags(obj, action, before)
        error = self._helm.release(action, target, archive, values, _kustomizations(obj), *flags)
        records = self._helm.records(target)
        if records != before:
            _observe(obj, records, action)
        if error:
            reason = f"{action.title()}Failed"
            message = f"Helm {action} failed for release {target.namespace}/{target.name}: {error}"
            set_condition(obj, "Released", False, reason, message)
            set_condition(obj, "Reconciling", True, "ProgressingWithRetry", message)
            status["failures"] = status.get("failures", 0) + 1
            if records == before:  # Only a failure that left a revision is counted, or remedied.
                raise Failed(reason, message)
            status[f"{action}Failures"] = status.get(f"{action}Failures", 0) + 1
            set_condition(obj, "Ready", False, reason, message)
            return False
        _mark_succeeded(obj, "Released", action)
        status["inventory"] = inventory_of(self._objects_of(records[0]))
        status.pop("observedPostRenderersDigest", None)
        if digest := _renderers_digest(obj):
            status["observedPostRenderersDigest"] = digest
        return True

    def _objects_of(self, record):
        for obj in documents(record["manifest"]):
            with suppress(ApiError):
                if self.api.resource(obj["kind"], obj["apiVersion"]).namespaced:
                    obj["metadata"].setdefault("namespace", record["namespace"])
            yield obj

    def _remediate(self, obj, target, action):
        if action == "uninstall":
            self._uninstall(obj)
        else:
            version = _previous(obj)["version"]
            force = (
                ["--force-conflicts"] if self._helm.records(target)[0].get("apply_method") == "ssa" else []
            )
            if error := self._helm.run(action, target, str(version), *_flags(obj, action), *force):
                raise Failed("RollbackFailed", error)
            _observe(obj, self._helm.records(target), action)
        _mark_succeeded(obj, "Remediated", action)

    def _uninstall(self, obj):
        """It goes by the name alone, whatever has become of the record."""
        target = _installed(obj)
        if any(record["info"]["status"] != "uninstalled" for record in self._helm.records(target)[:1]):
            if error := self._helm.run("uninstall", target, *_flags(obj, "uninstall")):
                raise ApiError(500, error)
            _latest(obj)["status"] = "uninstalled"

    def _conclude(self, obj, stalled):
        drop_conditions(obj, "Reconciling")
        obj["status"]["observedGeneration"] = obj["metadata"]["generation"]
        if stalled:
            action = obj["status"]["lastAttemptedReleaseAction"]
            set_condition(obj, "Stalled", True, "RetriesExceeded", f"Failed to {action}")
        else:
            drop_conditions(obj, "Remediated")
            if condition(obj, "Released").get("status") != "True":
                _mark_succeeded(obj, "Released", "upgrade")
        outcome = condition(obj, "Remediated") or condition(obj, "Released")
        set_condition(obj, "Ready", not stalled, outcome["reason"], outcome["message"])


def _target(obj):
    (namespace, name), spec = key_of(obj), obj["spec"]
    name = spec.get("releaseName") or "-".join(filter(None, (spec.get("targetNamespace"), name)))
    if len(name) > 53:
        name = f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    return Target(name, spec.get("targetNamespace", namespace), spec.get("storageNamespace", namespace))


def _installed(obj):
    return Target(_latest(obj)["name"], _latest(obj)["namespace"], obj["status"]["storageNamespace"])


def _latest(obj):
    return next(iter(obj["status"].get("history", [])), None)


def _previous(obj):
    earlier = obj["status"]["history"][1:]
    return next((found for found in earlier if found["status"] in ("deployed", "superseded")), None)


def _retry(obj):
    strategy = obj["spec"].get(obj["status"]["lastAttemptedReleaseAction"], {}).get("strategy", {})
    return strategy if strategy.get("name") == "RetryOnFailure" else None


def _is_exhausted(obj, action):
    retries = obj["spec"].get(action, {}).get("remediation", {}).get("retries", 0)
    return 0 <= retries < obj["status"].get(f"{action}Failures", 0) and not _retry(obj)


def _after_failure(obj):
    action = obj["status"]["lastAttemptedReleaseAction"]
    if _retry(obj) or not obj["status"].get(f"{action}Failures"):
        return "upgrade"
    remediation = obj["spec"].get(action, {}).get("remediation", {})
    by_default = action == "upgrade" and remediation.get("retries", 0) > 0
    if _is_exhausted(obj, action) and not remediation.get("remediateLastFailure", by_default):
        return "stall"
    if action == "install" or remediation.get("strategy") == "uninstall":
        return "uninstall"
    return "rollback" if _previous(obj) else "stall"


def _flags(obj, action):
    options = obj["spec"].get(action, {})
    flags = [flag for field, flag in _FLAGS.items() if options.get(field)]
    flags.append(f"--timeout={options.get('timeout') or obj['spec'].get('timeout', '5m')}")
    return flags if options.get("disableWait") else [*flags, "--wait"]


def _release_flags(obj, action, records):
    options = obj["spec"].get(action, {})
    flags = [] if options.get("disableTakeOwnership") else ["--take-ownership"]
    if action == "install":
        server_side = options.get("serverSideApply", True)
        flags += ["--replace"] * bool(records) + ["--skip-crds"] * (options.get("crds") == "Skip")
    else:
        choices = {"enabled": True, "disabled": False, "auto": records[0].get("apply_method") == "ssa"}
        server_side = choices[options.get("serverSideApply", "auto")]
        flags.append("--reuse-values" if options.get("preserveValues") else "--reset-values")
        flags.append(f"--history-max={obj['spec'].get('maxHistory', 5)}")
        flags += ["--force-replace"] * (options.get("force", False) and not server_side)
    return flags + (["--server-side=true", "--force-conflicts"] if server_side else ["--server-side=false"])


def _labels(obj):
    namespace, name = key_of(obj)
    return {"helm.toolkit.fluxcd.io/name": name, "helm.toolkit.fluxcd.io/namespace": namespace}


def _kustomizations(obj):
    steps = [step["kustomize"] for step in obj["spec"].get("postRenderers", []) if "kustomize" in step]
    common = obj["spec"].get("commonMetadata", {})
    marks = {"labels": common.get("labels", {}) | _labels(obj), "annotations": common.get("annotations", {})}
    patch = {"kind": "Any", "metadata": {"name": "any"} | {key: new for key, new in marks.items() if new}}
    return [*steps, {"patches": [{"patch": json.dumps(patch), "target": {"name": ".*"}}]}]


def _digest(text):
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def _values_digest(values):
    return _digest(yaml.safe_dump(values) if values else "")


def _renderers_digest(obj):
    renderers = [obj["spec"].get(field) for field in ("postRenderers", "commonMetadata")]
    return _digest(json.dumps(renderers, sort_keys=True)) if any(renderers) else None


def _snapshot(record):
    chart, info = record["chart"]["metadata"], record["info"]
    observed = [chart, *(record.get(field) for field in ("version", "info", "config", "manifest", "hooks"))]
    return {
        "apiVersion": "v2",
        "digest": _digest(json.dumps(observed, sort_keys=True)),
        "configDigest": _values_digest(record.get("config")),
        "chartName": chart["name"],
        "chartVersion": chart["version"],
        "firstDeployed": info["first_deployed"],
        "lastDeployed": info["last_deployed"],
        "status": info["status"],
    } | {field: record[field] for field in ("name", "namespace", "version")}


def _observe(obj, records, action):
    """The history holds what this HelmRelease made, back to the last revision that it could return to."""
    actions = {found["version"]: found["action"] for found in obj["status"].get("history", [])}
    actions[records[0]["version"]] = action
    history = [_snapshot(r) | {"action": actions[r["version"]]} for r in records if r["version"] in actions]
    obj["status"]["history"] = history
    if previous := _previous(obj):
        del history[history.index(previous) + 1 :]


def _mark_succeeded(obj, kind, action):
    latest = _latest(obj)
    release = f"{latest['namespace']}/{latest['name']}.v{latest['version']}"
    chart = f"{latest['chartName']}@{latest['chartVersion']}"
    message = f"Helm {action} succeeded for release {release} with chart {chart}"
    set_condition(obj, kind, True, f"{action.title()}Succeeded", message)
