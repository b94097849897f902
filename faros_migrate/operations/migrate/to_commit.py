"""Files for whoever keeps Faros's manifests somewhere that the migration does not edit."""

from faros_migrate.engine.files import unwritable, write_atomically
from faros_migrate.faros.plan import ControllerPlan
from faros_migrate.operations.migrate.git.edit_git import EditGit
from faros_migrate.operations.migrate.git.edits import key_of
from faros_migrate.operations.migrate.plan import MigrationPlan
from faros_migrate.reports.masking import masked_document
from faros_migrate.runs.context import Context
from faros_migrate.runs.history import History
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy.redaction import MASK, without_credentials

_FOLDER = "to-commit"
_SECRETS = f"# URLs lack their credentials, and other secrets stand as {MASK}. Supply them before use.\n"


def folder_of(history: History) -> str | None:
    """Of a finished run that has left any files."""
    folder = history.run.folder / _FOLDER
    return f"{folder}/" if history.run.finished and folder.is_dir() else None


def leave_files(context: Context) -> None:
    """What a run has put in git itself is left out."""
    plan = context.history.plan_as(MigrationPlan)
    step = plan.step(EditGit)
    in_git = (
        {*step.edits.controllers, *(key_of(e.target) for e in step.edits.tracks if e.target)}
        if step
        else set()
    )
    new_tracks = [*plan.cluster_git_tracks, *plan.git_tracks]
    files = {"tracks.yaml": [track for track in new_tracks if key_of(ObjectId.of(track)) not in in_git]}
    for controller in plan.controllers:
        name = controller.key.lower().replace("/", "_")
        if controller.manifest:
            files[f"{name}.yaml"] = [controller.manifest]
        elif (
            controller.key not in in_git
            and controller.before
            and controller.before.program != controller.after.program
        ):
            files[f"{name}.patch.yaml"] = [_patch(controller)]
    folder = context.history.run.folder / _FOLDER
    for name, manifests in files.items():
        if manifests:
            with unwritable(folder):
                folder.mkdir(mode=0o700, exist_ok=True)
            safe = [_without_secrets(manifest) for manifest in manifests]
            write_atomically(
                folder / name, ((_SECRETS if safe != manifests else "") + to_yaml(*safe)).encode()
            )


def _patch(controller: ControllerPlan) -> Json:
    """A strategic merge patch, for kustomize or `kubectl patch`."""
    container: Json = {"name": controller.container, "image": controller.image}
    for field in ("command", "args"):
        if (words := getattr(controller, field)) != getattr(controller.before, field):
            container[field] = words or None
    return {
        "apiVersion": "apps/v1",
        "kind": controller.kind,
        "metadata": {"name": controller.name, "namespace": controller.namespace},
        "spec": {"template": {"spec": {"containers": [container]}}},
    }


def _without_secrets(manifest: Json) -> Json:
    masked = masked_document(manifest)
    del masked["schemaVersion"]
    if repository := manifest["spec"].get("repository"):
        masked["spec"]["repository"] = without_credentials(repository)
    return masked
