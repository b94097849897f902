"""A migration that is killed at any write loses nothing, whether it is then resumed or rolled back."""

import pytest

from tests.chaos import killing
from tests.running.operating import UNATTENDED, Operator, lock_of, owner_names, setups, track_specs
from tests.sandbox import scenarios
from tests.sandbox.proxy import Proxy

APPLY, ROLLBACK = ("apply", *UNATTENDED), ("rollback", "--yes")
WRITES = {"not-impacted": 8, "cluster-scoped-only": 15, "single-namespace": 24, "multi-namespace": 22}
ROLLBACK_WRITES = {
    "not-impacted": 13,
    "cluster-scoped-only": 18,
    "single-namespace": 24,
    "multi-namespace": 22,
}


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        killing_rollback = "killed_rollback" in metafunc.definition.name
        killing.parametrize(metafunc, ROLLBACK_WRITES if killing_rollback else WRITES, sample=2)
    if "crd_moment" in metafunc.fixturenames:
        everything = metafunc.config.getoption("chaos") == "all"
        ends = ("resume", "rollback") if everything else ("rollback",)
        metafunc.parametrize("crd_moment", killing.MOMENTS if everything else ["after"])
        metafunc.parametrize("end", ends)


def snapshot(cluster):
    cluster.settle()
    return cluster.uids(), setups(cluster), track_specs(cluster), owner_names(cluster)


def assert_resumes(operator, before):
    operator.migrate()
    operator.cluster.plane.await_collector()
    assert operator.cluster.uids() == before[0]
    assert lock_of(operator.cluster) is None
    verified, finished = operator.journal()[-2:]
    assert (verified["step"], verified["event"], finished["event"]) == ("verify", "done", "finished")


def assert_rolls_back(operator, before):
    operator.run(*ROLLBACK).expect(0)
    operator.cluster.plane.await_collector()
    assert snapshot(operator.cluster) == before
    assert lock_of(operator.cluster) is None
    assert operator.cluster.api.get("Secret", "deploy-key", "billing") is None


@pytest.mark.parametrize("path", scenarios.PATHS)
def test_every_write_has_its_kill_points(operator, path):
    before = snapshot(scenarios.build(operator.cluster, path))
    counted = []
    for args in (APPLY, ROLLBACK):
        with Proxy(operator.cluster.plane) as proxy:
            operator.through(proxy).run(*args).expect(0)
        counted.append(len(killing.distinct(proxy.writes)))
    assert counted == [WRITES[path], ROLLBACK_WRITES[path]]
    assert snapshot(operator.cluster) == before


def test_a_killed_apply_resumes(operator, case, number, moment):
    before = snapshot(scenarios.build(operator.cluster, case))
    killing.kill_at(operator, APPLY, number, moment)
    assert_resumes(operator, before)


def test_a_killed_apply_rolls_back(operator, case, number, moment):
    before = snapshot(scenarios.build(operator.cluster, case))
    killing.kill_at(operator, APPLY, number, moment)
    assert_rolls_back(operator, before)


def test_a_killed_rollback_resumes(operator, case, number, moment):
    before = snapshot(scenarios.build(operator.cluster, case))
    operator.migrate()
    killing.kill_at(operator, ROLLBACK, number, moment)
    assert_rolls_back(operator, before)


def test_an_apply_killed_at_the_crd_loses_nothing(cluster_of, tmp_path, crd_moment, end):
    """The other cases have the CRD already, since a control plane takes half a minute to learn of it."""
    operator = Operator(cluster_of(cluster_track_crd=False), tmp_path)
    before = snapshot(scenarios.build(operator.cluster, "single-namespace"))
    killing.kill_at(operator, APPLY, 2, crd_moment)
    installed = operator.cluster.api.get("CustomResourceDefinition", "clustergittracks.faros.pusher.com")
    assert bool(installed) == (crd_moment == "after")
    if end == "resume":
        assert_resumes(operator, before)
    else:
        operator.run(*ROLLBACK).expect(0)
        assert snapshot(operator.cluster) == before
