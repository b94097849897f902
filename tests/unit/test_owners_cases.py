"""`owners` on the cases rebuilt from bug reports, and on what Flux's real controllers left."""

import pytest

from faros_migrate import api
from tests.running.commands import CAPTURES
from tests.situations.owner_cases import ANSWERS, CASES, assert_right_answers, claims_in, names

FLUX = CAPTURES / "flux"


@pytest.mark.parametrize("case", ANSWERS)
def test_a_case_gets_its_right_answer(case):
    file = CASES / f"{case}.json"
    assert_right_answers(case, api.owners(file), lambda owner: api.if_removed(file, owner))


def test_a_hook_is_called_a_hook():
    (entry,) = api.owners(CASES / "helm-hook-and-crds-dir.json", ["cm/seed"]).objects
    assert [claim.role for claim in entry.claims] == ["hook"]


def by(name, deletes=True):
    return f"flux-kustomization:flux-system/{name}", deletes


def synced(case, held, before=None, syncs=2):
    states = {f"{case}/sync-{number}": held for number in range(1, syncs + 1)}
    return states | {f"{case}/before": before or {name: [] for name in held}}


def each(objects, *claims):
    return {name: list(claims) for name in objects.split()}


def maps(folder, **held):
    return {f"{folder}/ConfigMap/{name.replace('_', '-')}": claims for name, claims in held.items()}


def web(folder, *claims, more=""):
    return each(
        " ".join(f"{folder}/{name}" for name in f"Deployment/web ConfigMap/web {more}".split()), *claims
    )


BETWEEN, GUARD, ADOPTED, TARGET = (
    "between-kustomizations",
    "prune-guard",
    "helm-release-adopted",
    "helm-target-namespace",
)
OLD, NEW, KUBECTL = [by("old")], [by("new")], [("kubectl", False)]
PRUNED, GUARDED = [by(GUARD)], [by(GUARD, False)]
MANAGERS = {f"kubectl-managers/Deployment/{name}": KUBECTL for name in ("client-side", "merge", "scaled")}
MANAGERS["kubectl-managers/Deployment/other"] = []
STATES = {
    **synced(
        "atomic-fields",
        each(
            "atomic-fields/Deployment/pinned atomic-fields/Service/selector "
            "atomic-fields/Service/target-port",
            by("atomic-fields"),
        ),
    ),
    **synced("kubectl-managers", each(" ".join(MANAGERS), by("kubectl-managers")), MANAGERS),
    **synced(
        "no-managers",
        each(
            "no-managers/Deployment/web no-managers/ServiceAccount/web no-managers/ConfigMap/settings",
            by("no-managers"),
        ),
    ),
    **synced(
        "no-managers-immutable",
        {
            "no-managers-immutable/Job/migrate": [by("job")],
            "no-managers-immutable/PersistentVolumeClaim/data": [by("claim")],
        },
        syncs=3,
    ),
    **synced(
        "if-not-present",
        maps("if-not-present", plain=[by("if-not-present")], seed=[by("if-not-present", False)]),
    ),
    f"{BETWEEN}/before": maps(BETWEEN, first=OLD, second=OLD, stays=OLD),
    f"{BETWEEN}/1-both-list-them": maps(
        BETWEEN, first=[*NEW, by("old", False)], second=[*NEW, by("old", False)], stays=OLD
    ),
    f"{BETWEEN}/2-old-drops-first-and-retakes-second": maps(
        BETWEEN, first=NEW, second=[by("new", False), *OLD], stays=OLD
    ),
    f"{BETWEEN}/3-old-drops-second": maps(BETWEEN, first=NEW, stays=OLD),
    f"{BETWEEN}/4-new-recreates-second": maps(BETWEEN, first=NEW, second=NEW, stays=OLD),
    f"{GUARD}/before": maps(
        GUARD, by_kubectl=GUARDED, by_kubectl_late=PRUNED, by_operator=GUARDED, stays=PRUNED
    ),
    f"{GUARD}/1-synced-unchanged": maps(
        GUARD, by_kubectl=PRUNED, by_kubectl_late=PRUNED, by_operator=GUARDED, stays=PRUNED
    ),
    f"{GUARD}/2-late-one-annotated": maps(
        GUARD, by_kubectl=PRUNED, by_kubectl_late=GUARDED, by_operator=GUARDED, stays=PRUNED
    ),
    f"{GUARD}/3-dropped-from-git": maps(GUARD, by_kubectl_late=[], by_operator=[], stays=PRUNED),
    **synced(
        ADOPTED,
        web(ADOPTED, (f"flux-helmrelease:{ADOPTED}/web", True))
        | maps(ADOPTED, hook_pre_upgrade=[(f"flux-helmrelease:{ADOPTED}/web", False)]),
        web(ADOPTED, (f"helm:{ADOPTED}/web", True)),
    ),
    **{f"{TARGET}/sync-{n}": web(TARGET, ("flux-helmrelease:flux-system/web", True)) for n in (1, 2)},
    **synced(
        "tiller-selector",
        web("tiller-selector", ("flux-helmrelease:tiller-selector/web", True))
        | web("tiller-selector-patched", ("flux-helmrelease:tiller-selector-patched/web", True)),
    ),
}


@pytest.mark.parametrize("state", STATES)
def test_each_state_that_flux_left_gets_its_owners(state):
    inventory = api.owners(FLUX / f"{state}.json")
    found = {
        f"{entry.object.namespace}/{entry.object.kind}/{entry.object.name}": [
            (claim.owner, claim.removal_deletes) for claim in entry.claims
        ]
        for entry in inventory.objects
        if "fluxcd.io" not in entry.object.api_version and entry.object.kind != "Secret"
    }
    assert found == STATES[state]
    assert inventory.exit_code == any(len(claims) > 1 for claims in STATES[state].values())


def test_no_state_is_left_out_but_the_one_with_no_objects():
    captured = {str(file.relative_to(FLUX).with_suffix("")) for file in FLUX.glob("*/*.json")}
    assert captured - STATES.keys() == {f"{TARGET}/before"}


def test_a_failed_release_is_shown_as_stuck_and_deleting_its_helmrelease_deletes_the_workload():
    file = FLUX / "tiller-selector/sync-1.json"
    stuck = api.owners(file, only="orphaned").objects
    assert {(entry.object.namespace, entry.claims[0].state) for entry in stuck} == {
        ("tiller-selector", "failed")
    }
    assert "Deployment/web" in names(api.if_removed(file, "flux-helmrelease:tiller-selector/web").deleted)


def test_a_guard_that_kubectl_set_comes_with_a_warning_and_an_operators_does_not():
    kept = api.if_removed(FLUX / f"{GUARD}/before.json", by(GUARD)[0]).kept
    assert {each.object.name: bool(each.warning) for each in kept} == {
        "by-kubectl": True,
        "by-operator": False,
    }


def test_a_helmrelease_holds_its_records_and_its_chart():
    found = claims_in(api.owners(FLUX / f"{TARGET}/sync-1.json", owner="flux-helmrelease:flux-system/web"))
    assert {name.partition("/")[0] for name in found} == {"Deployment", "ConfigMap", "Secret", "HelmChart"}
