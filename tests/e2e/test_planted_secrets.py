"""Passwords in real syntaxes and in generated places reach no checkout, no chart and no report."""

import json

import pytest

from tests.running.operating import UNATTENDED, Operator
from tests.sandbox import scenarios
from tests.sandbox.manifests import config_map, deployment, secret
from tests.situations.adoptions import site_on
from tests.situations.handovers import Handover, accept, cluster_track, notices
from tests.situations.leaks import COMMANDS, CONFIGURATIONS, Witness, marker
from tests.situations.planting import PLAIN, Planter
from tests.situations.rehearsals import rehearse
from tests.situations.transfers import write_manifests

SHOWING = [(), ("--show-values",)]


@pytest.fixture(scope="module")
def site(planes, tmp_path_factory):
    with site_on(planes, tmp_path_factory.mktemp("planted")) as site:
        site.cluster.namespaces("flux-system")
        site.flux.add_helm_repository("flux-system", "charts")
        yield site


@pytest.fixture
def witness_of(site, tmp_path, monkeypatch):
    for name, value in site.environment().items():
        monkeypatch.setenv(name, value)
    yield lambda *secrets: Witness(Operator(site.cluster, tmp_path / "work"), *secrets)
    site.repo.git("clean", "-fd")


def adopting(site, path):
    return "--to", "flux", "--checkout", site.repo.path, "--path", path


def in_git(site):
    """The text of each file that is not committed."""
    names = site.repo.git("ls-files", "-z", "--others", "--modified").decode().split("\0")
    return {name: (site.repo.path / name).read_text() for name in names if name}


def blocked(adoption):
    return {obj["name"] for blocker in adoption["blockers"] for obj in blocker["objects"]}


def test_no_password_of_a_real_configuration_reaches_git_or_a_report(site, witness_of, tmp_path):
    assert len(CONFIGURATIONS) >= 40
    site.home("files")
    witness = witness_of(*(case["password"] for case in CONFIGURATIONS))
    files = {f"file-{at}": {case["file"]: case["text"]} for at, case in enumerate(CONFIGURATIONS)}
    site.apply(*(config_map("files", name, **data) for name, data in files.items()))
    named = *(f"configmap/{name}" for name in files), "-n", "files"

    adoption = witness.in_each_format("adopt", *named, *adopting(site, "files"), "--all", code=1)["json"].json
    assert (blocked(adoption), in_git(site)) == (files.keys(), {})

    emptied = write_manifests(tmp_path / "empty.yaml", *(config_map("files", name) for name in files))
    for showing in SHOWING:
        preview = witness.in_each_format("preview", emptied, "--as", "kubectl", "--all", *showing, code=0)
        assert sum(bool(each["changes"]) for each in preview["json"].json["objects"]) == len(files)

    site.install("files", "web", site.chart("files"), replicaCount=0, files=files)
    adoption = witness.run("adopt", "helm:files/web", *adopting(site, "files"), "-o", "json", code=0).json
    assert len(adoption["withheld"]) == len(files)
    assert in_git(site) and not witness.secrets_in("".join(in_git(site).values()))


@pytest.mark.parametrize("seed", [1, 2])
def test_no_planted_secret_comes_out_of_the_commands_for_any_owner(site, witness_of, tmp_path, seed):
    home, witness = f"seed-{seed}", witness_of(PLAIN)
    site.home(home)
    (live, new), values = (
        (Planter(seed, home, each).objects(30) for each in "ab"),
        Planter(seed, home, "c").values(),
    )
    site.apply(*live)
    named = *(f"{each['kind']}/{each['metadata']['name']}" for each in live), "-n", home

    adoption = witness.in_each_format("adopt", *named, *adopting(site, home), code=1)["json"].json
    assert (blocked(adoption), in_git(site)) == ({each["metadata"]["name"] for each in live[1:]}, {})
    site.kubectl("delete", *named)

    site.install(home, "web", site.chart(home), replicaCount=0, extra=list(map(json.dumps, live)), **values)
    file = write_manifests(tmp_path / "new.yaml", *new)
    witness.in_each_format("owners", "-n", home, code=0)
    witness.in_each_format("owners", "--if-removed", f"helm:{home}/web", code=0)
    witness.run("adopt", f"helm:{home}/web", *adopting(site, home), "-o", "markdown", code=0)
    assert in_git(site) and not witness.secrets_in("".join(in_git(site).values()))

    transfer = "transfer", *named, "--to", "kubectl", "--manifests", file
    for showing in SHOWING:
        preview = witness.in_each_format("preview", file, "--as", "kubectl", "--all", *showing, code=1)
        assert all(each["changes"] for each in preview["json"].json["objects"])
        witness.in_each_format(*transfer, *showing, "--dry-run", "--all", code=1)
        witness.run(*transfer, *showing, "--out", "plan.json", code=1)
        witness.run("apply", "plan.json", "--yes", *accept("difference"), code=3)
        witness.run("resume", "--yes", code=3)
        witness.run("status", "-o", "json", code=3)
        witness.run("rollback", "--yes", code=0)
    assert witness.files_with_secrets() == {}
    assert witness.ran == {"adopt", "owners", "preview", "transfer", "apply", "resume", "status", "rollback"}


def test_no_planted_secret_comes_out_of_the_commands_for_faros(cluster, tmp_path):
    scenarios.prepare(cluster, "cluster-scoped-only")
    cluster.repo.write_all({"ledger/planted.yaml": Planter(3, "billing", "a").objects(20)})
    scenarios.start(cluster)
    witness = Witness(Operator(cluster, tmp_path), PLAIN)
    witness.in_each_format("namespacecheck", "--all-resources", code=1)
    witness.run("repair", "--dry-run", "-o", "json", code=1)
    emptied = "kubectl", "delete", "gittracks", "--all", "-n", "billing"
    rehearsed = rehearse(cluster.plane, tmp_path, "-v", "--all", "--kubernetes", "1.21", *emptied).expect(0)
    assert "Deployment billing/planted-0" in rehearsed.out and not witness.secrets_in(rehearsed.text)
    witness.in_each_format("plan", "--all", code=0)
    witness.run("apply", *UNATTENDED, code=0)
    witness.in_each_format("verify", code=0)

    handoff = "handoff", "billing/ledger", "--to", "helm", "--out", "chart", "--yes"
    plan = witness.in_each_format(*handoff, "--show-values", code=1)["json"].json
    literals = [each for each in plan["blockers"] if each["id"] in ("literal-credential", "secret-in-file")]
    assert len(blocked({"blockers": literals})) == 20 and witness.files_with_secrets() == {}
    assert COMMANDS.keys() - witness.ran == {
        "adopt",
        "owners",
        "preview",
        "rehearse",
        "transfer",
        "resume",
        "status",
        "rollback",
    }


def test_accepting_a_false_alarm_lets_no_copy_of_an_untracked_secret_into_a_chart(cluster, tmp_path):
    objects = [config_map("shop", "copy", a="sunflower42"), config_map("shop", "build", b="Jq7vX2mK9pLw4RtZ")]
    cluster_track(cluster, {"all.yaml": objects}, "shop")
    cluster.api.create(secret("shop", "by-hand", password="sunflower42"))
    handover = Handover(cluster, tmp_path, "app", "helm")
    plan = handover.preview("-o", "json").expect(1).json
    assert notices(plan) == {"secret-in-file": {"copy"}, "literal-credential": {"build"}}
    refused = handover.run(*accept("literal-credential")).expect(1)
    assert "Secret by-hand" in refused.text and "sunflower42" not in refused.text
    assert not handover.out.exists()
    handover.run(*accept("literal-credential", "secret-in-file")).expect(3)


def test_a_vendored_chart_brings_no_stray_file_and_no_literal_into_git(site, witness_of):
    site.home("vendor")
    witness, folder = witness_of(PLAIN), "charts/vendor-web"
    template = json.dumps(config_map("vendor", "motd", text="@")).replace(
        '"@"', '{{ .Files.Get "motd" | quote }}'
    )
    unused = f"{{{{ if .Values.debug }}}}\nenv:\n  - name: API_TOKEN\n    value: {PLAIN}\n{{{{ end }}}}\n"
    chart = site.chart("vendor", publish=False, motd=template, debug=unused)
    strays = {"values-prod.yaml": f"auth: {{password: {PLAIN}}}", "secrets.dec.yaml": f"a: {marker('stray')}"}
    for name, text in (strays | {"motd": "Welcome"}).items():
        (chart / name).write_text(text)
    site.install("vendor", "web", chart, replicaCount=0)
    words = "helm:vendor/web", *adopting(site, "vendor"), "--vendor-chart", "-o", "json"

    (blocker,) = witness.run("adopt", *words, code=1).json["blockers"]
    assert (
        blocker["message"] == f"{folder}/templates/debug.yaml has a literal beside the word token, at line 3."
    )

    (chart / "templates" / "debug.yaml").unlink()
    site.install("vendor", "web", chart, replicaCount=0)
    adoption = witness.run("adopt", *words, code=0).json
    assert {each["field"] for each in adoption["withheld"]} == {f"{folder}/{name}" for name in strays}
    assert in_git(site)[f"{folder}/motd"] == "Welcome" and not adoption["differences"]
    assert not witness.secrets_in("".join(in_git(site).values()))


def test_a_secret_that_the_rule_misses_can_be_named(site, witness_of, tmp_path):
    site.home("named")
    witness, out = witness_of(PLAIN), tmp_path / "secrets.yaml"
    site.install("named", "web", site.chart("named"), replicaCount=0, greeting=PLAIN)
    words = "adopt", "helm:named/web", *adopting(site, "named"), "--secrets-out", out

    assert "has no value, field or file greting" in witness.run(*words, "--secret", "greting", code=2).text
    assert in_git(site) == {}
    adoption = witness.run(*words, "--secret", "greeting", "-o", "json", code=0).json
    assert adoption["withheld"] == [{"field": "greeting", "why": "It has been named as secret."}]
    assert PLAIN in out.read_text() and PLAIN not in "".join(in_git(site).values())
    assert any("--secret greeting" in step for step in adoption["beforeMerge"])

    site.apply(
        secret("named", "unrelated", password="sunflower42"), config_map("named", "copy", a="sunflower42")
    )
    assert "Secret unrelated" in site.blockers("named", "cm/copy", "-n", "named")["secret-in-file"]

    pay = deployment("named", "pay", 0)
    pay["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "MOTTO", "value": PLAIN}]
    site.apply(pay)
    blockers = site.blockers("named", "deploy/pay", "-n", "named", "--secret", "MOTTO")
    assert "containers.env.MOTTO of Deployment named/pay" in blockers["secret-in-file"]


def test_a_report_shows_free_text_only_when_asked(site, witness_of, tmp_path):
    site.cluster.namespaces("shown")
    site.apply(config_map("shown", "app", size="1Gi", conf="a = 1\nlevel = info\nz = 2\n"))
    new = config_map("shown", "app", size="2Gi", conf="a = 1\nlevel = debug\nz = 2\n")
    words = "preview", write_manifests(tmp_path / "new.yaml", new), "--as", "kubectl"
    hidden, shown = (witness_of().run(*words, *showing, code=0).text for showing in SHOWING)
    assert 'data.size: "1Gi" → "2Gi"' in hidden and "data.conf: *** → ***" in hidden
    assert "--show-values" in hidden and "level" not in hidden
    assert 'data.conf: "…level = info\\n…" → "…level = debug\\n…"' in shown

    witness, owner = witness_of(), ("--to", "helm:shown/app", "--manifests", words[1])
    transfer = "transfer", "configmap/app", "-n", "shown", *owner, "--yes", *accept("difference")
    assert "level = debug" in witness.run(*transfer, "--show-values", code=3).text
    assert "level" not in (witness.operator.state / "runs/0001/plan.json").read_text()
    witness.run("rollback", "--yes", code=0)
