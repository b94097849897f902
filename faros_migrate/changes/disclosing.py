"""Reads the Secrets whose data a report must not show."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any

import msgspec

from faros_migrate.engine import BACKUP_LABEL
from faros_migrate.manifests import dialects
from faros_migrate.manifests.disclosure import Disclosure
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.manifests.programs import MayQuoteASecret, ProgramFailed
from namespacecheck.errors import CannotTell
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import Forbidden
from namespacecheck.kube.resource import SECRET
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy.known import Known, secret_texts
from namespacecheck.secrecy.rule import leaves
from namespacecheck.text import MASK, excerpt

_SHORTEST_IN_A_NAME = 6
_OUR_WORDS = {"verdict", "state", "kind", "apiVersion", "role", "tool", "failsOn", "operation"}


class SecretsBeside:
    """Those of the objects' namespaces, without Helm's records. They are listed once, if at all."""

    def __init__(self, client: Client, objects: Iterable[ObjectId] | None) -> None:
        """With None for the objects, those of every namespace."""
        self._client = client
        self._namespaces = [""] if objects is None else sorted({each.namespace for each in objects} - {""})

    def if_readable(self) -> list[Json]:
        try:
            return self._listed
        except Forbidden:  # Then Helm's records are unread too, which blocks.
            return []

    def disclosure(self, read: Iterable[Json | None], *, show_values: bool) -> Disclosure:
        """Free text may repeat any of them, and not only the Secrets that were `read`."""
        try:
            secrets = self._listed if show_values else []
        except Forbidden as error:
            raise CannotTell(
                str(error),
                "To keep the data of Secrets hidden, --show-values has to read them. Or leave it out.",
            ) from error
        return Disclosure(chain(filter(None, read), secrets), show_values=show_values)

    @cached_property
    def _listed(self) -> list[Json]:
        query = {"fieldSelector": "type!=helm.sh/release.v1"}
        listings = self._client.each(
            lambda name: self._client.bodies(SECRET, namespace=name, query=query), self._namespaces
        )
        return [
            each for listed in listings for each in listed if BACKUP_LABEL not in ObjectMeta.of(each).labels
        ]


class RenderedSecrets:
    """What has gone into renders and may be secret. A template can put any part of it anywhere."""

    def __init__(self, client: Client) -> None:
        self.everywhere = SecretsBeside(client, None)
        """A chart can look up any."""
        self.texts: set[str] = set()
        """Those from Secrets."""
        self._given: set[str] = set()

    def add(self, secret: Json) -> None:
        self.texts.update(*map(_with_parts, secret_texts(secret).values()))

    def add_given(self, text: str) -> None:
        """A file of values or a setting, which may hold a password among much else."""
        self._given.update(_with_parts(text))

    def as_secret(self) -> Json:
        return {
            "apiVersion": "v1",
            "kind": "Secret",
            "stringData": {str(at): each for at, each in enumerate(sorted(self.texts))},
        }

    def known(self) -> Known:
        known = Known()
        for text in sorted(self.texts | self._given):
            known.learn(text, "a value")
        return known

    def scrubbed(self, failure: ProgramFailed) -> str:
        known = self.known()
        known.learn_secrets(self.everywhere.if_readable() if isinstance(failure, MayQuoteASecret) else ())
        return excerpt(known.scrub(str(failure)), 500)

    def without_them(self, document: Any, public: Collection[str]) -> Any:
        """For names and keys, which nothing else masks. `public` are the texts that are no secret."""
        hidden = [each for each in self.texts if len(each) >= _SHORTEST_IN_A_NAME and each not in public]
        # To fit a name, a value often has its dots replaced, or its case changed.
        loose = (r"[\W_]".join(re.split(r"[\W_]", each)) for each in sorted(hidden, key=len, reverse=True))
        pattern = re.compile("|".join(loose), re.IGNORECASE)

        def masked(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: each if name in _OUR_WORDS else masked(each) for name, each in value.items()}
            if isinstance(value, list | tuple):
                return list(map(masked, value))
            return pattern.sub(MASK, value) if isinstance(value, str) else value

        return masked(msgspec.to_builtins(document)) if hidden else document


def _with_parts(text: str) -> set[str]:
    """With each value that it has as a file of values, and each piece that --set would cut it into."""
    values = [text]
    with suppress(dialects.Unreadable):
        values += [leaf for _, leaf in leaves(dialects.documents(text))]
    pieces = (piece for each in values if "\n" not in each.strip() for piece in re.split("[,=]", each))
    return {each.strip() for each in (*values, *pieces)} - {""}
