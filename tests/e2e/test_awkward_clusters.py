"""The errors of the runbook, which the product must not repeat, and clusters of awkward shapes."""

import re
import shlex
from contextlib import suppress

from tests.e2e.outcomes import accepting, assert_finished, await_healthy_cluster_tracks, plan_of, track_paths
from tests.running import commands
from tests.running.operating import (
    UNATTENDED,
    Operator,
    assert_drift_is_repaired,
    assert_nothing_is_rewritten,
    owner_names,
    real_writes,
    setups,
    track_specs,
)
from tests.sandbox import runbook, scenarios
from tests.sandbox.api import ApiError, wait_for
from tests.sandbox.faros.records import owners_of
from tests.sandbox.proxy import Proxy, Reply
from tests.sandbox.scenarios import NEW_IMAGE, cluster_role, config_map
from tests.unit.check_objects import ref

GITTRACKS_ONLY = ["--gittrack-mode=Enabled", "--clustergittrack-mode=Disabled"]
CLUSTER_TRACKS_ONLY = ["--gittrack-mode=Disabled", "--clustergittrack-mode=IncludeNamespaced"]


def test_runbook_include_namespaced_fight_is_ended_and_files_may_then_move_in_git(operator):
    cluster = scenarios.build(operator.cluster, "multi-namespace")
    uids = cluster.uids()
    runbook.scale(cluster, 0)
    runbook.strip_invalid(cluster)
    runbook.create_cluster_tracks(cluster)
    runbook.upgrade(cluster, "Enabled", "IncludeNamespaced")
    moving = [("billing", "configmap-rates"), ("shop", "configmap-synonyms"), ("shop", "deployment-suggest")]

    def owners():
        found = owner_names(cluster)
        return [found["GitTrackObject", *each] for each in moving]

    wait_for(lambda: all(owner_names(cluster).values()), "each object to be taken", timeout=90)
    await_healthy_cluster_tracks(cluster)
    assert [kind for ((kind, _),) in owners()] == ["ClusterGitTrack"] * 3
    paused = operator.run("apply", "--yes").expect(3)
    assert all("/".join(each) in paused.text for each in moving)
    assert owners() == [[], [], []]

    cluster.repo.move("storefront/rates.yaml", "ledger/rates.yaml")
    cluster.repo.move("indexer/synonyms.yaml", "storefront/synonyms.yaml")
    cluster.repo.move("indexer/suggest.yaml", "storefront/suggest.yaml")
    operator.run("apply", "--yes").expect(0)
    assert setups(cluster)["faros"][3][-1] == "--clustergittrack-mode=ExcludeNamespaced"
    assert_nothing_is_rewritten(cluster)
    assert_finished(operator, uids)


def test_runbook_kubectl_get_a_does_not_exist_but_the_dump_command_that_we_print_works(operator, tmp_path):
    cluster = scenarios.build(operator.cluster, "single-namespace")
    dump = tmp_path / "faros.json"
    dump.write_text(cluster.kubectl("get", "gittracks", "--all-namespaces", "-o", "json"))
    advice = commands.faros_migrate("plan", "--from", dump).expect(2).text
    printed = re.search(r"kubectl (get .*?) > faros.json", advice.replace("\\", ""))[1]
    dump.write_text(cluster.kubectl(*shlex.split(printed)))

    offline = commands.faros_migrate("plan", "--from", dump, "-o", "json").expect(0).json
    live = plan_of(operator)
    for key in ("path", "clusterGitTracks", "controllers", "ownership"):
        assert offline[key] == live[key]


def test_runbook_strip_with_kubectl_apply_is_not_repeated_on_a_90_kb_manifest_or_a_second_owner(operator):
    cluster = operator.cluster
    scenarios.prepare(cluster, "multi-namespace")
    cluster.repo.write("indexer/big.yaml", config_map("shop", "big", words="x" * 90_000))
    uids = scenarios.start(cluster).uids()
    # Faros would replace a second owner, and the collector would drop the invalid one for us.
    runbook.scale(cluster, 0)
    cluster.plane.start_controllers(collector=False)
    keeper = ref(cluster.api.create(config_map("shop", "keeper")))

    def tracked():
        found = [cluster.api.get("GitTrackObject", f"configmap-{n}", "shop") for n in ("big", "synonyms")]
        for obj in found:
            del obj["metadata"]["resourceVersion"]
        return found

    owners = {"ownerReferences": [*owners_of(tracked()[1]), keeper]}
    cluster.api.patch("GitTrackObject", "configmap-synonyms", "shop", {"metadata": owners})
    big, shared = tracked()
    operator.run("apply", "--yes").expect(3)
    del big["metadata"]["ownerReferences"]
    shared["metadata"]["ownerReferences"] = [keeper]
    assert tracked() == [big, shared]

    operator.migrate()
    assert_finished(operator, uids)


def test_runbook_adoption_check_does_not_pass_when_nothing_was_adopted(operator):
    cluster = scenarios.build(operator.cluster, "single-namespace")
    uids, tracks = cluster.uids(), track_paths(cluster)
    rights = cluster.api.get("ClusterRole", "faros")["rules"]
    old_kinds = ["gittracks", "gittrackobjects", "clustergittrackobjects"]
    cluster.api.patch("ClusterRole", "faros", None, {"rules": [rights[0] | {"resources": old_kinds}]})

    failed = operator.run("apply", *UNATTENDED, *accepting("faros-permission"), "--timeout", "2s").expect(1)
    assert "Faros has not reconciled ClusterGitTrack gitops-platform" in failed.text
    assert not any(owner_names(cluster).values())
    assert tracks <= track_paths(cluster)
    assert cluster.uids() == uids


def test_runbook_remove_the_gittracks_deletes_nothing_with_two_faros_controllers(operator):
    cluster = operator.cluster
    scenarios.prepare(cluster, "single-namespace")
    election = ["--leader-election", "--leader-election-id", "faros"]
    mirror = "mirror.example.com:5000/pusher/faros"
    options = {"kind": "Deployment", "image": f"{mirror}:v0.6.1", "sidecar": True}
    cluster.add_faros("faros-standby", command=["/bin/faros", *election], **options)
    uids = scenarios.start(cluster, args=election).uids()

    operator.migrate()
    own_lease = [
        "--leader-election",
        *CLUSTER_TRACKS_ONLY,
        "--leader-election-id=faros-standby-clustergittracks",
    ]
    assert setups(cluster) == {
        "faros": (1, NEW_IMAGE, None, [*election, *GITTRACKS_ONLY]),
        "faros-standby": (1, f"{mirror}:v0.7.0", ["/bin/faros", own_lease[0]], own_lease[1:]),
    }
    writes = real_writes(cluster)
    deletes = [at for at, write in enumerate(writes) if write.startswith("delete") and "/gittracks/" in write]
    starts = [at for at, write in enumerate(writes) if "/statefulsets/faros" in write]
    assert len(deletes) == 3
    assert starts[0] < min(deletes) and max(deletes) < starts[1]
    assert track_paths(cluster) == {"gitops-platform", "gitops-shop", "gitops-tools"}
    assert_nothing_is_rewritten(cluster)
    assert_finished(operator, uids)


def test_runbook_namespacecheck_again_is_clean_with_long_colliding_and_equal_track_names(operator):
    cluster, long = operator.cluster, "l" * 250
    reaches = {("a-b", "c"): "a", ("a", "b-c"): "west", ("west", "app"): "east", ("east", "app"): "west"}
    reaches["east", long] = "a-b"
    keyed = {("a-b", "c"), ("west", "app")}
    for number, ((home, name), away) in enumerate(reaches.items()):
        folder = f"folder-{number}"
        cluster.repo.write(
            f"{folder}/all.yaml", *(config_map(n, folder) for n in (home, away)), cluster_role(folder)
        )
        cluster.add_track(home, name, folder, deploy_key=(home, name) in keyed)
    uids = scenarios.start(cluster).uids()
    assert len(uids) == 2 * 3 * len(reaches)
    operator.check().expect(1)

    operator.migrate()
    operator.check().expect(0)
    assert_finished(operator, uids)
    specs = track_specs(cluster)
    assert len(specs) == 3 * len(reaches)
    assert {"west-app", "east-app", "east/west-app", "west/east-app"} <= track_paths(cluster)
    for (_, place, name), ((kind, owner),) in owner_names(cluster).items():
        spec = specs[kind, place, owner]
        home, source = list(reaches)[int(name[-1])]
        key = {"secretName": "", "key": ""}
        if (home, source) in keyed:
            key = {"secretName": "deploy-key", "key": "id"} | ({} if place else {"secretNamespace": home})
        assert (spec["subPath"], spec["deployKey"]) == (name.partition("-")[2], key)


def test_namespaced_controllers_get_a_derived_deployment_which_rollback_removes(operator):
    cluster = operator.cluster
    scenarios.prepare(cluster, "cluster-scoped-only")
    for home in ("billing", "search", "shop"):
        args = ["--namespace", home, "--leader-election", f"--leader-election-id={home}"]
        cluster.add_faros(f"faros-{home}", args=args, sidecar=True)
    uids = scenarios.start(cluster).uids()
    before, owners = setups(cluster), owner_names(cluster)

    operator.migrate()
    after = setups(cluster)
    modes = ["--gittrack-mode=Disabled", "--clustergittrack-mode=ExcludeNamespaced"]
    args = ["--leader-election", *modes, "--leader-election-id=faros-billing-cluster"]
    assert after.pop("faros-billing-cluster") == (1, NEW_IMAGE, None, args)
    assert after == {name: (1, NEW_IMAGE, None, old[3] + GITTRACKS_ONLY) for name, old in before.items()}
    assert_drift_is_repaired(cluster, "billing", "ledger-settings")
    assert_finished(operator, uids)

    operator.run("rollback", "--yes").expect(0)
    cluster.settle()
    assert (setups(cluster), owner_names(cluster), cluster.uids()) == (before, owners, uids)


# These are last, since the tests that follow one without the CRD wait for it to be known again.
def test_runbook_gittrack_mode_enabled_is_not_all_that_an_unaffected_cluster_needs(cluster_of, tmp_path):
    cluster = cluster_of(cluster_track_crd=False, collector=False)
    scenarios.prepare(cluster, "not-impacted")
    cluster.add_faros("faros-shop", args=["--namespace=shop"])
    scenarios.start(cluster, name="faros")
    operator, uids = Operator(cluster, tmp_path), cluster.uids()

    operator.migrate()
    assert setups(cluster) == {
        "faros": (1, NEW_IMAGE, None, GITTRACKS_ONLY),
        "faros-shop": (1, NEW_IMAGE, None, ["--namespace=shop", *GITTRACKS_ONLY]),
    }
    assert len(cluster.node.running()) == 2
    assert_finished(operator, uids)


def test_faros_is_stopped_only_once_the_admission_plugin_knows_the_new_kind(cluster_of, tmp_path):
    cluster = scenarios.build(cluster_of(cluster_track_crd=False), "cluster-scoped-only")
    owner = {"apiVersion": "faros.pusher.com/v1alpha1", "kind": "ClusterGitTrack", "name": "a", "uid": "a"}
    adopted = scenarios.config_map("default", "adopted")
    adopted["metadata"]["ownerReferences"] = [owner | {"blockOwnerDeletion": True}]
    # The plugin may still know the kind from an earlier test, so at first the proxy answers for it.
    refusals, could_adopt = [{"kind": "Status", "message": "cannot find RESTMapping for it"}] * 2, []

    def before(request):
        if refusals and request.method == "POST" and "ownerReferences" in request.body.get("metadata", {}):
            return Reply(403, refusals.pop())
        if request.is_write and "/statefulsets/" in request.path:
            with suppress(ApiError):
                cluster.api.request("POST", "/api/v1/namespaces/default/configmaps?dryRun=All", adopted)
                could_adopt.append(not refusals)
            return Reply(422, {"kind": "Status", "message": "far enough"})
        return None

    with Proxy(cluster.plane) as proxy:
        proxy.before = before
        assert "far enough" in Operator(cluster, tmp_path).through(proxy).run("apply", "--yes").expect(1).text
    assert could_adopt == [True]
