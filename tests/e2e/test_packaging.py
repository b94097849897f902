"""The project as users install it."""

import email
import itertools
import subprocess
import sys
import zipfile

import pytest

from namespacecheck.version import __version__
from tests.running import commands
from tests.running.commands import ROOT
from tests.sandbox import binaries, scenarios
from tests.sandbox.repository import Repository
from tests.situations.rehearsals import surroundings, words

INSTALLS = list(itertools.product(("wheel", "git"), ("3.11", "3.13")))


def call(*words, cwd=None):
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip(*words):
    return call(sys.executable, "-m", "pip", "--disable-pip-version-check", *words)


def python(version):
    if sys.version.startswith(f"{version}."):
        return sys.executable
    return binaries.python(version)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    (built,) = folder.iterdir()
    return built


@pytest.fixture
def git(tmp_path):
    """A repository of the files as they are now, committed or not."""
    copy = Repository(tmp_path / "repository")
    copy.git("--work-tree", ROOT, "add", "--all")
    copy.git("commit", "--quiet", "-m", "Copy the working tree")
    return f"git+{copy.path.as_uri()}"


def test_the_wheel_has_each_file_of_both_packages_and_its_metadata(wheel):
    info = f"faros_migrate-{__version__}.dist-info"
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if not name.startswith(info)}
        metadata = email.message_from_bytes(archive.read(f"{info}/METADATA"))
        licence = archive.read(f"{info}/licenses/LICENSE")
    assert names == {
        str(file.relative_to(ROOT))
        for package in ("namespacecheck", "faros_migrate")
        for file in (ROOT / package).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    assert names >= {
        "namespacecheck/py.typed",
        "namespacecheck/schema.json",
        "faros_migrate/py.typed",
        "faros_migrate/faros/clustergittrack.yaml",
        "namespacecheck/pages/templates/page.html",
    }
    assert licence == (ROOT / "LICENSE").read_bytes()
    assert (metadata["License-Expression"], metadata["Requires-Python"]) == ("MIT", ">=3.11")
    assert all(metadata[field] for field in ("Summary", "Author", "Keywords", "Description-Content-Type"))
    assert "Typing :: Typed" in metadata.get_all("Classifier")


@pytest.mark.parametrize(("source", "version"), INSTALLS)
def test_a_new_environment_migrates_a_cluster_and_writes_the_report(source, version, request, tmp_path):
    scripts = tmp_path / "environment" / "bin"
    call(python(version), "-m", "venv", "--without-pip", scripts.parent)
    options = ("--no-compile", "--constraint", ROOT / "constraints.txt")
    pip("--python", scripts / "python", "install", *options, request.getfixturevalue(source))
    where = call(
        scripts / "python", "-c", "import faros_migrate; print(faros_migrate.__file__)", cwd=tmp_path
    )
    assert where.startswith(f"{scripts.parent}/lib/python{version}/")

    cluster = scenarios.build(request.getfixturevalue("cluster"), "single-namespace")
    before = cluster.uids()

    def run(program, *args):
        return commands.run(scripts / program, *args, "--kubeconfig", cluster.kubeconfig, cwd=tmp_path)

    plan = run("kubectl-faros_migrate", "plan", "--out", "plan.json", "-o", "html").expect(0).out
    assert "<h1>Ready to apply: single-namespace migration" in plan
    assert "Owner afterwards</text>" in plan
    report = run("faros-migrate", "apply", "plan.json", "--yes", "-o", "html").expect(0).out
    assert "<h1>Verified: 7 checks passed" in report
    assert run("namespacecheck", "--jq", ".findings | length").expect(0).out == "0\n"
    assert cluster.uids() == before
    if source == "wheel":
        deletion = words(
            cluster.plane, "-o", "json", "--", "kubectl", "delete", "deploy", "web", "-n", "shop"
        )
        env = surroundings(tmp_path) | {"PATH": "/usr/bin:/bin"}
        rehearsed = commands.run(scripts / "faros-migrate", *deletion, cwd=tmp_path, env=env).expect(1).json
        assert [each["object"]["kind"] for each in rehearsed["deleted"]] == [
            "Deployment",
            "ReplicaSet",
            "Pod",
        ]
        assert cluster.uids() == before
