"""How many lines each command prints at 80 columns, stderr included, and in which words."""

import re
import subprocess
import sys

import pytest

from tests.running import commands, pseudo_terminal
from tests.sandbox import scenarios
from tests.sandbox.api import wait_for
from tests.sandbox.crds import served_faros_kinds
from tests.situations.adoptions import site_on
from tests.situations.transfers import (
    EDGE,
    GATEWAY,
    HOME,
    ROUTES,
    Kustomization,
    Release,
    Transfer,
    kubectl_apply,
)

JARGON = re.compile(
    r"(?<![\w/-])(freez\w+|frozen|thaw\w*|cut-claims|stamp\w*|marks?|marked|(un)?guards?|home|party|claims?)\b"
)
SLOW_STEP = re.compile(r"\S+Z \[\d+/\d+\] (?!.*\([0-4](\.\d)? s\)$)")


def lines_of(result):
    """Without the line that a log gets for every 5 s of waiting, which depends on the machine."""
    lines = pseudo_terminal.screen((result.out + result.err).rstrip())
    print("\n".join(lines))
    assert JARGON.findall("\n".join(lines)) == []
    return [line for line in lines if not SLOW_STEP.match(line)]


class Application:
    def __init__(self, argocd, name, *manifests):
        self.argocd, self.name, self.owner = argocd, name, f"argocd:{name}"
        argocd.repo.write(f"{name}/all.yaml", *manifests)
        argocd.add_application("argocd", name, name, HOME, syncPolicy={"automated": {"prune": True}})

    def upgrade(self, *manifests):
        self.argocd.repo.write(f"{self.name}/all.yaml", *manifests)
        self.argocd.refresh("argocd", self.name)


class Installed(Release):
    def __init__(self, cluster, folder, name, *manifests):
        super().__init__(cluster, folder, name)
        self.owner = f"helm:{HOME}/{name}"
        self.upgrade(*manifests)


class ByHand:
    owner = "kubectl"

    def __init__(self, cluster, folder):
        self.upgrade = lambda *manifests: kubectl_apply(cluster, folder, *manifests)


@pytest.mark.parametrize(
    ("route", "asked"),
    [
        ("helm kubectl", False),
        ("helm helm", True),
        ("flux helm", False),
        ("helm flux", True),
        ("argocd helm", True),
        ("argocd argocd", True),
    ],
)
def test_a_transfer_of_one_object_prints_30_lines_to_its_pause_and_12_at_its_finish(
    modern_cluster, request, tmp_path, route, asked
):
    cluster = modern_cluster
    cluster.namespaces(HOME)

    def owner(tool, name, *manifests):
        if tool in ("flux", "argocd"):
            kind = Kustomization if tool == "flux" else Application
            return kind(request.getfixturevalue(tool), name, *manifests)
        return Installed(cluster, tmp_path, name, *manifests) if tool == "helm" else ByHand(cluster, tmp_path)

    def run(*words):
        words = (*words, "--kubeconfig", cluster.kubeconfig)
        if asked:
            return pseudo_terminal.run("faros-migrate", *words, answer="y", cwd=tmp_path)
        return commands.faros_migrate(*words, "--yes", cwd=tmp_path)

    source, target = route.split()
    old, new = owner(source, "core", GATEWAY, ROUTES), owner(target, "edge", EDGE)
    transfer = Transfer(cluster, tmp_path, "svc/gateway", new.owner, GATEWAY)
    paused = run(*transfer.words).expect(3)
    assert len(lines_of(paused)) <= 30
    assert "Service platform/gateway" in paused.text and ("Suspends" in paused.text) == (source != "helm")
    assert len(lines_of(transfer.command("status").expect(3))) <= 30

    new.upgrade(EDGE, GATEWAY)
    old.upgrade(ROUTES)
    finished = run("resume").expect(0)
    assert len(lines_of(finished)) <= 12
    assert re.search(r"Verified: \d+ checks passed", finished.text)
    assert len(lines_of(transfer.command("verify").expect(0))) <= 12
    whole = transfer.command("verify", "--all").expect(0)
    assert "No spec has changed." in whole.text and re.search(r"let-go [\d.]+ s done", whole.text)


def test_each_report_of_a_migration_fits_a_screen_or_two(operator):
    scenarios.build(operator.cluster, "single-namespace")
    limits = {"plan": 26, "apply --yes": 29, "status": 9, "verify": 9, "rollback --yes": 38}
    for command, limit in limits.items():
        assert len(lines_of(operator.run(*command.split()).expect(0))) <= limit, command


def test_an_adoption_its_gate_and_its_cut_over_are_short(planes, tmp_path):
    with site_on(planes, tmp_path) as site:
        site.home("web")
        site.install("web", "web", site.chart("storefront", whole=True))
        where = "--to", "flux", "--checkout", site.repo.path, "--path", site.repo.path / "web"
        words = "helm:web/web", "--chart-repo", site.flux.charts_url, *where, "--out", "plan.json"
        assert len(lines_of(site.run("adopt").expect(0))) <= 15
        assert len(lines_of(site.run("adopt", *words).expect(0))) <= 33
        gate = site.run("preview", "--checkout", site.repo.path)
        assert len(lines_of(gate)) <= 20
        assert len(lines_of(site.run("apply", "plan.json", "--yes").expect(3))) <= 8
        site.repo.commit("Adopt web")
        site.flux.sync("Kustomization", "flux-system", "web")
        assert len(lines_of(site.run("apply", "plan.json", "--yes").expect(0))) <= 6


def test_a_cluster_without_faros_is_said_to_have_none(operator):
    api = operator.cluster.api
    for command in ("plan", "verify"):
        assert "has no Faros" in operator.run(command).expect(2).err
    for kind in served_faros_kinds(api):
        api.delete("CustomResourceDefinition", f"{kind.lower()}s.faros.pusher.com")
    wait_for(lambda: not served_faros_kinds(api), "the CRDs to go")
    commands_of_faros = ("plan", "apply", "verify", "handoff a/b --to helm --out chart")
    for result in (*(operator.run(*each.split()) for each in commands_of_faros), operator.check()):
        said, advice = result.expect(2).err.splitlines()
        assert said.startswith("Error: Context sandbox has no Faros") and not result.out
        assert "namespacecheck --all-resources" in advice and "owners, repair, preview" in advice
    status = operator.run("status").expect(0)
    assert len(lines_of(status)) <= 8
    assert "has no Faros" in status.text and "Next: faros-migrate owners" in status.text


def test_the_demo_migrates_transfers_and_rehearses_in_100_lines():
    demo = [sys.executable, "-m", "tests.sandbox", "demo"]
    done = subprocess.run(
        demo, cwd=commands.ROOT, env=commands.environment(), capture_output=True, text=True, check=False
    )
    result = commands.Result(done.returncode, done.stdout, done.stderr).expect(0)
    assert "faros-migrate rehearse" in result.out and "The command deletes 2 objects" in result.out
    assert len(lines_of(result)) <= 97  # The copy's start may take two or three lines of waiting.
