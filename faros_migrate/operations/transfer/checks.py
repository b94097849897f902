"""What stands in the way of a transfer."""

from collections import defaultdict
from collections.abc import Iterator

from faros_migrate.changes.trial import Trouble
from faros_migrate.operations.transfer.facts import Facts
from faros_migrate.operations.transfer.notices import Absolute, Acceptable, blocker, warning
from faros_migrate.owners.kubernetes_made import STATEFUL_SET
from faros_migrate.runs.notices import Objection
from faros_migrate.tools.registry import TOOLS
from namespacecheck.text import count, shell, some

_IDS: dict[Trouble, Acceptable | Absolute] = {
    "hook": "hook",
    "skipped": "would-skip",
    "recreated": "would-recreate",
    "refused": "preview-failed",
    "unknown": "preview-failed",
    "invalid": "invalid-manifest",
}
OF_MANIFESTS = {*_IDS.values(), "no-manifests", "old-marks", "difference", "unprotected", "caveat"}
"""What a saved plan has found in manifests that are not read again."""


def objections(facts: Facts) -> Iterator[Objection]:
    yield from _other_transfers(facts)
    yield from _objects(facts)
    yield from () if facts.approved else _previews(facts)
    yield from _owners(facts)
    yield from other_managers(facts)


def other_managers(facts: Facts) -> Iterator[Objection]:
    managed = defaultdict(list)
    for subject in facts.subjects:
        for hold in subject.holds:
            if hold.is_of_other_manager and hold.through != facts.move.new.owner:
                managed[hold.owner].append(subject.id)
    for owner, objects in managed.items():
        message = f"{owner} manages these objects. A transfer cannot stop it, and it may delete them."
        yield blocker("other-manager", message, objects, "First have it give them up without deleting them.")


def _other_transfers(facts: Facts) -> Iterator[Objection]:
    for id, objects in facts.in_transfer.items():
        remedy = f"Finish it with `faros-migrate resume {id}`, or undo it with `faros-migrate rollback {id}`."
        yield blocker("in-transfer", f"Transfer {id} is moving these objects.", objects, remedy)
    for id, objects in facts.unrecorded.items():
        message = f"These objects are on the move in transfer {id}, whose record is gone or damaged."
        remedy = (
            f"Run `{shell('faros-migrate', 'resume', id)}` in a state directory that has a copy of it. If "
            "accepted, this transfer takes its place, and resumes its old owner."
        )
        yield blocker("record-lost", message, objects, remedy)


def _objects(facts: Facts) -> Iterator[Objection]:
    for subject in facts.subjects:
        roles = {hold.role: hold for hold in subject.holds if hold.exists is not False}
        makers = (hold.owner for hold in subject.holds if hold.role == "record" or hold.is_generating)
        maker = subject.made_from or next(makers, None)
        if maker:
            remedy = "Move what it is made from, and keep this object out of the manifests."
            yield blocker(
                "generated-object", f"{subject.id} is made and kept by {maker}.", [subject.id], remedy
            )
        hook = subject.trial and not subject.trial.hook and subject.trial.to.hook(subject.meta)
        if hook or "hook" in roles:
            why = f"has {hook}" if hook else f"is a hook of {roles['hook'].owner}"
            message = f"{subject.id} {why}, and a hook is deleted and created again."
            yield blocker("hook", message, [subject.id], "Make it an ordinary object first, or leave it out.")
        if subject.live["metadata"].get("deletionTimestamp"):
            yield blocker(
                "being-deleted",
                f"{subject.id} is being deleted.",
                [subject.id],
                "Leave it out of the transfer.",
            )
    for owner, objects in facts.unsupported.items():
        message = f"{owner} holds these objects, and a transfer cannot make it give them up."
        remedy = "First have that tool release them. For Faros, that is `faros-migrate handoff`."
        yield blocker("unsupported-owner", message, objects, remedy)
    if facts.staying:
        message = f"{facts.move.new.owner} is the same release, so these would go to it as well."
        yield blocker(
            "part-of-release", message, facts.staying, "Name the old owner in place of its objects."
        )
    if left := sorted(facts.left_behind):
        message = "The old owner has these as hooks, or only installed them. They do not move."
        remedy = "The new owner may run the hooks again."
        if doomed := [each for each in left if facts.left_behind[each].removal_deletes is not False]:
            message += f" Removing the old owner deletes {some(doomed)}."
            remedy += " If what moves needs them, delete the old owner without a cascade."
        yield warning("left-behind", message, left, remedy)


def _previews(facts: Facts) -> Iterator[Objection]:
    new = facts.move.new.owner
    if missing := [subject.id for subject in facts.subjects if not subject.manifest]:
        given = {
            "--manifests": facts.request.manifests,
            "--chart": facts.request.chart,
            "--checkout": facts.request.checkout,
        }
        cause = next((f"{flag} lacks these" for flag in given if given[flag]), "There is no --manifests")
        remedy = f"Pass what {new} will apply with --chart, --checkout or --manifests."
        yield blocker("no-manifests", f"{cause}, so what {new} would change is not known.", missing, remedy)
    for subject in facts.subjects:
        one = [subject.id]
        for owner, names in subject.old_metadata.items():
            message = f"The manifest of {subject.id} names {owner}, in {some(names)}."
            yield blocker("old-marks", message, one, TOOLS[owner.tool].if_named)
        if trial := subject.trial:
            yield from (
                blocker(_IDS[each.trouble], each.message, one, each.remedy) for each in trial.findings()
            )
            yield from (warning("caveat", f"{subject.id}: {each}", one, "") for each in trial.outcome.caveats)
    if changed := [moved for moved in facts.move.objects if moved.changes]:
        fields = [f"{change.field} of {moved.object}" for moved in changed for change in moved.changes]
        message = f"{new} would change {count(len(fields), 'field')}: {some(fields)}."
        remedy = "Make the manifests and the cluster agree."
        yield blocker("difference", message, [moved.object for moved in changed], remedy)


def _owners(facts: Facts) -> Iterator[Objection]:
    if facts.unseen:
        message = f"Not every owner of the objects could be seen. {some(facts.unseen, 3)}"
        remedy = "Run this as a user who may list them. An owner that is out of reach is not suspended."
        yield blocker("claims-unseen", message, [], remedy)
    elif hidden := [side.owner for side in facts.move.old if side.unseen]:
        marked = f"The objects have the labels or annotations of {some(hidden)}"
        message = f"{marked}, which was not found and cannot be suspended."
        remedy = "If it runs in another cluster, stop it there until its source lacks the objects."
        if all(owner.tool == "helm" for owner in hidden):
            message = f"{marked}, which has no record in the cluster."
            remedy = (
                "If it was uninstalled, accept this. If it is in Helm's SQL storage, its uninstall deletes "
                "them: give them the keep annotation and upgrade, then drop them and upgrade with "
                "--history-max 1 until `helm history` has no revision that lists them. "
                "Then accept this."
            )
        yield blocker("claims-unseen", message, [], remedy)
    for owner in sorted({owner for subject in facts.subjects for owner in subject.doubtful}):
        message = f"{owner} cannot read its source, which may have these objects too."
        objects = [subject.id for subject in facts.subjects if owner in subject.doubtful]
        yield blocker(
            "claims-unseen", message, objects, "Mend that and refresh it, or make sure of its source."
        )
    for container, objects in facts.containers.items():
        message = f"{container} stays with the old owner, and would take {some(objects)} with it."
        keep = some(f"{name}: {value}" for name, value in facts.keep_annotations.items())
        remedy = (
            "Move it too" + f", or give it {keep} in that owner's source and let it sync" * bool(keep) + "."
        )
        if id := facts.returning.get(container):
            remedy = (
                f"Finish transfer {id} first. It is moving that object, but its rollback would give it back."
            )
        elif container in facts.hooks:
            remedy = "It is a hook, which is deleted whenever it runs. Make it an ordinary object first."
        elif container.group_kind == STATEFUL_SET:
            remedy = "Move it too, or have it retain its claims, in its retained revisions as well."
        yield blocker("container-stays", message, [container], remedy)
    for owner, standing in facts.standings.items():
        state = standing.state
        if state.busy:
            remedy = (
                "Wait for it to finish. If it was killed, run the test again, or delete only the record of "
                "the pending revision. Do not roll back: that deletes what the earlier revision lacks."
            )
            yield blocker(
                "release-pending", f"A release is in the middle of a change: {state.busy}.", [], remedy
            )
        if standing.unreadable:
            message = f"{standing.unreadable} A rollback to that revision could take the objects back."
            yield blocker("unreadable-record", message, [], "Delete that record, or restore it.")
        if state.remediations:
            message = f"{owner} deletes its objects after a failure, because of {some(state.remediations)}."
            yield blocker(
                "deleting-remediation", message, [], "Remove that setting until the transfer is done."
            )
        if state.uninstalls:
            message = f"{owner} uninstalls its release at its next sync, because {state.uninstalls}."
            yield blocker("would-uninstall", message, [], "Take that change back.")
        if state.delete_hooks:
            message = f"Deleting {owner} runs its {some(state.delete_hooks)} hooks, even once it is empty."
            remedy = "They may delete what has moved. Take them out of its source, and refresh it."
            yield blocker("delete-hooks", message, [], remedy)
        for cause, objects in standing.unprotected.items():
            message = f"The keep annotation against {owner} would not last on these objects. {cause}."
            remedy = "Add Prune=false,Delete=false to their sync options in both owners' sources, and sync."
            yield blocker("unprotected", message, objects, remedy)
        for switch, parents in standing.undone_by.items():
            message = f"{some(parents)} holds {switch}, and would resume it."
            remedy = " ".join(f"For {parent}: {how}" for parent, how in parents.items())
            remedy += " If a parent of its own reverts that, start there. Undo it all after the transfer."
            yield blocker("freeze-undone", message, [switch], remedy)
        for switch, by in standing.suspended_by.items():
            outcome = (
                "it takes no object until then" if owner == facts.move.new.owner else "this one resumes it"
            )
            remedy = f"Finish that transfer or roll it back. If accepted, {outcome}."
            yield blocker("already-frozen", f"{switch} was suspended by {by}.", [switch], remedy)
        if standing.stays_suspended:
            message = f"{owner} is suspended already and stays so. No sync can show the objects have left it."
            remedy = "The objects retain their keep annotation. Remove it once that owner has synced."
            yield warning("stays-suspended", message, [], remedy)
