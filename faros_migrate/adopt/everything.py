"""Divides all that can be adopted, in a cluster or in some namespaces, into applications."""

from collections import defaultdict
from collections.abc import Collection

import msgspec

from faros_migrate.adopt import candidates, selection
from faros_migrate.adopt.additions import is_a_controller
from faros_migrate.adopt.habits import namespace_of
from faros_migrate.adopt.proposal import Subject
from faros_migrate.adopt.survey import Survey
from faros_migrate.adopt.workloads import WORKLOADS, Companions
from faros_migrate.manifests.metadata import CRD, ObjectMeta
from faros_migrate.tools.declarations import AppliedFolder, GitOps
from faros_migrate.tools.generated import TOKEN_OF
from faros_migrate.tools.holds import OwnerId
from faros_migrate.tools.registry import GITOPS
from namespacecheck.objects import ObjectId
from namespacecheck.text import some

_RUN_ONCE = (("", "Pod"), ("batch", "Job"))
_OF_GITOPS = ("kustomize-controller", "helm-controller", "argocd")
_OF_FLUX_1 = ("helm.fluxcd.io", "flux.weave.works")


class LeftAlone(msgspec.Struct):
    """What no GitOps tool holds, and still is not for git."""

    cause: str
    objects: list[ObjectId]


def select(
    survey: Survey, namespaces: Collection[str], gitops: GitOps, folder: AppliedFolder
) -> tuple[list[Subject], list[LeftAlone]]:
    ownership, left = survey.ownership, defaultdict(list)
    releases: dict[OwnerId, None] = {}
    loose = []
    declared = {
        gitops.release_declared_by(body) for kind in gitops.rendered_kinds for body in survey.bodies(kind)
    }
    for meta in sorted(ownership.by_key.values(), key=lambda meta: meta.id):
        verdict, namespace = candidates.judge(ownership, meta.id), namespace_of(meta.id)
        if verdict.standing == "released" and verdict.owner:
            namespace = ownership.records.releases[verdict.owner].namespace
        if namespaces and namespace not in namespaces:
            continue
        if verdict.standing not in ("free", "released"):
            if cause := _if_surprising(survey, meta, verdict):
                left[cause].append(meta.id)
            continue
        is_the_tools = not namespaces and any(namespace == each.namespace for each in GITOPS.values())
        if is_the_tools or gitops.is_part_of_it(meta, folder):
            left["Part of Flux or Argo CD itself"].append(meta.id)
        elif managers := candidates.other_managers(ownership, meta.id):
            left[f"Managed by {some(sorted({each.name.partition('/')[0] for each in managers}))}"].append(
                meta.id
            )
        elif verdict.owner and (namespace, verdict.owner.name.rpartition("/")[2]) in declared:
            left["Declared already, so that only its cut-over is left"].append(meta.id)
        elif verdict.owner:
            releases[verdict.owner] = None
        elif cause := _not_for_git(meta):
            left[cause].append(meta.id)
        else:
            loose.append(meta.id)
    subjects = [selection.of_release(ownership, owner) for owner in sorted(releases)]
    subjects = [each for each in subjects if each.objects]
    subjects += _applications(survey, loose, {(each.namespace, each.application) for each in subjects})
    return subjects, [LeftAlone(*each) for each in sorted(left.items())]


def _if_surprising(survey: Survey, meta: ObjectMeta, verdict: candidates.Verdict) -> str:
    """Of all that Kubernetes has or makes, what a person has had a hand in."""
    ownership, is_by_hand = survey.ownership, any(manager.startswith("kubectl") for manager in meta.managers)
    if verdict.cause == candidates.OF_KUBERNETES and meta.id.kind == "ServiceAccount":
        # It is made empty, and the server then records no field managers for it.
        account = survey.get(meta.id) or {}
        is_by_hand = bool(
            meta.annotations or account.keys() & {"imagePullSecrets", "automountServiceAccountToken"}
        )
    if verdict.cause == candidates.OF_KUBERNETES and is_by_hand and not meta.owners:
        return "Made by Kubernetes, so git does not get what was set on it by hand"
    holds = candidates.tools_holding(ownership, meta.id) if verdict.cause == candidates.IN_THE_SYSTEM else []
    is_loose = [
        hold.role == "applies" and (hold.is_by_hand or hold.owner in ownership.records.releases)
        for hold in holds
    ]
    return "In a namespace whose name starts with kube-" * bool(holds and all(is_loose))


def _not_for_git(meta: ObjectMeta) -> str:
    if meta.key[:2] in _RUN_ONCE:
        return "Runs once, and would run again from git"
    if meta.key[0] in _OF_FLUX_1:
        return "Flux v1's, which a current HelmRelease replaces"
    is_made = TOKEN_OF in meta.annotations or "pv.kubernetes.io/provisioned-by" in meta.annotations
    # What Flux or Argo CD once applied, as before a revert, a person has written.
    was_in_git = any(manager.startswith(_OF_GITOPS) for manager in meta.managers)
    if is_made or (meta.managers and all(map(is_a_controller, meta.managers)) and not was_in_git):
        return "Written by a controller alone"
    return ""


def _applications(survey: Survey, loose: list[ObjectId], released: set[tuple[str, str]]) -> list[Subject]:
    """A workload goes with its companions and with what has its label, and the rest with its namespace."""
    ownership, companions = survey.ownership, Companions(survey)
    free, homes = {each.uid: each for each in loose}, dict[ObjectId, tuple[str, str]]()
    for body in (body for kind in WORKLOADS for body in survey.bodies(kind)):
        if workload := free.get(body["metadata"]["uid"]):
            name = selection.application_of(ownership.objects[workload])
            name += f"-{workload.kind.lower()}" * ((workload.namespace, name) in released)
            homes |= {each: (name, "app") for each in companions.of(body) if each not in homes}
            homes[workload] = name, "app"
    workloads = {(each.namespace, name) for each, (name, _) in homes.items()}
    groups, applications = defaultdict(list), defaultdict(list)
    for namespace, name in {*released, *workloads}:
        applications[namespace].append(name)
    for each in loose:
        name, rest = selection.application_of(ownership.objects[each]), each.namespace or "cluster"
        if each.group_kind == CRD:
            home = "crds", "foundation"
        elif each.group_kind == ("", "Namespace"):
            home = (
                applications[each.name][0] if len(applications[each.name]) == 1 else each.name,
                "foundation",
            )
        elif (*CRD, "", survey.definition_of(each)) in ownership.by_key:
            home = rest, "config"
        elif (each.namespace, name) in workloads:
            home = homes.get(each, (name, "app"))
        else:
            home = homes.get(each, (name if (each.namespace, name) in released else rest, "manifests"))
        groups[namespace_of(each), *home].append(each)
    return [
        Subject(objects, namespace, application, part, is_divisible=True)
        for (namespace, application, part), objects in sorted(groups.items())
    ]
