"""What an Application says."""

from typing import Any

import msgspec

from faros_migrate.manifests.metadata import Key, key_from
from faros_migrate.tools.holds import Unknown, without_nulls
from namespacecheck.objects import Json
from namespacecheck.text import excerpt

GROUP = "argoproj.io"
APPLICATION = GROUP, "Application"
THIS_CLUSTER = "https://kubernetes.default.svc"


class Resource(msgspec.Struct, rename="camel"):
    kind: str
    name: str
    group: str = ""
    namespace: str = ""
    status: str = ""
    requires_pruning: bool = False
    """Whether it is listed only for its tracking label or annotation, and the source lacks it."""


class _Sync(msgspec.Struct, frozen=True):
    status: str = ""


class _Result(msgspec.Struct, frozen=True):
    resources: tuple[Resource, ...] = ()


class _Operation(msgspec.Struct, rename="camel", frozen=True):
    phase: str = ""
    sync_result: _Result = _Result()


class _Status(msgspec.Struct, rename="camel", frozen=True):
    resources: tuple[Resource, ...] = ()
    controller_namespace: str = ""
    history: tuple[Any, ...] = ()
    sync: _Sync = _Sync()
    operation_state: _Operation = _Operation()


class _Destination(msgspec.Struct, frozen=True):
    server: str = ""
    name: str = ""
    namespace: str = ""

    @property
    def is_local(self) -> bool:
        """Whether it is plainly the cluster that holds the Application, with or without a port."""
        return "//kubernetes.default" in self.server or (not self.server and self.name in ("", "in-cluster"))


class _Policy(msgspec.Struct, rename="camel", frozen=True):
    sync_options: tuple[str, ...] = ()
    automated: Json | None = None

    @property
    def is_automated(self) -> bool:
        return self.automated is not None and self.automated.get("enabled") is not False


class _Spec(msgspec.Struct, rename="camel", frozen=True):
    destination: _Destination = _Destination()
    sync_policy: _Policy = _Policy()
    ignore_differences: tuple[Any, ...] = ()


class _Metadata(msgspec.Struct, frozen=True):
    finalizers: tuple[str, ...] = ()


class Declaration(msgspec.Struct):
    metadata: _Metadata = _Metadata()
    spec: _Spec = _Spec()
    status: _Status = _Status()

    @staticmethod
    def of(body: Json) -> "Declaration":
        return msgspec.convert(without_nulls(body), Declaration)

    @property
    def cascades(self) -> bool:
        return "resources-finalizer.argocd.argoproj.io" in (
            each.partition("/")[0] for each in self.metadata.finalizers
        )

    def resources(self) -> dict[Key, Resource]:
        """An Application lists an object as soon as it has compared it."""
        return {key_from(r.group, r.kind, r.namespace, r.name): r for r in self.status.resources}


def sources_of(holder: Json | None) -> list[Json]:
    """`holder` is an Application's spec, or what that was compared to."""
    holder = holder or {}
    return [each for each in holder.get("sources") or [holder.get("source")] if isinstance(each, dict)]


def places_of(holder: Json | None, *more: str) -> list[list[str]]:
    return [
        [each.get(name, "") for name in ("repoURL", "path", "chart", *more)] for each in sources_of(holder)
    ]


def errors_of(application: Json) -> list[Json]:
    conditions = (application.get("status") or {}).get("conditions") or []
    return [each for each in conditions if each.get("type", "").endswith("Error")]


def doubt_of(application: Json) -> Unknown | None:
    """Where it cannot read its source, it lists only the objects that it tracks."""
    sync = (application.get("status") or {}).get("sync") or {}
    for error in (each for each in errors_of(application) if each["type"] != "SyncError"):
        return Unknown(f"It has a {error['type']}: {excerpt(error.get('message', ''), 500)}")
    present, compared = (
        places_of(each, "targetRevision") for each in (application["spec"], sync.get("comparedTo"))
    )
    if sync.get("status") not in ("Synced", "OutOfSync") or present not in ([], compared):
        return Unknown("It has not compared its present source with the cluster.")
    return None
