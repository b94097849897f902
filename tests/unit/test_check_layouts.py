"""Support bundles, must-gather folders and Velero backups, laid out as their tools write them."""

import gzip
import json

import jsonschema
import pytest

from namespacecheck.dumps import read_dumps
from namespacecheck.errors import CannotTell
from namespacecheck.reports.report import assess
from tests.running.commands import ROOT, namespacecheck
from tests.unit.check_archives import folder, tar, typed_list
from tests.unit.check_objects import SCHEMA, make, ref

WEB = make("Deployment", "shop/web")
GONE = ref(WEB, name="gone", uid="gone")
KILN = make("Kiln", "shop/east", api_version="example.com/v1")
NAMES = {"kind": "Kiln", "plural": "kilns"}
SPEC = {"group": "example.com", "names": NAMES, "scope": "Namespaced", "version": "v1"}
CRD = make("CustomResourceDefinition", "kilns.example.com", spec=SPEC)


def kindless(obj):
    return {key: value for key, value in obj.items() if key not in ("apiVersion", "kind")}


def check(tmp_path, files, **options):
    """The same report must come of the folder and of its archive."""
    folder(tmp_path, {"packed.tar.gz": tar(files)})
    reports = [
        assess(read_dumps(source), **options).report
        for source in (tmp_path / "packed.tar.gz", folder(tmp_path / "unpacked", files))
    ]
    assert (
        len({(each.verdict, tuple(each.findings), len(each.gaps), len(each.skipped)) for each in reports})
        == 1
    )
    return reports[1]


def rules(report):
    return {finding.object.name: finding.rule for finding in report.findings}


def bundle(*children, **changes):
    resources = {
        "namespaces.json": typed_list("Namespace", make("Namespace", "shop")),
        "deployments/shop.json": typed_list("Deployment", WEB, api_version="apps/v1"),
        "configmaps/shop.json": typed_list("ConfigMap", *children),
        "pods/shop.json": typed_list("Pod"),
        "custom-resource-definitions.json": {"metadata": {"resourceVersion": "7"}, "items": [kindless(CRD)]},
        "custom-resources/kilns.example.com/shop.json": [KILN],
        "custom-resources/kilns.example.com/shop.yaml": [KILN],
    }
    files = {f"cluster-resources/{path}": each for path, each in (resources | changes).items()}
    files["cluster-info/cluster_version.json"] = {"info": {"major": "1", "minor": "27+"}, "string": "v1.27.3"}
    return {f"bundle/{path}": content for path, content in (files | BESIDE_A_BUNDLE).items()}


BESIDE_A_BUNDLE = {
    "version.yaml": {"apiVersion": "troubleshoot.sh/v1beta2", "kind": "SupportBundle", "spec": {}},
    "analysis.json": "[]",
    "helm/errors.json": ["release: not found"],
    "http.json": '{"response": {"body": "cut',
    "run/pod.json": kindless(make("Pod", "shop/run", metadata={"managedFields": [{"apiVersion": "v1"}]})),
    "secrets/shop/key.json": {"namespace": "shop", "name": "key", "secretExists": False},
    "cluster-resources/groups.json": [{"name": "apps", "versions": []}],
    "cluster-resources/auth-cani-list/shop.json": [{"verbs": ["get"]}],
    "cluster-resources/image-pull-secrets/shop/pull.json": {"registry.example.com": "robot"},
    "cluster-resources/pods/logs/shop/web/empty.log": "",
    "cluster-resources/pods/logs/shop/web/web.log": json.dumps(make("Pod", "shop/logged", GONE)),
}


def test_the_case_of_a_support_bundle_gives_its_finding_and_names_the_other_files():
    report = namespacecheck("support-bundle", "-o", "json", cwd=ROOT / "tests" / "cases").expect(1).json
    jsonschema.validate(report, SCHEMA)
    assert ([each["rule"] for each in report["findings"]], report["complete"]) == (["cross-namespace"], True)
    assert [each["file"].removeprefix("support-bundle/cluster-resources/") for each in report["skipped"]] == [
        "auth-cani-list/shop.json",
        "groups.json",
    ]


def test_a_healthy_bundle_is_clean_and_says_its_version_and_each_file_that_it_skipped(tmp_path):
    report = check(tmp_path, bundle(make("ConfigMap", "shop/child", WEB, KILN)))
    assert (report.verdict, report.scope.objects, report.collector.version) == ("valid", 5, "1.27")
    assert {each.file.partition("unpacked/bundle/")[2] for each in report.skipped} == BESIDE_A_BUNDLE.keys()
    folded, whole = (
        namespacecheck(tmp_path / "unpacked", *flags).expect(0).text for flags in ([], ["--all"])
    )
    assert "Add --all" in folded
    assert [each.file for each in report.skipped if each.file not in whole] == []


def test_a_bundle_shows_what_is_served_and_which_custom_kinds_have_no_objects(tmp_path):
    served = [{"name": "deployments", "kind": "Deployment", "namespaced": True}]
    ovens = make(
        "CustomResourceDefinition",
        "ovens.example.com",
        spec=SPEC | {"names": {"kind": "Oven", "plural": "ovens"}},
    )
    files = bundle(
        make("ConfigMap", "shop/old", ref(WEB, apiVersion="extensions/v1beta1")),
        make("ConfigMap", "shop/of-oven", ref(KILN, kind="Oven", uid="gone")),
        **{
            "resources.json": [{"groupVersion": "apps/v1", "resources": served}],
            "custom-resource-definitions.json": [CRD, ovens],
        },
    )
    assert rules(check(tmp_path / "a", files)) == {"old": "unresolvable-owner", "of-oven": "missing-owner"}
    files["bundle/cluster-resources/groups-resources-errors.json"] = ["unable to retrieve the complete list"]
    assert rules(check(tmp_path / "b", files)) == {"of-oven": "missing-owner"}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"deployments-errors.json": {"other": "deployments.apps is forbidden"}}, "not-collected"),
        ({"deployments/other.json": '{"kind": "DeploymentList", "items": [{"meta'}, "unreadable-file"),
        ({"deployments/other.json": ""}, "unreadable-file"),
    ],
)
def test_what_a_bundle_failed_to_collect_is_a_gap_for_that_kind_alone(changes, cause, tmp_path):
    children = make("ConfigMap", "shop/of-web", GONE), make("ConfigMap", "shop/of-kiln", ref(KILN, uid="old"))
    report = check(tmp_path, bundle(*children, **changes))
    assert [gap.cause for gap in report.gaps] == [cause]
    assert rules(report) == {"of-web": "unverified-owner", "of-kiln": "uid-mismatch"}


def test_a_waived_gap_passes_and_the_report_says_so(tmp_path):
    error = {"kilns.example.com": "conversion webhook for example.com/v1, Kind=Kiln failed: no service"}
    child = make("ConfigMap", "shop/child", ref(KILN, name="west", uid="west"))
    folder(tmp_path, bundle(child, **{"custom-resources/custom-resources-errors.json": error}))
    text = namespacecheck(tmp_path, "--waive-gap", "kilns").expect(2).text
    assert "--waive-gap kilns names no gap" in text
    assert "Next: kubectl get customresourcedefinition kilns.example.com" in text
    text = namespacecheck(tmp_path, "--waive-gap", "kilns.example.com").expect(0).text
    assert "1 gap was waived: kilns.example.com." in text
    assert "CLEAN" not in text


def test_a_waiver_hides_neither_a_finding_nor_an_owner_of_another_kind(tmp_path):
    def verdict(name, child):
        files = bundle(child, **{"pods-errors.json": {"shop": "forbidden"}})
        return check(tmp_path / name, files, waivers=["pods"]).verdict

    assert verdict("a", make("ConfigMap", "shop/child", GONE)) == "invalid"
    assert verdict("b", make("ConfigMap", "shop/child", make("Secret", "shop/unseen"))) == "incomplete"


def must_gather(*children):
    node, pod = make("Node", "one"), make("Pod", "shop/web-0", metadata={"resourceVersion": "9"})
    again = make("Pod", "shop/web-0", metadata={"uid": "recreated", "resourceVersion": "10"})
    files = {
        "namespaces/shop/shop.yaml": make("Namespace", "shop"),
        "namespaces/shop/apps/deployments.yaml": typed_list("Deployment", WEB, api_version="apps/v1"),
        "namespaces/shop/core/configmaps.yaml": typed_list("ConfigMap", *children),
        "namespaces/shop/core/pods.yaml": typed_list("Pod", pod),
        "namespaces/shop/pods/web-0/web-0.yaml": again,
        "namespaces/shop/pods/web-0/web/web/logs/current.log": "",
        "namespaces/shop/example.com/kilns/east.yaml": KILN,
        "namespaces/other/core/configmaps/single.yaml": make("ConfigMap", "other/single", GONE),
        "cluster-scoped-resources/core/nodes/one.yaml": node,
        "audit_logs/kube-apiserver/one-audit.log.gz": gzip.compress(b'{"kind":"Event"}\n')[:-5],
        "etcd_info/member_list.json": "",
        "network_logs/pods": "NAME   READY\nweb-0  1/1\n",
        "static-pods/etcd.yaml": make("Pod", "etcd/etcd", metadata={"uid": ""}),
        "version": "openshift/must-gather\n4.16.0\n",
    }
    top = {"timestamp": "2024-05-01 10:00:00", "event-filter.html": '<html>{"apiVersion": "v1", "uid": "x"}'}
    return {f"quay-io-image/{path}": content for path, content in files.items()} | top


def test_in_a_must_gather_an_owner_is_missing_only_from_a_list_of_its_namespace(tmp_path):
    owners = {
        "of-web": ref(WEB),
        "of-gone": GONE,
        "of-another-node": ref(make("Node", "two")),
        "of-another-kiln": ref(KILN, name="west", uid="west"),
    }
    report = check(tmp_path, must_gather(*(make("ConfigMap", f"shop/{n}", o) for n, o in owners.items())))
    unverified = dict.fromkeys(["of-another-node", "of-another-kiln", "single"], "unverified-owner")
    assert (rules(report), report.gaps) == (unverified | {"of-gone": "missing-owner"}, [])
    assert len(report.skipped) == 8
    assert "the later state counts: Pod shop/web-0" in " ".join(report.notes)


def backup(*objects):
    files = {"metadata/version": "1.1.0\n"}
    for obj in objects:
        group, metadata = obj["apiVersion"].rpartition("/")[0], obj["metadata"]
        resource = f"{obj['kind'].lower()}s" + (f".{group}" if group else "")
        scope = f"namespaces/{metadata['namespace']}" if "namespace" in metadata else "cluster"
        for version in ("", "v1-preferredversion/"):
            files[f"resources/{resource}/{version}{scope}/{metadata['name']}.json"] = obj
    return files


BACKUP = backup(
    WEB,
    make("ClusterRole", "needed"),
    make("ConfigMap", "logs/of-role.log", make("ClusterRole", "left-out")),
    make("ConfigMap", "shop/of-gone", GONE),
    make("ConfigMap", "billing/stray", WEB),
)
IN_BACKUP = {"of-role.log": "unverified-owner", "of-gone": "missing-owner", "stray": "cross-namespace"}


def test_a_velero_backup_counts_each_object_once_and_is_not_trusted_for_what_it_only_picks(tmp_path):
    report = check(tmp_path, BACKUP)
    assert (rules(report), report.scope.objects, report.gaps) == (IN_BACKUP, 5, [])


@pytest.mark.parametrize(
    ("spec", "phase", "of_gone", "gaps"),
    [
        ({}, "Completed", "missing-owner", []),
        ({"labelSelector": {"matchLabels": {"a": "b"}}}, "Completed", "unverified-owner", []),
        ({}, "PartiallyFailed", "unverified-owner", ["failed-backup"]),
    ],
)
def test_a_backups_folder_in_the_bucket_says_how_whole_it_is(spec, phase, of_gone, gaps, tmp_path):
    described = make("Backup", "velero/b", api_version="velero.io/v1", spec=spec, status={"phase": phase})
    files = {
        "b/b.tar.gz": tar(BACKUP),
        "b/velero-backup.json": described,
        "b/b-logs.gz": gzip.compress(b"level=info"),
        "b/b-podvolumebackups.json.gz": gzip.compress(b"null\n"),
        "b/b-resource-list.json.gz": gzip.compress(b'{"v1/Pod": []}'),
    }
    report = check(tmp_path, files)
    assert (rules(report), [gap.cause for gap in report.gaps]) == (IN_BACKUP | {"of-gone": of_gone}, gaps)


def test_two_backups_that_disagree_are_refused(tmp_path):
    later = backup(make("Deployment", "shop/web", metadata={"uid": "new"}))
    with pytest.raises(CannotTell, match="has another UID"):
        read_dumps(folder(tmp_path, {"a.tar.gz": tar(BACKUP), "b.tar.gz": tar(later)}))
