"""`owners` says that an object changes hands, and where its owners differ, only as far as a read shows it."""

import json

import pytest

from faros_migrate import api
from tests.running.commands import CAPTURES, faros_migrate
from tests.running.owner_tools import helm_record, marked, write_dump
from tests.sandbox.manifests import config_map, deployment, manifest
from tests.unit.test_owners_model import (
    RATES,
    application,
    flux_labels,
    helm_release,
    kustomization,
    stamped,
    text,
    tracked,
)

KUSTOMIZATIONS = CAPTURES / "flux" / "between-kustomizations"
APPLICATIONS = CAPTURES / "argocd" / "between-applications" / "1-both-list-them.json"
HEALS = {"syncPolicy": {"automated": {"selfHeal": True}}}


def contest_of(file, name):
    (contest,) = api.owners(file, [name]).contests
    return contest


def applied_by_flux(obj, fields):
    entry = {"manager": "kustomize-controller", "operation": "Apply", "time": "2026-01-01T00:00:00Z"}
    return marked(obj, flux_labels("apps"), managedFields=[entry | {"fieldsV1": fields}])


def test_what_two_real_kustomizations_list_keeps_changing_hands_and_the_last_writer_is_named():
    before, after = (
        contest_of(KUSTOMIZATIONS / f"{step}.json", "cm/second")
        for step in ("1-both-list-them", "2-old-drops-first-and-retakes-second")
    )
    assert before.changes_hands is after.changes_hands is True
    assert [each.last_writer.rpartition("/")[2] for each in (before, after)] == ["new", "old"]
    result = faros_migrate("owners", "--from", "1-both-list-them.json", cwd=KUSTOMIZATIONS).expect(1)
    assert result.out.startswith("2 objects with more than one owner. They keep changing hands\n")
    assert "Not known: the fields that flux-kustomization:flux-system/old would write." in result.text
    assert "flux-system/new 2 objects, removal deletes all" in result.text
    assert len(result.out.splitlines()) <= 28 and result.text.count("It wrote last.") == 1, result.out


def test_real_applications_that_do_not_heal_are_a_conflict_and_no_more():
    contest = contest_of(APPLICATIONS, "cm/first")
    assert (contest.changes_hands, contest.last_writer) == (False, "argocd:c-between-applications-new")
    assert [each.known for each in contest.writers] == ["manifest", "nothing"]


@pytest.mark.parametrize(
    ("other", "changes_hands"),
    [
        (kustomization("other", RATES), True),
        (kustomization("other", RATES, suspend=True), False),
        (application("other", RATES), False),
        # Each leaves the other's label or annotation, and their manifests may agree.
        (application("other", RATES, **HEALS), None),
    ],
)
def test_it_takes_two_that_write_by_themselves_and_a_known_difference(tmp_path, other, changes_hands):
    file = write_dump(tmp_path, kustomization("apps", RATES), other, marked(RATES, flux_labels("apps")))
    assert contest_of(file, "cm/rates").changes_hands is changes_hands


def test_an_owner_that_is_failing_or_ignores_fields_only_may_write_again(tmp_path):
    failing = kustomization("other", RATES)
    failing["status"]["conditions"] = [{"type": "Ready", "status": "False"}]
    file = write_dump(tmp_path, kustomization("apps", RATES), failing, marked(RATES, flux_labels("apps")))
    assert contest_of(file, "cm/rates").changes_hands is None
    for rules, changes_hands in (([], True), ([{"kind": "ConfigMap"}], None)):
        two = application("one", RATES, **HEALS), application("two", RATES, **HEALS, ignoreDifferences=rules)
        file = write_dump(tmp_path, *two, tracked(RATES, "one"))
        assert contest_of(file, "cm/rates").changes_hands is changes_hands


def web(replicas, cpu, **more):
    body = deployment("shop", "web", replicas=replicas)
    body["spec"]["template"]["spec"]["containers"] = [{"name": "web", "resources": {"limits": {"cpu": cpu}}}]
    body["spec"] |= more
    return body


@pytest.mark.parametrize(("drift", "changes_hands"), [("enabled", True), ("warn", False)])
def test_only_a_field_that_both_set_to_another_value_is_a_difference(tmp_path, drift, changes_hands):
    container = {'k:{"name":"web"}': {".": {}, "f:name": {}, "f:resources": {"f:limits": {"f:cpu": {}}}}}
    fields = {"f:spec": {"f:replicas": {}, "f:template": {"f:spec": {"f:containers": container}}}}
    file = write_dump(
        tmp_path,
        helm_record("shop", "web", text(web(2, 0.5, minReadySeconds=1, paused=True))),
        helm_release("web", driftDetection={"mode": drift}),
        kustomization("apps", web(3, 1)),
        applied_by_flux(web(3, "500m", minReadySeconds=9), fields),
    )
    contest = contest_of(file, "deploy/web")
    assert contest.changes_hands is changes_hands
    assert [(each.field, list(each.values.values())) for each in contest.differences] == [
        ("spec.replicas", [2, 3])
    ]
    # Standard input cannot be read again for the Deployment's fields.
    piped = faros_migrate("owners", "--from", "-", stdin=(tmp_path / "dump.json").read_bytes()).expect(1)
    assert "Not known: the fields that flux-kustomization:flux/apps would write." in piped.text


def test_a_manifest_that_kubectl_left_is_not_taken_for_argo_cds(tmp_path):
    name = "kubectl.kubernetes.io/last-applied-configuration"
    for manager, known in (("argocd-controller", "manifest"), ("kubectl-client-side-apply", "nothing")):
        fields = {"f:metadata": {"f:annotations": {f"f:{name}": {}}}}
        live = tracked(RATES, "till", {name: json.dumps(tracked(RATES, "till"))})
        live = marked(live, managedFields=[{"manager": manager, "operation": "Update", "fieldsV1": fields}])
        file = write_dump(tmp_path, helm_record("shop", "web", text(RATES)), application("till", RATES), live)
        assert {w.owner: w.known for w in contest_of(file, "cm/rates").writers}["argocd:till"] == known


@pytest.mark.parametrize("form", ["table", "json", "markdown", "html"])
def test_differing_secrets_and_settings_are_named_but_never_shown(tmp_path, form):
    def release(name, password):
        objects = (
            manifest("v1", "Secret", "shop", "login", stringData={"pin": password[-4:]}),
            config_map("shop", "rates", greeting=password),
        )
        return helm_record("shop", name, text(*objects)), objects

    (one, _), (other, objects) = release("web", "blue-tapir-7391"), release("twin", "pink-okapi-8264")
    write_dump(tmp_path, one, other, *map(stamped, objects))
    said = faros_migrate("owners", "--from", "dump.json", "--all", "-o", form, cwd=tmp_path).expect(1).text
    assert "data.pin" in said and "data.greeting" in said
    assert not [part for part in ("tapir", "okapi", "7391", "8264", "NzM5MQ", "ODI2NA") if part in said]


@pytest.mark.parametrize("fields", [{"f:data": 5}, {"f:metadata": {"f:finalizers": {"v:{": {}}}}])
def test_managed_fields_that_were_edited_in_a_dump_tell_nothing(tmp_path, fields):
    live = marked(applied_by_flux(config_map("shop", "rates", vat="1"), fields), finalizers=["a"])
    file = write_dump(tmp_path, helm_record("shop", "web", text(RATES)), kustomization("apps", RATES), live)
    assert [each.known for each in contest_of(file, "cm/rates").writers] == ["manifest", "nothing"]
