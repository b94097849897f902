"""No secret reaches a report, a log, a journal or a checkout: not even inside another program's message."""

import json
import socket
import sys
from contextlib import closing

import yaml

from tests.running import commands
from tests.running.operating import UNATTENDED, Operator
from tests.running.owner_tools import install_flux_crds, marked
from tests.sandbox import manifests, scenarios
from tests.sandbox.faros.records import conditions_of
from tests.sandbox.proxy import Proxy, Reply
from tests.sandbox.registry import Registry
from tests.situations.adoptions import site_on
from tests.situations.handovers import accept
from tests.situations.leaks import COMMANDS, MARK, Witness, formats_of, marker
from tests.situations.rehearsals import rehearse
from tests.situations.repairing import Repairer, controlled_by
from tests.situations.transfers import Release, write_manifests

PLACE = "git.example.com/orchard/manifests.git"
UNPARSED = "Object 'Kind' is missing in ***"


def quotation(place):
    return {"apiVersion": "v1", "kind": "Secret", "stringData": {"login": marker(place)}}


def plant(cluster, path):
    """Secrets wherever a cluster has them. The track `ledger` has files that do not parse."""
    scenarios.prepare(cluster, path)
    misspelt = {"apiVersion": "v1", "knd": "Secret", "stringData": {"login": marker("misspelt")}}
    cluster.repo.write_all(
        {
            "storefront/secret.yaml": [manifests.secret("shop", "api", token=marker("tracked"))],
            "ledger/misspelt.yaml": [misspelt],
            "ledger/misspelt.json": [misspelt],
            "ledger/starred.yaml": [f"kind: Secret\nstringData:\n  login: *{marker('starred')}\n"],
        }
    )
    for namespace, name, login in [
        ("shop", "storefront", f"deploy:{marker('url')}"),
        ("billing", "ledger", f"bob@corp.example:{marker('url')}"),
        ("search", "indexer", f"{marker('url')}:x-oauth-basic"),
    ]:
        cluster.api.patch("GitTrack", name, namespace, {"spec": {"repository": f"http://{login}@{PLACE}"}})
    faros = manifests.faros(sidecar=True)
    sidecar, manager = faros["spec"]["template"]["spec"]["containers"]
    sidecar["args"] += ["--upstream-token", marker("pod"), f"--header=Authorization: Bearer {marker('pod')}"]
    hook = ["sh", "-c", f"curl -H 'Authorization: Bearer {marker('pod')}' hooks.example"]
    manager["lifecycle"] = {"preStop": {"exec": {"command": hook}}}
    manager["env"] = [{"name": "LOGIN", "value": marker("pod")}]
    cluster.add_faros_account()
    cluster.api.create(faros)
    scenarios.start(cluster)
    status = cluster.api.get("GitTrack", "ledger", "billing")["status"]
    assert marker("misspelt") in conditions_of({"status": status})["FilesParsed"]["message"]
    assert [MARK in why for why in status["ignoredFiles"].values()] == [True] * 3


def witness_of(cluster, folder):
    return Witness(Operator(cluster, folder), scenarios.DEPLOY_KEY, cluster.plane.token("operator"))


def refusal(reason):
    message = f'admission webhook "policy.example" denied the request: {reason}'
    return Reply(403, {"apiVersion": "v1", "kind": "Status", "code": 403, "message": message})


def with_pod_status(status):
    """A hook for Proxy.after, by which each pod of the new Faros has this status."""

    def rewrite(request, reply):
        if not request.path.partition("?")[0].endswith("/pods"):
            return None
        pods = json.loads(reply.body)
        for pod in pods["items"]:
            if manifests.NEW_IMAGE in json.dumps(pod):
                pod["status"] = status
        return Reply(200, pods)

    return rewrite


def test_these_tests_know_every_command():
    """A new command needs a place in one of the tests below."""
    covered = {"namespacecheck", "plan", "apply", "status", "verify", "rollback", "owners", "handoff"}
    covered |= {"adopt", "preview", "repair", "transfer", "resume", "rehearse"}
    assert COMMANDS.keys() == covered


def test_no_token_comes_out_of_a_failed_credential_plugin(tmp_path):
    said = f'cannot refresh eyJhbGciOiJub25lIn0.{marker("token")}: got {{"refresh": "{marker("reply")}"}}'
    plugin = {"command": sys.executable, "args": ["-c", "import sys; sys.exit(sys.argv[1])", said]}
    plugin |= {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never"}
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        server = {"server": f"https://127.0.0.1:{unused.getsockname()[1]}"}
        config = {
            "current-context": "a",
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "clusters": [{"name": "a", "cluster": server}],
            "users": [{"name": "a", "user": {"exec": plugin}}],
        }
        (tmp_path / "config").write_text(json.dumps(config))
        result = commands.namespacecheck("--kubeconfig", tmp_path / "config").expect(2)
    assert "cannot refresh ***: got ***" in result.text and MARK not in result.text


def test_no_secret_comes_out_of_a_migration(cluster, tmp_path):
    plant(cluster, "multi-namespace")
    tracked = cluster.api.get("GitTrackObject", "configmap-rates", "billing")
    event = manifests.manifest("v1", "Event", "billing", "rates", reason="OwnerRefInvalidNamespace")
    event["involvedObject"] = {"apiVersion": tracked["apiVersion"], "kind": tracked["kind"]} | {
        key: tracked["metadata"][key] for key in ("namespace", "name", "uid")
    }
    owner = tracked["metadata"]["ownerReferences"][0]["uid"]
    cluster.api.create(event | {"message": f"ownerRef [uid: {owner}] of {json.dumps(quotation('event'))}"})
    witness, unhealthy = witness_of(cluster, tmp_path), accept("unhealthy-track")

    checked = witness.in_each_format("namespacecheck", "--all-resources", code=1)
    assert "configmap-rates" in json.dumps(checked["json"].json["collector"])
    plan = witness.in_each_format("plan", code=1)["json"]
    assert f"unable to parse 'ledger/misspelt.yaml': unable to unmarshal JSON: {UNPARSED}" in plan.out
    assert all(name in plan.out for name in ("misspelt.json", "starred.yaml"))
    assert f"http://deploy:***@{PLACE}" in plan.out and f"http://***@{PLACE}" in plan.out

    data = cluster.api.get("GitTrackObject", "secret-api", "shop")["spec"]["data"]
    denied = refusal(f"{data} is not allowed:\n{yaml.dump(quotation('webhook'))}")

    def refuse_the_strip(request):
        return request.method == "PATCH" and "gittrackobjects/" in request.path and denied

    with Proxy(cluster.plane) as proxy:
        proxy.before = refuse_the_strip
        results = witness.in_each_format("apply", *UNATTENDED, *unhealthy, "--dry-run", code=1, proxy=proxy)
        assert "denied the request: *** is not allowed" in results["json"].out
        proxy.before = lambda request: request.is_write and refuse_the_strip(request)
        assert "denied the request" in witness.run("apply", "--yes", *unhealthy, code=1, proxy=proxy).text
        assert "denied the request" in witness.in_each_format("status", code=1)["json"].out

        proxy.before, said = None, f"cannot use {json.dumps(quotation('pod-status'))}"
        crashed = {"name": "manager", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
        crashed["lastState"] = {"terminated": {"exitCode": 1, "message": said}}
        unscheduled = {"type": "PodScheduled", "status": "False", "message": said}
        for status, timeout in [
            ({"containerStatuses": [crashed]}, "1m"),
            ({"conditions": [unscheduled]}, "2s"),
        ]:
            proxy.after = with_pod_status(status)
            failed = witness.run("apply", "--yes", "--timeout", timeout, code=1, proxy=proxy)
            assert "cannot use ***" in failed.text

    cluster.settle()
    witness.run("apply", "--yes", code=3)
    assert "POST /api/v1/namespaces/billing/secrets" in witness.run("apply", *UNATTENDED, code=0).text
    assert UNPARSED in witness.in_each_format("verify", code=0)["json"].out
    witness.in_each_format("rollback", "--dry-run", code=0)
    witness.run("rollback", "--yes", code=0)

    # Beside a Faros of one namespace a plan derives another, and shows its pod template.
    pod = cluster.api.get("StatefulSet", "faros", "faros-system")["spec"]["template"]["spec"]
    pod["containers"][1]["args"] = ["--namespace=shop"]
    cluster.api.patch("StatefulSet", "faros", "faros-system", {"spec": {"template": {"spec": pod}}})
    assert "preStop" in witness.run("plan", "-o", "html", code=1).out

    # A rollback needs the URLs and the pod template, and the proposed GitTracks need the URLs.
    assert witness.files_with_secrets() == {
        **{name: {marker("url")} for name in ("plan.json", "plan-2.json", "proposed-gittracks.yaml")},
        "backup.json": {marker("url"), marker("pod")},
    }
    assert (witness.operator.state / ".gitignore").read_text() == "*\n"


def test_no_secret_comes_out_of_a_preview(cluster_of, tmp_path):
    cluster = cluster_of("1.34.3")
    cluster.namespaces("shop")

    def objects(place):
        web = manifests.deployment("shop", "web")
        container = web["spec"]["template"]["spec"]["containers"][0]
        container |= {"env": [{"name": "LOGIN", "value": marker(place)}], "args": ["--token", marker(place)]}
        settings = {"password": marker(place), "url": f"https://bob:{marker(place)}@{PLACE}"}
        login = manifests.manifest("v1", "Secret", "shop", "login", stringData={"login": marker(place)})
        sealed = manifests.secret("shop", "sealed", login=marker(place)) | {"immutable": True}
        return "\n---\n".join(
            map(json.dumps, [web, manifests.config_map("shop", "app", **settings), login, sealed])
        )

    cluster.kubectl("apply", "-f", "-", input=objects("live"))
    (tmp_path / "new.yaml").write_text(objects("new"))
    (tmp_path / "bad.yaml").write_text(f"kind: Secret\nstringData:\n  login: *{marker('starred')}\n")
    witness = witness_of(cluster, tmp_path / "work")

    results = witness.in_each_format("preview", tmp_path / "new.yaml", "--as", "helm:shop/web", code=1)
    *changed, sealed = results["json"].json["objects"]
    assert [len(entry["changes"]) for entry in changed] == [2, 2, 1] and sealed["failure"]
    assert "secret/login secret/sealed -n shop" in results["table"].out
    witness.run("preview", tmp_path / "new.yaml", "--as", "flux-kustomization:flux-system/shop", code=1)
    witness.run("preview", tmp_path / "bad.yaml", "--as", "kubectl", code=2)
    assert witness.files_with_secrets() == {}


def test_no_secret_comes_out_of_a_hand_over(cluster_of, tmp_path):
    cluster = cluster_of("1.34.3")
    install_flux_crds(cluster, tmp_path)
    plant(cluster, "not-impacted")
    # The API server quotes the selector when it refuses to change it.
    ledger = manifests.deployment("billing", "ledger")
    labels = {"app": "ledger", "login": marker("server")}
    ledger["spec"]["selector"]["matchLabels"] = ledger["spec"]["template"]["metadata"]["labels"] = labels
    cluster.repo.write("ledger/ledger.yaml", ledger)
    cluster.repo.git("remote", "add", "origin", f"https://{marker('git')}:@{PLACE}")
    # Faros's git client quotes the URL that it cannot fetch.
    broken = f'https://bob:a "{marker("url")}@unreachable.example/r'
    cluster.api.patch("GitTrack", "indexer", "search", {"spec": {"repository": broken}})
    cluster.poke()
    cluster.settle()
    cluster.plane.start_controllers()
    witness = witness_of(cluster, tmp_path / "work")

    def handoff(track, tool):
        checkout = ("--checkout", cluster.repo.path) if tool != "helm" else ()
        return "handoff", track, "--to", tool, "--out", f"to-{tool}", *checkout

    witness.in_each_format("owners", code=0)
    blocked = witness.in_each_format(*handoff("billing/ledger", "flux"), "--dry-run", code=1)["json"].out
    assert UNPARSED in blocked and "Invalid value: ***: field is immutable" in blocked
    assert "failed to get repository 'https://bob:***@unreachable" in witness.run("plan", code=1).text
    with Proxy(cluster.plane) as proxy:
        proxy.before = lambda request: (
            request.method == "PATCH"
            and "/secrets/" in request.path
            and refusal(f"{marker('prose')} is weak")
        )
        refused = witness.run(*handoff("shop/storefront", "argocd"), "--dry-run", code=1, proxy=proxy)
        assert '"policy.example" denied the request. Its reason is left out' in refused.text

    unhealthy = accept("unhealthy-track")
    for tool in ("helm", "argocd"):
        witness.run(*handoff("shop/storefront", tool), "--yes", *unhealthy, code=3)
        witness.run("rollback", "--yes", *unhealthy, code=0)
    witness.run(*handoff("shop/storefront", "flux"), "--yes", *unhealthy, code=3)
    cluster.kubectl("apply", "-f", witness.operator.folder / "to-flux" / "flux.yaml")
    sync = cluster.api.get("Kustomization", "shop-storefront", "flux-system")
    failed = {"type": "Ready", "status": "False", "reason": "ReconciliationFailed"}
    failed["lastTransitionTime"] = sync["metadata"]["creationTimestamp"]
    failed["message"] = (
        f"Secret/shop/api dry-run failed: Invalid value: {json.dumps(quotation('flux'))}: too long"
    )
    patch = json.dumps({"status": {"conditions": [failed]}})
    cluster.kubectl(
        *("patch", "kustomization", "shop-storefront", "-n", "flux-system"),
        *("--subresource=status", "--type=merge", "-p", patch),
    )
    paused = witness.run(*handoff("shop/storefront", "flux"), "--yes", code=3)
    assert "Secret/shop/api dry-run failed: Invalid value: ***: too long" in paused.text
    witness.run("status", "-o", "json", code=3)
    witness.run("verify", "-o", "html", code=1)

    found = witness.files_with_secrets()
    assert found.keys() == {"plan.json", "backup.json"}
    assert set().union(*found.values()) == {marker("url"), marker("pod")}


def test_no_secret_comes_out_of_a_transfer(cluster, tmp_path):
    """A release's records hold its Secrets and its values. No file may have them."""
    cluster.namespaces("shop")
    moving, staying = (manifests.secret("shop", name, token=marker(name)) for name in ("moving", "staying"))
    old = Release(cluster, tmp_path, "core", namespace="shop")
    old.upgrade(moving, staying, flags=("--set", f"password={marker('values')}"))
    (stored,) = (data["release"] for data in old.records().values())
    witness = Witness(Operator(cluster, tmp_path / "work"), stored[40:100])
    file = write_manifests(tmp_path / "moving.yaml", manifests.secret("shop", "moving", token=marker("new")))
    words = "transfer", "secret/moving", "-n", "shop", "--to", "kubectl", "--manifests", file

    assert "data.token" in witness.in_each_format(*words, "--dry-run", code=1)["json"].out
    for going_back in (True, False):
        witness.run(*words, "--yes", *accept("difference"), code=3)
        if going_back:
            witness.run("rollback", "--dry-run", "-o", "json", code=0)
            witness.run("rollback", "--yes", code=0)
    cluster.kubectl("apply", "-f", file)
    witness.run(*words, "--yes", "-o", "json", code=0)
    witness.in_each_format("verify", code=0)
    assert witness.files_with_secrets() == {}


def test_no_secret_comes_out_of_a_repair(plane_of, tmp_path):
    """A backup to relink from holds whole Secrets, and so may a webhook's refusal."""
    user = Repairer(plane_of("1.17.5", collector=False), tmp_path / "work")
    user.namespaces("a", "b")
    owner = user.add("a/owner")
    for place in ("a", "b"):
        secret = manifests.secret(place, "login", token=marker(place))
        applied = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(secret)}
        user.api.create(marked(secret, annotations=applied, ownerReferences=[controlled_by(owner)]))
    (tmp_path / "backup.yaml").write_text(user.plane.kubectl("get", "secrets,configmaps", "-A", "-o", "yaml"))
    user.api.patch("Secret", "login", "a", {"metadata": {"ownerReferences": None}})
    witness, words = Witness(user), ("repair", "--relink", tmp_path / "backup.yaml")

    repairs = witness.in_each_format(*words, "--dry-run", code=0)["json"].json["repairs"]
    assert sorted(repair["action"] for repair in repairs) == ["relink", "strip"]
    with Proxy(user.plane) as proxy:
        proxy.before = lambda request: request.method == "PATCH" and refusal(f"{marker('prose')} is weak")
        witness.run(*words, "--dry-run", code=1, proxy=proxy)
    witness.run(*words, "--yes", code=0)
    witness.run("rollback", "--yes", code=0)
    assert witness.files_with_secrets() == {}


def test_no_secret_comes_out_of_an_adoption(planes, tmp_path, monkeypatch):
    login = f"reader:{marker('registry')}"
    with site_on(planes, tmp_path) as site:
        chart = site.chart("private", publish=False, version="1.2.0+build")
        site.home("shop")
        values = {"auth": {"password": marker("value")}, "database": f"postgres://a:{marker('url')}@db/shop"}
        site.install("shop", "web", chart, replicaCount=0, **values)
        site.api.patch("Secret", "web", "shop", {"stringData": {"password": marker("rotated")}})
        for name, value in site.environment().items():
            monkeypatch.setenv(name, value)
        witness, out = Witness(Operator(site.cluster, site.repo.path)), tmp_path / "secrets.yaml"
        with closing(Registry(chart, login)) as registry:
            url = f"oci://{login}@127.0.0.1:{registry.server_port}/charts"
            words = "helm:shop/web", "--to", "flux", "--checkout", ".", "--chart-repo", url
            witness.in_each_format("adopt", *words, "--dry-run", code=0)
            witness.run("adopt", *words, "--secrets-out", out, code=0)
        witness.run("adopt", *words, code=1)
        written = [file.read_text() for file in site.repo.path.glob("shop/**/*.yaml")]
        assert (len(written), witness.secrets_in("\n".join(written))) == (3, set())
        assert all(marker(place) in out.read_text() for place in ("registry", "rotated", "url"))


def test_no_secret_comes_out_of_a_rehearsal(plane_of, tmp_path):
    plane = plane_of("1.34.3")
    for name in ("login", "old"):
        plane.kubectl(
            "apply", "-f", "-", input=json.dumps(manifests.secret("default", name, login=marker(name)))
        )
    changed = manifests.secret("default", "login", login=marker("new"))
    write_manifests(
        tmp_path / "new.yaml", changed, manifests.config_map("default", "app", text=marker("map"))
    )
    script = f"kubectl apply -f new.yaml && kubectl delete secret old && true --token={marker('flag')}"
    witness = Witness(None, plane.token("operator"))
    for name in formats_of("rehearse"):
        result = rehearse(plane, tmp_path, "-v", "-o", name, "sh", "-c", script).expect(0)
        assert "data.login" in result.out.replace("\\", "") and witness.secrets_in(result.text) == set()
