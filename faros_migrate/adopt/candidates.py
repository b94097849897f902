"""What can be adopted. Each object is judged by itself, and a release by its objects."""

from collections import defaultdict
from collections.abc import Collection
from typing import Literal, NamedTuple

import msgspec

from faros_migrate.adopt.survey import Survey
from faros_migrate.adopt.workloads import WORKLOADS, Companions
from faros_migrate.engine import BACKUP_LABEL
from faros_migrate.owners.kubernetes_made import is_made_by_kubernetes
from faros_migrate.owners.names import as_words
from faros_migrate.owners.ownership import Ownership
from faros_migrate.runs.invocation import Invocation
from faros_migrate.tools import others
from faros_migrate.tools.holds import BY_HAND, OPERATOR, Hold, OwnerId, merged
from faros_migrate.tools.registry import GITOPS
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.objects import ObjectId

SKIP = "faros-migrate/skip"
IN_THE_SYSTEM = "is part of a system namespace, as the prefix kube- says"
OF_KUBERNETES = "is made by Kubernetes"


class Verdict(NamedTuple):
    standing: Literal["free", "released", "operated", "left alone"]
    cause: str = ""
    """Why it cannot be adopted as a plain manifest. It completes "OBJECT ..."."""
    owner: OwnerId | None = None


class Candidate(msgspec.Struct, kw_only=True):
    name: str
    """An owner, a workload, or the namespace of objects that belong to no workload."""
    type: Literal["release", "workload", "objects"]
    objects: list[ObjectId]
    companions: list[ObjectId] = []
    problem: str = ""
    command: str


class Operated(msgspec.Struct):
    owner: str
    objects: list[ObjectId]


class Candidates(msgspec.Struct, kw_only=True):
    source: str
    complete: bool
    gaps: list[Gap]
    candidates: list[Candidate]
    operated: list[Operated]
    """What operators make. Their custom resources are what belongs in git."""


def judge(ownership: Ownership, identity: ObjectId) -> Verdict:
    meta = ownership.objects[identity]
    namespace = identity.name if identity.group_kind == ("", "Namespace") else identity.namespace
    around = ownership.by_key.get(("", "Namespace", "", namespace))
    holds = [hold for hold in merged(tools_holding(ownership, identity)) if not hold.is_by_hand]
    # A release from elsewhere may well have a RoleBinding there.
    releases = filter(None, (ownership.records.releases.get(hold.owner) for hold in holds))
    if next((release.namespace for release in releases), namespace).startswith("kube-"):
        return Verdict("left alone", IN_THE_SYSTEM)
    if SKIP in meta.annotations or (around and SKIP in around.annotations):
        return Verdict("left alone", f"has the annotation {SKIP}, or its namespace has")
    if BACKUP_LABEL in meta.labels:
        return Verdict("left alone", "is a backup that a transfer made")
    if any(hold.role == "record" for hold in holds):
        return Verdict("left alone", "is a tool's own record")
    for hold in holds:
        if hold.owner.tool == OPERATOR:
            return Verdict("operated", f"has an owner reference to {hold.owner.name}", hold.owner)
    holds = [hold for hold in holds if hold.exists is not False]
    for hold in holds:
        if hold.owner not in ownership.records.releases:
            return Verdict("left alone", f"is held by {hold.owner}", hold.owner)
    if holds:
        return Verdict("released", f"is part of the release {holds[0].owner}", holds[0].owner)
    if controller := others.renewer(meta):
        return Verdict("left alone", f"is renewed by {controller}, which a declared copy would undo")
    if meta.owners or ownership.root_of(identity) != identity or is_made_by_kubernetes(meta):
        return Verdict("left alone", OF_KUBERNETES)
    return Verdict("free")


def tools_holding(ownership: Ownership, identity: ObjectId) -> list[Hold]:
    managers = other_managers(ownership, identity)
    return [
        hold for hold in ownership.holds_on(identity) if not (hold.owner in managers or is_superseded(hold))
    ]


def is_superseded(hold: Hold) -> bool:
    """Whether an earlier version of a GitOps tool runs the release, as Flux v1 does."""
    return bool(hold.through) and any(hold.owner.tool in each.succeeds for each in GITOPS.values())


def other_managers(ownership: Ownership, identity: ObjectId) -> list[OwnerId]:
    """Those that an adoption does not stop, and that may delete the object later."""
    holds = ownership.holds_on(identity)
    return [hold.owner for hold in holds if hold.is_of_other_manager or hold.through == BY_HAND]


def is_free(ownership: Ownership, identity: ObjectId) -> bool:
    return judge(ownership, identity).standing == "free" and not other_managers(ownership, identity)


def objects_of_release(ownership: Ownership, release: OwnerId) -> list[ObjectId]:
    held = ownership.holdings(release)
    return sorted(each for each, hold in held if hold.role == "applies" and each in ownership.objects)


def list_candidates(survey: Survey, namespaces: Collection[str], invocation: Invocation) -> Candidates:
    ownership = survey.ownership
    verdicts = {each: judge(ownership, each) for each in sorted(ownership.objects, key=_order)}
    verdicts = {
        each: verdict for each, verdict in verdicts.items() if each.namespace in namespaces or not namespaces
    }
    verdicts = {each: verdict for each, verdict in verdicts.items() if not other_managers(ownership, each)}

    def command(*words: str) -> str:
        return invocation.suggest("adopt", *words, "--to", "TOOL", "--checkout", "DIR")

    found = []
    for owner in sorted({v.owner for v in verdicts.values() if v.standing == "released" and v.owner}):
        objects = objects_of_release(ownership, owner)
        last = ownership.records.releases[owner].history.last
        problems = [f"Its last revision, {last.number}, is {last.status}."] * (last.status != "deployed")
        if foreign := [each for each in objects if judge(ownership, each).standing != "released"]:
            if len(foreign) == len(objects):
                continue
            problems.append(f"{foreign[0]} {judge(ownership, foreign[0]).cause}.")
        if objects:
            words = command(str(owner))
            found.append(
                Candidate(
                    name=str(owner),
                    type="release",
                    objects=objects,
                    problem=" ".join(problems),
                    command=words,
                )
            )

    free = {each.uid: each for each, verdict in verdicts.items() if verdict.standing == "free"}
    companions, offered = Companions(survey), set()
    for body in (body for kind in WORKLOADS for body in survey.bodies(kind)):
        if workload := free.get(body["metadata"]["uid"]):
            beside = [each for each in companions.of(body) if each.uid in free]
            offered |= {workload, *beside}
            words = command(*as_words([workload]), *["--with-companions"] * bool(beside))
            found.append(
                Candidate(
                    name=str(workload), type="workload", objects=[workload], companions=beside, command=words
                )
            )

    loose, operated = defaultdict(list), defaultdict(list)
    for identity, verdict in verdicts.items():
        if verdict.standing == "free" and identity not in offered:
            loose[identity.namespace].append(identity)
        elif verdict.standing == "operated":
            operated[str(verdict.owner)].append(identity)
    for place, objects in loose.items():
        name = f"Other objects in {place}" if place else "Other objects at cluster scope"
        words = command("OBJECT", *(["-n", place] if place else []))
        found.append(Candidate(name=name, type="objects", objects=objects, command=words))
    return Candidates(
        source=ownership.source,
        complete=not survey.gaps,
        gaps=survey.gaps,
        candidates=found,
        operated=[Operated(*pair) for pair in sorted(operated.items())],
    )


def _order(identity: ObjectId) -> tuple[str, str, str]:
    return identity.namespace, identity.kind, identity.name
