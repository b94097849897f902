"""What the lives share: a control plane, its controllers, Flux, Argo CD and a git repository."""

import secrets
import subprocess
import threading
from contextlib import ExitStack, closing, suppress

from tests.running.commands import Result
from tests.sandbox.api import ApiError, wait_for
from tests.sandbox.argocd import REFRESH, ArgoCD
from tests.sandbox.flux import Flux
from tests.sandbox.informer import Informer
from tests.sandbox.repository import Repository
from tests.situations.losses import deleting_controllers


class _SharedArgoCD(ArgoCD):
    def settle(self, namespace=None, name=None):
        """Waits for one Application only. With other lives going on, the whole is never at rest."""

        def at_rest():
            app = self.get(namespace, name)
            is_asked = "operation" in app or REFRESH in app["metadata"].get("annotations", {})
            return app if "sync" in app.get("status", {}) and not is_asked else None

        return wait_for(at_rest, f"Application {name} to settle", 120) if name else None


class World:
    def __init__(self, plane):
        self.plane, self.api = plane, plane.api
        self.directory = plane.directory / f"histories-{secrets.token_hex(4)}"
        # The admin is not audited, and the log of a long run would be very large.
        self.kubeconfig = plane.kubeconfig_for("admin")
        # The product lets one run at a time write to a cluster.
        self.turn = threading.Lock()
        self._repo = Repository(self.directory / "repo")
        with ExitStack() as stack:
            stack.enter_context(deleting_controllers(plane))
            volumes = Informer(self.api, "PersistentVolume", self._let_volume_go)
            volumes.start()
            stack.callback(volumes.stop)
            self.flux = stack.enter_context(closing(Flux(plane, self._repo)))
            self.argocd = stack.enter_context(closing(_SharedArgoCD(plane, self._repo)))
            self._running = stack.pop_all()

    def close(self):
        self._running.close()

    def run(self, program, *args):
        environment = {"HOME": str(self.directory), "KUBECTL_APPLYSET": "true"}
        environment |= {"GOMAXPROCS": "1", "GOGC": "off"}
        command = [program, "--kubeconfig", self.kubeconfig, *args]
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)
        return Result(done.returncode, done.stdout, done.stderr)

    def commit(self, branch, path, text, first):
        """Each owner has a branch, so that no life sees another's commits as new revisions."""
        lines = [f"commit refs/heads/{branch}", "committer sandbox <sandbox@example.com> now", "data 0"]
        lines += [] if first else [f"from refs/heads/{branch}^0"]
        lines += [f"M 644 inline {path}", f"data {len(text.encode())}", text]
        self._repo.git(
            "fast-import", "--quiet", "--force", "--date-format=now", input="\n".join(lines).encode()
        )

    def _let_volume_go(self, _, volume):
        """A deleted volume is as good as lost, and Argo CD would wait for as long as it has a claim."""
        if volume and "deletionTimestamp" in volume["metadata"] and volume["metadata"].get("finalizers"):
            with suppress(ApiError):
                self.api.patch(
                    volume["kind"], volume["metadata"]["name"], None, {"metadata": {"finalizers": None}}
                )
