"""The first example of a job's --help does that job, as it is written."""

import os
from functools import partial

from faros_migrate import cli
from tests.running import commands, pseudo_terminal
from tests.running.owner_tools import write_chart
from tests.sandbox import binaries
from tests.sandbox.manifests import config_map, service
from tests.situations.adoptions import site_on
from tests.situations.handovers import essence
from tests.situations.transfers import Release, write_manifests


def example(command):
    """The commands of its first block."""
    lines = command.epilog.split("\n\n")[0].splitlines()
    return [line.strip() for line in lines if line.startswith("  ") and not line.startswith("  #")]


def type_in(line, cluster, folder, home):
    programs = commands.BIN, binaries.helm(3).parent, binaries.flux().parent, os.environ["PATH"]
    variables = {
        "PATH": ":".join(map(str, programs)),
        "KUBECONFIG": str(cluster.kubeconfig),
        "HOME": str(home),
    }
    return pseudo_terminal.run("/bin/sh", "-c", line, answer="y", cwd=folder, **variables)


def test_a_transfer(modern_cluster, tmp_path):
    cluster, api = modern_cluster, service("pay", "api")
    cluster.namespaces("pay")
    write_manifests(write_chart(tmp_path / "core") / "templates/api.yaml", api)
    write_chart(tmp_path / "edge")
    core = Release(cluster, tmp_path, "core", namespace="pay")
    core.upgrade(config_map("pay", "routes"))
    before = essence(cluster, [api])
    for line, code in zip(example(cli.command.commands["transfer"]), (0, 3, 0, 0), strict=True):
        type_in(line, cluster, tmp_path, tmp_path).expect(code)
    core.helm("uninstall").expect(0)
    assert essence(cluster, [api]) == before


def test_an_adoption_and_then_a_gate(planes, tmp_path):
    with site_on(planes, tmp_path) as site:
        typed = partial(type_in, cluster=site.cluster, folder=site.repo.path, home=tmp_path)
        site.cluster.namespaces("flux-system")
        site.flux.add_helm_repository("flux-system", "charts")
        site.home("apps")
        site.install("shop", "web", site.chart("storefront"))
        listing, adopting, cutting_over = example(cli.command.commands["adopt"])
        assert "helm:shop/web" in typed(listing).expect(0).out
        typed(adopting).expect(0)
        site.merge("apps")
        site.flux.sync("HelmRelease", "shop", "web")
        typed(cutting_over).expect(0)

        site.repo.git("update-ref", "refs/remotes/origin/master", "HEAD")
        site.repo.git("rm", "apps/keep.yaml")
        gate = example(cli.command.commands["preview"])[0].replace("origin/main", "origin/master")
        assert "ConfigMap apps/keep" in typed(f"{gate} --fail-on deletion").expect(1).out
