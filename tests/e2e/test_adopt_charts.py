"""Charts whose first sync by Flux or Argo CD differs from what Helm alone makes of them."""

import json
from contextlib import closing

import pytest

from tests.running import commands
from tests.running.owner_tools import run_tool
from tests.sandbox import binaries
from tests.sandbox.argocd import ArgoCD
from tests.sandbox.manifests import config_map
from tests.situations.adoptions import site_on

TEXT = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  file: |\n    one\n    two"
NUMBERED = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: numbered}
spec:
  selector: {matchLabels: {app: numbered}}
  template:
    metadata:
      labels: {app: numbered}
      annotations: {revision: "{{ $.Release.Revision }}"}
    spec: {containers: [{name: a, image: registry.example.com/a}]}
"""


@pytest.fixture(scope="module")
def site(planes, tmp_path_factory):
    with site_on(planes, tmp_path_factory.mktemp("charts")) as site:
        site.flux.add_helm_repository("flux-system", "charts")
        yield site


@pytest.fixture(scope="module")
def argocd(site):
    site.repo.write("argo/keep.yaml", config_map("argocd", "keep"))
    with closing(ArgoCD(site.plane, site.repo)) as argocd:
        argocd.add_application("argocd", "root", "argo", "argocd", syncPolicy={"automated": {}})
        yield argocd


@pytest.mark.parametrize("major", [3, 4])
def test_a_text_keeps_its_last_newline_and_only_one_that_would_lose_it_is_pinned(site, major):
    name = f"text-{major}"
    site.home(name)
    templates = {
        "cut": TEXT % "cut",
        "kept": TEXT % "kept" + "\n",
        "two": f"{TEXT % 'first'}\n---\n{TEXT % 'last'}\n",
    }
    chart = site.chart(name, whole=True, publish=False, **templates)
    for stem, end in (("inner-cut", ""), ("inner-whole", "\n")):
        (chart / f"charts/cache/templates/{stem}.yaml").write_text(TEXT % stem + end)
    site.flux.publish(chart)
    site.install(name, name, chart, major, replicaCount=0, cache={"enabled": True})
    before = site.state(name, 0)
    adoption = site.adopt(name, f"helm:{name}/{name}", "--accept", "second-install", major=major)
    assert {each["object"]["name"]: each["live"] for each in adoption["differences"]} == dict.fromkeys(
        ("cut", "first", "inner-cut"), "*** and a newline"
    )
    assert "pinned" in {each["id"] for each in adoption["warnings"]}
    site.merge(name)
    site.flux.settle("HelmRelease", name, name)
    assert site.state(name, 0) == before


def test_a_key_that_is_repeated_blocks(site):
    site.home("twin")
    chart = commands.ROOT / "tests/cases/charts/adopt_duplicate_key/chart"
    site.flux.publish(chart)
    site.install("twin", "twin", chart)
    assert "tier" in site.blockers("twin", "helm:twin/twin")["not-rendered"]


@pytest.mark.parametrize("tool", ["helm", "tiller"])
def test_a_rendered_revision_is_pinned_for_the_first_sync_and_for_a_second_try(site, tool):
    name = f"numbered-{tool}"
    site.home(name)
    chart = site.chart(name, numbered=NUMBERED)
    (site.install if tool == "helm" else site.install_as_tiller)(name, name, chart, replicaCount=0)
    before, plan = site.state(name, 1), site.folder / f"{name}.json"
    site.adopt(name, f"{tool}:{name if tool == 'helm' else 'kube-system'}/{name}", "--out", plan)
    site.run("apply", plan, "--yes").expect(3)
    site.merge(name)
    site.flux.settle("HelmRelease", name, name)
    site.run("apply", plan, "--yes").expect(0)
    site.flux.update("HelmRelease", name, name, values={"unused": 1})
    assert {at: each for at, each in site.state(name, 1).items() if at in before} == before


def test_argo_cd_is_blocked_by_a_later_revision_and_the_report_has_the_difference(site, argocd):
    chart = site.chart("later", numbered=NUMBERED)
    for _ in range(2):
        site.install("later", "later", chart, replicaCount=0)
    words = "helm:later/later", "--chart-repo", site.flux.charts_url
    ((change,),) = (each["changes"] for each in site.adopt("argo", *words, to="argocd", code=1)["changes"])
    assert (change["live"], change["after"]) == ("2", "1")
    where = "--to", "argocd", "--checkout", site.repo.path, "--path", "argo", "-o", "markdown"
    assert "annotations.revision | 2 | 1 |" in site.run("adopt", *words, *where).expect(1).out


def test_a_null_among_the_values_survives_the_parents_sync(site, argocd):
    limits = json.dumps(config_map("nulled", "limits")).replace(
        '{"level": "info"}', "{{ toJson .Values.limits }}"
    )
    chart = site.chart("nulled", publish=False, limits=limits)
    (chart / "values.yaml").write_text(
        (chart / "values.yaml").read_text() + "limits: {kept: a, dropped: b}\n"
    )
    site.flux.publish(chart)
    site.install("nulled", "nulled", chart, replicaCount=0, limits={"dropped": None})
    before = site.state("nulled", 0)
    assert before["ConfigMap", "limits"][2] == {"kept": "a"}
    site.adopt("argo", "helm:nulled/nulled", "--chart-repo", site.flux.charts_url, to="argocd")
    site.repo.commit("Adopt")
    argocd.refresh("argocd", "root")
    assert argocd.refresh("argocd", "nulled")["status"]["sync"]["status"] == "Synced"
    assert site.state("nulled", 0) == before


def test_a_repository_that_helm_has_been_given_is_tried_too(site):
    site.home("added")
    site.install("added", "web", site.chart("added"), replicaCount=0)
    site.api.delete("HelmRepository", "charts", "flux-system")
    try:
        assert site.blockers("added", "helm:added/web").keys() == {"no-chart"}
        run_tool(binaries.helm(), site.folder, "repo", "add", "ours", site.flux.charts_url).expect(0)
        site.adopt("added", "helm:added/web", "--dry-run")
    finally:
        site.flux.add_helm_repository("flux-system", "charts")
