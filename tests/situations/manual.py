"""The clusters and folders in which the manual's examples take place.

Each situation gets a function that returns a fixture by its name. It yields the reader, and then checks what
the page has promised.
"""

from contextlib import contextmanager

import yaml

from tests.chaos.killing import kill_at
from tests.running.commands import ROOT
from tests.running.owner_tools import write_chart
from tests.running.reader import Reader
from tests.sandbox import scenarios
from tests.sandbox.flux.installation import URL
from tests.sandbox.manifests import config_map, deployment, service
from tests.sandbox.repository import Repository
from tests.situations import faros_in_git
from tests.situations.adoptions import Site
from tests.situations.handovers import essence
from tests.situations.merges import chart_files, claim, helm_release
from tests.situations.repairing import Repairer
from tests.situations.transfers import EDGE, GATEWAY, HOME, ROUTES, Release, kubectl_apply, write_manifests

SITUATIONS = {}
"""By page or `page#anchor`."""


def situation(*places):
    def register(build):
        SITUATIONS.update(dict.fromkeys(places, contextmanager(build)))
        return build

    return register


@situation("README.md", "docs/development.md")
def no_cluster(fixture):
    yield Reader(None, fixture("tmp_path"))


@situation("README.md#upgrade-faros")
def faros_in_one_namespace(fixture):
    yield from _faros(fixture, "single-namespace")


@situation("docs/migration.md")
def faros_in_several_namespaces(fixture):
    yield from _faros(fixture, "multi-namespace")


@situation("docs/migration.md#if-faros-applies-itself")
def faros_that_applies_itself(fixture):
    cluster = faros_in_git.build(fixture("cluster"), "single-namespace")
    uids = faros_in_git.workload_uids(cluster)
    faros_in_git.Clone(fixture("operator"))
    yield Reader(cluster.plane, fixture("tmp_path"))
    assert faros_in_git.workload_uids(cluster) == uids


@situation("docs/recovery.md")
def a_killed_migration(fixture):
    cluster = scenarios.build(fixture("cluster"), "single-namespace")
    uids = cluster.uids()
    kill_at(fixture("operator"), ["apply", "--yes"], 8, "after")
    yield Reader(cluster.plane, fixture("tmp_path"))
    assert cluster.uids() == uids


@situation("docs/leaving-faros.md")
def one_track(fixture):
    cluster, web = fixture("cluster"), [deployment("shop", "web"), service("shop", "web")]
    cluster.repo.write("storefront/web.yaml", *web)
    cluster.add_track("shop", "storefront", "storefront")
    before = essence(scenarios.start(cluster), web)
    yield Reader(cluster.plane, fixture("tmp_path"))
    cluster.plane.await_collector()
    assert essence(cluster, web) == before


@situation("docs/owner-references.md", "docs/performance.md", "docs/rehearsing.md#an-upgrade-of-kubernetes")
def an_owner_in_another_namespace(fixture):
    repairer = Repairer(fixture("plane"), fixture("tmp_path"))
    repairer.namespaces("shop", "billing")
    repairer.add("billing/rates", repairer.add("shop/settings"))
    uids = repairer.uids()
    yield Reader(repairer.plane, repairer.folder)
    assert repairer.uids() == uids


@situation("docs/clusters.md")
def two_contexts(fixture):
    reader = Reader(scenarios.build(fixture("cluster"), "single-namespace").plane, fixture("tmp_path"))
    merged = {"clusters": [], "users": [], "contexts": []}
    planes = {"prod-eu": fixture("plane_of")("1.34.3"), "prod-us": fixture("cluster").plane}
    for name, plane in planes.items():
        config = yaml.safe_load(plane.kubeconfig.read_text())
        merged["clusters"].append(config["clusters"][0] | {"name": name})
        merged["users"].append(config["users"][0] | {"name": name})
        merged["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
    reader.kubeconfig = reader.home / "kubeconfig"
    reader.kubeconfig.write_text(yaml.safe_dump(merged | {"current-context": "prod-us"}))
    yield reader


@situation("docs/owners.md", "docs/moving-objects.md", "docs/rehearsing.md")
def two_releases(fixture):
    cluster = fixture("modern_cluster")
    objects = _install_core_and_edge(cluster, fixture("tmp_path"))
    before = essence(cluster, objects)
    yield Reader(cluster.plane, fixture("tmp_path"))
    assert essence(cluster, objects) == before


@situation("README.md#in-any-cluster")
def two_releases_and_flux(fixture):
    data = {"data/claim.yaml": [claim("shop", "orders")], "data/prices.yaml": [config_map("shop", "prices")]}
    site = _site(fixture, data)
    site.flux.add_kustomization("flux-system", "data", "./data", sourceRef=_SOURCE)
    objects = _install_core_and_edge(site.cluster, site.folder)
    site.install("shop", "web", site.chart("storefront"))
    before = essence(site.cluster, objects), site.state("shop", pods=1)
    _clone(site)
    yield Reader(site.plane, site.folder, after={"git push": lambda: _merge_adoption(site)})
    assert (essence(site.cluster, objects), site.state("shop", pods=1)) == before


@situation("docs/adopting.md")
def a_release_that_was_scaled_by_hand(fixture):
    site = _site(fixture)
    site.install("shop", "web", site.chart("storefront"), replicaCount=3)
    site.kubectl("-n", "shop", "scale", "deploy/web", "--replicas=2")
    before = site.state("shop", pods=2)
    reader = Reader(site.plane, site.folder, _clone(site).path, {"git push": lambda: _merge_adoption(site)})
    reader.kubeconfig = _with_role(site, "faros-migrate-adopt")
    yield reader
    assert site.state("shop", pods=2) == before


@situation("docs/preview.md")
def a_branch_that_drops_a_subchart(fixture):
    site = _site(
        fixture, chart_files("charts/store") | {"apps/web.yaml": [helm_release("web", source=_SOURCE)]}
    )
    site.flux.settle("HelmRelease", "shop", "web")
    clone = _clone(site)
    clone.git("checkout", "--quiet", "-b", "change")
    clone.write("apps/web.yaml", helm_release("web", source=_SOURCE, values={"redis": {"enabled": False}}))
    yield Reader(site.plane, site.folder, clone.path)


@situation("docs/preview.md#in-ci")
def that_branch_with_the_role_that_only_reads(fixture):
    for reader in a_branch_that_drops_a_subchart(fixture):
        reader.kubeconfig = _with_role(fixture("modern_cluster"), "faros-migrate-preview")
        yield reader


@situation("docs/secrets.md")
def a_changed_password(fixture):
    cluster, folder = fixture("modern_cluster"), fixture("tmp_path")
    cluster.namespaces("shop")
    kubectl_apply(cluster, folder, config_map("shop", "settings", DB_PWD="Winter2024!", greeting="hello"))
    changed = config_map("shop", "settings", DB_PWD="Spring2025!", greeting="welcome")
    write_manifests(folder / "settings.yaml", changed)
    yield Reader(cluster.plane, folder)


_SOURCE = {"kind": "GitRepository", "name": "manifests", "namespace": "flux-system"}


def _faros(fixture, path):
    cluster = scenarios.build(fixture("cluster"), path)
    uids = cluster.uids()
    yield Reader(cluster.plane, fixture("tmp_path"))
    assert cluster.uids() == uids


def _install_core_and_edge(cluster, folder):
    """Returns the objects of `core`, each of which has a template of its own."""
    objects = {"gateway": GATEWAY, "routes": ROUTES, "ledger": claim(HOME, "ledger")}
    cluster.namespaces(HOME)
    for name, manifest in objects.items():
        write_manifests(write_chart(folder / "core") / f"templates/{name}.yaml", manifest)
    Release(cluster, folder, "core").upgrade()
    Release(cluster, folder, "edge").upgrade(EDGE)
    return list(objects.values())


def _site(fixture, files=None):
    """A Kustomization applies the folder `apps` of the branch `main`."""
    site = Site(fixture("modern_cluster"), fixture("flux"), fixture("tmp_path"))
    site.cluster.namespaces("shop")
    site.repo.git("branch", "--move", "main")
    site.repo.write_all({"apps/notes.yaml": [config_map("flux-system", "notes")]} | (files or {}))
    site.flux.add_helm_repository("flux-system", "charts")
    site.flux.add_git_repository("flux-system", _SOURCE["name"], ref={"branch": "main"})
    site.flux.add_kustomization("flux-system", "apps", "./apps", sourceRef=_SOURCE)
    return site


class _Clone(Repository):
    def __init__(self, path):
        self.path = path


def _clone(site):
    """Its remote has the URL that Flux reads, which the reader's git takes for the sandbox's repository."""
    clone = _Clone(site.folder / "manifests")
    site.repo.git("clone", "--quiet", "--template=", ".", clone.path)
    clone.git("remote", "set-url", "origin", URL)
    clone.git("config", f"url.{site.repo.path}.insteadOf", URL)
    return clone


def _merge_adoption(site):
    site.repo.git("merge", "--quiet", "adopt")
    site.flux.sync("Kustomization", "flux-system", "apps")
    site.flux.settle("HelmRelease", "shop", "web")


def _with_role(cluster, role):
    cluster.kubectl("apply", "-f", ROOT / f"rbac/{role}.yaml")
    cluster.kubectl("create", "clusterrolebinding", role, f"--clusterrole={role}", "--user=limited")
    return cluster.plane.kubeconfig_for("limited")
