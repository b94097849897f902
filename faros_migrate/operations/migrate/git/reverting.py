"""What a rollback must edit in git: what its migration edited, and what has been committed since."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from faros_migrate.faros import tracks
from faros_migrate.faros.controllers import Controller
from faros_migrate.faros.installation import Installation
from faros_migrate.faros.plan import ControllerPlan, FarosRollbackPlan
from faros_migrate.faros.track_ownership import TrackOwnership, reading
from faros_migrate.faros.tracked import list_tracked
from faros_migrate.faros.undoing import Undoing
from faros_migrate.operations.migrate.git import diff, files, sequence, tracked
from faros_migrate.operations.migrate.git.checkout import SET_ASIDE, Branch, before_migration
from faros_migrate.operations.migrate.git.edit_git import EditGit
from faros_migrate.operations.migrate.git.edits import GitEdits, TrackEdit, in_git, key_of
from faros_migrate.operations.migrate.git.files import CannotEdit
from faros_migrate.operations.migrate.git.stop_in_git import to_stop
from faros_migrate.operations.migrate.git.survey import InGit, Unusable, find_in_git
from faros_migrate.operations.migrate.notices import blocker
from faros_migrate.runs.history import History
from faros_migrate.runs.notices import Objection, add_objections
from faros_migrate.runs.session import Session
from namespacecheck.analysis import naming
from namespacecheck.analysis.snapshot import Snapshot
from namespacecheck.objects import Obj, ObjectId
from namespacecheck.text import some


@dataclass
class Reverting:
    session: Session
    done: History
    undoing: Undoing
    going: list[Obj]
    """The tracks that the rollback deletes."""
    stops: bool
    """Otherwise the migration has only asked git to stop Faros, which still runs."""

    def __post_init__(self) -> None:
        step, journal = self.done.plan.step(EditGit), self.done.run.journal
        begun = any(journal.has("writing", name) for name in ("stop-in-git", "release-tracks", "edit-git"))
        self.client, self.earlier = self.session.client, step.edits if step and begun else None

    def plan(self, plan_for: Callable[[GitEdits | None], FarosRollbackPlan]) -> FarosRollbackPlan:
        plan, checkout = plan_for(None), self.session.invocation.checkout
        try:
            if not checkout:
                objections = self._without_checkout()
            elif located := self._locate(checkout):
                found, edits = located
                deleted = self._deleted_from_git(found)
                self.undoing.lost = [track for track in self.undoing.lost if track not in deleted]
                plan, objections = plan_for(edits), found.doubts()
                plan.left += [f"{t.id}: git no longer has it, so it is not created again." for t in deleted]
                self._add_commits(plan, found, edits)
            else:
                objections = []
        except Unusable as unusable:
            objections = [unusable.objection]
        except CannotEdit as error:
            objections = [blocker("checkout-differs", str(error), [], "Mend that file, and push it.")]
        add_objections(plan, objections)
        if any(objection.blocks for objection in objections):
            suggested = self.earlier.checkout if self.earlier else "DIR"
            plan.retry_with = [] if checkout else ["--checkout", suggested]
        return plan

    def _add_commits(self, plan: FarosRollbackPlan, found: InGit, edits: GitEdits) -> None:
        stopping = [planned.key for planned in to_stop(self.session.view(plan))]
        earlier = before_migration(found.root, edits)
        now = edits if stopping else tracked.with_never_counted(self.client, edits, plan.controllers)
        edits.commits = diff.commits(found.files_in(edits.folders), now, plan.controllers, stopping, earlier)
        found.refuse_if_behind(sorted({file.path for commit in edits.commits for file in commit.files}))
        first_edit = (
            partial(files.to_stop, keys=stopping)
            if stopping
            else partial(files.to_finish, edits=now, controllers=plan.controllers)
        )
        if edits.commits and (others := Branch(found.root, edits).other_changes(found.tip, first_edit)):
            raise Unusable("checkout-differs", others, [], SET_ASIDE)

    def _without_checkout(self) -> list[Objection]:
        """A blocker, if git would undo the rollback."""
        tracks_in_git = [track.id for track in self.going if tracked.read_tracked(self.client, track.id)]
        edited = self.earlier.controllers if self.earlier else []
        controllers = [c for c in self.undoing.restored if c.key in edited or self._git_differs(c)]
        # In the first pause, nothing but the replica count has been edited.
        first_pause = bool(controllers) and not self.done.run.journal.has("started", "scale-down")
        changes = [
            *(f"Give {c} the image {c.image}, its old flags and replicas: {c.replicas}" for c in controllers),
            *map(sequence.describe, [] if first_pause else self._track_edits(tracks_in_git)),
        ]
        if not changes:
            return []
        commits = self.earlier.commits[: 1 if first_pause else None] if self.earlier else []
        paths = sorted({file.path for commit in commits for file in commit.files})
        return [
            blocker(
                "checkout-needed",
                "Faros applies from git what the rollback changes, so git has to be reverted with it"
                + (f", in {some(paths)}" if paths else "")
                + f": {some(changes, 10)}.",
                [*map(tracked.controller_id, controllers), *tracks_in_git],
                "Pass --checkout DIR, with a clone of that repository: the rollback makes these edits in "
                "a safe order. Do not revert by hand while Faros runs: it deletes a track that leaves git, "
                "with all its workloads.",
            )
        ]

    def _locate(self, checkout: str) -> tuple[InGit, GitEdits] | None:
        live = self.undoing.installation.tracks
        ownership = TrackOwnership(Installation(Snapshot([*live, *list_tracked(self.client)], set())))
        restored = self.undoing.restored
        needed = [*map(tracked.controller_id, restored), *(track.id for track in self.going)]
        found = find_in_git(checkout, ownership, needed, [], self.earlier)
        if found is None:
            return None
        present = found.edits()
        earlier = self.earlier or present
        committed = [track.id for track in self.going if key_of(track.id) in found.places]
        edits = replace(
            present,
            undoing=True,
            base=earlier.base,
            folders=sorted({*present.folders, *earlier.folders}),
            controllers=[c.key for c in restored if c.key in found.places or c.key in earlier.controllers],
            without_replicas=earlier.without_replicas,
            tracks=self._track_edits(committed, self._left_git(found)) if self.stops else [],
        )
        return (found, edits) if edits.controllers or edits.tracks else None

    def _left_git(self, found: InGit) -> list[ObjectId]:
        return files.left_git(found.files, self.earlier) if self.earlier else []

    def _deleted_from_git(self, found: InGit) -> list[Obj]:
        """Retired GitTracks that would bring back a deleted app. One that runs apart from git is no such."""
        left = self._left_git(found)
        apart = {in_git(t.id) for t in self.going if left and not tracked.read_tracked(self.client, t.id)}
        edits = self.earlier.tracks if self.earlier else []
        deleted = {edit.source for edit in edits if edit.source in left and edit.target not in apart}
        return [track for track in self.undoing.lost if in_git(track.id) in deleted]

    def _git_differs(self, planned: ControllerPlan) -> bool:
        body = tracked.read_tracked(self.client, tracked.controller_id(planned))
        if not body or not (manifest := tracked.manifest_in(body)).get("spec"):
            return False
        setup = Controller(manifest, planned.container).setup
        return setup.program != planned.after.program or bool(planned.replicas and not setup.replicas)

    def _track_edits(self, committed: list[ObjectId], left_git: Collection[ObjectId] = ()) -> list[TrackEdit]:
        """`committed` are the tracks in git that go. Each makes way for the GitTracks that it replaced."""
        restores: dict[ObjectId, list[ObjectId]] = {}
        staying: set[ObjectId] = set()
        for edit in self.earlier.tracks if self.earlier else ():
            if edit.target:
                staying |= {edit.target} if edit.target_was_there else set()
                returns = not (edit.keeps_source or edit.source in left_git)
                restores.setdefault(edit.target, []).extend([edit.source] if returns else [])
        for track in self.going:
            if track.id in committed and in_git(track.id) not in restores:
                restores[in_git(track.id)] = [in_git(t.id) for t in self.undoing.lost if _replaces(track, t)]
        return [
            TrackEdit(source=source, target=target, keeps_source=at > 0 or source in staying)
            for source, targets in restores.items()
            for at, target in enumerate(targets or [None])
        ]


def _replaces(track: Obj, retired: Obj) -> bool:
    named_after = track.id.name in (naming.plain_name(retired.id), naming.suffixed_name(retired.id))
    alike = reading(track) == tracks.spec_key(tracks.replacement_spec(retired, ""))
    return not track.id.namespace and (named_after or alike)
