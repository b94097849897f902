"""A pause prints a push only if that takes nothing but the run's edits to the branch that Faros reads."""

import subprocess
from functools import partial

import pytest
import yaml
from msgspec.structs import replace

from faros_migrate.faros.installation import Installation
from faros_migrate.faros.track_ownership import TrackOwnership
from faros_migrate.operations.migrate.git import files, survey
from faros_migrate.operations.migrate.git.checkout import Branch
from faros_migrate.operations.migrate.git.edits import GitEdits
from namespacecheck.analysis.snapshot import Snapshot
from tests.sandbox.repository import GIT_ENVIRONMENT
from tests.situations.faros_in_git import FAROS
from tests.unit.test_edits_in_git import NEW, OLD, edits, move

TRACK = "kind: ClusterGitTrack\nmetadata: {name: shop}\n"
STOP = partial(files.to_stop, keys=["StatefulSet/gitops/faros"])
STOPPED = FAROS.replace("replicas: 2", "replicas: 0")


class Clone:
    """Its branch `remote` stands for the remote's."""

    def __init__(self, path):
        self.path = path
        self.git("init", "--quiet", "--template=")
        self.commit({"root/faros.yaml": FAROS, "root/tracks.yaml": TRACK, "README.md": "Manifests\n"})
        self.git("branch", "remote")

    def git(self, *args):
        return subprocess.check_output(["git", "-C", self.path, *args], env=GIT_ENVIRONMENT, text=True)

    def write(self, contents):
        for name, text in contents.items():
            (self.path / name).parent.mkdir(exist_ok=True)
            (self.path / name).write_text(text)

    def commit(self, contents):
        self.write(contents)
        self.git("add", "--all")
        self.git("commit", "--quiet", "-m", f"Change {len(contents)} files")

    def merged(self, contents):
        self.git("checkout", "--quiet", "remote")
        self.commit(contents)
        self.git("checkout", "--quiet", "-")

    def other_changes(self, edit=STOP):
        where = {"checkout": "", "remote": "origin", "repository": "", "branch": "master", "base": ""}
        checkout = Branch(self.path, GitEdits(**where, folders=["root"]))
        return checkout.other_changes(self.git("rev-parse", "remote").strip(), edit)


@pytest.fixture
def clone(tmp_path):
    return Clone(tmp_path)


@pytest.mark.parametrize(("path", "text"), [("root/tracks.yaml", ""), ("README.md", "A draft\n")])
def test_a_commit_of_something_else_is_named(clone, path, text):
    clone.write({path: text})
    assert clone.other_changes() is None, "the printed commit leaves it out"
    clone.commit({path: text})
    assert f"other changes to {path}, which a push would take along to origin/master" in clone.other_changes()


def test_a_commit_counts_although_the_working_tree_has_undone_it(clone):
    clone.commit({"root/tracks.yaml": ""})
    clone.write({"root/tracks.yaml": TRACK})
    assert "root/tracks.yaml" in clone.other_changes()


def test_another_change_to_the_edited_file_is_named_and_a_comment_is_not(clone):
    clone.write({"root/faros.yaml": f"# Ticket 7.\n{STOPPED}"})
    assert clone.other_changes() is None
    clone.write({"root/faros.yaml": STOPPED.replace("owner: platform", "owner: nobody")})
    assert "root/faros.yaml" in clone.other_changes()


def test_its_own_commit_and_what_others_have_merged_are_not(clone):
    clone.commit({"root/faros.yaml": STOPPED})
    clone.merged({"root/faros.yaml": FAROS.replace("owner: platform", "owner: shop"), "README.md": "New\n"})
    assert clone.other_changes() is None


def test_a_commit_that_was_squashed_into_the_branch_is_not(clone):
    changes = {"root/faros.yaml": FAROS.replace("v0.6.1", "v0.7.0"), "README.md": "New\n"}
    clone.commit(changes)
    clone.merged(changes | {"root/tracks.yaml": ""})
    assert clone.other_changes() is None


def test_the_unpushed_edits_of_a_migration_are_not_in_the_way_of_its_rollback(clone):
    keyed = OLD | {"spec": OLD["spec"] | {"deployKey": {"secretName": "deploy-key", "key": "id"}}}
    given = {"root/tracks.yaml": yaml.safe_dump(keyed)}
    clone.commit(given)
    clone.git("branch", "--force", "remote")
    migrated = files.to_finish({p: text.encode() for p, text in given.items()}, edits(move(OLD, NEW)), [])
    undo = partial(files.to_finish, edits=edits(move(NEW, OLD), undoing=True), controllers=[])
    for leave in (clone.write, clone.commit):
        leave({path: content.decode() for path, content in migrated.items()})
        assert clone.other_changes(undo) is None
    assert "root/tracks.yaml" in clone.other_changes(STOP), "a Faros that still runs must not see them"


def test_a_plan_says_that_it_waits_for_a_slow_remote(tmp_path, monkeypatch, capsys):
    clone = Clone(tmp_path)
    clone.git("remote", "add", "origin", ".")
    clone.git("config", "remote.origin.uploadpack", "sleep 0.2; git-upload-pack")
    monkeypatch.setattr(survey, "_SECONDS_OF_SILENCE", 0.05)
    no_tracks = TrackOwnership(Installation(Snapshot([], set())))
    assert survey.find_in_git(str(tmp_path), no_tracks, [], [], replace(edits(), branch="remote")).tip
    assert "Waiting for the git remote origin" in capsys.readouterr().err
