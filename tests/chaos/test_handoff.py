"""A hand-over that is killed at any write keeps every workload, whether it is then resumed or rolled back."""

from tests.chaos import killing
from tests.running.operating import lock_of, owner_names, setups, track_specs
from tests.running.owner_tools import run_printed
from tests.sandbox import scenarios
from tests.sandbox.api import wait_for
from tests.sandbox.faros.records import owners_of
from tests.sandbox.manifests import config_map, namespace
from tests.sandbox.proxy import Proxy
from tests.situations.handovers import (
    FROM_ELSEWHERE,
    Handover,
    essence,
    live,
    printed_command,
    sync_as_argo_cd,
    tracked_manifests,
)

# One track owns across namespaces, and the other at cluster scope.
TRACKS = {"helm": ("single-namespace", "gitops/shop"), "argocd": ("cluster-scoped-only", "search/indexer")}
WRITES = {"helm": 17, "argocd": 11}
ROLLBACK_WRITES = {"helm": 11, "argocd": 7}


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        writes = ROLLBACK_WRITES if "killed_rollback" in metafunc.definition.name else WRITES
        killing.parametrize(metafunc, writes, sample=1)
    if "to" in metafunc.fixturenames:
        metafunc.parametrize("to", TRACKS)


class Case(Handover):
    def __init__(self, cluster, folder, to):
        path, track = TRACKS[to]
        super().__init__(scenarios.build(cluster, path), folder, track, to)
        self.to = to
        self.manifests = tracked_manifests(cluster)
        self.workloads, self.faros = essence(cluster, self.manifests), self.state_of_faros()

    def state_of_faros(self):
        self.cluster.settle()
        marks = [
            (metadata.get("labels"), sorted(metadata["annotations"]), [ref["name"] for ref in owners_of(obj)])
            for obj in (live(self.cluster, manifest) for manifest in self.manifests)
            for metadata in [{"annotations": {}} | obj["metadata"]]
        ]
        return setups(self.cluster), track_specs(self.cluster), owner_names(self.cluster), marks

    def kill(self, number, moment):
        killing.kill_at(self.operator, (*self.words, "--yes"), number, moment)

    def assert_nothing_is_lost(self):
        self.cluster.plane.await_collector()
        assert essence(self.cluster, self.manifests) == self.workloads
        assert lock_of(self.cluster) is None

    def assert_rolls_back(self, *args):
        self.rollback(*args).expect(0)
        self.assert_nothing_is_lost()
        assert self.state_of_faros() == self.faros


def test_every_write_has_its_kill_points(cluster, tmp_path, to):
    handover, counted = Case(cluster, tmp_path, to), []
    for args, code in ((handover.words, 3), (["rollback"], 0)):
        with Proxy(cluster.plane) as proxy:
            handover.command(*args, "--yes", kubeconfig=proxy.kubeconfig).expect(code)
        counted.append(len(killing.distinct(proxy.writes)))
    assert counted == [WRITES[to], ROLLBACK_WRITES[to]]


def test_a_killed_handoff_resumes(cluster, tmp_path, case, number, moment):
    handover = Case(cluster, tmp_path, case)
    handover.kill(number, moment)
    paused = handover.run().expect(3)
    if case == "helm":
        run_printed(cluster.plane, printed_command(paused, "Helm 3")).expect(0)
    else:
        sync_as_argo_cd(
            cluster, "search-indexer", namespace("archive"), config_map("search", "index-settings")
        )
    handover.run(*FROM_ELSEWHERE if case == "argocd" else ()).expect(0)
    handover.assert_nothing_is_lost()
    assert setups(cluster) == handover.faros[0]


def test_a_killed_handoff_rolls_back(cluster, tmp_path, case, number, moment):
    handover = Case(cluster, tmp_path, case)
    handover.kill(number, moment)
    handover.assert_rolls_back()


def test_a_killed_rollback_resumes(cluster, tmp_path, case, number, moment):
    handover = Case(cluster, tmp_path, case)
    handover.run().expect(3)
    killing.kill_at(handover.operator, ("rollback", "--yes"), number, moment)
    handover.assert_rolls_back()


def test_a_rollback_keeps_faros_down_while_a_tracked_object_is_terminating(cluster, tmp_path):
    """Faros would make it the workload's owner again, and the collector would then delete the workload."""
    handover = Case(cluster, tmp_path, "helm")
    cluster.api.patch(
        "GitTrackObject", "deployment-web", "shop", {"metadata": {"finalizers": ["example.com/slow"]}}
    )
    assert (
        "the tracked objects to go" in handover.run("--timeout", "1s", "--accept", "finalizer").expect(1).text
    )
    assert "terminating tracked objects" in handover.rollback("--timeout", "1s").expect(1).text
    assert setups(cluster)["faros"][0] == 0
    cluster.api.patch("GitTrackObject", "deployment-web", "shop", {"metadata": {"finalizers": None}})
    wait_for(lambda: not cluster.api.get("GitTrackObject", "deployment-web", "shop"), "it to go")
    handover.assert_rolls_back()


def test_a_resumed_rollback_refuses_if_the_new_owner_came_meanwhile(cluster, tmp_path):
    handover = Case(cluster, tmp_path, "argocd")
    handover.run().expect(3)
    killing.kill_at(handover.operator, ("rollback", "--yes"), 2, "before")
    sync_as_argo_cd(cluster, "search-indexer", namespace("archive"))
    assert "second reconciler" in handover.rollback().expect(1).text
    assert cluster.api.list("GitTrack", "search") == []
