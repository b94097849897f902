"""Stands in for source-controller, for the real controllers too. Every git URL is the local repository."""

import gzip
import hashlib
import io
import subprocess
import tarfile
import tempfile
import threading
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import yaml

from .. import binaries
from ..manifests import manifest
from .controller import API_VERSIONS, Controller, Failed, artifact_of, fetch, now, set_condition, source_of
from .programs import documents, run

_IGNORED_BY_DEFAULT = (
    *(".gitignore", ".gitmodules", ".gitattributes", ".github/", ".circleci/", ".travis.yml"),
    *(".gitlab-ci.yml", ".drone.yml", "cloudbuild.yaml", ".goreleaser.yml", ".sops.yaml", ".flux.yaml"),
)


def packed(files, prefix=""):
    """The same files always give the same bytes."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for path, content in sorted(files.items()):
            entry = tarfile.TarInfo(prefix + path)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return gzip.compress(buffer.getvalue(), mtime=0)


def unpacked(archive):
    with tarfile.open(archive) as tar:
        return {entry.name: tar.extractfile(entry).read() for entry in tar if entry.isfile()}


def write_files(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)


def chart_metadata(archive):
    files = unpacked(archive)
    return documents(next(files[path] for path in files if path.partition("/")[2] == "Chart.yaml"))[0]


class Storage(ThreadingHTTPServer):
    """Serves artifacts on loopback, and under /charts a Helm repository."""

    def __init__(self, directory):
        super().__init__(("127.0.0.1", 0), partial(_QuietHandler, directory=directory))
        self.directory = directory
        self.url = f"http://127.0.0.1:{self.server_port}"
        (directory / "charts").mkdir(parents=True)
        self._write_index()

    def start(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True, name="artifacts").start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def store(self, content, revision):
        digest = hashlib.sha256(content).hexdigest()
        path = f"{digest}.tar.gz"
        if not (self.directory / path).exists():
            (self.directory / path).write_bytes(content)
        location = {"url": f"{self.url}/{path}", "path": path}
        return location | {"digest": f"sha256:{digest}", "revision": revision, "lastUpdateTime": now()}

    def archive_of(self, source):
        return self.directory / artifact_of(source)["path"]

    def publish(self, folder):
        files = {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}
        chart = documents(files["Chart.yaml"])[0]
        archive = self.directory / "charts" / f"{chart['name']}-{chart['version']}.tgz"
        archive.write_bytes(packed(files, f"{chart['name']}/"))
        self._write_index()

    def _write_index(self):
        entries = {}
        for archive in (self.directory / "charts").glob("*.tgz"):
            chart, digest = chart_metadata(archive), hashlib.sha256(archive.read_bytes()).hexdigest()
            entries.setdefault(chart["name"], []).append(chart | {"urls": [archive.name], "digest": digest})
        index = yaml.safe_dump({"apiVersion": "v1", "entries": entries})
        (self.directory / "charts" / "index.yaml").write_text(index)


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class _Source(Controller):
    manager = "source-controller"

    def __init__(self, api, crashes, storage, repository):
        super().__init__(api, crashes)
        self.storage = storage
        self.repository = repository

    def reconcile(self, obj):
        obj["status"]["observedGeneration"] = obj["metadata"]["generation"]
        artifact = self.artifact(obj)
        if any(artifact[key] != artifact_of(obj).get(key) for key in ("revision", "digest")):
            obj["status"]["artifact"] = artifact
        message = f"stored artifact for revision '{artifact['revision']}'"
        set_condition(obj, "Ready", True, "Succeeded", message)


class GitRepositories(_Source):
    kind = "GitRepository"

    def artifact(self, obj):
        wanted = obj["spec"].get("ref", {})
        name = wanted.get("name") or wanted.get("tag") or wanted.get("branch") or "master"
        commit = None
        with suppress(subprocess.CalledProcessError):
            reference = f"{wanted.get('commit') or name}^{{commit}}"
            commit = self.repository.git("rev-parse", "--verify", reference).decode().strip()
        if not commit or self.repository.unreachable:
            raise Failed("GitOperationFailed", f"failed to checkout and determine revision: {name}")
        ignored = self._ignored(obj["spec"].get("ignore"))
        files = {path: text for path, text in self.repository.files_at(commit).items() if path not in ignored}
        named = "commit" not in wanted or "branch" in wanted
        return self.storage.store(packed(files), f"{name}@sha1:{commit}" if named else f"sha1:{commit}")

    def _ignored(self, ignore):
        patterns = _IGNORED_BY_DEFAULT if ignore is None else filter(None, ignore.splitlines())
        options = ["--exclude-per-directory=.sourceignore", *(f"--exclude={line}" for line in patterns)]
        return self.repository.git("ls-files", "-z", "--cached", "--ignored", *options).decode().split("\0")


class HelmRepositories(_Source):
    """Only so that a Kustomization's wait ends. A chart is pulled straight from the URL."""

    kind = "HelmRepository"

    def reconcile(self, obj):
        obj["status"]["observedGeneration"] = obj["metadata"]["generation"]
        set_condition(obj, "Ready", True, "Succeeded", "stored artifact")


class ArtifactGenerators(_Source):
    """Stands in for source-watcher, for generators with one source that copy whole folders by `/**`."""

    kind, source_kinds, manager = "ArtifactGenerator", ("GitRepository",), "source-watcher"

    def reconcile(self, obj):
        source = fetch(self.api, *source_of(obj))
        if not artifact_of(source):
            raise Failed("SourceFetchFailed", "get sources failed")
        files = unpacked(self.storage.archive_of(source))
        for wanted in obj["spec"]["artifacts"]:
            copied = {}
            for copy in wanted["copy"]:
                start, to = copy["from"].partition("/")[2].removesuffix("**"), copy["to"].partition("/")[2]
                copied |= {
                    to + p.removeprefix(start): text for p, text in files.items() if p.startswith(start)
                }
            self._publish(obj["metadata"]["namespace"], wanted["name"], packed(copied))
        set_condition(obj, "Ready", True, "Succeeded", "reconciliation succeeded")

    def _publish(self, namespace, name, content):
        kind = "ExternalArtifact"
        self.api.ensure(manifest(API_VERSIONS[kind], kind, namespace, name, spec={}))
        external = fetch(self.api, kind, namespace, name)
        artifact = self.storage.store(content, f"latest@sha256:{hashlib.sha256(content).hexdigest()}")
        if artifact_of(external).get("digest") != artifact["digest"]:
            external["status"] = {"artifact": artifact}
            set_condition(external, "Ready", True, "Succeeded", "Artifact is ready")
            self.write_status(external)


class HelmCharts(_Source):
    kind, source_kinds = "HelmChart", ("GitRepository",)

    def artifact(self, obj):
        kind, namespace, name = source_of(obj)
        if not (source := fetch(self.api, kind, namespace, name)):
            raise Failed("SourceUnavailable", f"failed to get source: {kind} {namespace}/{name} not found")
        if kind == "HelmRepository":
            artifact = self._pulled(obj["spec"], source["spec"]["url"])
        else:
            artifact = self._packaged(obj["spec"], source)
        # A chart that changes under the same version is not built again.
        built = obj["metadata"]["uid"], obj["metadata"]["generation"], artifact["revision"]
        return self._built.setdefault(built, artifact)

    def start(self):
        self._built = {}
        super().start()

    def _pulled(self, spec, url):
        if urlsplit(url).hostname != "127.0.0.1":
            raise Failed("ChartPullError", f"the sandbox reaches only 127.0.0.1, and not {url}")
        if url.startswith("oci:"):
            chart = [f"{url.rstrip('/')}/{spec['chart']}", "--plain-http"]
        else:
            chart = [spec["chart"], f"--repo={url}"]
        with tempfile.TemporaryDirectory(dir=self.storage.directory.parent) as folder:
            options = [f"--version={spec.get('version', '*')}", f"--destination={folder}"]
            run(binaries.helm(4), "pull", *chart, *options, home=folder, reason="ChartPullError")
            (archive,) = Path(folder).glob("*.tgz")
            return self.storage.store(archive.read_bytes(), str(chart_metadata(archive)["version"]))

    def _packaged(self, spec, source):
        if not artifact_of(source):
            raise Failed("NoSourceArtifact", f"no artifact available for {source['kind']} source")
        root = PurePosixPath(spec["chart"])
        files = {
            str(PurePosixPath(path).relative_to(root)): content
            for path, content in unpacked(self.storage.archive_of(source)).items()
            if PurePosixPath(path).is_relative_to(root)
        }
        if "Chart.yaml" not in files:
            raise Failed("InvalidChartReference", f"invalid chart reference: no chart at {root}")
        chart = documents(files["Chart.yaml"])[0]
        if spec.get("reconcileStrategy") == "Revision":
            commit = artifact_of(source)["revision"].rpartition(":")[2]
            chart["version"] = f"{chart['version'].partition('+')[0]}+{commit[:12]}"
            files["Chart.yaml"] = yaml.safe_dump(chart).encode()
        return self.storage.store(packed(files, f"{chart['name']}/"), str(chart["version"]))


SOURCES = (GitRepositories, HelmRepositories, HelmCharts, ArtifactGenerators)
