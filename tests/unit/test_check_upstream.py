import json
import shutil

import pytest

from tests.running.commands import CAPTURES, namespacecheck
from tests.unit.check_objects import make, save, track


def flags(folder, dashes="--"):
    return [f"{dashes}{kind}-file={folder / kind}.json" for kind in ("gt", "gto", "cgto")]


def tracks_in(path):
    """An empty deployKey means the same as none."""
    items = json.loads(path.read_text())["items"]
    for item in items:
        if not item["spec"].get("deployKey", {}).get("secretName"):
            item["spec"].pop("deployKey", None)
    return {item["metadata"]["name"]: (item["apiVersion"], item["kind"], item["spec"]) for item in items}


@pytest.mark.parametrize("dashes", ["-", "--"])
@pytest.mark.parametrize("path", ["cluster-scoped-only", "single-namespace", "multi-namespace"])
def test_the_upstream_form_agrees_with_the_go_tool(path, dashes, tmp_path):
    theirs = CAPTURES / path / "upstream-namespacecheck"
    out = namespacecheck(*flags(CAPTURES / path / "before", dashes), cwd=tmp_path).expect(0).out
    ours = [line for line in out.splitlines() if line.startswith(("gittrackobject ", "no cross-", "wrote "))]
    assert ours == (theirs / "stdout.txt").read_text().splitlines()
    assert tracks_in(tmp_path / "apply.json") == tracks_in(theirs / "apply.json")
    assert (tmp_path / "apply.json").stat().st_mode & 0o777 == 0o600


def test_exit_code_makes_findings_fail_and_no_file_is_written_without_cgto_file(tmp_path):
    arguments = flags(CAPTURES / "multi-namespace" / "before")[:2]
    namespacecheck(*arguments, cwd=tmp_path).expect(0)
    namespacecheck(*arguments, "--exit-code", cwd=tmp_path).expect(1)
    assert list(tmp_path.iterdir()) == []


def test_a_migrated_cluster_is_not_flagged(tmp_path):
    after = CAPTURES / "single-namespace" / "after"
    out = namespacecheck(*flags(after), cwd=tmp_path).expect(0).out
    assert out.startswith("INCOMPLETE")
    assert "gittrackobject " not in out
    namespacecheck(*flags(after), "--cgt-file", after / "cgt.json", "--exit-code", cwd=tmp_path).expect(0)


def test_the_line_for_a_clean_cluster_is_not_printed_about_objects_that_were_not_seen(tmp_path):
    shutil.copy(CAPTURES / "multi-namespace" / "before" / "gt.json", tmp_path)
    save(tmp_path / "gto.json")
    save(tmp_path / "cgto.json")
    out = namespacecheck(*flags(tmp_path), cwd=tmp_path).expect(0).out
    assert out.startswith("INCOMPLETE")
    assert "no cross-namespace" not in out


def test_names_do_not_collide_and_a_deploy_key_gets_its_namespace(tmp_path):
    tracks = [track("a-b/c"), track("a/b-c"), track("a/" + "x" * 253), track("a/done")]
    tracks[0]["spec"]["deployKey"] = {"secretName": "key", "key": "id"}
    save(tmp_path / "gt.json", *tracks, track("made-by-hand", folder="a/done"))
    save(tmp_path / "gto.json")
    save(
        tmp_path / "cgto.json",
        *(make("ClusterGitTrackObject", f"o{n}", each) for n, each in enumerate(tracks)),
    )
    namespacecheck(*flags(tmp_path), "-output", tmp_path / "out.json").expect(0)
    written = tracks_in(tmp_path / "out.json")
    specs = {spec["subPath"]: spec for _, _, spec in written.values()}
    assert specs.keys() == {each["spec"]["subPath"] for each in tracks[:3]}
    assert specs["a-b/c"]["deployKey"]["secretNamespace"] == "a-b"
    assert max(map(len, written)) <= 253


def test_an_output_that_is_a_dump_or_cannot_be_written_is_refused(tmp_path):
    folder = shutil.copytree(CAPTURES / "multi-namespace" / "before", tmp_path / "dumps")
    saved = (folder / "gt.json").read_bytes()
    assert "one of the dumps" in namespacecheck(*flags(folder), "--output", folder / "gt.json").expect(2).text
    assert (folder / "gt.json").read_bytes() == saved
    assert "Cannot write" in namespacecheck(*flags(folder), "--output", folder / "no" / "file").expect(2).text
