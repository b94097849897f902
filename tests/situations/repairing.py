"""What the tests of `repair` share."""

from tests.e2e.check_cluster import create
from tests.running.operating import Operator
from tests.sandbox import manifests
from tests.sandbox.proxy import Proxy
from tests.unit.check_objects import ref

CONTROLLING = {"controller": True, "blockOwnerDeletion": True}


class Repairer(Operator):
    """An operator on a control plane that has no node, and so no Faros."""

    def __init__(self, plane, folder, kubeconfig=None):
        super().__init__(self, folder, kubeconfig or plane.kubeconfig)
        self.plane, self.api = plane, plane.api

    def repair(self, *args, code=0):
        return self.run("repair", *args, "-o", "json").expect(code).json

    def intercepted(self, *args, before=None, after=None):
        """Runs a command through a proxy with these hooks. Returns its result and its requests."""
        with Proxy(self.plane) as proxy:
            proxy.before, proxy.after = before, after
            return self.through(proxy).run(*args), proxy.requests

    def namespaces(self, *names):
        for name in names:
            self.api.create(manifests.namespace(name))

    def add(self, path, *owners):
        return create(self.plane, manifests.config_map(*path.split("/"), key="value"), *owners)

    def references(self, path):
        namespace, name = path.split("/")
        return self.api.get("ConfigMap", name, namespace)["metadata"].get("ownerReferences", [])

    def uids(self):
        objects = [obj for kind in ("ConfigMap", "ClusterRole", "Namespace") for obj in self.api.list(kind)]
        living = (obj["metadata"] for obj in objects if "deletionTimestamp" not in obj["metadata"])
        return {(each.get("namespace"), each["name"]): each["uid"] for each in living}


def controlled_by(owner, **changes):
    return ref(owner, **CONTROLLING, **changes)


def actions(plan):
    found = {}
    for repair in plan["repairs"]:
        found.setdefault(repair["object"]["name"], []).append(repair["action"])
    return found


def patched(requests):
    """The name of the object of each real patch, in order."""
    return [each.path.rpartition("/")[2] for each in requests if each.is_write and each.method == "PATCH"]
