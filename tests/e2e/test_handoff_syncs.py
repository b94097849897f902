"""The preview of each tool's first syncs is held against what the real programs did."""

import json

import yaml

from tests.running.commands import ROOT
from tests.running.owner_tools import marked
from tests.sandbox import runbook
from tests.sandbox.api import identity
from tests.sandbox.manifests import config_map, deployment, manifest, namespace
from tests.sandbox.proxy import Proxy, Reply
from tests.situations import drifted
from tests.situations.drifted import FLUX, changed, outcomes, with_container, with_spec
from tests.situations.handovers import Handover, accept, cluster_track, live, notices

CAPTURES = ROOT / "tests/captures/flux"
CASES = ("atomic-fields", "kubectl-managers", "no-managers", "no-managers-immutable", "if-not-present")
MARKS = (f"metadata.labels.{FLUX}/", "metadata.annotations.deployment.kubernetes.io/revision")
CONTAINER = "spec.template.spec.containers[name=app]"


def captured(name):
    lists = (json.loads((CAPTURES / case / name).read_text()) for case in CASES)
    return {identity(obj): obj for listed in lists for obj in listed["items"]}


def test_the_preview_names_exactly_what_kustomize_controller_changed_and_blocks_what_failed(
    cluster_of, tmp_path
):
    cluster = cluster_of("1.34.3")
    git = [
        obj for path in CAPTURES.glob("*/git/*/objects.yaml") for obj in yaml.safe_load_all(path.read_text())
    ]
    cluster_track(cluster, {"all.yaml": git}, *CASES)
    runbook.scale(cluster, 0)
    before, after = captured("before.json"), captured("sync-2.json")
    cluster.plane.restore(before.values())

    with Proxy(cluster.plane) as proxy:
        handover = Handover(cluster, tmp_path, "app", "flux")
        plan = (
            handover.preview("-o", "json", *accept("difference"), kubeconfig=proxy.kubeconfig).expect(1).json
        )
        assert proxy.writes == []
    previewed = {
        (handed["object"]["kind"], handed["object"]["namespace"], handed["object"]["name"]): {
            change["field"]: (change["live"], change["after"]) for change in handed["changes"]
        }
        for handed in plan["objects"]
    }
    assert previewed == {
        key: {field: pair for field, pair in changed(obj, after[key]).items() if not field.startswith(MARKS)}
        for key, obj in before.items()
    }
    assert previewed["ConfigMap", "no-managers", "settings"]["metadata.finalizers"] == (
        ["example.com/keep"],
        [],
    )
    assert previewed["Service", "atomic-fields", "selector"] == {"spec.selector.colour": ("blue", None)}
    assert notices(plan).keys() == {"difference", "preview-failed"}
    assert notices(plan)["preview-failed"] == {"data", "migrate"}
    for blocker in plan["blockers"]:
        if blocker["id"] == "preview-failed":
            assert "second sync" in blocker["message"] and "ssa: merge" in blocker["remedy"]
            assert "registry.example" not in blocker["message"]


def test_the_preview_for_argo_cd_is_what_kubectl_apply_then_does(plane_of):
    plane = plane_of("1.34.3", collector=False)
    plane.stop_controllers()
    plane.api.create(namespace("shop"))
    created, git = zip(*drifted.pairs().values(), strict=True)
    drifted.apply_with_kubectl(plane, *created)
    previewed = outcomes(plane, "argocd", git)
    assert "spec is immutable" in previewed.pop("claim")[1].refusal

    accepted = [wanted for wanted in git if identity(wanted)[2] in previewed]
    drifted.apply_with_kubectl(plane, *accepted)
    for wanted in accepted:
        before, outcome = previewed[identity(wanted)[2]]
        assert changed(before, outcome.synced) == changed(before, live(plane, wanted)), identity(wanted)
    assert {name for name, (before, outcome) in previewed.items() if changed(before, outcome.synced)} == {
        "extra",
        "held",
    }

    def with_options(options):
        wanted = marked(deployment("shop", "extra"), None, {"argocd.argoproj.io/sync-options": options})
        return outcomes(plane, "argocd", [wanted])["extra"]

    plane.api.patch("Deployment", "extra", "shop", {"spec": {"minReadySeconds": 5}})
    for options, lost in (("Prune=false", False), ("ServerSideApply=true", False), ("Replace=true", True)):
        before, outcome = with_options(options)
        assert ("spec.minReadySeconds" in changed(before, outcome.synced)) == lost
    assert with_options("Force=true, Replace=true")[1].recreates


def test_the_preview_for_flux_needs_no_faros_and_knows_what_flux_sends(plane_of):
    """Each expectation is what kustomize-controller 1.8.5 did."""
    plane = plane_of("1.34.3", collector=False)
    plane.stop_controllers()
    plane.api.create(namespace("shop"))
    pairs = drifted.pairs()
    drifted.apply_with_kubectl(plane, *(created for created, _ in pairs.values()))
    git = [wanted for _, wanted in pairs.values()]
    for forgotten in (False, True):
        previewed = outcomes(plane, "flux", git)
        assert ("second sync" if forgotten else "first sync") in previewed.pop("claim")[1].refusal
        assert {
            name: set(changed(before, outcome.synced)) for name, (before, outcome) in previewed.items()
        } == {
            "plain": set(),
            "exposed": set(),
            "extra": {f"{CONTAINER}.args", f"{CONTAINER}.env[name=B].name", f"{CONTAINER}.env[name=B].value"},
            "login": {"data.extra"},
            "held": {"metadata.finalizers", "metadata.labels.by", "metadata.ownerReferences"},
        }
        for wanted in git:
            drifted.forget_managers(plane, wanted)

    def outcome_of(wanted):
        return outcomes(plane, "flux", [wanted])[identity(wanted)[2]][1]

    claim, plain = pairs["claim"][1], pairs["plain"][1]
    assert outcome_of(marked(claim, None, {f"{FLUX}/force": "Enabled"})).recreates
    assert outcome_of(marked(claim, {f"{FLUX}/ssa": "Merge"})).synced["spec"]["volumeName"] == "volume-1"
    assert outcome_of(with_container("plain", env=drifted.env("A", "A"))).faults == [
        "the repeated env name A"
    ]
    # Flux drops an unknown field of most built-in kinds, but sends a Role as it is written.
    assert outcome_of(with_spec(plain, replcas=2)).synced["spec"]["replicas"] == 1
    role = manifest("rbac.authorization.k8s.io/v1", "Role", "shop", "reader")
    plane.api.create(role)
    assert "field not declared in schema" in outcome_of(role | {"rulez": ["a"]}).refusal
    plane.api.create(marked(config_map("shop", "frozen", a="1"), None, {f"{FLUX}/reconcile": "disabled"}))
    assert outcome_of(config_map("shop", "frozen", a="2")).synced["data"] == {"a": "1"}


def test_only_a_refusal_as_immutable_makes_a_forced_sync_recreate(plane):
    forced = marked(config_map("default", "forced"), None, {f"{FLUX}/force": "enabled"})
    plane.api.create(forced)

    def outcome_after(status, message):
        with Proxy(plane) as proxy:
            proxy.before = lambda request: (
                Reply(status, {"message": message}) if request.method == "PATCH" else None
            )
            _, outcome = outcomes(plane, "flux", [forced], proxy.kubeconfig)["forced"]
        return bool(outcome.unknown), bool(outcome.refusal), outcome.recreates

    assert outcome_after(400, "admission webhook a does not support dry run") == (True, False, False)
    assert outcome_after(400, "admission webhook a denied the request: no team") == (False, True, False)
    assert outcome_after(403, "admission webhook a denied the request: b is immutable") == (False, True, True)
