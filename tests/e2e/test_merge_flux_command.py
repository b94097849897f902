"""`preview --checkout` as a command: its gaps, its role, its progress and the transfer that follows it."""

import yaml

from tests.running import pseudo_terminal
from tests.running.commands import ROOT as PROJECT
from tests.sandbox.manifests import cluster_role_binding, config_map, manifest, secret
from tests.situations import flux_merges
from tests.situations.flux_merges import APPS, CLAIM, DATA, VARIABLES, merged
from tests.situations.merges import (
    chart_files,
    claim,
    forecast,
    helm_release,
    kustomization,
    programs,
    states,
)
from tests.situations.previews import by_name, verdicts

start = flux_merges.start


def test_what_cannot_be_rendered_is_a_named_gap(flux, start):
    request = start()
    flux.api.create(secret("shop", "private", **{"values.yaml": "{motto: 'a lantern, \"quince\"'}"}))
    references = [{"kind": "Secret", "name": "private"}]
    failing = chart_files("charts/other") | {"charts/other/templates/x.yaml": ["{{ fail .Values.motto }}"]}
    packed = manifest(
        "source.toolkit.fluxcd.io/v1",
        "OCIRepository",
        "flux-system",
        "packed",
        spec={"interval": "1h", "url": "oci://127.0.0.1:1/packed"},
    )
    more = [kustomization("packed", ".", sourceRef={"kind": "OCIRepository", "name": "packed"}), packed]
    request.write_all(
        failing
        | {
            "data/broken.yaml": ["kind: [\n"],
            "apps/other.yaml": [helm_release("other", "./charts/other", valuesFrom=references)],
            "cluster/more.yaml": [*more, kustomization("nowhere", "./nowhere")],
        }
    )
    result = request.preview().expect(2)
    gaps = {gap["resource"].rpartition("/")[2]: gap["reason"] for gap in result.json["gaps"]}
    assert (
        gaps.keys() == {"data", "other", "packed", "nowhere"}
        and "lantern" not in result.text
        and "quince" not in result.text
    )
    assert "broken.yaml" in gaps["data"] and "no folder ./nowhere" in gaps["nowhere"]
    assert states(result)[DATA] == "unknown"

    flux.repo.write("data/later.yaml", config_map("shop", "later"))
    request.git("fetch", "--quiet", flux.repo.path, "master:refs/remotes/origin/master")
    assert "may lack some of its commits" in request.preview().text
    (request.path / ".git" / "shallow").write_bytes(request.git("rev-parse", "HEAD"))
    assert "may lack some of its commits" in request.preview().text
    (request.path / ".git" / "shallow").unlink()
    request.git("remote", "set-url", "origin", "https://git.example.com/other.git")
    assert "was taken for this repository" in request.preview().json["notes"][0]
    request.git("checkout", "--quiet", "--orphan", "alone")
    request.commit("Share no history")
    assert "No owner in this cluster follows" in request.preview(base=None).expect(2).text


def test_the_read_only_role_gives_the_verdicts(flux, start):
    request = start()
    role, _ = yaml.safe_load_all((PROJECT / "rbac/faros-migrate-preview.yaml").read_text())
    flux.api.create(role)
    flux.api.create(cluster_role_binding("ci", role["metadata"]["name"], {"kind": "User", "name": "limited"}))
    kubeconfig = flux.plane.kubeconfig_for("limited")
    request.write("apps/web.yaml", helm_release("web", values={"size": 2}))
    request.write("apps/twin.yaml", helm_release("twin"))
    for major in (3, 4):
        result = request.preview(
            "--verdicts-only", kubeconfig=kubeconfig, major=major, output="table"
        ).expect(0)
        assert "No field was compared" in result.text and "no field would change" not in result.text
    request.write("apps/web.yaml", helm_release("web", values={"redis": {"enabled": False}}))
    entries = by_name(result := request.preview("--verdicts-only", kubeconfig=kubeconfig), 1)
    assert result.json["complete"] and not request.preview(kubeconfig=kubeconfig).json["complete"]
    assert verdicts(entries) == verdicts(by_name(request.preview(), 1))

    forced = kustomization("data", "./data", postBuild=VARIABLES, force=True)
    larger = claim("shop", "ledger-gold") | {
        "spec": claim("", "")["spec"] | {"accessModes": ["ReadWriteMany"]}
    }
    request.write_all({"cluster/data.yaml": [forced], "data/claim.yaml": [larger]})
    (gap,) = request.preview("--verdicts-only", "--allow-deletion", "pvc/web-redis").expect(2).json["gaps"]
    assert "ledger-gold" in gap["resource"]
    assert by_name(request.preview(), 1)[f"{CLAIM}/ledger-gold"]["losesData"]


def test_a_transfer_takes_its_manifests_from_the_checkout_and_the_merge_then_deletes_nothing(flux, start):
    request = start({"apps/stay.yaml": [config_map("shop", "stay")]})
    request.remove("data/claim.yaml")
    patch = {
        "target": {"kind": "ConfigMap"},
        "patch": '[{"op": "add", "path": "/data", "value": {"b": "2"}}]',
    }
    apps = kustomization("apps", "./apps", patches=[patch])
    request.write_all({"apps/claim.yaml": [claim("shop", "ledger-gold")], "cluster/apps.yaml": [apps]})
    assert by_name(request.preview(), 1)[f"{CLAIM}/ledger-gold"]["movesTo"] == APPS
    words = "transfer", "pvc/ledger-gold", "-n", "shop", "--to", APPS, "--yes"
    request.run(*words).expect(3)
    entries = by_name(request.preview(), 0)
    assert forecast(entries) == (set(), set(), {"ConfigMap/stay"})
    merged(flux, request, entries)
    request.run(*words).expect(0)


def test_a_terminal_gets_a_progress_bar_that_leaves_no_trace(flux, start, tmp_path):
    words = "preview", "--checkout", start().path, "--kubeconfig", flux.plane.kubeconfig
    received = pseudo_terminal.run("faros-migrate", *words, **programs(flux.plane, tmp_path)).expect(0).out
    assert "━" in received and "━" not in "".join(pseudo_terminal.screen(received))
