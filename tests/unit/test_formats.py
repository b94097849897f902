"""What a release wrote opens, whole, in every later one. The files in tests/formats never change."""

import json
import shutil

import msgspec
import pytest

from faros_migrate.engine.state import StateDirectory
from faros_migrate.faros.backup import Backup
from faros_migrate.operations import find_operation
from faros_migrate.operations.migrate.plan import Options
from faros_migrate.owners.inventory import OwnerClaim
from faros_migrate.runs import formats, plan_file
from faros_migrate.runs.history import Histories
from faros_migrate.runs.plan_id import plan_id
from namespacecheck.errors import CannotTell
from tests.running.commands import CAPTURES, faros_migrate
from tests.situations.released import FORMAT_1

STATES = sorted(str(path.parent.relative_to(FORMAT_1)) for path in FORMAT_1.rglob("state"))


def contains(opened, written):
    """Whether nothing that was written is lost. A later release may add keys."""
    if isinstance(written, dict):
        return all(key in opened and contains(opened[key], value) for key, value in written.items())
    if isinstance(written, list):
        return len(opened) == len(written) and all(map(contains, opened, written))
    return opened == written


def as_json(record):
    return json.loads(msgspec.json.encode(record))


def test_a_plan_of_format_1_opens_whole():
    written = json.loads((FORMAT_1 / "plan.json").read_text())
    assert [written.pop(key) for key in ("formatVersion", "schemaVersion", "digest")][:2] == [1, 1]
    assert contains(as_json(plan_file.read(FORMAT_1 / "plan.json", find_operation)), written)


@pytest.mark.parametrize("fixture", STATES)
def test_each_run_of_format_1_opens_whole(fixture):
    runs = list(Histories(StateDirectory(FORMAT_1 / fixture / "state"), find_operation))
    assert len(runs) == len(list((FORMAT_1 / fixture / "state/runs").iterdir()))
    for history in runs:
        plans = sorted(history.run.folder.glob("plan*.json"), key=lambda path: len(path.name))
        assert contains(as_json(history.plan), json.loads(plans[-1].read_text()))
        backup = json.loads((history.run.folder / "backup.json").read_text())
        assert contains(as_json(history.run.load("backup", Backup)[0]), backup)


@pytest.mark.parametrize("fixture", [name for name in STATES if name != "."])
def test_status_reads_each_state_directory_of_format_1(fixture):
    status = faros_migrate("status", "-o", "json", "--state-dir", FORMAT_1 / fixture / "state").json
    expected = {"paused": "paused", "killed": "interrupted"}.get(fixture.rpartition("-")[2], "done")
    operation = "rollback" if "rolled" in fixture else "handoff" if "handoff" in fixture else "migrate"
    assert (status["state"], status["operation"]) == (expected, operation)


@pytest.mark.parametrize(
    ("capture", "released_id"),
    [
        ("cluster-scoped-only", "afee9ffe1ff9c419"),
        ("multi-namespace", "fa1f0bdec2edd050"),
        ("single-namespace", "16008e7b2faff83c"),
    ],
)
def test_a_plan_from_dumps_has_its_released_id(capture, released_id):
    assert (
        faros_migrate("plan", "--from", CAPTURES / capture / "before", "--jq", ".id").out.strip()
        == released_id
    )


def test_the_migration_adds_only_what_an_earlier_format_lacks():
    given = {"object": {"apiVersion": "v1", "kind": "Service"}, "resource": {}}
    rival = {"tool": "helm", "name": "shop/web", "removalDeletes": True}
    stored = {"rivals": [rival]}, {"owners": []}, {"owners": [], "others": []}
    handed, moved, noted = formats.current({"objects": [given | each for each in stored]})["objects"]
    claim = msgspec.convert(handed["rivals"][0], OwnerClaim)
    assert (claim.owner, claim.exists, claim.removal_deletes) == ("helm:shop/web", None, True)
    assert "kubectl" in moved["others"] and noted["others"] == []
    assert formats.current([handed, moved, noted]) == [handed, moved, noted]


def test_status_reads_a_paused_run_of_format_1(tmp_path):
    shutil.copytree(FORMAT_1 / "state", tmp_path / "faros-migration")
    status = faros_migrate("status", "-o", "json", cwd=tmp_path).expect(3).json
    assert (status["run"], status["path"], len(status["waiting"])) == (3, "multi-namespace", 3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plan_that_an_editor_saved_again_is_the_same_plan(tmp_path, encoding):
    data = json.loads((FORMAT_1 / "plan.json").read_text())
    saved = tmp_path / "plan.json"
    saved.write_text(json.dumps(data, indent=4, sort_keys=True), encoding=encoding, newline="\r\n")
    assert plan_file.read(saved, find_operation) == plan_file.read(FORMAT_1 / "plan.json", find_operation)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:500], "cut off"),
        (lambda text: "", "cut off"),
        (lambda text: "[]", "no formatVersion"),
        (lambda text: text.replace('"formatVersion": 1', '"formatVersion": 99'), "newer"),
        (lambda text: text.replace("v0.7.0", "v0.8.0"), "edited"),
    ],
)
def test_a_bad_plan_is_refused_with_its_cause(tmp_path, change, cause):
    (tmp_path / "plan.json").write_text(change((FORMAT_1 / "plan.json").read_text()))
    with pytest.raises(CannotTell, match=cause):
        plan_file.read(tmp_path / "plan.json", find_operation)


def test_a_new_field_changes_a_plan_id_only_where_it_is_set():
    class LaterOptions(Options, kw_only=True):
        later: list[str] = []

    assert plan_id(LaterOptions()) == plan_id(Options()) != plan_id(LaterOptions(later=["set"]))
