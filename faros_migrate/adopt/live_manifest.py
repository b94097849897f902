"""A live object without what the server and its controllers wrote.

Nothing goes for being empty: `egress: [{}]` allows all, and `egress: []` nothing.
"""

import re
from typing import Any

from faros_migrate.manifests import fields, restored
from faros_migrate.manifests.metadata import key_of
from faros_migrate.tools.own_metadata import ownership_metadata_on
from namespacecheck.objects import Json, ObjectId

_WRITTEN = re.compile(
    r"pv\.kubernetes\.io/.*|volume\.(beta\.)?kubernetes\.io/(storage-provisioner|selected-node|storage-resizer)"
    r"|autoscaling\.alpha\.kubernetes\.io/(conditions|current-metrics)|kubernetes\.io/metadata\.name"
    r"|control-plane\.alpha\.kubernetes\.io/leader|field\.cattle\.io/publicEndpoints"
    r"|cloud\.google\.com/neg-status|ingress\.kubernetes\.io/(backends|forwarding-rule|target-proxy|url-map)"
)
_PROBE = {"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}
_CONTAINER: Json = {
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "resources": {},
    "ports/*/protocol": "TCP",
    "env/*/valueFrom/fieldRef/apiVersion": "v1",
    **{
        f"{probe}Probe/{name}": value
        for probe in ("liveness", "readiness", "startup")
        for name, value in (_PROBE | {"httpGet/scheme": "HTTP"}).items()
    },
}
_POD = {
    "dnsPolicy": "ClusterFirst",
    "restartPolicy": "Always",
    "schedulerName": "default-scheduler",
    "securityContext": {},
    "terminationGracePeriodSeconds": 30,
    **{f"volumes/*/{source}/defaultMode": 0o644 for source in ("configMap", "secret", "projected")},
    **{f"{kind}/*/{path}": v for kind in ("containers", "initContainers") for path, v in _CONTAINER.items()},
}
_ANY: Any = object()
_TEMPLATE = {"spec/revisionHistoryLimit": 10} | {f"spec/template/spec/{path}": v for path, v in _POD.items()}
_DEFAULTS: dict[tuple[str, str], Json] = {
    ("apps", "Deployment"): _TEMPLATE
    | {
        "spec/progressDeadlineSeconds": 600,
        "spec/strategy": {
            "type": "RollingUpdate",
            "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"},
        },
    },
    ("apps", "DaemonSet"): _TEMPLATE,
    ("apps", "StatefulSet"): _TEMPLATE
    | {"spec/podManagementPolicy": "OrderedReady", "spec/volumeClaimTemplates/*/status": _ANY},
    ("batch", "CronJob"): {f"spec/jobTemplate/spec/template/spec/{path}": v for path, v in _POD.items()},
    ("", "Service"): {
        "spec/type": "ClusterIP",
        "spec/sessionAffinity": "None",
        "spec/internalTrafficPolicy": "Cluster",
        "spec/ports/*/protocol": "TCP",
        "spec/clusterIPs": _ANY,
    },
    ("", "PersistentVolumeClaim"): {"spec/volumeMode": "Filesystem"},
    ("", "PersistentVolume"): {"spec/claimRef/resourceVersion": _ANY},
    ("", "Namespace"): {"spec": {"finalizers": ["kubernetes"]}},
}
"""By path. A `*` stands for each item of a list."""


def manifest_of(live: Json) -> Json:
    """What must stay in place does: a claim's volumeName, node ports, selectors and `clusterIP: None`."""
    identity = ObjectId.of(live)
    kind, manifest = key_of(identity)[:2], fields.cleaned(live, namespaced=bool(identity.namespace))
    manifest = {name: manifest[name] for name in ("apiVersion", "kind", "metadata")} | manifest
    metadata, meta = manifest["metadata"], ownership_metadata_on(live)
    metadata.pop("finalizers", None)
    for part in ("labels", "annotations"):
        dropped = {*meta[part], *restored.ANNOTATIONS}
        entries = metadata.pop(part, {}).items()
        if kept := {
            name: text for name, text in entries if name not in dropped and not _WRITTEN.fullmatch(name)
        }:
            metadata[part] = kept
    for path, default in _DEFAULTS.get(kind, {}).items():
        _drop(manifest, path.split("/"), default)
    if kind == ("", "Service"):
        _drop_addresses(manifest["spec"])
    if kind == ("", "ServiceAccount"):
        made = f"{identity.name}-token-", f"{identity.name}-dockercfg-"
        if secrets := [each for each in manifest.pop("secrets", []) if not each["name"].startswith(made)]:
            manifest["secrets"] = secrets
    if kind[1] == "ClusterRole" and "aggregationRule" in manifest:
        manifest.pop("rules", None)
    if any(re.search(r"inject-(ca|apiserver-ca)", name) for name in metadata.get("annotations", ())):
        for path in ("webhooks/*/clientConfig", "spec", "spec/conversion/webhook/clientConfig"):
            _drop(manifest, [*path.split("/"), "caBundle"], _ANY)
    return manifest


def _drop_addresses(spec: Json) -> None:
    if spec.get("clusterIP") != "None":
        spec.pop("clusterIP", None)
    if spec.get("ipFamilies") == ["IPv4"] and spec.get("ipFamilyPolicy") == "SingleStack":
        del spec["ipFamilies"], spec["ipFamilyPolicy"]


def _drop(value: Any, path: list[str], default: Any) -> None:
    name, *rest = path
    if name == "*":
        for item in value:
            _drop(item, rest, default)
    elif name in value and rest:
        _drop(value[name], rest, default)
    elif name in value and (default is _ANY or value[name] == default):
        del value[name]
