"""Plans a migration together with its edits to a checkout."""

from collections.abc import Callable

from msgspec.structs import replace

from faros_migrate.faros.controllers import Controller
from faros_migrate.faros.plan import ControllerPlan
from faros_migrate.faros.track_ownership import TrackOwnership
from faros_migrate.manifests.git import ask_git
from faros_migrate.operations.migrate.git import diff
from faros_migrate.operations.migrate.git.edit_git import EditGit
from faros_migrate.operations.migrate.git.edits import GitEdits
from faros_migrate.operations.migrate.git.files import CannotEdit
from faros_migrate.operations.migrate.git.planning import KeptInGit
from faros_migrate.operations.migrate.git.survey import InGit, Unusable, find_in_git
from faros_migrate.operations.migrate.git.tracked import controller_id
from faros_migrate.operations.migrate.notices import blocker, warning
from faros_migrate.operations.migrate.plan import MigrationPlan
from faros_migrate.runs.notices import Objection
from namespacecheck.text import some


def plan_with_checkout(
    checkout: str, ownership: TrackOwnership, plan_for: Callable[[KeptInGit | None], MigrationPlan]
) -> tuple[MigrationPlan, list[Objection]]:
    plan = plan_for(None)
    if not plan.steps:
        return plan, []
    installation = ownership.installation
    needed = [*(controller.id for controller in installation.controllers), *plan.retired]
    optional = [track.id for track in installation.tracks if track.id not in plan.retired]
    try:
        found = find_in_git(checkout, ownership, needed, optional)
        if found and found.places:
            plan = plan_for(_kept(found, installation.controllers))
        if not (found and (step := plan.step(EditGit))):
            message = (
                f"Faros applies nothing from {checkout} that the migration changes, so no file is edited."
            )
            return plan, [warning("checkout-unused", message, [], "Leave --checkout out.")]
        running = [c.key for c in installation.controllers if c.setup.replicas]
        stopping = step.edits.controllers if running else []
        step.edits.commits = diff.commits(
            found.files_in(step.edits.folders), step.edits, plan.controllers, stopping, {}
        )
        _refuse_differences(found, step.edits, plan.controllers)
    except Unusable as unusable:
        return plan, [unusable.objection]
    except CannotEdit as error:
        return plan, [blocker("checkout-differs", str(error), [], "Mend that file, push it, and plan again.")]
    return plan, found.doubts()


def _kept(found: InGit, controllers: list[Controller]) -> KeptInGit:
    specs = {
        c.key: found.places[c.key].manifest.get("spec") or {} for c in controllers if c.key in found.places
    }
    edits = replace(
        found.edits(),
        controllers=list(specs),
        without_replicas=[key for key, spec in specs.items() if "replicas" not in spec],
    )
    replicas = {key: spec["replicas"] for key, spec in specs.items() if isinstance(spec.get("replicas"), int)}
    return KeptInGit(edits, found.applied_by, replicas)


def _refuse_differences(found: InGit, edits: GitEdits, controllers: list[ControllerPlan]) -> None:
    """What is pushed must be the plan's edits and nothing else."""
    root, branch = found.root, f"{found.remote.name}/{found.branch}"
    paths = sorted({file.path for commit in edits.commits for file in commit.files})
    found.refuse_if_behind(paths)
    if ask_git(root, "merge-base", "--is-ancestor", "HEAD", found.tip) is None:
        message = f"{root} has commits that {branch} lacks, and a push would take them along."
        raise Unusable("checkout-differs", message, [], f"Check out {branch} as it is, or use a fresh clone.")
    if changed := [path for path in paths if ask_git(root, "status", "--porcelain", "--", path)]:
        message = f"{root} has changes to {some(changed)} that are not committed."
        raise Unusable("checkout-differs", message, [], "Discard them, or use a fresh clone.")
    for planned in controllers:
        if not (planned.before and (place := found.places.get(planned.key))):
            continue
        program = Controller(place.manifest, planned.container).setup.program
        if program not in (planned.before.program, planned.after.program):
            raise Unusable(
                "checkout-differs",
                f"{place.path} in {branch} gives {planned} another image or other flags than it has.",
                [controller_id(planned)],
                "Wait until Faros has applied that commit, or make git say what runs. Then plan again.",
            )
