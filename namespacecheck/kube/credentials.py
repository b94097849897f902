"""The server's address, TLS settings and credentials, chosen in kubectl's order."""

import base64
import os
import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

from namespacecheck.errors import CannotTell
from namespacecheck.kube import kubeconfig, oidc, plugin, providers
from namespacecheck.objects import Json

_TOKEN_FILE_LIFETIME = timedelta(minutes=1)
"""As in kubectl. The kubelet and login agents replace such a file before its token expires."""


class Credentials:
    def __init__(self, path: str | None, context: str | None) -> None:
        chosen = kubeconfig.select(kubeconfig.find_files(path), context)
        if not chosen and (path or context or "KUBERNETES_SERVICE_HOST" not in os.environ):
            where = path or os.environ.get("KUBECONFIG") or "~/.kube/config"
            raise CannotTell(
                f"No kubeconfig was found: {where} is missing or empty. Name one with --kubeconfig."
            )
        self.context = chosen.name if chosen else "in-cluster"
        try:
            chosen = chosen or providers.in_cluster(self.context)
        except ValueError as error:
            raise self._unusable(error) from error
        self._cluster, self._user, self._user_source = chosen.cluster, chosen.user, chosen.user_source
        self.namespace = chosen.namespace
        self._grant = plugin.Grant()
        self.renew()

    def renew(self) -> None:
        """Runs the plugin or reads the token file again, or refreshes an OIDC token that has expired."""
        try:
            self._grant = self._log_in(self._user)
        except (OSError, ValueError) as error:
            raise self._unusable(error) from error

    def _log_in(self, user: Json) -> plugin.Grant:
        if "tokenFile" in user:
            expiry = datetime.now(UTC) + _TOKEN_FILE_LIFETIME
            return plugin.Grant(self._token_from_file(), expiration_timestamp=expiry)
        if "token" in user or "username" in user:
            return plugin.Grant(user.get("token"))
        if user.get("auth-provider", {}).get("name") == "oidc" and self._user_source:
            return oidc.grant(user["auth-provider"], *self._user_source)
        if "auth-provider" in user:
            return plugin.Grant(providers.token_of(user["auth-provider"]))
        if "exec" in user and not kubeconfig.has(user, "client-certificate"):
            return plugin.run(user["exec"], self._cluster)
        return plugin.Grant()

    def _token_from_file(self) -> str:
        """Where the file gives none, the token last read or the one beside `tokenFile` is used."""
        file, spare = Path(self._user["tokenFile"]), self._grant.token or self._user.get("token", "")
        try:
            token = file.read_text("utf-8-sig").strip() or spare
        except OSError:
            if not spare:
                raise
            return spare
        if not token:
            raise ValueError(f"its token file {file} is empty.")
        return token

    def _unusable(self, cause: object) -> CannotTell:
        return CannotTell(f"Cannot load the credentials of context {self.context}: {cause}")

    @property
    def expired(self) -> bool:
        expiry = self._grant.expiration_timestamp
        # Go writes a time that was never set as the year 1.
        return expiry is not None and expiry.year > 1 and expiry <= datetime.now(UTC)

    @property
    def server(self) -> str:
        return str(self._cluster["server"]).rstrip("/")

    @property
    def proxy(self) -> str | None:
        return self._cluster.get("proxy-url")

    @property
    def server_name(self) -> str | None:
        return self._cluster.get("tls-server-name")

    @property
    def compression_disabled(self) -> bool:
        return bool(self._cluster.get("disable-compression"))

    def headers(self, *, with_login: bool) -> list[tuple[str, str]]:
        headers = []
        if with_login and self._grant.token:
            headers.append(("Authorization", f"Bearer {self._grant.token.strip()}"))
        elif with_login and "username" in self._user:
            login = f"{self._user['username']}:{self._user.get('password', '')}"
            headers.append(("Authorization", f"Basic {base64.b64encode(login.encode()).decode()}"))
        headers += [
            (header, self._user[key])
            for key, header in (("as", "Impersonate-User"), ("as-uid", "Impersonate-Uid"))
            if key in self._user
        ]
        headers += [("Impersonate-Group", group) for group in self._user.get("as-groups", [])]
        for key, values in self._user.get("as-user-extra", {}).items():
            headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
        for name, value in headers:
            if not value.isprintable():  # The HTTP library's own complaint would quote the token.
                raise self._unusable(f"the value for {name} holds a line break or an invisible character.")
        # The server reads UTF-8, and the HTTP library writes Latin-1.
        return [(name, value.encode().decode("latin-1")) for name, value in headers]

    def tls(self) -> ssl.SSLContext:
        try:
            authority = _pem(self._cluster, "certificate-authority")
            # Text between the certificates is allowed, but Python takes only ASCII.
            context = ssl.create_default_context(cadata=authority.decode("ascii", "ignore") or None)
            if self._grant.client_certificate_data:
                granted = f"{self._grant.client_certificate_data}\n{self._grant.client_key_data}"
                _present(context, granted.encode())
            elif "client-certificate" in self._user and "client-key" in self._user:
                _present_files(context, self._user["client-certificate"], self._user["client-key"])
            elif kubeconfig.has(self._user, "client-certificate"):
                _present(
                    context, _pem(self._user, "client-certificate") + b"\n" + _pem(self._user, "client-key")
                )
        except (OSError, ValueError) as error:
            raise CannotTell(f"Cannot load the certificates of context {self.context}: {error}") from error
        # Python 3.13 rejects the CAs of some old clusters that kubectl accepts.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        # To kubectl an intermediate, or the server's own certificate, is as good an authority as a root.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if self._cluster.get("insecure-skip-tls-verify"):
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        return context


def _pem(entry: Json, key: str) -> bytes:
    """What `key` gives, as a file or as data."""
    return Path(entry[key]).read_bytes() if key in entry else base64.b64decode(entry.get(f"{key}-data", ""))


def _present(context: ssl.SSLContext, certificate_and_key: bytes) -> None:
    """Python loads a key only from a file. This one is gone before the first request."""
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(certificate_and_key)
        _present_files(context, file.name, file.name)


def _present_files(context: ssl.SSLContext, certificate: str, key: str) -> None:
    for file in (certificate, key):
        os.stat(file)  # OpenSSL's own complaint does not name the file.
    context.load_cert_chain(certificate, key, password="")  # Without one, OpenSSL would ask for it.
