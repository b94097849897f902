"""Would the new owner take each object as it is, and nothing else?"""

from collections.abc import Iterator

from faros_migrate.manifests.fields import without_secret_data
from faros_migrate.operations.handoff.facts import Facts
from faros_migrate.operations.handoff.notices import blocker, warning
from faros_migrate.operations.handoff.plan import HandoffPlan
from faros_migrate.runs.notices import Objection
from faros_migrate.tools import operators
from faros_migrate.tools.marks import Marks, key_of
from faros_migrate.tools.targets import TARGETS
from namespacecheck import faros
from namespacecheck.objects import ObjectId
from namespacecheck.secrecy.known import Known
from namespacecheck.secrecy.rule import credentials_among, leaves
from namespacecheck.text import some

_STRATEGY = f"{faros.GROUP}/update-strategy"
_INTO_A_SECRET = "Move that into a Secret in git, and let Faros apply it."


def previews(plan: HandoffPlan, facts: Facts) -> Iterator[Objection]:
    target = TARGETS[plan.owner.tool]
    title = target.title
    for tracked, cause in facts.unreadable.items():
        yield blocker(
            "unreadable-object",
            f"Cannot tell which workload {tracked} stands for: {cause}.",
            [tracked],
            "Mend its manifest in git, and let Faros apply it.",
        )
    for subject, handed in zip(facts.subjects, plan.objects, strict=True):
        if subject.outcome.unknown:
            yield blocker(
                "preview-failed" if subject.live else "unreadable-object",
                f"What {title} would do to {subject.id} is not known. {subject.outcome.unknown}",
                [subject.id],
                subject.outcome.remedy,
            )
        elif not subject.live:
            yield blocker(
                "workload-missing",
                f"{subject.id} has a tracked object, but does not exist. {title} would create it.",
                [subject.id],
                f"Let Faros create it, or remove it from git. The status of {subject.tracked} may say why.",
            )
        if handed.changes:
            withheld = target.withholds(subject.manifest)
            yield blocker(
                "difference",
                f"{title} would change {some(change.field for change in handed.changes)} of {subject.id}"
                + (", if you gave the chart its values from git." if withheld else "."),
                [subject.id],
                "Make git and the cluster agree.",
            )


def credentials(plan: HandoffPlan, facts: Facts) -> Iterator[Objection]:
    """A chart gets a copy of each manifest, and may be published where git is not."""
    if TARGETS[plan.owner.tool].git:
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


def failures(plan: HandoffPlan, facts: Facts) -> Iterator[Objection]:
    """Faros lets the server drop what it does not know, and never removes what git lacks."""
    target = TARGETS[plan.owner.tool]
    for subject in facts.subjects:
        outcome = subject.outcome
        if outcome.faults:
            yield blocker(
                "invalid-manifest",
                f"{target.title} would fail on {some(outcome.faults)} in the manifest of {subject.id}.",
                [subject.id],
                "Mend the manifest in git.",
            )
        if outcome.recreates:
            yield blocker(
                "would-recreate",
                f"{target.title} would delete {subject.id} and create it again, since the object asks for "
                f"force. {outcome.refusal}",
                [subject.id],
                "Remove that annotation or label from its manifest in git, and let Faros apply that.",
            )
        elif outcome.refusal:
            yield blocker(
                "preview-failed",
                f"The {target.unit} would fail on {subject.id}. {outcome.refusal}",
                [subject.id],
                outcome.remedy,
            )


def annotations(plan: HandoffPlan, facts: Facts) -> Iterator[Objection]:
    target = TARGETS[plan.owner.tool]
    for subject in facts.subjects:
        strategy = Marks.of(subject.manifest).annotations.get(_STRATEGY, "update")
        if strategy != "update":
            yield blocker(
                "update-strategy",
                f"{subject.id} has the update strategy {strategy}, which {target.title} does not know: it "
                "would patch the object like any other.",
                [subject.id],
                f"Remove {_STRATEGY} from its manifest once plain updates suit it.",
            )
        if hook := subject.wanted and target.hook(Marks.of(subject.wanted)):
            yield blocker(
                "helm-hook",
                f"{subject.id} has the annotation {hook}, so {target.title} would delete and recreate it.",
                [subject.id],
                "Remove the annotation from its manifest in git, and let Faros apply that.",
            )


def claims(plan: HandoffPlan, facts: Facts) -> Iterator[Objection]:
    for subject, handed in zip(facts.subjects, plan.objects, strict=True):
        generator = subject.live and operators.generator(Marks.of(subject.live))
        makers = [claim.name for claim in handed.rivals if claim.tool == operators.Operator.tool]
        if makers := [f"{generator.kind} {generator.name}"] if generator else makers:
            yield blocker(
                "operator-generated",
                f"{subject.id} is generated from {some(makers)}, whose controller would fight the new owner.",
                [subject.id],
                "Decide which of the two keeps it. Removing its manifest from git while Faros owns it can "
                "delete it.",
            )
        if others := [claim for claim in handed.rivals if claim.tool != operators.Operator.tool]:
            yield blocker(
                "other-owner",
                f"{subject.id} is claimed by {some(others)} too.",
                [subject.id],
                "Have that tool release it first. `faros-migrate owners` says what removing it does.",
            )
        holds = facts.records.holds(Marks.of(subject.live)) if subject.live else []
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
            f"Other tools' claims may be hidden in {gap.resource}. {gap.reason}",
            [],
            "Run this as a user who may list them.",
        )


def checkout(plan: HandoffPlan, facts: Facts) -> Iterator[Objection]:
    target = TARGETS[plan.owner.tool]
    if target.git and not facts.checkout:
        yield blocker(
            "no-checkout",
            f"{target.title} applies the folder in git, not the objects that Faros has, and that folder was "
            "not compared with them.",
            [],
            "Clone the repository, check out the track's reference, and pass --checkout DIR.",
        )
    if target.git and not (facts.checkout and facts.checkout.is_git):
        message = "Without a git checkout, a reference that is not a whole commit id is taken for a branch."
        yield warning("reference-guessed", message, [], "If it is a tag, say so in Flux's GitRepository.")
    if not (facts.checkout and facts.by_faros):
        return
    stale = [
        subject.id
        for subject in facts.subjects
        if facts.by_faros.objects.get(key_of(subject.id), ("", None))[1] != subject.manifest
    ]
    doubts = [facts.checkout.doubt] if facts.checkout.doubt else []
    doubts += [f"Faros applies {some(stale)} from a manifest that it does not have."] if stale else []
    if doubts:
        yield blocker(
            "checkout-differs",
            f"The checkout is not what Faros applies. {' '.join(doubts)}",
            stale,
            "Pull the track's reference, and wait until Faros has applied it.",
        )


def skipped(plan: HandoffPlan, facts: Facts) -> Iterator[Objection]:
    title = TARGETS[plan.owner.tool].title
    for subject in facts.subjects:
        if subject.skipped:
            yield blocker(
                "file-skipped",
                f"{title} would skip {subject.id}, so nobody would manage it: {subject.skipped}.",
                [subject.id],
                "Accept this if the object may stay as it is. Otherwise remove the cause first.",
            )


def files(plan: HandoffPlan, facts: Facts) -> Iterator[Objection]:
    target = TARGETS[plan.owner.tool]
    if not (target.git and facts.by_faros and facts.by_new_owner):
        return
    title, reading = target.title, facts.by_new_owner.reading
    for path, cause in reading.failures.items():
        message = f"{title} would fail on {path}, and apply nothing: {cause}."
        yield blocker("file-fails", message, [], "Mend the file, or move it out of the track's folder.")
    for path, cause in reading.opaque.items():
        message = f"What {title} would make of {path} is not known: {cause}."
        yield blocker(
            "preview-failed", message, [], f"Compare what {title} builds with the cluster yourself."
        )
    for subject in facts.subjects:
        path, _ = facts.by_faros.objects.get(key_of(subject.id), ("", None))
        if not (subject.wanted or subject.skipped) and path and path not in reading.failures:
            yield blocker(
                "file-skipped",
                f"{title} would skip {subject.id} in {path}, so nobody would manage it.",
                [subject.id],
                target.git.if_skipped,
            )
    handed = {key_of(subject.id) for subject in facts.subjects}
    for key, (path, manifest) in facts.by_new_owner.objects.items():
        if key not in handed and not target.skips(Marks.of(manifest)):
            yield blocker(
                "newly-applied",
                f"{title} would apply {ObjectId.of(manifest)} from {path}, which Faros ignores or another "
                "track owns. That was not previewed.",
                [ObjectId.of(manifest)],
                "Remove it from this track's folder, or have this track apply it first.",
            )


ALL = (previews, credentials, failures, annotations, claims, checkout, skipped, files)
