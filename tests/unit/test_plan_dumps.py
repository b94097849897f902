"""`plan --from`, on dumps of the real Faros."""

import json
import shutil

import pytest
import yaml

from tests.running.commands import CAPTURES, faros_migrate
from tests.sandbox import manifests
from tests.unit.check_objects import as_list, save

MULTI = CAPTURES / "multi-namespace" / "before"
PATHS = ("cluster-scoped-only", "multi-namespace", "single-namespace")


def plan(*dumps, args=(), **options):
    sources = [word for dump in dumps for word in ("--from", dump)]
    return faros_migrate("plan", *sources, *args, "-o", "json", **options)


def items(folder):
    return [item for dump in sorted(folder.glob("*.json")) for item in json.loads(dump.read_text())["items"]]


def controller(name="faros", **options):
    body = manifests.faros(name, **options)
    body["metadata"]["uid"] = f"uid-{name}"
    return body


@pytest.mark.parametrize("path", PATHS)
def test_a_capture_plans_to_the_path_of_its_name_and_to_the_tracks_that_really_worked(path):
    made = plan(CAPTURES / path / "before").expect(0).json
    assert (made["path"], made["controllers"], made["blockers"]) == (path, [], [])
    assert "no-controller" in [notice["id"] for notice in made["warnings"]]
    real = [item for item in items(CAPTURES / path / "after") if item["kind"] == "ClusterGitTrack"]
    no_key = {"deployKey": {"secretName": "", "key": ""}}
    assert {m["metadata"]["name"]: no_key | m["spec"] for m in made["clusterGitTracks"]} == {
        track["metadata"]["name"]: track["spec"] for track in real
    }
    assert plan(CAPTURES / path / "after").expect(0).json["steps"] == []


def test_controllers_in_the_dumps_are_planned_and_checked(tmp_path):
    old = controller(
        kind="Deployment", image="mirror.example.com/faros:v0.6.1", args=["-v", "2"], sidecar=True
    )
    dump = save(tmp_path / "faros.json", old | {"apiVersion": "extensions/v1beta1"})
    made = plan(MULTI, dump).expect(0).json
    modes = ["--gittrack-mode=Enabled", "--clustergittrack-mode=ExcludeNamespaced"]
    assert [(c["kind"], c["name"], c["image"], c["args"]) for c in made["controllers"]] == [
        ("Deployment", "faros", "mirror.example.com/faros:v0.7.0", ["-v", "2", *modes])
    ]
    assert "no-controller" not in [notice["id"] for notice in made["warnings"]]

    old["spec"]["paused"] = True
    blocked = plan(MULTI, save(dump, old)).expect(1).json
    assert [notice["id"] for notice in blocked["blockers"]] == ["paused-deployment"]
    absent = plan(MULTI, dump, args=["--faros", "Deployment/a/b"]).expect(2)
    assert "there is no Deployment/a/b in the dumps" in absent.text


@pytest.mark.parametrize(
    ("folder", "lacking", "kind"),
    [
        (MULTI, "gt.json", "gittracks"),
        (MULTI, "gto.json", "gittrackobjects"),
        (MULTI, "cgto.json", "clustergittrackobjects"),
        (MULTI.parent / "after", "cgt.json", "clustergittracks"),
    ],
)
def test_dumps_that_lack_a_kind_give_no_plan(folder, lacking, kind):
    result = plan(*(dump for dump in folder.iterdir() if dump.name != lacking)).expect(2)
    assert kind in result.text.partition("Make them with")[0]
    assert result.out == ""


def test_dumps_with_nothing_of_faros_give_no_plan():
    assert "do not hold all that a plan needs" in plan(MULTI / "workloads.json").expect(2).text


def test_a_cut_off_dump_is_named(tmp_path):
    dump = shutil.copytree(MULTI, tmp_path / "dumps") / "gto.json"
    dump.write_bytes(dump.read_bytes()[:5000])
    result = plan(dump.parent, env={"COLUMNS": "1000"}).expect(2)
    assert "gto.json" in result.text and "cut off" in result.text


def test_utf_16_yaml_and_standard_input_give_the_same_plan(tmp_path):
    def planned(dump, **options):
        return plan(dump, **options).expect(0).json | {"createdAt": None}

    bodies = [*items(MULTI), controller()]
    clean = planned(save(tmp_path / "clean.json", *bodies))
    assert (clean["path"], len(clean["controllers"])) == ("multi-namespace", 1)
    windows, as_yaml = tmp_path / "windows.json", tmp_path / "dump.yaml"
    windows.write_text(json.dumps(as_list(*bodies), indent=4), encoding="utf-16", newline="\r\n")
    as_yaml.write_text(yaml.safe_dump_all(reversed(bodies)))
    assert planned(windows) == planned(as_yaml) == planned("-", stdin=windows.read_bytes()) == clean


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("GitTrack", {"repository": "r", "deployKey": "text"}),
        ("StatefulSet", {"template": {"spec": {"containers": [{"image": "faros", "args": ["-v", 2]}]}}}),
    ],
)
def test_an_object_that_was_edited_out_of_shape_is_named(tmp_path, kind, spec):
    bodies = [*items(MULTI), controller()]
    edited = next(body for body in bodies if body["kind"] == kind)
    edited["spec"] = spec
    result = plan(save(tmp_path / "dump.json", *bodies)).expect(2)
    assert f"{kind} {edited['metadata']['namespace']}/{edited['metadata']['name']}" in result.text
