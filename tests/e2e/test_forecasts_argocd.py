"""Each forecast against what Argo CD then does. ARGOCD_BINARIES runs its real controllers."""

import json
from base64 import b64encode
from urllib.parse import urlsplit

import pytest

from tests.running.operating import Operator
from tests.running.owner_tools import marked
from tests.running.tunnel import tunnel_to
from tests.sandbox.argocd import INSTANCE, SYNC_OPTIONS, TRACKING_ID, URL
from tests.sandbox.crds import crd
from tests.sandbox.manifests import cluster_role_binding, config_map, namespace, secret, service
from tests.situations.handovers import Handover, cluster_track, essence, live, mark, notices
from tests.situations.losses import refer
from tests.situations.previews import by_name, happened, preview, shown, state, verdicts
from tests.situations.transfers import EDGE, GATEWAY, HOME, ROUTES, Release, Transfer, kubectl_apply, marks

JSON = "-o", "json"
CORE = "argocd", "core"
AUTOMATED = {"automated": {"prune": True, "selfHeal": True}}
WITH_PORT = "https://kubernetes.default.svc:443"


@pytest.fixture
def cluster(modern_cluster, argocd):
    modern_cluster.namespaces(HOME)
    return modern_cluster


@pytest.fixture
def operator(cluster, tmp_path):
    return Operator(cluster, tmp_path)


@pytest.fixture
def with_port(cluster, argocd):
    """Registers the cluster as WITH_PORT, which Argo CD then reaches through a tunnel on loopback."""
    plane = cluster.plane
    with tunnel_to(("127.0.0.1", urlsplit(plane.url).port)) as tunnel:
        tls = {"serverName": "localhost", "caData": b64encode(plane.ca_file.read_bytes()).decode()}
        config = {"bearerToken": plane.token("admin"), "tlsClientConfig": tls}
        config["proxyUrl"] = f"http://{tunnel.address}"
        registration = secret("argocd", "with-port", server=WITH_PORT, config=json.dumps(config))
        cluster.api.create(marked(registration, {"argocd.argoproj.io/secret-type": "cluster"}))
        argocd.repo.write("core/all.yaml", ROUTES)
        application = argocd.application(*CORE, "core", HOME)
        application["spec"]["destination"]["server"] = WITH_PORT
        cluster.api.create(application)
        argocd.refresh(*CORE)
        argocd.sync(*CORE)
        yield


def declare(argocd, *manifests, **spec):
    argocd.repo.write("core/all.yaml", *manifests)
    return argocd.add_application(*CORE, "core", HOME, **spec)


def install(argocd, *manifests, **spec):
    declare(argocd, *manifests, **spec)
    argocd.sync(*CORE)


def sync(argocd, *manifests):
    argocd.repo.write("core/all.yaml", *manifests)
    argocd.sync(*CORE, prune=True)


def delete_without_a_cascade(argocd):
    """As `argocd app delete --cascade=false` does."""
    argocd.api.patch("Application", "core", "argocd", {"metadata": {"finalizers": None}})
    argocd.delete(*CORE)


def lost(cluster, before, *manifests):
    """The names of those that no longer have the UID that `before` has."""
    now = essence(cluster, manifests)
    return {key[2] for key, obj in now.items() if not obj or obj["metadata"] != before[key]["metadata"]}


def assert_removal_deletes(names, operator, argocd, *manifests):
    """Of these objects, both in the forecast and when the Application is deleted."""
    before = essence(argocd, manifests)
    result = operator.run("owners", "--if-removed", "argocd:core", *JSON)
    argocd.delete(*CORE)
    assert lost(argocd, before, *manifests) == names
    deleted, unknown = (
        {each["object"]["name"] for each in result.json[key]} for key in ("deleted", "unknown")
    )
    assert (deleted - {"core"}, unknown, result.code) == (names, set(), 0)


def assert_sync_deletes(names, argocd, wanted, *manifests):
    """Of these objects, both in the preview of `wanted` and when that is synced with pruning."""
    before = essence(argocd, manifests)
    result = preview(argocd.plane, wanted, "argocd:core", "--fail-on", "deletion", *JSON)
    sync(argocd, *wanted)
    assert lost(argocd, before, *manifests) == names
    entries = [each for each in result.json["objects"] if each["verdict"] in ("deletes", "unknown")]
    assert {each["object"]["name"] for each in entries} == names
    result.expect(1 if names else 0)


@pytest.mark.parametrize("method", ["annotation", "label", "annotation+label"])
def test_a_sync_does_not_remove_the_mark_of_its_own_application(cluster, argocd, method):
    argocd.track_by(method)
    install(argocd, ROUTES)
    before = marks(cluster, ROUTES)
    result = preview(cluster.plane, [ROUTES], "argocd:core", "--fail-on", "change", *JSON)
    argocd.sync(*CORE)
    assert marks(cluster, ROUTES) == before and before.keys() & {TRACKING_ID, INSTANCE}
    assert (result.json["objects"][0]["changes"], result.code) == ([], 0)


@pytest.mark.parametrize("cascade", [True, False])
def test_a_hook_stays_behind_when_all_of_an_application_moves(cluster, argocd, tmp_path, cascade):
    hook = marked(config_map(HOME, "migrate"), annotations={"argocd.argoproj.io/hook": "PreSync"})
    install(argocd, GATEWAY, hook)
    before = essence(cluster, [GATEWAY])
    transfer = Transfer(cluster, tmp_path, "argocd:core", f"helm:{HOME}/edge", GATEWAY)
    plan = transfer.run("--dry-run", *JSON).json
    assert notices(plan) == {} and notices(plan, "warnings")["left-behind"] == {"migrate"}
    assert "Removing the old owner deletes ConfigMap platform/migrate" in plan["warnings"][0]["message"]
    assert "argocd app delete core --cascade=false" in transfer.run().expect(3).text
    Release(cluster, tmp_path, "edge").upgrade(GATEWAY)
    argocd.delete(*CORE) if cascade else delete_without_a_cascade(argocd)
    transfer.run().expect(0)
    assert (live(cluster, hook) is None) == cascade and essence(cluster, [GATEWAY]) == before


def test_a_copy_that_has_the_tracking_annotation_goes_with_the_application(cluster, argocd, operator):
    install(argocd, ROUTES)
    cluster.api.create(marked(EDGE, annotations={TRACKING_ID: marks(cluster, ROUTES)[TRACKING_ID]}))
    argocd.refresh(*CORE)
    assert_sync_deletes(set(), argocd, [ROUTES], ROUTES, EDGE)
    assert_removal_deletes({"routes", "edge"}, operator, argocd, ROUTES, EDGE)


@pytest.mark.parametrize("end", ["a prune", "a removal"])
@pytest.mark.parametrize("has", ["an owner reference", "only the instance label"])
def test_an_object_that_argo_cd_does_not_count_as_its_own_stays(cluster, argocd, operator, has, end):
    install(argocd, GATEWAY, ROUTES)
    if has == "an owner reference":
        refer(cluster, GATEWAY, cluster.api.create(EDGE))
    else:
        mark(cluster, GATEWAY, labels={INSTANCE: "core"}, annotations={TRACKING_ID: None})
    argocd.refresh(*CORE)
    if end == "a prune":
        assert_sync_deletes(set(), argocd, [ROUTES], GATEWAY, ROUTES)
    else:
        assert_removal_deletes({"routes"}, operator, argocd, GATEWAY, ROUTES)


def test_a_definition_that_leaves_the_source_stays(cluster, argocd):
    definition = crd("Widget", cluster.plane.version, "example.com/v1")
    install(argocd, definition, ROUTES, EDGE)
    assert_sync_deletes({"edge"}, argocd, [ROUTES], definition, ROUTES, EDGE)


def test_nothing_is_pruned_where_the_application_has_prune_false(cluster, argocd):
    install(argocd, GATEWAY, ROUTES, syncPolicy={"syncOptions": ["Prune=false"]})
    assert_sync_deletes(set(), argocd, [ROUTES], GATEWAY, ROUTES)


def test_nothing_goes_with_an_application_that_has_delete_false(argocd, operator):
    install(argocd, GATEWAY, ROUTES, syncPolicy={"syncOptions": ["Delete=false"]})
    assert_removal_deletes(set(), operator, argocd, GATEWAY, ROUTES)


def test_the_first_sync_of_an_application_adopts_and_prunes_nothing(cluster, argocd):
    for obj in (GATEWAY, ROUTES):
        cluster.api.create(obj)
    declare(argocd, GATEWAY, ROUTES)
    before = essence(cluster, [GATEWAY, ROUTES])
    result = preview(cluster.plane, [ROUTES], "argocd:core", *JSON)
    assert TRACKING_ID not in marks(cluster, ROUTES)
    sync(argocd, ROUTES)
    assert TRACKING_ID in marks(cluster, ROUTES) and essence(cluster, [GATEWAY, ROUTES]) == before
    assert verdicts(by_name(result, result.code), "keeps") == {"ConfigMap/routes": "adopts"}
    result.expect(1)


def test_nothing_goes_with_an_application_that_has_never_synced(cluster, argocd, operator):
    cluster.api.create(ROUTES)
    declare(argocd, ROUTES)
    assert_removal_deletes(set(), operator, argocd, ROUTES)


def test_a_role_binding_that_gets_another_role_is_recreated(cluster, argocd):
    def binding(role):
        return marked(cluster_role_binding("readers", role), namespace=HOME) | {"kind": "RoleBinding"}

    install(argocd, binding("view"))
    assert_sync_deletes({"readers"}, argocd, [binding("edit")], binding("view"))


def test_replace_on_the_live_object_removes_what_git_lacks(cluster, argocd):
    install(argocd, ROUTES)
    edit = {"metadata": {"annotations": {SYNC_OPTIONS: "Replace=true"}}, "data": {"added": "by-hand"}}
    cluster.api.patch("ConfigMap", "routes", HOME, edit)
    argocd.refresh(*CORE)
    before = state(cluster.plane, [ROUTES])
    result = preview(cluster.plane, [ROUTES], "argocd:core", "--show-values", *JSON)
    argocd.sync(*CORE)
    assert live(cluster, ROUTES)["data"] == ROUTES["data"]
    assert shown(by_name(result, 0)) == happened(before, state(cluster.plane, [ROUTES]))


@pytest.mark.parametrize("options", ["Force=true", "Force=true,Replace=true"])
def test_force_on_the_live_object_recreates_it(cluster, argocd, options):
    # An apply with force recreates only what the server refuses to patch.
    fixed = {"immutable": "Replace" not in options}
    install(argocd, ROUTES | fixed)
    mark(cluster, ROUTES, annotations={SYNC_OPTIONS: options})
    argocd.refresh(*CORE)
    assert_sync_deletes({"routes"}, argocd, [config_map(HOME, "routes", level="debug") | fixed], ROUTES)


@pytest.mark.parametrize("parent", ["Application", "ApplicationSet"])
def test_the_remedy_for_a_parent_that_would_resume_the_owner_leads_past_the_blocker(
    cluster, argocd, tmp_path, parent
):
    argocd.repo.write("core/all.yaml", GATEWAY, ROUTES)
    child = argocd.application(*CORE, "core", HOME, syncPolicy=AUTOMATED)
    if parent == "Application":
        argocd.repo.write("root/all.yaml", child)
        argocd.add_application("argocd", "root", "root", "argocd", syncPolicy=AUTOMATED)
        remedy = {"syncPolicy": {"automated": None}}
    else:
        argocd.add_application_set("root", ["core"], child)
        remedy = {"ignoreApplicationDifferences": [{"jsonPointers": ["/spec/syncPolicy"]}]}
    argocd.refresh(*CORE)
    transfer = Transfer(cluster, tmp_path, "svc/gateway", f"helm:{HOME}/edge", GATEWAY)
    assert notices(transfer.plan()) == {"freeze-undone": {"core"}}

    cluster.api.patch(parent, "root", "argocd", {"spec": remedy})
    argocd.settle()
    assert notices(transfer.run("--dry-run", *JSON).json) == {}
    transfer.run().expect(3)
    assert "automated" not in argocd.refresh(*CORE)["spec"].get("syncPolicy", {})


@pytest.mark.parametrize("remedy", ["track by annotation", "delete it without a cascade"])
def test_under_tracking_by_label_a_release_of_the_same_name_blocks_until_the_remedy(
    cluster, argocd, tmp_path, remedy
):
    """The Application would take all that has the chart's instance label for its own, and prune it."""
    argocd.track_by("label")
    declare(argocd, GATEWAY, ROUTES, syncPolicy=AUTOMATED)
    charted = [marked(each, {INSTANCE: "core"}) for each in (GATEWAY, EDGE)]
    transfer = Transfer(cluster, tmp_path, "svc/gateway", f"helm:{HOME}/core", *charted)
    assert notices(transfer.plan()) == {"old-marks": {"gateway"}}

    if remedy == "track by annotation":
        argocd.track_by("annotation+label")
        argocd.sync(*CORE)
    else:
        delete_without_a_cascade(argocd)
    transfer.run().expect(3)
    Release(cluster, tmp_path, "core").upgrade(*charted)
    before = essence(cluster, charted)
    if remedy == "track by annotation":
        argocd.repo.write("core/all.yaml", ROUTES)
        argocd.refresh(*CORE)
    transfer.run().expect(0)
    if remedy == "track by annotation":
        assert argocd.sync(*CORE, prune=True)["spec"]["syncPolicy"] == AUTOMATED
        argocd.delete(*CORE)
    assert essence(cluster, charted) == before and all(before.values())


def test_a_namespace_that_is_a_hook_blocks_whatever_its_sync_options(cluster, argocd, tmp_path):
    annotations = {"helm.sh/hook": "pre-install", SYNC_OPTIONS: "Prune=false,Delete=false"}
    ledger = config_map("shop", "ledger")
    install(argocd, marked(namespace("shop"), annotations=annotations), ledger, ROUTES)
    plan = Transfer(cluster, tmp_path, "cm/ledger", "kubectl", ledger, namespace="shop").plan()
    assert notices(plan) == {"container-stays": {"shop"}}
    assert "ordinary object" in plan["blockers"][0]["remedy"]


def test_a_server_side_apply_removes_what_the_last_sync_applied_on_the_client(cluster, argocd):
    install(argocd, config_map(HOME, "routes", a="1", b="2"))
    argocd.update(*CORE, syncPolicy={"syncOptions": ["ServerSideApply=true"]})
    wanted = config_map(HOME, "routes", a="1")
    before = state(cluster.plane, [wanted])
    result = preview(cluster.plane, [wanted], "argocd:core", "--show-values", *JSON)
    sync(argocd, wanted)
    assert live(cluster, wanted)["data"] == {"a": "1"}
    assert shown(by_name(result, 0)) == happened(before, state(cluster.plane, [wanted]))


def test_a_sync_option_counts_with_spaces_around_it_but_not_inside(cluster, argocd):
    inside, around = (
        marked(each, annotations={SYNC_OPTIONS: text})
        for each, text in ((GATEWAY, "Prune = false"), (EDGE, "Validate=true , Prune=false "))
    )
    install(argocd, inside, around, ROUTES)
    assert_sync_deletes({"gateway"}, argocd, [ROUTES], inside, around)


def test_a_hook_that_becomes_an_ordinary_object_changes_no_owner(cluster, argocd):
    install(argocd, marked(EDGE, annotations={"argocd.argoproj.io/hook": "PreSync"}), ROUTES)
    result = preview(cluster.plane, [EDGE, ROUTES], "argocd:core", *JSON).expect(0)
    assert {each["verdict"] for each in result.json["objects"]} == {"keeps"}


@pytest.mark.usefixtures("with_port")
def test_an_application_whose_cluster_has_the_port_443_deletes_here(argocd, operator):
    assert_removal_deletes({"routes"}, operator, argocd, ROUTES)


@pytest.mark.usefixtures("with_port")
def test_an_application_whose_cluster_has_the_port_443_can_adopt(cluster, argocd, operator, tmp_path):
    cluster.repo.git("remote", "add", "origin", URL)
    kubectl_apply(cluster, tmp_path, EDGE)
    before, where = essence(cluster, [EDGE]), ("--checkout", cluster.repo.path, "--path", "core")
    result = operator.run("adopt", "cm/edge", "-n", HOME, "--to", "argocd", *where, *JSON)
    assert TRACKING_ID in marks(cluster, ROUTES)
    assert (notices(result.json), result.code) == ({}, 0)
    cluster.repo.commit("Adopt")
    argocd.sync(*CORE)
    assert TRACKING_ID in marks(cluster, EDGE) and essence(cluster, [EDGE]) == before


def test_the_last_applied_annotation_of_argo_cd_does_not_show_that_kubectl_applied(cluster, argocd, tmp_path):
    install(argocd, GATEWAY, ROUTES)
    before = essence(cluster, [GATEWAY])
    transfer = Transfer(cluster, tmp_path, "svc/gateway", "kubectl", GATEWAY)
    transfer.run().expect(3)
    sync(argocd, ROUTES)
    assert [obj["name"] for obj in transfer.run(*JSON).expect(3).json["waiting"]] == ["gateway"]
    kubectl_apply(cluster, tmp_path, GATEWAY)
    transfer.run().expect(0)
    argocd.delete(*CORE)
    assert essence(cluster, [GATEWAY]) == before


def test_a_hand_over_quotes_a_sync_that_is_retried_and_ends_once_one_succeeds(cluster, argocd, tmp_path):
    cluster_track(cluster, {"all.yaml": [GATEWAY, ROUTES]})
    cluster.api.patch("ClusterGitTrack", "app", None, {"spec": {"repository": URL}})
    cluster.settle()
    before, handover = essence(cluster, [GATEWAY, ROUTES]), Handover(cluster, tmp_path, "app", "argocd")
    handover.run().expect(3)
    invalid = service(HOME, "invalid")
    invalid["spec"]["ports"][0]["port"] = 99999
    cluster.repo.write("app/invalid.yaml", invalid)
    cluster.kubectl("apply", "-f", handover.out / "application.yaml")
    argocd.refresh("argocd", "app")
    paused = handover.run("--timeout", "1s").expect(3).text
    assert "must be between 1 and 65535" in paused and "Start the new owner" not in paused

    argocd.terminate("argocd", "app")
    cluster.repo.remove("app/invalid.yaml")
    argocd.sync("argocd", "app")
    handover.run().expect(0)
    assert essence(cluster, [GATEWAY, ROUTES]) == before
