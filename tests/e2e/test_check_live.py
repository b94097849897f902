"""namespacecheck on the Faros kinds of a live cluster."""

import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from namespacecheck import faros
from namespacecheck.kube.client import connect
from namespacecheck.kube.errors import Conflict
from tests.e2e.check_cluster import absent, allow_listing, create, report, rules_by_name, run, tracked
from tests.running.commands import CAPTURES, finish, namespacecheck, start
from tests.sandbox import crds, manifests, scenarios
from tests.sandbox.api import FAROS_API, FAROS_RESOURCES, wait_for
from tests.sandbox.proxy import DROP, Proxy, Reply


@pytest.fixture
def plane(plane_of):
    return plane_of("1.17.5", collector=False)


def add_track(plane, name="track", namespace="default"):
    return create(plane, manifests.track(namespace, name, name))


def refusal(result):
    assert result.expect(2).out == ""
    assert len(result.err.splitlines()) <= 2
    return result.text


def test_a_live_check_agrees_with_its_dumps_and_the_capture_and_writes_nothing(cluster_of, tmp_path):
    plane = scenarios.build(cluster_of("1.17.5", collector=False), "multi-namespace").plane
    live = report(plane, code=1)
    captured = namespacecheck(CAPTURES / "multi-namespace" / "before", "-o", "json").json
    assert rules_by_name(live) == rules_by_name(captured)
    kinds = "gittracks,gittrackobjects,clustergittrackobjects"
    for form in ("json", "yaml"):
        dump = plane.kubectl("get", kinds, "--all-namespaces", "-o", form).encode()
        assert namespacecheck("-", "-o", "json", stdin=dump).expect(1).json["findings"] == live["findings"]
    table = plane.kubectl("get", kinds, "--all-namespaces").encode()
    assert "kubectl's table" in namespacecheck("-", stdin=table).expect(2).text

    narrow, wide = run(plane).expect(1), run(plane, "--all-resources").expect(1)
    assert narrow.out.splitlines()[-1] == f"Next: faros-migrate plan --kubeconfig {plane.kubeconfig}"
    assert "covers only the Faros kinds" in narrow.text
    assert "covers only the Faros kinds" not in wide.text
    assert "─ Deployment shop/suggest (at risk)" in wide.text
    assert {event["verb"] for event in plane.audit_events()} == {"get", "list"}


@pytest.mark.parametrize("path", ["cluster-scoped-only", "single-namespace", "multi-namespace"])
def test_kubectl_applies_the_apply_json_of_each_capture(plane, path, tmp_path):
    capture = CAPTURES / path
    flags = [f"-{kind}-file={capture / 'before' / kind}.json" for kind in ("gt", "gto", "cgto")]
    namespacecheck(*flags, cwd=tmp_path).expect(0)
    plane.kubectl("apply", "-f", tmp_path / "apply.json")
    theirs = json.loads((capture / "upstream-namespacecheck" / "apply.json").read_text())["items"]
    applied = plane.api.list("ClusterGitTrack")
    assert {each["metadata"]["name"]: each["spec"]["subPath"] for each in applied} == {
        each["metadata"]["name"]: each["spec"]["subPath"] for each in theirs
    }


def test_requests_are_pages_plus_a_constant_and_an_expired_list_starts_again(plane):
    def pages():
        return [request for request in proxy.requests if "/gittrackobjects?" in request.path]

    def expire_once(request):
        if request in pages() and len(pages()) == 2:
            plane.api.delete("GitTrackObject", "object-0", "default")
            return Reply(410)
        return None

    owner = add_track(plane, namespace="kube-public")
    with Proxy(plane) as proxy, ThreadPoolExecutor(4) as pool:
        report(proxy, code=0)
        constant = len(proxy.requests) - 1
        list(pool.map(lambda number: tracked(plane, f"default/object-{number}", owner), range(1001)))
        proxy.requests.clear()
        assert len(report(proxy, code=1)["findings"]) == 1001
        assert (len(pages()), len(proxy.requests), constant) == (3, 3 + constant, 4)
        assert all("as=PartialObjectMetadataList" in request.headers["Accept"] for request in pages())

        proxy.requests.clear()
        proxy.before = expire_once
        found = rules_by_name(report(proxy, code=1))
        assert found == {f"object-{number}": ["cross-namespace"] for number in range(1, 1001)}
        assert ["continue" in request.query for request in pages()] == [False, True, False, True]


def test_many_missing_owners_cost_no_request_each(plane):
    for number in range(60):
        tracked(plane, f"default/orphan-{number}", absent(f"gone-{number}", "GitTrack", FAROS_API))
    with Proxy(plane) as proxy:
        assert list(rules_by_name(report(proxy, code=1)).values()) == [["missing-owner"]] * 60
        assert len(proxy.requests) < 15


def test_a_check_outlasts_throttling_server_errors_and_a_dropped_connection(plane):
    tracked(plane, "kube-public/stray", add_track(plane))
    faults = [DROP, Reply(503), Reply(500), Reply(429, headers={"Retry-After": "1"})]
    with Proxy(plane) as proxy:
        proxy.before = lambda request: faults and "/gittrackobjects" in request.path and faults.pop()
        assert rules_by_name(report(proxy, code=1)) == {"stray": ["cross-namespace"]}
    assert faults == []


def test_a_forbidden_list_is_named_and_a_kind_that_is_not_served_needs_no_right(plane):
    limited = SimpleNamespace(kubeconfig=plane.kubeconfig_for("limited"))
    allow_listing(plane, "gittracks", "gittrackobjects", "clustergittrackobjects")
    text = refusal(run(limited))
    assert "Cannot list clustergittracks.faros.pusher.com" in text
    assert "forbidden" in text

    def remove(kind):
        plane.api.delete("CustomResourceDefinition", f"{FAROS_RESOURCES[kind].plural}.faros.pusher.com")
        wait_for(lambda: kind not in crds.served_faros_kinds(plane.api), f"{kind} to go")

    remove("ClusterGitTrack")
    clean = run(limited).expect(0)
    assert clean.text.startswith("CLEAN: no invalid owner references among the Faros kinds.")
    assert (
        clean.out.splitlines()[-1]
        == f"Next: namespacecheck --kubeconfig {limited.kubeconfig} --all-resources"
    )
    assert "in namespace default" in run(plane, "-n", "default").expect(0).text
    assert "Check its spelling" in refusal(run(plane, "-n", "defualt"))
    assert "Cannot list namespaces" in refusal(run(limited, "-n", "default"))
    for kind in ("GitTrack", "GitTrackObject", "ClusterGitTrackObject"):
        remove(kind)
    text = refusal(run(plane))
    assert "has no Faros" in text
    assert "`namespacecheck --all-resources`" in text
    assert report(plane, "--all-resources", code=0)["complete"]


def test_an_unreachable_server_and_one_that_is_not_kubernetes_give_their_cause(plane):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{unlistening.getsockname()[1]}"
        text = refusal(namespacecheck("--kubeconfig", plane.kubeconfig_for("operator", server)))
    assert server in text
    assert "Connection refused" in text
    with Proxy(plane) as proxy:
        proxy.before = lambda request: Reply(200, b"<html>Sign in</html>")
        assert "did not answer with Kubernetes JSON" in refusal(run(proxy))


def test_ctrl_c_does_not_wait_for_the_retries_of_a_failing_server(plane):
    with Proxy(plane) as proxy:
        proxy.before = lambda request: "limit" in request.query and Reply(503)
        process = start("namespacecheck", "--kubeconfig", proxy.kubeconfig)
        wait_for(lambda: len(proxy.requests) > 3, "a retry")
        process.send_signal(signal.SIGINT)
        assert finish(process, timeout=20).expect(130).text == "Interrupted."


def test_the_client_writes_conditionally_honours_dry_runs_and_sees_the_changes(plane):
    client, kind, place = connect(str(plane.kubeconfig)), faros.GIT_TRACK, ("default", "track")
    client.create(kind, manifests.track(*place, "folder"), dry_run=True)
    assert client.get(kind, *place) is None
    created = client.create(kind, manifests.track(*place, "folder"))
    version = created["metadata"]["resourceVersion"]
    patch = {"metadata": {"resourceVersion": version, "labels": {"seen": "yes"}}}
    client.patch(kind, *place, patch, dry_run=True)
    client.delete(kind, *place, {}, dry_run=True)
    assert client.get(kind, *place) == created
    client.patch(kind, *place, patch)
    with pytest.raises(Conflict):
        client.patch(kind, *place, patch)
    with pytest.raises(Conflict):
        client.delete(kind, *place, {"preconditions": {"uid": "other"}})
    assert client.get(kind, *place, metadata_only=True).keys() == {"apiVersion", "kind", "metadata"}
    client.delete(kind, *place, {"preconditions": {"uid": created["metadata"]["uid"]}})
    assert [event.type for event in client.changes(kind, version, 1)] == ["MODIFIED", "DELETED"]


def test_the_report_on_the_single_namespace_scenario_takes_at_most_20_lines(cluster):
    scenarios.build(cluster, "single-namespace")
    result = namespacecheck(env={"KUBECONFIG": str(cluster.plane.kubeconfig)}).expect(1)
    lines = result.out.splitlines()
    assert len(lines) <= 20 and max(map(len, lines)) <= 80, result.out
    assert "0 deleted, 9 at risk" in result.text
    markdown = run(cluster.plane, "-o", "markdown").expect(1).out
    assert f"**{lines[0]}**" in markdown
