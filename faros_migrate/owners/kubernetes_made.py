"""What Kubernetes makes by itself, and from what."""

from collections.abc import Iterable
from typing import NamedTuple

from faros_migrate.manifests.metadata import Key, ObjectMeta
from faros_migrate.tools import generated
from namespacecheck.objects import Json

CLAIM, VOLUME, STATEFUL_SET = ("", "PersistentVolumeClaim"), ("", "PersistentVolume"), ("apps", "StatefulSet")
WHOLE_KINDS = {VOLUME, STATEFUL_SET}
"""Those whose specs tie a volume to a workload."""

_NAMESPACES = {"default", "kube-system", "kube-public", "kube-node-lease"}
_KINDS = {
    ("", "Node"),
    ("", "ComponentStatus"),
    ("certificates.k8s.io", "CertificateSigningRequest"),
    ("coordination.k8s.io", "Lease"),
    ("networking.k8s.io", "IPAddress"),
    ("storage.k8s.io", "CSINode"),
    ("storage.k8s.io", "CSIStorageCapacity"),
    ("storage.k8s.io", "VolumeAttachment"),
}
_OBJECTS = {
    *(("", "Namespace", "", name) for name in _NAMESPACES),
    ("", "Service", "default", "kubernetes"),
    ("", "Endpoints", "default", "kubernetes"),
    ("discovery.k8s.io", "EndpointSlice", "default", "kubernetes"),
    ("networking.k8s.io", "ServiceCIDR", "", "kubernetes"),
    ("", "ConfigMap", "kube-system", "extension-apiserver-authentication"),
    ("", "ConfigMap", "kube-system", "kube-apiserver-legacy-service-account-token-tracking"),
    ("scheduling.k8s.io", "PriorityClass", "", "system-cluster-critical"),
    ("scheduling.k8s.io", "PriorityClass", "", "system-node-critical"),
}
_MARKS = {
    "kubernetes.io/bootstrapping",
    "kube-aggregator.kubernetes.io/automanaged",
    "addonmanager.kubernetes.io/mode",
    "apf.kubernetes.io/autoupdate-spec",
    "control-plane.alpha.kubernetes.io/leader",
    "kubernetes.io/config.mirror",
}
_ACCOUNTS = {"bootstrap-signer", "generic-garbage-collector", "horizontal-pod-autoscaler", "token-cleaner"}
_ACCOUNTS |= {"legacy-service-account-token-cleaner", "persistent-volume-binder", "pod-garbage-collector"}
_ACCOUNTS |= {"root-ca-cert-publisher", "default"}
"""Those of the controller manager whose names do not end in -controller."""


def is_made_by_kubernetes(meta: ObjectMeta) -> bool:
    """Asked of an object that no tool claims."""
    group, kind, namespace, name = meta.key
    if (group, kind) in _KINDS or meta.key in _OBJECTS or "kubeadm" in meta.managers:
        return True
    if not (_MARKS.isdisjoint(meta.labels) and _MARKS.isdisjoint(meta.annotations)):
        return True
    if (group, kind, namespace) == ("", "ServiceAccount", "kube-system"):
        return name.endswith("-controller") or name in _ACCOUNTS
    if generated.may_be_generated_endpoints(meta):
        return generated.is_generated_endpoints(meta)
    return bool(generated.generator(meta) or generated.unreferenced_parent(meta))


class Origin(NamedTuple):
    """What a controller ties an object to, without an owner reference to say so."""

    parent: Key
    goes_with_it: bool
    cause: str
    is_made: bool = True
    """False where a person may have written the object."""


class Origins:
    def __init__(self, bodies: Iterable[tuple[ObjectMeta, Json]]) -> None:
        """`bodies` are those of WHOLE_KINDS."""
        self._claim_prefixes: dict[tuple[str, str], tuple[Key, Json]] = {}
        self._volumes: dict[Key, Origin] = {}
        for meta, body in bodies:
            spec = body.get("spec") or {}
            for template in spec.get("volumeClaimTemplates") or ():
                prefix = f"{(template.get('metadata') or {}).get('name')}-{meta.id.name}"
                self._claim_prefixes[meta.id.namespace, prefix] = meta.key, spec
            # A released volume still names the claim that it had, and another may have that name by now.
            if (claim := spec.get("claimRef")) and (body.get("status") or {}).get("phase") != "Released":
                policy = spec.get("persistentVolumeReclaimPolicy") or "Retain"
                cause = f"Its claim is deleted, and its reclaim policy is {policy}."
                cause += " That erases its data." * (policy != "Retain")
                parent = (*CLAIM, claim.get("namespace", ""), claim.get("name", ""))
                self._volumes[meta.key] = Origin(parent, policy == "Delete", cause)

    def of(self, meta: ObjectMeta) -> Origin | None:
        group, kind, namespace, name = meta.key
        if (group, kind) == VOLUME:
            return self._volumes.get(meta.key)
        if (group, kind) == CLAIM:
            prefix, _, ordinal = name.rpartition("-")
            found = self._claim_prefixes.get((namespace, prefix)) if ordinal.isdecimal() else None
            return found and _of_a_claim(*found, int(ordinal))
        if parent := generated.unreferenced_parent(meta):
            return Origin(parent, True, f"Kubernetes deletes it with its {parent[1]}.")
        if (group, kind) == ("", "Endpoints"):
            parent = "", "Service", namespace, name
        elif (group, kind) == ("", "Secret") and (account := meta.annotations.get(generated.TOKEN_OF)):
            parent = "", "ServiceAccount", namespace, account
        return parent and Origin(parent, True, f"Kubernetes deletes it with its {parent[1]}.", is_made=False)


def ordinals(spec: Json) -> range:
    """Those of the pods of a StatefulSet."""
    first, replicas = (spec.get("ordinals") or {}).get("start") or 0, spec.get("replicas")
    return range(first, first + (1 if replicas is None else replicas))


def deletes_claims(spec: Json, when: str) -> bool:
    return (spec.get("persistentVolumeClaimRetentionPolicy") or {}).get(when) == "Delete"


def _of_a_claim(stateful_set: Key, spec: Json, ordinal: int) -> Origin:
    """The controller gives the claims of its pods an owner reference, but may not have done so yet."""
    if deletes_claims(spec, "whenDeleted") and ordinal in ordinals(spec):
        return Origin(stateful_set, True, "Its StatefulSet has the retention policy whenDeleted: Delete.")
    return Origin(stateful_set, False, "A StatefulSet leaves its claims behind.")
