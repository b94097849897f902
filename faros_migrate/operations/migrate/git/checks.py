"""Does Faros apply from git what the migration changes, with no checkout to change it there?"""

from collections.abc import Iterable, Iterator

from faros_migrate.operations.migrate.git.edit_git import EditGit
from faros_migrate.operations.migrate.git.edits import key_of
from faros_migrate.operations.migrate.plan import MigrationPlan
from faros_migrate.runs.notices import Objection
from namespacecheck import faros

_ABOUT_GIT = ("self-managed", "gittracks-in-git")
_ABOUT_THE_CHECKOUT = ("checkout-differs", "pinned-track", "several-repositories")
_REMEDY = (
    "Pass --checkout DIR, with a clone of that repository. The run then makes the edits there in a safe "
    "order, and pauses for you to push them. Do not replace or remove these manifests by hand while Faros "
    "runs: it deletes what leaves git, with all that it owns."
)


def has_unusable_checkout(plan: MigrationPlan) -> bool:
    return any(notice.id in _ABOUT_THE_CHECKOUT for notice in plan.blockers)


def with_checkout_in_mind(plan: MigrationPlan, objections: Iterable[Objection]) -> Iterator[Objection]:
    """Drops those that the plan's edits answer, and has the others name the flag."""
    step = plan.step(EditGit)
    edited = {*step.edits.controllers, *map(key_of, step.edits.removed)} if step else set()
    for objection in objections:
        notice = objection.notice
        if notice.id in _ABOUT_GIT:
            subjects = {key_of(obj) for obj in notice.objects if not faros.is_tracked(obj)}
            if has_unusable_checkout(plan) or subjects <= edited or (step and not objection.blocks):
                continue
            if objection.blocks:
                notice.remedy = _REMEDY
        yield objection
