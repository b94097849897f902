"""The plan of `adopt --out`, applied before or after the merge."""

import json

import pytest

from tests.running.owner_tools import marked
from tests.sandbox.flux.controller import condition
from tests.sandbox.flux.programs import install_crds
from tests.sandbox.manifests import config_map, deployment, manifest
from tests.situations.adoptions import crd, site_on
from tests.situations.leaks import marker


@pytest.fixture(scope="module")
def site(planes, tmp_path_factory):
    with site_on(planes, tmp_path_factory.mktemp("cut-over")) as site:
        site.flux.add_helm_repository("flux-system", "charts", site.chart("storefront"))
        site.storefront = site.folder / "charts/1.2.0/storefront"
        yield site


def saved(site, name, *words):
    plan = site.folder / f"{name}.json"
    return site.adopt(name, *words, "--out", plan), plan


def failed(result):
    return {each["name"] for each in result.expect(1).json["verification"]["checks"] if not each["ok"]}


@pytest.mark.parametrize("name", ["early", "late"])
def test_tillers_releases_are_cut_over_whether_the_merge_comes_first_or_last(site, name):
    site.home(name)
    owners = [f"tiller:kube-system/{name}-{each}" for each in "ab"]
    for each in "ab":
        site.install_as_tiller(name, f"{name}-{each}", site.storefront)
    before, (adoption, plan) = site.state(name, 2), saved(site, name, *owners)
    assert "--accept" not in adoption["cutOver"][0]
    assert "Nothing was changed" in site.run("apply", plan, "--dry-run").expect(0).text
    if name == "late":
        site.merge(name)
        for each in "ab":
            assert (
                condition(site.flux.settle("HelmRelease", name, f"{name}-{each}", check=False), "Ready")[
                    "status"
                ]
                == "False"
            )
        # Flux may try again at any time, and an install succeeds once the transfer has begun.
        assert site.run("apply", plan, "--yes", "--timeout", "1s").code in (0, 3)
    else:
        site.run("apply", plan, "--yes").expect(3)
        assert len(site.run("status", "-o", "json").expect(3).json["transfers"]) == 2
        site.merge(name)
    for each in "ab":
        site.flux.sync("HelmRelease", name, f"{name}-{each}")
    assert "Verified" in site.run("apply", plan, "--yes").expect(0).text
    assert not site.api.get("ConfigMap", f"{name}-a.v1", "kube-system")
    assert {at: each for at, each in site.state(name, 2).items() if at in before} == before


def test_a_plan_that_was_rolled_back_is_not_applied_again(site):
    site.home("undone")
    site.install_as_tiller("undone", "undone", site.storefront, replicaCount=0)
    _, plan = saved(site, "undone", "tiller:kube-system/undone")
    site.run("apply", plan, "--yes").expect(3)
    (transfer,) = site.run("status", "-o", "json").expect(3).json["transfers"]
    site.run("rollback", transfer["id"], "--yes").expect(0)
    assert "applied and rolled back" in site.run("apply", plan, "--yes").expect(1).text
    site.repo.git("clean", "-fd")


def test_nothing_is_verified_that_has_changed_since_the_adoption(site):
    site.home("moved")
    site.install("moved", "web", site.storefront, replicaCount=0, auth={"password": marker("value")})
    site.apply(config_map("moved", "loose"), config_map("moved", "again"))
    out, plan = site.folder / "moved.yaml", site.folder / "moved.json"
    site.everything("moved", "-n", "moved", "--out", plan, "--secrets-out", out)
    uids = [
        each["metadata"]["uid"] for kind in ("Secret", "ConfigMap") for each in site.api.list(kind, "moved")
    ]
    assert [uid for uid in uids if uid in plan.read_text()] == []

    site.kubectl("-n", "moved", "patch", "cm/loose", "-p", '{"data": {"level": "debug"}}')
    said = site.run("apply", plan).expect(1).text
    assert "has changed since the adoption" in said and "data of ConfigMap moved/loose" in said
    site.kubectl("-n", "moved", "patch", "cm/loose", "-p", '{"data": {"level": "info"}}')
    site.run("apply", plan).expect(3)

    site.kubectl("apply", "--server-side", "-f", out)
    added = [json.dumps(config_map("moved", "added"))]
    site.install(
        "moved", "web", site.storefront, replicaCount=0, auth={"password": marker("value")}, extra=added
    )
    assert "upgraded after the adoption" in site.run("apply", plan).expect(1).text
    site.api.delete("ConfigMap", "again", "moved")
    site.merge("moved")
    site.flux.settle("HelmRelease", "moved", "web")
    assert not site.api.get("ConfigMap", "added", "moved")
    site.kubectl("-n", "moved", "patch", "secret/web", "-p", '{"stringData": {"password": "another"}}')
    assert failed(site.run("apply", plan, "-o", "json")) == {"revisions", "uids", "specs"}


def test_a_first_sync_that_fails_is_reported_and_not_waited_for(site):
    site.home("failing")
    site.install("failing", "web", site.storefront, replicaCount=0, auth={"password": marker("value")})
    _, plan = saved(site, "failing", "helm:failing/web")
    site.merge("failing")
    site.flux.settle("HelmRelease", "failing", "web", check=False)
    assert "web-helm-values" in site.run("apply", plan, "--timeout", "1h").expect(1).text


@pytest.mark.parametrize("tool", ["helm", "tiller"])
def test_a_helm_release_of_flux_1_becomes_a_current_one_once_its_operator_is_stopped(site, tool):
    name = f"first-{tool}"
    site.home(name)
    definition = crd("helm.fluxcd.io", "HelmRelease")
    install_crds(site.api, [definition])
    chart = site.chart(name)
    (site.install if tool == "helm" else site.install_as_tiller)(name, f"{name}-web", chart)
    antecedent = f"helm.fluxcd.io/antecedent={name}:helmrelease/web"
    site.kubectl(
        "-n", name, "annotate", f"deploy/{name}-web", f"svc/{name}-web", f"cm/{name}-web", antecedent
    )
    spec = {"chart": {"repository": f"{site.flux.charts_url}/{tool}/..", "name": name, "version": "1.2.0"}}
    site.apply(manifest("helm.fluxcd.io/v1", "HelmRelease", name, "web", spec=spec))
    operator = marked(deployment("flux-system", name), annotations={"faros-migrate/skip": "true"})
    operator["spec"]["template"]["spec"]["containers"][0]["image"] = (
        "registry.example.com/helm-operator:1.4.4"
    )
    site.apply(operator)
    before = site.state(name, 1)
    assert site.blockers(name, f"flux-v1:{name}/web").keys() == {"operator-running"}

    site.kubectl("-n", "flux-system", "delete", f"deploy/{name}")
    whole = site.everything(name, "-n", name, "--dry-run")
    assert {each.partition(":")[0] for each in whole["adopted"]} == {tool, f"Namespace {name}"}
    adoption, plan = saved(site, name, f"flux-v1:{name}/web")
    assert "a running one uninstalls the release" in " ".join(adoption["afterMerge"])
    assert "antecedent" not in str(site.declared(name))
    assert site.declared(name)["HelmRepository"]["spec"]["url"] == spec["chart"]["repository"]
    site.apply(operator)
    assert "is running again" in site.run("apply", plan, "--yes").expect(1).text
    site.kubectl("-n", "flux-system", "delete", f"deploy/{name}")
    site.run("apply", plan, "--yes").expect(3)
    site.merge(name)
    site.flux.settle("HelmRelease", name, f"{name}-web")
    assert "Verified" in site.run("apply", plan, "--yes").expect(0).text
    assert {at: each for at, each in site.state(name, 1).items() if at in before} == before


def test_a_second_round_keeps_the_cut_over_of_the_first_and_replaces_no_other_file(site):
    site.home("rounds")
    site.install_as_tiller("rounds", "rounds", site.storefront, replicaCount=0)
    plan, words = site.folder / "rounds.json", ("rounds", "-n", "rounds", "--out")
    plan.write_text("Notes.")
    where = "--to", "flux", "--checkout", site.repo.path, "--path", "rounds"
    assert "is no plan" in site.run("adopt", "--everything", *where, "--out", plan).expect(2).text
    assert (
        "End --out in .json"
        in site.run("adopt", "--everything", *where, "--out", site.repo.path / "a.yaml").expect(2).text
    )
    plan.unlink()
    site.everything(*words, plan)
    site.merge("rounds")
    site.flux.settle("HelmRelease", "rounds", "rounds", check=False)
    site.apply(config_map("rounds", "late"))
    assert site.everything(*words, plan)["adopted"] == ["ConfigMap rounds/late"]
    site.merge("rounds")
    site.run("apply", plan, "--yes", "--timeout", "1s")
    site.flux.sync("HelmRelease", "rounds", "rounds")
    assert "Verified" in site.run("apply", plan, "--yes").expect(0).text
    assert not site.api.get("ConfigMap", "rounds.v1", "kube-system")
