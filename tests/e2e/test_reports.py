"""The reports of the real commands: in a browser, and with markup wherever a user can put text."""

import json
import re
import subprocess

import pytest

from namespacecheck.text import plain
from tests.running import browser, commands
from tests.sandbox import scenarios
from tests.unit.test_report_escaping import PARSER, Parsed

BRANCH = "<em>b</em>`id`$(id)|__b__'\"&amp;"
FOLDER = '<script>alert(1)</script> [bold]f[link](x) **f** "] --> n[" \x1b[31m; $(touch ran)'
MISSING = "<img src=x onerror=alert(1)> [red]m ~~m~~ \x1b]0;title\x07\n# heading"
LOCAL = '<em>it\'s [blink]"local" `touch ran`, $(touch ran); & *'
URL = "https://deploy:hunter2@git.example.com/orchard.git"
INJECTED = {"script", "img", "em", "a", "s"}


@pytest.fixture(scope="module")
def chromium():
    with browser.for_tests() as launched:
        yield launched


def saved(result, file):
    file.write_text(result.out, encoding="utf-8")
    return file


def background(page):
    return page.evaluate("getComputedStyle(document.body).backgroundColor")


def test_both_reports_open_in_a_browser_with_no_error_and_no_request(operator, chromium, tmp_path):
    scenarios.build(operator.cluster, "single-namespace")
    plan = saved(operator.run("plan", "-o", "html").expect(0), tmp_path / "plan.html")
    operator.migrate()
    verification = saved(operator.run("verify", "-o", "html").expect(0), tmp_path / "verification.html")

    with browser.opened(chromium, plan) as page:
        assert page.inner_text("h1") == "Ready to apply: single-namespace migration"
        answers = page.locator(".figures")
        assert answers.locator("dt").all_inner_texts() == [
            "At risk today",
            "What changes",
            "Faros is down for",
            "The way back",
        ]
        assert answers.locator(".value").all_inner_texts()[:2] == ["9 objects", "10 objects change owner"]
        box = answers.bounding_box()
        assert box["y"] + box["height"] < browser.LAPTOP["height"]
        picture = page.get_by_role("img", name="before and after")
        assert picture.bounding_box()["height"] > 200
        assert picture.locator(".new .name").all_text_contents() == [
            "gitops-platform",
            "gitops-shop",
            "gitops-tools",
        ]
        light = background(page)
        page.emulate_media(color_scheme="dark")
        assert background(page) != light
        page.emulate_media(color_scheme="dark", media="print")
        assert background(page) == light

    with browser.opened(chromium, verification) as page:
        assert page.inner_text("h1") == "Verified: 7 checks passed"
        assert "20 of 20" in page.inner_text(".figures")
        assert page.locator(".timeline .lane span").count() == 9
        assert page.locator(".timeline .lane span").last.is_visible()


@pytest.mark.parametrize("markup", ["<img src='other.png'>", "<script>nothing()</script>"])
def test_the_browser_notices_a_request_and_an_error(chromium, tmp_path, markup):
    (tmp_path / "page.html").write_text(markup)
    with pytest.raises(AssertionError), browser.opened(chromium, tmp_path / "page.html"):
        pass


class Awkward:
    """An operator whose kubeconfig, context, state directory and plan file all have markup in their names."""

    def __init__(self, cluster, folder):
        config = json.loads(cluster.kubeconfig.read_text())
        config["contexts"][0]["name"] = config["current-context"] = LOCAL
        (folder / f"{LOCAL}.kubeconfig").write_text(json.dumps(config))
        self.folder = folder
        self.flags = ["--state-dir", LOCAL, "--kubeconfig", f"{LOCAL}.kubeconfig", "--context", LOCAL]
        self.path = f"{commands.BIN}:{cluster.plane.bin}"

    def run(self, *args):
        return self._harmless(commands.faros_migrate(*args, *self.flags, cwd=self.folder))

    def paste(self, line):
        environment = commands.environment(PATH=f"{self.path}:/usr/bin:/bin", HOME=str(self.folder))
        done = subprocess.run(
            ["sh", "-c", line], cwd=self.folder, env=environment, input="", capture_output=True, text=True
        )
        assert not (self.folder / "ran").exists()
        return self._harmless(commands.Result(done.returncode, done.stdout, done.stderr))

    def _harmless(self, result):
        printed = result.out + result.err
        assert printed.replace("\n", "").isprintable()
        assert "hunter2" not in printed
        return result


def holds(result, *texts):
    """Whatever the wrapping."""
    return all("".join(plain(text).split()) in "".join(result.text.split()) for text in texts)


def suggested(result, start):
    return re.search(rf"^(?:  |Next: |To go \w+: +)({start} .*)$", result.out + result.err, re.MULTILINE)[1]


@pytest.fixture
def awkward(cluster, tmp_path):
    cluster.namespaces("billing")
    cluster.repo.write(f"{FOLDER}/rates.yaml", scenarios.config_map("billing", "rates"))
    cluster.repo.write(f"{FOLDER}/role.yaml", scenarios.cluster_role("reader"))
    cluster.repo.write("indexer/settings.yaml", scenarios.config_map("search", "settings"))
    cluster.repo.git("branch", BRANCH)
    cluster.add_track("shop", "storefront", FOLDER, reference=BRANCH, repository=URL)
    cluster.add_track("search", "indexer", "indexer")
    return Awkward(cluster, tmp_path)


def test_markup_from_a_cluster_stays_text_in_each_format_of_a_plan(cluster, awkward, chromium, tmp_path):
    cluster.add_track("search", "broken", MISSING)
    cluster.add_track("search", "offline", "indexer", repository=URL.replace("orchard", "unreachable"))
    scenarios.start(cluster)
    texts = [
        plain(text)
        for text in (BRANCH, FOLDER, MISSING.replace("\n", " "), LOCAL, "git.example.com/unreachable.git")
    ]

    assert holds(awkward.run("plan").expect(1), *texts)
    assert awkward.run("plan", "-o", "json").json["clusterGitTracks"][0]["spec"]["subPath"] == FOLDER
    markdown = Parsed(PARSER.render(awkward.run("plan", "-o", "markdown").out))
    assert all(text in markdown.text for text in texts)
    assert not INJECTED & {tag for tag, _ in markdown.tags}
    with browser.opened(chromium, saved(awkward.run("plan", "-o", "html"), tmp_path / "plan.html")) as page:
        assert page.inner_text("h1").startswith("Blocked")
        assert all(text in page.text_content("body") for text in texts)
        assert not page.locator(", ".join(INJECTED)).count()


def test_each_suggested_command_can_be_pasted_into_a_shell(cluster, awkward):
    before = scenarios.start(cluster).uids()
    apply = suggested(awkward.run("plan", "--out", f"{LOCAL}.json").expect(0), "faros-migrate apply")
    rehearsal = awkward.paste(f"{apply} --dry-run -v").expect(0)
    assert holds(rehearsal, FOLDER, LOCAL)

    pause = awkward.paste(f"{suggested(rehearsal, 'faros-migrate apply')} --yes").expect(3)
    status = awkward.run("status").expect(3)
    for start in ("kubectl", "faros-migrate apply"):
        assert suggested(status, start) == suggested(pause, start)
    awkward.paste(suggested(pause, "kubectl")).expect(0)
    assert cluster.api.list("GitTrack", "billing")[0]["spec"]["subPath"] == FOLDER
    awkward.paste(f"{suggested(pause, 'faros-migrate apply')} --yes").expect(0)

    done = awkward.run("status").expect(0)
    report = awkward.paste(f"{suggested(done, 'faros-migrate verify')} -o html").expect(0)
    assert LOCAL in Parsed(report.out).text
    assert not INJECTED & {tag for tag, _ in Parsed(report.out).tags}
    undo = awkward.paste(f"{suggested(pause, 'faros-migrate rollback')} --dry-run").expect(0)
    assert "delete ClusterGitTrack shop-storefront" in undo.out
    assert cluster.uids() == before
