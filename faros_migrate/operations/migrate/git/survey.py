"""Finds in a checkout the manifests of the controllers and tracks that Faros applies."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from faros_migrate.faros import tracks
from faros_migrate.faros.track_ownership import TrackOwnership
from faros_migrate.manifests.git import ask_git, guess_reference, same_repository
from faros_migrate.manifests.remote import Remote, has_commit
from faros_migrate.manifests.sources import under
from faros_migrate.operations.migrate.git.checkout import committed, root_of
from faros_migrate.operations.migrate.git.edits import GitEdits, key_of
from faros_migrate.operations.migrate.git.files import ManifestFiles, Place
from faros_migrate.operations.migrate.git.tracked import appliers
from faros_migrate.operations.migrate.notices import Absolute, blocker, warning
from faros_migrate.reports.output import remark
from faros_migrate.runs.notices import Objection
from namespacecheck.objects import Obj, ObjectId
from namespacecheck.secrecy.redaction import without_credentials
from namespacecheck.text import shell, some

_SECONDS_OF_SILENCE = 3.0


class Unusable(Exception):
    """No edit in this checkout could reach Faros."""

    def __init__(self, id: Absolute, message: str, objects: list[ObjectId], remedy: str) -> None:
        self.objection = blocker(id, message, objects, remedy)


@dataclass
class InGit:
    """What the remote's branch holds."""

    root: Path
    remote: Remote
    repository: str
    branch: str
    tip: str
    files: dict[str, bytes] = field(default_factory=dict)
    places: dict[str, Place] = field(default_factory=dict)
    applied_by: dict[str, Obj] = field(default_factory=dict)
    """The track whose folder holds each object. This and `places` are by `key_of`."""

    def edits(self) -> GitEdits:
        """With nothing to edit yet."""
        return GitEdits(
            checkout=str(self.root),
            remote=self.remote.name,
            repository=self.repository,
            branch=self.branch,
            folders=sorted({tracks.folder_of(track) for track in self.applied_by.values()}),
            base=self.tip,
        )

    def files_in(self, folders: list[str]) -> dict[str, bytes]:
        return {path: self.files[path] for folder in folders for path in under(folder, self.files)}

    def doubts(self) -> list[Objection]:
        if self.remote.is_at(self.repository):
            return []
        url = without_credentials(self.remote.url)
        message = f"The checkout's remote {self.remote.name} is {url}, but Faros reads {self.repository}."
        return [
            warning(
                "other-remote",
                message,
                [],
                "Check that a push to that remote reaches the repository that Faros reads.",
            )
        ]

    def refuse_if_behind(self, paths: list[str]) -> None:
        behind = not has_commit(self.root, self.tip)
        if behind and paths and ask_git(self.root, "diff", "--quiet", "HEAD", self.tip, "--", *paths) is None:
            pull = shell("git", "-C", str(self.root), "pull", "--rebase", self.remote.name, self.branch)
            message = f"{self.root} lacks changes that {self.remote.name}/{self.branch} has to {some(paths)}."
            raise Unusable("checkout-differs", message, [], f"Check out {self.branch}, and run `{pull}`.")


def find_in_git(
    checkout: str,
    ownership: TrackOwnership,
    needed: list[ObjectId],
    optional: list[ObjectId],
    earlier: GitEdits | None = None,
) -> InGit | None:
    """Each of `needed` that Faros applies has to be in this checkout. `earlier` are the edits to undo."""
    root, every_track = root_of(checkout), ownership.installation.tracks
    applied = appliers(ownership, [*needed, *optional])
    required = {obj: applied[obj] for obj in needed if obj in applied}
    # After a rollback that left Faros stopped, git holds tracks that have no tracked object yet.
    candidates = [*required.values()] or _likeliest(root, [*applied.values()], every_track)
    if not (earlier or candidates):
        return None
    repository, reference = (earlier.repository, earlier.branch) if earlier else _source(candidates[0])
    found = _open(root, repository, reference, [] if earlier else [candidates[0].id])

    def reads_it(track: Obj) -> bool:
        url, its_reference = _source(track)
        same_branch = its_reference == reference or guess_reference(its_reference) == ("branch", found.branch)
        return same_repository(url, repository) and same_branch

    if elsewhere := sorted(obj for obj, track in required.items() if not reads_it(track)):
        other = required[elsewhere[0]]
        if same_repository(_source(other)[0], repository):
            _open(root, *_source(other), [other.id])  # If it is pinned, that is the cause to name.
        raise Unusable(
            "several-repositories",
            f"Faros applies {some(elsewhere)} from another repository or branch than {reference} of "
            f"{repository}.",
            elsewhere,
            "Have Faros read its controller and its GitTracks from one branch, and then plan again.",
        )
    readers = [track for track in every_track if reads_it(track)]
    folders = {tracks.folder_of(track) for track in readers} | set(earlier.folders if earlier else ())
    found.files = committed(root, found.tip, folders)
    manifests = ManifestFiles(found.files)
    for obj in (*needed, *optional):
        for place in manifests.find(key_of(obj)):
            for track in [applied[obj]] if obj in applied else readers:
                if reads_it(track) and under(tracks.folder_of(track), [place.path]):
                    found.places[key_of(obj)], found.applied_by[key_of(obj)] = place, track
    # A rollback may find git already edited, and the tracked objects not yet.
    if not earlier and (absent := sorted(obj for obj in required if key_of(obj) not in found.places)):
        raise Unusable(
            "checkout-differs",
            f"Faros applies {some(absent)} from git, but {found.remote.name}/{found.branch} of {root} has no "
            f"such manifest in the folder of {required[absent[0]].id}.",
            absent,
            f"Give --checkout a clone of {repository}.",
        )
    return found


def _source(track: Obj) -> tuple[str, str]:
    spec = tracks.spec_of(track)
    return without_credentials(str(spec.get("repository") or "")), str(spec.get("reference") or "")


def _likeliest(root: Path, applying: list[Obj], every_track: list[Obj]) -> list[Obj]:
    """The tracks that this checkout may be for, with the likeliest first."""
    head = ask_git(root, "symbolic-ref", "--short", "HEAD")
    urls = {_source(track)[0] for track in every_track}
    cloned = {url for url in urls if (remote := Remote.of(root, url)) and remote.is_at(url)}
    on_head = [track for track in every_track if guess_reference(_source(track)[1])[1] == head]
    return sorted([*applying, *on_head], key=lambda track: _source(track)[0] not in cloned)


@contextmanager
def _saying_if_slow(remote: Remote) -> Iterator[None]:
    """A plan is made outside any step, so no progress is shown for it."""
    message = f"Waiting for the git remote {remote.name} of {remote.root} to answer."
    timer = threading.Timer(_SECONDS_OF_SILENCE, remark, [message])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _open(root: Path, repository: str, reference: str, readers: list[ObjectId]) -> InGit:
    remote = Remote.of(root, repository)
    if remote is None:
        message = f"{root} has no remote for {repository}, so it cannot be told when an edit has been pushed."
        raise Unusable("checkout-differs", message, readers, f"Give --checkout a clone of {repository}.")
    kind, name = guess_reference(reference)
    with _saying_if_slow(remote):
        references = remote.references()
        branch = remote.default_branch() or name if name == "HEAD" else name
    is_branch = f"refs/heads/{branch}" in references
    # Faros tries a tag before a branch.
    if (
        kind != "branch"
        or f"refs/tags/{reference}" in references
        or (not is_branch and re.fullmatch(r"[0-9a-f]{4,}|.*[~^].*", name))
    ):
        raise Unusable(
            "pinned-track",
            f"{some(readers)} is pinned to the tag or commit {reference}, so no commit would reach Faros.",
            readers,
            "Point its spec.reference at a branch that holds the same files, and then plan again.",
        )
    with _saying_if_slow(remote):
        tip = remote.tip(branch) if is_branch else None
    if tip is None:
        message = f"The remote {remote.name} of {root} has no branch {branch}, which Faros reads."
        raise Unusable("checkout-differs", message, readers, f"Give --checkout a clone of {repository}.")
    return InGit(root, remote, repository, branch, tip)
