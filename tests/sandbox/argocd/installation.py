"""Argo CD as a test sees it. It speaks to the controllers only through the API, so any of them will do."""

import secrets
from contextlib import ExitStack, closing

from .. import manifests
from ..api import ApiError, wait_for
from ..flux.kubelet import Kubelet
from ..flux.programs import install_crds
from ..informer import version_of
from ..repository import Repository
from . import definitions
from .application_sets import ApplicationSetController
from .automation import awaits_retry
from .controller import ApplicationController
from .objects import API_VERSION, FINALIZER, HOME, REFRESH, annotations, automation_of, policy_of
from .programs import RealControllers, real_crds, real_folder, real_settings
from .tracking import LABEL_KEY, METHOD_KEY

URL = "https://git.example.com/orchard/manifests.git"
_PATIENCE = 120


class ArgoCD:
    """Installs Argo CD's CRDs and runs its controllers until close().

    They act by themselves on a change in the cluster, but never poll git, so a test decides who sees a commit
    first. A method that waits does so until all has settled, and returns the Application as it then is.
    """

    def __init__(self, plane, repo):
        folder = real_folder()
        self.plane, self.api, self.repo = plane, plane.api, repo
        self.is_real = bool(folder)
        self.directory = plane.directory / f"argocd-{secrets.token_hex(4)}"
        self.directory.mkdir()
        self._crashes, self._repositories = [], {}
        install_crds(self.api, real_crds(folder) if folder else definitions.minimal_crds())
        for obj in (
            manifests.namespace(HOME),
            *definitions.settings(real_settings(folder) if folder else {}),
        ):
            self.api.ensure(obj)
        if folder:
            self._controllers = [RealControllers(folder, plane, self._repository_at, self.directory)]
        else:
            self._controllers = [
                ApplicationController(plane, self._repository_at, self._crashes),
                ApplicationSetController(self.api, self._crashes),
            ]
        with ExitStack() as stack:
            for part in (Kubelet(self.api, self._crashes), *self._controllers):
                part.start()
                stack.callback(part.stop)
            self._running = stack.pop_all()

    def close(self):
        self._running.close()
        self._raise_crashes()

    def get(self, namespace, name):
        return self.api.get("Application", name, namespace, API_VERSION)

    def add_repository(self, url):
        """A git repository of its own for this URL at git.example.com. Every other URL is `repo`."""
        self._repositories[url] = Repository(self.directory / f"repo-{len(self._repositories)}")
        return self._repositories[url]

    def track_by(self, method, label=None):
        """Sets `label`, `annotation` or `annotation+label` in argocd-cm, and the label's key."""
        self.api.patch("ConfigMap", "argocd-cm", HOME, {"data": {METHOD_KEY: method, LABEL_KEY: label}})
        self.settle()

    @staticmethod
    def application(namespace, name, path, destination, finalizer=True, source=None, **spec):
        """A manifest for an Application. It syncs only if `syncPolicy={"automated": {...}}` says so."""
        source = {"repoURL": URL, "targetRevision": "master", "path": path} | (source or {})
        destination = {"server": "https://kubernetes.default.svc", "namespace": destination}
        spec = {"project": "default", "source": source, "destination": destination} | spec
        app = manifests.manifest(API_VERSION, "Application", namespace, name, spec=spec)
        app["metadata"] |= {"finalizers": [FINALIZER]} if finalizer else {}
        return app

    def add_application(self, namespace, name, *args, **options):
        """Creates what application() returns for the same arguments."""
        self.api.create(self.application(namespace, name, *args, **options))
        return self.settle(namespace, name)

    def add_application_set(self, name, children, template, **spec):
        """`template` is an application() in which `{{name}}` stands for each of the children's names."""
        metadata = {key: value for key, value in template["metadata"].items() if key != "namespace"}
        spec |= {
            "generators": [{"list": {"elements": [{"name": child} for child in children]}}],
            "template": {"metadata": metadata, "spec": template["spec"]},
        }
        self.api.create(manifests.manifest(API_VERSION, "ApplicationSet", HOME, name, spec=spec))
        self._wait(lambda: all(self.get(HOME, child) for child in children), f"the children of {name}")
        self.settle()

    def update(self, namespace, name, **spec):
        """Merges into the spec, as in `update(..., syncPolicy={"automated": None})`."""
        self.api.patch("Application", name, namespace, {"spec": spec})
        return self.settle(namespace, name)

    def refresh(self, namespace, name, hard=False):
        """Has it look at git, and sync if that is automated. A hard refresh also renders afresh."""
        patch = {"metadata": {"annotations": {REFRESH: "hard" if hard else "normal"}}}
        self.api.patch("Application", name, namespace, patch)
        return self.settle(namespace, name)

    def sync(self, namespace, name, prune=False, check=True, revision=None):
        """Like `argocd app sync`, to the head or to `revision`. Raises if it fails, unless `check=False`."""
        started = self._wait(lambda: self._start(namespace, name, prune, revision), f"{name} to be free")
        state = self._await_end(started)
        if check and state["phase"] != "Succeeded":
            raise AssertionError(f"Application {namespace}/{name} failed to sync: {state['message']}")
        return self.settle(namespace, name)

    def terminate(self, namespace, name):
        """Like `argocd app terminate-op`, for a sync that hangs or waits to be tried again."""
        self.api.patch(
            "Application", name, namespace, {"status": {"operationState": {"phase": "Terminating"}}}
        )
        return self.settle(namespace, name)

    def delete(self, namespace, name):
        """Waits until the finalizers have done their work."""
        uid = self.get(namespace, name)["metadata"]["uid"]
        self.api.delete("Application", name, namespace)

        def is_gone():
            app = self.get(namespace, name)
            return not app or app["metadata"]["uid"] != uid

        self._wait(is_gone, f"Application {namespace}/{name} to go")
        self.settle()

    def settle(self, namespace=None, name=None):
        """Waits until the controllers have nothing to do, and asks for nothing.

        It does not wait for the retry of a failed sync, nor for self-healing after its second attempt.
        """

        def at_rest():
            return all(map(_is_at_rest, self.api.list("Application", api_version=API_VERSION)))

        def idle():
            return all(controller.is_idle() for controller in self._controllers)

        self._wait(lambda: at_rest() and idle() and at_rest(), "Argo CD to settle")
        return self.get(namespace, name) if name else None

    def _repository_at(self, url):
        return self._repositories.get(url, self.repo)

    def _start(self, namespace, name, prune, revision):
        """Writes what Argo CD's API server would, unless another operation is running."""
        app = self.get(namespace, name)
        if "operation" in app:
            return None
        sync = {"prune": prune, "revision": revision, "syncOptions": policy_of(app).get("syncOptions")}
        sync = {key: value for key, value in sync.items() if value} | {"syncStrategy": {"hook": {}}}
        patch = {
            "metadata": {"resourceVersion": app["metadata"]["resourceVersion"]},
            "operation": {"sync": sync, "initiatedBy": {"username": "admin"}},
            "status": {"operationState": None},
        }
        try:
            return self.api.patch("Application", name, namespace, patch)
        except ApiError as error:
            if error.status != 409:
                raise
            return None

    def _await_end(self, app):
        """The operation's last state. It watches, since self-healing may overwrite that at once."""
        namespace, name = app["metadata"]["namespace"], app["metadata"]["name"]
        query = f"watch=true&fieldSelector=metadata.name={name}&resourceVersion={version_of(app)}"
        path = f"{self.api.resource('Application').path(namespace)}?{query}&timeoutSeconds={_PATIENCE}"
        with closing(iter(self.api.watch(path))) as events:
            for event in events:
                if "operation" not in (app := event["object"]):
                    return app["status"]["operationState"]
        self._raise_crashes()
        raise TimeoutError(f"waited {_PATIENCE} s for {name} to sync. Its status: {app.get('status')}")

    def _wait(self, predicate, what):
        try:
            return wait_for(lambda: self._raise_crashes() or predicate(), what, _PATIENCE)
        except TimeoutError as error:
            for app in self.api.list("Application", api_version=API_VERSION):
                error.add_note(f"The status of {app['metadata']['name']}: {app.get('status')}")
            raise

    def _raise_crashes(self):
        if self._crashes:
            raise RuntimeError(f"a stand-in for Argo CD crashed:\n{self._crashes[0]}")


def _is_at_rest(app):
    status = app.get("status", {})
    state = status.get("operationState", {})
    if REFRESH in annotations(app) or "sync" not in status:
        return False
    if "operation" in app:
        return awaits_retry(state)
    is_healing = (
        (automation_of(app) or {}).get("selfHeal")
        and state.get("phase") == "Succeeded"
        and state["operation"]["sync"].get("autoHealAttemptsCount") == 1
    )
    wanted = [entry for entry in status.get("resources", ()) if not entry.get("requiresPruning")]
    return not (is_healing and any(entry.get("status") == "OutOfSync" for entry in wanted))
