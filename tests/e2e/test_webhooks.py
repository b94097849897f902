"""Admission webhooks that refuse or rewrite a run's writes never leave Faros down, or reading other files."""

from tests.running.operating import owner_names, real_writes, setups, track_specs
from tests.sandbox import manifests, scenarios
from tests.sandbox.webhook import webhook
from tests.situations.handovers import Handover


def keep_owners_in(namespace):
    def review(request):
        before, after = request.get("oldObject") or {}, request.get("object")
        had_owners = request["operation"] == "UPDATE" and before["metadata"].get("ownerReferences")
        if had_owners and request.get("namespace") == namespace:
            return None if after["metadata"].get("ownerReferences") else "objects must keep their owners"
        return None

    return review


def pin_to_release(*operations):
    def review(request):
        if request["operation"] in operations:
            return [{"op": "replace", "path": "/spec/reference", "value": "release"}]
        return None

    return review


def writes_to_faros(cluster):
    return [write for write in real_writes(cluster) if "statefulsets" in write]


def test_a_refused_write_is_found_before_faros_is_stopped(operator):
    cluster = scenarios.build(operator.cluster, "single-namespace")
    with webhook(cluster.plane, ["gittrackobjects", "configmaps"], keep_owners_in("billing")):
        refused = operator.run("apply", "--yes").expect(1)
        assert "strip: patch GitTrackObject billing/configmap-rates" in refused.text
        assert "objects must keep their owners" in refused.text
        assert "Faros has not been stopped" in refused.text
        handover = Handover(cluster, operator.folder / "other", "gitops/shop", "helm")
        assert "release-workloads: patch ConfigMap billing/rates" in handover.run().expect(1).text
    assert writes_to_faros(cluster) == []

    operator.migrate()
    written = writes_to_faros(cluster)
    with webhook(cluster.plane, ["gittrackobjects"], keep_owners_in("billing")):
        assert "objects must keep their owners" in operator.run("rollback", "--yes").expect(1).text
    assert writes_to_faros(cluster) == written
    assert operator.run("status", "-o", "json").expect(0).json["operation"] == "migrate"


def test_one_rollback_brings_faros_back_from_a_refusal_that_no_dry_run_shows(operator):
    cluster = scenarios.build(operator.cluster, "single-namespace")
    before = cluster.uids(), setups(cluster), owner_names(cluster)
    refusing = cluster.plane, ["gittrackobjects"], keep_owners_in("billing")
    with webhook(*refusing, dry_runs=False):
        assert "Faros is DOWN" in operator.run("apply", "--yes").expect(1).text
        assert "are left in place" in operator.run("rollback", "--yes").expect(0).text
    cluster.settle()
    assert (cluster.uids(), setups(cluster), owner_names(cluster)) == before

    # The old Faros cannot do without this strip, so the new one is started again.
    operator.migrate()
    migrated = cluster.uids(), setups(cluster), owner_names(cluster)
    with webhook(*refusing, dry_runs=False):
        assert "The rollback is given up" in operator.run("rollback", "--yes").expect(1).text
    cluster.settle()
    assert (cluster.uids(), setups(cluster), owner_names(cluster)) == migrated
    assert "rollback --run 3" in operator.run("status", "-o", "json").expect(0).json["next"]
    assert "Undoes run 3" in operator.run("rollback", "--yes").expect(0).text
    assert (cluster.uids(), setups(cluster)) == before[:2]


def test_faros_is_not_started_on_a_track_that_a_webhook_rewrites(operator):
    cluster = scenarios.build(operator.cluster, "single-namespace")
    cluster.repo.git("branch", "release")
    cluster.repo.write("shop/rates.yaml", manifests.config_map("billing", "rates", rate="only on master"))
    cluster.poke()
    cluster.settle()
    before = cluster.uids(), setups(cluster), track_specs(cluster)
    rewritten = "spec.reference is release, not master"

    with webhook(cluster.plane, ["clustergittracks"], pin_to_release("CREATE"), mutating=True):
        assert rewritten in operator.run("apply", "--yes").expect(1).text
    assert writes_to_faros(cluster) == []

    # Faros's first write of a status would be rewritten.
    with webhook(cluster.plane, ["clustergittracks"], pin_to_release("UPDATE"), mutating=True):
        assert rewritten in operator.run("apply", "--yes").expect(1).text
    for track in cluster.api.list("ClusterGitTrack"):
        cluster.api.delete("ClusterGitTrack", track["metadata"]["name"])

    with webhook(
        cluster.plane, ["clustergittracks"], pin_to_release("CREATE"), mutating=True, dry_runs=False
    ):
        for _ in ("the run", "its resume"):
            assert rewritten in operator.run("apply", "--yes").expect(1).text
        assert setups(cluster)["faros"][0] == 0
        operator.run("rollback", "--yes").expect(0)
        assert (cluster.uids(), setups(cluster), track_specs(cluster)) == before
        assert cluster.api.get("ConfigMap", "rates", "billing")["data"] == {"rate": "only on master"}

        operator.migrate("--accept", "track-rewritten")
    assert track_specs(cluster)["ClusterGitTrack", None, "gitops-shop"]["reference"] == "release"
