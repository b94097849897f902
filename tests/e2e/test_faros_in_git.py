"""A Faros that applies itself and its tracks from git is migrated and rolled back by the commands and git."""

import pytest

from tests.e2e.outcomes import Notices, plan_of, refusal, track_paths
from tests.running.operating import owner_names, real_writes, setups
from tests.running.owner_tools import run_printed
from tests.sandbox.api import wait_for
from tests.sandbox.manifests import NEW_IMAGE, OLD_IMAGE
from tests.sandbox.proxy import Proxy
from tests.sandbox.repository import URL
from tests.situations import faros_in_git
from tests.situations.faros_in_git import FLAGS, Clone, snapshot, workload_uids

STOP = ["-  replicas: 2  # one is a standby", "+  replicas: 0  # one is a standby"]
IMAGE = [f'-          image: "{OLD_IMAGE}"', f'+          image: "{NEW_IMAGE}"']
MODES = {
    "single-namespace": ["--gittrack-mode=Disabled", "--clustergittrack-mode=IncludeNamespaced"],
    "cluster-scoped-only": ["--gittrack-mode=Enabled", "--clustergittrack-mode=ExcludeNamespaced"],
}


def replaced(name, *more):
    old = ["kind: GitTrack", "  namespace: gitops  # with the others", f"  name: {name}"]
    new = ["kind: ClusterGitTrack", "  # with the others", f"  name: gitops-{name}", *more]
    return [*(f"-{line}" for line in old), *(f"+{line}" for line in new)]


def added(name, *more):
    head = ["---", "apiVersion: faros.pusher.com/v1alpha1", "kind: ClusterGitTrack", "metadata:"]
    metadata = [f"  name: gitops-{name}", "  labels:", f"    team: {name}"]
    spec = ["spec:", f"  repository: {URL}", "  reference: master", f"  subPath: {name}", *more]
    return [f"+{line}" for line in (*head, *metadata, *spec)]


KEY_NAMESPACE = "    secretNamespace: gitops"
TRACK_LINES = {
    "single-namespace": [
        *replaced("root"),
        *replaced("platform"),
        *replaced("shop", KEY_NAMESPACE),
        *replaced("tools"),
    ],
    "cluster-scoped-only": [
        *added("root"),
        *added("shop", "  deployKey:", "    secretName: deploy-key", "    key: id", KEY_NAMESPACE),
    ],
}


def shown(commit):
    return sorted(line for file in commit["files"] for line in file["lines"])


def without_comments(lines):
    return sorted(line for line in (line.partition("#")[0].rstrip() for line in lines) if line[1:])


def remove_track(cluster, folder):
    """As a commit by somebody else."""
    tracks = (cluster.repo.path / "root/tracks.yaml").read_text().split("---\n")
    cluster.repo.write("root/tracks.yaml", *(text for text in tracks if f"subPath: {folder}" not in text))


def assert_faros_follows_git(clone, kind, track):
    """A commit to the StatefulSet and to a track reaches both."""
    cluster = clone.operator.cluster
    for name, old, new in (
        ("faros", "replicas: 2", "replicas: 1"),
        ("tracks", "team: storefront", "team: till"),
    ):
        file = clone.path / f"root/{name}.yaml"
        file.write_text(file.read_text().replace(old, new))
    clone.git("commit", "-am", "Change both")
    clone.git("push")
    cluster.api.patch(kind, "gitops-root", None, {"metadata": {"annotations": {"poke": "now"}}})
    for root in filter(None, [cluster.api.get("GitTrack", "root", "gitops")]):
        cluster.api.patch("GitTrack", "root", "gitops", {"metadata": {"annotations": {"poke": root["kind"]}}})
    wait_for(lambda: setups(cluster)["faros"][0] == 1, "Faros to scale itself")
    wait_for(lambda: cluster.api.get(kind, track)["metadata"]["labels"] == {"team": "till"}, "the label")


@pytest.mark.parametrize("path", MODES)
def test_it_is_migrated_and_rolled_back_with_two_pushes_each(operator, path):
    cluster = faros_in_git.build(operator.cluster, path)
    clone, before = Clone(operator), snapshot(cluster)
    plan = plan_of(operator, *clone.flag, "--out", "plan.json")
    first, second = next(step for step in plan["steps"] if step["name"] == "edit-git")["edits"]["commits"]
    assert (plan["path"], clone.git("status", "--porcelain")) == (path, "")

    paused = operator.run("apply", "plan.json", "--yes")
    assert clone.changed_lines() == STOP
    assert shown(first) == without_comments(STOP)
    clone.follow(paused)

    paused = operator.run("apply", "--yes")
    assert "Faros is DOWN" in paused.text
    assert shown(second) == without_comments(clone.changed_lines())
    clone.git("checkout", "root/tracks.yaml")  # As after a kill between the two files.
    clone.follow(operator.run("apply", "--yes"), skipping=["push"])
    unpushed = operator.run("apply", "--yes").expect(3)
    assert setups(cluster)["faros"][:2] == (0, OLD_IMAGE)
    clone.follow(unpushed)
    operator.run("apply", "--yes").expect(0)

    flags = [f"+            - {flag}" for flag in MODES[path]]
    assert sorted(clone.changed_lines(clone.start, "HEAD")) == sorted(IMAGE + flags + TRACK_LINES[path])
    assert clone.git("rev-list", "--count", f"{clone.start}..HEAD") == "2\n"
    uids, controllers, _, owners = snapshot(cluster)
    assert uids == before[0]
    assert controllers == {"faros": (2, NEW_IMAGE, None, FLAGS + MODES[path])}
    root = ("ClusterGitTrack", "gitops-root")
    assert owners["ClusterGitTrackObject", None, "clustergittrack-gitops-shop"] == [root]
    assert owners["GitTrackObject", "gitops", "statefulset-faros"] in ([root], [("GitTrack", "root")])
    assert not (operator.state / "runs/0001/to-commit").exists()

    written = len(real_writes(cluster))
    blocked = operator.run("rollback", "--yes").expect(1)
    assert len(real_writes(cluster)) == written
    for words in (
        "checkout-needed",
        "root/tracks.yaml",
        OLD_IMAGE,
        "ClusterGitTrack gitops-shop",
        "--checkout",
    ):
        assert words in blocked.text
    clone.git("revert", "--no-edit", "HEAD")  # The running Faros would delete each ClusterGitTrack.
    assert "has other changes to" in operator.run("rollback", "--yes", *clone.flag).expect(1).text
    assert len(real_writes(cluster)) == written
    clone.git("reset", "--hard", "HEAD~")
    assert clone.finish("rollback") == 2
    assert snapshot(cluster) == before
    clone.assert_is_as_it_was()


def test_several_namespaces_need_no_third_pause_and_faros_follows_git_afterwards(operator):
    cluster = faros_in_git.build(operator.cluster, "multi-namespace")
    clone, uids = Clone(operator), workload_uids(cluster)
    assert clone.finish("apply", "--copy-deploy-keys") == 2
    cluster.settle()
    assert workload_uids(cluster) == uids
    in_git = {
        "/".join(filter(None, (track["metadata"].get("namespace"), track["metadata"]["name"])))
        for track in clone.documents("root/tracks.yaml")
    }
    assert in_git == track_paths(cluster) >= {"shop/search-indexer", "gitops-root", "shop/gitops-root"}
    assert owner_names(cluster)["GitTrackObject", "shop", "gittrack-search-indexer"] == [
        ("GitTrack", "gitops-root")
    ]
    assert_faros_follows_git(clone, "ClusterGitTrack", "shop-storefront")


def test_a_checkout_whose_edits_could_not_reach_faros_blocks_the_plan(operator):
    cluster = faros_in_git.build(operator.cluster, "single-namespace")
    clone = Clone(operator)
    blockers, _ = refusal(operator)
    assert blockers.objects.keys() == {"self-managed", "gittracks-in-git"}
    assert all("--checkout DIR" in blockers.text(name) for name in blockers.objects)

    def blocked_by():
        (blocker,) = plan_of(operator, *clone.flag, code=1)["blockers"]
        return f"{blocker['id']}: {blocker['message']}"

    with open(clone.path / "root/faros.yaml", "a") as file:
        file.write("# A draft.\n")
    assert "root/faros.yaml that are not committed" in blocked_by()
    clone.git("commit", "-am", "Draft")
    assert "has commits that origin/master lacks" in blocked_by()
    clone.git("push")
    clone.git("reset", "--hard", clone.start)
    assert "lacks changes that origin/master has to root/faros.yaml" in blocked_by()
    cluster.repo.git("tag", "master")
    assert blocked_by().startswith("pinned-track: GitTrack gitops/root is pinned")
    cluster.repo.git("tag", "--delete", "master")
    assert "is not a git checkout" in operator.run("plan", "--checkout", ".").expect(2).text


def test_a_push_to_a_fork_is_rolled_back_and_a_track_that_leaves_git_is_not_kept_alive(operator):
    cluster = faros_in_git.build(operator.cluster, "single-namespace")
    clone, before = Clone(operator), snapshot(cluster)
    clone.git("clone", "--quiet", "--bare", ".", operator.folder / "fork")
    clone.git("remote", "set-url", "origin", operator.folder / "fork")
    assert "other-remote" in Notices(plan_of(operator, *clone.flag)["warnings"]).objects

    clone.follow(operator.run("apply", "--yes", *clone.flag))
    failed = operator.run("apply", "--yes", "--timeout", "1s").expect(1)
    assert "Faros to read the commit" in failed.text and f"rollback --checkout {clone.path}" in failed.err
    assert snapshot(cluster) == before

    blocked = operator.run("rollback", "--yes").expect(1).text
    assert "in root/faros.yaml: Give StatefulSet" in blocked and "Replace ClusterGitTrack" not in blocked
    planned = operator.run("rollback", *clone.flag, "--all").text
    assert "Set the image, flags and replicas" in planned
    assert [
        words for words in ("scale-down", "strip", "ClusterGitTrack", "is down for") if words in planned
    ] == []
    assert clone.finish("rollback") == 1
    assert snapshot(cluster) == before
    clone.assert_is_as_it_was()

    # With the right remote, and an app whose track leaves git while Faros is down.
    clone = Clone(operator, "fresh")
    clone.follow(operator.run("apply", "--yes", *clone.flag))
    clone.follow(operator.run("apply", "--yes"))
    remove_track(cluster, "tools")

    stranded = operator.run("apply", "--yes", "--timeout", "5s").expect(1)
    assert "Git no longer has GitTrack gitops/tools" in stranded.text
    (command,) = (line for line in stranded.err.splitlines() if line.startswith("  kubectl "))
    assert command.endswith("-n gitops configmap-tool-settings")
    run_printed(cluster.plane, command)
    operator.run("apply", "--yes", "--accept", "changed-uids").expect(0)
    assert track_paths(cluster) == {"gitops-root", "gitops-platform", "gitops-shop"}

    # A rollback brings back neither that track, nor one that leaves git during its own pause.
    clone.git("pull")
    paused = operator.run("rollback", "--yes", *clone.flag)
    assert "GitTrack gitops/tools: git no longer has it" in paused.text
    clone.follow(paused)
    clone.follow(operator.run("rollback", "--yes"))
    remove_track(cluster, "shop")
    uids = workload_uids(cluster)
    operator.run("rollback", "--yes", "--timeout", "3s").expect(0)
    assert (track_paths(cluster), workload_uids(cluster)) == ({"gitops/root", "gitops/platform"}, uids)


def test_a_track_that_leaves_git_before_faros_has_applied_it_is_named(operator):
    cluster = faros_in_git.build(operator.cluster, "single-namespace")
    clone, uids = Clone(operator), workload_uids(cluster)
    for _ in range(2):
        clone.follow(operator.run("apply", "--yes", *clone.flag))

    def remove_once_created(request, reply):
        if request.is_write and request.method == "POST" and request.path.endswith("/clustergittracks"):
            proxy.after = None
            remove_track(cluster, "tools")

    with Proxy(cluster.plane) as proxy:
        proxy.after = remove_once_created
        status = (
            operator.through(proxy).run("apply", "--yes", "--concurrency", "1", "-o", "json").expect(0).json
        )
    warned = {
        check["name"]: check["objects"] for check in status["verification"]["checks"] if check["warning"]
    }
    assert ([*warned], [each["name"] for each in warned["in-git"]]) == (["in-git"], ["gitops-tools"])
    assert workload_uids(cluster) == uids
