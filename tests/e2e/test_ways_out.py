"""Whatever stops a run is named for what it is, and the printed way on works."""

import shlex
import threading

from tests.e2e.outcomes import Notices, plan_of
from tests.e2e.test_roles import holder_of, role
from tests.running.commands import finish
from tests.running.operating import Operator, real_writes, setups
from tests.sandbox import manifests, scenarios
from tests.sandbox.api import wait_for
from tests.sandbox.proxy import Proxy, Reply
from tests.situations.handovers import Handover

HELD = {"metadata": {"finalizers": ["example.com/audit"]}}


def locks(cluster):
    found = cluster.api.list("ConfigMap", fieldSelector="metadata.name=faros-migrate-lock")
    return [lock["metadata"]["namespace"] for lock in found]


def test_a_finalizer_is_named_in_preflight_and_when_it_holds_a_deletion(operator):
    cluster = scenarios.build(operator.cluster, "single-namespace")
    cluster.api.patch("GitTrack", "tools", "gitops", HELD)
    cluster.api.patch("GitTrackObject", "configmap-rates", "billing", HELD)
    workload = cluster.api.get("ConfigMap", "rates", "billing")["metadata"]["uid"]
    blockers = Notices(plan_of(operator, code=1)["blockers"])
    assert blockers.objects == {"finalizer": {"tools"}}
    assert "example.com/audit" in blockers.text("finalizer")

    handover = Handover(cluster, operator.folder, "gitops/shop", "helm")
    blockers = Notices(handover.run("-o", "json").expect(1).json["blockers"])
    assert blockers.objects == {"finalizer": {"configmap-rates"}}
    assert real_writes(cluster) == []

    stuck = handover.run("--accept", "finalizer", "--timeout", "2s").expect(1)
    assert "billing/configmap-rates is held by the finalizer example.com/audit" in stuck.text
    wait_for(lambda: len(cluster.api.list("GitTrackObject", "shop")) == 0, "the other tracked objects to go")
    stuck = handover.rollback("--timeout", "1s").expect(1)
    assert "Faros is DOWN" in stuck.text
    assert "controller manager" not in stuck.text
    assert operator.run("status", "-o", "json").expect(1).json["farosDown"]

    (removal,) = (line for line in stuck.err.splitlines() if line.startswith("  kubectl"))
    cluster.kubectl(*shlex.split(removal)[1:])
    handover.rollback().expect(0)
    assert setups(cluster)["faros"][0] == 1
    assert cluster.api.get("ConfigMap", "rates", "billing")["metadata"]["uid"] == workload


def test_an_old_faros_that_runs_after_the_strip_is_named_and_nothing_is_stranded(operator):
    cluster = scenarios.build(operator.cluster, "single-namespace")
    uids = cluster.uids()

    def apply_while_scaled(*replicas):
        steps = list(replicas)

        def scale(request):
            with one_at_a_time:
                while steps and request.is_write and request.path.endswith("/clustergittracks"):
                    changes = {"spec": {"replicas": steps.pop(0)}}
                    cluster.api.patch("StatefulSet", "faros", "faros-system", changes)
                    cluster.settle()

        one_at_a_time = threading.Lock()
        with Proxy(cluster.plane) as proxy:
            proxy.before = scale
            return operator.through(proxy).run("apply", "--yes", "--timeout", "5s").expect(1).text

    text = apply_while_scaled(1)
    assert "Faros came back after the strip: StatefulSet faros-system/faros was scaled up" in text
    assert "Faros has been started again" in text
    cluster.api.delete("ClusterGitTrack", "gitops-shop")

    # It has come and gone, and the new Faros cannot take over what it owns again.
    cluster.repo.write("tools/more.yaml", manifests.config_map("gitops", "more"))
    cluster.api.patch("ClusterGitTrack", "gitops-tools", None, {"spec": {"subPath": "platform"}})
    assert "Faros came back after the strip, and owns again" in apply_while_scaled(1, 0)
    cluster.api.patch("ClusterGitTrack", "gitops-tools", None, {"spec": {"subPath": "tools"}})

    checks = operator.migrate("-o", "json").json["verification"]["checks"]
    assert not [check for check in checks if check["warning"]]
    assert uids.items() <= cluster.uids().items()


def test_a_plan_from_faros_0_3_names_the_new_program_and_the_rights_that_it_lacks(operator):
    old = {"image": "quay.io/pusher/faros:v0.3.0", "command": ["/bin/manager"]}
    cluster = scenarios.build(operator.cluster, "cluster-scoped-only", **old)
    tracks = {"apiGroups": ["faros.pusher.com"], "resources": ["clustergittracks"], "verbs": ["*"]}
    tracked = tracks | {"resources": ["*"], "verbs": ["get", "list", "watch", "patch"]}
    cluster.api.patch("ClusterRole", "faros", None, {"rules": [tracks, tracked]})
    plan = plan_of(operator, code=1)
    (controller,) = plan["controllers"]
    assert controller["command"] == ["/bin/faros-gittrack-controller"]
    assert controller["before"]["command"] == ["/bin/manager"]
    lacking = Notices(plan["blockers"]).text("faros-permission")
    for right in ("list secrets", "watch secrets", "create gittrackobjects", "update clustergittrackobjects"):
        assert right in lacking


def test_runs_with_their_locks_in_different_namespaces_never_work_at_once(cluster, tmp_path):
    scenarios.build(cluster, "single-namespace")
    released = role("faros-migrate")
    (rule,) = (rule for rule in released["rules"] if rule.get("resourceNames") == ["faros-migrate-lock"])
    rule["verbs"] = ["get", "delete"]
    first, second = holder_of(released, cluster, tmp_path / "first"), Operator(cluster, tmp_path / "second")
    assert "not the name of a namespace" in first.run("apply", "--lock-namespace", "a/b").expect(2).text

    # Each has looked, and found no lock, before either creates its own. Nor is one released in between.
    both = threading.Barrier(2)

    def together(request, *_):
        if request.is_write and "/configmaps" in request.path:
            both.wait(60)

    with Proxy(cluster.plane, "limited") as one, Proxy(cluster.plane) as other:
        one.before = one.after = other.before = other.after = together
        racing = [
            first.through(one).start("apply", "--yes", "--lock-namespace", "gitops"),
            second.through(other).start("apply", "--yes"),
        ]
        for process in racing:
            assert "Another run is under way" in finish(process).expect(1).text
    assert not [write for write in one.writes + other.writes if "/configmaps" not in write.path]
    assert locks(cluster) == []

    refusals = []

    def as_a_managed_cluster(request):
        if request.is_write and "/kube-system/" in request.path:
            return Reply(403)
        if request.is_write and "statefulsets" in request.path and not refusals:
            refusals.append(second.run("apply", "--yes").expect(1).text)
        return None

    with Proxy(cluster.plane, "limited") as proxy:
        proxy.before = as_a_managed_cluster
        first.through(proxy).run("apply", "--yes").expect(0)
    assert "kubectl delete configmap -n gitops faros-migrate-lock" in refusals[0]
    assert locks(cluster) == []


def test_an_acceptance_of_changed_uids_covers_only_the_objects_that_were_shown(operator):
    cluster = scenarios.build(operator.cluster, "multi-namespace")

    def lose(namespace, name):
        cluster.api.delete("ConfigMap", name, namespace)
        wait_for(lambda: cluster.api.get("ConfigMap", name, namespace), "Faros to create it again")

    def lost(verification):
        (check,) = (check for check in verification["checks"] if check["name"] == "uids")
        return check["ok"], [obj["name"] for obj in check["objects"]]

    def apply(code):
        done = operator.run("apply", "--yes", "--create-gittracks", "--copy-deploy-keys", *accepting)
        return lost(done.expect(code).json["verification"])

    accepting = "--accept", "changed-uids", "-o", "json"
    operator.run("apply", "--yes", *accepting).expect(3)
    lose("shop", "web-settings")
    assert apply(1) == (False, ["web-settings"])
    assert apply(0) == (True, ["web-settings"])
    lose("search", "index-settings")
    assert lost(operator.run("verify", "-o", "json").expect(1).json) == (False, ["index-settings"])


def test_a_migration_before_a_rolled_back_handover_is_undone_only_by_its_number(operator):
    cluster = scenarios.build(operator.cluster, "single-namespace")
    old = setups(cluster)
    operator.migrate()
    handover = Handover(cluster, operator.folder, "gitops-tools", "helm")
    handover.run("--namespace", "gitops").expect(3)
    assert "Run 2 (handoff) came after run 1" in handover.rollback("--run", "1").expect(1).text
    handover.rollback().expect(0)

    written = real_writes(cluster)
    repeated = handover.rollback("-o", "json").expect(0).json
    assert "Run 1 (migrate) still stands" in repeated["message"]
    assert "rollback --run 1" in repeated["next"]
    assert "is itself a rollback" in handover.rollback("--run", "3").expect(2).text
    assert "holds no run 9" in handover.rollback("--run", "9").expect(2).text
    assert real_writes(cluster) == written

    uids = cluster.uids()
    handover.rollback("--run", "1").expect(0)
    assert (setups(cluster), cluster.uids(), cluster.api.list("ClusterGitTrack")) == (old, uids, [])
    written = real_writes(cluster)
    assert "There is nothing to undo" in handover.rollback("--run", "1").expect(0).text
    assert real_writes(cluster) == written
