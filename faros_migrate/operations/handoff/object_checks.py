"""Would the new owner take each object as it is, and nothing else?"""

from collections.abc import Iterator

from faros_migrate.changes.trial import Trouble
from faros_migrate.manifests.fields import without_secret_data
from faros_migrate.manifests.metadata import ObjectMeta, key_of
from faros_migrate.operations.handoff.facts import Facts
from faros_migrate.operations.handoff.notices import Absolute, Acceptable, blocker, warning
from faros_migrate.operations.handoff.plan import HandoffPlan
from faros_migrate.runs.notices import Objection
from faros_migrate.tools import generated
from faros_migrate.tools.holds import OPERATOR
from namespacecheck import faros
from namespacecheck.objects import ObjectId
from namespacecheck.secrecy.known import Known, is_secret
from namespacecheck.secrecy.rule import credentials_among, leaves
from namespacecheck.text import some

_STRATEGY = f"{faros.GROUP}/update-strategy"
_INTO_A_SECRET = "Move that into a Secret in git, and let Faros apply it."
_IDS: dict[Trouble, Acceptable | Absolute] = {
    "hook": "helm-hook",
    "skipped": "file-skipped",
    "recreated": "would-recreate",
    "refused": "preview-failed",
    "unknown": "preview-failed",
    "invalid": "invalid-manifest",
}


def previews(plan: HandoffPlan, facts: Facts) -> Iterator[Objection]:
    title = plan.owner.title
    for tracked, cause in facts.unreadable.items():
        yield blocker(
            "unreadable-object",
            f"Cannot tell which workload {tracked} stands for: {cause}.",
            [tracked],
            "Mend its manifest in git, and let Faros apply it.",
        )
    for trial, handed in zip(facts.trials, plan.objects, strict=True):
        for trouble, message, remedy in trial.findings():
            is_unread = trouble == "unknown" and not trial.live
            yield blocker(
                "unreadable-object" if is_unread else _IDS[trouble], message, [handed.object], remedy
            )
        if not (trial.live or trial.outcome.unknown):
            yield blocker(
                "workload-missing",
                f"{trial.id} has a tracked object, but does not exist. {title} would create it.",
                [handed.object],
                f"Let Faros create it, or remove it from git. The status of {handed.tracked} may say why.",
            )
        if handed.changes:
            is_withheld = not plan.owner.gitops and is_secret(trial.manifest or {})
            yield blocker(
                "difference",
                f"{title} would change {some(change.field for change in handed.changes)} of {trial.id}"
                + (", if you gave the chart its values from git." if is_withheld else "."),
                [handed.object],
                "Make git and the cluster agree.",
            )


def credentials(plan: HandoffPlan, facts: Facts) -> Iterator[Objection]:
    """A chart gets a copy of each manifest, and may be published where git is not."""
    if plan.owner.gitops:
        return
    known = Known(subject.manifest for subject in facts.subjects)
    known.learn_secrets(facts.secrets, only_credentials=True)
    known.allow(subject.id.path for subject in facts.subjects)
    for subject in facts.subjects:
        charted = without_secret_data(subject.manifest)
        found = [(at, each) for at, _, each in credentials_among(charted)]
        found += [(at, each) for at, text in leaves(charted) if (each := known.repeated_in(text))]
        # These have ids of their own, so that to accept a false alarm passes no known secret.
        certain = {".".join(at): each.why for at, each in found if each.certain}
        suspect = {".".join(at): each.why for at, each in found if ".".join(at) not in certain}
        if certain:
            yield blocker("secret-in-file", _would_hold(subject.id, certain), [subject.id], _INTO_A_SECRET)
        if suspect:
            remedy = f"{_INTO_A_SECRET} Accept this if it is no credential."
            yield blocker("literal-credential", _would_hold(subject.id, suspect), [subject.id], remedy)


def _would_hold(obj: ObjectId, fields: dict[str, str]) -> str:
    return f"The chart would hold {obj}, where {some(f'{field} has {why}' for field, why in fields.items())}."


def annotations(plan: HandoffPlan, facts: Facts) -> Iterator[Objection]:
    for subject in facts.subjects:
        strategy = ObjectMeta.of(subject.manifest).annotations.get(_STRATEGY, "update")
        if strategy != "update":
            yield blocker(
                "update-strategy",
                f"{subject.id} has the update strategy {strategy}, which {plan.owner.title} does not know: "
                "it would patch the object like any other.",
                [subject.id],
                f"Remove {_STRATEGY} from its manifest once plain updates suit it.",
            )


def claims(plan: HandoffPlan, facts: Facts) -> Iterator[Objection]:
    for subject, handed in zip(facts.subjects, plan.objects, strict=True):
        generator = subject.live and generated.generator(ObjectMeta.of(subject.live))
        makers = [claim.name for claim in handed.rivals if claim.tool == OPERATOR]
        if makers := [f"{generator.kind} {generator.name}"] if generator else makers:
            yield blocker(
                "operator-generated",
                f"{subject.id} is generated from {some(makers)}, whose controller would fight the new owner.",
                [subject.id],
                "Decide which of the two keeps it. Removing its manifest from git while Faros owns it can "
                "delete it.",
            )
        if others := [claim.owner for claim in handed.rivals if claim.tool != OPERATOR]:
            yield blocker(
                "other-owner",
                f"{subject.id} is held by {some(others)} too.",
                [subject.id],
                "Have that tool release it first. `faros-migrate owners` says what removing it does.",
            )
        holds = facts.records.holds(ObjectMeta.of(subject.live)) if subject.live else []
        for hold in holds:
            if hold.is_unrecorded and hold.owner.name != plan.owner.path:
                message = f"{subject.id} may be held by {hold.owner}. {hold.cause}"
                yield blocker("claims-unseen", message, [subject.id], "Accept this if that release is gone.")
            elif hold.role == "patches":
                message = f"{subject.id} is written by {hold.owner} too."
                yield blocker("other-owner", message, [subject.id], "Make sure that it never deletes it.")
    for gap in sorted(set(facts.records.gaps)):
        yield blocker(
            "claims-unseen",
            f"Other owners may be hidden in {gap.resource}. {gap.reason}",
            [],
            "Run this as a user who may list them.",
        )


def checkout(plan: HandoffPlan, facts: Facts) -> Iterator[Objection]:
    if plan.owner.gitops and not facts.reference:
        yield blocker(
            "no-checkout",
            f"{plan.owner.title} applies the folder in git, not the objects that Faros has, and that folder "
            "was not compared with them.",
            [],
            "Clone the repository, check out the track's reference, and pass --checkout DIR.",
        )
    if plan.owner.gitops and (not facts.reference or facts.reference.is_guessed):
        message = "Without a git checkout, a reference that is not a whole commit id is taken for a branch."
        yield warning("reference-guessed", message, [], "If it is a tag, say so in Flux's GitRepository.")
    if not (facts.reference and facts.by_faros):
        return
    stale = [
        subject.id
        for subject in facts.subjects
        if facts.by_faros.objects.get(key_of(subject.id), ("", None))[1] != subject.manifest
    ]
    doubts = [facts.reference.doubt] if facts.reference.doubt else []
    doubts += [f"Faros applies {some(stale)} from a manifest that it does not have."] if stale else []
    if doubts:
        yield blocker(
            "checkout-differs",
            f"The checkout is not what Faros applies. {' '.join(doubts)}",
            stale,
            "Pull the track's reference, and wait until Faros has applied it.",
        )


def files(plan: HandoffPlan, facts: Facts) -> Iterator[Objection]:
    if not ((gitops := plan.owner.gitops) and facts.by_faros and facts.by_new_owner):
        return
    title, reading = plan.owner.title, facts.by_new_owner.reading
    for path, cause in reading.failures.items():
        message = f"{title} would fail on {path}, and apply nothing: {cause}."
        yield blocker("file-fails", message, [], "Mend the file, or move it out of the track's folder.")
    for path, cause in reading.opaque.items():
        message = f"What {title} would make of {path} is not known: {cause}."
        yield blocker(
            "preview-failed", message, [], f"Compare what {title} builds with the cluster yourself."
        )
    for subject, trial in zip(facts.subjects, facts.trials, strict=True):
        path, _ = facts.by_faros.objects.get(key_of(subject.id), ("", None))
        if not (trial.manifest or trial.skipped) and path and path not in reading.failures:
            yield blocker(
                "file-skipped",
                f"{title} would skip {subject.id} in {path}, so nobody would manage it.",
                [subject.id],
                gitops.if_skipped,
            )
    handed = {key_of(subject.id) for subject in facts.subjects}
    for key, (path, manifest) in facts.by_new_owner.objects.items():
        if key not in handed and not facts.to.skips(ObjectMeta.of(manifest)):
            yield blocker(
                "newly-applied",
                f"{title} would apply {ObjectId.of(manifest)} from {path}, which Faros ignores or another "
                "track owns. That was not previewed.",
                [ObjectId.of(manifest)],
                "Remove it from this track's folder, or have this track apply it first.",
            )


ALL = (previews, credentials, annotations, claims, checkout, files)
