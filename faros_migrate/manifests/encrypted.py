"""The values of a manifest that SOPS has encrypted. Only their owner has the key, so none is compared."""

import base64
import re
from contextlib import suppress
from typing import Any

import msgspec

from faros_migrate.manifests.fields import child_path
from faros_migrate.manifests.lists import pairs
from namespacecheck.objects import Json
from namespacecheck.secrecy.known import is_secret, secret_texts

CIPHERTEXT = b"ENC[AES256_GCM,"
_SIGN = re.compile(r"ENC\[AES256_GCM,data:|\A(?:\*\*SOPS\*\*|\{\"mask\":\"\*\*SOPS\*\*\"\})\Z")
"""The second is what `flux build` prints in its place."""
_UNKNOWN = "e30="
"""Stands for a value that the live object lacks. It is valid as text, as base64 and, decoded, as JSON."""


def is_encrypted(manifest: Json) -> bool:
    if is_secret(manifest):
        return any(map(_SIGN.search, secret_texts(manifest).values()))
    return "sops" in manifest and CIPHERTEXT in msgspec.json.encode(manifest["sops"])


def with_live_values(manifest: Json, live: Json) -> tuple[Json, list[str]]:
    """Returns the manifest as if each encrypted value were the live one, and the fields that hold those."""
    if not is_encrypted(manifest):
        return manifest, []
    fields: list[str] = []

    def replaced(value: Any, now: Any, field: str) -> Any:
        if isinstance(value, dict):
            now = now if isinstance(now, dict) else {}
            return {name: replaced(v, now.get(name), child_path(field, name)) for name, v in value.items()}
        if isinstance(value, list):
            paired = list(pairs(value, now if isinstance(now, list) else []))[: len(value)]
            return [replaced(one, other, f"{field}[{label}]") for label, one, other in paired]
        if not (isinstance(value, str) and _is_ciphertext(value)):
            return value
        fields.append(field)
        return _UNKNOWN if now is None else now

    bare = {name: part for name, part in manifest.items() if name != "sops"}
    return replaced(as_stored(bare), live, ""), fields


def _is_ciphertext(text: str) -> bool:
    with suppress(ValueError):
        text = base64.b64decode(text, validate=True).decode()
    return bool(_SIGN.search(text))


def as_stored(secret: Json) -> Json:
    """With all of a Secret's values in `data`, less those that SOPS adds to a file of variables."""
    if not (is_secret(secret) and (secret.get("data") or secret.get("stringData"))):
        return secret
    texts = secret.get("stringData") or {}
    data = (secret.get("data") or {}) | {
        k: base64.b64encode(str(v).encode()).decode() for k, v in texts.items()
    }
    kept = {key: value for key, value in data.items() if not ("sops_mac" in data and key.startswith("sops_"))}
    return {name: part for name, part in secret.items() if name != "stringData"} | {"data": kept}
