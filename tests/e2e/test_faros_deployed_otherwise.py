"""What a migration leaves for those who deploy Faros and its tracks with Helm, or by hand."""

import yaml

from tests.e2e.outcomes import Notices, plan_of
from tests.running.operating import setups
from tests.running.owner_tools import helm, tiller_record, write_chart
from tests.sandbox import scenarios
from tests.sandbox.manifests import NEW_IMAGE, faros
from tests.situations.faros_in_git import Clone, snapshot
from tests.situations.released import FORMAT_1, plan_ids, restore

MODES = ["--gittrack-mode=Disabled", "--clustergittrack-mode=IncludeNamespaced"]
OWN = {"labels": {"team": "shop"}, "annotations": {"example.com/on-call": "shop-pager"}}


def label(cluster):
    marks = {"app.kubernetes.io/instance": "gitops"}
    cluster.api.patch("GitTrack", "shop", "gitops", {"metadata": OWN | {"labels": OWN["labels"] | marks}})


def warnings_of(operator):
    checks = operator.run("verify", "-o", "json").expect(0).json["checks"]
    return {check["name"]: check["message"] for check in checks if check["warning"]}


def test_a_release_is_warned_of_until_its_chart_has_the_new_image_and_flags(operator, tmp_path):
    cluster = operator.cluster
    scenarios.prepare(cluster, "single-namespace")
    cluster.add_faros_account()

    def install(**options):
        chart = write_chart(tmp_path / "chart", faros(**options))
        helm(cluster.plane, "upgrade", "--install", "gitops", chart, "-n", "faros-system").expect(0)

    install()
    scenarios.start(cluster)
    warning = Notices(plan_of(operator)["warnings"]).text("helm-release")
    assert all(words in warning for words in ("faros-system/gitops", NEW_IMAGE, *MODES))

    ending = operator.migrate().text.partition("Verified, with 1 warning")[2]
    assert all(words in ending for words in (NEW_IMAGE, *MODES))
    assert all(words in warnings_of(operator)["helm-release"] for words in (NEW_IMAGE, *MODES))
    install(image=NEW_IMAGE, args=reversed(MODES))
    cluster.settle()
    assert warnings_of(operator) == {}


def test_the_files_to_commit_are_what_runs_and_a_rollback_takes_them_out_of_git_again(operator):
    cluster = scenarios.build(operator.cluster, "single-namespace")
    cluster.api.create(tiller_record("faros-system", "old", yaml.safe_dump(faros())))
    label(cluster)
    before = snapshot(cluster)
    done = operator.migrate()
    assert "Helm release kube-system/old" in done.text

    patch, tracks = sorted((operator.state / "runs/0001/to-commit").iterdir())
    for result in (done, operator.run("status"), operator.run("verify", "-o", "markdown")):
        assert "Commit faros-migration/runs/0001/to-commit/ to where Faros is deployed from" in result.text
    written = {track["metadata"]["name"]: track for track in yaml.safe_load_all(tracks.read_text())}
    assert written["gitops-shop"]["metadata"] == {"name": "gitops-shop"} | OWN
    assert cluster.api.get("ClusterGitTrack", "gitops-shop")["metadata"]["labels"] == OWN["labels"]
    (container,) = yaml.safe_load(patch.read_text())["spec"]["template"]["spec"]["containers"]
    assert container == {"name": "manager", "image": NEW_IMAGE, "args": setups(cluster)["faros"][3]}

    cluster.repo.write("platform/tracks.yaml", tracks.read_text())
    cluster.poke()
    cluster.settle()
    blocked = operator.run("rollback", "--yes").expect(1)
    assert "Replace ClusterGitTrack gitops-shop with GitTrack gitops/shop" in blocked.text
    clone = Clone(operator)
    assert clone.finish("rollback") == 1
    assert snapshot(cluster)[:3] == before[:3]
    assert [track["kind"] for track in clone.documents("platform/tracks.yaml")] == ["GitTrack"] * 3


def test_a_released_plan_creates_its_tracks_without_the_labels_that_it_did_not_show(cluster, tmp_path):
    fixture = FORMAT_1 / "migration-planned"
    operator = restore(cluster, fixture, "single-namespace", tmp_path)
    label(cluster)
    operator.run("apply", fixture / "plan.json", "--yes").expect(0)
    assert plan_ids(operator.state) == plan_ids(FORMAT_1 / "migration-finished/state")
    assert "labels" not in cluster.api.get("ClusterGitTrack", "gitops-shop")["metadata"]
