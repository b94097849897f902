"""Declares a release: its chart and values, and whatever has been changed by hand since."""

from collections.abc import Iterator

from faros_migrate.adopt import additions, rivals, selection, workloads
from faros_migrate.adopt.carrying import Carrier
from faros_migrate.adopt.chart_search import find_chart
from faros_migrate.adopt.notices import Fault
from faros_migrate.adopt.placement import Place
from faros_migrate.adopt.previews import Preview, Previewer, check_previews
from faros_migrate.adopt.proposal import Adopting, Proposal
from faros_migrate.adopt.value_search import defaults_of
from faros_migrate.manifests.metadata import CRD, key_of
from faros_migrate.manifests.patches import merged
from faros_migrate.manifests.programs import ProgramFailed, staged
from faros_migrate.releases import charts, program
from faros_migrate.releases.installed import InstalledRelease, read_release
from faros_migrate.releases.program import Renderer
from faros_migrate.releases.records import BadRecord
from faros_migrate.tools.declarations import ReleasePlan
from faros_migrate.tools.holds import OwnerId
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import excerpt, some

_STILL_CHANGES = (
    "Where the chart makes a password up at each render, give the live one as a value, or use the chart's "
    "option for an existing Secret. Upgrade the release with that, and adopt it then."
)


def read(adopting: Adopting, owner: OwnerId) -> InstalledRelease:
    """Its latest deployed revision."""
    findings, history = adopting.findings, adopting.survey.ownership.records.releases[owner].history
    last, deployed = history.last, history.deployed
    remedy = (
        "Let it finish, or upgrade it until it is deployed. If helm was killed, first delete only the record "
        "of the pending revision. A rollback or an uninstall deletes objects."
    )
    state = f"Revision {last.number} of {owner} is {last.status}"
    if not deployed or last.status not in ("deployed", "failed", "superseded"):
        raise findings.stop(
            "unusable-release", state + ("." if deployed else ", and none is deployed."), remedy
        )
    try:
        release = read_release(deployed, adopting.survey.get(deployed.record) or {})
    except BadRecord as error:
        message = f"The record {deployed.record} cannot be read: {error}."
        raise findings.stop("unusable-release", message, "Restore the record from a backup.") from error
    if cause := adopting.gitops.cannot_continue(release):
        raise findings.stop("unusable-release", f"{owner}: {cause}", "Move its records to Secrets first.")
    findings.passed("unusable-release")
    adopting.withheld.allow([release.chart_name, release.chart_version, release.name])
    adopting.withheld.learn_secrets([*release.objects, *release.hooks])
    adopting.withheld.learn_values(release.values)
    findings.check(
        "failed-release",
        [Fault(f"{state}. The declaration is made from revision {deployed.number}.")] * (last != deployed),
        "Upgrade it until it is deployed. If you accept this, what that revision changed counts as drift.",
    )
    return release


def propose(adopting: Adopting, release: InstalledRelease, place: Place) -> Proposal:
    survey, gitops, findings = adopting.survey, adopting.gitops, adopting.findings
    earlier = {
        each: gitops.predecessor(survey, each) for each in selection.predecessors(survey, adopting.subject)
    }
    if earlier:
        findings.check(
            "operator-running",
            (
                Fault(f"{each} may still upgrade or uninstall the release for {owner}.", [each])
                for owner, predecessor in earlier.items()
                for each in predecessor.running
            ),
            "Scale it to zero, in git too if that applies it. Accept this if it watches other namespaces.",
        )
    chart = find_chart(
        adopting, release, place, [r for each in earlier.values() for r in each.chart_repositories]
    )
    to = adopting.applier(place.applied_folder, release)
    previewer = Previewer(survey, to, release.namespace)
    try:
        with program.readable():
            defaults, definitions = defaults_of(chart.files), charts.definitions(chart.files)
        with staged(chart.files) as folder:
            renderer = Renderer(
                release,
                folder,
                adopting.invocation.cluster_flags,
                survey.client.version,
                survey.reader.api_versions,
            )
            carrier = Carrier(adopting, renderer, previewer, merged(chart.taken_out, release.values))
            rendering, previews = carrier.carry(defaults, chart.files)
    except ProgramFailed as failure:
        message = f"The chart cannot be rendered: {excerpt(adopting.withheld.scrub(str(failure)), 500)}"
        remedy = "Upgrade the release to a chart that today's Helm and this cluster take, and adopt it then."
        raise findings.stop("not-rendered", message, remedy) from failure
    findings.passed("not-rendered")

    rendered = {key_of(each.id) for each in previews}
    dropped = [each for each in adopting.subject.objects if key_of(each) not in rendered]
    findings.check(
        "would-delete",
        [Fault(f"The release has {some(dropped)}, and the chart no longer renders that.", dropped)]
        * bool(dropped),
        "An upgrade would delete it. Find the value or the API version that the chart goes by.",
    )
    # An install, unlike an upgrade, creates what the crds folder has.
    absent = [
        previewer.preview(each)
        for each in (() if release.is_upgradable else definitions)
        if not survey.find(identity := survey.placed(each, "")) and key_of(identity) not in rendered
    ]
    check_previews(adopting, to, [*previews, *absent], _STILL_CHANGES)
    _warn_of_additions(adopting, previews)
    if carrier.newlines:
        message = (
            f"{to.title} would drop the last newline of {some(carrier.newlines)}, so a patch holds the text."
        )
        remedy = "Remove that patch before you change the text by a value or an upgrade, which it would hide."
        findings.warn("pinned", Fault(message), remedy)
    hooks = [survey.placed(hook, release.namespace) for hook in rendering.hooks]
    _check_hooks(adopting, hooks)
    rivals.check(adopting, previews, [survey.placed(each, "") for each in definitions])

    public, secret = adopting.withheld.split(carrier.values)
    names = some(".".join(path) for path in _names(secret))
    findings.check(
        "secret-values",
        [Fault(f"The values {names} are secret, and {to.title} takes values only from git.")]
        * bool(secret and not gitops.can_withhold),
        "Use the chart's option for an existing Secret. Upgrade the release with that, and adopt it then. "
        "Or adopt it with --to flux, which reads such values from a Secret. Pass one that only looks secret "
        "with --not-secret.",
    )
    minutes = workloads.rollout_minutes(each.live for each in previews if each.live)
    tenant = adopting.request.project or adopting.request.service_account
    plan = ReleasePlan(release, chart.origin, public, minutes, secret, carrier.patches, tenant)
    declared = gitops.declare_release(place.applied_folder, plan)
    proposal = Proposal(adopting, *declared, release=release, hooks=hooks, from_cluster=carrier.patched)
    proposal.previews = [*previews, *absent]
    proposal.predecessors = {owner: each.afterwards for owner, each in earlier.items()}
    installed = (*map(ObjectId.of, definitions), *(each.id for each in previews))
    proposal.defines = {each.name for each in installed if each.group_kind == CRD}
    if isinstance(chart.origin, str):
        proposal.chart_files = {f"{chart.origin}/{path}": content for path, content in chart.files.items()}
    return proposal


def _warn_of_additions(adopting: Adopting, previews: list[Preview]) -> None:
    found = adopting.survey.client.each(lambda seen: additions.undeclared(adopting.survey, seen), previews)
    for seen, fields in zip(previews, found, strict=True):
        if fields and seen.live:
            managers = sorted({name for each in fields for name in additions.managers_of(seen.live, each)})
            message = f"{seen.id} has {some(fields, 10)}, which the declaration lacks or has otherwise."
            message += f" That was written by {some(managers)}." * bool(managers)
            remedy = (
                "A sync leaves that in place, but it is lost if the object is ever created anew. "
                "Unless a controller writes it, declare it after the merge."
            )
            adopting.findings.warn("undeclared", Fault(message, [seen.id]), remedy)


def _check_hooks(adopting: Adopting, hooks: list[ObjectId]) -> None:
    if hooks:
        message = f"The first sync runs the hooks of {adopting.subject.name}."
        adopting.findings.warn("hooks", Fault(message, hooks), "Make sure that they can run again.")
    in_use = [each for each in hooks if each.kind not in ("Job", "Pod") and adopting.survey.find(each)]
    adopting.findings.check(
        "hook-replaces",
        (
            Fault(f"{each} is a hook, so the first sync deletes it and creates it anew.", [each])
            for each in in_use
        ),
        "Accept this only if nothing is lost with it.",
    )


def _names(values: Json) -> Iterator[tuple[str, ...]]:
    for name, value in values.items():
        yield from ((name, *rest) for rest in (_names(value) if isinstance(value, dict) else [()]))
