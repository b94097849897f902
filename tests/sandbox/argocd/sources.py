"""Imitates Argo CD's repo server, which answers from its caches for as long as it may."""

import json
import re
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from .. import binaries
from ..flux.controller import Failed
from ..flux.programs import documents, run
from ..flux.sources import write_files
from .objects import instance_of

_COMMIT = re.compile("[0-9a-f]{40}")


class Unreadable(Exception):
    def __init__(self, message, code="Unknown"):
        super().__init__(f"rpc error: code = {code} desc = {message}")


class Sources:
    """`repository_at(url)` is the Repository behind a git URL."""

    def __init__(self, plane, repository_at, live):
        self._plane, self._repository_at, self._live = plane, repository_at, live
        self._references, self._fetched, self._rendered = {}, {}, {}

    def render(self, app, source, revision, ask_git=False, hard=False):
        """The revision that was resolved, the type of source, and its objects.

        Without `ask_git` a branch is where it was when any Application last asked that URL.
        """
        revision = revision or source.get("targetRevision") or "HEAD"
        if "chart" not in source:
            revision = self._resolve(source["repoURL"], revision, ask_git)
        key = json.dumps([instance_of(app), app["spec"]["destination"], source, revision], sort_keys=True)
        if hard or key not in self._rendered:
            try:
                self._rendered[key] = self._generate(app, source, revision)
            except Failed as failure:
                raise Unreadable(failure) from failure
        return revision, *self._rendered[key]

    def _resolve(self, url, revision, ask_git):
        if _COMMIT.fullmatch(revision):
            return revision
        if ask_git or url not in self._references:
            repository = self._repository_at(url)
            if repository.unreachable:
                raise Unreadable("failed to list refs: repository not found")
            lines = repository.git("show-ref", "--head").decode().splitlines()
            self._references[url] = {name: commit for commit, name in map(str.split, lines)}
        for name in (revision, f"refs/heads/{revision}", f"refs/tags/{revision}"):
            if name in self._references[url]:
                return self._references[url][name]
        raise Unreadable(f"unable to resolve '{revision}' to a commit SHA")

    def _generate(self, app, source, revision):
        with tempfile.TemporaryDirectory(dir=self._plane.directory) as home:
            root = Path(home, "source")
            if "chart" in source:
                _pull(source, revision, root)
            else:
                write_files(root, self._files_at(source["repoURL"], revision))
            folder = root / (source.get("chart") or source["path"])
            if not folder.is_dir():
                raise Unreadable(f"{source['path']}: app path does not exist")
            if (folder / "Chart.yaml").exists():
                kind, objects = "Helm", documents(self._template(app, source, folder, Path(home)))
            elif any((folder / name).exists() for name in ("kustomization.yaml", "kustomization.yml")):
                built = run(self._plane.bin / "kubectl", "kustomize", folder, home=home, reason="Build")
                kind, objects = "Kustomize", documents(built)
            else:
                files = folder.glob("**/*" if source.get("directory", {}).get("recurse") else "*")
                files = [file for file in sorted(files) if file.suffix in (".yaml", ".yml", ".json")]
                kind, objects = "Directory", [obj for file in files for obj in _read(file)]
        return kind, [item for obj in objects for item in obj.get("items", [obj])]

    def _files_at(self, url, commit):
        repository = self._repository_at(url)
        if commit not in self._fetched.get(url, ()):
            if repository.unreachable:
                raise Unreadable("Failed to fetch default: repository not found", "Internal")
            self._fetched[url] = repository.git("rev-list", "--all").decode().split()
        if (files := repository.files_at(commit)) is None:
            raise Unreadable(f"Failed to checkout revision {commit}", "Internal")
        return files

    def _template(self, app, source, chart, home):
        options, inline = source.get("helm", {}), home / "values.yaml"
        inline.write_text(
            json.dumps(options["valuesObject"]) if "valuesObject" in options else options.get("values", "")
        )
        words = [options.get("releaseName") or app["metadata"]["name"], chart]
        words += [f"--namespace={app['spec']['destination'].get('namespace', '')}"]
        words += [
            f"--kube-version={self._plane.version}",
            f"--api-versions={','.join(self._live.api_versions)}",
        ]
        words += [f"--values={chart / file}" for file in options.get("valueFiles", [])]
        words += [f"--values={inline}"]
        words += [f"--set={each['name']}={each['value']}" for each in options.get("parameters", [])]
        words += [] if options.get("skipCrds") else ["--include-crds"]
        return run(binaries.helm(4), "template", *words, home=home, reason="Template")


def _pull(source, version, root):
    url = source["repoURL"]
    if urlsplit(url).hostname != "127.0.0.1":
        raise Unreadable(f"the sandbox reaches only 127.0.0.1, and not {url}")
    words = source["chart"], f"--repo={url}", f"--version={version}", "--untar", f"--untardir={root}"
    run(binaries.helm(4), "pull", *words, home=root.parent, reason="Pull")


def _read(file):
    """A broken YAML file is passed over in silence, unless it starts well or looks like a manifest."""
    text, objects = file.read_text(), []
    try:
        for part in re.split(r"^---.*$", text, flags=re.MULTILINE):
            for obj in documents(part):
                if not isinstance(obj, dict) or "kind" not in obj:
                    raise ValueError("Object 'Kind' is missing")
                objects.append(obj)
    except (yaml.YAMLError, ValueError) as error:
        if (
            objects
            or file.suffix == ".json"
            or all(key in text for key in ("apiVersion:", "kind:", "metadata:"))
        ):
            message = f'Failed to unmarshal "{file.name}": failed to unmarshal manifest: {error}'
            raise Unreadable(message, "FailedPrecondition") from error
    return objects
