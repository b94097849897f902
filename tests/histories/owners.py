"""The tools that hold a life's objects, as an operator drives them."""

import json
from abc import ABC, abstractmethod

from tests.running.owner_tools import write_chart
from tests.sandbox import binaries


class Owner(ABC):
    """`apply`, `roll_back` and `remove` return why the tool failed, or nothing."""

    keep = {}
    """The annotations with which it leaves an object behind."""
    is_previewed = True
    rollback_spares_arrivals = False
    """Whether a transfer to it is promised to outlast its rollback."""
    syncs_itself = False
    """Whether a transfer has to stop it, so that it applies nothing during the pause."""

    def __init__(self, life, name, title, address):
        self.world, self.namespace, self.folder = life.world, life.namespace, life.folder
        self.name, self.title, self.address = name, title, address
        self.source = {}
        """{key: whether it has the keep annotations}, as in the operator's files. No rollback changes it."""

    def __str__(self):
        return self.name

    @abstractmethod
    def apply(self, manifests, adopting=False): ...

    @abstractmethod
    def remove(self): ...

    @abstractmethod
    def records(self):
        """What a transfer would edit, besides the objects."""

    def exists(self):
        return bool(self.records())

    def revisions(self):
        """Those that it can be rolled back to."""
        return []

    def publish(self, manifests):
        """Lets it see a source that it does not apply yet."""
        return

    def await_idle(self):
        """Waits for a sync that a transfer has set off by resuming it."""
        return

    def clean_up(self):
        """Removes what would outlive or hold up its namespace."""
        return


def _failure(result):
    return f"exit {result.code}: {' '.join(result.err.split())[-300:]}" if result.code else None


class Helm(Owner):
    keep = {"helm.sh/resource-policy": "keep"}
    rollback_spares_arrivals = True

    def __init__(self, life, name, major):
        super().__init__(life, name, f"a Helm {major} release", f"helm:{life.namespace}/{name}")
        self._major = major

    def apply(self, manifests, adopting=False):
        chart = write_chart(self.folder / self.name, *manifests)
        flags = ["--server-side=false"] if adopting and self._major == 4 else []
        return self._helm("upgrade", chart, "--install", "--disable-openapi-validation", *flags)

    def roll_back(self, revision):
        return self._helm("rollback", str(revision))

    def remove(self):
        return self._helm("uninstall")

    def records(self):
        return self.world.api.list("Secret", self.namespace, labelSelector=f"owner=helm,name={self.name}")

    def revisions(self):
        labels = [record["metadata"]["labels"] for record in self.records()]
        history = sorted((int(each["version"]), each["status"]) for each in labels)
        return [number for number, status in history[:-1] if status != "failed"]

    def _helm(self, verb, *args):
        words = verb, self.name, *args, "--namespace", self.namespace
        return _failure(self.world.run(binaries.helm(self._major), *words))


class Kubectl(Owner):
    def __init__(self, life, name, applyset):
        title = "kubectl with an ApplySet" if applyset else "kubectl"
        super().__init__(life, name, title, "kubectl")
        self._prunes = applyset
        # `preview --as kubectl` is of an apply without --prune.
        self.is_previewed = not applyset

    def apply(self, manifests, adopting=False):
        file = self.folder / f"{self.name}.json"
        file.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests}))
        words = ["apply", "-f", file, "-n", self.namespace, "--validate=false", "--openapi-patch=false"]
        words += ["--prune", f"--applyset={self.name}"] if self._prunes else []
        return _failure(self.world.run(self.world.plane.bin / "kubectl", *words))

    def remove(self):
        raise NotImplementedError("kubectl has no command that removes all that it applied.")

    def records(self):
        return list(filter(None, [self.world.api.get("Secret", self.name, self.namespace)]))


class _FromGit(Owner):
    syncs_itself = True
    _PATH = "manifests"

    def __init__(self, life, name, title, address):
        super().__init__(life, name, title, address)
        self._branch = f"{life.namespace}-{name}"
        self._committed = None

    def _commit(self, manifests):
        """Returns whether there was anything to commit."""
        text = "\n---\n".join(map(json.dumps, manifests))
        if is_news := text != self._committed:
            self.world.commit(self._branch, f"{self._PATH}/all.yaml", text, first=self._committed is None)
            self._committed = text
        return is_news

    def _discard(self, kind, namespace, name):
        if found := self.world.api.get(kind, name, namespace):
            self.world.api.delete(kind, name, namespace)
            if found["metadata"].get("finalizers"):
                path = self.world.api.resource(kind).path(namespace, name)
                self.world.api.request_unless_missing("PATCH", path, {"metadata": {"finalizers": None}})


class Kustomization(_FromGit):
    keep = {"kustomize.toolkit.fluxcd.io/prune": "disabled"}

    def __init__(self, life, name, prune):
        title = "a Kustomization" if prune else "a Kustomization that does not prune"
        super().__init__(life, name, title, f"flux-kustomization:{life.namespace}/{name}")
        self._flux, self._prune = life.world.flux, prune
        self._place = life.namespace, name

    def apply(self, manifests, adopting=False):
        self._commit(manifests)
        if self.exists():
            found = self._flux.sync("Kustomization", *self._place, check=False)
        else:
            self._flux.add_git_repository(*self._place, ref={"branch": self._branch})
            spec = {"prune": self._prune, "sourceRef": {"kind": "GitRepository", "name": self.name}}
            found = self._flux.add_kustomization(*self._place, self._PATH, check=False, **spec)
        (ready,) = (each for each in found["status"]["conditions"] if each["type"] == "Ready")
        if found["spec"].get("suspend"):
            return "It is suspended."
        return None if ready["status"] == "True" else ready["message"][:300]

    def publish(self, manifests):
        self._commit(manifests)
        self._flux.fetch(*self._place)

    def remove(self):
        self._flux.delete("Kustomization", *self._place)

    def records(self):
        return list(filter(None, [self._flux.get("Kustomization", *self._place)]))

    def await_idle(self):
        if self.exists():
            self._flux.settle("Kustomization", *self._place, check=False)

    def clean_up(self):
        self._discard("Kustomization", *self._place)
        self._discard("GitRepository", *self._place)


class Application(_FromGit):
    keep = {"argocd.argoproj.io/sync-options": "Prune=false,Delete=false"}

    def __init__(self, life, name, automated):
        title = f"an Application that is synced {'automatically' if automated else 'by hand'}"
        super().__init__(life, name, title, f"argocd:{life.namespace}-{name}")
        self._argocd, self._automated = life.world.argocd, automated
        self._place = "argocd", self._branch

    def apply(self, manifests, adopting=False):
        is_news = self._commit(manifests)
        if not self.exists():
            policy = {"automated": {"prune": True}, "retry": {"limit": 0}}
            spec = {"source": {"targetRevision": self._branch}} | (
                {"syncPolicy": policy} if self._automated else {}
            )
            self._argocd.add_application(*self._place, self._PATH, self.namespace, **spec)
        if self._automated and is_news:
            self._argocd.refresh(*self._place)
        else:
            self._argocd.sync(*self._place, prune=True, check=False)
        return self._outcome()

    def roll_back(self, revision):
        self._argocd.sync(*self._place, prune=True, check=False, revision=self._history()[revision])
        return self._outcome()

    def revisions(self):
        """Argo CD refuses a rollback under automated sync."""
        return [] if self._automated or not self.exists() else list(self._history())[:-1]

    def _history(self):
        history = self._argocd.get(*self._place)["status"].get("history", [])
        return {entry.get("id", 0): entry["revision"] for entry in history}

    def _outcome(self):
        """The refresh brings the status up to date with the sync."""
        status = self._argocd.refresh(*self._place)["status"]
        state = status.get("operationState") or {"phase": "Succeeded"}
        return None if state["phase"] == "Succeeded" else state["message"][:300]

    def publish(self, manifests):
        self._commit(manifests)
        self._argocd.refresh(*self._place)

    def remove(self):
        self._argocd.delete(*self._place)

    def records(self):
        return list(filter(None, [self._argocd.get(*self._place)]))

    def await_idle(self):
        if self._automated and self.exists():
            self._argocd.refresh(*self._place)

    def clean_up(self):
        self._discard("Application", *self._place)
