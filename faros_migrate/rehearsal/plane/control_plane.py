"""Starts and stops the three servers, and writes the kubeconfigs that reach them."""

import json
import secrets
import ssl
from collections.abc import Iterable, Mapping
from contextlib import closing
from http.client import HTTPSConnection
from pathlib import Path

from faros_migrate.rehearsal.plane.binaries import Programs
from faros_migrate.rehearsal.plane.etcd import Etcd
from faros_migrate.rehearsal.plane.pki import Authority
from faros_migrate.rehearsal.plane.processes import Flags, Server, free_ports
from namespacecheck.objects import Json

ADMINISTRATORS = "system:masters"


def write_kubeconfig(
    path: Path, cluster: Json, user: Json, name: str = "sandbox", namespace: str = ""
) -> Path:
    context = {"cluster": name, "user": name} | ({"namespace": namespace} if namespace else {})
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": context}],
    }
    path.touch(mode=0o600)
    path.write_text(json.dumps(config, indent=2))
    return path


class ControlPlane:
    """Each server is started by itself, so that etcd can be filled before the API server reads it."""

    def __init__(self, programs: Programs, directory: Path, users: Mapping[str, str]) -> None:
        """`users` gives each user's group, or an empty text."""
        self.version, self.minor, self.bin = programs.version, programs.minor, programs.folder
        self.directory = directory
        self.authority = Authority(directory)
        self.ca_file = self.authority.certificate_file
        self.tls = ssl.create_default_context(cafile=self.ca_file)
        self.tls.set_ecdh_curve("prime256v1")  # With P-384, an old server's handshake takes 8 times as long.
        self.audit_log = directory / "audit.log"
        self.servers: dict[str, Server] = {}
        self._programs, self._users = programs, users
        self._tokens = {user: secrets.token_hex(16) for user in users}
        self.certificate, self.key = self.authority.issue("apiserver")
        self.port = 0

    @property
    def url(self) -> str:
        return f"https://127.0.0.1:{self.port}"

    def token(self, user: str) -> str:
        return self._tokens[user]

    def kubeconfig_for(self, user: str, server: str | None = None) -> Path:
        cluster = {"server": server or self.url}
        if cluster["server"].startswith("https:"):
            cluster["certificate-authority"] = str(self.ca_file)
        path = self.directory / f"{user}-{secrets.token_hex(4)}.kubeconfig"
        return write_kubeconfig(path, cluster, {"token": self.token(user)})

    def start_etcd(self) -> None:
        self.etcd = Etcd(self._programs.etcd, self.directory, self.authority)
        self.servers["etcd"] = self.etcd.server
        self.etcd.await_ready()

    def start_apiserver(self, audit_rules: list[Json], flags: Flags, timeout: float = 120) -> None:
        """Starting it again keeps its port."""
        self.port = self.port or free_ports(1)[0]
        tokens, policy = self.directory / "tokens.csv", self.directory / "audit-policy.json"
        rows = (filter(None, (self.token(user), user, user, group)) for user, group in self._users.items())
        tokens.write_text("".join(",".join(row) + "\n" for row in rows))
        header = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy"}
        omitted = ["RequestReceived", "ResponseStarted"]
        policy.write_text(json.dumps(header | {"omitStages": omitted, "rules": audit_rules}))
        own: dict[str, object] = {
            "etcd-servers": self.etcd.url,
            "etcd-cafile": self.ca_file,
            "etcd-certfile": self.etcd.certificate,
            "etcd-keyfile": self.etcd.key,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": self.port,
            "endpoint-reconciler-type": "none",
            "cert-dir": self.directory,
            "tls-cert-file": self.certificate,
            "tls-private-key-file": self.key,
            "client-ca-file": self.ca_file,
            "token-auth-file": tokens,
            "authorization-mode": "RBAC",
            "audit-policy-file": policy,
            "audit-log-path": self.audit_log,
            "audit-log-maxsize": 100_000,
        }
        if self.minor < 20:
            own["insecure-port"] = 0
        else:
            own["service-account-issuer"] = self.url
            own["service-account-key-file"] = own["service-account-signing-key-file"] = self.key
        # What the server dials beyond loopback, such as an aggregated API, ends at etcd, which refuses it.
        server = self._start("apiserver", "kube-apiserver", {**own, **flags}, {"HTTPS_PROXY": self.etcd.url})
        server.await_ready(lambda: self.get(self.port, "/readyz" if self.minor > 15 else "/healthz"), timeout)

    def start_manager(self, name: str, user: str, controllers: Iterable[str], flags: Flags) -> Server:
        own = {
            "kubeconfig": self.kubeconfig_for(user),
            "controllers": ",".join(controllers),
            "leader-elect": "false",
            "secure-port": 0,
            "kube-api-qps": 500,
            "kube-api-burst": 1000,
        }
        return self._start(
            name, "kube-controller-manager", {**own, **({"port": 0} if self.minor < 22 else {}), **flags}
        )

    def stop_server(self, name: str) -> None:
        if server := self.servers.pop(name, None):
            server.stop()

    def stop(self) -> None:
        for name in reversed(list(self.servers)):
            self.stop_server(name)

    def get(self, port: int, path: str) -> bytes | None:
        """Asks the API server or a controller manager, as the first user. Returns None for a refusal."""
        with closing(HTTPSConnection("127.0.0.1", port, context=self.tls, timeout=60)) as connection:
            login = {"Authorization": f"Bearer {next(iter(self._tokens.values()))}"}
            connection.request("GET", path, headers=login if port == self.port else {})
            reply = connection.getresponse()
            return reply.read() if reply.status == 200 else None

    def _start(
        self, name: str, program: str, flags: Flags, environment: Mapping[str, str] | None = None
    ) -> Server:
        self.stop_server(name)
        self.servers[name] = Server(
            self.bin / program, flags, self.directory / f"{name}.log", (), environment
        )
        return self.servers[name]
