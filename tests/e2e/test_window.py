"""The window: the leader lock, the backlog, statuses and stranded objects."""

import json
import re
import signal
import threading

import yaml

from tests.e2e.test_roles import holder_of
from tests.running import commands
from tests.running.commands import ROOT
from tests.running.operating import Operator, owner_names, setups, track_specs
from tests.running.owner_tools import run_printed
from tests.sandbox import manifests, scenarios
from tests.sandbox.api import wait_for
from tests.sandbox.faros.election import LOCK, Candidate
from tests.sandbox.proxy import DROP, Proxy
from tests.situations import window
from tests.situations.handovers import Handover, teams

STRANDED = ("--accept", "stranded-objects")


def leader(cluster):
    return json.loads(cluster.api.get("ConfigMap", "faros", "faros-system")["metadata"]["annotations"][LOCK])


def is_on(request, plural):
    return request.is_write and f"/{plural}/" in request.path


def test_the_new_faros_adopts_at_once_and_repairs_drift_when_apply_ends(cluster, operator):
    names = window.build(cluster, 50)
    assert list(leader(cluster)) == [
        *("holderIdentity", "leaseDurationSeconds", "acquireTime", "renewTime", "leaderTransitions")
    ]
    assert leader(cluster)["leaseDurationSeconds"] == 15
    planned = operator.run("apply", "--dry-run", "-o", "json").expect(0).json["writes"]
    assert {("scale-down", "faros"), ("await-adoption", "configmap-settings-0000")} <= {
        (write["step"], write["object"]["name"])
        for write in planned
        if write["object"]["kind"] != "StatefulSet"
    }
    cluster.node.reconcile_rate = 5

    with window.stopwatch(cluster) as seen:
        result = operator.migrate("-o", "json")
        repair = window.seconds_to_repair(cluster, names)

    assert seen.adoption - seen.pod < 12, "the lock alone takes 15 s to run out"
    assert repair < 5
    verification = result.json["verification"]
    assert verification["caughtUpSeconds"] > verification["downtimeSeconds"] > 4
    assert "the leader lock in ConfigMap faros-system/faros is removed" in result.err
    assert "Caught up after" in operator.run("verify", "--all").expect(0).text


def test_a_lock_that_is_renewed_stops_the_run_and_one_that_may_not_be_removed_is_waited_out(
    cluster, tmp_path
):
    window.build(cluster, 3)
    released = yaml.safe_load((ROOT / "rbac" / "faros-migrate.yaml").read_text())
    released["rules"].remove({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["patch"]})
    user, owners = holder_of(released, cluster, tmp_path), owner_names(cluster)
    # A process outside the cluster, which is the holder of the lock as soon as the pod has gone.
    unseen, stopping = Candidate(cluster.api, ("faros-system", "faros")), threading.Event()
    unseen._identity = leader(cluster)["holderIdentity"]
    campaign = threading.Thread(target=unseen.campaign, args=[stopping, lambda: None])
    campaign.start()
    try:
        refused = user.run("apply", "--yes").expect(1)
    finally:
        stopping.set()
        campaign.join()
    assert f"ConfigMap faros-system/faros is still being renewed, by {unseen._identity}" in refused.text
    assert owner_names(cluster) == owners

    with window.stopwatch(cluster) as seen:
        result = user.migrate()
    assert "stays, so the next Faros waits about 15 s for it. You may not patch it" in result.err
    assert "0 of 3 owned, waiting for Faros to wait out the old leader lock" in result.err
    assert seen.adoption - seen.pod > 14


def test_apply_does_not_take_the_old_faros_s_conditions_for_the_new_one_s(operator):
    """On this path nothing is stripped, so only a status can show that the new Faros works."""
    cluster = scenarios.build(operator.cluster, "not-impacted")

    def statuses():
        return {track["metadata"]["name"]: track.get("status") for track in cluster.api.list("GitTrack")}

    before, rules = statuses(), cluster.api.get("ClusterRole", "faros")["rules"]
    with Proxy(cluster.plane) as proxy:

        def make_faros_read_only(request):
            if is_on(request, "statefulsets") and "template" in request.body["spec"]:
                reading = [rules[0] | {"verbs": ["get", "list", "watch"]}]
                cluster.api.patch("ClusterRole", "faros", None, {"rules": reading})

        proxy.before = make_faros_read_only
        stalled = operator.through(proxy).run("apply", "--yes", "--timeout", "2s").expect(1)
    assert "Faros has not reconciled GitTrack" in stalled.text
    assert statuses() == before

    interrupted = operator.start("apply", "--yes")
    wait_for(lambda: not any(statuses().values()), "the statuses to be removed")
    while b"waiting for Faros to reconcile GitTrack" not in (line := interrupted.stderr.readline()):
        assert line
    interrupted.send_signal(signal.SIGINT)
    said = commands.finish(interrupted).expect(130).text
    assert f"StatefulSet faros-system/faros runs {scenarios.NEW_IMAGE}" in said
    assert "Adoption: 5 of 5 tracked objects had an owner" in said
    assert "Faros has not been seen to catch up" in said

    with Proxy(cluster.plane) as proxy:  # A rollback that gets as far as stopping Faros puts them back.
        proxy.before = lambda request: (
            (rollback.kill() or DROP) if is_on(request, "gittrackobjects") else None
        )
        rollback = operator.through(proxy).start("rollback", "--yes")
        commands.finish(rollback)
    assert setups(cluster)["faros"][0] == 0
    assert statuses() == before


def test_objects_that_git_lost_in_the_window_can_be_deleted_or_accepted_one_showing_at_a_time(
    cluster, tmp_path
):
    operator = Operator(scenarios.build(cluster, "single-namespace"), tmp_path)
    quickly = ("apply", "--yes", "--timeout", "3s")
    with Proxy(cluster.plane) as proxy:
        files = ["shop/rates.yaml"]
        once = threading.Lock()
        proxy.before = lambda request: (
            cluster.repo.remove(files.pop())
            if is_on(request, "gittrackobjects") and once.acquire(False)
            else None
        )
        first = operator.through(proxy).run(*quickly).expect(1)
    assert "Git no longer has 1 object that no track owns" in first.text

    # One that nobody has seen yet is not covered by the acceptance of the first.
    late = manifests.manifest(
        "faros.pusher.com/v1alpha1",
        "GitTrackObject",
        "shop",
        "configmap-late",
        spec=cluster.api.get("GitTrackObject", "configmap-rates", "billing")["spec"],
    )
    cluster.api.create(late)
    second = operator.run(*quickly, *STRANDED).expect(1)
    assert "GitTrackObject shop/configmap-late" in second.text
    assert ("GitTrack", "gitops", "shop") in track_specs(cluster)

    lines = [line.strip() for line in second.err.splitlines()]
    run_printed(cluster.plane, next(line for line in lines if line.startswith("kubectl") and "rates" in line))
    wait_for(lambda: not cluster.api.get("ConfigMap", "rates", "billing"), "the workload to go too")
    assert any(line.startswith("faros-migrate apply") and "--accept changed-uids" in line for line in lines)
    done = operator.run(*quickly, *STRANDED, "--accept", "changed-uids").expect(0)
    assert "Verified, with 2 warnings 5 checks passed and none failed" in done.text
    assert "Next: faros-migrate verify" in operator.check().out


def test_a_hand_over_and_a_rollback_say_how_long_faros_is_down_for_everyone(cluster, tmp_path):
    teams(cluster)
    handover = Handover(cluster, tmp_path, "shop/storefront", "argocd")
    estimate = r"Faros is down for About 3\d s. For every team.*Basis: .*2 {} at 20 a second"
    assert re.search(estimate.format("workloads released"), handover.run("--all").expect(3).text)
    assert re.search(estimate.format("objects adopted by Faros"), handover.rollback("--all").expect(0).text)
