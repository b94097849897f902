"""A Faros of two replicas that applies its own StatefulSet and its GitTracks, and someone with a clone."""

import shlex
import subprocess

import yaml

from tests.running.operating import owner_names, setups, track_specs
from tests.sandbox import scenarios
from tests.sandbox.manifests import OLD_IMAGE, cluster_role, config_map, deployment, faros
from tests.sandbox.repository import GIT_ENVIRONMENT, URL

FLAGS = ["--leader-election", "--leader-election-id=faros", "--leader-election-namespace=gitops"]
FAROS = f"""\
# Faros applies this file itself.
apiVersion: v1
kind: ConfigMap
metadata: {{name: faros-notes, namespace: gitops}}
data:
  owner: platform   # ask in the channel
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: faros
  namespace: gitops
  labels: {{control-plane: faros, controller-tools.k8s.io: "1.0"}}
spec:
  serviceName: faros
  replicas: 2  # one is a standby
  selector:
    matchLabels: {{control-plane: faros, controller-tools.k8s.io: "1.0", app: faros}}
  template:
    metadata:
      labels: {{control-plane: faros, controller-tools.k8s.io: "1.0", app: faros}}
    spec:
      serviceAccountName: faros
      containers:
        - name: manager
          image: "{OLD_IMAGE}"
          args:
            # Only one may work at a time.
            - {FLAGS[0]}
            - {FLAGS[1]}
            - {FLAGS[2]}
"""
_TRACK = """\
# The {name} team's.
apiVersion: faros.pusher.com/v1alpha1
kind: GitTrack
metadata:
  namespace: {home}  # with the others
  name: {name}
  labels:
    team: {name}
spec:
  repository: {url}
  reference: master
  subPath: {name}
"""
_KEY = "  deployKey:\n    secretName: deploy-key\n    key: id\n"
_IN_ONE_NAMESPACE = scenarios.Scenario(
    [("gitops", "shop"), ("gitops", "tools")],
    "shop",
    {
        "shop/web.yaml": [deployment("gitops", "web"), cluster_role("shop:reader")],
        "tools/settings.yaml": [config_map("gitops", "tool-settings")],
    },
)
"""The track that applies Faros and the tracks may not reach into another namespace on this path."""


def build(cluster, path):
    scenario = _IN_ONE_NAMESPACE if path == "cluster-scoped-only" else scenarios.SCENARIOS[path]
    documents = []
    for home, name in [("gitops", "root"), *scenario.tracks]:
        with_key = name == scenario.track_with_key
        cluster.add_track(home, name, name, deploy_key=with_key)
        documents.append(_TRACK.format(home=home, name=name, url=URL) + _KEY * with_key)
    # Another cluster's objects, of the same names.
    files = {"root/faros.yaml": [FAROS], "root/tracks.yaml": documents}
    cluster.repo.write_all(scenario.files | files | {f"staging/{name}": text for name, text in files.items()})
    cluster.add_faros_account("gitops")
    cluster.api.create(faros(namespace="gitops", replicas=2, args=FLAGS))
    return scenarios.start(cluster)


def snapshot(cluster):
    """All that a rollback puts back. A track that is created again, and its tracked object, have new UIDs."""
    cluster.settle()
    return workload_uids(cluster), setups(cluster), track_specs(cluster), owner_names(cluster)


def workload_uids(cluster):
    """With those of their tracked objects."""
    return {
        (kind, namespace, name): uid
        for (kind, namespace, name), uid in cluster.uids().items()
        if not kind.endswith("GitTrack") and not name.startswith(("gittrack-", "clustergittrack-"))
    }


class Clone:
    def __init__(self, operator, name="clone"):
        self.operator, self.remote, self.path = operator, operator.cluster.repo, operator.folder / name
        self.remote.git("config", "receive.denyCurrentBranch", "updateInstead")
        self.remote.git("clone", "--quiet", "--template=", ".", self.path)
        self.start = self.git("rev-parse", "HEAD").strip()
        self.flag = ("--checkout", self.path)

    def git(self, *args):
        done = subprocess.run(
            ["git", "-C", self.path, *args], env=GIT_ENVIRONMENT, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def changed_lines(self, *revisions):
        lines = self.git("diff", "-U0", *revisions).splitlines()
        return [line for line in lines if line[0] in "+-" and not line.startswith(("+++ ", "--- "))]

    def documents(self, path):
        return list(yaml.safe_load_all((self.path / path).read_bytes()))

    def follow(self, paused, skipping=()):
        """Runs the commands that a pause printed."""
        printed = [
            shlex.split(line) for line in paused.expect(3).err.splitlines() if line.startswith("  git ")
        ]
        assert printed and all(words[1:3] == ["-C", str(self.path)] for words in printed)
        for words in printed:
            if words[3] not in skipping:
                self.git(*words[3:])

    def finish(self, *command):
        """Runs a command and git by turns, to the end. Returns the number of pauses."""
        for pauses in range(3):
            result = self.operator.run(*command, "--yes", *self.flag)
            if result.code != 3:
                result.expect(0)
                return pauses
            self.follow(result)
        raise AssertionError(f"it paused a third time:\n{result.err}")

    def assert_is_as_it_was(self):
        assert self.git("status", "--porcelain") == ""
        assert self.changed_lines(self.start, "HEAD") == []
        assert self.remote.files_at("master") == self.remote.files_at(self.start)
