"""The sandbox's Argo CD does what the real controllers were recorded doing. It takes ARGOCD_BINARIES too."""

import json

import yaml

from tests.running import commands
from tests.sandbox import manifests
from tests.sandbox.api import identity
from tests.sandbox.argocd import SYNC_OPTIONS, TRACKING_ID
from tests.sandbox.flux.controller import path_of

CAPTURES = commands.CAPTURES / "argocd"
HOME = "argocd"
AUTOMATED = {"automated": {"prune": True, "selfHeal": True}}
# What differs from run to run, or depends on who asked.
VARYING = {"lastTransitionTime", "reconciledAt", "startedAt", "finishedAt", "deployedAt", "deployStartedAt"}
VARYING |= {"username", "autoHealAttemptsCount", "sourceHydrator", "summary"}


def test_the_controllers_leave_what_the_real_ones_were_recorded_leaving(argocd):
    """The cases share a cluster, since installing Argo CD takes longer than most of them."""
    cases = {
        "source-unreadable": source_unreadable,
        "prune-guard": prune_guard,
        "deletion": deletion,
        "application-options": application_options,
        "between-applications": between_applications,
        "first-sync-client": first_sync,
        "first-sync-server": first_sync,
        "role-binding": first_sync,
        "instance-label": instance_label,
        "null-value": null_value,
        "parents": parents,
        "tracking-annotation-and-label": lambda case: tracking(case, "annotation+label"),
        "tracking-label": lambda case: tracking(case, "label"),
    }
    assert cases.keys() == {folder.name for folder in CAPTURES.iterdir() if folder.is_dir()}
    for name, steps in cases.items():
        case = Case(argocd, name)
        steps(case)
        case.end()


def source_unreadable(case):
    argocd, old = case.argocd, case.app("old")
    case.add("0-argocd-old", "0-old")
    argocd.update(*old, syncPolicy=None)
    case.annotate("unmarked", {TRACKING_ID: None})
    argocd.refresh(*old)
    case.expect("before")
    case.repository("old").unreachable = True
    argocd.refresh(*old)
    case.expect("1-git-is-down")
    case.repository("old").unreachable = False
    argocd.update(*old, syncPolicy=AUTOMATED)
    argocd.refresh(*old)
    case.expect("2-git-is-back", healer="old")
    case.commit("3-old")
    argocd.refresh(*old)
    case.expect("3-dropped-from-git")


def prune_guard(case):
    argocd, both = case.argocd, ("old", "new")
    for name in both:
        case.add(f"0-argocd-{name}", f"0-{name}")
        argocd.sync(*case.app(name))
    for name, own in (("client", ""), ("server", "ServerSideApply=true,"), ("replaced", "")):
        case.annotate(name, {SYNC_OPTIONS: f"{own}Prune=false,Delete=false", TRACKING_ID: None})
    case.expect("before")
    for name in both:
        argocd.sync(*case.app(name))
    case.expect("1-synced")
    for name in both:
        case.commit(f"2-{name}")
        argocd.sync(*case.app(name), prune=True)
    case.expect("2-dropped-from-git")


def deletion(case):
    case.add("0-argocd-old", "0-old")
    case.restore("anchor", "copy", "labelled")
    anchor = case.api.get("ConfigMap", "anchor", case.namespace)
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "anchor", "uid": anchor["metadata"]["uid"]}
    case.patch(case.api.get("ConfigMap", "referenced", case.namespace), ownerReferences=[owner])
    case.argocd.refresh(*case.app("old"))
    case.expect("before")
    case.argocd.delete(*case.app("old"))
    case.expect("1-deleted")


def application_options(case):
    case.add("0-argocd-old", "0-old")
    case.expect("before")
    case.commit("1-old")
    case.argocd.refresh(*case.app("old"))
    case.expect("1-dropped-from-git")
    case.argocd.delete(*case.app("old"))
    case.expect("2-deleted")


def between_applications(case):
    case.add("0-argocd-old", "0-old")
    case.expect("before")
    case.add("1-argocd-new", "1-new")
    case.expect("1-both-list-them")
    for folder, state in (("2-old", "2-old-drops-first"), ("3-old", "3-old-drops-second")):
        case.commit(folder)
        case.argocd.refresh(*case.app("old"))
        case.argocd.refresh(*case.app("new"))
        case.expect(state)


def first_sync(case):
    case.restore()
    case.add("0-argocd-new", "0-new")
    case.expect("before")
    case.argocd.sync(*case.app("new"))
    case.expect("1-synced")


def instance_label(case):
    case.restore()
    case.add("1-argocd-new", "1-new")
    case.expect("1-automated-sync-on")
    case.argocd.sync(*case.app("new"))
    case.expect("2-synced-by-hand")


def null_value(case):
    case.add("1-argocd-old", "0-new", "1-old")
    case.expect("1-synced")


def parents(case):
    case.add("0-argocd-old", "0-a", "0-old")
    case.add("0-argocd-set", "0-b")
    case.expect("before")
    for child in ("a", "b"):
        app = case.argocd.get(*case.app(child))
        patch = {"metadata": {"annotations": {"example.com/note": "off"}}, "spec": {"syncPolicy": None}}
        case.api.request("PATCH", f"{path_of(case.api, app)}?fieldManager=lab", patch)
    case.expect("1-automated-sync-removed", healer="old")


def tracking(case, method):
    case.argocd.track_by(method)
    case.restore()
    case.add("1-argocd-old", "1-old")
    case.expect("1-synced")


class Case:
    def __init__(self, argocd, name):
        self.argocd, self.api, self.name, self.folder = argocd, argocd.api, name, CAPTURES / name
        self.namespace = f"c-{name}"
        self._repositories, self._uids, self._revisions = {}, {}, {}
        self._unchecked = {file.stem for file in self.folder.glob("[0-9]*.json")}
        self.api.ensure(manifests.namespace(self.namespace))

    def app(self, name):
        return HOME, f"{self.namespace}-{name}"

    def repository(self, name):
        if name not in self._repositories:
            self._repositories[name] = self.argocd.add_repository(
                f"https://git.example.com/{self.app(name)[1]}"
            )
        return self._repositories[name]

    def captured(self, state):
        return json.loads((self.folder / f"{state}.json").read_text())["items"]

    def commit(self, folder):
        root = self.folder / "git" / folder
        files = {str(file.relative_to(root)): [file.read_text()] for file in root.rglob("*.yaml")}
        self.repository(folder.partition("-")[2]).write_all(files)

    def add(self, declaration, *folders):
        for folder in folders:
            self.commit(folder)
        obj = yaml.safe_load((self.folder / "git" / f"{declaration}.yaml").read_text())
        self.api.create(obj)
        self.argocd.settle()

    def patch(self, obj, manager="kubectl-patch", **metadata):
        self.api.request("PATCH", f"{path_of(self.api, obj)}?fieldManager={manager}", {"metadata": metadata})

    def annotate(self, name, annotations):
        self.patch(manifests.config_map(self.namespace, name), "operator", annotations=annotations)

    def restore(self, *names):
        """Creates the objects that Argo CD found there, with their field managers."""
        for obj in self.captured("before"):
            metadata = obj["metadata"]
            if obj["kind"] != "Application" and (not names or metadata["name"] in names):
                managers, uid = metadata.pop("managedFields"), metadata.pop("uid")
                del metadata["resourceVersion"]
                self._uids[uid] = self.api.create(obj)["metadata"]["uid"]
                self.patch(obj, managedFields=managers)

    def expect(self, state, healer=None):
        """`healer` is the Application that the step has made heal something."""
        self.argocd.settle()
        self._unchecked.discard(state)
        where = f"{self.name}/{state}"
        wanted = {identity(obj): obj for obj in self.captured(state)}
        live = {identity(obj): obj for obj in self._live()}
        assert live.keys() == wanted.keys(), where
        for key, obj in wanted.items():
            found, recorded = essence(live[key]), essence(obj)
            if obj["kind"] == "Application":
                statuses = self._statuses(live[key]["status"], obj["status"], key[1:] == self.app(healer))
                found["status"], recorded["status"] = statuses
            assert yaml.safe_dump(found) == yaml.safe_dump(recorded), f"{where}: {key}"
            uid = live[key]["metadata"]["uid"]
            assert self._uids.setdefault(obj["metadata"]["uid"], uid) == uid, f"{where}: {key} was replaced"
        assert len(set(self._uids.values())) == len(self._uids), f"{where}: an object was not replaced"

    def end(self):
        """Removes the Applications, so that none acts on a later case's change of settings."""
        assert not self._unchecked
        for obj in sorted(self._live(), key=lambda obj: obj["kind"], reverse=True):
            if obj["kind"] in ("ApplicationSet", "Application"):
                self.patch(obj, finalizers=None)
                self.api.delete(obj["kind"], obj["metadata"]["name"], HOME)

    def _live(self):
        owners = self.api.list("Application", HOME) + self.api.list("ApplicationSet", HOME)
        objects = self.api.list("ConfigMap", self.namespace) + self.api.list("RoleBinding", self.namespace)
        return objects + [obj for obj in owners if obj["metadata"]["name"].startswith(self.namespace)]

    def _statuses(self, found, recorded, heals):
        """Both without what varies, and with the same names for their commits."""
        ours, theirs = found["sync"]["revision"], recorded["sync"]["revision"]
        assert self._revisions.setdefault(ours, theirs) == theirs
        # Any other self-healing is a race: the real controller even heals what it has only just applied.
        if not heals and (has_healed(found) or has_healed(recorded)):
            found, recorded = (status | {"operationState": None} for status in (found, recorded))
        return steady(found, self._revisions), steady(recorded, {})


def has_healed(status):
    return "autoHealAttemptsCount" in status.get("operationState", {}).get("operation", {}).get("sync", {})


def steady(value, revisions):
    if isinstance(value, dict):
        value = {key: steady(each, revisions) for key, each in value.items() if key not in VARYING}
        if "syncPhase" in value:
            # kubectl's warnings follow, and what `auth reconcile` said comes before.
            value["message"] = value["message"].partition(". Warning")[0].split("required recreate")[-1]
        if value.get("type") == "ComparisonError":
            value["message"] = value["message"].rstrip(": ")  # Over HTTP, the reply's empty body follows.
        if "syncResult" in value:
            value["syncResult"].get("resources", []).sort(key=lambda each: (each["kind"], each["name"]))
        return value
    if isinstance(value, list):
        return [steady(each, revisions) for each in value]
    return revisions.get(value, value)


def essence(obj):
    """All but the status and what differs from run to run."""
    metadata = obj["metadata"]
    managers = sorted(f"{entry['manager']} {entry['operation']}" for entry in metadata["managedFields"])
    return obj | {
        "metadata": {part: metadata.get(part) for part in ("labels", "annotations", "finalizers")},
        "owners": [[owner["kind"], owner["name"]] for owner in metadata.get("ownerReferences", ())],
        "managers": None if obj["kind"].startswith("Application") else managers,
        "status": None,
        "operation": None,
    }
