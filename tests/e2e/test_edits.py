"""Others go on working on the cluster, and in git, while a run is open or before it is rolled back."""

from tests.chaos.killing import kill_at
from tests.running.operating import owner_names, setups, track_specs
from tests.sandbox import manifests, scenarios
from tests.sandbox.proxy import Proxy

BEFORE_THE_TRACKS = (13, "before")


def test_a_rollback_keeps_the_objects_of_a_file_that_does_not_parse(operator):
    cluster = scenarios.build(operator.cluster, "cluster-scoped-only")
    cluster.api.create(manifests.track(None, "forgotten", "elsewhere"))
    assert operator.run("plan", "--jq", ".warnings[].id").expect(0).out.split() == ["dormant-track"]
    cluster.api.delete("ClusterGitTrack", "forgotten")
    operator.migrate()
    cluster.repo.remove("ledger/settings.yaml")
    cluster.poke()
    cluster.settle()
    cluster.plane.await_collector()
    uids = cluster.uids()
    cluster.repo.write("storefront/web.yaml", "kind: [")

    assert "FilesParsed=False" in operator.run("rollback", "--yes", "--timeout", "2s").expect(1).text
    done = operator.run("rollback", "--yes", "--timeout", "2s", "--accept", "unhealthy-track").expect(0)

    assert "2 objects stranded: GitTrackObject shop/deployment-web" in done.text
    assert "since the migration's backup: GitTrackObject billing/configmap-ledger-settings" in done.text
    cluster.settle()
    cluster.plane.await_collector()
    assert cluster.uids() == uids


def test_a_faros_that_appears_later_stops_the_run(operator):
    cluster = scenarios.build(operator.cluster, "single-namespace")
    uids = cluster.uids()
    kill_at(operator, ("apply", "--yes"), *BEFORE_THE_TRACKS)
    cluster.add_faros("stopgap", kind="Deployment")
    cluster.settle()
    refused = operator.run("apply", "--yes").expect(1)
    assert "Deployment faros-system/stopgap is a Faros that this run does not know" in refused.text

    def scale(replicas):
        cluster.api.patch("Deployment", "stopgap", "faros-system", {"spec": {"replicas": replicas}})

    def at_the_last_moment(request):
        # It waits for an image, so it is not seen at work.
        if request.is_write and "/clustergittracks/" in request.path:
            container = {"name": "manager", "image": "missing.example.com/faros:v0.6.1"}
            template = {"spec": {"containers": [container]}}
            cluster.api.patch("Deployment", "stopgap", "faros-system", {"spec": {"template": template}})
            scale(1)

    scale(0)
    cluster.settle()
    with Proxy(cluster.plane) as proxy:
        proxy.before = at_the_last_moment
        refused = operator.through(proxy).run("apply", "--yes").expect(1)
    assert "stopgap serves a track that is to be deleted" in refused.text
    assert len(cluster.api.list("GitTrack")) == 3
    assert cluster.uids() == uids


def test_an_edit_to_a_track_is_never_silently_discarded(operator):
    cluster = scenarios.build(operator.cluster, "single-namespace")
    cluster.repo.git("branch", "release")

    def pin(kind, name):
        cluster.api.patch(kind, name, "gitops", {"spec": {"reference": "release"}})

    kill_at(operator, ("apply", "--yes"), *BEFORE_THE_TRACKS)
    pin("GitTrack", "shop")
    kill_at(operator, ("apply", "--yes"), 4, "before")  # Once the three tracks are there.
    assert track_specs(cluster)["ClusterGitTrack", None, "gitops-shop"]["reference"] == "release"

    pin("GitTrack", "tools")
    assert "The spec of GitTrack gitops/tools was changed" in operator.run("apply", "--yes").expect(1).text
    pin("ClusterGitTrack", "gitops-tools")
    operator.migrate()

    (blocker,) = operator.run("rollback", "--yes", "-o", "json").expect(1).json["blockers"]
    assert blocker["id"] == "track-edited"
    assert [obj["name"] for obj in blocker["objects"]] == ["gitops-shop", "gitops-tools"]
    operator.run("rollback", "--dry-run", "--accept", "track-edited").expect(0)


def test_a_resume_keeps_what_others_did_during_the_pause(operator):
    cluster = scenarios.build(operator.cluster, "multi-namespace")
    operator.run("apply", "--yes").expect(3)
    pod = cluster.api.get("StatefulSet", "faros", "faros-system")["spec"]["template"]["spec"]
    pod["containers"][0]["image"] = "mirror.example.com/faros:v0.7.0"
    cluster.api.patch("StatefulSet", "faros", "faros-system", {"spec": {"template": {"spec": pod}}})
    cluster.repo.git("branch", "release")
    cluster.api.patch("ClusterGitTrack", "shop-storefront", None, {"spec": {"reference": "release"}})
    cluster.repo.write("ledger/late.yaml", manifests.config_map("search", "late"))
    cluster.repo.remove("storefront/rates.yaml")
    cluster.repo.move("indexer/suggest.yaml", "storefront/suggest.yaml")
    cluster.repo.move("indexer/synonyms.yaml", "storefront/synonyms.yaml")
    cluster.settle()
    tuned = setups(cluster)

    result = operator.run("apply", "--yes", "--accept", "stranded-objects", "--timeout", "3s", "-o", "json")

    checks = result.expect(0).json["verification"]["checks"]
    assert {check["name"] for check in checks if check["warning"]} == {"owned", "all-applied"}
    assert "search/configmap-late" in checks[-2]["message"]
    assert setups(cluster) == tuned
    assert track_specs(cluster)["ClusterGitTrack", None, "shop-storefront"]["reference"] == "release"
    assert owner_names(cluster)["GitTrackObject", "billing", "configmap-rates"] == []


def test_a_rollback_whose_old_faros_never_works_is_not_done_and_apply_can_go_on(operator):
    cluster = scenarios.build(operator.cluster, "not-impacted")
    uids = cluster.uids()
    operator.migrate()
    cluster.repo.unreachable = True
    assert "FilesFetched=False" in operator.run("rollback", "--yes", "--timeout", "2s").expect(1).text

    cluster.repo.unreachable = False
    cluster.poke()
    cluster.settle()
    assert operator.migrate("-o", "json").json["run"] == 3
    assert cluster.uids() == uids
