"""Requests are opened by the real gh and glab."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from faros_migrate.adopt.forges import Draft, forge_of
from faros_migrate.manifests.git import run_git
from faros_migrate.manifests.programs import ProgramFailed
from namespacecheck.errors import CannotTell
from tests.sandbox import binaries
from tests.sandbox.forge import REFUSAL, VERSIONS, Forge

MARKDOWN = '- a list\n\n# Größe ✓\n\n```diff\n-a: `1`\n+a: "$HOME" \\n :id {owner} @file\n```\n'
DRAFT = Draft("--Adopt shop/web", MARKDOWN, ["faros-migrate", "risk-low"], "adopt/web+db#1", "release")
GIT = shutil.which("git")
PASSWORD = "hunter2-of-the-remote"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """install(*programs): only these and git are on the PATH."""
    real = {name: binaries.program(name, version) for name, version in VERSIONS.items()} | {"git": GIT}

    def only(*programs):
        folder = tmp_path / "-".join(("bin", *programs))
        if not folder.exists():
            folder.mkdir()
            for name in ("git", *programs):
                (folder / name).symlink_to(real[name])
        monkeypatch.setenv("PATH", str(folder))

    return only


@pytest.fixture(params=VERSIONS)
def program(request):
    return request.param


@pytest.fixture
def forge(program, install, tmp_path, monkeypatch):
    with Forge(program, tmp_path) as forge:
        install(program)
        for name, text in forge.environment.items():
            monkeypatch.setenv(name, text)
        yield forge


@pytest.fixture
def root(forge, tmp_path):
    """A checkout whose remote git rewrites to a folder, with another that both programs would prefer."""
    run_git(tmp_path, "init", "checkout")
    root = tmp_path / "checkout"
    run_git(root, "remote", "add", "origin", forge.url)
    run_git(root, "remote", "add", "upstream", f"https://{forge.host}/other/deploy.git")
    run_git(root, "config", f"url.{tmp_path / 'bare.git'}.insteadOf", forge.url)
    return root


def test_a_draft_is_opened_with_all_that_it_was_given(forge, root):
    draft = DRAFT._replace(body=MARKDOWN.ljust(60_000, "✓"))
    url = forge_of(root, forge.url).open(draft)
    assert forge.requests == [draft._asdict() | {"draft": True, "url": url}]
    assert forge.labels == set(draft.labels)


def test_a_second_call_updates_the_request_and_keeps_a_reviewers_label(forge, root):
    url = forge_of(root, forge.url).open(DRAFT)
    forge.labels.add("urgent")
    forge.requests[0]["labels"].append("urgent")
    later = DRAFT._replace(
        title="Adopt more", body="-".ljust(60_000, "✓"), labels=["faros-migrate", "risk-high"]
    )

    assert forge_of(root, forge.url).open(later) == url
    labels = ["faros-migrate", "urgent", "risk-high"]
    assert forge.requests == [later._asdict() | {"draft": True, "url": url, "labels": labels}]


def test_a_request_that_was_marked_as_ready_stays_so(forge, root):
    forge_of(root, forge.url).open(DRAFT)
    forge.requests[0]["draft"] = False
    forge_of(root, forge.url).open(DRAFT)
    assert [each["draft"] for each in forge.requests] == [False]


@pytest.mark.parametrize("mark", ["closed", "from_fork"])
def test_a_closed_request_or_that_of_a_fork_is_left_alone(forge, root, mark):
    first = forge_of(root, forge.url).open(DRAFT)
    forge.requests[0][mark] = True
    assert forge_of(root, forge.url).open(DRAFT._replace(title="Again")) != first
    assert [each["title"] for each in forge.requests] == [DRAFT.title, "Again"]


def test_a_refusal_is_raised_with_its_reason(forge, root):
    forge.refusing = True
    with pytest.raises(ProgramFailed, match=REFUSAL):
        forge_of(root, forge.url).open(DRAFT)
    assert not forge.requests and not forge.labels


def test_without_the_right_to_create_labels_it_gets_those_that_exist(forge, root):
    forge.may_label, forge.labels = False, {"risk-low"}
    forge_of(root, forge.url).open(DRAFT)
    assert [each["labels"] for each in forge.requests] == [["risk-low"]]


def test_without_a_login_it_fails_and_asks_nothing(forge, root, monkeypatch):
    for name in ("GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN"):
        monkeypatch.setenv(name, "")
    with pytest.raises(ProgramFailed, match=r"HTTP 401|Unauthenticated"):
        forge_of(root, forge.url).open(DRAFT)


def test_the_users_settings_change_neither_the_place_nor_the_answer(forge, root, monkeypatch):
    elsewhere = dict.fromkeys(("GH_HOST", "GITLAB_HOST"), "git.example.com")
    elsewhere |= dict.fromkeys(("GH_REPO", "GITLAB_REPO"), "git.example.com/other/deploy")
    noisy = dict.fromkeys(("GH_FORCE_TTY", "CLICOLOR_FORCE", "DEBUG", "GLAB_DEBUG_HTTP"), "1")
    for name, text in (elsewhere | noisy | {"PAGER": "false"}).items():
        monkeypatch.setenv(name, text)
    assert forge_of(root, forge.url).open(DRAFT) == forge.requests[0]["url"]


@pytest.mark.parametrize("program", ["glab"])
def test_gitlab_is_given_no_line_that_it_would_obey(forge, root):
    forge_of(root, forge.url).open(DRAFT._replace(body="Files:\n/close\n/etc/app.conf\n/label ~x"))
    assert forge.requests[0]["body"] == "Files:\n /close\n/etc/app.conf\n /label ~x"


@pytest.mark.parametrize("program", ["gh"])
@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://GitHub.com/shop/deploy", "gh github.com shop/deploy"),
        ("git@github.com:gitlab/deploy.git", "gh github.com gitlab/deploy"),
        ("ssh://git@ssh.github.com:443/shop/deploy.git", "gh github.com shop/deploy"),
        ("ssh://git@gitlab.example.com:2222/a/b/c.git/", "glab gitlab.example.com a/b/c"),
        ("https://github:p@s/s@gitlab.example.com:8443/a/b.c.git", "glab gitlab.example.com:8443 a/b.c"),
    ],
)
def test_the_hosts_name_chooses_the_program(root, install, url, expected):
    install("gh", "glab")
    chosen = forge_of(root, url)
    assert f"{chosen.program} {chosen.host} {chosen.repository}" == expected


@pytest.mark.parametrize("program", ["gh"])
def test_an_alias_of_ssh_stands_for_its_host(root):
    ssh = Path(os.environ["PATH"], "ssh")
    ssh.write_text('#!/bin/sh\n[ "$*" = "-G work" ] && echo "user git\nhostname github.com"\n')
    ssh.chmod(0o755)
    assert forge_of(root, "work:shop/deploy.git").host == "github.com"


@pytest.mark.parametrize("program", ["glab"])
def test_a_login_that_is_stored_without_the_port_is_used(forge, root, monkeypatch):
    for name, text in {"token": forge.environment["GITLAB_TOKEN"], "api_host": forge.host}.items():
        subprocess.run(["glab", "config", "set", name, text, "--host", "127.0.0.1"], check=True)
    monkeypatch.delenv("GITLAB_TOKEN")
    assert forge_of(root, forge.url).open(DRAFT) == forge.requests[0]["url"]


def test_where_the_name_does_not_tell_the_installed_program_is_chosen(root, program):
    assert forge_of(root, "git@git.example.com:shop/deploy.git").program == program


def test_of_two_programs_the_one_whose_variable_names_the_host_is_chosen(forge, root, install, program):
    install("gh", "glab")
    assert forge_of(root, forge.url).program == program


def test_of_two_programs_the_one_with_a_login_for_the_host_is_chosen(root, install, program, monkeypatch):
    install("gh", "glab")
    for name in ("GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN"):
        monkeypatch.setenv(name, "for-any-host")
    url = "git@git.example.com:shop/deploy.git"
    with pytest.raises(CannotTell, match="whether gh or glab") as caught:
        forge_of(root, url)
    assert "GH_HOST or GITLAB_HOST" in caught.value.__notes__[0]

    if program == "gh":
        config = Path(os.environ["GH_CONFIG_DIR"])
        config.mkdir(exist_ok=True)
        (config / "config.yml").write_text('version: "1"\n')
        (config / "hosts.yml").write_text("git.example.com: {user: ada, oauth_token: stored}\n")
    else:
        subprocess.run(["glab", "config", "set", "token", "stored", "--host", "git.example.com"], check=True)
    assert forge_of(root, url).program == program


@pytest.mark.parametrize("program", ["gh"])
@pytest.mark.parametrize(
    ("installed", "place", "message"),
    [
        (["gh"], "gitlab.com/shop/deploy", "no glab on the PATH"),
        (["glab"], "github.com/shop/deploy", "no gh on the PATH"),
        ([], "git.example.com/shop/deploy", "no gh or glab on the PATH"),
        (["gh", "glab"], "git.example.com/shop/deploy", "whether gh or glab"),
        (["gh"], "github.com/deploy", "names no repository"),
    ],
)
def test_where_there_is_no_program_the_message_has_no_login(root, install, installed, place, message):
    install(*installed)
    with pytest.raises(CannotTell, match=message) as caught:
        forge_of(root, f"https://ada:{PASSWORD}@{place}")
    assert PASSWORD not in repr((caught.value, vars(caught.value)))


@pytest.mark.parametrize("program", ["gh"])
@pytest.mark.parametrize("url", ["/srv/git/shop/deploy.git", "file:///srv/shop/deploy.git", "../deploy", ""])
def test_a_remote_that_is_a_folder_has_no_forge(root, url):
    with pytest.raises(CannotTell, match="names no repository"):
        forge_of(root, url)


def test_the_login_of_a_url_reaches_neither_the_program_nor_a_message(forge, root, monkeypatch):
    url = forge.url.replace("://", f"://ada:{PASSWORD}@")
    run_git(root, "remote", "set-url", "origin", url)
    calls, run = [], subprocess.run
    monkeypatch.setattr(
        subprocess, "run", lambda *args, **more: calls.append((args, more)) or run(*args, **more)
    )
    forge.refusing = True
    with pytest.raises(ProgramFailed, match=REFUSAL) as caught:
        forge_of(root, url).open(DRAFT)
    assert calls and PASSWORD not in repr((calls, caught.value))
