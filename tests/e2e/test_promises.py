"""Commands that only look write nothing, and what cannot be told is never called clean."""

import socket

from tests.chaos.killing import distinct
from tests.running import commands
from tests.running.operating import Operator, real_writes
from tests.sandbox import manifests, scenarios
from tests.sandbox.api import wait_for
from tests.sandbox.crds import served_faros_kinds
from tests.sandbox.proxy import Proxy

METHODS = {"POST": "create", "PATCH": "patch", "DELETE": "delete"}


def test_looking_writes_nothing_and_a_dry_run_shows_each_write(operator):
    cluster = scenarios.build(operator.cluster, "single-namespace")
    operator.check().expect(1)
    operator.check("--all-resources").expect(1)
    operator.run("plan", "--out", "plan.json").expect(0)
    operator.run("status").expect(0)
    operator.run("verify").expect(1)
    for args in (["apply", "plan.json"], ["rollback"]):
        written, versions = real_writes(cluster), cluster.versions()
        rehearsal = operator.run(*args, "--dry-run", "-o", "json").expect(0).json["writes"]
        assert (real_writes(cluster), cluster.versions()) == (written, versions)
        assert operator.state.exists() == bool(written) == (args == ["rollback"])
        assert {w["verdict"] for w in rehearsal if w["step"] in ("strip", "scale-down", "start-faros")} == {
            "valid"
        }

        with Proxy(cluster.plane) as proxy:
            operator.through(proxy).run(*args, "--yes").expect(0)
        made = [(METHODS[key[0]], key[2] or key[1].rpartition("/")[2]) for key in distinct(proxy.writes)]
        assert sorted(made) == sorted((write["verb"], write["object"]["name"]) for write in rehearsal)
        written = real_writes(cluster)
        operator.run("status").expect(0)
        operator.run("verify").expect(0 if "apply" in args else 1)
        assert real_writes(cluster) == written
        cluster.settle()


def test_a_dry_run_reports_what_the_server_rejects(cluster_of, tmp_path):
    cluster = scenarios.build(cluster_of(cluster_track_crd=False), "single-namespace")
    quota = {"hard": {"configmaps": "0"}}
    made = cluster.api.create(manifests.manifest("v1", "ResourceQuota", "kube-system", "none", spec=quota))
    made["status"] = quota | {"used": {"configmaps": "0"}}
    cluster.api.request("PUT", "/api/v1/namespaces/kube-system/resourcequotas/none/status", made)
    writes = Operator(cluster, tmp_path).run("apply", "--dry-run", "-o", "json").expect(1).json["writes"]
    verdicts = {write["step"]: write["verdict"] for write in writes}
    assert (verdicts["lock"], verdicts["install-crd"], verdicts["create-tracks"]) == (
        "rejected",
        "valid",
        "unchecked",
    )
    assert "exceeded quota" in writes[0]["message"]
    assert real_writes(cluster) == []


def test_what_cannot_be_told_exits_2_with_its_cause(operator, tmp_path):
    plane = operator.cluster.plane
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        unreachable = plane.kubeconfig_for("operator", server=f"https://127.0.0.1:{closed.getsockname()[1]}")
        for args, cause in [
            (["plan"], "kubeconfig"),
            (["verify", "--kubeconfig", unreachable], "no usable answer from https://127.0.0.1"),
            (["apply", "--kubeconfig", plane.kubeconfig_for("limited")], "is forbidden"),
            (["plan", "--no-such-flag"], "No such option"),
            (["apply", "--timeout", "soon"], "not a duration"),
            (["apply", "--accept", "no-controller"], "cannot be accepted"),
            (["plan", "--faros", "faros"], "statefulset/NAMESPACE/NAME"),
            (["plan", "--faros", "sts/a/b", "--kubeconfig", plane.kubeconfig], "no StatefulSet/a/b"),
            (["rollback", "--kubeconfig", plane.kubeconfig], "holds no run to undo"),
        ]:
            result = commands.faros_migrate(*args, cwd=tmp_path).expect(2)
            assert cause in result.text
            assert len(result.err.splitlines()) <= 5
    plane.api.delete("CustomResourceDefinition", "gittrackobjects.faros.pusher.com")
    wait_for(lambda: "GitTrackObject" not in served_faros_kinds(plane.api), "the CRD to go")
    for command in ("plan", "apply", "verify"):
        assert "has no Faros" in operator.run(command).expect(2).text
