"""Trades a refresh token for new tokens, with the OAuth library of the `kubernetes` package.

That package's own call of it has no timeout, needs a client secret and sends it in two ways at once, finds
the token endpoint without $HTTPS_PROXY, and does so unverified unless the kubeconfig names an authority.
"""

import base64
import logging
import re
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote_plus, urlsplit

import requests
from oauthlib.oauth2 import OAuth2Error
from requests_oauthlib import OAuth2Session

from namespacecheck.kube import proxies
from namespacecheck.kube.errors import Unavailable
from namespacecheck.text import redact

_TIMEOUT = (10, 20)
"""Seconds to connect, and to wait for an answer."""
_TOKENS = {"id_token": "id-token", "refresh_token": "refresh-token"}

for _library in ("oauthlib", "requests_oauthlib"):
    logging.getLogger(_library).setLevel(logging.WARNING)  # Their debug messages quote the tokens.


def refresh(settings: dict[str, str]) -> dict[str, str]:
    """Takes and returns keys of an auth-provider's `config`. No error quotes the issuer's answer."""
    name = f"OIDC issuer {redact(settings['idp-issuer-url'])}"
    try:
        with _authority(settings) as authority, OAuth2Session(settings["client-id"]) as session:
            session.trust_env, session.verify = False, authority
            session.hooks["response"].append(_raise_if_down)
            answer = _exchange(session, _token_endpoint(session, settings["idp-issuer-url"]), settings)
    except OAuth2Error as error:
        code = f" ({error.error})" if re.fullmatch(r"[a-z]+(_[a-z]+)+", str(error.error)) else ""
        raise ValueError(f"its {name} refused to refresh the token{code}. Log in again.") from None
    except requests.exceptions.SSLError as error:
        raise ValueError(f"its {name} was not verified. Check idp-certificate-authority: {error}") from None
    except (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError) as error:
        raise Unavailable(f"Cannot refresh the token: no usable answer from the {name}: {error}") from None
    except (requests.RequestException, AttributeError, KeyError, TypeError):
        raise ValueError(f"its {name} does not answer as one. Check idp-issuer-url.") from None
    return {key: str(answer[field]) for field, key in _TOKENS.items() if answer.get(field)}


def _token_endpoint(session: OAuth2Session, issuer: str) -> str:
    url = f"{issuer.rstrip('/')}/.well-known/openid-configuration"
    return str(session.get(url, **_route_to(url)).json()["token_endpoint"])


def _exchange(session: OAuth2Session, url: str, settings: dict[str, str]) -> Any:
    """An issuer takes the client's name and secret in a header or in the form. Like kubectl, we try both."""
    client, secret = settings["client-id"], settings.get("client-secret", "")
    request = {"refresh_token": settings["refresh-token"], "verify": session.verify, **_route_to(url)}
    try:
        return session.refresh_token(url, auth=(quote_plus(client), quote_plus(secret)), **request)
    except OAuth2Error:
        return session.refresh_token(url, client_id=client, client_secret=secret, **request)


def _route_to(url: str) -> dict[str, Any]:
    address = urlsplit(url)
    if address.scheme != "https":
        raise ValueError(f"its OIDC issuer's address {redact(url)} is not HTTPS, so it gets no token.")
    proxy = proxies.from_environment("https", address.hostname or "", address.port)
    return {"timeout": _TIMEOUT, "proxies": {"https": proxy} if proxy else {}}


def _raise_if_down(response: requests.Response, **_: object) -> None:
    if response.status_code == 429 or response.status_code >= 500:
        raise requests.ConnectionError(f"status {response.status_code}")


@contextmanager
def _authority(settings: dict[str, str]) -> Iterator[str | bool]:
    """The file of the certificates to trust. Without one of its own, an issuer is held to the system's."""
    if data := settings.get("idp-certificate-authority-data"):
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(base64.b64decode(data))
            yield file.name
    else:
        system = ssl.get_default_verify_paths()
        yield settings.get("idp-certificate-authority") or system.cafile or system.capath or True
