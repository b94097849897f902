"""The commands connect as kubectl does. Every address here is on loopback."""

import base64
import json
import os
import socket
import socketserver
import ssl
import sys
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest
import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from faros_migrate.rehearsal.plane.control_plane import write_kubeconfig
from faros_migrate.rehearsal.plane.pki import Authority
from tests.running.commands import ROOT, namespacecheck
from tests.running.tunnel import tunnel_to
from tests.sandbox.proxy import Proxy, Reply

EXEC_API = "client.authentication.k8s.io/v1beta1"
PLUGIN = f"""#!{sys.executable}
import json, os, pathlib, sys
calls = pathlib.Path(sys.argv[0] + ".calls")
with calls.open("a") as log:
    print(os.environ["KUBERNETES_EXEC_INFO"], file=log)
answers = json.loads(os.environ["ANSWERS"])
answer = answers[min(len(calls.read_text().splitlines()), len(answers)) - 1]
if isinstance(answer, str):
    sys.exit(answer)
print(json.dumps(dict(apiVersion=sys.argv[1], kind="ExecCredential", status=answer)))
"""


@pytest.fixture(scope="module")
def plane(planes):
    with planes.borrow("1.17.5", collector=False) as plane:
        yield plane


@pytest.fixture
def config(plane, tmp_path):
    """config(user, **cluster): a kubeconfig for the plane. A value of None leaves its key out."""

    def write(user=None, **cluster):
        settings = {"server": plane.url, "certificate-authority": str(plane.ca_file)}
        settings |= {key.replace("_", "-"): value for key, value in cluster.items()}
        return write_kubeconfig(tmp_path / "config", settings, user or {"token": plane.token("operator")})

    return write


@pytest.fixture
def plugin(tmp_path):
    """plugin(*answers): a user whose plugin gives these in turn. A string is a failure with that message."""
    (tmp_path / "login").write_text(PLUGIN)
    (tmp_path / "login").chmod(0o700)

    def user(*answers, **settings):
        env = [{"name": "ANSWERS", "value": json.dumps(answers)}]
        return {
            "exec": {"apiVersion": EXEC_API, "command": "./login", "args": [EXEC_API], "env": env} | settings
        }

    user.calls = lambda: [json.loads(line) for line in (tmp_path / "login.calls").read_text().splitlines()]
    return user


def check(kubeconfig, *args, **env):
    """Whatever the outcome, the kubeconfig is as it was."""
    before = kubeconfig.read_bytes(), kubeconfig.stat().st_mtime_ns
    result = namespacecheck("--kubeconfig", kubeconfig, "-v", *args, env=env)
    assert (kubeconfig.read_bytes(), kubeconfig.stat().st_mtime_ns) == before
    return result


def at_startup(folder, code):
    """The environment in which Python runs this code before the command."""
    (folder / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": f"{folder}{os.pathsep}{ROOT}"}


def test_kubeconfigs_merge_with_the_first_winning_and_context_overrides(plane, tmp_path):
    def contexts(**users):
        return [{"name": name, "context": {"cluster": "c", "user": user}} for name, user in users.items()]

    def users(**logins):
        return [{"name": name, "user": {"token": plane.token(login)}} for name, login in logins.items()]

    first = {"current-context": "one", "contexts": contexts(one="u"), "users": users(u="operator")}
    second = {
        "current-context": "two",
        "contexts": contexts(two="v"),
        "users": users(u="limited", v="limited"),
    }
    second["clusters"] = [{"name": "c", "cluster": {"server": plane.url, "certificate-authority": "ca.crt"}}]
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "ca.crt").write_bytes(plane.ca_file.read_bytes())
    texts = {"empty": "", "first": yaml.safe_dump(first), "other/second": yaml.safe_dump(second)}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    env = {"KUBECONFIG": ":".join(["", str(tmp_path / "missing"), *(str(tmp_path / name) for name in texts)])}
    assert "from context one" in namespacecheck(env=env).expect(0).text
    assert 'User "limited" cannot list' in namespacecheck("--context", "two", env=env).expect(2).text
    assert "It has: one, two." in namespacecheck("--context", "three", env=env).expect(2).text
    assert {name: (tmp_path / name).read_text() for name in texts} == texts


def test_the_default_kubeconfig_is_in_the_home_folder(config, tmp_path):
    (tmp_path / ".kube").mkdir()
    config().rename(tmp_path / ".kube" / "config")
    namespacecheck(env={"KUBECONFIG": "", "HOME": str(tmp_path)}).expect(0)


def test_the_token_is_never_shown_whether_it_works_is_refused_or_is_malformed(plane, config, tmp_path):
    token = plane.token("operator")
    (tmp_path / "token").write_text(token + "\n")
    for user, code, said in [
        ({"tokenFile": "token"}, 0, "GET /version: 200"),
        ({"token": token + "x"}, 2, "refused the credentials"),
        ({"token": token + "\nx"}, 2, "holds a line break"),
    ]:
        text = check(config(user)).expect(code).text
        assert said in text
        assert token not in text


def test_a_pinned_server_is_asked_as_the_user_of_the_token_file(plane, config, tmp_path):
    (tmp_path / "token").write_text(plane.token("limited"))
    user = {"token": plane.token("operator"), "tokenFile": "token"}
    pinned = config(user, certificate_authority=str(plane.directory / "apiserver.crt"))
    assert 'User "limited" cannot list' in check(pinned).expect(2).text


def test_a_list_without_items_is_empty_but_other_json_is_not(plane):
    with Proxy(plane) as proxy:
        for answer, code in [({"kind": "GitTrackList"}, 0), ({}, 2), ({"kind": "Status"}, 2)]:
            proxy.before = lambda request, answer=answer: "limit" in request.query and Reply(200, answer)
            text = check(proxy.kubeconfig).expect(code).text
            assert ("did not answer with Kubernetes JSON" in text) == bool(code)


def test_a_plugin_runs_once_while_its_token_lasts_and_is_told_of_the_cluster(plane, config, plugin):
    soon = (datetime.now(UTC) + timedelta(minutes=2)).isoformat()
    user = plugin({"token": plane.token("operator"), "expirationTimestamp": soon}, provideClusterInfo=True)
    assert plane.token("operator") not in check(config(user)).expect(0).text
    (call,) = plugin.calls()
    cluster = {"server": plane.url, "certificate-authority-data": encoded(plane.ca_file)}
    assert call["spec"] == {"interactive": False, "cluster": cluster}


def test_an_expired_token_is_renewed_before_it_is_sent(plane, config, plugin):
    expired = {"token": "stale", "expirationTimestamp": "2020-01-01T00:00:00Z"}
    result = check(config(plugin(expired, {"token": plane.token("operator")}))).expect(0)
    assert (len(plugin.calls()), ": 401" in result.err) == (2, False)


def test_a_token_that_is_revoked_during_a_scan_is_renewed_once(plane, config, plugin):
    def revoke(request):
        return "limit" in request.query and request.headers["Authorization"].endswith(old) and Reply(401)

    old = plane.token("admin")
    with Proxy(plane) as proxy:
        proxy.before = revoke
        user = plugin({"token": old}, {"token": plane.token("operator")})
        check(config(user, server=proxy.url), "--all-resources").expect(0)
    assert len(plugin.calls()) == 2


@pytest.mark.parametrize(
    ("answer", "settings", "cause"),
    [
        ("Your session has ended.", {}, "login failed with exit code 1. Your session has ended."),
        ({}, {}, "neither a token nor a certificate"),
        (None, {}, "did not print an ExecCredential"),
        ({}, {"command": "./absent", "installHint": "Install it."}, "No such file or directory. Install it."),
    ],
)
def test_a_failed_plugin_is_quoted_and_no_request_goes_out(plane, config, plugin, answer, settings, cause):
    with Proxy(plane) as proxy:
        assert cause in check(config(plugin(answer, **settings), server=proxy.url)).expect(2).text
    assert proxy.requests == []


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


def test_a_client_certificate_works_from_files_from_data_and_from_a_plugin(plane, config, plugin):
    certificate, key = plane.client_certificate()
    check(config({"client-certificate": str(certificate), "client-key": str(key)})).expect(0)
    data = {"client-certificate-data": encoded(certificate), "client-key-data": encoded(key)}
    check(config(data, certificate_authority=None, certificate_authority_data=encoded(plane.ca_file))).expect(
        0
    )
    answer = {"clientCertificateData": certificate.read_text(), "clientKeyData": key.read_text()}
    check(config(plugin(answer))).expect(0)


def test_an_auth_providers_saved_token_is_used_and_its_absence_is_an_error(plane, config):
    saved = {"id-token": plane.token("operator")}
    check(config({"auth-provider": {"name": "oidc", "config": saved}})).expect(0)
    assert "Run any kubectl command" in check(config({"auth-provider": {"name": "azure"}})).expect(2).text


def test_impersonation_takes_the_rights_of_the_other_user_and_groups(plane, config):
    user = {"token": plane.token("operator"), "as": "Łucja"}
    assert 'User "Łucja" cannot list' in check(config(user)).expect(2).text
    check(config(user | {"as-groups": ["viewers", "system:masters"]})).expect(0)


def test_a_server_of_another_authority_is_refused_unless_verification_is_off(config, tmp_path):
    other = str(Authority(tmp_path).certificate_file)
    assert "certificate verify failed" in check(config(certificate_authority=other)).expect(2).text
    assert "not valid for 'other'" in check(config(tls_server_name="other")).expect(2).text
    check(config(certificate_authority=None, insecure_skip_tls_verify=True)).expect(0)


def test_an_old_style_authority_is_accepted_under_the_strict_defaults_of_python_3_13(plane, config, tmp_path):
    ours = x509.load_pem_x509_certificate(plane.ca_file.read_bytes())
    key = serialization.load_pem_private_key(plane.ca_file.with_suffix(".key").read_bytes(), None)
    dates = ours.not_valid_before_utc, ours.not_valid_after_utc
    old = x509.CertificateBuilder(ours.issuer, ours.subject, key.public_key(), 1, *dates)
    old = old.add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=False)
    path = tmp_path / "old.crt"
    path.write_bytes(old.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))
    strict = ssl.create_default_context(cafile=path)
    strict.verify_flags |= ssl.VERIFY_X509_STRICT
    with socket.create_connection(address_of(plane)) as raw, pytest.raises(ssl.SSLCertVerificationError):
        strict.wrap_socket(raw, server_hostname="localhost")
    as_in_3_13 = (
        "import ssl\n"
        "def strict(*args, usual=ssl.create_default_context, **options):\n"
        "    context = usual(*args, **options)\n"
        "    context.verify_flags |= ssl.VERIFY_X509_STRICT\n"
        "    return context\n"
        "ssl.create_default_context = strict\n"
    )
    env = at_startup(tmp_path, as_in_3_13) if sys.version_info < (3, 13) else {}
    check(config(certificate_authority=str(path)), **env).expect(0)


def test_in_a_pod_the_service_account_is_used_unless_there_is_a_kubeconfig(plane, config, tmp_path):
    (tmp_path / "token").write_text(plane.token("operator"))
    mounts = (
        "from kubernetes.config import incluster_config as pod\n"
        f"pod.SERVICE_TOKEN_FILENAME = {str(tmp_path / 'token')!r}\n"
        f"pod.SERVICE_CERT_FILENAME = {str(plane.ca_file)!r}\n"
    )
    host, port = address_of(plane)
    env = at_startup(tmp_path, mounts) | {
        "KUBERNETES_SERVICE_HOST": host,
        "KUBERNETES_SERVICE_PORT": str(port),
    }
    assert "from context in-cluster" in namespacecheck(env=env).expect(0).text
    assert "from context sandbox" in namespacecheck(env=env | {"KUBECONFIG": str(config())}).expect(0).text
    (tmp_path / "token").unlink()
    assert "token file does not exist" in namespacecheck(env=env).expect(2).text


def address_of(plane):
    url = urlsplit(plane.url)
    return url.hostname, url.port


@pytest.fixture
def tunnel(plane):
    with tunnel_to(address_of(plane)) as server:
        yield server


def test_the_proxy_of_a_kubeconfig_is_used_and_its_password_is_not_shown(config, tunnel):
    assert "p%40ss" not in check(config(proxy_url=f"http://me:p%40ss@{tunnel.address}")).expect(0).text
    assert base64.b64encode(b"me:p@ss") in tunnel.greetings[0]
    check(config(proxy_url=f"socks5://{tunnel.address}")).expect(0)
    assert tunnel.greetings[-1].startswith(b"\x05")
    tunnel.RequestHandlerClass = socketserver.BaseRequestHandler  # It hangs up.
    text = check(config(proxy_url=f"http://me:p%40ss@{tunnel.address}")).expect(2).text
    assert f"through the proxy http://{tunnel.address}" in text
    assert "p%40ss" not in text


def as_remote(url):
    """127.1 is loopback to the system, but like kubectl we do not take it for that."""
    return url.replace("127.0.0.1", "127.1")


def test_https_proxy_is_used_except_for_loopback_and_no_proxy(plane, config, tunnel):
    env = {"HTTPS_PROXY": tunnel.address, "no_proxy": "", "NO_PROXY": ""}
    check(config(), **env).expect(0)
    remote = config(server=as_remote(plane.url), tls_server_name="localhost")
    check(remote, **env | {"NO_PROXY": "*.1"}).expect(0)
    assert tunnel.greetings == []
    check(remote, **env).expect(0)
    assert tunnel.greetings[0].startswith(b"CONNECT 127.1:")


def test_no_token_crosses_a_network_in_clear_text(plane, config):
    with Proxy(plane) as proxy:
        check(config(server=as_remote(proxy.url)), NO_PROXY="*").expect(0)
    assert {request.headers.get("Authorization") for request in proxy.requests} == {None}
