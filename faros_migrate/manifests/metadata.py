"""The metadata by which tools tell whose an object is."""

import msgspec

from namespacecheck.objects import Details, Json, Manager, Obj, ObjectId, OwnerRef, group_of

Key = tuple[str, str, str, str]
"""Group, kind, namespace and name: the same object at any version."""

_MOVED_FROM_EXTENSIONS = {
    "Ingress": "networking.k8s.io",
    "NetworkPolicy": "networking.k8s.io",
    "PodSecurityPolicy": "policy",
}
_BUILT_IN_GROUPS = {
    *("admissionregistration", "certificates", "coordination", "discovery", "flowcontrol.apiserver"),
    *("networking", "node", "rbac.authorization", "resource", "scheduling", "settings", "storage"),
}
"""Those of client-go, less ".k8s.io". It has no type for a CustomResourceDefinition or an APIService."""
CRD = ("apiextensions.k8s.io", "CustomResourceDefinition")


def is_custom(manifest: Json) -> bool:
    group = group_of(manifest["apiVersion"])
    return "." in group and group.removesuffix(".k8s.io") not in _BUILT_IN_GROUPS


def selector_of(identity: ObjectId) -> Json:
    """Names an object as the rules of Kustomize and Argo CD do."""
    group, kind = identity.group_kind
    parts = {"group": group, "kind": kind, "name": identity.name, "namespace": identity.namespace}
    return {name: value for name, value in parts.items() if value}


def selects(selector: Json | None, labels: dict[str, str]) -> bool:
    if selector is None:
        return False

    def holds(rule: Json) -> bool:
        if rule["operator"] in ("In", "NotIn"):
            return (labels.get(rule["key"]) in rule["values"]) is (rule["operator"] == "In")
        return (rule["key"] in labels) is (rule["operator"] == "Exists")

    wanted = selector.get("matchLabels") or {}
    return wanted.items() <= labels.items() and all(map(holds, selector.get("matchExpressions") or ()))


def key_of(identity: ObjectId) -> Key:
    return key_from(group_of(identity.api_version), identity.kind, identity.namespace, identity.name)


def key_from(group: str, kind: str, namespace: str, name: str) -> Key:
    if group == "extensions":
        group = _MOVED_FROM_EXTENSIONS.get(kind, "apps")
    return group, kind, namespace, name


class ObjectMeta(msgspec.Struct, frozen=True, gc=False):
    id: ObjectId
    key: Key
    labels: dict[str, str]
    annotations: dict[str, str]
    owners: list[OwnerRef]
    managers: list[str]
    appliers: list[str]
    """The field managers that used server-side apply, and not only on its status."""
    seen: bool = True
    """False for an object that must exist but was not read, so that its labels are unknown."""

    @staticmethod
    def of(body: Json) -> "ObjectMeta":
        metadata = body["metadata"]
        references, entries = metadata.get("ownerReferences"), metadata.get("managedFields")
        owners = msgspec.convert(references, list[OwnerRef]) if references else []
        managers = msgspec.convert(entries, list[Manager]) if entries else []
        details = Details(metadata.get("labels"), metadata.get("annotations"), managers)
        return ObjectMeta._of(ObjectId.of(body), owners, details)

    @staticmethod
    def of_object(obj: Obj) -> "ObjectMeta":
        """It must have been read with its body or its details."""
        return (
            ObjectMeta._of(obj.id, list(obj.owners), obj.details)
            if obj.details
            else ObjectMeta.of(obj.body or {})
        )

    @staticmethod
    def _of(identity: ObjectId, owners: list[OwnerRef], details: Details) -> "ObjectMeta":
        managers, appliers = set(), []
        for entry in details.managed_fields or ():
            if entry.manager:
                managers.add(entry.manager)
                if entry.operation != "Update" and not entry.subresource:
                    appliers.append(entry.manager)
        return ObjectMeta(
            identity,
            key_of(identity),
            _texts(details.labels),
            _texts(details.annotations),
            owners,
            sorted(managers),
            appliers,
        )

    @staticmethod
    def unseen(identity: ObjectId) -> "ObjectMeta":
        return ObjectMeta(identity, key_of(identity), {}, {}, [], [], [], seen=False)

    @property
    def controller(self) -> OwnerRef | None:
        for owner in self.owners:
            if owner.controller:
                return owner
        return None

    def label_or_annotation(self, name: str) -> str:
        return self.labels.get(name) or self.annotations.get(name, "")


def _texts(mapping: Json | None) -> dict[str, str]:
    if not mapping or set(map(type, mapping.values())) == {str}:
        return mapping or {}
    return {name: "" if value is None else str(value) for name, value in mapping.items()}
