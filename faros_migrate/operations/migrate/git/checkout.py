"""Makes edits in the checkout, and pauses until the remote's branch holds them."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from faros_migrate.engine.runner import Paused
from faros_migrate.faros.planned_controllers import is_down
from faros_migrate.manifests.checkout import Checkout, contents_of, write_file
from faros_migrate.manifests.git import GitFailed, ask_git, run_git
from faros_migrate.manifests.remote import Remote, files_at, has_commit
from faros_migrate.manifests.sources import under
from faros_migrate.operations.migrate.git.edits import GitEdits
from faros_migrate.operations.migrate.git.files import SUFFIXES, Changes, same_objects
from faros_migrate.runs.context import Context
from namespacecheck.errors import Problem
from namespacecheck.text import count, plain, shell, some

_SHOWN = 20
Edit = Callable[[Mapping[str, bytes]], Changes]
SET_ASIDE = (
    "Do not push them: a running Faros deletes a track that leaves git, with all its workloads. Set them "
    "aside, or give --checkout a fresh clone."
)


def root_of(checkout: str) -> Path:
    remedy = "Give --checkout a clone of the repository that holds Faros's manifests."
    return Checkout.around(Path(checkout), remedy).root


def committed(root: Path, commit: str, folders: Iterable[str]) -> dict[str, bytes]:
    return {path: content for f in folders for path, content in files_at(root, commit, f, SUFFIXES).items()}


def before_migration(root: Path, edits: GitEdits) -> dict[str, bytes]:
    """For a rollback. A shallow clone lacks them, and then the edits are undone one by one."""
    with suppress(GitFailed):
        return committed(root, edits.base, edits.folders) if edits.undoing else {}
    return {}


@dataclass
class Branch:
    """The one that Faros reads, with the edits that it is to get."""

    root: Path
    edits: GitEdits

    @staticmethod
    def of(context: Context, edits: GitEdits) -> "Branch":
        return Branch(root_of(context.invocation.checkout or edits.checkout), edits)

    def see_pushed(self, context: Context, edit: Edit, *, stopping: bool) -> str:
        """Returns the commit of the remote's branch, and only once `edit` finds nothing to change in it."""
        root, edits = self.root, self.edits
        remote = Remote.of(root, edits.repository)
        context.progress.wait(f"the git remote of {root} to answer")
        tip = remote and remote.tip(edits.branch)
        context.progress.wait("")
        if not remote or not tip:
            raise Problem(
                f"{root} has no remote with the branch {edits.branch}.",
                f"Give --checkout a clone of {edits.repository}.",
            )
        lacking = edit(committed(root, tip, edits.folders))
        # A commit that is pushed later would undo what the remote holds now.
        if ask_git(root, "merge-base", "--is-ancestor", "HEAD", tip) is None:
            lacking |= edit(committed(root, "HEAD", edits.folders))
        if lacking and (others := self.other_changes(tip, edit)):
            raise Problem(others, SET_ASIDE)
        changes = edit(self._working_files())
        # A checkout that is only behind is left clean, so that it can still be pulled.
        written = changes if lacking else {path: changes[path] for path in self._uncommitted(changes)}
        if lacking or written:
            context.announce()
        for path, content in written.items():
            write_file(root / path, content)
        if not lacking:
            return tip
        raise self._pause(context, remote, tip, sorted({*lacking, *changes}), stopping=stopping)

    def holding(self, tip: str) -> str:
        return f"{self.edits.remote}/{self.edits.branch} holds the edits, at {tip[:12]}"

    def other_changes(self, tip: str, edit: Edit) -> str | None:
        """Says what the commit and the push of a pause would take to the branch besides `edit`."""
        root, folders = self.root, self.edits.folders
        base = ask_git(root, "merge-base", "HEAD", tip) or tip

        def edited(files: Mapping[str, bytes]) -> Changes:
            return {**files, **edit(files)}

        def changed_since(commit: str) -> set[str]:
            listing = run_git(root, "diff", "--name-only", "--no-renames", "-z", commit, "HEAD", "--")
            return set(filter(None, os.fsdecode(listing).split("\0")))

        head, working = committed(root, "HEAD", folders), self._working_files()
        # The second is the branch after a squash merge, which has our commits under other names.
        intended = [edited(committed(root, commit, folders)) for commit in {base, tip}]
        to_commit = {*edit(head), *edit(working)}
        after = edited(working)
        pushed = {**head, **{path: after.get(path) for path in to_commit}}
        others = [
            path
            for path in sorted(to_commit | (changed_since(base) & changed_since(tip)))
            if not any(path in files for files in (pushed, *intended))
            or not any(same_objects(pushed.get(path), files.get(path)) for files in intended)
        ]
        if not others:
            return None
        branch = f"{self.edits.remote}/{self.edits.branch}"
        return f"{root} has other changes to {some(others)}, which a push would take along to {branch}."

    def _working_files(self) -> dict[str, bytes]:
        files = contents_of(self.root, is_git=True).files
        paths = (path for folder in self.edits.folders for path in under(folder, files))
        return {path: files[path] for path in paths if path.endswith(SUFFIXES)}

    def _uncommitted(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if run_git(self.root, "status", "--porcelain", "--", path)]

    def _pause(
        self, context: Context, remote: Remote, tip: str, paths: list[str], *, stopping: bool
    ) -> Paused:
        edits, uncommitted = self.edits, self._uncommitted(paths)
        commands = []
        if uncommitted:
            if present := [path for path in uncommitted if (self.root / path).exists()]:
                commands.append(("add", "--", *present))
            commands.append(("commit", "-m", edits.message(stopping=stopping), "--", *uncommitted))
        if not has_commit(self.root, tip):
            commands.append(("pull", "--rebase", "--autostash", remote.name, edits.branch))
        commands.append(("push", remote.name, f"HEAD:{edits.branch}"))
        if stopping:
            why = "Faros would undo a scale-down, so git must say zero replicas. It stops when it reads that."
        elif is_down(context):
            why = (
                "Faros stays stopped until then: it would apply what git holds now. Do not start it by hand."
            )
        else:
            why = "Faros would otherwise apply what git holds now."
        return Paused(
            f"The edits to {count(len(paths), 'file')} must reach {remote.name}/{edits.branch}: "
            f"{some(paths, _SHOWN)}.",
            why,
            plain(f"They are made in {self.root}. Run this, or have them merged into {edits.branch}:"),
            *(f"  {shell('git', '-C', str(self.root), *words)}" for words in commands),
            "If git rejects the push because the branch has moved, resume the run for new commands.",
        )
