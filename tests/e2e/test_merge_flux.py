"""`preview --checkout` of pull requests to a Flux repository, held against what the controllers then do."""

from contextlib import closing

import pytest
import yaml

from tests.running import pseudo_terminal
from tests.running.commands import ROOT as PROJECT
from tests.sandbox import crds
from tests.sandbox.api import wait_for
from tests.sandbox.flux.installation import URL
from tests.sandbox.flux.programs import install_crds
from tests.sandbox.manifests import cluster_role_binding, config_map, manifest, namespace, secret
from tests.sandbox.registry import Registry
from tests.situations.losses import deleting_controllers
from tests.situations.merges import (
    GIT,
    ROOT,
    PullRequest,
    chart_files,
    claim,
    flux_object,
    forecast,
    happened,
    helm_release,
    kustomization,
    programs,
    states,
    sync_flux,
    watched,
    write_files,
)
from tests.situations.previews import by_name, shown, verdicts

APPS, DATA, TOP = (f"flux-kustomization:flux-system/{name}" for name in ("apps", "data", "root"))
WEB = "flux-helmrelease:shop/web"
CLAIM = "PersistentVolumeClaim"
VARIABLES = {"substitute": {"TIER": "gold"}}


@pytest.fixture
def start(flux, tmp_path):
    """start(files): syncs a release and a folder with a claim, and returns a pull request."""

    def start(files=None):
        flux.api.ensure(namespace("shop"))
        usual = {
            "cluster/apps.yaml": [kustomization("apps", "./apps")],
            "cluster/data.yaml": [kustomization("data", "./data", postBuild=VARIABLES)],
            "apps/web.yaml": [helm_release("web")],
            "data/claim.yaml": [claim("shop", "ledger-${TIER}")],
            "data/notes.yaml": [config_map("shop", "notes", a="1")],
        }
        flux.repo.write_all(usual | chart_files("charts/store") | (files or {}))
        flux.add_kustomization(*ROOT, "./cluster")
        sync_flux(flux)
        return PullRequest(flux.repo, flux.plane, tmp_path)

    with deleting_controllers(flux.plane):
        yield start


def merged(flux, request, entries, then=lambda: None):
    """Merges, and waits until the cluster is as forecast."""
    before = watched(flux.api)
    request.merge()
    sync_flux(flux)
    then()
    try:
        wait_for(lambda: happened(before, watched(flux.api)) == forecast(entries), "the forecast")
    except TimeoutError:
        assert happened(before, watched(flux.api)) == forecast(entries)


def test_a_new_release_name_deletes_the_claims(flux, start):
    request = start()
    untouched = request.preview(base=None).expect(0)
    assert states(untouched) == {} and len(untouched.json["owners"]) == 4
    request.write("apps/web.yaml", helm_release("web", releaseName="store"))
    entries = by_name(result := request.preview(), 1)
    assert result.json["complete"] and states(result) == {APPS: "changed", WEB: "changed"}
    lost = {name for name, entry in entries.items() if entry["failsOn"]}
    assert lost == {f"{CLAIM}/web-data", f"{CLAIM}/web-redis"}
    assert entries[f"{CLAIM}/web-data"]["owner"] == WEB
    assert forecast(by_name(request.preview(base=None, major=4), 1)) == forecast(entries)
    comment = request.preview(output="markdown").expect(1).out
    assert comment.startswith("# ❌ Merging would delete 2 objects with data\n")
    merged(flux, request, entries)


def test_a_value_that_drops_a_subchart_deletes_its_claim(flux, start):
    request = start()
    request.write("apps/web.yaml", helm_release("web", values={"redis": {"enabled": False}, "size": 2}))
    entries = by_name(request.preview(), 1)
    assert forecast(entries) == ({f"{CLAIM}/web-redis"}, set(), {"ConfigMap/web-settings"})
    request.preview("--allow-deletion", "pvc/web-redis").expect(0)
    own = by_name(result := request.preview("--as", WEB), 1)
    assert states(result) == {WEB: "changed"} and {each["owner"] for each in own.values()} == {WEB}
    merged(flux, request, entries)


def test_a_new_release_takes_what_another_holds(flux, start):
    request = start()
    request.write("apps/twin.yaml", helm_release("twin", values={"prefix": "web", "size": 7}))
    entries = by_name(result := request.preview(), 1)
    assert states(result) == {APPS: "changed", "flux-helmrelease:shop/twin": "new"}
    assert verdicts(entries, "creates", "keeps") == {"ConfigMap/web-settings": "takes"}
    assert entries["ConfigMap/web-settings"]["takenFrom"] == [WEB]
    merged(flux, request, entries)
    taken = watched(flux.api)["ConfigMap/web-settings"]["metadata"]
    assert taken["annotations"]["meta.helm.sh/release-name"] == "twin"


def test_a_variable_renames_a_claim(flux, start):
    from_a_map = {"substituteFrom": [{"kind": "ConfigMap", "name": "tiers"}]}
    request = start(
        {
            "cluster/data.yaml": [kustomization("data", "./data", postBuild=from_a_map)],
            "cluster/a-tiers.yaml": [config_map("flux-system", "tiers", TIER="gold")],
        }
    )
    request.write("cluster/a-tiers.yaml", config_map("flux-system", "tiers", TIER="silver"))
    entries = by_name(result := request.preview(), 1)
    assert states(result) == {TOP: "changed", DATA: "changed"}
    assert forecast(entries) == ({f"{CLAIM}/ledger-gold"}, {f"{CLAIM}/ledger-silver"}, set())
    merged(flux, request, entries, lambda: flux.sync("Kustomization", "flux-system", "data"))


def test_a_renamed_kustomization_recreates_its_claim(flux, start):
    request = start()
    # Suspended, so that the controllers take the worse order.
    request.write("cluster/data.yaml", kustomization("books", "./data", postBuild=VARIABLES, suspend=True))
    entries = by_name(result := request.preview(), 1)
    books = DATA.replace("data", "books")
    assert states(result) == {TOP: "changed", DATA: "removed", books: "new"}
    assert entries[f"{CLAIM}/ledger-gold"]["movesTo"] == books
    assert f"--to {books} --checkout" in result.json["transfer"][0]

    def resume():
        wait_for(lambda: not flux.api.get(CLAIM, "ledger-gold", "shop"), "the claim to go")
        flux.update("Kustomization", "flux-system", "books", suspend=False)

    merged(flux, request, entries, resume)
    assert f"{CLAIM}/ledger-gold" in watched(flux.api)


def test_pruning_that_the_same_merge_turns_off_may_still_prune(flux, start):
    request = start()
    request.remove("data/claim.yaml")
    request.write("cluster/data.yaml", kustomization("data", "./data", postBuild=VARIABLES, prune=False))
    entries = by_name(request.preview(), 1)
    assert "before it has all of its new declaration" in entries[f"{CLAIM}/ledger-gold"]["cause"]
    flux.update("Kustomization", *ROOT, suspend=True)
    merged(flux, request, entries)


def test_a_moved_release_is_uninstalled_unless_its_old_parent_keeps_it(start):
    request = start({"apps/stay.yaml": [config_map("shop", "stay")]})
    request.move("apps/web.yaml", "data/web.yaml")
    entries = by_name(request.preview(), 1)
    assert entries["HelmRelease/web"]["movesTo"] == DATA and entries[f"{CLAIM}/web-data"]["losesData"]

    keep = {
        "name": "web",
        "namespace": "shop",
        "annotations": {"kustomize.toolkit.fluxcd.io/prune": "disabled"},
    }
    request.plane.api.patch("HelmRelease", "web", "shop", {"metadata": keep})
    assert verdicts(by_name(request.preview(), 1), "keeps") == {"HelmRelease/web": "takes"}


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
    entries = by_name(result := request.preview(), 1)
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


def test_what_cannot_be_rendered_is_a_named_gap(flux, start):
    request = start()
    flux.api.create(secret("shop", "private", **{"values.yaml": "{motto: 'a lantern, \"quince\"'}"}))
    references = [{"kind": "Secret", "name": "private"}]
    failing = chart_files("charts/other") | {"charts/other/templates/x.yaml": ["{{ fail .Values.motto }}"]}
    packed = manifest(
        "source.toolkit.fluxcd.io/v1",
        "OCIRepository",
        "flux-system",
        "packed",
        spec={"interval": "1h", "url": "oci://127.0.0.1:1/packed"},
    )
    more = [kustomization("packed", ".", sourceRef={"kind": "OCIRepository", "name": "packed"}), packed]
    request.write_all(
        failing
        | {
            "data/broken.yaml": ["kind: [\n"],
            "apps/other.yaml": [helm_release("other", "./charts/other", valuesFrom=references)],
            "cluster/more.yaml": [*more, kustomization("nowhere", "./nowhere")],
        }
    )
    result = request.preview().expect(2)
    gaps = {gap["resource"].rpartition("/")[2]: gap["reason"] for gap in result.json["gaps"]}
    assert (
        gaps.keys() == {"data", "other", "packed", "nowhere"}
        and "lantern" not in result.text
        and "quince" not in result.text
    )
    assert "broken.yaml" in gaps["data"] and "no folder ./nowhere" in gaps["nowhere"]
    assert states(result)[DATA] == "unknown"

    flux.repo.write("data/later.yaml", config_map("shop", "later"))
    request.git("fetch", "--quiet", flux.repo.path, "master:refs/remotes/origin/master")
    assert "may lack some of its commits" in request.preview().text
    (request.path / ".git" / "shallow").write_bytes(request.git("rev-parse", "HEAD"))
    assert "may lack some of its commits" in request.preview().text
    (request.path / ".git" / "shallow").unlink()
    request.git("remote", "set-url", "origin", "https://git.example.com/other.git")
    assert "was taken for this repository" in request.preview().json["notes"][0]
    request.git("checkout", "--quiet", "--orphan", "alone")
    request.commit("Share no history")
    assert "No owner in this cluster follows" in request.preview(base=None).expect(2).text


def test_the_read_only_role_gives_the_verdicts(flux, start):
    request = start()
    role, _ = yaml.safe_load_all((PROJECT / "rbac/faros-migrate-preview.yaml").read_text())
    flux.api.create(role)
    flux.api.create(cluster_role_binding("ci", role["metadata"]["name"], {"kind": "User", "name": "limited"}))
    kubeconfig = flux.plane.kubeconfig_for("limited")
    request.write("apps/web.yaml", helm_release("web", values={"size": 2}))
    request.write("apps/twin.yaml", helm_release("twin"))
    for major in (3, 4):
        result = request.preview(
            "--verdicts-only", kubeconfig=kubeconfig, major=major, output="table"
        ).expect(0)
        assert "No field was compared" in result.text and "no field would change" not in result.text
    request.write("apps/web.yaml", helm_release("web", values={"redis": {"enabled": False}}))
    entries = by_name(result := request.preview("--verdicts-only", kubeconfig=kubeconfig), 1)
    assert result.json["complete"] and not request.preview(kubeconfig=kubeconfig).json["complete"]
    assert verdicts(entries) == verdicts(by_name(request.preview(), 1))

    forced = kustomization("data", "./data", postBuild=VARIABLES, force=True)
    larger = claim("shop", "ledger-gold") | {
        "spec": claim("", "")["spec"] | {"accessModes": ["ReadWriteMany"]}
    }
    request.write_all({"cluster/data.yaml": [forced], "data/claim.yaml": [larger]})
    (gap,) = request.preview("--verdicts-only", "--allow-deletion", "pvc/web-redis").expect(2).json["gaps"]
    assert "ledger-gold" in gap["resource"]
    assert by_name(request.preview(), 1)[f"{CLAIM}/ledger-gold"]["losesData"]


def encrypted(body, text):
    cipher = f"ENC[AES256_GCM,data:{text},iv:AAAA,tag:AAAA,type:str]"
    return body | {"data": dict.fromkeys(body["data"], cipher), "sops": {"mac": cipher, "version": "3.9.0"}}


def test_encrypted_variables_are_no_change_and_a_gap_once_they_may_be_new(flux, start, tmp_path):
    tiers = secret("flux-system", "tiers", TIER="gold")
    from_it = {"substituteFrom": [{"kind": "Secret", "name": "tiers"}]}
    data = kustomization("data", "./data", postBuild=from_it)
    start({"cluster/a-tiers.yaml": [tiers], "cluster/data.yaml": [data]})
    # Nothing here has a key, so the cluster keeps what the plain file gave it.
    flux.update("Kustomization", *ROOT, suspend=True, decryption={"provider": "sops"})
    flux.repo.write("cluster/a-tiers.yaml", encrypted(tiers, "AAAA"))
    request = PullRequest(flux.repo, flux.plane, tmp_path)
    request.write_all(
        {"cluster/new.yaml": [config_map("shop", "new")], "data/notes.yaml": [config_map("shop", "notes")]}
    )
    entries = by_name(request.preview(), 0)
    assert (entries["Secret/tiers"]["changes"], entries["Secret/tiers"]["encrypted"]) == ([], ["data.TIER"])
    assert "Pass --base" in request.preview(base=None).expect(2).json["gaps"][0]["reason"]
    request.write("cluster/a-tiers.yaml", encrypted(tiers, "BBBB"))
    assert states(request.preview().expect(2))[DATA] == "unknown"


def test_an_external_artifact_is_put_together_from_the_checkout(flux, start):
    request = start()
    group = "source.extensions.fluxcd.io"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "ArtifactGenerator", "plural": "artifactgenerators"},
        "versions": [{"name": "v1beta1", "served": True, "storage": True, "schema": schema}],
    }
    crd = manifest(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", None, f"artifactgenerators.{group}", spec=spec
    )
    copies = [
        {"from": "@git/data/**", "to": "@artifact/all/", "exclude": ["claim.yaml"]},
        {"from": "@git/extra/one.yaml", "to": "@artifact/all/"},
    ]
    made = {
        "sources": [{"alias": "git", "kind": "GitRepository", "name": "root"}],
        "artifacts": [{"name": "data", "copy": copies}],
    }
    generator = manifest(f"{group}/v1beta1", "ArtifactGenerator", "flux-system", "all", spec=made)
    data = kustomization("data", "./all", sourceRef={"kind": "ExternalArtifact", "name": "data"})
    request.write_all(
        {"cluster/data.yaml": [crd, generator, data], "extra/one.yaml": [config_map("shop", "one")]}
    )
    entries = by_name(result := request.preview(), 1)
    assert result.json["complete"]
    assert forecast(entries) == ({f"{CLAIM}/ledger-gold"}, {"ConfigMap/one"}, set())


def test_a_transfer_takes_its_manifests_from_the_checkout_and_the_merge_then_deletes_nothing(flux, start):
    request = start({"apps/stay.yaml": [config_map("shop", "stay")]})
    request.remove("data/claim.yaml")
    patch = {
        "target": {"kind": "ConfigMap"},
        "patch": '[{"op": "add", "path": "/data", "value": {"b": "2"}}]',
    }
    apps = kustomization("apps", "./apps", patches=[patch])
    request.write_all({"apps/claim.yaml": [claim("shop", "ledger-gold")], "cluster/apps.yaml": [apps]})
    assert by_name(request.preview(), 1)[f"{CLAIM}/ledger-gold"]["movesTo"] == APPS
    words = "transfer", "pvc/ledger-gold", "-n", "shop", "--to", APPS, "--yes"
    request.run(*words).expect(3)
    entries = by_name(request.preview(), 0)
    assert forecast(entries) == (set(), set(), {"ConfigMap/stay"})
    merged(flux, request, entries)
    request.run(*words).expect(0)


def test_a_chart_from_a_registry_gets_its_login_only_at_the_url_that_the_cluster_has(flux, start, tmp_path):
    request = start()
    write_files(tmp_path, chart_files("store", "1.1.0"))
    flux.api.create(secret("shop", "login", username="ci", password="lantern-quince-41"))
    with closing(Registry(tmp_path / "store", "ci:lantern-quince-41")) as registry:
        spec = {
            "interval": "1h",
            "url": f"oci://127.0.0.1:{registry.server_port}/charts/store",
            "insecure": True,
        }
        spec |= {"ref": {"tag": "1.1.0"}, "secretRef": {"name": "login"}}
        source = manifest("source.toolkit.fluxcd.io/v1", "OCIRepository", "shop", "store", spec=spec)
        chart = {"kind": "OCIRepository", "name": "store"}
        release = flux_object(
            "HelmRelease", "shop", "web", chartRef=chart, values={"redis": {"enabled": False}}
        )
        request.write("apps/web.yaml", source, release)
        assert states(request.preview().expect(2))[WEB] == "unknown"
        flux.api.create(source)
        entries = by_name(result := request.preview(), 1)
    assert forecast(entries) == ({f"{CLAIM}/web-redis"}, set(), set()) and "lantern" not in result.text


def test_a_source_that_is_pinned_is_read_at_its_tag(flux, start):
    request = start()
    request.remove("data/claim.yaml")
    request.git("tag", "without")
    request.git("revert", "--no-edit", "HEAD")
    pinned = flux_object("GitRepository", "flux-system", "pinned", url=URL, ref={"tag": "without"})
    data = kustomization("data", "./data", postBuild=VARIABLES, sourceRef=GIT | {"name": "pinned"})
    request.write("cluster/data.yaml", pinned, data)
    assert forecast(by_name(request.preview(), 1)) == ({f"{CLAIM}/ledger-gold"}, set(), set())
    assert "follows the branch change, only master" in request.preview(base="change").expect(2).text


def test_a_folder_that_is_left_empty_is_pruned(flux, start):
    request = start()
    request.remove("data")
    request.write("data/.gitkeep", "")
    entries = by_name(request.preview(), 1)
    assert forecast(entries)[0] == {f"{CLAIM}/ledger-gold", "ConfigMap/notes"}
    merged(flux, request, entries)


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


def test_a_variable_that_moves_to_another_owners_config_map_may_be_missing_meanwhile(flux, start):
    from_a_map = {"substituteFrom": [{"kind": "ConfigMap", "name": "tiers"}]}
    request = start(
        {
            "cluster/data.yaml": [kustomization("data", "./data", postBuild=VARIABLES)],
            "apps/tiers.yaml": [config_map("flux-system", "tiers", TIER="tin")],
        }
    )
    tiers, data = (
        config_map("flux-system", "tiers", TIER="gold"),
        kustomization("data", "./data", postBuild=from_a_map),
    )
    request.write_all({"cluster/data.yaml": [data], "apps/tiers.yaml": [tiers]})
    assert verdicts(by_name(request.preview(), 1), "keeps") == {f"{CLAIM}/ledger-gold": "deletes"}
    flux.update("Kustomization", "flux-system", "apps", suspend=True)
    request.merge()
    sync_flux(flux)
    assert f"{CLAIM}/ledger-gold" not in watched(flux.api)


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


def test_values_from_a_secret_that_a_controller_makes_follow_its_maker_and_stay_hidden(flux, start):
    install_crds(flux.api, [crds.crd("SealedSecret", "1.34.3", "example.com/v1")])
    sealed = manifest("example.com/v1", "SealedSecret", "flux-system", "tiers", spec={"sealed": "one"})
    from_it = {
        "substitute": {"A": "b"},
        "substituteFrom": [{"kind": "Secret", "name": "tiers", "optional": True}],
    }
    flux.api.create(secret("flux-system", "tiers", TIER="lantern.quince"))
    request = start(
        {
            "apps/tiers.yaml": [sealed],
            "cluster/data.yaml": [kustomization("data", "./data", postBuild=from_it)],
            "data/claim.yaml": [claim("shop", "ledger-${TIER:=tin}")],
            "data/notes.yaml": [config_map("shop", "x${TIER/./-}x")],
        }
    )
    uid = flux.api.get("SealedSecret", "tiers", "flux-system", "example.com/v1")["metadata"]["uid"]
    reference = {"apiVersion": "example.com/v1", "kind": "SealedSecret", "name": "tiers", "uid": uid}
    flux.api.patch("Secret", "tiers", "flux-system", {"metadata": {"ownerReferences": [reference]}})
    request.write("apps/tiers.yaml", sealed | {"spec": {"sealed": "two"}})
    assert "It is made from SealedSecret tiers" in request.preview().expect(2).json["gaps"][0]["reason"]
    request.remove("apps/tiers.yaml")
    assert by_name(request.preview(), 1)[f"{CLAIM}/ledger-***"]["losesData"]
    assert "quince" not in request.preview(output="markdown").text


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


def test_a_clone_with_the_line_ends_of_windows_gives_the_same(start):
    generated = {
        "resources": [],
        "configMapGenerator": [{"name": "text", "namespace": "shop", "files": ["a.txt"]}],
    }
    request = start({"data/text/kustomization.yaml": [generated], "data/text/a.txt": ["one\ntwo\n"]})
    request.git("config", "core.autocrlf", "true")
    (request.path / "data/text/a.txt").unlink()
    request.git("checkout", "--", ".")
    assert b"\r\n" in (request.path / "data/text/a.txt").read_bytes()
    assert states(request.preview(base=None).expect(0)) == {}


def test_a_terminal_gets_a_progress_bar_that_leaves_no_trace(flux, start, tmp_path):
    words = "preview", "--checkout", start().path, "--kubeconfig", flux.plane.kubeconfig
    received = pseudo_terminal.run("faros-migrate", *words, **programs(flux.plane, tmp_path)).expect(0).out
    assert "━" in received and "━" not in "".join(pseudo_terminal.screen(received))
