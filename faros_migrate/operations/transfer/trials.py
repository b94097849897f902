"""Tries the new owner's manifests on the objects, or takes the outcome from a saved plan."""

from dataclasses import replace

from faros_migrate.changes.disclosing import RenderedSecrets, SecretsBeside
from faros_migrate.changes.rendered import Rendered, Wanted, place
from faros_migrate.changes.trial import Trial, try_out
from faros_migrate.manifests import differences, fields
from faros_migrate.manifests.disclosure import Disclosure
from faros_migrate.manifests.metadata import Key, ObjectMeta
from faros_migrate.operations.transfer import manifests, namespaces
from faros_migrate.operations.transfer.facts import Subject
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.operations.transfer.plan import Move, Moved, Request
from faros_migrate.runs.invocation import Invocation
from faros_migrate.tools.base import Owner
from faros_migrate.tools.dry_runs import Outcome
from faros_migrate.tools.registry import TOOLS
from namespacecheck.objects import Json


def preview_all(
    subjects: list[Subject], owners: Owners, rendered: Rendered, request: Request, invocation: Invocation
) -> list[Key]:
    """Returns what the new owner's manifests have, apart from hooks."""
    client, to, secrets = owners.client, owners.new, RenderedSecrets(owners.client)
    rendered = rendered or manifests.rendered_for(to, request, invocation, owners.records, secrets)
    placed = place(rendered, to, to.evidence.reader.served, to.namespace or request.namespace)
    wanted = {each.key: each for each in placed}
    if not namespaces.is_assumed(request.namespace, owners, rendered, placed):
        owners.move.assumed_namespace = ""
    read = [secrets.as_secret(), *(subject.live for subject in subjects), *(each.manifest for each in placed)]
    beside = (
        secrets.everywhere
        if request.chart or request.checkout
        else SecretsBeside(client, (s.id for s in subjects))
    )
    disclosure = beside.disclosure(read, show_values=request.show_values)
    client.each(lambda each: _preview(each, owners, wanted.get(each.meta.key), disclosure), subjects)
    return [key for key, each in wanted.items() if not to.hook(ObjectMeta.of(each.manifest))]


def take_previews(subjects: list[Subject], owners: Owners, approved: Move) -> list[Key]:
    """`preview_all` as a plan has stored them. Its pins say whether they still hold."""
    stored = {each.object: each for each in approved.objects}
    for moved in (subject.moved for subject in subjects if subject.id in stored):
        for name in ("changes", "previewed", "kept_labels", "annotations_afterwards", "may_scale"):
            setattr(moved, name, getattr(stored[moved.object], name))
    owners.move.assumed_namespace = approved.assumed_namespace
    return list(dict.fromkeys(key for side in approved.old for key in side.absent))


def _preview(subject: Subject, owners: Owners, wanted: Wanted | None, disclosure: Disclosure) -> None:
    moved, to = subject.moved, owners.new
    declared = final = None
    ours = [owners.old_metadata(moved, subject.meta, owners.giving), to.ownership_metadata]
    subject.trial = Trial(subject.id, to, None, subject.live, Outcome())
    if wanted:
        declared = ObjectMeta.of(wanted.manifest)
        harmless = {**to.harmless_annotations, **to.keep_annotations(ObjectMeta.unseen(subject.id))}
        gained = harmless.items() & declared.annotations.items()
        ours.append({"annotations": [name for name, _ in gained if name not in subject.meta.annotations]})
        built = (name for tool in TOOLS.values() for name in tool.build_labels if name in declared.labels)
        ours.append({"labels": [name for name in built if name not in subject.meta.labels]})
        _compare_metadata(subject, declared, [owners.old[side.owner] for side in owners.giving])
        subject.trial = trial = try_out(to, wanted.id, wanted.manifest, caveats=True)
        if not (to.is_as_applied(wanted.manifest) or trial.outcome.unknown):
            subject.trial = replace(trial, outcome=replace(trial.outcome, unknown=to.unseen_steps, remedy=""))
        if trial.live and (synced := trial.outcome.synced) and not trial.hook:
            moved.previewed, final = True, synced
            moved.changes = differences.changes(
                _without(trial.live, ours), _without(synced, ours), disclosure
            )
    spec = wanted.manifest.get("spec") if wanted else None
    sets_replicas = isinstance(spec, dict) and "replicas" in spec
    moved.may_scale = not sets_replicas or any(change.field == "spec.replicas" for change in moved.changes)
    note_labels_and_annotations(moved, subject.live, declared, final, owners)


def note_labels_and_annotations(
    moved: Moved, live: Json, declared: ObjectMeta | None, synced: Json | None, owners: Owners
) -> None:
    """Which of the old owners' labels the manifest has too, and what the keep annotations go back to."""
    meta, final = ObjectMeta.of(live), ObjectMeta.of(synced or live)
    same = {name for name, _ in declared.labels.items() & meta.labels.items()} if declared else set()
    moved.kept_labels = [
        name for side in owners.giving for name in owners.old[side.owner].common_labels if name in same
    ]
    protection = owners.protection(moved, meta, owners.giving)
    moved.annotations_afterwards = {name: final.annotations.get(name) for name in protection}


def _compare_metadata(subject: Subject, wanted: ObjectMeta, old: list[Owner]) -> None:
    for owner in old:
        names = (name for names in owner.metadata_on(wanted).values() for name in names)
        if telling := [name for name in names if name not in owner.common_labels]:
            subject.old_metadata[owner.id] = telling


def _without(body: Json, patches: list[Json]) -> Json:
    """The labels and annotations that the transfer itself changes are no difference."""
    for patch in patches:
        for part, meta in patch.items():
            body = fields.with_metadata(body, part, dict.fromkeys(meta))
    return body
