"""What an adoption reads of the cluster: who holds each object, and whole objects as they are asked for."""

import threading
from collections.abc import Iterable, Sequence

from faros_migrate.manifests.metadata import ObjectMeta, key_of
from faros_migrate.owners import survey
from faros_migrate.runs.permissions import Permission, denied_permissions
from faros_migrate.tools.holds import OwnerId
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import ApiError
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import GroupKind, Json, ObjectId


class Survey:
    def __init__(self, client: Client, namespaces: Sequence[str] = ()) -> None:
        self.client = client
        self.ownership = survey.from_cluster(client, namespaces)
        self.reader = self.ownership.records.evidence.reader
        self._namespaces = namespaces or [""]
        self._bodies: dict[GroupKind, list[Json]] = {}
        self._unread: list[Gap] = []
        self._listing = threading.Lock()

    @property
    def gaps(self) -> list[Gap]:
        return sorted({*self.ownership.gaps, *self._unread})

    def resource_of(self, identity: ObjectId) -> Resource | None:
        return self.reader.by_version.get((identity.api_version, identity.kind))

    def placed(self, manifest: Json, namespace: str) -> ObjectId:
        """Which object a manifest stands for, where `namespace` is the default."""
        identity = ObjectId.of(manifest)
        resource = self.reader.preferred.get(key_of(identity)[:2])
        place = "" if resource and not resource.namespaced else identity.namespace or namespace
        return ObjectId(identity.api_version, identity.kind, place, identity.name)

    def definition_of(self, identity: ObjectId) -> str:
        """The name that a CRD for its kind would have."""
        resource = self.reader.preferred.get(identity.group_kind)
        return f"{resource.plural}.{identity.group_kind[0]}" if resource else ""

    def find(self, identity: ObjectId) -> ObjectMeta | None:
        return self.ownership.by_key.get(key_of(identity))

    def get(self, identity: ObjectId) -> Json | None:
        resource = self.resource_of(identity)
        return self.client.get(resource, identity.namespace, identity.name) if resource else None

    def bodies(self, kind: GroupKind) -> list[Json]:
        with self._listing:
            if kind not in self._bodies:
                resource, self._bodies[kind] = self.reader.preferred.get(kind), []
                try:
                    if resource:
                        self._bodies[kind] = [
                            body
                            for each in self._namespaces
                            for body in self.client.bodies(resource, namespace=each)
                        ]
                except ApiError as error:
                    self._unread.append(Gap(str(resource), str(error)))
        return self._bodies[kind]

    def owner_declared_by(self, body: Json) -> OwnerId | None:
        uid = body["metadata"]["uid"]
        return next((each[0] for at, each in self.ownership.declared_by.items() if at.uid == uid), None)

    def serves(self, kind: GroupKind) -> bool:
        return kind in self.reader.preferred

    def exists(self, identity: ObjectId) -> bool:
        return self.find(identity) is not None

    def denied(self, account: ObjectId, needs: Iterable[tuple[str, ObjectId]]) -> list[str]:
        needed = [
            # RBAC knows no name for what is yet to be created.
            Permission(verb, resource, each.namespace, "" if verb == "create" else each.name)
            for verb, each in needs
            if (resource := self.reader.preferred.get(key_of(each)[:2]))
        ]
        groups = [
            "system:serviceaccounts",
            f"system:serviceaccounts:{account.namespace}",
            "system:authenticated",
        ]
        subject = {"user": f"system:serviceaccount:{account.namespace}:{account.name}", "groups": groups}
        try:
            return list(dict.fromkeys(map(str, denied_permissions(self.client, needed, subject))))
        except ApiError as error:
            self._unread.append(Gap(f"What {account} may do", str(error)))
            return []
