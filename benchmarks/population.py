"""A large cluster, as Faros 0.6.1 leaves it: every GitTrack is in one namespace, and reaches into others.

The stand-in would need minutes to create it, so its own functions shape the objects, and they go into etcd.

Its 20 GitTracks own ConfigMaps in ten other namespaces, and 1% ClusterRoles. So every reference is invalid,
and the migration's path is `single-namespace`.
"""

import hashlib
import uuid
from itertools import islice
from types import SimpleNamespace

import msgspec

from tests.sandbox import manifests
from tests.sandbox.api import FAROS_RESOURCES, ApiError, identity, wait_for
from tests.sandbox.faros.records import condition, go_json, now
from tests.sandbox.faros.tracks import TrackPass
from tests.sandbox.faros.workloads import _as_applied

TRACKS = 20
HOME = "gitops"
NAMESPACES = [f"team-{number}" for number in range(10)]
_CLUSTER_SCOPED_EVERY = 101
_HEALTHY = {
    "FilesParsed": "FileParseSuccess",
    "FilesFetched": "GitFetchSuccess",
    "ChildrenGarbageCollected": "GCSuccess",
    "ChildrenUpToDate": "ChildUpdateSuccess",
}


class Population:
    def __init__(self, size, manifest_bytes, create=None):
        """`create` makes a GitTrack in a cluster. Without it, the objects exist only for a dump."""
        self.size = size
        self._manifest_bytes = manifest_bytes
        self._uids = uuid.uuid4()
        self._born = now()
        self.tracks = [(create or self._stored)(self._track(number)) for number in range(TRACKS)]

    @classmethod
    def install(cls, plane, size, manifest_bytes):
        """Creates the tracks and tracked objects, without workloads."""
        for name in (HOME, *NAMESPACES):
            plane.api.ensure(manifests.namespace(name))
        population = cls(size, manifest_bytes, plane.api.create)
        if plane.collector_running:
            plane.await_collector()  # It deletes the children of a track that it has not seen yet.
        store(plane, population.tracked())
        return population

    def manifests(self):
        """Each with its track."""
        for number in range(self.size):
            name = f"object-{number:06}"
            if number % _CLUSTER_SCOPED_EVERY:
                manifest = manifests.config_map(NAMESPACES[number % len(NAMESPACES)], name, text="")
                padded = manifest["data"]
            else:
                manifest = manifests.cluster_role(name)
                padded = manifest["metadata"]["annotations"] = {"text": ""}
            room = max(self._manifest_bytes - len(go_json(manifest)), 2)
            padded["text"] = hashlib.shake_128(name.encode()).hexdigest(room // 2)
            yield self.tracks[number % TRACKS], manifest

    def tracked(self):
        return (self._tracked(*pair) for pair in self.manifests())

    def workloads(self):
        for track, manifest in self.manifests():
            yield self._stored(_as_applied(manifest, self._tracked(track, manifest)))

    def files(self):
        """What git holds."""
        files = {}
        for track, manifest in self.manifests():
            files.setdefault(f"{track['spec']['subPath']}/all.yaml", []).append(manifest)
        return files

    def dump(self, path):
        """Writes what kubectl would print of the Faros kinds and a Faros controller."""
        items = [*self.tracks, self._stored(manifests.faros()), *self.tracked()]
        document = {"apiVersion": "v1", "items": items, "kind": "List", "metadata": {}}
        path.write_bytes(msgspec.json.format(msgspec.json.encode(document), indent=4))

    def _track(self, number):
        name = f"track-{number:02}"
        track = manifests.track(HOME, name, name, deployKey={"secretName": "", "key": ""})
        counts = ("objectsDiscovered", "objectsApplied", "objectsInSync")
        status = dict.fromkeys(counts, len(range(number, self.size, TRACKS))) | {"objectsIgnored": 0}
        status["conditions"] = [condition({}, *outcome) for outcome in _HEALTHY.items()]
        return track | {"status": status}

    def _tracked(self, track, manifest):
        kind, namespace, name = identity(manifest)
        tracked = TrackPass(SimpleNamespace(settings=None), track)._tracked_object(
            SimpleNamespace(namespaced=bool(namespace)),
            namespace,
            f"{kind.lower()}-{name}",
            manifest,
            go_json(manifest),
        )
        tracked["metadata"]["generation"] = 2
        tracked["status"] = {"conditions": [condition({}, "ObjectInSync", "ChildAppliedSuccess")]}
        return self._stored(tracked)

    def _stored(self, obj):
        """With what the API server adds. An object gets the same UID each time, so it can be put back."""
        added = {"uid": str(uuid.uuid5(self._uids, str(identity(obj)))), "creationTimestamp": self._born}
        return obj | {"metadata": obj["metadata"] | added}


def add_idle_faros(plane):
    """Empties the cluster, stops the collector, and adds a Faros controller whose pod never runs."""
    plane.reset(collector=False)
    for obj in (manifests.namespace("faros-system"), *manifests.faros_account("faros-system")):
        plane.api.create(obj)
    plane.api.create(manifests.faros())


def path_of(tracked):
    kind, namespace, name = identity(tracked)
    return FAROS_RESOURCES[kind].path(namespace, name)


def store(plane, objects):
    """Writes straight into etcd, and waits until the API server and the collector have caught up."""
    # Writes that share a revision are quicker, but a watcher that reconnects among them misses the rest.
    at_once = 1 if plane.collector_running else 200
    objects, newest = iter(objects), {}
    while batch := list(islice(objects, at_once)):
        writes = ((plane.storage_key(obj), msgspec.json.encode(obj, order="sorted")) for obj in batch)
        newest |= dict.fromkeys((obj["kind"] for obj in batch), plane.etcd.write(writes))
    for kind, revision in newest.items():
        _await_cache(plane.api, kind, revision)
    if plane.collector_running:
        plane.await_collector()


def _await_cache(api, kind, revision):
    def caught_up():
        try:
            api.list(kind, resourceVersion=revision, labelSelector="nothing")
        except ApiError as error:
            if error.status != 504:
                raise
            return False
        return True

    wait_for(caught_up, f"the API server's cache of {kind}", timeout=300)
