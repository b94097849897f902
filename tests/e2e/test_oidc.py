"""An OIDC token is refreshed as kubectl does it, and kubectl stays logged in."""

import base64
import json
import os
import subprocess
import time

import pytest
import yaml

from faros_migrate.rehearsal.plane.control_plane import write_kubeconfig
from tests.running import commands
from tests.running.commands import namespacecheck
from tests.sandbox.control_plane import ControlPlane
from tests.sandbox.issuer import Issuer
from tests.sandbox.proxy import Proxy


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    with Issuer(tmp_path_factory.mktemp("issuer")) as issuer:
        yield issuer


@pytest.fixture(scope="module")
def plane(issuer, tmp_path_factory):
    with ControlPlane(
        "1.34.3", tmp_path_factory.mktemp("plane"), apiserver_flags=issuer.apiserver_flags
    ) as plane:
        yield plane


@pytest.fixture
def config(plane, tmp_path):
    def write(saved, server=None):
        cluster = {"server": server or plane.url, "certificate-authority": str(plane.ca_file)}
        user = {"auth-provider": {"name": "oidc", "config": saved}}
        return write_kubeconfig(tmp_path / "config", cluster, user)

    return write


def saved_in(kubeconfig):
    return yaml.safe_load(kubeconfig.read_text())["users"][0]["user"]["auth-provider"]["config"]


def check(kubeconfig, *args, **env):
    """Whatever the outcome, neither the old nor the new tokens are printed."""
    before = saved_in(kubeconfig)
    result = namespacecheck("--kubeconfig", kubeconfig, "-v", *args, env=env)
    for saved in (before, saved_in(kubeconfig)):
        for key in saved.keys() & {"id-token", "refresh-token", "client-secret"}:
            assert saved[key] not in result.out + result.err
    return result


def kubectl(plane, kubeconfig):
    command = [plane.bin / "kubectl", "--kubeconfig", kubeconfig, "get", "--raw", "/api"]
    subprocess.run(command, check=True, capture_output=True, env={"HOME": str(kubeconfig.parent)})


def test_a_token_that_is_good_leaves_the_issuer_and_the_kubeconfig_alone(issuer, config):
    kubeconfig = config(issuer.log_in(seconds=120))
    before = kubeconfig.read_bytes()
    check(kubeconfig).expect(0)
    assert (issuer.refreshes, kubeconfig.read_bytes()) == (0, before)


@pytest.mark.parametrize("secret", ["client/secret+1", ""])
def test_an_expired_token_is_refreshed_and_kubectl_can_refresh_the_next(plane, issuer, config, secret):
    kubeconfig = config(issuer.log_in(secret=secret))
    expected = json.loads(kubeconfig.read_text())
    issuer.lifetime = 9  # The server takes it, but to kubectl it has expired.
    check(kubeconfig).expect(0)
    tokens = {"id-token": saved_in(kubeconfig)["id-token"], "refresh-token": issuer.refresh_token}
    expected["users"][0]["user"]["auth-provider"]["config"] |= tokens
    assert yaml.safe_load(kubeconfig.read_text()) == expected
    assert (kubeconfig.stat().st_mode & 0o777, os.listdir(kubeconfig.parent)) == (0o600, ["config"])

    ours, issuer.lifetime = issuer.refreshes, 3600
    kubectl(plane, kubeconfig)
    assert issuer.refreshes == ours + 1


@pytest.mark.parametrize("meanwhile", ["the issuer is down for a moment", "kubectl refreshes it"])
def test_a_token_that_expires_during_a_run_is_refreshed_once(plane, issuer, config, meanwhile):
    def outlast_the_token(request, reply):
        if len(proxy.requests) == 1:
            assert issuer.refreshes == 0
            time.sleep(max(0, given_up_at - time.time()))
            if meanwhile == "kubectl refreshes it":
                kubectl(plane, direct)
                kubeconfig.write_text(direct.read_text().replace(plane.url, proxy.url))
            else:
                issuer.outages = 2

    with Proxy(plane) as proxy:
        saved, given_up_at = issuer.log_in(seconds=16), time.time() + 6
        direct = config(saved)
        direct = direct.rename(direct.with_name("direct"))
        kubeconfig, proxy.after = config(saved, proxy.url), outlast_the_token
        check(kubeconfig, "--all-resources").expect(0)
    first, *later = (request.headers["Authorization"].split()[1] for request in proxy.requests)
    assert (first, set(later), issuer.refreshes) == (saved["id-token"], {saved_in(kubeconfig)["id-token"]}, 1)


def test_contexts_and_commands_that_share_a_user_spend_its_refresh_token_once(issuer, config, tmp_path):
    users = config(issuer.log_in())
    link, contexts = tmp_path / "link", tmp_path / "contexts"
    link.symlink_to(users)
    entries = [{"name": f"c{n}", "context": {"cluster": "sandbox", "user": "sandbox"}} for n in range(4)]
    contexts.write_text(listed := json.dumps({"contexts": entries}))
    env = {"KUBECONFIG": f"{contexts}{os.pathsep}{link}"}
    for process in [commands.start("namespacecheck", "--contexts", "c*", env=env) for _ in range(2)]:
        commands.finish(process).expect(0)
    assert (issuer.refreshes, saved_in(users)["refresh-token"]) == (1, issuer.refresh_token)
    assert contexts.read_text() == listed and link.is_symlink()


def test_the_issuer_is_verified_by_the_authority_given_or_else_by_the_systems(plane, issuer, config):
    saved = issuer.log_in()
    del saved["idp-certificate-authority"]
    for wrong in ({}, {"idp-certificate-authority": str(plane.ca_file)}):
        assert "was not verified" in check(config(saved | wrong)).expect(2).text
    assert issuer.refreshes == 0

    issuer.omitted = ["refresh_token"]
    check(config(saved), SSL_CERT_FILE=str(issuer.ca_file)).expect(0)
    data = {"idp-certificate-authority-data": base64.b64encode(issuer.ca_file.read_bytes()).decode()}
    check(kubeconfig := config(saved | data)).expect(0)
    assert (issuer.refreshes, saved_in(kubeconfig)["refresh-token"]) == (2, saved["refresh-token"])


def test_a_refresh_that_fails_says_why(issuer, config):
    saved = issuer.log_in()
    for change, reason in (
        ({"idp-issuer-url": issuer.url.replace("https", "http")}, "is not HTTPS"),
        ({"idp-issuer-url": f"{issuer.url}/other"}, "does not answer as one"),
        ({"refresh-token": "spent-long-ago"}, "refused to refresh the token (invalid_"),
    ):
        assert reason in check(config(saved | change)).expect(2).text
    del saved["refresh-token"]
    assert "it has no refresh-token. Log in again." in check(config(saved)).expect(2).text


def test_a_new_refresh_token_is_saved_even_without_an_id_token_and_past_a_stale_lock(issuer, config):
    kubeconfig = config(issuer.log_in())
    kubeconfig.with_name("config.lock").touch()
    issuer.omitted = ["id_token"]
    assert "sent no id_token" in check(kubeconfig).expect(2).text
    assert (issuer.refreshes, saved_in(kubeconfig)["refresh-token"]) == (1, issuer.refresh_token)


def test_a_refresh_token_is_not_spent_where_the_next_cannot_be_saved(issuer, config):
    piped = config(issuer.log_in()).read_bytes()
    assert "cannot be saved" in namespacecheck("--kubeconfig", "/dev/stdin", stdin=piped).expect(2).text
    assert issuer.refreshes == 0
