"""`preview --chart` and the saved cases, held against what the real Helm and kubectl then do."""

import json
import re

import pytest
import yaml

from tests.e2e.test_preview import database, plane  # noqa: F401
from tests.e2e.test_repeated_keys import items
from tests.running.commands import ROOT, faros_migrate
from tests.running.owner_tools import helm, marked, run_tool, write_chart
from tests.sandbox.api import wait_for
from tests.sandbox.flux.installation import URL
from tests.sandbox.manifests import config_map, deployment, secret
from tests.situations.adoptions import Site
from tests.situations.merges import programs, watched, write_files
from tests.situations.previews import by_name, happened, preview, shown, state, verdicts

CASES = ROOT / "tests" / "cases" / "charts"
RELEASE = "helm:shop/r"


@pytest.fixture
def run(plane, tmp_path):  # noqa: F811
    def run(*args, major=3, **options):
        env = programs(plane, tmp_path, major)
        return faros_migrate(*args, "--kubeconfig", plane.kubeconfig, env=env, cwd=tmp_path, **options)

    run.plane = plane
    run.chart = lambda chart, *args, **o: run(
        "preview", "--chart", chart, "--as", RELEASE, "-o", "json", *args, **o
    )
    run.helm = lambda chart, *args, **o: helm(
        plane, "upgrade", "--install", "r", chart, "-n", "shop", *args, **o
    )
    run.piped = lambda chart: preview(plane, helm(plane, "template", "r", chart).out, RELEASE, "-o", "json")
    run.kubectl = lambda *args: run_tool(
        plane.bin / "kubectl", tmp_path, *args, "--kubeconfig", plane.kubeconfig
    )
    return run


def define(run, file, version):
    run.kubectl("apply", "-f", file).expect(0)
    wait_for(lambda: run.plane.api.request_unless_missing("GET", f"/apis/{version}"), "the kind")


@pytest.mark.parametrize("major", [3, 4])
def test_a_chart_renders_as_its_upgrade_does(run, major):
    chart = CASES / "preview_install_only" / "chart"
    assert set(verdicts(by_name(run.chart(chart, major=major), 0)).values()) == {"creates"}
    run.helm(chart, major=major).expect(0)
    assert verdicts(by_name(run.chart(chart, major=major), 1), "keeps") == {
        "PersistentVolumeClaim/vault-data": "deletes"
    }
    assert "tells an install from an upgrade" in run.piped(chart).expect(2).text
    run.helm(chart, major=major).expect(0)
    assert "PersistentVolumeClaim/vault-data" not in watched(run.plane.api)


def test_a_chart_has_the_capabilities_of_the_cluster(run):
    case = CASES / "preview_capabilities"
    define(run, case / "crd.yaml", "j.lab.example/v1")
    run.helm(case / "chart").expect(0)
    entries = by_name(run.chart(case / "chart", "--fail-on", "change"), 0)
    assert verdicts(entries) == {"ConfigMap/probe": "keeps", "Probe/main": "keeps"}
    assert "asks about the cluster" in run.piped(case / "chart").text


def test_what_becomes_a_hook_is_deleted(run):
    case = CASES / "preview_becomes_hook"
    run.helm(case / "old").expect(0)
    assert verdicts(by_name(run.chart(case / "new"), 0), "keeps") == dict.fromkeys(
        ("ConfigMap/settings", "ConfigMap/seed"), "deletes"
    )


@pytest.mark.parametrize(
    ("name", "lost"), [("preview_duplicate_env", "HEAT"), ("preview_same_port_removed", '"port": 53')]
)
def test_both_items_of_a_repeated_key_go(run, name, lost):
    run.helm(CASES / name / "old").expect(0)
    (file,) = (CASES / name / "new" / "templates").iterdir()
    wanted = yaml.safe_load(file.read_text())

    def stored():
        return json.dumps(run.plane.api.get(wanted["kind"], wanted["metadata"]["name"], "shop")["spec"])

    def stored_items():
        return items({"spec": json.loads(stored())})

    changes = shown(by_name(run.chart(CASES / name / "new", "--show-values"), 0))
    assert changes.keys() == shown(by_name(run.piped(CASES / name / "new"), 0)).keys()
    assert (
        len(stored_items()) == 3
        and len({field.rpartition(".")[0] for (_, field), (_, after) in changes.items() if after is None})
        == 2
    )
    assert lost in stored()
    run.helm(CASES / name / "new").expect(0)
    assert lost not in stored() and len(stored_items()) == 1


def test_a_record_with_a_version_that_is_not_served_fails(run):
    case = CASES / "preview_unserved_api_in_record"
    define(run, case / "crd.yaml", "e.lab.example/v1beta1")
    run.helm(case / "old").expect(0)
    patch = '[{"op":"replace","path":"/spec/versions/0/served","value":false}]'
    run.kubectl("patch", "-f", case / "crd.yaml", "--type=json", "-p", patch).expect(0)
    wait_for(
        lambda: "e.lab.example/v1beta1" not in str(run.plane.api.request("GET", "/apis")), "the version to go"
    )
    for result in (run.chart(case / "new"), run.piped(case / "new")):
        assert "Helm refuses every upgrade" in by_name(result, 1)["Valve/inlet"]["failure"]
    assert "current release manifest" in run.helm(case / "new").expect(1).err


def test_values_are_helms_own_and_stay_out_of_every_report(run, tmp_path):
    kept = '{{ dig "data" "made" (randAlphaNum 8) (lookup "v1" "ConfigMap" "shop" "r") }}'
    text = (
        'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: r}\ndata: {size: "{{ .Values.size }}", made: "'
        + kept
        + '"}\n'
    )
    chart = write_chart(tmp_path / "r")
    (chart / "templates" / "all.yaml").write_text(text + "{{ with .Values.broken }}{{ fail . }}{{ end }}")
    run.helm(chart, "--set", "size=1").expect(0)
    (tmp_path / "two.yaml").write_text("size: 2")
    assert shown(by_name(run.chart(chart), 0)) == {}, "with no values an upgrade keeps the last ones"
    for flags, stdin in ((["-f", "two.yaml"], None), (["--set", "size=2"], None), (["-f", "-"], b"size: 2")):
        assert shown(by_name(run.chart(chart, *flags, stdin=stdin), 0)) == {
            ("ConfigMap/r", "data.size"): ("1", "2")
        }
    failed = run.chart(chart, "--set", "broken=lantern-quince-41").expect(2)
    assert "cannot be rendered" in failed.text and "lantern" not in failed.text

    run.plane.api.create(config_map("shop", "loose", a="1"))
    other = write_chart(tmp_path / "other", config_map("shop", "loose", a="1"))
    flags = "--chart", other, "--set", "motto=lantern-quince-41", "--set=replicas=2"
    (command,) = run("preview", *flags, "--as", "helm:shop/other", "-o", "json").expect(1).json["transfer"]
    assert "'motto=***' --set replicas=2" in command
    words = "transfer", "cm/loose", "-n", "shop", "--to", "helm:shop/other", *flags
    said = run(*words, "--dry-run").expect(0).text + run(*words, "--yes", "-o", "json").expect(3).text
    stored = "".join(file.read_text() for file in (tmp_path / "faros-migration").rglob("*.json*"))
    assert "other" in stored and "lantern" not in said + stored


def test_a_first_install_has_the_definitions_of_its_crds_folder(run):
    entries = by_name(run.chart(CASES / "storefront"), 0)
    assert set(verdicts(entries).values()) == {"creates"}
    assert any(name.startswith("CustomResourceDefinition/") for name in entries)


def test_helm_3_adopts_a_custom_resource_that_has_its_metadata_without_patching_it(run, tmp_path):
    names = {"meta.helm.sh/release-name": "r", "meta.helm.sh/release-namespace": "shop"}
    run.plane.api.create(marked(database("orders", size=1), {"app.kubernetes.io/managed-by": "Helm"}, names))
    wanted = [database("orders", size=2)]
    before, chart = state(run.plane, wanted), write_chart(tmp_path / "r", *wanted)
    entries = by_name(run.chart(chart), 0)
    assert "--take-ownership changes spec.size" in entries["Database/orders"]["caveats"][0]
    run.helm(chart).expect(0)
    assert shown(entries) == happened(before, state(run.plane, wanted)) == {}


@pytest.mark.parametrize(("size", "code"), [(261_000, 0), (263_000, 1)])
def test_kubectl_fails_on_an_object_whose_copy_is_over_256_kib(run, tmp_path, size, code):
    large = config_map("shop", "large", text="x" * (size - 6000) + "<" * 1000)
    (tmp_path / "large.json").write_text(json.dumps(large))
    assert ("256 KiB" in preview(run.plane, [large], "kubectl").expect(code).text) == bool(code)
    run.kubectl("apply", "-f", tmp_path / "large.json").expect(code)


def test_a_folder_with_a_kustomization_is_built_by_the_real_program(run, tmp_path):
    settings = {"resources": ["../base"], "namePrefix": "my-", "namespace": "shop"}
    files = {"base/kustomization.yaml": [{"resources": ["a.yaml"]}], "base/a.yaml": [config_map(None, "a")]}
    write_files(tmp_path, files | {"prod/kustomization.yaml": [settings], "prod/notes.yaml": ["no: object"]})
    assert verdicts(by_name(run("preview", "prod", "--as", "kubectl", "-o", "json"), 0)) == {
        "ConfigMap/my-a": "creates"
    }
    (tmp_path / "base" / "a.yaml").unlink()
    assert "Cannot build prod" in run("preview", "prod", "--as", "kubectl").expect(2).text


def test_a_transfer_says_that_a_selector_must_stay(run, tmp_path):
    run.plane.api.create(deployment("shop", "web"))
    other = deployment("shop", "other") | {"metadata": {"name": "web"}}
    words = (
        "transfer",
        "deploy/web",
        "-n",
        "shop",
        "--to",
        RELEASE,
        "--chart",
        write_chart(tmp_path / "r", other),
    )
    assert (
        "A selector cannot be changed. Give the manifest the live" in run(*words, "--dry-run").expect(1).text
    )


def test_an_adoption_whose_first_sync_would_lose_a_port_is_blocked(modern_cluster, flux, tmp_path):
    site, case = Site(modern_cluster, flux, tmp_path), CASES / "adopt_after_lost_port"
    site.repo.git("remote", "add", "origin", URL)
    site.home("shop")
    for version in ("old", "new"):
        site.install("shop", "r", case / version)
    flux.publish(case / "new")
    blockers = site.blockers("shop", RELEASE, "--chart-repo", flux.charts_url)
    assert "ports" in blockers["would-change"]


def test_neither_a_file_of_values_nor_a_secret_that_is_looked_up_reaches_a_report(run, tmp_path):
    run.plane.api.create(secret("default", "far", motto="walrus tango 77"))
    looked_up = '(dig "data" "motto" "" (lookup "v1" "Secret" "default" "far") | b64dec)'
    chart = write_chart(tmp_path / "r", config_map(None, "r", a="1"))
    run.helm(chart).expect(0)
    (tmp_path / "values.yaml").write_text("{pin: 'heron, violet'}")
    template = chart / "templates" / "all.yaml"
    template.write_text(f'{{{{ fail (printf "%s and %s" .Values.pin {looked_up}) }}}}')
    said = run.chart(chart, "-f", "values.yaml").expect(2).text
    template.write_text(json.dumps(config_map(None, "r", a="TEXT")).replace("TEXT", f"{{{{ {looked_up} }}}}"))
    said += run.chart(chart, "--show-values").expect(0).text
    assert "*** and ***" in said and "data.a" in said and not re.search("walrus|heron|violet", said)
