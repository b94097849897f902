"""Has the real sops encrypt a Secret by a repository's rules, and decrypt it. No plain text gets a file."""

import base64
import os
import posixpath
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from faros_migrate.manifests import dialects
from faros_migrate.manifests.checkout import Checkout
from faros_migrate.manifests.encrypted import CIPHERTEXT
from faros_migrate.manifests.programs import ProgramFailed, find_program, run_program, staged
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import Json

SETTINGS = ".sops.yaml"
_DATA = ("data", "stringData")
_ONLY_THE_DATA = "--encrypted-regex=^(data|stringData)$"
_OF_SERVICES = ("kms", "gcp_kms", "azure_kv", "hc_vault", "hckms")


class Rule(NamedTuple):
    settings: str
    """The path of the file that has it."""
    number: int


class _Rule(msgspec.Struct):
    path_regex: str | None = None


class _Settings(msgspec.Struct):
    creation_rules: list[_Rule] | None = None


def rule_for(checkout: Checkout, path: str) -> Rule | None:
    """The first that matches, in the nearest file above the path. Raises ProgramFailed."""
    for folder in Path(path).parents:
        # It counts even if git ignores it.
        if not (file := checkout.root / folder / SETTINGS).is_file():
            continue
        try:
            settings = msgspec.convert(next(iter(dialects.documents(file.read_bytes())), {}), _Settings)
            patterns = [re.compile(rule.path_regex or "") for rule in settings.creation_rules or ()]
        except (OSError, dialects.Unreadable, msgspec.ValidationError, re.error) as error:
            raise ProgramFailed(f"{folder / SETTINGS} cannot be read: {error}") from error
        from_there = posixpath.relpath(path, folder)
        matching = (at for at, pattern in enumerate(patterns) if pattern.search(from_there))
        return next((Rule(str(folder / SETTINGS), at) for at in matching), None)
    return None


def best_ruled(checkout: Checkout, paths: Sequence[str]) -> str | None:
    """Of these names for one file, that of the earliest rule: a later one is often a catch-all."""
    try:
        ruled = {path: rule.number for path in paths if (rule := rule_for(checkout, path))}
    except ProgramFailed:  # `encrypt` then says what is wrong with the rules.
        return paths[0]
    return min(ruled, key=ruled.__getitem__, default=None)


def encrypt(checkout: Checkout, path: str, secret: Json) -> bytes:
    """A rule that would encrypt the name too, or leave some of the data, gives only its keys."""
    if not (rule := rule_for(checkout, path)):
        raise ProgramFailed(f"no {SETTINGS} has a rule for that path")
    words = (
        f"--config={checkout.root / rule.settings}",
        "encrypt",
        f"--filename-override={checkout.root / path}",
    )
    for more in ((), (_ONLY_THE_DATA,)):
        with suppress(*[ProgramFailed] * bool(more)):  # The rule has another way to choose the fields.
            content = _sops(*words, *more, "--output-type=yaml", stdin=to_yaml(secret, blocks=True).encode())
            if _hides_the_data_alone(_document(content), secret):
                return content
    raise ProgramFailed(f"its rule in {rule.settings} must encrypt all of data and stringData, and no more")


def decrypt(content: bytes, keys: Mapping[str, str] | None = None) -> Json:
    """With `keys`, by those alone, which are files as Flux's Secret has them. Else by the user's own."""
    words = "decrypt", "--output-type=json"
    if keys is None:
        return msgspec.json.decode(_sops(*words, stdin=content), type=Json)
    document = _document(content)
    metadata = _without_services(document.get("sops"))
    age = "\n".join(text for name, text in keys.items() if name.endswith(".agekey"))
    ring = b"".join(_without_armour(text) for name, text in keys.items() if name.endswith(".asc"))
    with staged({"secring.gpg": ring}) as home:
        # With no PATH it cannot start gpg, whose agent would outlive the folder.
        environment = {"HOME": str(home), "GNUPGHOME": str(home), "SOPS_AGE_KEY": age, "PATH": os.devnull}
        plain = _sops(*words, stdin=to_yaml(document | {"sops": metadata}).encode(), environment=environment)
    return msgspec.json.decode(plain, type=Json)


def has_key_service(content: bytes) -> bool:
    """Whether a cloud's key service or Vault can decrypt it."""
    metadata = _document(content).get("sops")
    return bool(_without_services(metadata) != metadata)


def _sops(*words: str, stdin: bytes, environment: Mapping[str, str] | None = None) -> bytes:
    program = find_program("sops", purpose="encrypt Secrets for git")
    return run_program(program, *words, "--input-type=yaml", stdin=stdin, environment=environment)


def _document(content: bytes) -> Json:
    try:
        return msgspec.convert(dialects.documents(content), tuple[Json])[0]
    except (dialects.Unreadable, msgspec.ValidationError) as error:
        raise ProgramFailed("it is not one encrypted manifest") from error


def _hides_the_data_alone(encrypted: Json, secret: Json) -> bool:
    values = (value for part in _DATA for value in (encrypted.get(part) or {}).values())
    rest = (name for name in secret if name not in _DATA)
    is_hidden = all(not value or str(value).startswith(CIPHERTEXT.decode()) for value in values)
    return is_hidden and all(encrypted.get(name) == secret[name] for name in rest)


def _without_services(metadata: object) -> object:
    """Asking one would show what the user may do, and not what the cluster may."""
    if isinstance(metadata, list):
        return list(map(_without_services, metadata))
    if not isinstance(metadata, dict):
        return metadata
    kept = {name: part for name, part in metadata.items() if not (name in _OF_SERVICES and part)}
    return {name: _without_services(part) for name, part in kept.items()}


def _without_armour(text: str) -> bytes:
    lines = re.findall(r"^[A-Za-z0-9+/]+={0,2}(?=\r?$)", text, re.MULTILINE)
    with suppress(ValueError):
        return base64.b64decode("".join(lines))
    return b""
