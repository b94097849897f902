"""Installs the ClusterGitTrack CRD. One that exists is never changed."""

from collections.abc import Iterable

from faros_migrate.engine import LOCK_NAME
from faros_migrate.engine.waiting import wait_until_none
from faros_migrate.engine.writes import FIRST_WITH_DRY_RUN, Write, create
from faros_migrate.faros import crd
from faros_migrate.faros.survey import serves_cluster_tracks
from faros_migrate.runs.context import Context, View
from faros_migrate.runs.permissions import Permission
from faros_migrate.runs.plan import Plan
from faros_migrate.runs.step import Step
from namespacecheck import faros
from namespacecheck.kube.errors import ApiError, Cause, Unauthorized, Unavailable
from namespacecheck.kube.resource import CONFIG_MAP, Resource

_LEARNING_SECONDS = 35
"""The API server's admission plugins look for new kinds every 30 s."""


class InstallCrd(Step, tag="install-crd", kw_only=True):
    def permissions(self, plan: Plan, minor: int) -> Iterable[Permission]:
        return [Permission("create", crd.resource_for(minor))]

    def writes(self, view: View) -> list[Write]:
        resource = crd.resource_for(view.client.minor)
        if view.client.get(resource, "", crd.NAME, metadata_only=True):
            return []
        return [create(resource, crd.manifest_for(view.client.minor), "define ClusterGitTracks")]

    def run(self, context: Context) -> str:
        made = context.converge(lambda: self.writes(context))
        # Faros 0.7 panics if it starts before discovery has the kind.
        context.wait(
            lambda: [] if serves_cluster_tracks(context.client) else [crd.NAME],
            "the API server to serve the CRD",
        )
        _await_admission(context)
        return "installed" if made else "already installed"

    def defines(self, resource: Resource) -> bool:
        return resource == faros.CLUSTER_GIT_TRACK


def _await_admission(context: Context) -> None:
    """OwnerReferencesPermissionEnforcement refuses each adoption until it knows the kind.

    The old Faros still runs, so that wait costs nothing here.
    """
    if context.client.minor < FIRST_WITH_DRY_RUN:
        return
    owner = {"apiVersion": faros.API_VERSION, "kind": faros.CLUSTER_GIT_TRACK.kind, "name": "probe"}
    owner_references = [owner | {"uid": "probe", "blockOwnerDeletion": True}]
    # The lock is the one object that every user of this command may create and delete.
    metadata = {"namespace": context.lock_namespace, "name": LOCK_NAME, "ownerReferences": owner_references}

    def unknown() -> list[str]:
        try:
            probe = {"apiVersion": "v1", "kind": CONFIG_MAP.kind, "metadata": metadata}
            context.client.create(CONFIG_MAP, probe, dry_run=True)
        except (Unavailable, Unauthorized):
            raise
        except ApiError as error:
            return [crd.NAME] if Cause.UNKNOWN_KIND in error.cause else []
        return []

    goal = "the API server's admission plugins to learn the CRD, while Faros still runs"
    wait_until_none(unknown, context.timeout + _LEARNING_SECONDS, goal, progress=context.progress)
