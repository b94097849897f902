import json
import os
import pty
import re
import shlex
import subprocess

import jsonschema
import pytest
import yaml

from namespacecheck.analysis import rules
from tests.running.commands import BIN, CAPTURES, ROOT, environment, finish, namespacecheck, start
from tests.unit.check_objects import SCHEMA, make, ref, save, track

PATHS = ("cluster-scoped-only", "single-namespace", "multi-namespace")
BEFORE = CAPTURES / "multi-namespace" / "before"


def names(objects):
    return sorted(each["name"] for each in objects)


@pytest.mark.parametrize("path", PATHS)
def test_a_capture_is_invalid_before_its_migration_and_clean_after(path):
    before = namespacecheck(CAPTURES / path / "before", "-o", "json").expect(1).json
    after = namespacecheck(CAPTURES / path / "after", "-o", "json").expect(0).json
    assert (after["findings"], after["complete"], before["complete"]) == ([], True, True)
    for document in (before, after):
        jsonschema.validate(document, SCHEMA)
        assert document.keys() == SCHEMA["properties"].keys()


def test_the_report_has_the_verdict_first_and_last_and_fits_80_columns():
    result = namespacecheck("before", cwd=BEFORE.parent).expect(1)
    lines = result.out.splitlines()
    assert lines[0] == lines[-3] == "INVALID: 5 invalid owner references. Up to 18 objects could be deleted."
    assert lines[1].startswith("Checked 21 objects in 3 namespaces, from before.")
    assert lines[-2] == "Rehearse: faros-migrate rehearse --kubernetes 1.34 --from before"
    assert lines[-1] == "Next: faros-migrate plan --from before"
    assert max(map(len, lines)) <= 80
    assert "cross-namespace: Its owner is in another namespace. ├─ Owned by GitTrack" in result.text
    assert "Owned by GitTrack search/indexer" in result.text
    assert "before Kubernetes 1.20: 0 deleted, 18 at risk" in result.text
    assert "from Kubernetes 1.20: 6 deleted, 0 at risk" in result.text
    assert (
        "  ├─ GitTrackObject shop/deployment-suggest (deleted)\n  │  └─ Deployment shop/suggest" in result.out
    )
    assert "only the Faros kinds" not in result.text


def test_a_target_version_picks_one_era_and_a_forecast_of_faros_kinds_says_so():
    dumps = [BEFORE / f"{kind}.json" for kind in ("gt", "gto", "cgto")]
    text = namespacecheck(*dumps, "--target-version", "v1.21.3").expect(1).text
    assert "On Kubernetes 1.21, 3 objects will be deleted." in text
    assert "before Kubernetes" not in text
    assert "covers only the Faros kinds" in text


def test_a_namespace_narrows_the_report_but_not_the_causes(tmp_path):
    report = namespacecheck(BEFORE, "-n", "billing", "-o", "json").expect(1).json
    assert names(each["object"] for each in report["findings"]) == ["configmap-rates"]
    assert names(report["collector"]["deleted"]) == ["configmap-rates", "rates"]
    assert "references elsewhere endanger" in namespacecheck(BEFORE, "-n", "search").expect(1).text
    namespacecheck(BEFORE, "-n", "search", "--target-version", "1.20").expect(0)
    assert "namespace serch" in namespacecheck(BEFORE, "-n", "serch").expect(2).text


def test_yaml_and_jq_carry_the_same_data_as_json():
    document = namespacecheck(BEFORE, "-o", "json").json
    assert yaml.safe_load(namespacecheck(BEFORE, "-o", "yaml").expect(1).out) == document
    filtered = namespacecheck(BEFORE, "--jq", ".findings[].object.name").expect(1)
    assert filtered.out.split() == [each["object"]["name"] for each in document["findings"]]


def test_unowned_objects_are_a_warning_and_are_not_called_clean(tmp_path):
    dump = save(tmp_path / "dump", track("a/shop", applied=1), make("GitTrackObject", "a/stripped"))
    text = namespacecheck(dump).expect(0).text
    assert text.startswith("No invalid owner references in these dumps, but 1 tracked object has no track.")


def test_a_verdict_from_dumps_is_about_them_and_says_when_they_cover_one_namespace(tmp_path):
    owner = make("ConfigMap", "a/owner")
    one = save(tmp_path / "one", owner, make("Namespace", "empty"))
    clean = namespacecheck(one).expect(0).text
    assert clean.startswith("CLEAN: no invalid owner references in these dumps.")
    child = save(tmp_path / "child", make("ConfigMap", "b/child", owner))
    partial = namespacecheck(child).expect(1).text
    assert "missing-owner: Its owner is not in the dumps." in partial
    assert "--all-namespaces" in clean
    assert "--all-namespaces" in partial
    assert "--all-namespaces" not in namespacecheck(one, child, "-n", "b").expect(1).text
    scope = namespacecheck(one, "-n=empty", "-o=json").expect(0).json["scope"]
    assert (scope["namespace"], scope["objects"]) == ("empty", 0)


def test_a_chain_10_000_deep_and_cycles_end_normally_with_a_folded_tree(tmp_path):
    chain = [make("ConfigMap", "a/link-0", make("ConfigMap", "a/gone"))]
    for number in range(1, 10_000):
        chain.append(make("ConfigMap", f"a/link-{number}", chain[-1]))
    cycles = [
        make("ConfigMap", path, make("ConfigMap", owner))
        for path, owner in [
            ("a/x", "a/y"),
            ("a/y", "a/x"),
            ("a/self", "a/self"),
            ("a/p", "b/q"),
            ("b/q", "a/p"),
        ]
    ]
    dump = save(tmp_path / "dump", *chain, *cycles)
    assert namespacecheck(dump, "--jq", ".collector.deleted | length").expect(1).out == "10002\n"
    result = namespacecheck(dump).expect(1)
    assert "ConfigMap a/gone: 10,000 ConfigMap" in result.out
    assert len(result.out.splitlines()) < 60


def test_hostile_names_stay_text_in_every_format_and_in_the_next_command(tmp_path):
    name = "[red]x\x1b[2J\x9b\u202e\n$(touch pwned);'"
    owner = make("ConfigMap", "a/owner")
    child = make("GitTrack", "a/track", ref(owner, name="https://me:hunter2@host/x"), metadata={"name": name})
    dump = save(tmp_path / "dump", owner, child)
    outputs = [namespacecheck(dump, "-o", form).expect(1).out for form in ("table", "json", "yaml")]
    for out in outputs:
        assert not re.search("[\x1b\x9b\u202e]|hunter2", out)
    assert json.loads(outputs[1])["findings"][0]["object"]["name"] == name
    spelled = r"gittrack.faros.pusher.com/[red]x\x1b[2J\x9b\u202e\n$(touch pwned);'"
    assert shlex.split(outputs[0].splitlines()[-1]) == ["Next:", "kubectl", "edit", spelled, "-n", "a"]


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(no_color, coloured):
    reader, writer = pty.openpty()
    command = [BIN / "namespacecheck", BEFORE.parent / "after"]
    subprocess.run(command, stdout=writer, env=environment(NO_COLOR=no_color), check=True)
    shown = os.read(reader, 4096)
    os.close(reader)
    os.close(writer)
    assert b"CLEAN" in shown
    assert (b"\x1b[" in shown) == coloured


@pytest.mark.parametrize("form", ["table", "json"])
def test_a_closed_pipe_is_quiet_and_keeps_the_verdict(form):
    process = start("namespacecheck", BEFORE, "-o", form)
    process.stdout.close()
    assert process.stderr.read() == b""
    assert process.wait() == 1
    process.stderr.close()


def imported(*args):
    result = namespacecheck(*args, env={"PYTHONPROFILEIMPORTTIME": "1"})
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in result.err.splitlines()}


def test_help_and_offline_checks_load_only_what_they_need():
    heavy = {"kubernetes", "urllib3", "rich", "yaml", "jq"}
    assert imported("--help") & {*heavy, "msgspec", "click"} == {"click"}
    assert imported(BEFORE) & {*heavy, "msgspec"} == {"msgspec"}


def test_help_has_an_example_and_the_shell_completes_flags():
    text = namespacecheck("--help").expect(0).out
    assert "Examples:" in text
    assert max(map(len, text.splitlines())) <= 80
    words = {
        "_NAMESPACECHECK_COMPLETE": "bash_complete",
        "COMP_WORDS": "namespacecheck --all-",
        "COMP_CWORD": "1",
    }
    assert finish(start("namespacecheck", env=words)).out == "plain,--all-resources\n"


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "kubeconfig"),
        (["--frobnicate"], "--frobnicate"),
        (["--target-version", "2"], "such as 1.21"),
        (["--jq", ".["], "--jq"),
        (["-n", "a", "-n", "b"], "one namespace"),
        (["--output", "json"], "use -o"),
        (["-gt-file", "gt.json"], "needs both"),
    ],
)
def test_bad_usage_gives_its_cause_and_exit_2(args, cause):
    text = namespacecheck(*args).expect(2).text
    assert cause in text
    assert "\\n" not in text


def test_the_docs_name_every_rule():
    section = (ROOT / "docs/owner-references.md").read_text().split("\n## Rules")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `(.*?)`", section, re.MULTILINE)
    in_schema = SCHEMA["properties"]["findings"]["items"]["properties"]["rule"]["enum"]
    assert rows == list(rules.SEVERITIES) == in_schema
