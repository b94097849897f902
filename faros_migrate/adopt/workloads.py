"""Workloads, and the objects that belong with them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from faros_migrate.adopt.survey import Survey
from faros_migrate.manifests.metadata import Key, key_of, selects
from namespacecheck.objects import GroupKind, Json, ObjectId

WORKLOADS = (("apps", "Deployment"), ("apps", "StatefulSet"), ("apps", "DaemonSet"), ("batch", "CronJob"))
_AUTOSCALER = "autoscaling", "HorizontalPodAutoscaler"
_SERVICE, _INGRESS = ("", "Service"), ("networking.k8s.io", "Ingress")
_ROLE_BINDING = "rbac.authorization.k8s.io", "RoleBinding"
_SELECTING = {
    ("policy", "PodDisruptionBudget"): "selector",
    ("networking.k8s.io", "NetworkPolicy"): "podSelector",
}
_REFERENCES = {
    "ConfigMap": ("configMap", "configMapRef", "configMapKeyRef"),
    "Secret": ("secret", "secretRef", "secretKeyRef", "imagePullSecrets"),
    "PersistentVolumeClaim": ("persistentVolumeClaim",),
}
_DEFAULT_DEADLINE, _DEFAULT_GRACE, _TO_START = 600, 30, 30


def pod_template(body: Json) -> Json:
    """Empty for what is no workload."""
    if key_of(ObjectId.of(body))[:2] not in WORKLOADS:
        return {}
    spec = body.get("spec") or {}
    return ((spec.get("jobTemplate") or {}).get("spec") or spec).get("template") or {}


def pod_labels(body: Json) -> dict[str, str]:
    return (pod_template(body).get("metadata") or {}).get("labels") or {}


def fields_named(value: Any, *names: str) -> Iterator[Any]:
    """At any depth. A list gives its items."""
    if isinstance(value, dict):
        for name, child in value.items():
            if name in names:
                yield from child if isinstance(child, list) else [child]
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from fields_named(child, *names)


def autoscaled(survey: Survey) -> dict[tuple[str, str, str], ObjectId]:
    """Each autoscaler, by the kind, namespace and name of what it scales."""
    targets = ((ObjectId.of(body), body["spec"]["scaleTargetRef"]) for body in survey.bodies(_AUTOSCALER))
    return {(target["kind"], scaler.namespace, target["name"]): scaler for scaler, target in targets}


def rollout_minutes(bodies: Iterable[Json]) -> int:
    """Long enough for the slowest workload to replace its pods one by one."""

    def seconds(body: Json) -> int:
        spec, pod = body["spec"], pod_template(body)["spec"]
        pods = spec.get("replicas") or (body.get("status") or {}).get("desiredNumberScheduled") or 1
        each = pod.get("terminationGracePeriodSeconds", _DEFAULT_GRACE) + spec.get("minReadySeconds", 0)
        each += _TO_START + max(fields_named(pod, "initialDelaySeconds"), default=0)
        # An old Deployment has the largest integer there, for no deadline.
        return int(max(pods * each, min(spec.get("progressDeadlineSeconds", 0), 3600)))

    return math.ceil(max([_DEFAULT_DEADLINE, *(seconds(body) for body in bodies if pod_template(body))]) / 60)


class Companions:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey

    def of(self, workload: Json) -> list[ObjectId]:
        """What it uses, and what selects or names it, whoever holds that."""
        found = (self._survey.ownership.by_key.get(key) for key in self._keys(workload))
        return sorted({meta.id for meta in found if meta})

    @cached_property
    def _autoscaled(self) -> dict[tuple[str, str, str], ObjectId]:
        return autoscaled(self._survey)

    @cached_property
    def _neighbours(self) -> dict[tuple[GroupKind, str], list[Json]]:
        found = defaultdict(list)
        for kind in (_SERVICE, _INGRESS, _ROLE_BINDING, *_SELECTING):
            for body in self._survey.bodies(kind):
                found[kind, body["metadata"]["namespace"]].append(body)
        return found

    def _keys(self, workload: Json) -> Iterator[Key]:
        identity, pod, labels = ObjectId.of(workload), pod_template(workload)["spec"], pod_labels(workload)
        namespace, account = identity.namespace, pod.get("serviceAccountName")
        for kind, names in _REFERENCES.items():
            for used in fields_named(pod, *names):
                yield "", kind, namespace, used.get("name") or used.get("secretName") or used.get("claimName")
        if scaler := self._autoscaled.get((identity.kind, namespace, identity.name)):
            yield key_of(scaler)
        services = [
            body["metadata"]["name"]
            for body in self._neighbours[_SERVICE, namespace]
            if body["spec"].get("selector") and selects({"matchLabels": body["spec"]["selector"]}, labels)
        ]
        yield from ((*_SERVICE, namespace, name) for name in services)
        for body in self._neighbours[_INGRESS, namespace]:
            named = (each if isinstance(each, str) else each["name"] for each in _backends(body))
            if any(name in services for name in named):
                yield key_of(ObjectId.of(body))
        for selecting, field in _SELECTING.items():
            for body in self._neighbours[selecting, namespace]:
                if selects(body["spec"].get(field), labels):
                    yield key_of(ObjectId.of(body))
        if account and account != "default":
            yield "", "ServiceAccount", namespace, account
            for body in self._neighbours[_ROLE_BINDING, namespace]:
                if any(
                    (s["kind"], s["name"]) == ("ServiceAccount", account) for s in body.get("subjects") or ()
                ):
                    yield key_of(ObjectId.of(body))
                    yield _ROLE_BINDING[0], body["roleRef"]["kind"], namespace, body["roleRef"]["name"]


def _backends(ingress: Json) -> Iterator[Any]:
    return fields_named(ingress["spec"], "service", "serviceName")
