"""The copy while it runs: its API server, and what is read from it."""

import time
from functools import partial
from pathlib import Path

from faros_migrate.engine.progress import Progress
from faros_migrate.manifests.metadata import CRD, key_from
from faros_migrate.rehearsal import audit
from faros_migrate.rehearsal.copying import Original
from faros_migrate.rehearsal.history import History
from faros_migrate.rehearsal.plane.binaries import Programs
from faros_migrate.rehearsal.plane.control_plane import ADMINISTRATORS, ControlPlane, write_kubeconfig
from faros_migrate.rehearsal.plane.keys import folder_of
from faros_migrate.runs.rehearsed_state import mark_as_copy
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import connect
from namespacecheck.kube.discovery import discover
from namespacecheck.kube.errors import ApiError
from namespacecheck.kube.resource import AUTOSCALER, NAMESPACE, Resource
from namespacecheck.objects import GroupKind, Json, ObjectId
from namespacecheck.text import count

_USERS = dict.fromkeys((audit.OBSERVER, audit.COMMAND, audit.CONTROLLERS), ADMINISTRATORS)
_WEBHOOKS = [
    ("admissionregistration.k8s.io", f"{each}WebhookConfiguration") for each in ("Mutating", "Validating")
]
_SECONDS_TO_DEFINE = 5
"""For a CRD that was dumped without its status."""


class LocalCopy:
    def __init__(self, programs: Programs, folder: Path) -> None:
        self.plane = ControlPlane(programs, folder, _USERS)
        self.resources: dict[GroupKind, Resource] = {}
        """Each kind that the server has served at some time."""
        self.autoscalers: dict[tuple[str, str, str], ObjectId] = {}
        """By the kind, namespace and name of what each scales."""
        self.webhooks: list[Json] = []
        self.namespace_labels: dict[str, dict[str, str]] = {}

    def start_etcd(self) -> None:
        self.plane.start_etcd()
        self.history = History(self.plane.etcd)

    def serve(self, original: Original, progress: Progress) -> None:
        """Webhook configurations are copied, so that their fate shows, but nothing calls them."""
        progress.wait("the API server")
        disabled = ["MutatingAdmissionWebhook", "ValidatingAdmissionWebhook"]
        disabled += ["ServiceAccount"] * (("", "ServiceAccount") not in original.covered)
        flags = {
            "storage-media-type": "application/json",
            "etcd-compaction-interval": "0",
            "anonymous-auth": "false",
            "allow-privileged": "true",
            "service-cluster-ip-range": ",".join(
                original.service_ranges[: 2 if self.plane.minor > 20 else 1]
            ),
            "service-account-key-file": self.plane.key,
            "disable-admission-plugins": ",".join(disabled),
        }
        self.plane.start_apiserver(audit.RULES, flags, self.history.time_to_read)
        self.client = connect(str(self.plane.kubeconfig_for(audit.OBSERVER)), qps=0)

    def check(self, original: Original) -> list[Gap]:
        """Proves that the server can read every object. Returns the kinds that it does not serve."""
        deadline, counts = time.monotonic() + _SECONDS_TO_DEFINE, original.counts
        self.discover()
        while any(map(self._is_being_defined, counts)) and time.monotonic() < deadline:
            time.sleep(0.1)
            self.discover()
        served = {self.resources[_kind(each)] for each in counts if _kind(each) in self.resources}
        self.client.each(partial(self._read, whole=original.served_by != self.plane.minor), served)
        reason = f"Kubernetes {self.plane.version} does not serve it, so the copy shows nothing of"
        lacking = (each for each in counts if _kind(each) not in self.resources)
        return [Gap(str(each), f"{reason} {count(counts[each], 'object')}.") for each in lacking]

    def discover(self) -> list[Resource]:
        """Returns the kinds that are new."""
        found = discover(self.client)
        self._served = {
            each.group_kind: each for each in found.listable if each.group_kind in found.collectable
        }
        new = [each for kind, each in self._served.items() if kind not in self.resources]
        self.resources |= self._served
        return new

    def look_around(self) -> None:
        """Call it before and after the command, which may delete a webhook or a Namespace, or make one."""
        for resource in filter(None, map(self._served.get, _WEBHOOKS)):
            self.webhooks += [
                hook for each in self.client.bodies(resource) for hook in each.get("webhooks") or ()
            ]
        self.autoscalers = {
            (
                each["spec"]["scaleTargetRef"]["kind"],
                each["metadata"]["namespace"],
                each["spec"]["scaleTargetRef"]["name"],
            ): ObjectId.of(each)
            for each in self.client.bodies(AUTOSCALER)
        }
        for body in self.client.bodies(NAMESPACE, metadata_only=True):
            self.namespace_labels[body["metadata"]["name"]] = body["metadata"].get("labels") or {}

    def has_status_subresource(self, definition: str) -> bool:
        spec = (self.client.get(self.resources[CRD], "", definition) or {}).get("spec") or {}
        return any("status" in (each.get("subresources") or {}) for each in (spec, *spec.get("versions", ())))

    def kubeconfig_for_command(self, original: Original) -> Path:
        """Its context has the original's name and namespace, so that a script's --context finds it."""
        plane, state = self.plane, self.plane.directory / "state"
        state.mkdir()
        cluster = mark_as_copy({"server": plane.url, "certificate-authority": str(plane.ca_file)}, state)
        user = {"token": plane.token(audit.COMMAND)}
        return write_kubeconfig(
            plane.directory / "kubeconfig", cluster, user, original.context, original.namespace
        )

    def _is_being_defined(self, resource: Resource) -> bool:
        definition = f"{folder_of(CRD[0], 'customresourcedefinitions')}{resource}"
        return _kind(resource) not in self.resources and self.history.has(definition)

    def _read(self, resource: Resource, *, whole: bool) -> None:
        """What a server of the same version has sent, this one can decode."""
        ask = partial(self.client.read, resource.path(), f"list {resource}", patient=False)
        try:
            first = ask(query={"limit": 1})
            if whole:  # The server has to decode each object to find that none has the label.
                ask(query={"labelSelector": "faros-migrate/none"})
        except ApiError as error:
            raise CannotTell(f"Kubernetes {self.plane.version} cannot read the copy. {error}") from error
        if not first.get("items"):
            raise CannotTell(f"Kubernetes {self.plane.version} does not find the copy's {resource}.")


def _kind(resource: Resource) -> GroupKind:
    return key_from(resource.group, resource.kind, "", "")[:2]
