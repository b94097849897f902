"""Whether a proposal's files can be written, and the tool and the server would take what they declare."""

from collections.abc import Iterator
from typing import Any

import msgspec

from faros_migrate.adopt import leaks
from faros_migrate.adopt.encryption import Encryption
from faros_migrate.adopt.files import Files, Placed
from faros_migrate.adopt.notices import Fault
from faros_migrate.engine.files import unreadable
from faros_migrate.manifests import dialects
from faros_migrate.manifests.metadata import key_of
from faros_migrate.tools.declarations import Applying
from faros_migrate.tools.holds import OwnerId
from namespacecheck.kube.errors import ApiError
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy.known import is_secret, secret_texts


class FileChecks:
    def __init__(self, files: Files, placed: Placed) -> None:
        self._files, self._placed, self._proposal = files, placed, placed.proposal
        self._adopting, self._place = placed.proposal.adopting, files.place
        adopted = {key_of(each.id) for each in self._proposal.previews if not self._proposal.release}
        self._new = [
            each
            for each in placed.manifests.values()
            if not (is_secret(each) or key_of(ObjectId.of(each)) in adopted)
        ]
        """The manifests that stand for no adopted object."""

    def make(self, encryption: Encryption, of_the_build: list[Fault]) -> None:
        adopting, placed, findings = self._adopting, self._placed, self._adopting.findings
        leaks.check(adopting, self._proposal, list(placed.manifests.values()))
        if adopting.encrypts and self._proposal.secrets:
            encrypted = {
                path: placed.contents[path] for path, each in placed.manifests.items() if is_secret(each)
            }
            encryption.check(adopting, self._proposal.secrets, encrypted)
        findings.check("name-taken", self._namesakes(), "Remove it, or adopt the object under it by hand.")
        findings.check(
            "file-exists",
            self._overwritten(),
            "Move the file away, or accept this to replace it, as for one that an earlier run wrote.",
        )
        findings.check(
            "not-built",
            of_the_build,
            "Lift the rule, annotation or transformer that does this, or give --path a folder that is "
            "applied as it is."
            + " The folder charts/ must not be applied."
            * bool(self._proposal.chart_files),
        )
        findings.check("not-permitted", self._forbidden(), adopting.gitops.if_forbidden)
        findings.check(
            "invalid-declaration",
            filter(None, map(self._refusal, self._new)),
            "Install a version of the tool that has these fields. A dry run needs the right to create them.",
        )

    def _namesakes(self) -> Iterator[Fault]:
        survey, gitops, release = self._adopting.survey, self._adopting.gitops, self._proposal.release
        for identity in filter(survey.find, map(ObjectId.of, self._new)):
            yield Fault(f"{identity} exists already, and would be overwritten.", [identity])
        for path, manifest in self._placed.manifests.items():
            identity = ObjectId.of(manifest)
            if (elsewhere := self._place.habits.declared_in.get(key_of(identity), path)) != path:
                yield Fault(f"{elsewhere} declares {identity} already.", [identity])
        if not release:
            return
        for secret in self._proposal.secrets:
            live = survey.get(ObjectId.of(secret))
            if live and secret_texts(live) != secret_texts(secret):
                yield Fault(f"{ObjectId.of(secret)} exists already, with other data.", [ObjectId.of(secret)])
        ours = ObjectId.of(self._proposal.declarations[0])
        for body in (*survey.bodies(ours.group_kind), *self._place.applied):
            other = ObjectId.of(body)
            if key_of(other) != key_of(ours) and gitops.release_declared_by(body) == (
                release.namespace,
                release.name,
            ):
                yield Fault(
                    f"{other} declares the release {release.namespace}/{release.name} already.", [other]
                )
        for rival in self._files.placed:
            if rival is not self._placed and rival.owner == self._placed.owner:
                yield Fault(f"{rival.proposal.adopting.subject.name} would become {rival.owner} too.")
        to = self._adopting.applier(self._place.applied_folder, release)
        if to.exists and to.release and to.release != OwnerId(release.revision.tool, release.revision.name):
            yield Fault(f"{to.release} is another release of that name, and would be upgraded to this chart.")

    def _forbidden(self) -> Iterator[Fault]:
        adopting, proposal = self._adopting, self._proposal
        applying = Applying(
            list(map(ObjectId.of, self._placed.manifests.values())),
            proposal.declarations[0] if proposal.release else None,
            [each.id for each in proposal.previews if proposal.release],
            proposal.hooks,
        )
        return map(Fault, adopting.gitops.forbidden(adopting.survey, self._place.applied_folder, applying))

    def _overwritten(self) -> Iterator[Fault]:
        for path, content in self._placed.contents.items():
            if self._files.action(path, content) == "update":
                manifest = self._placed.manifests.get(path)
                doubt = ", or with a key that is not at hand" * bool(manifest and is_secret(manifest))
                yield Fault(
                    f"{path} exists, with other content{doubt}.", [ObjectId.of(manifest)] if manifest else []
                )
        if (out := self._adopting.request.secrets_out) and self._proposal.secrets and out.exists():
            with unreadable(out):
                if not _has_only(out.read_bytes(), self._files.secrets):
                    yield Fault(
                        "The file of --secrets-out exists, with other content.",
                        map(ObjectId.of, self._proposal.secrets),
                    )

    def _refusal(self, manifest: Json) -> Fault | None:
        survey, identity = self._adopting.survey, ObjectId.of(manifest)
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


def _has_only(content: bytes, secrets: list[Json]) -> bool:
    """Then nothing is lost with it. An earlier run may have skipped some."""
    try:
        there = dialects.documents(content)
    except dialects.Unreadable:
        return False
    return all(each in secrets for each in there) and bool(there or not content.strip())


def _has(stored: Any, declared: Any) -> bool:
    """A null among the values counts too: it takes one of the chart's defaults away."""
    if isinstance(stored, dict) and isinstance(declared, dict):
        return all(name in stored and _has(stored[name], value) for name, value in declared.items())
    if isinstance(stored, list) and isinstance(declared, list):
        return len(stored) == len(declared) and all(map(_has, stored, declared))
    return bool(stored == declared)
