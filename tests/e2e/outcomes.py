"""What holds after a migration, and after a refusal."""

from tests.running.operating import UNATTENDED, real_writes
from tests.sandbox.api import identity, wait_for
from tests.sandbox.faros.records import TRACK_KINDS, conditions_of


def plan_of(operator, *args, code=0):
    return operator.run("plan", "-o", "json", *args).expect(code).json


def assert_finished(operator, uids):
    """Nothing was lost, and nothing is left to do."""
    operator.cluster.settle()
    assert uids.items() <= operator.cluster.uids().items()
    plan = plan_of(operator)
    assert (plan["steps"], plan["blockers"], plan["findings"]) == ([], [], [])


def await_healthy_cluster_tracks(cluster):
    """For half a minute after the CRD is installed, an admission plugin may refuse references to them."""

    def healthy():
        tracks = cluster.api.list("ClusterGitTrack")
        return all(found["status"] == "True" for track in tracks for found in conditions_of(track).values())

    wait_for(healthy, "the ClusterGitTracks to be healthy", timeout=90)


def track_paths(cluster):
    tracks = [identity(track) for kind in TRACK_KINDS for track in cluster.api.list(kind)]
    return {f"{namespace}/{name}" if namespace else name for _, namespace, name in tracks}


class Notices:
    """A plan's blockers or warnings."""

    def __init__(self, notices):
        assert all(notice["message"] and notice["remedy"] for notice in notices)
        self._notices = notices

    @property
    def objects(self):
        """{id: the names of its objects}"""
        names = {notice["id"]: set() for notice in self._notices}
        for notice in self._notices:
            names[notice["id"]] |= {obj["name"] for obj in notice["objects"]}
        return names

    def text(self, wanted):
        return " ".join(f"{n['message']} {n['remedy']}" for n in self._notices if n["id"] == wanted)


def refusal(operator, *args, user="operator"):
    """The blockers and warnings of a plan that `apply` refuses, with their remedies, before any write."""
    plan = plan_of(operator, *UNATTENDED[1:], *args, code=1)
    refused = operator.run("apply", *UNATTENDED, *args, env={"COLUMNS": "1000"}).expect(1)
    for notice in plan["blockers"]:
        assert notice["id"] in refused.text
        assert notice["remedy"] in refused.text
    assert operator.cluster.plane.audit_events(user)
    assert real_writes(operator.cluster, user) == []
    return Notices(plan["blockers"]), Notices(plan["warnings"])


def accepting(*ids):
    return [word for each in ids for word in ("--accept", each)]
