import copy
import gzip
import json
import time

import pytest
import yaml

from namespacecheck import dumps
from namespacecheck.analysis.rules import check
from namespacecheck.dumps import read_dumps
from namespacecheck.errors import CannotTell
from tests.running.commands import CAPTURES, finish, namespacecheck, start
from tests.unit.check_objects import as_list, make, save, track

BEFORE = CAPTURES / "multi-namespace" / "before"
KINDS = [json.loads((BEFORE / f"{name}.json").read_text())["items"] for name in ("gt", "gto", "cgto")]
ITEMS = [item for items in KINDS for item in items]
JSON = json.dumps(as_list(*ITEMS), indent=4) + "\n"
YAML = yaml.safe_dump(as_list(*ITEMS))
TABLE = "NAMESPACE   NAME     AGE\nbilling     ledger   3d\n"
LOG_LINE = "I0102 12:00:01.123456    4242 request.go:668] Waited for 1.1s due to client-side throttling\n"
FORBIDDEN = 'Error from server (Forbidden): secrets is forbidden: User "bob" cannot list resource "secrets"'


def raw_list(items, **metadata):
    bare = [
        {key: value for key, value in item.items() if key not in ("apiVersion", "kind")} for item in items
    ]
    header = {"kind": f"{items[0]['kind']}List", "apiVersion": items[0]["apiVersion"]}
    return json.dumps(header | {"metadata": {"resourceVersion": "9", **metadata}, "items": bare})


def with_anchors():
    items = copy.deepcopy(ITEMS)
    shared = {}
    for item in items:
        if owners := item["metadata"].get("ownerReferences"):
            item["metadata"]["ownerReferences"] = shared.setdefault(owners[0]["uid"], owners)
    text = yaml.safe_dump(as_list(*items))
    assert "*id" in text
    first = "- apiVersion: faros.pusher.com/v1alpha1\n"
    return text.replace(first, "- <<: &v {apiVersion: faros.pusher.com/v1alpha1}\n", 1).replace(
        first, "- <<: *v\n"
    )


FORMS = {
    "a JSON List": JSON,
    "a YAML List": YAML,
    "raw API lists in a row": "".join(map(raw_list, KINDS)),
    "every page of a list": raw_list(KINDS[1][:2], **{"continue": "x"})
    + "".join(map(raw_list, (KINDS[0], KINDS[1][2:], KINDS[2]))),
    "JSON objects, one a line": "\n".join(map(json.dumps, ITEMS)),
    "a JSON array": json.dumps(ITEMS),
    "a List of Lists": json.dumps(as_list(*(as_list(*items) for items in KINDS))),
    "YAML documents": yaml.safe_dump_all(ITEMS),
    "YAML Lists appended without a separator": "".join(yaml.safe_dump(as_list(*items)) for items in KINDS),
    "comments and empty documents": "# saved\n---\n---\n" + yaml.safe_dump_all(ITEMS) + "---\n# end\n---\n",
    "JSON, then YAML": f"# saved\n{raw_list(KINDS[0])}\n---\n{yaml.safe_dump_all(KINDS[1] + KINDS[2])}",
    "flow YAML": "---\n" + yaml.safe_dump(as_list(*ITEMS), default_flow_style=True),
    "anchors and merges": with_anchors(),
    "a warning from kubectl first": "Warning: v1alpha1 is deprecated\n" + JSON,
    "a log line from kubectl first": LOG_LINE + JSON,
    "a comment above JSON": "// saved on Monday\n" + JSON,
    "each object twice": JSON + JSON,
    "files with a BOM, joined": "".join("\ufeff" + raw_list(items) for items in KINDS),
}
ENCODINGS = {
    "UTF-8": str.encode,
    "a BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}


@pytest.fixture(scope="module")
def clean():
    findings = check(read_dumps([str(BEFORE)]))
    assert len(findings) == 5
    return findings


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_findings_and_tracks_of_the_clean_file(form, encoding, tmp_path, clean):
    path = tmp_path / "any name"
    path.write_bytes(ENCODINGS[encoding](FORMS[form]))
    for source in (path, tmp_path):
        snapshot = read_dumps([str(source)])
        assert (check(snapshot), len(snapshot.objects), snapshot.gaps) == (clean, len(ITEMS), [])
        assert [obj.body for obj in snapshot.objects if obj.body] == KINDS[0]


def test_a_folder_of_single_objects_is_read_and_its_other_files_are_named(tmp_path, clean):
    (tmp_path / "deeper").mkdir()
    for number, item in enumerate(ITEMS):
        (tmp_path / "deeper" / f"{number}.yaml").write_text(yaml.safe_dump(item))
    others = {
        "README.md": b"# Dumps\n\nTaken on Monday: see the ticket.\n```\napiVersion: v1\nuid: x\n```\n",
        "faros.log": LOG_LINE.encode(),
        "apply.json": (BEFORE.parent / "upstream-namespacecheck" / "apply.json").read_bytes(),
        "plan.json": b'{"schemaVersion": 1, "steps": []}',
        "kubeconfig": b"apiVersion: v1\nkind: Config\nusers: []\n",
        "empty.log": b"",
        "rules.json": b'[{"verbs": ["get"], "kind": 5}, "text"]',
        "cut.log": b'{"level": "info"}\n{"level": "in',
        "audit.log": b'{"kind": "Event", "apiVersion": "audit.k8s.io/v1", "verb": "get"}\n',
        "screen.png": b"\x89PNG\r\n\xff\xfe",
    }
    for name, data in (others | {".DS_Store": b""}).items():
        (tmp_path / name).write_bytes(data)
    snapshot = read_dumps([str(tmp_path)])
    assert (check(snapshot), len(snapshot.objects)) == (clean, len(ITEMS))
    assert [note.split(":")[0] for note in snapshot.notes if note.startswith("Skipped")] == [
        f"Skipped {tmp_path / name}" for name in sorted(others)
    ]


def test_a_folder_that_links_to_itself_is_read_once(tmp_path):
    (tmp_path / "deeper").mkdir()
    (tmp_path / "deeper" / "all.json").write_text(JSON)
    (tmp_path / "README").write_text("Taken on Monday.")
    for link in ("here", "again", "deeper/up"):
        (tmp_path / link).symlink_to(tmp_path)
    report = finish(start("namespacecheck", tmp_path, "-o", "json"), timeout=30).expect(1).json
    assert report["scope"]["objects"] == len(ITEMS)
    assert "".join(report["notes"]).count("README") == 1


def test_one_path_needs_no_list(clean):
    assert check(read_dumps(str(BEFORE))) == check(read_dumps(BEFORE)) == clean


def test_standard_input_and_the_same_object_in_two_files_give_the_same_findings():
    expected = namespacecheck(BEFORE, "-o", "json").expect(1).json["findings"]
    piped = namespacecheck("-", BEFORE / "gto.json", "-o", "json", stdin=YAML.encode("utf-16"))
    assert piped.expect(1).json["findings"] == expected


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]\n" for level in range(1, 30)
)
BAD = {
    "an empty file": ("", "it is empty"),
    "only comments": ("# nothing\n---\n", "it is empty"),
    "a table": (TABLE, "kubectl's table"),
    "names": ("gittrack.faros.pusher.com/ledger\n", "kubectl's table"),
    "a complaint": ("No resources found.\n", "message from kubectl"),
    "cut JSON": (JSON[: len(JSON) // 2], "cut off"),
    "broken JSON": (JSON.replace('"items":', '"items"'), "not valid JSON at line 3"),
    "YAML cut at a line end": (YAML[: YAML.rindex("kind: List")], "cut off"),
    "a YAML object cut at a line end": (
        yaml.safe_dump_all(ITEMS).rpartition("  ownerReferences")[0],
        "cut off",
    ),
    "broken YAML": (YAML.replace("items:", "items: [", 1), "not valid YAML at line 3"),
    "a Markdown fence": (f"```yaml\n{YAML}```\n", "Markdown fence"),
    "no-break spaces": (YAML.replace(": ", ":\xa0"), "no-break spaces"),
    "a repeated key": (YAML + "items: []\n", "the key items is repeated"),
    "one page": (raw_list(KINDS[1], **{"continue": "x"}), "continue token"),
    "a Status": (
        '{"kind": "Status", "apiVersion": "v1", "metadata": {}, "message": "forbidden"}',
        "forbidden",
    ),
    "items of no kind": (
        json.dumps(as_list({"metadata": {"name": "x"}})),
        "does not say its apiVersion and kind",
    ),
    "a malformed object": (json.dumps(as_list({"metadata": {"name": 5}})), "metadata.name"),
    "deep JSON": ('{"a":' * 200_000 + "1" + "}" * 200_000, "nested more deeply than the limit"),
    "deep YAML": ("kind: " + "[" * 200_000, "200 levels"),
    "an alias bomb": ("kind: List\n" + BOMB, "aliases expand past the limit"),
    "an alias inside its anchor": ("items: &a [*a]\n", "alias"),
    "a cut-off compressed file": (gzip.compress(JSON.encode(), mtime=0)[:-40], "cut off or damaged"),
    "another encoding": (b"kind: caf\xe9\n", "not UTF-8 or UTF-16 text"),
    "an error before JSON": (f"{FORBIDDEN}\n{JSON}", f"in place of objects: {FORBIDDEN}"),
    "an error after JSON": (JSON + FORBIDDEN, FORBIDDEN),
    "an error after YAML": (YAML + FORBIDDEN, FORBIDDEN),
    "an error that is valid YAML": (YAML + "error: no such resource type\n", "no such resource type"),
    "a prompt first": ("$ kubectl get gittracks -o json\n" + JSON, "start at line 2"),
    "text after JSON": (JSON + "done\n", "text that is not a Kubernetes object"),
    "a description": ("Name:         ledger\nNamespace:    billing\n", "kubectl describe"),
    "a watch in JSON": (json.dumps({"type": "ADDED", "object": ITEMS[0]}), "events of a watch"),
    "a watch in YAML": (yaml.safe_dump({"type": "ADDED", "object": ITEMS[0]}), "events of a watch"),
    "cluster-info": (JSON + "==== START logs for container web of pod a/web ====\n", "cluster-info dump"),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_file_is_refused_when_named_and_is_a_gap_in_a_folder(fault, tmp_path):
    content, cause = BAD[fault]
    path = tmp_path / "gto.json.saved"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    good = CAPTURES / "multi-namespace" / "after" / "cgt.json"
    with pytest.raises(CannotTell, match=f"Cannot read {path}") as refusal:
        read_dumps([good, path])
    assert cause in str(refusal.value)
    snapshot = read_dumps([good, tmp_path])
    [gap] = snapshot.gaps
    assert (gap.resource, snapshot.skipped) == (str(path), [])
    assert cause in gap.reason


def test_an_owner_that_may_be_in_a_broken_file_is_not_called_missing(tmp_path):
    save(tmp_path / "a.json", make("ConfigMap", "a/child", make("ConfigMap", "a/owner")))
    (tmp_path / "b.json").write_text(JSON[:300])
    result = namespacecheck(tmp_path).expect(2)
    assert "unverified-owner" in result.text
    assert result.out.splitlines()[-1].startswith(f"Next: replace {tmp_path / 'b.json'} with a whole copy")


def test_the_advice_fits_what_was_given(tmp_path):
    def advice(name, content):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(CannotTell) as refusal:
            read_dumps(tmp_path / name)
        return " ".join(refusal.value.__notes__)

    assert "kubectl get gittracks" in advice("cut.json", JSON[:500].encode())
    assert "kubectl get all" in advice("pods.json", json.dumps(as_list(make("Pod", "a/b")))[:60].encode())
    assert advice("backup.tar.gz", gzip.compress(JSON.encode())[:200]) == "Copy or download it again."


@pytest.mark.parametrize("text", [JSON, YAML], ids=["JSON", "YAML"])
def test_a_list_cut_anywhere_before_its_kind_is_refused(text, tmp_path):
    path = tmp_path / "cut"
    for length in range(0, text.rindex("List") + 3, 131):
        path.write_text(text[:length])
        with pytest.raises(CannotTell):
            read_dumps([str(path)])


@pytest.mark.parametrize(("opening", "depth"), [("", 900), ("# YAML\nitems: []\nkind: List\n---\n", 199)])
def test_nesting_up_to_the_limit_is_read(opening, depth, tmp_path):
    nested = "[" * depth + "]" * depth
    path = tmp_path / "deep"
    path.write_text(opening + json.dumps(make("Pod", "a/pod", spec="NESTED")).replace('"NESTED"', nested))
    assert namespacecheck(path, "--jq", ".scope.objects").expect(0).out == "1\n"


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    path = tmp_path / "huge.json"
    with path.open("wb") as file:
        file.truncate(dumps.MAX_BYTES + 1)
    started = time.monotonic()
    with pytest.raises(CannotTell, match="larger than the limit of 4 GiB"):
        read_dumps([str(path)])
    assert time.monotonic() - started < 1


def test_dumps_with_no_real_objects_are_not_a_clean_cluster(tmp_path):
    assert "Found no objects" in namespacecheck(save(tmp_path / "empty.json")).expect(2).text
    assert "only manifests" in namespacecheck(BEFORE.parent / "repo").expect(2).text
    assert "No such file" in namespacecheck(tmp_path / "absent").expect(2).text


@pytest.mark.parametrize(
    ("files", "lacking"),
    [
        (["gt.json"], "clustergittrackobjects,gittrackobjects"),
        (["gt.json", "gto.json"], "clustergittrackobjects"),
        (["gto.json"], "gittrack"),
    ],
)
def test_dumps_that_lack_a_faros_kind_are_incomplete_and_say_what_to_add(files, lacking):
    result = namespacecheck(*(CAPTURES / "cluster-scoped-only" / "before" / name for name in files)).expect(2)
    assert result.out.startswith("INCOMPLETE")
    assert result.out.splitlines()[-1].startswith(f"Next: kubectl get {lacking} --all-namespaces")


def test_an_owner_is_missing_only_if_its_kind_is_in_the_dumps(tmp_path):
    objects = save(tmp_path / "gto.json", make("GitTrackObject", "a/child", track("a/shop")))
    tracks = tmp_path / "gt.json"
    tracks.write_text('{"apiVersion": "faros.pusher.com/v1alpha1", "kind": "GitTrackList", "items": []}')
    assert [each.rule for each in check(read_dumps([str(objects)]))] == ["unverified-owner"]
    assert [each.rule for each in check(read_dumps([str(objects), str(tracks)]))] == ["missing-owner"]


def test_dumps_of_different_times_are_refused_only_where_they_disagree(tmp_path):
    def read(*objects):
        return read_dumps([str(save(tmp_path / f"{number}.json", obj)) for number, obj in enumerate(objects)])

    old, new = (make("Pod", "a/pod", metadata={"resourceVersion": version}) for version in ("9", "10"))
    assert read(old, new).objects == read(new, old).objects == read(new).objects
    with pytest.raises(CannotTell, match=r"Pod a/pod has another UID in .*1.json than in .*0.json"):
        read(old, make("Pod", "a/pod", metadata={"uid": "other"}))
    with pytest.raises(CannotTell, match="has other owners"):
        read(old, make("Pod", "a/pod", track("a/shop")))
