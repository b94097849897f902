"""The reports of `owners`: short by default, whole on request, and true to their schema."""

import json
from pathlib import Path

import jsonschema
import pytest

from faros_migrate import api
from faros_migrate.changes import removal_page
from faros_migrate.owners import inventory_page
from faros_migrate.reports.output import Output, Report
from faros_migrate.tools.registry import TOOLS
from tests.running import browser
from tests.running.commands import ROOT, faros_migrate
from tests.running.owner_tools import helm_record, marked, write_dump
from tests.sandbox.manifests import config_map, deployment, manifest, namespace, secret, service
from tests.situations.owner_cases import ANSWERS, CASES
from tests.unit.test_owners_model import child, database, flux_labels, kustomization, stamped, text

SCHEMA = json.loads((ROOT / "faros_migrate/owners/schema.json").read_text())


def team(number):
    """A namespace from Flux, and in it a release of six workloads and a certificate."""
    place, declared, made = f"team-{number:02}", [], []
    for name in (f"app-{number}-{n}" for n in range(6)):
        workload = deployment(place, name)
        replicas = child(manifest("apps/v1", "ReplicaSet", place, f"{name}-1"), workload)
        declared += [workload, service(place, name), config_map(place, name)]
        made += [replicas, child(manifest("v1", "Pod", place, f"{name}-1-a"), replicas)]
    certificate = manifest("cert-manager.io/v1", "Certificate", place, f"tls-{number}")
    made += [
        child(secret(place, f"tls-{number}"), certificate),
        marked(namespace(place), flux_labels("teams")),
    ]
    return [*declared, certificate, *made, helm_record(place, f"web-{number}", text(*declared, certificate))]


def healthy(teams):
    spaces = [namespace(f"team-{number:02}") for number in range(teams)]
    stateful, *volumes = database()
    root = kustomization("teams", kustomization("teams"), stateful, *spaces)
    applied = [marked(each, flux_labels("teams")) for each in (root, stateful)]
    return [*applied, *volumes, *(obj for number in range(teams) for obj in team(number))]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    objects = healthy(39)
    assert len(objects) > 1300
    return write_dump(tmp_path_factory.mktemp("large"), *objects), objects


@pytest.fixture
def shown(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    def show(result, output_format="table", **options):
        pages = removal_page if isinstance(result, api.Removal) else inventory_page
        Output(output_format, **options).show(Report(result, pages.page))
        return capsys.readouterr().out

    return show


def test_a_healthy_cluster_of_1300_objects_fits_60_lines_with_one_for_each_release(large):
    file, _ = large
    lines = faros_migrate("owners", "--from", "-", stdin=Path(file).read_bytes()).expect(0).out.splitlines()
    assert len(lines) <= 60 and max(map(len, lines)) <= 80
    assert sum("helm:team-" in line for line in lines) == 39


def test_many_owners_and_strays_are_folded_to_fit_too(tmp_path, shown):
    strays = [config_map("shop", f"stray-{number}") for number in range(200)]
    lines = shown(api.owners(write_dump(tmp_path, *healthy(60), *strays))).splitlines()
    assert len(lines) <= 60 and any("190 more objects (add --all)" in line for line in lines)


def test_all_and_the_json_have_every_object(large, shown):
    file, objects = large
    inventory = api.owners(file)
    entries = json.loads(shown(inventory, "json"))["objects"]
    assert sum(1 + len(entry["generated"]) for entry in entries) == len(objects)
    report = shown(inventory, unfolded=True)
    paths = ("/".join(filter(None, map(obj["metadata"].get, ("namespace", "name")))) for obj in objects)
    assert [
        path for obj, path in zip(objects, paths, strict=True) if f"{obj['kind']} {path}" not in report
    ] == []


def test_a_removal_shows_volumes_first_and_never_folds_a_workload_away(tmp_path, shown, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A long path would take lines of its own.
    settings = [config_map("vault", f"a-{number}") for number in range(50)]
    record = helm_record("shop", "web", text(namespace("vault")))
    file = write_dump(tmp_path, record, stamped(namespace("vault")), *settings, *database())
    file = Path(file).name
    report = shown(api.if_removed(file, "helm:shop/web"))
    order = [
        "Volumes that are",
        "PersistentVolume pv-1",
        "erases",
        "StatefulSet vault/db",
        "Namespace vault  ",
    ]
    order += ["48 more objects"]
    assert sorted(order, key=report.index) == order and len(report.splitlines()) <= 22
    whole = shown(api.if_removed(file, "helm:shop/web"), unfolded=True)
    order = [
        "─ Namespace vault",
        "─ PersistentVolumeClaim",
        "─ PersistentVolume pv-1",
        "─ StatefulSet vault/db",
    ]
    assert sorted(order, key=whole.index) == order


def test_the_filters_narrow_the_report(large):
    file, _ = large
    asked = ("owners", "--from", file, "--jq", '[.objects[].object.namespace] | unique | join(" ")')
    assert faros_migrate(*asked, "-n", "team-01", "-n", "team-02").expect(0).out == "team-01 team-02\n"
    assert {entry.object.namespace for entry in api.owners(file, owner="helm:team-03/web-3").objects} == {
        "team-03"
    }
    assert api.owners(file, only="unmanaged").objects == []
    for spelling in (
        "deploy/app-1-0",
        "deployments.v1.apps/app-1-0",
        "Deployment.apps/app-1-0",
        "po/app-1-0-1-a",
    ):
        (entry,) = api.owners(file, [spelling], namespaces=["team-01"]).objects
        assert str(entry.object) == "Deployment team-01/app-1-0"


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda file: api.owners(file, ["gateway"]), "Write KIND/NAME"),
        (lambda file: api.owners(file, ["helm:h5/pier"]), "--owner helm:h5/pier"),
        (
            lambda file: api.owners(file, ["cm/ledger"], namespaces=["other"]),
            "No cm/ledger was found in namespace",
        ),
        (lambda file: api.if_removed(file, "helm:h5/pier/x"), "written like helm:shop/web"),
        (lambda file: api.if_removed(file, "helm3:h5/pier"), "Write TOOL:NAME"),
        (lambda file: api.if_removed(file, "helm:h5/peir"), "Did you mean helm:h5/pier"),
    ],
)
def test_a_wrong_name_is_refused_with_the_right_form(ask, message):
    with pytest.raises(api.CannotTell) as refusal:
        ask(CASES / "helm-unknown-policy.json")
    assert message in " ".join([str(refusal.value), *getattr(refusal.value, "__notes__", ())])


def test_both_documents_fit_the_schema_and_it_names_every_key(shown):
    strict = json.loads(json.dumps(SCHEMA))
    for definition in strict["$defs"].values():
        definition["additionalProperties"] = False
    for case, answers in ANSWERS.items():
        file, owner = CASES / f"{case}.json", next(iter(answers.values()))[0][0]
        name = next(iter(answers))
        for result in (
            api.owners(file),
            api.owners(file, [name]),
            *(api.if_removed(file, each) for each in (owner, name)),
        ):
            jsonschema.Draft202012Validator(strict).validate(json.loads(shown(result, "json")))
    assert SCHEMA["$defs"]["claim"]["properties"]["tool"]["enum"] == list(TOOLS)


def test_the_html_groups_folds_and_filters_in_one_file(tmp_path, shown):
    hostile = config_map("<select><script>", "<img src=x>")
    file = tmp_path / "owners.html"
    file.write_text(shown(api.owners(write_dump(tmp_path, *healthy(3), hostile)), "html"))
    with browser.for_tests() as chromium, browser.opened(chromium, file) as page:

        def visible(words):
            return page.get_by_text(words, exact=True).first.is_visible()

        assert page.locator("script, img").count() == 0 and visible("ConfigMap <select><script>/<img src=x>")
        assert visible("helm:team-01/web-1") and not visible("Service team-01/app-1-0")
        page.get_by_text("helm:team-01/web-1").first.click()
        assert visible("Service team-01/app-1-0")
        page.get_by_role("combobox", name="Namespace", exact=True).select_option("team-02")
        page.get_by_role("combobox", name="Kind", exact=True).select_option("Service")
        assert visible("Service team-02/app-2-0")
        assert not visible("Deployment team-02/app-2-0") and not visible("helm:team-01/web-1")
        page.get_by_role("button", name="Show all").click()
        assert visible("helm:team-01/web-1")
