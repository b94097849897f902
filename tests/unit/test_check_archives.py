import gzip
import os
import random
import tarfile
import zipfile

import pytest

from namespacecheck.analysis.rules import check
from namespacecheck.dumps import files, read_dumps
from namespacecheck.errors import CannotTell
from tests.running.commands import namespacecheck
from tests.unit.check_archives import folder, tar, zipped
from tests.unit.check_objects import as_list, make

OWNER = make("ConfigMap", "a/owner")
FILES = {
    "./dumps/child.json": as_list(make("ConfigMap", "b/child", OWNER)),
    "dumps/._child.json": b"\x00\x05\x16\x07\xff",
    "dumps/noise.bin": random.Random(0).randbytes(200_000),
    "dumps/owner.yaml": OWNER,
}
PACKED = {
    "tar": tar(FILES, ""),
    "tar.gz": tar(FILES),
    "tar.bz2": tar(FILES, "bz2"),
    "tar.xz": tar(FILES, "xz"),
    "zip": zipped(FILES),
    "a tar.gz in a zip": zipped({"inner.tgz": tar(FILES)}),
    "a zip in a tar.gz": tar({"inner.zip": zipped(FILES)}),
}


def rules(snapshot):
    return [finding.rule for finding in check(snapshot)]


@pytest.mark.parametrize("form", PACKED)
def test_an_archive_is_read_under_any_name_and_from_a_folder(form, tmp_path):
    for source in (folder(tmp_path, {"packed": PACKED[form]}), tmp_path / "packed"):
        snapshot = read_dumps(source)
        assert (rules(snapshot), snapshot.gaps) == (["cross-namespace"], [])
        assert [os.path.basename(each.file) for each in snapshot.skipped] == ["noise.bin"]


@pytest.mark.parametrize("form", ["tar.gz", "zip"])
def test_an_archive_is_read_from_a_pipe(form):
    report = namespacecheck("-", "-o", "json", stdin=PACKED[form]).expect(1).json
    assert report["skipped"][0]["file"] == "standard input/dumps/noise.bin"


def test_nothing_is_written_and_no_link_is_followed_whatever_the_names_in_an_archive(tmp_path):
    link = tarfile.TarInfo("link.json")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "outside.json")
    packed = tar({"../up.json": OWNER, f"{tmp_path}/absolute.json": OWNER, "link": link, "caf\udce9": ""})
    folder(tmp_path, {"outside.json": make("Pod", "a/outside"), "work/a.tgz": packed})
    before = set(tmp_path.rglob("*"))
    result = namespacecheck("a.tgz", "-o", "json", cwd=tmp_path / "work", env={"TMPDIR": str(tmp_path)})
    assert (result.expect(0).json["scope"]["objects"], len(result.json["skipped"])) == (1, 2)
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("form", ["tar", "tar.gz", "tar.xz", "zip"])
def test_an_archive_that_is_cut_anywhere_is_never_taken_for_whole(form, tmp_path):
    data = PACKED[form].rstrip(b"\0") if form == "tar" else PACKED[form]
    for length in [*range(512, 4096, 256), *range(4096, len(data), 20_480), len(data) - 1]:
        try:
            snapshot = read_dumps(folder(tmp_path, {"cut": data[:length]}) / "cut")
        except CannotTell:
            continue
        assert snapshot.gaps
        assert "missing-owner" not in rules(snapshot)


def test_a_damaged_header_in_a_tar_file_is_not_taken_for_its_end(tmp_path):
    damaged = PACKED["tar"].replace(b"dumps/owner.yaml", b"dumps/OWNER.yaml")
    snapshot = read_dumps(folder(tmp_path, {"a.tar": damaged}) / "a.tar")
    assert (rules(snapshot), len(snapshot.gaps)) == (["unverified-owner"], 1)


def nested(times):
    return gzip.compress(nested(times - 1)) if times else b"{}"


@pytest.mark.parametrize(
    ("limit", "content", "cause"),
    [
        ("MAX_PACKED_FILE", lambda: gzip.compress(b" " * 2**21), "larger than the limit of 1 MiB"),
        ("MAX_PACKED_FILE", lambda: tar({"a.json": b" " * 2**21}), "larger than the limit of 1 MiB"),
        ("MAX_PACKED_FILE", lambda: zipped({"a.json": b" " * 2**21}), "larger than the limit of 1 MiB"),
        ("MAX_UNPACKED", lambda: tar({"logs/a.log": b" " * 2**21}), "unpacks to more than the limit"),
        ("MAX_BYTES", lambda: tar({f"{n}.json": b" " * 2**19 for n in range(3)}), "together larger"),
        (None, lambda: tar({"a" * 2**25: b""}), "header larger than the limit"),
        (None, lambda: tar({"a" * 5000: b""}), "name longer than the limit"),
        (None, lambda: nested(7), "packed more than 6 times"),
        (None, lambda: zipped({"a.json": OWNER}, zipfile.ZIP_BZIP2), "method other than deflate"),
        (None, lambda: b"\x28\xb5\x2f\xfd", "packed with zstd"),
    ],
)
def test_what_is_past_a_limit_or_cannot_be_unpacked_is_a_gap(limit, content, cause, tmp_path, monkeypatch):
    if limit:
        monkeypatch.setattr(files, limit, 2**20)
    snapshot = read_dumps(folder(tmp_path, {"good.json": OWNER, "packed.json.gz": content()}))
    assert [cause in gap.reason for gap in snapshot.gaps] == [True]


def test_an_archive_with_too_many_entries_is_a_gap(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_ENTRIES", 2)
    [gap] = read_dumps(folder(tmp_path, {"a.tgz": PACKED["tar.gz"]})).gaps
    assert "more entries than the limit of 2" in gap.reason


def test_a_chart_a_pipe_and_a_dead_link_beside_the_dumps_are_skipped(tmp_path):
    chart = {"web/templates/a.yaml": "apiVersion: v1\n{{- end }}\nkind: [", "web/values.yaml": ""}
    folder(tmp_path, {"good.json": OWNER, "web-1.0.tgz": tar(chart)})
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "current.log").symlink_to("absent")
    snapshot = read_dumps(tmp_path)
    assert (snapshot.gaps, len(snapshot.skipped)) == ([], 4)
