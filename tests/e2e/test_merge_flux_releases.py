"""`preview --checkout` of pull requests that reach a HelmRelease: what its upgrade renders and does."""

from tests.sandbox import crds
from tests.sandbox.api import wait_for
from tests.sandbox.manifests import config_map, secret
from tests.situations import flux_merges
from tests.situations.flux_merges import APPS, CLAIM, merged
from tests.situations.merges import (
    ROOT,
    PullRequest,
    chart_files,
    forecast,
    happened,
    helm_release,
    states,
    sync_flux,
    watched,
    write_files,
)
from tests.situations.previews import by_name, shown, verdicts

start = flux_merges.start


def test_values_from_objects_and_post_renderers_give_what_the_controller_applies(flux, start, tmp_path):
    write_files(tmp_path, chart_files("one") | chart_files("two", "1.1.0"))
    flux.add_helm_repository("shop", "charts", tmp_path / "one", tmp_path / "two")
    flux.api.create(secret("shop", "size", n="12345678"))
    source = {"kind": "HelmRepository", "name": "charts"}
    generated = {"name": "values", "namespace": "shop", "files": ["values.yaml"]}
    fields = [{"kind": "HelmRelease", "path": "spec/valuesFrom/name"}]
    references = [{"kind": "ConfigMap", "name": "values"}]
    request = start(
        {
            "apps/kustomization.yaml": [
                {
                    "resources": ["web.yaml"],
                    "configMapGenerator": [generated],
                    "configurations": ["names.yaml"],
                }
            ],
            "apps/names.yaml": [
                {"nameReference": [{"kind": "ConfigMap", "version": "v1", "fieldSpecs": fields}]}
            ],
            "apps/values.yaml": [{"size": 2}],
            "apps/web.yaml": [helm_release("web", "store", source, "1.0.0", valuesFrom=references)],
        }
    )
    references.append({"kind": "Secret", "name": "size", "valuesKey": "n", "targetPath": "size"})
    patch = {"target": {"kind": "ConfigMap"}, "patch": '[{"op": "add", "path": "/data/more", "value": "3"}]'}
    steps = [{"kustomize": {"patches": [patch]}}]
    release = helm_release("web", "store", source, "1.x", valuesFrom=references, postRenderers=steps)
    request.write_all({"apps/values.yaml": [{"redis": {"enabled": False}}], "apps/web.yaml": [release]})
    entries = by_name(result := request.preview("--show-values"), 1)
    assert result.json["complete"] and "12345678" not in result.text
    assert shown(entries)["ConfigMap/web-settings", "data.more"] == (None, "3")
    merged(flux, request, entries)
    assert watched(flux.api)["ConfigMap/web-settings"]["data"]["more"] == "3"
    if flux.is_real:  # The stand-in passes the number through a file, which gives it an exponent.
        request.write("apps/web.yaml", release | {"spec": release["spec"] | {"values": {"unused": 1}}})
        entries = by_name(request.preview(), 0)
        assert forecast(entries) == (set(), set(), set())
        assert "ConfigMap/web-settings" in entries


def test_a_chart_in_git_counts_only_with_a_new_version_and_base_renders_no_other_owner(flux, start):
    request = start()
    request.remove("charts/store/templates/data.yaml")
    result = request.preview().expect(0)
    assert "only once its version changes" in result.json["notes"][0] and not result.json["objects"]
    request.write_all(
        {path: text for path, text in chart_files("charts/store", "1.1.0").items() if "Chart" in path}
    )
    entries = by_name(result := request.preview("-v"), 1)
    assert "rendered 1 of 4 owners" in result.err and verdicts(entries, "keeps") == {
        f"{CLAIM}/web-data": "deletes"
    }
    merged(flux, request, entries, lambda: flux.sync("HelmRelease", "shop", "web"))


def test_a_forced_upgrade_replaces_objects_whole(flux, start):
    actions = {"disableWait": True, "force": True}
    options = {"install": {"disableWait": True, "serverSideApply": False}, "upgrade": actions}
    chart = chart_files("charts/store") | {"charts/store/templates/data.yaml": ["# None.\n"]}
    values = {"redis": {"enabled": False}}
    request = start(chart | {"apps/web.yaml": [helm_release("web", values=values, **options)]})
    flux.api.patch("ConfigMap", "web-settings", "shop", {"data": {"extra": "5"}})
    request.write("apps/web.yaml", helm_release("web", values=values | {"size": 2}, **options))
    changes = shown(by_name(request.preview(), 0))
    assert changes["ConfigMap/web-settings", "data.extra"] == ("5", None)
    if flux.is_real:  # The stand-in knows no force.
        request.merge()
        sync_flux(flux)
        assert watched(flux.api)["ConfigMap/web-settings"]["data"] == {"size": "2"}


def test_turning_drift_correction_on_resets_what_its_rules_do_not_cover(flux, start):
    request = start()
    flux.api.patch("ConfigMap", "web-settings", "shop", {"data": {"size": "9"}})
    request.write("apps/web.yaml", helm_release("web", timeout="2m"))
    assert states(request.preview().expect(0)) == {APPS: "changed"}
    rules = [{"paths": ["/data"], "target": {"kind": "Config.*"}}]
    request.write("apps/web.yaml", helm_release("web", driftDetection={"mode": "enabled", "ignore": rules}))
    assert by_name(request.preview(), 0)["ConfigMap/web-settings"]["ignored"][0]["field"] == "data.size"
    request.write("apps/web.yaml", helm_release("web", driftDetection={"mode": "enabled"}))
    entries = by_name(request.preview(), 0)
    assert forecast(entries) == (set(), set(), {"ConfigMap/web-settings"})
    if flux.is_real:  # The stand-in detects no drift.
        merged(flux, request, entries)


def test_a_failed_upgrade_whose_remediation_is_an_uninstall_deletes_the_claims(flux, start):
    upgrade = {"disableWait": True, "remediation": {"retries": 1, "strategy": "uninstall"}}
    fixed = '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "fixed"}, "immutable": true, '
    files = {"charts/store/templates/fixed.yaml": [fixed + '"data": {"a": "{{ .Values.size }}"}}']}
    request = start(files | {"apps/web.yaml": [helm_release("web", upgrade=upgrade)]})
    request.write("apps/web.yaml", helm_release("web", upgrade=upgrade, values={"size": 2}))
    assert (
        "uninstalls its release if" in request.preview("--verdicts-only").expect(2).json["gaps"][0]["reason"]
    )
    entries = by_name(request.preview(), 1)
    assert entries[f"{CLAIM}/web-data"]["losesData"] and entries["ConfigMap/fixed"]["failure"]
    if flux.is_real:
        before = watched(flux.api)
        request.merge()
        flux.sync("Kustomization", *ROOT)
        wait_for(lambda: happened(before, watched(flux.api))[0] == forecast(entries)[0], "the uninstall", 90)


def test_an_upgrade_with_a_chart_that_flux_holds_back_is_a_gap(flux, start, tmp_path):
    start()
    flux.repo.write("charts/store/templates/more.yaml", config_map(None, "more"))
    request = PullRequest(flux.repo, flux.plane, tmp_path)
    request.write("apps/web.yaml", helm_release("web", values={"size": 2}))
    assert "only once its version changes" in request.preview().expect(2).json["gaps"][0]["reason"]


def test_definitions_that_an_upgrade_replaces_are_compared(flux, start):
    definition, upgrade = (
        crds.crd("Coupon", "1.34.3", "example.com/v1"),
        {"disableWait": True, "crds": "CreateReplace"},
    )
    request = start(
        {
            "charts/store/crds/coupon.yaml": [definition],
            "apps/web.yaml": [helm_release("web", upgrade=upgrade)],
        }
    )
    definition["spec"]["names"]["shortNames"] = ["cpn"]
    request.write_all(chart_files("charts/store", "1.1.0") | {"charts/store/crds/coupon.yaml": [definition]})
    entries = by_name(request.preview("--fail-on", "change"), 1)
    assert [field for _, field in shown(entries)] == ["spec.names.shortNames"]
