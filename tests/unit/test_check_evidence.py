"""What a dump shows besides owner references, and what it is said to lack."""

import json

import jsonschema

from namespacecheck.dumps import read_dumps
from namespacecheck.reports.report import assess
from tests.running.commands import ROOT, namespacecheck
from tests.unit.check_objects import SCHEMA, make, ref, save

CASES = ROOT / "tests" / "cases"
KILN, OTHER, EVENT = json.loads((CASES / "gc-already-deleted-event.json").read_text())["items"]


def report_of(tmp_path, *objects):
    return assess(read_dumps(save(tmp_path / "dump.json", *objects))).report


def test_a_version_that_the_dumped_crd_does_not_serve_is_unresolvable():
    report = namespacecheck(CASES / "gc-unserved-version.json", "-o", "json").expect(1).json
    assert [each["rule"] for each in report["findings"]] == ["unresolvable-owner"]
    assert report["collector"]["deleted"] == report["collector"]["atRisk"] == []


def test_a_version_that_the_dumped_crd_serves_makes_a_loss_certain_and_a_manifest_of_it_does_not(tmp_path):
    kiln, child, crd = json.loads((CASES / "gc-unserved-version.json").read_text())["items"]
    crd["spec"]["versions"][1]["served"] = True
    child["metadata"]["ownerReferences"][0]["uid"] = "earlier"
    assert [each.name for each in report_of(tmp_path, kiln, child, crd).collector.deleted] == ["child"]
    crd["metadata"] = {"name": crd["metadata"]["name"]}
    assert [each.name for each in report_of(tmp_path, crd, kiln, child).collector.at_risk] == ["child"]


def test_the_collectors_event_in_a_dump_shows_that_objects_are_being_lost():
    report = namespacecheck(CASES / "gc-already-deleted-event.json", "-o", "json").expect(1).json
    jsonschema.validate(report, SCHEMA)
    assert report["verdict"] == "losing-objects"
    assert [sign["object"]["name"] for sign in report["signs"]] == ["copy"]


def test_an_event_counts_under_either_group_and_without_its_owner_but_not_once_the_object_is_back(tmp_path):
    newer = {"regarding": EVENT["involvedObject"], "note": EVENT["message"], "reason": EVENT["reason"]}
    newer = make("Event", "g3b/event", api_version="events.k8s.io/v1", **newer)
    assert report_of(tmp_path, KILN, OTHER, newer).verdict == "losing-objects"
    assert report_of(tmp_path, OTHER, EVENT).verdict == "losing-objects"
    assert report_of(tmp_path, KILN, make("ConfigMap", "g3b/copy"), EVENT).verdict == "valid"


def test_an_event_about_a_kind_that_was_not_dumped_asks_for_that_kind(tmp_path):
    out = namespacecheck(save(tmp_path / "dump.json", KILN, EVENT)).expect(2).out
    assert out.splitlines()[-1].startswith("Next: kubectl get configmap --all-namespaces")


def test_a_manifest_is_named_and_is_not_taken_for_an_owner_with_another_uid(tmp_path):
    owner = make("ConfigMap", "a/owner", metadata={"uid": None})
    status = make("ComponentStatus", "etcd-0", metadata={"uid": None})
    report = report_of(tmp_path, owner, status, make("ConfigMap", "a/child", ref(owner, uid="live")))
    assert [finding.rule for finding in report.findings] == ["unverified-owner"]
    assert "it is a manifest and not what the cluster holds: ConfigMap a/owner." in " ".join(report.notes)


def test_the_files_that_lack_managed_fields_are_named(tmp_path):
    def note(*paths):
        return "".join(note for note in read_dumps(paths).notes if "managedFields" in note)

    full, bare = save(tmp_path / "full", OTHER, EVENT), save(tmp_path / "bare", KILN)
    assert note(full) == ""
    assert note(bare).startswith("The dumps have no managedFields")
    assert note(full, bare).startswith(f"The objects in {bare} have no managedFields")
