"""Would the new owner contend with another installation?"""

from collections.abc import Iterator

from faros_migrate.adopt import workloads
from faros_migrate.adopt.candidates import tools_holding
from faros_migrate.adopt.notices import Fault
from faros_migrate.adopt.previews import Preview
from faros_migrate.adopt.proposal import Adopting, Subject
from faros_migrate.adopt.survey import Survey
from faros_migrate.manifests.metadata import CRD, Key, ObjectMeta, key_of, selects
from faros_migrate.tools.holds import Hold, merged
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import some

_CALLERS = (
    ("admissionregistration.k8s.io", "MutatingWebhookConfiguration"),
    ("admissionregistration.k8s.io", "ValidatingWebhookConfiguration"),
    ("apiregistration.k8s.io", "APIService"),
)
_CLUSTER_WIDE = {*_CALLERS, CRD, ("rbac.authorization.k8s.io", "ClusterRoleBinding")}
_APP_LABELS = ("app.kubernetes.io/name", "app", "k8s-app")


def check(adopting: Adopting, previews: list[Preview], definitions: list[ObjectId]) -> None:
    """`definitions` are those of a chart's crds folder."""
    rivals = _Rivals(adopting.survey, adopting.subject, {key_of(each.id): each for each in previews})
    adopting.findings.check(
        "collision", rivals.collisions(), "Give the object one owner first, with `faros-migrate transfer`."
    )
    adopting.findings.check(
        "second-install",
        [*rivals.shared(definitions), *rivals.calls(), *rivals.same_app(bool(definitions))],
        "Remove one of the two installations, or make sure that each keeps to objects of its own.",
    )


class _Rivals:
    def __init__(self, survey: Survey, subject: Subject, ours: dict[Key, Preview]) -> None:
        self._survey, self._subject, self._ours = survey, subject, ours

    def collisions(self) -> Iterator[Fault]:
        for key, seen in self._ours.items():
            meta = self._survey.ownership.by_key.get(key)
            if others := [hold.owner for hold in self._other_holds(key) if hold.contends]:
                yield Fault(f"{seen.id} is held by {some(others)} too.", [seen.id])
            elif meta and meta.id not in self._subject.objects and key[:2] != CRD:
                yield Fault(f"The chart renders {seen.id}, which exists and is not the release's.", [seen.id])

    def shared(self, definitions: list[ObjectId]) -> Iterator[Fault]:
        for identity in definitions:
            if others := [hold.owner for hold in self._other_holds(key_of(identity))]:
                yield Fault(f"{identity} comes with {some(others)} too.", [identity])

    def calls(self) -> Iterator[Fault]:
        """A webhook and the Service that it calls are one installation."""
        services = any(key[:2] == ("", "Service") for key in self._ours)
        callers = [each.manifest for key, each in self._ours.items() if key[:2] in (*_CALLERS, CRD)]
        callers += [body for kind in (_CALLERS if services else ()) for body in self._survey.bodies(kind)]
        for caller, service in sorted(
            {(key_of(self._survey.placed(c, "")), s) for c in callers for s in _called(c)}
        ):
            theirs = service if caller in self._ours else caller if service in self._ours else None
            if theirs and theirs not in self._ours and (others := self._other_holds(theirs)):
                yield Fault(
                    f"{caller[1]} {caller[3]} calls Service {service[2]}/{service[3]}, and the "
                    f"{theirs[1]} is held by {others[0].owner}."
                )

    def same_app(self, has_definitions: bool) -> Iterator[Fault]:
        mine = [each.live for each in self._ours.values() if each.live and workloads.pod_template(each.live)]
        cluster_wide = has_definitions or any(key[:2] in _CLUSTER_WIDE for key in self._ours)
        bodies = (
            body for kind in (workloads.WORKLOADS if mine else ()) for body in self._survey.bodies(kind)
        )
        for other in (body for body in bodies if key_of(ObjectId.of(body)) not in self._ours):
            for body in mine:
                one, two = ObjectId.of(body), ObjectId.of(other)
                if one.namespace == two.namespace and _selects(body, other) and _selects(other, body):
                    yield Fault(f"{one} and {two} select each other's pods.", [one, two])
                elif cluster_wide and _app_of(body) & _app_of(other):
                    yield Fault(
                        f"{two} runs the same app as {one}, which acts on the whole cluster.", [one, two]
                    )

    def _other_holds(self, key: Key) -> list[Hold]:
        ownership = self._survey.ownership
        holds = merged(tools_holding(ownership, meta.id)) if (meta := ownership.by_key.get(key)) else []
        return [
            hold
            for hold in holds
            if hold.owner != self._subject.owner and hold.exists is not False and not hold.is_by_hand
        ]


def _called(caller: Json) -> Iterator[Key]:
    spec = caller.get("spec") or {}
    part = spec.get("conversion") if caller["kind"] == CRD[1] else [spec, caller.get("webhooks")]
    for service in workloads.fields_named(part, "service"):
        if isinstance(service, dict):
            yield "", "Service", service.get("namespace", ""), service.get("name", "")


def _selects(one: Json, other: Json) -> bool:
    return selects(one["spec"].get("selector"), workloads.pod_labels(other))


def _app_of(workload: Json) -> set[tuple[str, str]]:
    """Its name, with the last part of each image's repository: a mirror's copy is the same program."""
    labels = workloads.pod_labels(workload) | ObjectMeta.of(workload).labels
    name = next((labels[label] for label in _APP_LABELS if label in labels), workload["metadata"]["name"])
    images = (each.get("image", "") for each in workloads.pod_template(workload)["spec"]["containers"])
    return {(name, image.partition("@")[0].rpartition("/")[2].partition(":")[0]) for image in images}
