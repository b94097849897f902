"""Flux as a test sees it. It speaks to the controllers only through the API, so any of them will do."""

import secrets
from contextlib import ExitStack

from .. import manifests
from ..api import wait_for
from ..informer import key_of
from .controller import (
    API_VERSIONS,
    FINALIZER,
    REQUESTED_AT,
    artifact_of,
    condition,
    fetch,
    requested_at,
    source_of,
)
from .helm import Helm
from .helm_releases import HelmReleases
from .kubelet import Kubelet
from .kustomizations import Kustomizations
from .programs import RealController, flux_crds, install_crds, real_controllers
from .sources import SOURCES, Storage

VERSION = "1.34.3"
URL = "https://git.example.com/orchard/manifests.git"
_PATIENCE = 120


class Flux:
    """Installs Flux's CRDs and runs its controllers until close().

    The controllers act by themselves when a spec changes, as on a resume. But a commit reaches them only
    through sync() or fetch(), so a test decides who sees it first. A method that waits returns the object
    as it then is, and raises if that is not Ready, unless `check=False`.
    """

    def __init__(self, plane, repo):
        programs = real_controllers()
        self.plane, self.api, self.repo = plane, plane.api, repo
        self.is_real = bool(programs)
        self.directory = plane.directory / f"flux-{secrets.token_hex(4)}"
        self._crashes = []
        self._retried = set()
        install_crds(self.api, flux_crds())
        self.api.ensure(manifests.namespace("flux-system"))
        self._storage = Storage(self.directory / "artifacts")
        self.charts_url = f"{self._storage.url}/charts"
        shared = self.api, self._crashes, self._storage
        parts = [self._storage, Kubelet(self.api, self._crashes)]
        parts += [each(*shared, repo) for each in SOURCES]
        if programs:
            parts += [RealController(program, plane, self.directory) for program in programs.values()]
        else:
            parts += [Kustomizations(*shared), HelmReleases(*shared, Helm(plane, self.directory / "helm"))]
        with ExitStack() as stack:
            for part in parts:
                part.start()
                stack.callback(part.stop)
            self._running = stack.pop_all()

    def close(self):
        self._running.close()
        self._raise_crashes()

    def get(self, kind, namespace, name):
        return fetch(self.api, kind, namespace, name)

    def add_git_repository(self, namespace, name, **spec):
        """Whatever its URL, it is served from `repo`."""
        self._create("GitRepository", namespace, name, {"url": URL, "ref": {"branch": "master"}} | spec)
        return self.settle("GitRepository", namespace, name)

    def add_helm_repository(self, namespace, name, *charts, **spec):
        """Declares the repository at `charts_url`, and publishes these chart folders there."""
        self.publish(*charts)
        return self._create("HelmRepository", namespace, name, {"url": self.charts_url} | spec)

    def publish(self, *charts):
        for folder in charts:
            self._storage.publish(folder)

    def add_kustomization(self, namespace, name, path, check=True, **spec):
        """Waits for the first sync. It prunes, and has a GitRepository of its own, unless `spec` differs."""
        spec = {
            "path": path,
            "prune": True,
            "sourceRef": spec.get("sourceRef") or self._own(namespace, name),
        } | spec
        self._create("Kustomization", namespace, name, spec)
        return self.settle("Kustomization", namespace, name, check)

    def add_helm_release(self, namespace, name, chart, version=None, source=None, check=True, **spec):
        """Waits for the first reconcile. `chart` is a folder of `repo`, unless `source` is a sourceRef.

        From `repo`, each commit that it fetches is a new version of the chart, and so an upgrade.
        """
        template = {"chart": chart, "sourceRef": source or self._own(namespace, name)}
        template |= {"version": version} if version else {}
        template |= {} if source else {"reconcileStrategy": "Revision"}
        self._create("HelmRelease", namespace, name, {"chart": {"spec": template}} | spec)
        return self.settle("HelmRelease", namespace, name, check)

    def fetch(self, namespace, name):
        """Has a GitRepository look at git. All that use it then reconcile, unless they are suspended."""
        self._request("GitRepository", namespace, name)
        return self.settle("GitRepository", namespace, name)

    def sync(self, kind, namespace, name, check=True):
        """Like `flux reconcile --with-source`. A Kustomization is applied once, unless suspended."""
        obj = self.get(kind, namespace, name)
        if not obj:
            raise LookupError(f"there is no {kind} {namespace}/{name}")
        moved_on = self._refresh_source_of(obj)
        if kind != "Kustomization" or not moved_on:
            self._request(kind, namespace, name)
        return self.settle(kind, namespace, name, check)

    def settle(self, kind, namespace, name, check=True):
        """Waits until the controller has dealt with the present spec and source, and asks for nothing."""

        def concluded():
            obj = self.get(kind, namespace, name)
            return obj if obj and self._has_concluded(obj) else None

        obj = self._wait(concluded, kind, namespace, name, "to be reconciled")
        ready = condition(obj, "Ready")
        if check and not obj["spec"].get("suspend") and ready["status"] != "True":
            raise AssertionError(f"{kind} {namespace}/{name} is not Ready: {ready['message']}")
        return obj

    def update(self, kind, namespace, name, check=True, **spec):
        """Merges into the spec, as in `update(..., suspend=False)`, and waits for what follows."""
        self.api.patch(kind, name, namespace, {"spec": spec})
        return self.settle(kind, namespace, name, check)

    def delete(self, kind, namespace, name):
        """Waits until the finalizer has done its work."""
        self.api.delete(kind, name, namespace)
        self._wait(lambda: not self.get(kind, namespace, name), kind, namespace, name, "to go")

    def _create(self, kind, namespace, name, spec):
        self.api.ensure(manifests.namespace(namespace))
        spec = {"interval": "1h"} | spec
        return self.api.create(manifests.manifest(API_VERSIONS[kind], kind, namespace, name, spec=spec))

    def _own(self, namespace, name):
        if self.get("GitRepository", namespace, name):
            self.fetch(namespace, name)
        else:
            self.add_git_repository(namespace, name)
        return {"kind": "GitRepository", "name": name}

    def _request(self, kind, namespace, name):
        self.api.patch(
            kind, name, namespace, {"metadata": {"annotations": {REQUESTED_AT: secrets.token_hex(8)}}}
        )

    def _refresh_source_of(self, obj):
        """Returns whether the source has a new revision."""
        source = self.get(*source_of(obj))
        if not source or source["kind"] == "HelmRepository":
            return False
        if source["kind"] == "ExternalArtifact":
            for generator in self.api.list(
                "ArtifactGenerator", key_of(source)[0], api_version=API_VERSIONS["ArtifactGenerator"]
            ):
                self._refresh_source_of(generator)
                self._request(generator["kind"], *key_of(generator))
                self.settle(generator["kind"], *key_of(generator))
            return artifact_of(self.get(*source_of(obj))) != artifact_of(source)
        if source["kind"] == "HelmChart":
            self._refresh_source_of(source)
        self._request(source["kind"], *key_of(source))
        refreshed = self.settle(source["kind"], *key_of(source), check=False)
        return artifact_of(refreshed).get("revision") != artifact_of(source).get("revision")

    def _has_concluded(self, obj):
        status, ready = obj.get("status", {}), condition(obj, "Ready")
        is_source = obj["kind"] in ("GitRepository", "HelmChart", "ArtifactGenerator")
        if requested_at(obj) not in (None, status.get("lastHandledReconcileAt")):
            return False
        if obj["spec"].get("suspend"):
            return is_source or FINALIZER in obj["metadata"].get("finalizers", [])
        if ready.get("observedGeneration") != obj["metadata"]["generation"] or ready["status"] == "Unknown":
            return False
        if is_source:
            return True
        source = self.get(*source_of(obj))
        if ready["reason"] == "SourceNotReady":
            return bool(source) and condition(source, "Ready").get("status") == "False"
        if ready["reason"] in ("ArtifactFailed", "ValuesError", "DependencyNotReady"):
            # A missing path leaves no trace of the revision, so only a request shows that it was tried.
            return self._failed_again(obj, source)
        if artifact_of(source).get("revision") != status.get("lastAttemptedRevision"):
            return False
        if obj["kind"] == "Kustomization" or not condition(obj, "Reconciling"):
            return True
        action = status.get("lastAttemptedReleaseAction")
        retries_later = obj["spec"].get(action, {}).get("strategy", {}).get("name") == "RetryOnFailure"
        remedies = status.get("installFailures") or status.get("upgradeFailures")
        return ready["reason"].endswith("Failed") and (retries_later or not remedies)

    def _failed_again(self, obj, source):
        attempt = obj["metadata"]["uid"], artifact_of(source).get("revision")
        if attempt in self._retried:
            return True
        self._retried.add(attempt)
        self._request(obj["kind"], *key_of(obj))
        return False

    def _wait(self, predicate, kind, namespace, name, what):
        try:
            return wait_for(lambda: self._raise_crashes() or predicate(), f"{kind} {name} {what}", _PATIENCE)
        except TimeoutError as error:
            error.add_note(f"Its status: {(self.get(kind, namespace, name) or {}).get('status')}")
            raise

    def _raise_crashes(self):
        if self._crashes:
            raise RuntimeError(f"a stand-in crashed:\n{self._crashes[0]}")
