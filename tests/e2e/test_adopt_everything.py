"""`adopt --everything`: what it takes, where that goes, and in which order an empty cluster gets it."""

import json
from contextlib import closing

import pytest
import yaml

from tests.running import pseudo_terminal
from tests.running.owner_tools import marked
from tests.sandbox.api import wait_for
from tests.sandbox.argocd import ArgoCD
from tests.sandbox.flux.controller import API_VERSIONS
from tests.sandbox.manifests import cluster_role, config_map, deployment, manifest, secret, service
from tests.sandbox.proxy import Proxy, Reply
from tests.situations.adoptions import crd, site_on, skipped
from tests.situations.leaks import MARK, encodings, marker

RANDOM = "{apiVersion: v1, kind: Secret, metadata: {name: made-up}, stringData: {a: {{ randAlphaNum 16 }}}}"
ROOT = "flux-system", "flux-system"


@pytest.fixture
def site(planes, tmp_path):
    with site_on(planes, tmp_path) as site:
        yield site


def flux_object(kind, namespace, name, **spec):
    return manifest(API_VERSIONS[kind], kind, namespace, name, spec=spec)


def overlays_through_an_artifact(site):
    """As in Flux's example, the overlay's patch reaches every HelmRelease. Returns the private key."""
    decryption, public, private = site.age_key("sops-age")
    site.flux.add_helm_repository("flux-system", "charts", site.chart("greeter"))
    chart = {
        "chart": "greeter",
        "sourceRef": {"kind": "HelmRepository", "name": "charts", "namespace": ROOT[0]},
    }
    floating = flux_object("HelmRelease", "greeter", "greeter", chart={"spec": {"version": ">=1.0.0"}})
    copies = [{"from": f"@git/apps/{each}/**", "to": f"@artifact/{each}/"} for each in ("base", "test")]
    sources = [{"alias": "git", "kind": "GitRepository", "name": ROOT[1]}]
    apps = {"interval": "1h", "prune": True, "path": "./test", "decryption": decryption}
    files = {
        ".sops.yaml": {"creation_rules": [{"path_regex": r"\.enc\.yaml$", "age": public}]},
        "clusters/test/artifacts.yaml": flux_object(
            "ArtifactGenerator", *ROOT, sources=sources, artifacts=[{"name": "apps", "copy": copies}]
        ),
        "clusters/test/apps.yaml": flux_object(
            "Kustomization", ROOT[0], "apps", sourceRef={"kind": "ExternalArtifact", "name": "apps"}, **apps
        ),
        "apps/base/greeter/kustomization.yaml": {"resources": ["ns.yaml", "release.yaml"]},
        "apps/base/greeter/ns.yaml": manifest("v1", "Namespace", None, "greeter"),
        "apps/base/greeter/release.yaml": flux_object(
            "HelmRelease",
            "greeter",
            "greeter",
            interval="1h",
            chart={"spec": chart},
            values={"replicaCount": 0},
        ),
        "apps/test/floating.yaml": floating,
        "apps/test/kustomization.yaml": {
            "resources": ["../base/greeter"],
            "patches": [{"path": "floating.yaml", "target": {"kind": "HelmRelease"}}],
        },
    }
    site.repo.write_all({path: [each] for path, each in files.items()})
    site.flux.add_kustomization(*ROOT, "./clusters/test")
    site.flux.settle("ArtifactGenerator", *ROOT)
    site.flux.sync("Kustomization", ROOT[0], "apps")
    site.flux.settle("HelmRelease", "greeter", "greeter")
    return private


def test_a_whole_cluster_goes_into_git_in_three_commands(site, tmp_path):
    key, chart = overlays_through_an_artifact(site), site.chart("storefront")
    coupon = manifest("example.com/v1", "Coupon", "shop", "spring")
    site.install("coupons", "coupons", site.chart("coupons", whole=True), replicaCount=0)
    in_the_system = json.dumps(config_map("kube-system", "of-web"))
    site.install(
        "shop", "web", chart, auth={"password": marker("web")}, extra=[json.dumps(coupon), in_the_system]
    )
    site.install("broken", "random", chart, replicaCount=0, extra=[RANDOM])
    till = deployment("shop", "till")
    till["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"secretRef": {"name": "till"}}]
    job = {"template": {"spec": till["spec"]["template"]["spec"] | {"restartPolicy": "Never"}}}
    site.apply(
        *(till, service("shop", "till"), secret("shop", "till", password=marker("till"))),
        *(config_map("shop", "notes"), config_map("shop", "leaky", dsn=f"redis://a:{marker('url')}@db")),
        *(cluster_role("auditor"), coupon | {"metadata": {"name": "summer", "namespace": "shop"}}),
        manifest("batch/v1", "Job", "coupons", "once", spec=job),
        marked(config_map("shop", "by-olm"), {"olm.owner": "op.v1"}),
    )
    before, plan = site.state("shop", 2), tmp_path / "plan.json"
    words = "apps/test", "--out", plan, "--branch", "adopt"

    adoption = site.everything(*words, code=1)
    assert skipped(adoption) == {
        "helm:broken/random": {"would-change"},
        "ConfigMap shop/leaky": {"secret-in-file"},
    }
    assert all(blocker["remedy"] for each in adoption["skipped"] for blocker in each["blockers"])
    assert set(adoption["adopted"]) >= {
        *("helm:shop/web", "helm:coupons/coupons", "Namespace shop", "ClusterRole auditor"),
        *("Deployment shop/till", "Secret shop/till", "ConfigMap shop/notes", "Coupon shop/summer"),
    }
    left = {obj["name"] for each in adoption["leftAlone"] for obj in each["objects"]}
    assert left >= {"sops-age", "once", "by-olm"} and not left & set(" ".join(adoption["adopted"]).split())
    paths = {each["path"].removeprefix("apps/test/") for each in adoption["files"]}
    assert {
        path for path in paths if path.startswith(("web/", "till/", "shop/")) and "kustomization" not in path
    } == {
        *("web/sync.yaml", "web/app/release.yaml", "web/app/secret-helm-values.enc.yaml"),
        *("till/deployment.yaml", "till/service.yaml", "till/secret.enc.yaml"),
        *(
            "shop/ns.yaml",
            "shop/configmap-notes.yaml",
            "shop/sync-config.yaml",
            "shop/config/coupon-summer.yaml",
        ),
    }
    release = site.declared("apps/test/web")["HelmRelease"]["spec"]
    assert release["dependsOn"] == [{"name": "coupons", "namespace": "coupons"}]
    assert site.declared("apps/test/shop")["Kustomization"]["spec"]["dependsOn"] == [{"name": "coupons"}]
    assert site.declared("apps/test/coupons")["Kustomization"]["spec"]["wait"]
    assert (adoption["cutOver"][0].split()[1:3], site.changes()) == (["apply", "plan.json"], "")

    again = site.everything(*words, code=1)
    assert ({each["action"] for each in again["files"]}, again["commit"]) == (
        {"unchanged"},
        adoption["commit"],
    )
    assert "Merge the request" in site.run("apply", plan).expect(3).text
    site.repo.git("switch", "master")
    site.repo.git("merge", "adopt")
    site.flux.sync("Kustomization", ROOT[0], "apps")
    verified = site.run("apply", plan, "-o", "json").expect(0).json["verification"]
    assert verified["ok"] and verified["uids"]["kept"] == verified["objects"] > 15
    assert site.state("shop", 2) == before
    assert site.flux.get("HelmRelease", "shop", "web")["spec"]["chart"]["spec"]["version"] == "1.2.0"

    for path, name in (("till/secret", "till"), ("web/app/secret-helm-values", "web-helm-values")):
        assert (
            site.decrypted(f"apps/test/{path}.enc.yaml", key) == site.api.get("Secret", name, "shop")["data"]
        )
    texts = site.repo.git("log", "--all", "--patch").decode(), plan.read_text(), json.dumps(adoption)
    assert [form for form in encodings(f"{MARK}-") for text in texts if form in text] == []
    assert "AGE-SECRET-KEY" not in texts[0]
    assert site.everything("apps/test", code=1)["adopted"] == []

    site.repo.git("revert", "--no-edit", "HEAD")
    site.flux.sync("Kustomization", ROOT[0], "apps")
    site.flux.sync("Kustomization", ROOT[0], "web", check=False)
    assert site.state("shop", 2) == before


def test_what_is_written_fills_an_empty_namespace_though_its_definitions_come_with_a_release(site):
    site.home("rebuilt")
    definition = json.dumps(crd("rebuilt.example.com", "Widget"))
    site.install("maker", "maker", site.chart("maker"), replicaCount=0, extra=[definition])
    wait_for(lambda: "widgets" in site.kubectl("api-resources"), "the kind")
    site.apply(manifest("rebuilt.example.com/v1", "Widget", "maker", "one"))
    site.everything("rebuilt", "-n", "maker")
    site.kubectl("delete", "crd/widgets.rebuilt.example.com")
    site.kubectl("-n", "maker", "delete", "secret,cm,svc,deploy", "--all")
    site.merge("rebuilt")
    site.flux.settle("HelmRelease", "maker", "maker")
    site.flux.settle("Kustomization", "flux-system", "maker")
    site.flux.sync("Kustomization", "flux-system", "maker-config")
    assert site.api.get("Widget", "one", "maker", "rebuilt.example.com/v1")


def test_namespaces_narrow_it_and_namesakes_get_folders_of_their_own(site):
    site.home("twins")
    chart = site.chart("twins")
    for namespace in ("east", "west", "north"):
        site.install(namespace, "web", chart, replicaCount=0)
    site.apply(secret("east", "key", a=marker("plain")))
    adoption = site.everything("twins", "-n", "east", "-n", "west", code=1)
    assert set(adoption["adopted"]) == {"helm:east/web", "helm:west/web", "Namespace east", "Namespace west"}
    assert skipped(adoption) == {"Secret east/key": {"secret-values"}}
    assert {each["folder"] for each in adoption["applications"]} == {"twins/east-web", "twins/west-web"}
    assert "Add --out FILE" in " ".join(adoption["beforeMerge"])

    site.kubectl("-n", "west", "delete", "cm/web")
    blocked = site.everything("twins", "-n", "east", "-n", "west", code=1)
    assert "still-declared" in {each["id"] for each in blocked["blockers"]}
    assert (blocked["adopted"], blocked["written"]) == ([], False)
    (warning,) = site.adopt("twins", "helm:north/web", "--chart-repo", site.flux.charts_url)["warnings"]
    assert warning["id"] == "not-checked" and "twins/west-web/" in warning["message"]
    site.repo.git("clean", "-fd")

    several = site.adopt("twins", "helm:east/web", "helm:north/web", "--chart-repo", site.flux.charts_url)
    assert several["adopted"] == ["helm:east/web", "helm:north/web"]
    site.repo.git("clean", "-fd")
    where = "--to", "flux", "--checkout", site.repo.path, "--path", "twins"
    assert "No namespace/nowhere" in site.run("adopt", "--everything", "-n", "nowhere", *where).expect(2).text
    assert "Narrow it with -n" in site.run("adopt", "--everything", "cm/a", *where).expect(2).text


def test_a_password_of_one_namespace_is_known_in_another(site):
    site.home("across")
    site.cluster.namespaces("vault", "client")
    site.apply(
        secret("vault", "db", password="Jq7vX2mK9pLw4RtZ"), config_map("client", "copy", a="Jq7vX2mK9pLw4RtZ")
    )
    site.install("vault", "random", site.chart("vault"), extra=[RANDOM], auth={"password": marker("value")})
    words = "-n", "vault", "-n", "client", "--secrets-out", site.folder / "across.yaml"
    adoption = site.everything("across", *words, code=1)
    assert skipped(adoption) == {
        "ConfigMap client/copy": {"secret-in-file"},
        "helm:vault/random": {"would-change"},
    }
    assert skipped(site.everything("across", *words, code=1)) == skipped(adoption)
    assert [each["name"] for each in adoption["secrets"]] == ["db"]


def test_a_terminal_gets_a_progress_bar_and_a_short_report(site):
    site.home("bar")
    chart = site.chart("bar")
    for name in "abc":
        site.install("bar", name, chart, replicaCount=0)
    words = (
        "adopt",
        "--everything",
        "-n",
        "bar",
        "--to",
        "flux",
        "--checkout",
        site.repo.path,
        "--path",
        "bar",
    )
    words += "--chart-repo", site.flux.charts_url, "--dry-run", "--kubeconfig", site.kubeconfig
    received = pseudo_terminal.run("faros-migrate", *words, **site.environment()).expect(0).out
    assert "━" in received and " of 4 " in received
    assert len(pseudo_terminal.screen(received)) < 45


def test_argo_cd_gets_sync_waves_and_its_cut_over_retires_the_releases(site):
    site.repo.write("waves/keep.yaml", config_map("argocd", "keep"))
    definition = json.dumps(crd("waves.example.com", "Wave"))
    site.install("waves", "sea", site.chart("sea"), replicaCount=0, extra=[definition])
    wait_for(lambda: "waves.example.com" in site.kubectl("api-resources"), "the kind")
    wave = manifest("waves.example.com/v1", "Wave", "waves", "first")
    site.install("waves", "surf", site.chart("surf"), replicaCount=0, extra=[json.dumps(wave)])
    site.apply(manifest("waves.example.com/v1", "Wave", "waves", "second"))
    before, plan = site.state("waves", 0), site.folder / "waves.json"
    with closing(ArgoCD(site.plane, site.repo)) as argocd:
        argocd.add_application("argocd", "root", "waves", "argocd", syncPolicy={"automated": {"prune": True}})
        adoption = site.everything("waves", "-n", "waves", "--out", plan, to="argocd")
        waves = {
            obj["metadata"]["name"]: obj["metadata"]["annotations"].get("argocd.argoproj.io/sync-wave")
            for each in adoption["files"]
            for obj in yaml.safe_load_all((site.repo.path / each["path"]).read_text())
        }
        assert waves == {"waves": None, "sea": None, "surf": "1", "second": "1"}
        assert "SkipDryRunOnMissingResource=true" in str(site.declared("waves")["Wave"])
        site.repo.commit("Adopt")
        for name in ("root", "sea", "surf"):
            argocd.refresh("argocd", name)
        assert "add --yes" in site.run("apply", plan).expect(2).text
        syncs = [{"operation": {"sync": {}}}] * 2

        def sync_once_more(request, reply):
            is_of_sea = request.path.endswith("/applications/sea")
            if is_of_sea and syncs and not site.api.list("Secret", "waves", labelSelector="owner=helm"):
                return Reply(200, json.loads(reply.body) | syncs.pop())
            return None

        with Proxy(site.plane) as proxy:
            proxy.after = sync_once_more
            assert "Verified" in site.run("apply", plan, "--yes", kubeconfig=proxy.kubeconfig).expect(0).text
        assert not syncs and site.api.list("Secret", "waves", labelSelector="owner=helm") == []
        assert "Verified" in site.run("apply", plan).expect(0).text
        assert {at: each for at, each in site.state("waves", 0).items() if at in before} == before


def test_a_folder_that_is_not_applied_stays_so(site):
    parked = {"resources": ["cm.yaml"]}
    files = {"kustomization.yaml": [{"resources": ["keep.yaml"]}], "till/kustomization.yaml": [parked]}
    site.home("parked", files | {"till/cm.yaml": [config_map("parked", "retired")]})
    site.apply(deployment("parked", "till", 0))
    assert "parked/parked-till" in {
        each["folder"] for each in site.everything("parked", "-n", "parked")["applications"]
    }
    site.repo.git("restore", ".")
    site.repo.git("clean", "-fd")
    site.repo.write("parked/till/deployment.yaml", deployment("parked", "till", 0))
    said = site.blockers("parked", "deploy/till", "-n", "parked", "--accept", "file-exists")["not-built"]
    assert "would apply ConfigMap parked/retired too" in said


def test_what_cannot_go_into_git_is_named_and_what_a_revert_has_left_goes_in_again(site):
    site.home("odd")
    site.cluster.namespaces("kube-extras")
    site.apply(config_map("odd", "loose"), cluster_role("read_only"), config_map("kube-extras", "extra"))
    site.api.ensure(manifest("v1", "ServiceAccount", "odd", "default"))
    site.kubectl("-n", "odd", "annotate", "serviceaccount/default", "example.com/role=reader")
    adoption = site.everything("odd", "--dry-run", code=1)
    assert skipped(adoption) == {"ClusterRole read_only": {"would-fail"}}
    assert {obj["name"] for each in adoption["leftAlone"] for obj in each["objects"]} >= {"default", "extra"}
    where = "--to", "flux", "--checkout", site.repo.path, "--path", "odd"
    assert "system namespace" in site.run("adopt", "--everything", "-n", "kube-extras", *where).expect(2).text

    first = site.everything("odd", "-n", "odd")
    site.merge("odd")
    site.revert("odd")
    assert site.everything("odd", "-n", "odd")["adopted"] == first["adopted"]
