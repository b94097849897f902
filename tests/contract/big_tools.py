"""Drivers for Helm, Flux and Argo CD."""

from tests.contract.driver import Driver
from tests.running.owner_tools import helm, helm_record, write_chart
from tests.sandbox.manifests import service
from tests.situations.transfers import HOME, commit_chart, write_manifests

TYPO = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: b\n"


class _Release(Driver):
    keep = {"helm.sh/resource-policy": "keep"}
    takes_objects = True

    def corrupt(self):
        self.api.patch(
            "Secret", f"sh.helm.release.v1.{self.name}.v1", HOME, {"stringData": {"release": "damaged"}}
        )


class Helm(_Release):
    tool, records = "helm", "secrets"

    def apply(self, *manifests, code=0):
        chart = write_chart(self.folder / self.name, *manifests)
        self._helm("upgrade", chart, "--install", "--disable-openapi-validation").expect(code)
        self._manifests = manifests

    def remove(self):
        self._helm("uninstall").expect(0)

    def stall(self):
        """As a `helm upgrade` that was killed."""
        self.api.create(helm_record(HOME, self.name, "", version=9, status="pending-upgrade"))

    def fail_upgrade(self):
        self.apply(*self._manifests, service(HOME, "no_name"), code=1)

    def _helm(self, verb, *args):
        return helm(self.plane, verb, self.name, *args, "--namespace", HOME)


class _Flux(Driver):
    fixture, takes_objects = "flux", True

    def remove(self):
        self.sandbox.delete(self.kind, HOME, self.name)

    def spec(self):
        return self.sandbox.get(self.kind, HOME, self.name)["spec"]

    def is_suspended(self):
        return self.spec().get("suspend", False)

    def stall(self):
        self.sandbox.close()
        self.api.patch(self.kind, self.name, HOME, {"spec": self.unseen_change})

    def break_source(self):
        self.repo.write(self.manifests_in.format(self.name) + "/typo.yaml", TYPO)
        self.sandbox.sync(self.kind, HOME, self.name, check=False)

    def _sync_or(self, add, path):
        if self.sandbox.get(self.kind, HOME, self.name):
            self.sandbox.sync(self.kind, HOME, self.name)
        else:
            add(HOME, self.name, path)


class Kustomization(_Flux):
    tool, kind, records = "flux-kustomization", "Kustomization", "kustomizations"
    keep = {"kustomize.toolkit.fluxcd.io/prune": "disabled"}
    manifests_in, unseen_change = "{}", {"path": "elsewhere"}

    def apply(self, *manifests):
        self.repo.write(f"{self.name}/all.yaml", *manifests)
        self._sync_or(self.sandbox.add_kustomization, self.name)


class HelmRelease(_Flux, _Release):
    tool, kind, records = "flux-helmrelease", "HelmRelease", "helmreleases"
    manifests_in, unseen_change = "charts/{}/templates", {"values": {"edition": 2}}

    def apply(self, *manifests):
        self._sync_or(self.sandbox.add_helm_release, commit_chart(self.sandbox, self.name, *manifests))

    def leaving_flags(self, *remaining):
        return ["--remaining", write_manifests(self.folder / "remaining.yaml", *remaining)]


class Application(Driver):
    tool, fixture, records = "argocd", "argocd", "applications"
    keep = {"argocd.argoproj.io/sync-options": "Prune=false,Delete=false"}
    holds_copies = takes_objects = True

    @property
    def owner(self):
        return f"argocd:{self.name}"

    def apply(self, *manifests):
        self.repo.write(f"{self.name}/all.yaml", *manifests)
        if self.sandbox.get("argocd", self.name):
            self.sandbox.refresh("argocd", self.name)
        else:
            policy = {"automated": {"prune": True}}
            self.sandbox.add_application("argocd", self.name, self.name, HOME, syncPolicy=policy)

    def remove(self):
        self.sandbox.delete("argocd", self.name)

    def spec(self):
        return self.sandbox.get("argocd", self.name)["spec"]

    def is_suspended(self):
        automated = self.spec().get("syncPolicy", {}).get("automated")
        return automated is None or automated.get("enabled") is False

    def stall(self):
        self.sandbox.close()
        self.api.patch("Application", self.name, "argocd", {"spec": {"source": {"path": "elsewhere"}}})

    def break_source(self):
        self.repo.write(f"{self.name}/typo.yaml", TYPO)
        self.sandbox.refresh("argocd", self.name)
