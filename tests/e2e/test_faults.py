"""What a maintenance window throws at a migration: a failing server, and a Faros that misbehaves."""

import itertools
import threading
from collections import Counter

import pytest

from tests.chaos.killing import distinct
from tests.running.operating import UNATTENDED, lock_of, owner_names, setups, track_specs
from tests.sandbox import manifests, scenarios
from tests.sandbox.api import wait_for
from tests.sandbox.proxy import DROP, Proxy, Reply

GIT_TRACKS = {("GitTrack", "gitops", name) for name in ("platform", "shop", "tools")}


@pytest.fixture
def uids(operator):
    return scenarios.build(operator.cluster, "single-namespace").uids()


@pytest.fixture
def proxy(operator):
    with Proxy(operator.cluster.plane) as proxy:
        yield proxy


def is_strip(request):
    return request.is_write and "gittrackobjects/" in request.path and "status" not in request.body


def first_of_each(fault):
    """A hook that fails the first try of each write."""
    tried = set()

    def hook(request, *_):
        (key,) = distinct([request])
        if request.is_write and key not in tried:
            tried.add(key)
            return fault(request)
        return None

    return hook


def assert_finished(operator, uids):
    assert operator.cluster.uids() == uids
    assert not GIT_TRACKS & track_specs(operator.cluster).keys()
    assert lock_of(operator.cluster) is None
    assert operator.journal()[-1]["event"] == "finished"


def test_a_migration_survives_every_kind_of_refusal(operator, uids, proxy):
    refusals = itertools.cycle([Reply(429, headers={"Retry-After": "0"}), Reply(500), Reply(503), DROP])
    turn, served = itertools.count(), Counter()

    def refuse(request):
        refusal = next(refusals)
        served[request.is_write, getattr(refusal, "status", "dropped")] += 1
        return refusal

    on_writes = first_of_each(refuse)
    proxy.before = lambda request: (
        on_writes(request) if request.is_write else refuse(request) if next(turn) % 7 == 6 else None
    )
    operator.through(proxy).migrate()
    assert len(served) == 8
    assert_finished(operator, uids)


def test_a_write_whose_answer_was_lost_is_checked(operator, uids, proxy):
    proxy.after = first_of_each(lambda _: DROP)
    operator.through(proxy).migrate()
    tries = Counter(key for write in proxy.writes for key in distinct([write]))
    assert min(tries.values()) == 2
    assert_finished(operator, uids)


def test_a_conflict_is_read_again_and_an_expired_watch_restarts(operator, uids, proxy):
    api, expired = operator.cluster.api, []

    def change_it_first(request):
        if is_strip(request):
            api.request("PATCH", request.path, {"metadata": {"labels": {"edited": "meanwhile"}}})
            return None
        return Reply(409) if "resourceVersion" in str(request.body) else None

    on_writes = first_of_each(change_it_first)

    def hook(request):
        if request.is_watch and request.path.partition("?")[0] not in expired:
            expired.append(request.path.partition("?")[0])
            return Reply(410)
        return on_writes(request)

    proxy.before = hook
    operator.through(proxy).migrate()
    assert len(expired) == 2
    assert len([write for write in proxy.writes if is_strip(write)]) == 20
    assert all(obj["metadata"]["labels"] == {"edited": "meanwhile"} for obj in api.list("GitTrackObject"))
    assert_finished(operator, uids)


def test_a_list_that_expires_while_faros_is_down_starts_again(operator, uids, proxy):
    expired = []

    def cut_short(request, reply):
        if "/gittrackobjects?" in request.path and proxy.writes and not expired and not request.is_watch:
            return Reply(200, {"items": [], "metadata": {"continue": "old"}})
        return None

    proxy.after = cut_short
    proxy.before = lambda request: expired.append(1) or Reply(410) if "continue" in request.query else None
    operator.through(proxy).migrate()
    assert expired == [1]
    assert_finished(operator, uids)


def test_a_migration_survives_a_restart_of_the_api_server(operator, uids, proxy):
    restart = threading.Thread(target=operator.cluster.plane.restart_apiserver)
    turn = itertools.count(1)
    proxy.before = lambda request: restart.start() if is_strip(request) and next(turn) == 4 else None
    result = operator.through(proxy).run("apply", *UNATTENDED, "--concurrency", "1", "-v")
    restart.join()
    result.expect(0)
    assert "closed connection" in result.err
    assert_finished(operator, uids)


def test_a_faros_that_comes_back_during_the_strip_stops_the_run(operator, uids, proxy):
    cluster, turn = operator.cluster, itertools.count(1)

    def scale_up(request):
        if is_strip(request) and next(turn) == 3:
            cluster.api.patch("StatefulSet", "faros", "faros-system", {"spec": {"replicas": 1}})
            wait_for(cluster.node.running, "the pod")

    proxy.before = scale_up
    failed = operator.through(proxy).run("apply", "--yes").expect(1)
    assert "Faros came back during the strip: Pod faros-system/faros-0" in failed.text
    assert track_specs(cluster).keys() == GIT_TRACKS
    operator.migrate()
    assert_finished(operator, uids)


def test_the_strip_waits_for_a_terminating_pod(operator, uids, proxy):
    cluster, pods_at_each_strip = operator.cluster, []
    cluster.node.termination_delay = 1.5
    proxy.before = lambda request: (
        pods_at_each_strip.append(len(cluster.api.list("Pod", "faros-system"))) if is_strip(request) else None
    )
    operator.through(proxy).migrate()
    assert pods_at_each_strip == [0] * 10


def test_a_new_faros_that_crash_loops_ends_the_wait_and_can_be_replaced(operator, uids):
    cluster = operator.cluster
    # This image turns out to hold 0.6.1, which exits on the new flags.
    failed = operator.run("apply", "--yes", "--faros-image", "mirror.example.com/faros:latest").expect(1)
    assert "CrashLoopBackOff" in failed.text
    assert "last exit code 2" in failed.text
    assert "Faros is DOWN" in failed.text
    assert track_specs(cluster).keys() >= GIT_TRACKS
    assert operator.run("status", "-o", "json").expect(1).json["farosDown"]

    operator.migrate("--faros-image", scenarios.NEW_IMAGE)
    assert_finished(operator, uids)


def test_a_new_faros_that_cannot_fetch_ends_the_wait(operator, uids, proxy):
    cluster = operator.cluster
    proxy.before = lambda request: setattr(cluster.repo, "unreachable", True) if is_strip(request) else None
    failed = operator.through(proxy).run("apply", "--yes", "--timeout", "1h").expect(1)
    assert "ClusterGitTrack gitops-shop: FilesFetched=False" in failed.text
    assert track_specs(cluster).keys() >= GIT_TRACKS
    assert cluster.uids() == uids

    cluster.repo.unreachable = False
    operator.migrate()
    assert_finished(operator, uids)


def test_a_stranded_object_is_reported_and_survives(operator, uids, proxy):
    cluster, turn = operator.cluster, itertools.count(1)
    proxy.before = lambda request: (
        cluster.repo.remove("shop/rates.yaml") if is_strip(request) and next(turn) == 1 else None
    )
    failed = operator.through(proxy).run("apply", "--yes", "--timeout", "3s").expect(1)
    assert "GitTrackObject billing/configmap-rates" in failed.text
    assert track_specs(cluster).keys() >= GIT_TRACKS

    operator.migrate("--accept", "stranded-objects", "--timeout", "3s")
    cluster.plane.restart_controllers()
    assert_finished(operator, uids)
    checks = {check["name"]: check for check in operator.run("verify", "-o", "json").expect(0).json["checks"]}
    assert checks["owned"]["warning"]
    assert [obj["name"] for obj in checks["owned"]["objects"]] == ["configmap-rates"]
    assert "Nothing to do" in operator.run("apply").expect(0).out


@pytest.mark.parametrize("namespace", ["search", "billing"])
def test_objects_are_listed_again_once_faros_is_down(operator, proxy, namespace):
    """An object in the track's own namespace fits the plan. One in another needs another path."""
    cluster = scenarios.build(operator.cluster, "cluster-scoped-only")
    old, added = setups(cluster), []

    def last_minute_commit(request):
        if request.is_write and "statefulsets" in request.path and not added:
            added.append(1)
            cluster.repo.write("indexer/late.yaml", manifests.config_map(namespace, "late"))
            cluster.poke()
            cluster.settle()

    proxy.before = last_minute_commit
    result = operator.through(proxy).run("apply", "--yes", "-o", "json")
    if namespace == "billing":
        assert "GitTrack search/indexer owns GitTrackObject billing/configmap-late" in result.expect(1).text
        assert (result.json["state"], setups(cluster)) == ("abandoned", old)
        assert all(owner_names(cluster).values())
        result = operator.migrate("-o", "json")
        assert (result.json["run"], result.json["path"]) == (2, "multi-namespace")
    assert result.expect(0).json["verification"]["uids"]["kept"] == len(cluster.uids())
