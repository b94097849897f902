"""What the stand-ins for Flux's controllers have in common."""

import re
from datetime import UTC, datetime

from ..informer import Informer, Worker, key_of

API_VERSIONS = {
    "GitRepository": "source.toolkit.fluxcd.io/v1",
    "HelmRepository": "source.toolkit.fluxcd.io/v1",
    "HelmChart": "source.toolkit.fluxcd.io/v1",
    "ExternalArtifact": "source.toolkit.fluxcd.io/v1",
    "ArtifactGenerator": "source.extensions.fluxcd.io/v1beta1",
    "Kustomization": "kustomize.toolkit.fluxcd.io/v1",
    "HelmRelease": "helm.toolkit.fluxcd.io/v2",
}
REQUESTED_AT = "reconcile.fluxcd.io/requestedAt"
FINALIZER = "finalizers.fluxcd.io"
JSON_PATCH = "application/json-patch+json"
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class Failed(Exception):
    """Ends a reconcile, and becomes its Ready condition."""

    def __init__(self, reason, message):
        super().__init__(str(message))
        self.reason = reason


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def seconds(duration):
    return sum(float(count) * _SECONDS[unit] for count, unit in re.findall(r"([\d.]+)(ms|s|m|h)", duration))


def requested_at(obj):
    return obj["metadata"].get("annotations", {}).get(REQUESTED_AT)


def condition(obj, kind):
    conditions = obj.get("status", {}).get("conditions", [])
    return next((found for found in conditions if found["type"] == kind), {})


def drop_conditions(obj, *kinds):
    status = obj["status"]
    status["conditions"] = [found for found in status.get("conditions", []) if found["type"] not in kinds]


def set_condition(obj, kind, status, reason, message):
    new = {"type": kind, "status": str(status), "reason": reason, "message": str(message)[:20000]}
    old = condition(obj, kind)
    new["lastTransitionTime"] = old["lastTransitionTime"] if new.items() <= old.items() else now()
    drop_conditions(obj, kind)
    obj["status"]["conditions"].append(new | {"observedGeneration": obj["metadata"]["generation"]})


def artifact_of(source):
    return (source or {}).get("status", {}).get("artifact", {})


def source_of(obj):
    """The kind, namespace and name of what a Kustomization, HelmRelease or HelmChart is built from."""
    (namespace, name), spec = key_of(obj), obj["spec"]
    if obj["kind"] == "ArtifactGenerator":
        (reference,) = spec["sources"]
        return reference["kind"], reference.get("namespace", namespace), reference["name"]
    if obj["kind"] == "HelmRelease" and "chart" in spec:
        home = spec["chart"]["spec"]["sourceRef"].get("namespace", namespace)
        return "HelmChart", home, f"{namespace}-{name}"
    reference = spec.get("sourceRef") or spec["chartRef"]
    return reference["kind"], reference.get("namespace", namespace), reference["name"]


def fetch(api, kind, namespace, name):
    """None also for a kind of source that the sandbox does not serve."""
    return api.get(kind, name, namespace, API_VERSIONS[kind]) if kind in API_VERSIONS else None


def inventory_of(objects):
    entries = []
    for obj in objects:
        group, _, version = obj["apiVersion"].rpartition("/")
        namespace, name = key_of(obj)
        entries.append(
            {"id": f"{namespace or ''}_{name.replace(':', '__')}_{group}_{obj['kind']}", "v": version}
        )
    return {"entries": entries}


def path_of(api, obj):
    return api.resource(obj["kind"], obj["apiVersion"]).path(*key_of(obj))


def server_side_apply(api, obj, manager, dry_run=False):
    query = f"?fieldManager={manager}&force=true" + ("&dryRun=All" if dry_run else "")
    return api.request("PATCH", path_of(api, obj) + query, obj, "application/apply-patch+yaml")


class Controller:
    """Reconciles an object when it is new, its spec changes, it is asked to, or its source moves on.

    A subclass has `reconcile(obj)`, which edits obj["status"] and may return the seconds until the next
    one. It has `finalize(obj)` if its objects get a finalizer.
    """

    kind = manager = finalize = None
    source_kinds = ()

    def __init__(self, api, crashes):
        self.api = api
        self._worker = Worker(self._handle, crashes)
        self._objects = Informer(api, self.kind, self._changed, api_version=API_VERSIONS[self.kind])
        self._parts = [self._objects, self._worker]
        for kind in self.source_kinds:
            self._parts.insert(0, Informer(api, kind, self._source_changed, api_version=API_VERSIONS[kind]))

    def start(self):
        for part in self._parts:
            part.start()

    def stop(self):
        for part in self._parts:
            part.stop()

    def write_status(self, obj):
        path = f"{path_of(self.api, obj)}/status?fieldManager={self.manager}"
        self.api.request(
            "PATCH", path, [{"op": "add", "path": "/status", "value": obj["status"]}], JSON_PATCH
        )

    def _changed(self, old, new):
        def triggers(obj):
            return obj["metadata"]["generation"], requested_at(obj)

        if new and (not old or triggers(old) != triggers(new)):
            self._worker.add(key_of(new))

    def _source_changed(self, old, new):
        if new and artifact_of(old).get("revision") != artifact_of(new).get("revision"):
            for key, obj in list(self._objects.objects.items()):
                if source_of(obj) == (new["kind"], *key_of(new)):
                    self._worker.add(key)

    def _handle(self, key):
        if not (obj := fetch(self.api, self.kind, *key)):
            return
        obj.setdefault("status", {})
        finalizers = obj["metadata"].get("finalizers", [])
        if "deletionTimestamp" in obj["metadata"]:
            if FINALIZER in finalizers:
                if not obj["spec"].get("suspend"):
                    self.finalize(obj)
                self._set_finalizers(obj, [name for name in finalizers if name != FINALIZER])
            return
        if self.finalize and FINALIZER not in finalizers:
            self._set_finalizers(obj, [*finalizers, FINALIZER])
        delay = None
        if not obj["spec"].get("suspend"):
            try:
                self._await_dependencies(obj)
                delay = self.reconcile(obj)
            except Failed as failure:
                set_condition(obj, "Ready", False, failure.reason, failure)
                delay = 1 if failure.reason == "DependencyNotReady" else self.retry_delay(obj)
            delay = delay or seconds(obj["spec"].get("interval", "1h"))
        if requested_at(obj):
            obj["status"]["lastHandledReconcileAt"] = requested_at(obj)
        self.write_status(obj)
        if delay:
            self._worker.add(key, after=delay)

    def _await_dependencies(self, obj):
        for each in obj["spec"].get("dependsOn", ()):
            other = fetch(self.api, self.kind, each.get("namespace", key_of(obj)[0]), each["name"]) or {}
            if condition(other, "Ready").get("status") != "True":
                raise Failed("DependencyNotReady", f"dependency '{each['name']}' is not ready")

    def retry_delay(self, obj):
        return 2

    def _set_finalizers(self, obj, finalizers):
        path = f"{path_of(self.api, obj)}?fieldManager={self.manager}"
        self.api.request("PATCH", path, {"metadata": {"finalizers": finalizers}})
