"""The window as teams feel it: how soon the new Faros adopts, and how soon it repairs drift.

It has leader election, the OwnerReferencesPermissionEnforcement plugin and a new CRD. Without FAROS_BINARIES,
the stand-in is slowed to the real Faros's speed.
"""

from contextlib import closing

from benchmarks import markdown
from benchmarks.migrating import REAL_ADOPTION_RATE
from tests.running.operating import Operator
from tests.sandbox.cluster import Cluster
from tests.sandbox.real_faros import programs
from tests.situations import window as measured

REAL_RECONCILE_RATE = 12
_TARGET_SECONDS = 5


def window(bench, objects):
    markdown.say(f"### The window, with {objects:,} tracked objects")
    bench.plane.reset(cluster_track_crd=False)
    with closing(Cluster(bench.plane)) as cluster:
        names = measured.build(cluster, objects)
        cluster.node.adoption_rate, cluster.node.reconcile_rate = REAL_ADOPTION_RATE, REAL_RECONCILE_RATE
        with measured.stopwatch(cluster) as seen:
            result = Operator(cluster, bench.folder / "window").migrate("-o", "json").json["verification"]
            repair = measured.seconds_to_repair(cluster, names)
    markdown.say(
        f"With {'the real Faros' if programs() else 'the stand-in'}, leader election, the admission plugin "
        "OwnerReferencesPermissionEnforcement, and no ClusterGitTrack CRD beforehand. From the scale-down, "
        f"every object was adopted after {markdown.duration(result['downtimeSeconds'])}, and Faros had "
        f"caught up after {markdown.duration(result['caughtUpSeconds'])}."
    )
    markdown.targets(
        markdown.within(
            "From the new pod's creation to its first adoption", seen.adoption - seen.pod, _TARGET_SECONDS
        ),
        markdown.within("Repair of five objects that are edited as `apply` ends", repair, _TARGET_SECONDS),
    )
