"""Will Faros stay away from the objects, and can the new owner start?"""

from collections.abc import Iterator

from faros_migrate.faros import tracks
from faros_migrate.faros.installation import Installation
from faros_migrate.faros.track_ownership import TrackOwnership
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.manifests.sources import scheme_of
from faros_migrate.operations.handoff import declaration
from faros_migrate.operations.handoff.facts import Facts
from faros_migrate.operations.handoff.notices import blocker, warning
from faros_migrate.operations.handoff.plan import HandoffPlan
from faros_migrate.runs.notices import Objection
from faros_migrate.tools.registry import GITOPS, RECONCILERS
from namespacecheck import faros
from namespacecheck.text import count, some


def rival_tracks(plan: HandoffPlan, facts: Facts, installation: Installation) -> Iterator[Objection]:
    spec = tracks.spec_of(facts.tracks[0])
    ours = {handed.tracked.path for handed in plan.objects}
    for other in installation.tracks:
        if other.id in plan.tracks:
            continue
        wanted = [key for key, why in tracks.ignored(other).items() if tracks.CLAIMED_BY_ANOTHER in why]
        if shared := sorted(ours.intersection(wanted)):
            cause = f"has manifests for {some(shared)} too"
        elif tracks.folders_overlap(spec, tracks.spec_of(other)):
            cause = "reads some of the same files"
        else:
            continue
        yield blocker(
            "overlapping-track",
            f"{other.id} {cause}. Faros could own the objects again through it.",
            [other.id],
            "Give each track a folder of its own, and each object one manifest.",
        )


def sources(plan: HandoffPlan, facts: Facts, installation: Installation) -> Iterator[Objection]:
    tracked = {(obj.id.namespace, obj.id.name) for obj in installation.tracked}
    ours = {handed.tracked.path: handed.object for handed in plan.objects}
    for track in facts.tracks:
        record = track.id.namespace, faros.tracked_name(track.id)
        if record in tracked or any(map(faros.is_tracked, track.owners)):
            yield blocker(
                "track-in-git",
                f"Faros manages {track.id} from git, and would create it again.",
                [track.id],
                "Scale Faros to zero, and only then remove the track's manifest from git. Delete its tracked "
                "object with --cascade=false, and start Faros again.",
            )
        for hold in facts.records.writers(ObjectMeta.of(tracks.body_of(track))):
            if hold.owner.tool in RECONCILERS - {"faros"}:
                yield blocker(
                    "track-in-git",
                    f"{track.id} is managed by {hold.owner}, which would create it again.",
                    [track.id],
                    "Remove its manifest there with pruning off, so that the track stays, and accept this.",
                )
        ignored = tracks.ignored(track)
        if stale := [ours[key] for key in ours.keys() & ignored.keys() if "ignored globally" in ignored[key]]:
            yield blocker(
                "stale-object",
                f"Under --ignore-resource, Faros no longer follows git for {some(sorted(stale))}.",
                stale,
                "Check that the cluster and git agree on them.",
            )


def dependencies(plan: HandoffPlan, facts: Facts, installation: Installation) -> Iterator[Objection]:
    places = {plan.owner.namespace, *(handed.object.namespace for handed in plan.objects)}
    needed = {f"namespace-{place}": f"Namespace {place}" for place in places if place}
    for resource in {handed.resource for handed in plan.objects}:
        needed[f"customresourcedefinition-{resource}"] = f"CustomResourceDefinition {resource}"
    ownership = TrackOwnership(installation)
    for holding in ownership.holdings:
        held = [needed[obj.id.name] for obj in holding.owned if obj.id.name in needed]
        if held and not holding.namespace and holding.track.id not in plan.tracks:
            yield warning(
                "needs-other-track",
                f"These objects need {some(sorted(held))}, which {holding.track.id} still owns. Deleting "
                "that track, or the manifest, deletes them too.",
                [holding.track.id],
                "Hand that track over as well before you remove it.",
            )
    ours = {handed.tracked for handed in plan.objects}
    if strays := [obj.id for obj in ownership.unowned if obj.id not in ours]:
        yield warning(
            "unowned",
            f"No track owns {count(len(strays), 'other tracked object')}. They are not handed over, and "
            "deleting Faros's CRDs deletes their workloads.",
            strays,
            "Have a track adopt them, or delete them with --cascade=false.",
        )


def new_owner(plan: HandoffPlan, facts: Facts, installation: Installation) -> Iterator[Objection]:
    owner, target, gitops = plan.owner, plan.owner.declarer, plan.owner.gitops
    if facts.namesakes:
        message = f"{some(facts.namesakes)} exists already, and would be overwritten."
        yield blocker("name-taken", message, [], "Choose another name with --name.")
    source = declaration.source_of(facts)
    if gitops and scheme_of(source.repository) not in gitops.schemes:
        yield blocker(
            "unsupported-url",
            f"{owner.title} cannot fetch {source.repository}: it takes {some(gitops.schemes)} URLs.",
            [facts.tracks[0].id],
            "Give the track such a URL of the same repository first.",
        )
    if (minor := installation.snapshot.minor or 0) < target.oldest_kubernetes:
        yield warning(
            "kubernetes-too-old",
            f"{owner.title} {target.version} supports Kubernetes from 1.{target.oldest_kubernetes}, and "
            f"this is 1.{minor}.",
            [],
            f"Check that your {owner.title} works on this cluster before you hand anything over.",
        )
    if gitops and not facts.records.evidence.reader.preferred.keys() >= set(gitops.kinds):
        message = f"{owner.title}'s CRDs are not installed. Nothing repairs drift until {owner.title} runs."
        yield warning("tool-missing", message, [], f"Install {owner.title} first.")
    elif not facts.owner_has_namespace:
        message = f"There is no namespace {owner.namespace} for the {facts.to.unit}."
        yield blocker("no-namespace", message, [], "Create it, or choose another with --namespace.")


def output(plan: HandoffPlan, facts: Facts, installation: Installation) -> Iterator[Objection]:
    files = declaration.files(plan.owner, plan.declaration, facts.subjects)
    foreign = [
        path for path in facts.in_out if path not in files or facts.in_out[path] != files[path].encode()
    ]
    if foreign:
        yield blocker(
            "out-not-empty",
            f"{plan.request.out} holds other files: {some(sorted(foreign))}. None is ever overwritten.",
            [],
            "Give --out a new or empty directory.",
        )
    if cause := plan.owner.declarer.too_large(files):
        others = " or ".join(gitops.applier.title for gitops in GITOPS.values())
        yield blocker(
            "release-too-large", cause, [], f"Hand the track over to {others}, which keep no such record."
        )


ALL = (rival_tracks, sources, dependencies, new_owner, output)
