"""Makes the proposal for one subject, with findings of its own."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from faros_migrate.adopt import external_secrets, from_objects, from_release, selection
from faros_migrate.adopt.layout import Layout, folders_of
from faros_migrate.adopt.notices import CannotGoOn, Fault, Findings
from faros_migrate.adopt.placement import Place
from faros_migrate.adopt.proposal import Adopting, Proposal, Subject
from faros_migrate.adopt.withholding import Withheld
from faros_migrate.changes.disclosing import SecretsBeside
from faros_migrate.releases.program import find_helm
from namespacecheck.objects import ObjectId
from namespacecheck.secrecy.known import Known
from namespacecheck.text import some


class Proposer:
    def __init__(self, whole: Adopting, place: Place, subjects: Sequence[Subject]) -> None:
        self._whole, self._place, self._folders = whole, place, folders_of(place, subjects, whole.gitops)
        beside = SecretsBeside(
            whole.survey.client, (each for subject in subjects for each in subject.objects)
        )
        self._disclosure = beside.disclosure([], show_values=whole.request.show_values)
        self._everywhere, self._secrets, self._names = Known(), defaultdict(list), defaultdict(list)
        self._everywhere.learn_secrets(beside.if_readable(), only_credentials=True)
        for secret in beside.if_readable():
            self._secrets[secret["metadata"]["namespace"]].append(secret)
        for each in (each for each in whole.survey.ownership.objects if each.kind == "Secret"):
            self._names[each.namespace].append(each.name)

    def __call__(self, subject: Subject) -> tuple[Adopting, Proposal | None]:
        whole, folder = self._whole, self._folders[subject.place]
        adopting = replace(
            whole,
            subject=subject,
            findings=Findings(whole.findings.accepted),
            withheld=self._withheld(subject),
            disclosure=self._disclosure,
            folder_of_subject=folder,
            encrypts=self._encrypts(folder),
            differences=[],
            changes=[],
        )
        proposal = None
        with suppress(CannotGoOn):
            proposal = self._propose(adopting)
        adopting.findings.check(
            "not-seen",
            selection.held_unseen(whole.survey, subject),
            "If that release was uninstalled, accept this.",
        )
        return adopting, proposal

    def _withheld(self, subject: Subject) -> Withheld:
        request, ownership = self._whole.request, self._whole.survey.ownership
        withheld = Withheld(request.secret, request.not_secret, self._everywhere)
        for namespace in sorted({each.namespace for each in subject.objects}):
            withheld.allow_secret_names(self._names.get(namespace, ()))
            withheld.learn_secrets(self._secrets.get(namespace, ()), only_credentials=True)
        for identity in subject.objects:
            withheld.allow([identity.path, *ownership.objects[identity].labels.values()])
        return withheld

    def _encrypts(self, folder: str) -> bool:
        request = self._whole.request
        if request.sops or request.secret_store or request.secrets_out or not self._whole.gitops.can_decrypt:
            return request.sops
        return Layout(self._place).has_rule(folder)

    def _propose(self, adopting: Adopting) -> Proposal:
        subject = adopting.subject
        adopting.findings.require(
            "not-adoptable",
            selection.unadoptable(adopting.survey, subject, adopting.gitops),
            "`faros-migrate adopt` lists what can be adopted. "
            "`faros-migrate transfer` moves what has an owner.",
        )
        adopting.findings.check(
            "other-manager",
            selection.managed_otherwise(adopting.survey, subject),
            "First have it give them up without deleting them. Its labels and annotations are not written.",
        )
        if subject.owner:
            find_helm()
            proposal = from_release.propose(adopting, from_release.read(adopting, subject.owner), self._place)
        else:
            proposal = from_objects.propose(adopting, self._place.applied_folder)
        if proposal.secrets and (store := adopting.request.secret_store):
            _require_store(adopting, *store, {ObjectId.of(each).namespace for each in proposal.secrets})
        return proposal


def _require_store(adopting: Adopting, kind: str, name: str, namespaces: set[str]) -> None:
    survey, places = adopting.survey, {""} if kind.startswith("Cluster") else namespaces
    stores = [ObjectId(f"{external_secrets.GROUP}/v1", kind, place, name) for place in sorted(places)]
    missing = [each for each in stores if not (survey.serves(external_secrets.KIND) and survey.find(each))]
    adopting.findings.require(
        "no-secret-store",
        [Fault(f"There is no {some(missing)}.")] * bool(missing),
        "Install External Secrets Operator and create the store, or leave --secret-store out.",
    )
