"""The pods of the objects that change owner, which a takeover must not replace."""

from collections.abc import Collection, Sequence

from faros_migrate.runs.verification import Check, judge
from faros_migrate.takeover.baseline import Baseline
from faros_migrate.takeover.checks import was_previewed
from faros_migrate.takeover.new_owner import G
from namespacecheck.kube.client import Client
from namespacecheck.kube.resource import POD
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import count

WORKLOADS = {"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController"}
_TERMS = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}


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


def not_replaced(
    client: Client, live: Sequence[tuple[G, Json]], baseline: list[Baseline], accepted: Collection[str]
) -> Check:
    before = {entry.object.uid: set(entry.pods) for entry in baseline}
    running = [(given, body) for given, body in live if before.get(given.object.uid)]
    replaced, foreseen = set[ObjectId](), True
    now = client.each(lambda pair: set(pods_of(client, pair[1])), running)
    for (given, _), pods in zip(running, now, strict=True):
        then = before[given.object.uid]
        # With no newcomer, the workload was only scaled down.
        if then - pods and pods - then:
            replaced |= then - pods
            foreseen &= was_previewed(given, "spec.template")
    advice = "The preview showed that their template changes."
    if not foreseen:
        advice = "If that has another cause, such as a drained node, pass --accept changed-uids."
    total = sum(map(len, before.values()))
    passed = f"Of {count(total, 'pod')}, none was replaced." if total else "There were no pods to compare."
    excused = foreseen or "changed-uids" in accepted
    return judge("pods", replaced, passed, f"These pods were replaced. {advice}", excused=excused)
