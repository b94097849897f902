"""The real kubectl and our client get the same kubeconfig, and a server on loopback notes who came."""

import base64
import json
import os
import ssl
import subprocess
import tempfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from faros_migrate.rehearsal.plane.control_plane import write_kubeconfig
from faros_migrate.rehearsal.plane.pki import Authority
from namespacecheck.errors import CannotTell
from namespacecheck.kube import credentials, proxies
from namespacecheck.kube.client import connect
from tests.running.tunnel import serving, tunnel_to
from tests.sandbox import binaries

EXEC_API = "client.authentication.k8s.io/v1beta1"
REFUSED = None


class Witness(BaseHTTPRequestHandler):
    def setup(self):
        if self.server.tls:
            self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        super().setup()

    def finish(self):
        super().finish()
        self.request.close()

    def do_GET(self):
        certificate = self.server.tls and self.request.getpeercert()
        words = [f"certificate {certificate['subject'][0][0][1]}"] if certificate else []
        words += self.headers.get_all("Authorization", [])
        words += sorted(f"{k.lower()}={v}" for k, v in self.headers.items() if k.startswith("Impersonate-"))
        self.server.visits.append(", ".join([self.path.partition("?")[0], *words]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"gitVersion": "v1.34.3"}')

    def log_message(self, *_):
        pass


def witness(tls):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Witness)
    server.tls, server.visits, server.handle_error = tls, [], lambda *_: None
    return serving(server)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """root/ca.crt signs ca.crt, which signs server.crt and carol.crt. stranger/ca.crt signs nothing."""
    folder = tmp_path_factory.mktemp("kubeconfig")
    for name in ("root", "stranger"):
        (folder / name).mkdir()
    Authority(folder / "stranger")
    intermediate = Authority(folder, parent=Authority(folder / "root"))
    intermediate.issue("carol")
    intermediate.issue("server")
    for name, parts in {"chain.crt": ("server.crt", "ca.crt"), "both.crt": ("ca.crt", "root/ca.crt")}.items():
        (folder / name).write_text("".join((folder / part).read_text() for part in parts))
    (folder / "noted.crt").write_text(
        "Zertifikat für den Cluster\n" + (folder / "ca.crt").read_text(), "utf-8"
    )
    (folder / "token").write_text("from-file\n")
    (folder / "empty").write_text("")
    return folder


@pytest.fixture(scope="module")
def server(folder):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=folder / "both.crt")
    tls.load_cert_chain(folder / "chain.crt", folder / "server.key")
    tls.verify_mode = ssl.CERT_OPTIONAL
    with witness(tls) as server:
        yield server


@pytest.fixture(autouse=True)
def no_proxy_of_the_machine(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def kubectl(config):
    command = [binaries.kubernetes("1.34.3") / "kubectl", "--kubeconfig", config, "version"]
    env = os.environ | {"HOME": str(config.parent)}
    return subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)


def ours(config):
    with suppress(CannotTell):
        return connect(str(config)).version


def visits(server, config):
    """What the server saw of kubectl, and of our client."""
    seen = []
    for client in (kubectl, ours):
        server.visits.clear()
        client(config)
        seen.append(server.visits[-1] if server.visits else REFUSED)
    return seen


def written(folder, server, cluster=None, user=None):
    """A key that ends in -data names the file whose content it gets."""

    def filled(entry):
        return {
            key: base64.b64encode((folder / value).read_bytes()).decode() if key.endswith("-data") else value
            for key, value in entry.items()
        }

    cluster = {"server": "https://{}"} | (
        {"certificate-authority": "root/ca.crt"} if cluster is None else cluster
    )
    cluster["server"] = cluster["server"].format(server.address)
    return write_kubeconfig(folder / "config", filled(cluster), filled(user or {"token": "plain"}))


def printing(text, **settings):
    return {"exec": {"apiVersion": EXEC_API, "command": "echo", "args": [text]} | settings}


def plugin(**status):
    answer = {"apiVersion": EXEC_API, "kind": "ExecCredential", "status": {"token": "granted"} | status}
    return printing(json.dumps(answer))


CAROL = {"client-certificate": "carol.crt", "client-key": "carol.key"}
BROKEN_PLUGIN = {"exec": {"apiVersion": EXEC_API, "command": "false"}}
USERS = {
    "a token file beside a token": ({"token": "plain", "tokenFile": "token"}, "Bearer from-file"),
    "an absent token file beside a token": ({"token": "plain", "tokenFile": "absent"}, "Bearer plain"),
    "an empty token file beside a token": ({"token": "plain", "tokenFile": "empty"}, "Bearer plain"),
    "an absent token file": ({"tokenFile": "absent"}, REFUSED),
    "a plugin beside a certificate": (plugin() | CAROL, "certificate carol"),
    "a broken plugin beside a certificate": (BROKEN_PLUGIN | CAROL, "certificate carol"),
    "a plugin beside a token": (plugin() | {"token": "plain"}, "Bearer plain"),
    "a plugin beside a token file": (plugin() | {"tokenFile": "token"}, "Bearer from-file"),
    "a plugin beside a password": (plugin() | {"username": "a", "password": "b"}, "Basic YTpi"),
    "a plugin beside a provider": (plugin() | {"auth-provider": {"name": "oidc"}}, REFUSED),
    "null fields from a plugin": (
        plugin(clientCertificateData=None, clientKeyData=None, expirationTimestamp=None),
        "Bearer granted",
    ),
    "YAML from a plugin with an empty variable": (
        printing(f"apiVersion: {EXEC_API}\nkind: ExecCredential\nstatus:\n  token: t", env=[{"name": "A"}]),
        "Bearer t",
    ),
    "a token beside a certificate": (CAROL | {"token": "plain"}, "certificate carol, Bearer plain"),
    "a certificate as data": (
        {"client-certificate-data": "carol.crt", "client-key": "carol.key"},
        "certificate carol",
    ),
    "a certificate without a key": ({"client-certificate": "carol.crt", "token": "plain"}, REFUSED),
    "two certificates": (CAROL | {"client-certificate-data": "carol.crt"}, REFUSED),
    "a token beside a password": ({"token": "plain", "username": "a", "password": "b"}, REFUSED),
    "a user name alone": ({"username": "a"}, "Basic YTo="),
    "groups without a user": ({"token": "plain", "as-groups": ["admins"]}, REFUSED),
    "impersonation": (
        {"token": "t", "as": "bo", "as-uid": "7", "as-groups": ["g"], "as-user-extra": {"a/b": ["c"]}},
        "Bearer t, impersonate-extra-a%2fb=c, impersonate-group=g, impersonate-uid=7, impersonate-user=bo",
    ),
}
ROOT = {"certificate-authority": "root/ca.crt"}
CLUSTERS = {
    "an intermediate authority": ({"certificate-authority": "ca.crt"}, "/version"),
    "the server's own certificate": ({"certificate-authority-data": "server.crt"}, "/version"),
    "an authority with a note": ({"certificate-authority-data": "noted.crt"}, "/version"),
    "another authority": ({"certificate-authority": "stranger/ca.crt"}, REFUSED),
    "a certificate of the same authority": ({"certificate-authority": "carol.crt"}, REFUSED),
    "no authority": ({}, REFUSED),
    "two authorities": (ROOT | {"certificate-authority-data": "ca.crt"}, REFUSED),
    "an authority that is not to be used": (ROOT | {"insecure-skip-tls-verify": True}, REFUSED),
    "a pinned certificate of another name": (
        {"certificate-authority": "server.crt", "tls-server-name": "other"},
        REFUSED,
    ),
    "a path and a last slash": (ROOT | {"server": "https://{}/k8s/c-1/"}, "/k8s/c-1/version"),
}


@pytest.mark.parametrize("case", USERS)
def test_we_log_in_as_whom_kubectl_does(folder, server, case):
    user, login = USERS[case]
    assert visits(server, written(folder, server, user=user)) == [login and f"/version, {login}"] * 2


@pytest.mark.parametrize("case", CLUSTERS)
def test_we_trust_the_servers_that_kubectl_trusts(folder, server, case):
    cluster, path = CLUSTERS[case]
    assert visits(server, written(folder, server, cluster)) == [path and f"{path}, Bearer plain"] * 2


def test_an_address_without_a_scheme_is_plain_http_and_gets_no_token(folder):
    with witness(None) as server:
        assert visits(server, written(folder, server, {"server": "{}"})) == ["/version"] * 2


def test_two_users_of_one_name_are_refused(folder, server):
    config = written(folder, server)
    content = json.loads(config.read_text())
    content["users"].append({"name": "sandbox", "user": {"token": "other"}})
    config.write_text(json.dumps(content))
    assert visits(server, config) == [REFUSED] * 2


def test_an_https_proxy_may_have_the_clusters_authority(folder, server):
    with tunnel_to(server.server_address, server.tls) as tunnel:
        config = written(folder, server, ROOT | {"proxy-url": f"https://{tunnel.address}"})
        assert visits(server, config) == ["/version, Bearer plain"] * 2
        assert len(tunnel.greetings) == 2


NO_PORT = 99999
"""Without a proxy, kubectl fails on this port before it looks the name up."""


@pytest.mark.parametrize(
    ("variables", "proxied"),
    [
        ({}, True),
        ({"NO_PROXY": "*.cluster.localhost"}, False),
        ({"NO_PROXY": "*.api.cluster.localhost,.api.cluster.localhost,ter.localhost,*ter.localhost"}, True),
        ({"no_proxy": "other, Cluster.localhost"}, False),
        ({"NO_PROXY": f"api.cluster.localhost:{NO_PORT}"}, False),
        ({"NO_PROXY": "api.cluster.localhost:443", "no_proxy": "*"}, True),
        ({"NO_PROXY": "other,*"}, False),
        ({"https_proxy": "127.0.0.1:99998"}, True),
    ],
    ids=str,
)
def test_we_take_the_proxy_that_kubectl_takes(folder, server, monkeypatch, variables, proxied):
    host = "api.cluster.localhost"
    with tunnel_to(server.server_address) as tunnel:
        for name, value in ({"HTTPS_PROXY": tunnel.address} | variables).items():
            monkeypatch.setenv(name, value)
        done = kubectl(written(folder, server, ROOT | {"server": f"https://{host}:{NO_PORT}"}))
    assert (bool(tunnel.greetings), b"invalid port" in done.stderr) == (proxied, not proxied)
    assert proxies.from_environment("https", host, NO_PORT) == (tunnel.address if proxied else None)


@pytest.mark.parametrize(
    ("host", "exempt", "proxied"),
    [
        ("192.0.2.7", "192.0.2.1/24", False),
        ("192.0.2.7", "192.0.2.7:443", False),
        ("192.0.2.7", "192.0.2.7:6443,.2.7,192.0.3.0/24,::/0,", True),
        ("[2001:db8::7]", "[2001:db8::7]:443", False),
        ("[2001:db8::7]", "2001:db8::/32", False),
        ("127.0.0.2", "", False),
    ],
)
def test_no_proxy_takes_addresses_and_networks(monkeypatch, host, exempt, proxied):
    monkeypatch.setenv("HTTPS_PROXY", "proxy")
    monkeypatch.setenv("NO_PROXY", exempt)
    assert bool(proxies.from_environment("https", host, None)) == proxied


def test_a_token_file_is_read_again_and_may_be_gone_meanwhile(folder, server, tmp_path, monkeypatch):
    monkeypatch.setattr(credentials, "_TOKEN_FILE_LIFETIME", timedelta(0))
    token = tmp_path / "token"
    token.write_text("first")
    client = connect(str(written(folder, server, user={"tokenFile": str(token)})))
    for change in (lambda: token.write_text("second"), token.unlink):
        change()
        client.read("/version", "read")
        assert server.visits[-1] == "/version, Bearer second"


def test_a_key_is_left_in_no_file_and_only_a_key_needs_one(folder, server, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    user = {"client-certificate-data": "carol.crt", "client-key-data": "carol.key"}
    assert ours(written(folder, server, user=user)) == "v1.34.3"
    tmp_path.rmdir()  # It is empty. A pod with a read-only root has no such folder.
    assert ours(written(folder, server, {"certificate-authority-data": "ca.crt"})) == "v1.34.3"


def test_gcloud_is_run_for_a_token_that_has_expired(folder, server, tmp_path):
    later = (datetime.now(UTC) + timedelta(hours=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
    gcloud = tmp_path / "gcloud"
    gcloud.write_text(
        f"#!/bin/sh\necho '{json.dumps({'credential': {'access_token': 'new', 'token_expiry': later}})}'"
    )
    gcloud.chmod(0o700)
    saved = {"cmd-path": str(gcloud), "access-token": "old", "expiry": "2020-01-01T00:00:00Z"}
    assert ours(written(folder, server, user={"auth-provider": {"name": "gcp", "config": saved}}))
    assert server.visits[-1] == "/version, Bearer new"
