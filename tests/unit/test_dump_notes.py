"""`plan --from` and `owners --from` pass on what the reader of dumps has to say."""

import json

import pytest

from tests.running.commands import CAPTURES, faros_migrate
from tests.unit.check_archives import folder, tar
from tests.unit.check_objects import make

BEFORE = CAPTURES / "multi-namespace" / "before"


@pytest.fixture
def files():
    dumps = {path.name: json.loads(path.read_text()) for path in BEFORE.iterdir()}
    for dump in dumps.values():
        for item in dump["items"]:
            item["metadata"].pop("managedFields", None)
    return dumps | {"empty.log": "", "draft.yaml": make("ConfigMap", "shop/draft", metadata={"uid": None})}


@pytest.mark.parametrize("command", ["plan", "owners"])
def test_skipped_files_manifests_and_missing_managed_fields_reach_the_report(command, files, tmp_path):
    folder(tmp_path, {"dumps.tgz": tar(files)})
    for form in ("table", "json"):
        text = faros_migrate(command, "--from", "dumps.tgz", "-o", form, cwd=tmp_path).expect(0).text
        assert "Skipped dumps.tgz/empty.log" in text
        assert "ConfigMap shop/draft" in text
        assert "--show-managed-fields" in text


@pytest.mark.parametrize("command", ["plan", "owners"])
def test_a_broken_file_that_may_hold_objects_is_named_and_gives_exit_2(command, files, tmp_path):
    folder(tmp_path, files | {"more.json": '{"apiVersion": "v1", "items": ['})
    text = faros_migrate(command, "--from", ".", cwd=tmp_path).expect(2).text
    assert "more.json: It cannot be read: it is cut off" in text


def test_a_plan_is_only_warned_of_what_a_bundle_lacks_and_it_does_not_need(files, tmp_path):
    folder(tmp_path, files | {"bundle/cluster-resources/leases-errors.json": {"shop": "forbidden"}})
    warnings = faros_migrate("plan", "--from", tmp_path, "-o", "json").expect(0).json["warnings"]
    assert any(each["message"].startswith("leases.coordination.k8s.io: ") for each in warnings)
    folder(tmp_path, {"bundle/cluster-resources/statefulsets-errors.json": {"faros": "forbidden"}})
    assert "statefulsets.apps: " in faros_migrate("plan", "--from", tmp_path).expect(2).text
