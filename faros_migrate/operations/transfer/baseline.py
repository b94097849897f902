"""What must be the same after a change of owner as before it."""

import msgspec

from faros_migrate.manifests.fields import content
from faros_migrate.runs.history import History
from faros_migrate.runs.plan_id import digest
from namespacecheck.kube.client import Client
from namespacecheck.kube.resource import POD
from namespacecheck.objects import Json, ObjectId

WORKLOADS = {"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController"}
_TERMS = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}


def digests(body: Json) -> dict[str, str]:
    """Of each field in the spec, and each other part of the object but metadata and status."""
    parts = {name: value for name, value in content(body).items() if name != "metadata"}
    if isinstance(parts.get("spec"), dict):
        parts |= {f"spec.{name}": value for name, value in parts.pop("spec").items()}
    return {
        name: digest([body["metadata"].get("uid"), value]) for name, value in parts.items() if value != {}
    }


def addresses(body: Json) -> list[str]:
    """Where clients find a Service."""
    if (body["apiVersion"], body["kind"]) != ("v1", "Service"):
        return []
    spec, balancer = body.get("spec") or {}, (body.get("status") or {}).get("loadBalancer") or {}
    found = [spec.get("clusterIP"), *spec.get("clusterIPs", [])]
    found += [f":{port['nodePort']}" for port in spec.get("ports") or [] if port.get("nodePort")]
    found += [ingress.get("ip") or ingress.get("hostname") for ingress in balancer.get("ingress") or []]
    return sorted(set(filter(None, found)))


def pods_of(client: Client, body: Json) -> list[ObjectId]:
    """Those that a workload selects, and that are not on their way out."""
    if body["kind"] not in WORKLOADS or not (selector := (body.get("spec") or {}).get("selector")):
        return []
    labels = selector if body["kind"] == "ReplicationController" else selector.get("matchLabels") or {}
    terms = [f"{name}={value}" for name, value in labels.items()]
    terms += [
        _TERMS[term["operator"]].format(term["key"], ",".join(term.get("values") or ()))
        for term in selector.get("matchExpressions") or ()
    ]
    place: Json = {"namespace": ObjectId.of(body).namespace, "query": {"labelSelector": ",".join(terms)}}
    pods = client.bodies(POD, metadata_only=True, **place)
    return [ObjectId.of(pod) for pod in pods if not pod["metadata"].get("deletionTimestamp")]


class Baseline(msgspec.Struct, rename="camel", kw_only=True, omit_defaults=True):
    """A workload just before its release. It stays among the run's files, and is never printed."""

    object: ObjectId
    digests: dict[str, str]
    addresses: list[str]
    earlier_metadata: Json = msgspec.field(name="stamps")
    """The labels and annotations that the run changes, with None for those that were absent."""
    pods: list[ObjectId] = []


def baseline_of(body: Json, *changes: Json) -> Baseline:
    """`changes` are patches of its labels and annotations."""
    earlier_metadata: Json = {}
    for part, meta in (item for change in changes for item in change.items()):
        present = body["metadata"].get(part) or {}
        earlier_metadata[part] = earlier_metadata.get(part, {}) | {name: present.get(name) for name in meta}
    return Baseline(
        object=ObjectId.of(body),
        digests=digests(body),
        addresses=addresses(body),
        earlier_metadata=earlier_metadata,
    )


def differing(body: Json, wanted: Json) -> Json:
    """The wanted labels and annotations that the object does not have."""
    changes = {
        part: {
            name: value
            for name, value in meta.items()
            if (body["metadata"].get(part) or {}).get(name) != value
        }
        for part, meta in wanted.items()
    }
    return {part: meta for part, meta in changes.items() if meta}


def saved_baseline(history: History) -> list[Baseline]:
    """Empty until the run has taken one."""
    return [entry for saved in history.run.load("baseline", list[Baseline]) for entry in saved]
