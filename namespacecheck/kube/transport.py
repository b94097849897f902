"""Sends one request, and owns its timeout and its retries."""

import logging
import ssl
import threading
import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, cast
from urllib.parse import unquote, urlencode

import msgspec
import urllib3

from namespacecheck.errors import CannotTell
from namespacecheck.kube import proxies
from namespacecheck.kube.credentials import Credentials
from namespacecheck.kube.errors import ApiError, Cause, Unavailable, error_class
from namespacecheck.kube.readiness import Readiness
from namespacecheck.kube.throttle import Throttle
from namespacecheck.text import excerpt, redact
from namespacecheck.version import __version__

log = logging.getLogger(__name__)

# The server gives up on a request after 60 s, and its own answer says more than our timeout.
_TIMEOUT = urllib3.Timeout(connect=10, read=70)
_SHORT_TIMEOUT = urllib3.Timeout(connect=3, read=5)
_PATIENCE = 90.0
"""Seconds of retries: enough for an API server to restart."""
_SHORT_PATIENCE = 2.0
"""For a server that has never answered, and for callers that can do without an answer."""
_LONGEST_RETRY_AFTER = 30.0
_NO_RETRIES = urllib3.Retry(False)
_Pool = urllib3.HTTPConnectionPool | urllib3.PoolManager


def _parsed(url: str, role: str, schemes: tuple[str, ...]) -> urllib3.util.Url:
    with suppress(urllib3.exceptions.LocationParseError):
        address = urllib3.util.parse_url(url)
        if address.host and address.scheme in schemes:
            return address
    raise CannotTell(f"{redact(url)} is not a valid {role} address, such as {schemes[0]}://HOST:PORT.")


class Transport:
    def __init__(self, credentials: Credentials, *, qps: float, connections: int) -> None:
        self._credentials = credentials
        self._connections = connections
        self.qps = qps
        self._throttle = Throttle(qps)
        self._lock = threading.Lock()
        self._answered = self._hurried = False
        self._readiness = Readiness(self._health)
        self._login: list[tuple[str, str]] | None = None
        """The headers of the credentials, which change only together with the pool."""
        self._pool = self._new_pool()
        self._headers = {"User-Agent": f"faros-migrate/{__version__}"}
        # On loopback, compressing a page takes longer than sending it.
        if not credentials.compression_disabled and not self._on_loopback:
            self._headers["Accept-Encoding"] = "gzip"

    def hurry(self, hurried: bool = True) -> None:
        """For requests that must not hold a command up: they get new connections, and little time."""
        with self._lock:
            self._hurried = hurried
            self._pool = self._new_pool()

    def request(
        self,
        method: str,
        path: str,
        *,
        what: str,
        query: Mapping[str, str | int] | None = None,
        body: Any = None,
        headers: Mapping[str, str] | None = None,
        patient: bool = True,
    ) -> bytes:
        """The body of a 2xx answer. `what` completes "Cannot ..." in an error.

        A write is retried too, so it must be conditional: its first try may have been applied.
        """
        target = f"{path}?{urlencode(query)}" if query else path
        payload = None if body is None else msgspec.json.encode(body)
        sent = {"Accept": "application/json", **self._headers}
        if payload is not None:
            sent["Content-Type"] = "application/json"
        sent |= headers or {}
        attempt, started = partial(self._attempt, method, target, payload, sent, what), time.monotonic()
        try:
            return attempt()
        except Unavailable as error:
            return self._retried(attempt, error, started, patient=patient)

    def _retried(
        self, attempt: Callable[[], bytes], first: Unavailable, started: float, *, patient: bool
    ) -> bytes:
        """Apart from the first try, since tenacity would be a tenth of the work of each request."""
        import tenacity

        backoff = tenacity.wait_exponential(multiplier=0.1, max=3) + tenacity.wait_random(0, 0.05)

        def failure(state: tenacity.RetryCallState) -> Unavailable:
            return cast(Unavailable, state.outcome and state.outcome.exception())

        def out_of_patience(state: tenacity.RetryCallState) -> bool:
            waits = (failure(state).status == 429 or (patient and self._answered)) and not self._hurried
            next_try = time.monotonic() - started + state.upcoming_sleep
            return next_try > (_PATIENCE if waits else _SHORT_PATIENCE)

        for each in tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Unavailable),
            wait=lambda state: max(backoff(state), failure(state).retry_after),
            stop=out_of_patience,
            reraise=True,
        ):
            with each:
                if each.retry_state.attempt_number == 1:
                    raise first
                answer = attempt()
        return answer

    def _attempt(
        self, method: str, target: str, body: bytes | None, sent: dict[str, str], what: str
    ) -> bytes:
        pool = self._pool
        if self._credentials.expired:
            self._renew(pool)
            pool = self._pool
        sent_at = time.monotonic()
        response = self._exchange(method, target, body, sent, what)
        if response.status == 401:
            self._renew(pool)
            response = self._exchange(method, target, body, sent, what)
        if not self._hurried and self._readiness.doubts(response.status, sent_at):
            response = self._exchange(method, target, body, sent, what)
        if 200 <= response.status < 300:
            self._throttle.recover()
            return response.data
        wait = response.headers.get("Retry-After", "")
        retry_after = min(float(wait), _LONGEST_RETRY_AFTER) if wait.isdecimal() else 0
        if response.status == 429:
            self._throttle.slow_down(retry_after)
        try:
            message = str(msgspec.json.decode(response.data)["message"])
        except (msgspec.DecodeError, KeyError, TypeError):
            message = response.reason or "no reason given"
        shown = f"Cannot {what}: {self._as_shown(response.status, message, target)}"
        raise error_class(response.status)(shown, response.status, retry_after, Cause.told_by(message))

    def _health(self) -> int:
        return self._exchange("GET", "/healthz", None, self._headers, "reach the API server").status

    def _renew(self, stale: _Pool) -> None:
        """New connections too, since a client certificate belongs to a connection."""
        with self._lock:
            if stale is self._pool:  # Otherwise another thread has renewed them already.
                self._credentials.renew()
                self._pool = self._new_pool()

    def _exchange(
        self, method: str, target: str, body: bytes | None, sent: dict[str, str], what: str
    ) -> urllib3.BaseHTTPResponse:
        self._throttle.wait()
        with self._lock:
            if self._login is None:
                # Like kubectl, we send no token over a network in clear text.
                private = self._url.scheme == "https" or (self._on_loopback and not self._proxy)
                self._login = self._credentials.headers(with_login=private)
            pool, login, server = self._pool, self._login, self._credentials.server
            url = (server if self._proxy else (self._url.path or "")) + target
        headers: Mapping[str, str] = sent | dict(login)
        if len(headers) < len(sent) + len(login):  # Only this slower kind can repeat a name, as groups do.
            headers = urllib3.HTTPHeaderDict([*sent.items(), *login])
        started = time.monotonic()
        try:
            response = pool.urlopen(
                method, url, body=body, headers=headers, redirect=False, retries=_NO_RETRIES
            )
        except urllib3.exceptions.HTTPError as error:
            cause = error.__cause__ or error.__context__ or error
            log.debug("%s %s: %s", method, target, cause)
            self._readiness.lost_contact()
            failure = ApiError if isinstance(cause, ssl.SSLCertVerificationError) else Unavailable
            route = f" through the proxy {self._proxy}" if self._proxy else ""
            raise failure(f"Cannot {what}: no usable answer from {server}{route}: {cause}") from error
        self._answered = True
        log.debug(
            "%s %s: %d in %.0f ms", method, target, response.status, (time.monotonic() - started) * 1000
        )
        return response

    def _as_shown(self, status: int, message: str, target: str) -> str:
        if status == 401:
            context = self._credentials.context
            return f"the server refused the credentials of context {context} (401). Log in again."
        refuser, denied, _ = message.partition(" denied ")
        if denied and "secrets" in target.partition("?")[0].split("/")[3:6:2]:
            # An admission webhook or policy has read the values, and may put one in a plain sentence.
            message = f"{refuser} denied the request. Its reason is left out, as it may quote the Secret."
        return f"{excerpt(message, 500)} ({status})"

    def _new_pool(self) -> _Pool:
        self._url = _parsed(self._credentials.server, "server", ("https", "http"))
        scheme, host = str(self._url.scheme), str(self._url.host)
        self._on_loopback = proxies.is_loopback(host)
        timeout = _SHORT_TIMEOUT if self._hurried else _TIMEOUT
        options: dict[str, Any] = {"maxsize": self._connections, "block": True, "timeout": timeout}
        if self._url.scheme == "https":
            tls = self._credentials.tls()
            options |= {"ssl_context": tls, "cert_reqs": tls.verify_mode}
            options["server_hostname"] = self._credentials.server_name
            warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)
        proxy = self._credentials.proxy or proxies.from_environment(scheme, host, self._url.port)
        self._proxy = None
        self._login = None
        if not proxy:
            return urllib3.PoolManager(**options).connection_from_url(self._credentials.server)
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        address = _parsed(proxy, "proxy", ("http", "https", "socks5", "socks5h"))
        self._proxy = address._replace(auth=None).url
        if address.scheme in ("socks5", "socks5h"):
            from urllib3.contrib.socks import SOCKSProxyManager

            # kubectl lets the proxy resolve names.
            return SOCKSProxyManager(address._replace(scheme="socks5h").url, **options)
        if address.scheme == "https":
            # kubectl holds a proxy to the cluster's authority. A company's proxy has the system's.
            options["proxy_ssl_context"] = self._credentials.tls()
            options["proxy_ssl_context"].load_default_certs()
        login = urllib3.make_headers(proxy_basic_auth=unquote(address.auth)) if address.auth else None
        return urllib3.ProxyManager(self._proxy, proxy_headers=login, **options)
