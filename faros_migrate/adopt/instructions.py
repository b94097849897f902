"""What to do before an adoption is merged, what follows, and the way back."""

from faros_migrate.adopt import external_secrets
from faros_migrate.adopt.commands import Commands
from faros_migrate.adopt.cut_over.planning import needs_a_transfer
from faros_migrate.adopt.description import Adoption
from faros_migrate.adopt.files import Files, Placed
from faros_migrate.manifests.folders import apply_words
from faros_migrate.manifests.metadata import key_of
from faros_migrate.owners.names import as_words
from namespacecheck.objects import ObjectId
from namespacecheck.text import count, shell, some

_CHANGING = ("would-change", "would-create", "autoscaled", "hook-replaces")
_BEGIN_THE_CUT_OVER = (
    "Begin the cut-over, with the command at the end of this page. It prepares the objects for their new "
    "owner, and pauses with exit code 3."
)
_OF_A_RELEASE = "It accepts no-manifests because the step before has rendered the chart and previewed that."
_OF_MANIFESTS = "Before that, it previews the files once more."
_OF_BUILD_STEPS = (
    " It accepts preview-failed because it cannot follow the owner's build, which the step before has run."
)


def add_instructions(adoption: Adoption, files: Files, commands: Commands) -> None:
    request, place = commands.request, files.place
    adoption.cut_over, beginning, ending = _cut_over(adoption, files, commands)
    proposing = f"Commit the files, and open a merge request for the branch {place.branch}."
    if request.branch:
        proposing = (
            f"Push the branch {request.branch}, and open a merge request for the branch {place.branch}."
        )
    adoption.before_merge = [
        *commands.legend(),
        *_supply_secrets(adoption, files, commands),
        *[proposing] * (not request.open_request),
        "Just before the merge, check that the cluster has not moved on. This must find every file "
        f"unchanged: `{commands.again()}`",
        *beginning,
        "Merge.",
    ]
    adoption.after_merge = [*_first_sync(adoption, files), *ending]
    adoption.way_back = _way_back(files, commands)


def _first_sync(adoption: Adoption, files: Files) -> list[str]:
    outer, proposals = files.place.applied_folder, [each.proposal for each in files.placed]
    gitops = proposals[0].adopting.gitops
    apart = [each.applied_by.owner for each in files.placed if each.applied_by is not outer]
    changing = sorted({each.id for each in adoption.warnings if each.id in _CHANGING})
    return [
        *[
            f"{some(apart, 3)} {'is' if len(apart) == 1 else 'are'} new, since the build of {outer.owner} "
            "would change those manifests, or CRDs must come first."
        ]
        * bool(apart),
        *dict.fromkeys(line for each in proposals for line in gitops.first_sync(outer, each.release)),
        *[f"The hooks {some(adoption.hooks, 20 if len(proposals) == 1 else 2)} run."] * bool(adoption.hooks),
        f"Expect the changes that were accepted, which the warnings name: {some(changing)}."
        if changing
        else "No spec changes, and no pod is replaced.",
        *filter(None, (advice for each in proposals for advice in each.predecessors.values())),
    ]


def _way_back(files: Files, commands: Commands) -> list[str]:
    gitops, invocation = files.placed[0].proposal.adopting.gitops, commands.invocation
    released = [each.proposal for each in files.placed if each.proposal.release]
    hooks = [hook for each in released if each.release for hook in each.release.hooks]
    lines = ["Once it is merged, revert it. That deletes nothing: each declaration has a keep annotation."]
    if not commands.request.out:
        lines.insert(
            0, f"Before the merge, run `{invocation.suggest('rollback')}` if you have begun the cut-over."
        )
    elif any(map(needs_a_transfer, files.placed)):
        lines.insert(
            0, "Before the merge, roll back each transfer that `apply` has begun. `status` lists them."
        )
    if len(released) < len(files.placed):
        lines += gitops.way_back(None, [], invocation.cluster_flags)
    if released:
        lines += gitops.way_back(released[0].declarations[0], hooks, invocation.cluster_flags)
    if len(released) > 1:
        lines.append(f"The same holds for the {count(len(released) - 1, 'other release')}.")
    return lines


def _supply_secrets(adoption: Adoption, files: Files, commands: Commands) -> list[str]:
    request, secrets, out = commands.request, adoption.secrets, commands.secrets_file
    if not secrets:
        return []
    steps = (
        [] if request.secrets_out else [f"Run this again with --secrets-out {out}, to get {some(secrets)}."]
    )
    if request.secret_store:
        keys = some(map(external_secrets.remote_key, secrets), len(secrets))
        store = " ".join(request.secret_store)
        return [
            *steps,
            f"Put the keys of each Secret in {out} into {store}, under {keys}. Then delete the file.",
        ]
    if new := [each for each in secrets if not files.placed[0].proposal.adopting.survey.find(each)]:
        # `kubectl apply` alone would copy the data into an annotation.
        words = *apply_words(out), "--server-side", *commands.invocation.cluster_flags
        steps.append(f"Create {some(new)}: `{shell('kubectl', *words)}`")
    return [*steps, f"Keep what {out} has with your other secrets: git cannot create it again."]


def _cut_over(adoption: Adoption, files: Files, commands: Commands) -> tuple[list[str], list[str], list[str]]:
    """The command, with the steps before and after the merge that run it."""
    if commands.request.out:
        ending = (
            "Run the command at the end of this page. It finishes the cut-over, and verifies every object."
        )
        return [commands.invocation.suggest("apply", commands.plan_file)], [], [ending]
    placed = files.placed[0]
    if len(files.placed) > 1 or placed.proposal.predecessors:
        return (
            [],
            ["Add --out FILE to that command. It saves the cut-over, for `apply FILE` after the merge."],
            [],
        )
    if not placed.proposal.previews:
        return [], [], []
    words, step = _transfer(adoption, placed, commands)
    ending = "Run the cut-over command again. It verifies the objects, and retires any left-over record."
    return [commands.invocation.suggest("transfer", *words)], [f"{_BEGIN_THE_CUT_OVER} {step}"], [ending]


def _transfer(adoption: Adoption, placed: Placed, commands: Commands) -> tuple[list[str], str]:
    proposal, to = placed.proposal, ["--to", str(placed.owner)]
    if proposal.release:
        # The file has no manifests of the objects, and a render would have the Secrets.
        return [proposal.adopting.subject.name, *to, "--accept", "no-manifests"], _OF_A_RELEASE
    moved, step = [each.id for each in proposal.previews], _OF_MANIFESTS
    manifests = {
        path: m for path, m in placed.manifests.items() if key_of(ObjectId.of(m)) in map(key_of, moved)
    }
    words = [
        *as_words(moved),
        *to,
        *(word for path in manifests for word in ("--manifests", commands.in_checkout(path))),
    ]
    if not all(map(proposal.adopting.applier(placed.applied_by, None).is_as_applied, manifests.values())):
        words += "--accept", "preview-failed"
        step += _OF_BUILD_STEPS
    if any(warning.id == "would-change" for warning in adoption.warnings):
        words += "--accept", "difference"
    return words, step
