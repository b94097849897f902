"""Encrypts the Secrets that git gets, and proves that their owner can decrypt them."""

from contextlib import suppress
from functools import cached_property

from faros_migrate.adopt.notices import Fault
from faros_migrate.adopt.placement import Place
from faros_migrate.adopt.proposal import Adopting
from faros_migrate.manifests import sops
from faros_migrate.manifests.encrypted import as_stored
from faros_migrate.manifests.programs import ProgramFailed
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import excerpt


class Encryption:
    def __init__(self, adopting: Adopting, place: Place) -> None:
        self._adopting, self._place = adopting, place
        self._contents: dict[tuple[str, ObjectId], bytes] = {}
        self._failures: dict[ObjectId, str] = {}
        self._decrypted: dict[bytes, Json | None] = {}

    def content(self, adopting: Adopting, path: str, secret: Json) -> bytes | None:
        """No two encryptions are alike, so a file that decrypts to this very Secret is left as it is."""
        identity, checkout = ObjectId.of(secret), self._place.checkout
        if (path, identity) not in self._contents:
            there = checkout.contents.files.get(path)
            try:
                is_there = there and self._holds(there, secret)
                self._contents[path, identity] = (
                    there if there and is_there else sops.encrypt(checkout, path, secret)
                )
            except ProgramFailed as failure:
                said = excerpt(adopting.withheld.scrub(str(failure))).removesuffix(".")
                self._failures[identity] = f"{identity} cannot be encrypted as {path}: {said}."
                return None
        return self._contents[path, identity]

    def check(self, adopting: Adopting, secrets: list[Json], contents: dict[str, bytes]) -> None:
        """`contents` are the encrypted files."""
        identities = list(map(ObjectId.of, secrets))
        adopting.findings.check(
            "not-encrypted",
            (Fault(self._failures[each], [each]) for each in identities if each in self._failures),
            f"Mend {sops.SETTINGS}. It needs a rule for that path, with the cluster's public key.",
        )
        causes = filter(None, (self._why_unreadable(content) for content in contents.values()))
        adopting.findings.check(
            "not-decrypted",
            [
                Fault(f"{self._place.applied_folder.owner} {cause}.", identities)
                for cause in dict.fromkeys(causes)
            ],
            "Give it spec.decryption with the private key, and let Flux apply that first. Or keep the "
            "Secrets out of git, with --secret-store or --secrets-out. Accept this only for a key service "
            "that it may use.",
        )

    @cached_property
    def _keys(self) -> dict[str, str] | None:
        return self._adopting.gitops.decryption_keys(self._adopting.survey, self._place.applied_folder)

    def _why_unreadable(self, content: bytes) -> str:
        if self._keys is None:
            return "has no spec.decryption, so it would fail on an encrypted Secret"
        if self._as_the_owner(content):
            return ""
        if sops.has_key_service(content):
            return "would have to ask a key service to decrypt, and whether it may cannot be shown"
        return f"has no key that decrypts what {sops.SETTINGS} encrypts to"

    def _as_the_owner(self, content: bytes) -> Json | None:
        if content not in self._decrypted:
            self._decrypted[content] = None
            with suppress(ProgramFailed):
                self._decrypted[content] = sops.decrypt(content, self._keys) if self._keys else None
        return self._decrypted[content]

    def _holds(self, content: bytes, secret: Json) -> bool:
        with suppress(ProgramFailed):
            return as_stored(self._as_the_owner(content) or sops.decrypt(content)) == as_stored(secret)
        return False
