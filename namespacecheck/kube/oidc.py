"""Keeps the token of an `oidc` auth-provider fresh, and saves it where kubectl looks for it.

An issuer may take each refresh token only once, and end the login when it sees one again. So the kubeconfig
is the only store: it is locked and read before a refresh token is spent, and written straight afterwards.
"""

import base64
import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from namespacecheck.kube import kubeconfig, saving
from namespacecheck.kube.plugin import Grant
from namespacecheck.objects import Json

_EARLY = 10
"""Seconds before its expiry at which kubectl gives a token up, since clocks differ."""
_SHORTEST_USE = timedelta(seconds=1)
"""To a clock that is far ahead, even a new token has expired."""


class _Claims(msgspec.Struct):
    exp: float


def grant(provider: Json, file: Path, user: str) -> Grant:
    """`provider` is as it was read from `file`, and is kept up to date. Raises ValueError with a reason."""
    if not _is_good(provider.get("config") or {}):
        provider["config"] = _renewed(file, user)
    token = str(provider["config"]["id-token"])
    if (seconds := _seconds_left(token)) is None:
        return Grant(token)
    lifetime = max(timedelta(seconds=min(seconds, 86_400)), _SHORTEST_USE)
    return Grant(token, expiration_timestamp=datetime.now(UTC) + lifetime)


def _renewed(file: Path, user: str) -> Json:
    if file.is_file() and _is_good(saved := _saved(kubeconfig.read(file), user)):
        return saved  # kubectl, Helm or another context has refreshed it.
    if not (file.is_file() and os.access(file, os.W_OK)):
        raise ValueError(
            f"its OIDC token has expired, and a new one cannot be saved in {file}. "
            "To refresh it without that could log kubectl out. Use a kubeconfig that you may write to."
        )
    with saving.one_at_a_time(file):
        if _is_good(saved := _saved(kubeconfig.read(file), user)):
            return saved
        if missing := [key for key in ("refresh-token", "idp-issuer-url", "client-id") if not saved.get(key)]:
            raise ValueError(f"its OIDC token has expired, and it has no {missing[0]}. Log in again.")
        from namespacecheck.kube import issuer  # Its libraries take long to load.

        tokens = issuer.refresh({key: str(value) for key, value in saved.items() if value})
        with saving.editing(file) as config:
            _saved(config, user).update(tokens)
    if "id-token" not in tokens:
        raise ValueError("its OIDC issuer sent no id_token. Log in again, with the scope openid.")
    return saved | tokens


def _saved(config: Json, user: str) -> Json:
    for entry in config.get("users") or ():
        provider = (entry.get("user") or {}).get("auth-provider") or {}
        if entry["name"] == user and provider.get("name") == "oidc":
            return provider.get("config") or {}
    raise ValueError(f"its kubeconfig no longer has the OIDC user {user!r}.")


def _is_good(saved: Json) -> bool:
    if not saved.get("id-token"):
        return False
    seconds = _seconds_left(str(saved["id-token"]))
    return seconds is None or seconds > 0


def _seconds_left(token: str) -> float | None:
    """None where the token does not say, so that the API server is the judge."""
    try:
        claims = msgspec.json.decode(base64.urlsafe_b64decode(token.split(".")[1] + "=="), type=_Claims)
    except (IndexError, ValueError, msgspec.DecodeError):
        return None
    return claims.exp - _EARLY - time.time()
