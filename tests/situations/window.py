"""Times the window of a migration from outside: by watches, and not by what `apply` says."""

import time
from contextlib import contextmanager
from types import SimpleNamespace

from tests.sandbox import manifests, scenarios
from tests.sandbox.api import wait_for
from tests.sandbox.faros.flags import faros_container
from tests.sandbox.faros.records import controller_of
from tests.sandbox.informer import Informer

ELECTION = ["--leader-election", "--leader-election-id=faros"]


def build(cluster, objects):
    """A single-namespace cluster of ConfigMaps, whose Faros holds an election. Returns their names."""
    names = [f"settings-{number:04}" for number in range(objects)]
    cluster.namespaces("shop")
    cluster.repo.write("shop/all.yaml", *(manifests.config_map("shop", name) for name in names))
    cluster.add_track("gitops", "shop", "shop")
    cluster.add_faros(args=ELECTION)
    cluster.settle(timeout=60 + objects)
    return names


@contextmanager
def stopwatch(cluster):
    """Notes when the new Faros's pod is created, and when a ClusterGitTrack first owns an object."""
    seen = SimpleNamespace(pod=None, adoption=None)

    def pod_changed(_old, new):
        if new and (faros_container(new["spec"]) or {}).get("image") == scenarios.NEW_IMAGE:
            seen.pod = seen.pod or time.monotonic()

    def tracked_changed(_old, new):
        if controller_of(new).get("kind") == "ClusterGitTrack":
            seen.adoption = seen.adoption or time.monotonic()

    watches = [
        Informer(cluster.api, "Pod", pod_changed),
        Informer(cluster.api, "GitTrackObject", tracked_changed),
    ]
    for watch in watches:
        watch.start()
    try:
        wait_for(lambda: all(watch.synced for watch in watches), "the watches to start")
        yield seen
    finally:
        for watch in watches:
            watch.stop()


def seconds_to_repair(cluster, names):
    """Edits five ConfigMaps from all over the list, and waits until Faros has undone each edit."""
    edited = names[::-1][:: max(len(names) // 5, 1)][:5]
    began = time.monotonic()
    for name in edited:
        cluster.api.patch("ConfigMap", name, "shop", {"data": {"level": "edited by hand"}})
    wait_for(
        lambda: all(cluster.api.get("ConfigMap", name, "shop")["data"]["level"] == "info" for name in edited),
        "drift repair",
        timeout=60 + len(names),
    )
    return time.monotonic() - began
