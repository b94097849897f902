"""The same faults, found in a real cluster and in what kubectl dumps of it."""

from tests.e2e.check_cluster import config_map, create, report, rules_by_name, run
from tests.running.commands import namespacecheck
from tests.sandbox import crds, manifests
from tests.sandbox.api import ApiError, wait_for
from tests.unit.check_archives import folder, tar
from tests.unit.check_objects import ref

ALL = "--all-resources"


def define(plane, kind, *, other_is_served):
    crd = crds.crd(kind, plane.version, "example.com/v1")
    stored = crd["spec"]["versions"][0]
    crd["spec"]["versions"].append(stored | {"name": "v2", "served": other_is_served, "storage": False})
    plane.api.create(crd)

    def is_served():
        found = plane.api.request_unless_missing("GET", "/apis/example.com/v1") or {"resources": []}
        return any(each["kind"] == kind for each in found["resources"])

    wait_for(is_served, "the CRD")
    plane.api.forget_discovery()
    return create(plane, manifests.manifest("example.com/v1", kind, "default", "east"))


def fails(plane, path):
    try:
        plane.api.request("GET", path)
    except ApiError as error:
        return error.status >= 500


def test_a_cluster_its_dump_and_its_bundle_give_the_same_findings_and_signs(plane_of, tmp_path):
    def dumped(code):
        kinds = "kilns,configmaps,events,customresourcedefinitions"
        dump = plane.kubectl("get", kinds, "--all-namespaces", "-o", "yaml")
        return namespacecheck("-", "-o", "json", stdin=dump.encode()).expect(code).json

    plane = plane_of("1.34.3", collector=False)
    kiln = define(plane, "Kiln", other_is_served=False)
    config_map(plane, "default/child", ref(kiln, apiVersion="example.com/v2"))
    config_map(plane, "kube-public/copy", kiln)
    config_map(plane, "kube-public/other")
    paths = {
        "configmaps/default": "/api/v1/namespaces/default/configmaps",
        "configmaps/kube-public": "/api/v1/namespaces/kube-public/configmaps",
        "custom-resource-definitions": "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
        "custom-resources/kilns.example.com/default": "/apis/example.com/v1/kilns",
    }
    files = {f"cluster-resources/{name}.json": plane.api.request("GET", path) for name, path in paths.items()}
    folder(tmp_path, {"bundle.tar.gz": tar(files | {"all-logs/web.log": ""})})
    bundled = namespacecheck(tmp_path / "bundle.tar.gz", "-o", "json").expect(1).json
    live = report(plane, ALL, code=1)
    assert rules_by_name(live) == {"child": ["unresolvable-owner"], "copy": ["cross-namespace"]}
    assert live["findings"] == dumped(1)["findings"] == bundled["findings"]

    plane.api.delete("ConfigMap", "child", "default")
    plane.start_controllers()
    wait_for(lambda: not plane.api.get("ConfigMap", "copy", "kube-public"), "the collector")
    wait_for(lambda: plane.api.list("Event", "kube-public"), "its event")
    live, saved = report(plane, ALL, code=1), dumped(1)
    assert (live["verdict"], saved["verdict"]) == ("losing-objects", "losing-objects")
    assert live["signs"] == saved["signs"]
    assert [sign["object"]["name"] for sign in live["signs"]] == ["copy"]


def test_each_gap_gets_the_advice_for_its_cause_and_can_be_waived(plane_of):
    plane = plane_of("1.34.3", collector=False)
    define(plane, "Oven", other_is_served=True)
    service = {"namespace": "default", "name": "absent"}
    webhook = {"conversionReviewVersions": ["v1"], "clientConfig": {"service": service}}
    spec = {"group": "metrics.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    metrics = "v1.metrics.example.com"
    api_service = manifests.manifest("apiregistration.k8s.io/v1", "APIService", None, metrics)
    crd = ("CustomResourceDefinition", "ovens.example.com", None)
    try:
        plane.api.patch(*crd, {"spec": {"conversion": {"strategy": "Webhook", "webhook": webhook}}})
        create(plane, api_service | {"spec": spec | {"service": service}})
        wait_for(lambda: fails(plane, "/apis/example.com/v2/ovens?limit=500"), "the conversion to fail")
        wait_for(lambda: fails(plane, "/apis/metrics.example.com/v1"), "the APIService to be down")

        text = run(plane, ALL, "--waive-gap", "metrics.example.com").expect(2).text
        assert "Repair the conversion webhook" in text
        assert text.endswith(
            "get customresourcedefinition ovens.example.com -o 'jsonpath={.spec.conversion}'"
        )
        document = report(plane, ALL, "--waive-gap", metrics, "--waive-gap", "ovens.example.com", code=0)
        assert (document["verdict"], document["complete"]) == ("valid", False)
        assert {gap["resource"]: (gap["cause"], gap["waived"]) for gap in document["gaps"]} == {
            "metrics.example.com/v1": ("api-down", True),
            "ovens.example.com": ("conversion-webhook", True),
        }
    finally:
        plane.api.patch(*crd, {"spec": {"conversion": {"strategy": "None", "webhook": None}}})
