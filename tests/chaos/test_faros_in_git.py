"""A Faros in git survives a kill at any write of the three commands that migrate it, or roll it back."""

import random

import pytest

from tests.chaos import killing
from tests.running.operating import lock_of
from tests.sandbox.manifests import NEW_IMAGE
from tests.sandbox.proxy import Proxy
from tests.situations import faros_in_git
from tests.situations.faros_in_git import Clone, snapshot

WRITES = {
    "single-namespace": {"apply": (2, 25, 17), "rollback": (2, 25, 17)},
    "cluster-scoped-only": {"apply": (2, 6, 12), "rollback": (2, 17, 10)},
}
"""Before the first pause, between the two, and after the second."""
ENDS = (("apply", "apply"), ("apply", "rollback"), ("rollback", "rollback"))
SAMPLE = 2


def pytest_generate_tests(metafunc):
    seed = metafunc.config.getoption("chaos")
    if "moment" not in metafunc.fixturenames:
        metafunc.parametrize("path", WRITES if seed == "all" else [])
        return
    cases = [
        (path, killed, pauses, number, moment, then)
        for path, commands in WRITES.items()
        for killed, then in ENDS
        for pauses, writes in enumerate(commands[killed])
        for number in range(1, writes + 1)
        for moment in killing.MOMENTS
    ]
    chosen = cases if seed == "all" else sorted(random.Random(f"{seed}/in-git").sample(cases, SAMPLE))
    metafunc.parametrize("path, killed, pauses, number, moment, then", chosen)


def test_every_write_has_its_kill_points(operator, path):
    faros_in_git.build(operator.cluster, path)
    clone, counted = Clone(operator), {"apply": (), "rollback": ()}
    for command in counted:
        for code in (3, 3, 0):
            with Proxy(operator.cluster.plane) as proxy:
                result = operator.through(proxy).run(command, "--yes", *clone.flag).expect(code)
            counted[command] += (len(killing.distinct(proxy.writes)),)
            if code:
                clone.follow(result)
    for command, (first, between, last) in WRITES[path].items():
        # Faros may scale itself down before the command does.
        assert counted[command] in ((first, between, last), (first, between - 1, last)), counted


def test_a_killed_command_loses_nothing(operator, path, killed, pauses, number, moment, then):
    cluster = faros_in_git.build(operator.cluster, path)
    clone, before = Clone(operator), snapshot(cluster)
    if killed == "rollback":
        clone.finish("apply")
    command = (killed, "--yes", *clone.flag)
    for _ in range(pauses):
        clone.follow(operator.run(*command))
    try:
        killing.kill_at(operator, command, number, moment)
    except killing.NotReached as ended:
        assert ended.args[:2] == (number - 1, 3), ended
        pytest.skip("Faros scaled itself down first, so the command had one write fewer")

    later_pauses = clone.finish(then)
    cluster.plane.await_collector()
    after = snapshot(cluster)
    assert lock_of(cluster) is None
    assert then != killed or pauses + later_pauses <= 2
    if then == "rollback":
        assert after == before
        clone.assert_is_as_it_was()
    else:
        assert after[0] == before[0]
        assert after[1]["faros"][:2] == (2, NEW_IMAGE)
        assert (
            all(after[3].values())
            and ("ClusterGitTrackObject", None, "clustergittrack-gitops-root") in after[3]
        )
