"""Turns a proposal into files, checks them, and writes them."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from faros_migrate.adopt import external_secrets, leaks
from faros_migrate.adopt.notices import Fault
from faros_migrate.adopt.placement import Place, faults_of_build, listing_of
from faros_migrate.adopt.proposal import Adopting, Proposal
from faros_migrate.engine.files import unreadable, write_atomically
from faros_migrate.manifests.checkout import write_file
from faros_migrate.manifests.fields import with_metadata
from faros_migrate.manifests.metadata import key_of
from faros_migrate.manifests.programs import ProgramFailed
from faros_migrate.tools.declarations import Applying
from faros_migrate.tools.holds import OwnerId
from namespacecheck.errors import CannotTell
from namespacecheck.formats.output import to_yaml
from namespacecheck.kube.errors import ApiError
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy.known import secret_texts
from namespacecheck.text import some


class File(msgspec.Struct):
    path: str
    """From the checkout's root."""
    action: Literal["create", "update", "unchanged"]
    objects: list[ObjectId]


def file_name(*words: str) -> str:
    return re.sub(r"[^a-z0-9.-]+", "-", "-".join(filter(None, words)).lower())[:200] + ".yaml"


@dataclass(frozen=True)
class Files:
    adopting: Adopting
    place: Place
    proposal: Proposal
    declared: dict[str, list[Json]]
    listing: dict[str, bytes]
    """The kustomization file that names them, if there is one."""

    @staticmethod
    def of(adopting: Adopting, place: Place, proposal: Proposal) -> "Files":
        def protected(manifest: Json) -> Json:
            return with_metadata(manifest, "annotations", adopting.protection(place.applied_folder, manifest))

        declared = {}
        for manifest in proposal.shared:
            identity = ObjectId.of(manifest)
            name = file_name(identity.kind, identity.name)
            declared[posixpath.join(posixpath.dirname(place.file), name)] = [protected(manifest)]
        declared[place.file] = list(
            map(protected, [*proposal.declarations, *_external(adopting, proposal.secrets)])
        )
        if not declared[place.file]:
            raise CannotTell("Only Secrets were named, and git gets none. Add --secret-store, or a workload.")
        try:
            return Files(
                adopting,
                place,
                proposal,
                declared,
                listing_of(place.checkout, place.applied_folder, list(declared)),
            )
        except ProgramFailed as failure:
            raise adopting.findings.stop("not-built", f"{failure}.", "Mend that file.") from failure

    @property
    def contents(self) -> dict[str, bytes]:
        """In the order of writing: no file names one that is not there yet."""
        declarations = {path: to_yaml(*each, blocks=True).encode() for path, each in self.declared.items()}
        return self.proposal.chart_files | declarations | self.listing

    def listed(self) -> list[File]:
        there = self.place.checkout.contents.files
        return [
            File(
                path,
                "create" if path not in there else "unchanged" if there[path] == content else "update",
                [ObjectId.of(manifest) for manifest in self.declared.get(path, ())],
            )
            for path, content in self.contents.items()
        ]

    def check(self) -> None:
        findings, manifests = self.adopting.findings, [m for each in self.declared.values() for m in each]
        leaks.check(self.adopting, self.proposal, manifests)
        findings.check(
            "name-taken", self._namesakes(manifests), "Remove it, or adopt the object under it by hand."
        )
        findings.check(
            "file-exists", self._overwritten(), "Move the file away. If you accept this, it is replaced."
        )
        findings.check(
            "not-built",
            faults_of_build(self.adopting, self.place, self.contents, manifests),
            "Give --path a folder that is applied as it is. "
            "For a vendored chart, the folder charts/ must not be applied.",
        )
        findings.check("not-permitted", self._forbidden(manifests), self.adopting.gitops.if_forbidden)
        findings.check(
            "invalid-declaration",
            filter(None, self.adopting.survey.client.each(self._refusal, self._new(manifests))),
            "Install a version of the tool that has these fields. A dry run needs the right to create them.",
        )

    def write(self) -> None:
        """The Secrets first, so that a failure leaves the checkout as it was."""
        if (out := self.adopting.request.secrets_out) and self.proposal.secrets:
            write_atomically(out, self._secrets)
        contents = self.contents
        for file in self.listed():
            if file.action != "unchanged":
                write_file(self.place.checkout.root / file.path, contents[file.path])

    @property
    def _secrets(self) -> bytes:
        return to_yaml(*self.proposal.secrets, blocks=True).encode()

    def _new(self, manifests: list[Json]) -> list[Json]:
        """Those that do not stand for an adopted object."""
        return manifests if self.proposal.release else manifests[len(self.proposal.declarations) :]

    def _namesakes(self, manifests: list[Json]) -> Iterator[Fault]:
        survey, gitops, release = self.adopting.survey, self.adopting.gitops, self.proposal.release
        for identity in map(ObjectId.of, self._new(manifests)):
            if survey.find(identity):
                yield Fault(f"{identity} exists already, and would be overwritten.", [identity])
        if not release:
            return
        for secret in self.proposal.secrets:
            live = survey.get(ObjectId.of(secret))
            if live and secret_texts(live) != secret_texts(secret):
                yield Fault(f"{ObjectId.of(secret)} exists already, with other data.", [ObjectId.of(secret)])
        ours = ObjectId.of(self.proposal.declarations[0])
        for body in (*survey.bodies(ours.group_kind), *self.place.applied):
            other = ObjectId.of(body)
            if key_of(other) != key_of(ours) and gitops.release_declared_by(body) == (
                release.namespace,
                release.name,
            ):
                yield Fault(
                    f"{other} declares the release {release.namespace}/{release.name} already.", [other]
                )
        to = self.adopting.applier(self.place.applied_folder, release)
        if to.exists and to.release and to.release != OwnerId(release.revision.tool, release.revision.name):
            yield Fault(f"{to.release} is another release of that name, and would be upgraded to this chart.")

    def _forbidden(self, manifests: list[Json]) -> Iterator[Fault]:
        adopting, proposal = self.adopting, self.proposal
        declaration = proposal.declarations[0] if proposal.release else None
        applying = Applying(list(map(ObjectId.of, manifests)), declaration, proposal.rendered, proposal.hooks)
        return map(Fault, adopting.gitops.forbidden(adopting.survey, self.place.applied_folder, applying))

    def _overwritten(self) -> Iterator[Fault]:
        for file in self.listed():
            if file.action == "update" and file.path not in self.listing:
                yield Fault(f"{file.path} exists, with other content.")
        if (out := self.adopting.request.secrets_out) and self.proposal.secrets and out.exists():
            with unreadable(out):
                if out.read_bytes() not in (b"", self._secrets):
                    yield Fault("The file of --secrets-out exists, with other content.")

    def _refusal(self, manifest: Json) -> Fault | None:
        survey, identity = self.adopting.survey, ObjectId.of(manifest)
        if not (resource := survey.resource_of(identity)):
            return Fault(f"The server does not serve {identity.kind} as {identity.api_version}.", [identity])
        try:
            reply = survey.client.dry_run_apply(
                resource, identity.namespace, identity.name, manifest, manager="faros-migrate"
            )
        except ApiError as error:
            return Fault(str(error), [identity])
        if not _has(msgspec.json.decode(reply), manifest):
            return Fault(f"The server would not store {identity} as it is declared.", [identity])
        return None


def _has(stored: Any, declared: Any) -> bool:
    """A null among the values counts too: it takes one of the chart's defaults away."""
    if isinstance(stored, dict) and isinstance(declared, dict):
        return all(name in stored and _has(stored[name], value) for name, value in declared.items())
    if isinstance(stored, list) and isinstance(declared, list):
        return len(stored) == len(declared) and all(map(_has, stored, declared))
    return bool(stored == declared)


def _external(adopting: Adopting, secrets: list[Json]) -> list[Json]:
    if not (secrets and adopting.request.secret_store):
        return []
    survey, (kind, name) = adopting.survey, adopting.request.secret_store
    resource = survey.reader.preferred.get(external_secrets.KIND)
    places = sorted({"" if kind.startswith("Cluster") else ObjectId.of(each).namespace for each in secrets})
    stores = [ObjectId(f"{external_secrets.GROUP}/v1", kind, place, name) for place in places]
    missing = [store for store in stores if not (resource and survey.find(store))]
    adopting.findings.require(
        "no-secret-store",
        [Fault(f"There is no {some(missing)}.")] * bool(missing),
        "Install External Secrets Operator and create the store, or leave --secret-store out.",
    )
    assert resource
    return [external_secrets.declaration(resource.api_version, kind, name, secret) for secret in secrets]
