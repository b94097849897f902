"""Divides a chart's values into what git may have and the rest, and heeds --secret and --not-secret."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from faros_migrate.manifests.fields import content
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy.known import Known, is_secret
from namespacecheck.secrecy.names import sign_of
from namespacecheck.secrecy.rule import Path, credentials_among, leaves, map_leaves
from namespacecheck.secrecy.shapes import Found, shaped

_NAMED = "been named as secret"
_HELD = object()


class Suspect(NamedTuple):
    field: str
    text: str
    found: Found
    is_a_copy: bool = False

    @property
    def why(self) -> str:
        return f"has {self.found.why}{self.found.line_in(self.text)}"


def field_at(path: Path) -> str:
    return ".".join(path)


def as_field(given: str) -> str:
    """Also as a report of differences or Helm's --set spells it."""
    given = re.sub(r"\[name=([^\]]*)\]\.value$", r".\1", given)
    return re.sub(r"\[[^\]]*\]|\\(?=\.)", "", given).strip(".")


class Withheld(Known):
    def __init__(
        self, secret: Iterable[str] = (), not_secret: Iterable[str] = (), elsewhere: Known | None = None
    ) -> None:
        """`elsewhere` has the credentials of all the namespaces that are adopted together."""
        super().__init__()
        self._elsewhere = elsewhere or Known()
        self._secret = {given: f".{as_field(given)}." for given in secret}
        self._cleared = {spelt for given in not_secret for spelt in (given, as_field(given))}
        self._secret_names: set[str] = set()
        self._named_texts: set[str] = set()
        self._first_seen_in: dict[str, str] = {}
        """By each credential among the values, its field."""
        self._rendered = Known()
        self.unmatched = set(self._secret)
        """Those of --secret that have named no field yet."""
        self.held: dict[str, str] = {}
        """Each value and each file of a chart that is kept out of git, and why."""
        self.passed: dict[str, None] = {}
        """What looks secret, and --not-secret lets into git."""

    def repeated_in(self, text: str) -> Found | None:
        """A plain word that is a password in another namespace is here by chance."""
        near = super().repeated_in(text)
        far = None if near and near.certain else self._elsewhere.repeated_in(text)
        return far if far and far.certain else near

    def allow_secret_names(self, names: Iterable[str]) -> None:
        """A value such as `tls.secret` may be the name of one."""
        self._secret_names.update(names)

    def is_cleared(self, field: str) -> bool:
        return field in self._cleared

    def is_named(self, field: str) -> bool:
        """By its whole path, by its end, or by a map that it is in."""
        naming = {given for given, part in self._secret.items() if part in f".{field}." or given == field}
        self.unmatched -= naming
        return bool(naming)

    def suspects(self, value: Any, path: Path = ()) -> list[Suspect]:
        """For each field that git must not have, the most certain reason."""
        return self._uncleared(self._all(value, path))

    def suspects_in_file(self, path: str, file: bytes) -> list[Suspect]:
        text = file.decode(errors="replace")
        found = [each._replace(field=path) for each in self._all(text, (posixpath.basename(path),))]
        return self._uncleared(
            [Suspect(path, text, Found(text, _NAMED, certain=True))] * self.is_named(path) + found
        )

    def certain_in(self, manifest: Json) -> Iterator[Suspect]:
        for at, text in leaves(manifest):
            if found := [each for each in (*shaped(text), self.repeated_in(text)) if each and each.certain]:
                yield Suspect(field_at(at), text, found[0])

    def _all(self, value: Any, path: Path, *, are_values: bool = False) -> list[Suspect]:
        found = list(self._by_themselves(value, path))
        literals = {(each.field, each.found.text) for each in found}
        for at, text in leaves(value, path):
            field, copy = field_at(at), self.repeated_in(text)
            if copy and self._first_seen_in.get(copy.text) == field:
                continue
            # A Secret's key may be called anything. A credential's name on its data settles what that is.
            if copy and (field, copy.text) in literals and copy.text not in self._first_seen_in:
                copy = copy._replace(certain=True)
            if are_values and not copy:
                copy = self.part_of_a_secret(text) or self._rendered.part_of_a_secret(text)
            if copy and not self._names_a_secret(at, text):
                found.append(Suspect(field, text, copy, is_a_copy=True))
        return found

    def _uncleared(self, found: list[Suspect]) -> list[Suspect]:
        suspects: dict[str, Suspect] = {}
        for each in sorted(found, key=lambda each: not each.found.certain):
            if each.found.certain or each.field not in self._cleared:
                suspects.setdefault(each.field, each)
            elif each.field not in suspects:
                self.passed[each.field] = None
        return list(suspects.values())

    def learn_values(self, values: Json) -> None:
        for each in self._by_themselves(values, ()):
            is_withheld = each.found.certain or each.field not in self._cleared
            if is_withheld and self.learn(each.found.text, f"the withheld value {each.field}"):
                self._first_seen_in[each.found.text.strip()] = each.field

    def learn_rendered(self, body: Json) -> None:
        """A value may be called anything, and still be what the chart puts in a credential's place."""
        for each in self._by_themselves({} if is_secret(body) else content(body), ()):
            origin = f"{each.field} of {ObjectId.of(body)}"
            self._rendered.learn_data(each.found.text, origin)
            if self.is_named(each.field):
                self._named_texts.add(each.text)
                self.learn_data(each.text, origin)

    def split(self, values: Json) -> tuple[Json, Json]:
        """What git may have, and the rest."""
        self.learn_values(values)
        suspects = self._uncleared(self._all(values, (), are_values=True))
        self.held |= {each.field: f"It {each.why}." for each in suspects}
        fields = {each.field for each in suspects}
        return _divided(
            values, map_leaves(values, lambda at, leaf: _HELD if field_at(at) in fields else leaf)
        )

    def _by_themselves(self, value: Any, path: Path) -> Iterator[Suspect]:
        for at, text in leaves(value, path):
            if self.is_named(field_at(at)) or text in self._named_texts:
                yield Suspect(field_at(at), text, Found(text, _NAMED, certain=True))
        for at, text, found in credentials_among(value, path):
            if not self._names_a_secret(at, text):
                yield Suspect(field_at(at), text, found)

    def _names_a_secret(self, path: Path, text: str) -> bool:
        """A password such as `postgres` may be the name of a Secret too."""
        sign = sign_of(*path)
        return text in self._secret_names and (not sign or sign.word in ("secret", "credential"))


def _divided(values: Json, marked: Json) -> tuple[Json, Json]:
    """A list is not divided, since the two parts could not be merged again."""
    public: Json = {}
    secret: Json = {}
    for (name, value), meta in zip(values.items(), marked.values(), strict=True):
        if isinstance(value, dict) and value != meta:
            shown, secret[name] = _divided(value, meta)
            public |= {name: shown} if shown else {}
        else:
            (public if value == meta else secret)[name] = value
    return public, secret
