"""`adopt --branch` and `--open-request`, with the real git, gh and glab."""

import pytest

from tests.sandbox.flux.installation import URL
from tests.sandbox.forge import REFUSAL, Forge
from tests.sandbox.manifests import config_map
from tests.situations.adoptions import site_on


@pytest.fixture(scope="module")
def module_site(planes, tmp_path_factory):
    with site_on(planes, tmp_path_factory.mktemp("branch")) as site:
        yield site


@pytest.fixture
def site(module_site):
    yield module_site
    for words in (("switch", "--force", "master"), ("clean", "-fd"), ("remote", "set-url", "origin", URL)):
        module_site.repo.git(*words)


def lines(site, *words):
    return site.repo.git(*words).decode().split()


@pytest.mark.parametrize("program", ["gh", "glab"])
def test_a_draft_is_opened_and_a_failure_leaves_the_branch_and_says_how_to_go_on(site, tmp_path, program):
    site.home(program)
    site.install(program, "web", site.chart(program), replicaCount=0)
    remote, branch = tmp_path / "remote.git", f"adopt/{program}"
    with Forge(program, tmp_path) as forge:
        site.flux.update("GitRepository", "flux-system", program, url=forge.url)
        site.repo.git("remote", "set-url", "origin", forge.url)
        site.repo.git("config", f"url.{remote}.pushInsteadOf", forge.url)
        variables = forge.environment | {"PATH": f"{forge.bin}:{site.environment()['PATH']}"}
        words = program, "-n", program, "--branch", branch, "--open-request", "--out", tmp_path / "plan.json"

        stopped = site.everything(*words, code=2, **variables)
        assert "`git push` failed" in stopped["failure"] and "--open-request`" in stopped["failure"]
        assert lines(site, "rev-parse", branch) == [stopped["commit"]]
        site.repo.git("init", "--bare", remote)
        forge.refusing = True
        assert REFUSAL in site.everything(*words, code=2, **variables)["failure"]
        assert stopped["commit"] in lines(site, "ls-remote", remote)

        forge.refusing = False
        adoption = site.everything(*words, **variables)
        assert site.everything(*words, **variables)["request"] == adoption["request"]
    (request,) = forge.requests
    assert (request["url"], adoption["commit"]) == (adoption["request"], stopped["commit"])
    assert (request["draft"], request["branch"], request["base"]) == (True, branch, "master")
    assert request["title"] == "Adopt 1 release and 1 object into Flux"
    assert sorted(request["labels"]) == ["faros-migrate", "risk-low"]
    for part in ("Risk", "Flux upgrades the release once", "apply PLAN_FILE"):
        assert part in request["body"]
    assert [path for path in (tmp_path, site.folder, site.kubeconfig) if str(path) in request["body"]] == []


def test_only_the_adoption_is_committed_and_never_to_the_branch_that_is_applied(site):
    site.home("only", {"kustomization.yaml": [{"resources": ["keep.yaml"]}]})
    site.apply(config_map("only", "loose"))
    words = "adopt", "cm/loose", "-n", "only", "--to", "flux", "--checkout", site.repo.path, "--path", "only"
    site.repo.git("branch", "taken")
    for name, cause in (
        ("master", "applies the branch"),
        ("taken", "is not checked out"),
        ("-a..b", "not a name"),
    ):
        assert cause in site.run(*words, f"--branch={name}").expect(2).text
    assert "needs --branch" in site.run(*words, "--open-request").expect(2).text
    draft = site.repo.path / "only/draft.yaml"
    draft.write_text("# Not yet.\n")
    assert "only/draft.yaml" in site.run(*words, "--branch", "new").expect(1).text
    draft.rename(site.repo.path / "notes.txt")
    site.repo.git("add", "notes.txt")
    site.run(*words, "--branch", "new", "--dry-run").expect(0)
    assert lines(site, "branch", "--show-current") == ["master"]

    site.run(*words).expect(0)
    site.run(*words, "--branch", "new").expect(0)
    assert lines(site, "diff", "--name-only", "master", "new") == [
        *("only/kustomization.yaml", "only/only/configmap-loose.yaml", "only/only/kustomization.yaml")
    ]
    assert lines(site, "status", "--short") == ["A", "notes.txt"]


def test_no_other_change_is_merged_unseen(site):
    site.home("more", {"kustomization.yaml": [{"resources": ["keep.yaml"]}]})
    site.apply(config_map("more", "loose"), config_map("more", "going"))

    def blocker(branch):
        (found,) = site.everything("more", "-n", "more", "--branch", branch, code=1)["blockers"]
        assert found["id"] == "not-checked"
        return found["message"]

    (site.repo.path / "more/kustomization.yaml").write_text("resources: []\n")
    assert "more/kustomization.yaml" in blocker("edited")
    site.repo.git("restore", ".")
    site.repo.git("switch", "--create", "unfinished")
    site.repo.write("elsewhere/new.yaml", config_map("more", "new"))
    assert "elsewhere/new.yaml" in blocker("on-top")
    site.repo.git("switch", "master")
    site.everything("more", "-n", "more", "--branch", "waiting")
    site.api.delete("ConfigMap", "going", "more")
    assert "more/more/configmap-going.yaml" in blocker("waiting")


def test_a_hook_may_lay_a_file_out_anew_but_not_change_it(site, tmp_path):
    site.home("hooked")
    site.apply(config_map("hooked", "loose"))
    variables = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "core.hooksPath",
        "GIT_CONFIG_VALUE_0": str(tmp_path),
    }
    file, hook = "hooked/hooked/configmap-loose.yaml", tmp_path / "pre-commit"
    for value, code in (("'info'", 0), ("INFO", 2)):
        hook.write_text(f'#!/bin/sh\nsed -i "s/info/{value}/" {file}\ngit add {file}\n')
        hook.chmod(0o755)
        site.repo.git("switch", "--force", "master")
        adoption = site.everything(
            "hooked", "-n", "hooked", "--branch", f"hooked-{code}", code=code, **variables
        )
    assert f"has changed {file}" in adoption["failure"]
