"""The secrets that were read, to be recognised wherever else they stand."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import Any
from urllib.parse import quote

from namespacecheck.objects import Json
from namespacecheck.secrecy.encodings import BASE64, with_decoded
from namespacecheck.secrecy.names import sign_of
from namespacecheck.secrecy.rule import credentials_in
from namespacecheck.secrecy.shapes import MASK, Found, looks_made_up

_SHORTEST, _DISTINCT = 4, 8
"""A shorter text cannot be looked for. One that is not distinct counts only as a whole word."""
_TELLING = 6
"""A shorter text is in a Secret's file by chance."""
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]++-----END CERTIFICATE-----")
_WORD = re.compile(r"""[^\s"'=,;<>]{8,}+""")


def is_secret(body: Json) -> bool:
    return (body.get("apiVersion"), body.get("kind")) == ("v1", "Secret")


def secret_texts(secret: Json) -> dict[str, str]:
    texts = {key: str(text) for key, text in _entries(secret.get("data"))}
    for key, encoded in texts.items():
        with suppress(ValueError):
            texts[key] = base64.b64decode(encoded, validate=True).decode(errors="replace")
    return texts | {key: str(text) for key, text in _entries(secret.get("stringData"))}


def _entries(data: Any) -> Iterable[tuple[str, Any]]:
    return data.items() if isinstance(data, dict) else ()


class _Texts:
    """Each is kept with where it comes from, in words that quote nothing of it."""

    def __init__(self, shortest: int) -> None:
        self.origins: dict[str, str] = {}
        self._shortest = shortest
        self._by_beginning: dict[str, list[str]] = {}
        """A namespace's keys and certificates give thousands, too many to try one by one."""

    def add(self, text: str, origin: str) -> None:
        if text not in self.origins and len(text) >= self._shortest:
            for spelling in _spellings(text):
                self._by_beginning.setdefault(spelling[:_SHORTEST], []).append(text)
        self.origins.setdefault(text, origin)

    def within(self, whole: str) -> list[str]:
        """In any spelling. The longest comes first."""
        pieces = (whole[at : at + _SHORTEST] for at in range(len(whole) if self._by_beginning else 0))
        begun = dict.fromkeys(filter(self._by_beginning.__contains__, pieces))
        likely = dict.fromkeys(text for piece in begun for text in self._by_beginning[piece])
        there = (text for text in likely if any(map(whole.__contains__, _spellings(text))))
        return sorted(there, key=len, reverse=True)


class Known:
    def __init__(self, bodies: Iterable[Json] = ()) -> None:
        self._names = ""
        self._credentials = _Texts(_SHORTEST)
        self._data = _Texts(_DISTINCT)
        """What a Secret has, which may be a host's name as well."""
        self._all_data = ""
        """Those as one text, which is searched faster. It is joined when first needed."""
        self.learn_secrets(bodies)

    def allow(self, names: Iterable[str]) -> None:
        """A password that is also part of a name, such as `postgres`, cannot be told from that name."""
        self._names += "\n".join([*names, ""])

    def learn(self, credential: str, origin: str) -> bool:
        """Whether it is new. A default such as `password` is left out, as it cannot be told from the word."""
        credential, sign = credential.strip(), sign_of(credential)
        if credential in self._credentials.origins or (sign and sign.word == credential.lower()):
            return False
        self._credentials.add(credential, origin)
        return True

    def learn_data(self, text: str, origin: str) -> None:
        self._data.add(text.strip(), origin)
        self._all_data = ""

    def learn_secrets(self, bodies: Iterable[Json], *, only_credentials: bool = False) -> None:
        for secret in filter(is_secret, bodies):
            for key, text in secret_texts(secret).items():
                origin = f"the key {key} of the Secret {(secret.get('metadata') or {}).get('name')}"
                if not only_credentials:
                    self.learn_data(text, origin)
                for found in credentials_in(text, key):
                    self.learn(found.text, origin)

    def repeated_in(self, text: str) -> Found | None:
        """What the text has of them, plain or in base64. A plain word may be there by chance."""
        whole = with_decoded(text) if self._credentials.origins or self._data.origins else text
        whole = _CERTIFICATE.sub("", whole)  # It has the public part of its private key.
        found = [
            Found(
                secret, f"a copy of {texts.origins[secret]}", certain=is_credential and _is_distinct(secret)
            )
            for texts, is_credential in ((self._credentials, True), (self._data, False))
            for form, secret in self._forms(whole, texts)
            if form.search(whole)
        ]
        odd = (word for word in dict.fromkeys(_WORD.findall(text)) if looks_made_up(word))
        return max(found, key=lambda each: each.certain, default=None) or next(
            filter(None, map(self.part_of_a_secret, odd if self._data.origins else ())), None
        )

    def part_of_a_secret(self, text: str) -> Found | None:
        """As a chart's value is, from which a file in a Secret is made."""
        self._all_data = self._all_data or "\n".join(chain.from_iterable(map(_spellings, self._data.origins)))
        if len(text) >= _SHORTEST and text in self._all_data and not self._is_public(text):
            for data, origin in self._data.origins.items():
                is_in_it = len(text) >= _TELLING and text in data and _as_a_word([text]).search(data)
                if is_in_it or text in _spellings(data):
                    return Found(text, f"a part of {origin}")
        return None

    def has_any_of(self, text: str) -> bool:
        """Even as a value that is too short to be looked for."""
        return bool(
            text.strip() in self._data.origins or self.repeated_in(text) or self.part_of_a_secret(text)
        )

    def scrub(self, text: str) -> str:
        for texts in (self._credentials, self._data):
            for form, _ in self._forms(text, texts):
                text = form.sub(MASK, text)
        return BASE64.sub(lambda word: MASK if self.repeated_in(word[0]) else word[0], text)

    def _is_public(self, text: str) -> bool:
        return text in self._names or text in ("true", "false")

    def _forms(self, whole: str, texts: _Texts) -> Iterator[tuple[re.Pattern[str], str]]:
        for text in texts.within(whole):
            if not self._is_public(text):
                yield _as_a_word(_spellings(text)), text


@cache
def _spellings(text: str) -> list[str]:
    """As it is, in JSON, in the JSON of Go and so of Helm, in YAML's quotes, in a URL, and in base64."""
    in_json = json.dumps(text, ensure_ascii=False)[1:-1]
    by_go = re.sub("[&<>]", lambda sign: rf"\u{ord(sign[0]):04x}", in_json)
    in_a_url = text if "\n" in text else quote(text, safe="", errors="replace")
    return list(dict.fromkeys((text, in_json, by_go, text.replace("'", "''"), in_a_url, _encoded(text))))


def _is_distinct(text: str) -> bool:
    return len(text) >= _DISTINCT and (looks_made_up(text) or looks_made_up(text.replace("-", "")))


def _as_a_word(forms: list[str]) -> re.Pattern[str]:
    either = "|".join(map(re.escape, forms))
    return re.compile(either if len(forms[0]) >= _DISTINCT else rf"(?<![\w-])(?:{either})(?![\w-])")


def _encoded(text: str) -> str:
    return base64.b64encode(text.encode(errors="replace")).decode()
