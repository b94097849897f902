"""Has the real helm fetch and render charts."""

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import msgspec

from faros_migrate.manifests import dialects
from faros_migrate.manifests.programs import ProgramFailed, find_program, run_program, staged
from faros_migrate.releases import charts, records
from faros_migrate.releases.installed import InstalledRelease
from faros_migrate.releases.records import hooks_of
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import Json
from namespacecheck.secrecy.redaction import without_credentials

_IN_A_RECORD = "in its manifest, "


class _Added(msgspec.Struct):
    repositories: list[Json] | None = None


class ChartRepository(NamedTuple):
    url: str
    """It may have a login."""
    plain_http: bool = False
    """Of an OCI registry."""
    declaration: Json | None = None
    """The object by which a tool knows it."""

    @staticmethod
    def at(url: str) -> "ChartRepository":
        parts = urlsplit(url)
        return ChartRepository(url, parts.scheme == "oci" and parts.hostname in ("localhost", "127.0.0.1"))

    @property
    def is_oci(self) -> bool:
        return self.url.startswith("oci://")

    @property
    def login(self) -> dict[str, str]:
        parts = urlsplit(self.url)
        if not parts.username:
            return {}
        return {"username": unquote(parts.username), "password": unquote(parts.password or "")}

    @property
    def name(self) -> str:
        """For an object that stands for it."""
        place = without_credentials(self.url).partition("://")[2]
        return re.sub(r"[^a-z0-9]+", "-", place.lower())[:55].strip("-")


def find_helm() -> str:
    return find_program("helm", purpose="fetch and render the chart")


def helm_flags(kubectl_flags: Sequence[str]) -> list[str]:
    """Spells the flags that choose a cluster as helm does."""
    return ["--kube-context" if word == "--context" else word for word in kubectl_flags]


@contextmanager
def readable(what: str = "what it gave") -> Iterator[None]:
    """For what a program has put out, or is to be given."""
    try:
        with records.reading("it is malformed"):
            yield
    except records.BadRecord as error:
        raise ProgramFailed(f"{what} cannot be read: {str(error).removeprefix(_IN_A_RECORD)}") from error


def added_repositories() -> Iterator[ChartRepository]:
    """Those of `helm repo add` that need no login, which a cluster would lack."""
    with suppress(ProgramFailed, OSError, dialects.Unreadable, msgspec.ValidationError):
        file = Path(run_program(find_helm(), "env", "HELM_REPOSITORY_CONFIG").decode().strip())
        for settings in msgspec.convert(dialects.documents(file.read_bytes()), list[_Added]):
            for each in settings.repositories or ():
                if not any(map(each.get, ("username", "certFile", "caFile"))) and each.get("url"):
                    yield ChartRepository(str(each["url"]))


def pull(repository: ChartRepository, name: str, version: str) -> dict[str, bytes]:
    """Helm takes the version for a range if no chart has it, so the caller must look at what came."""
    url = without_credentials(repository.url)
    with staged(_login_files(repository)) as private, staged({}) as folder:
        if repository.is_oci:
            words = [*["--plain-http"] * repository.plain_http, f"{url.rstrip('/')}/{name}"]
            words += [f"--registry-config={private / 'config.json'}"] * bool(repository.login)
        elif repository.login:
            words = [f"--repository-config={private / 'repositories.yaml'}", f"--repository-cache={private}"]
            run_program(find_helm(), "repo", "update", *words)
            words.append(f"chosen/{name}")
        else:
            # With no URL, the name is one of a repository that helm knows, or an archive's URL.
            words = [*[f"--repo={url}"] * bool(url), "--", name]
        run_program(find_helm(), "pull", f"--version={version}", f"--destination={folder}", *words)
        with readable():
            (archive,) = folder.iterdir()
            return charts.unpacked(archive.read_bytes())


def _login_files(repository: ChartRepository) -> dict[str, bytes]:
    """Every user of the machine can read a command line, so helm gets a login in its own files."""
    url, login = without_credentials(repository.url), repository.login
    registries = {urlsplit(url).netloc: {"auth": b64encode(":".join(login.values()).encode()).decode()}}
    return {
        "config.json": msgspec.json.encode({"auths": registries}),
        "repositories.yaml": to_yaml({"repositories": [{"name": "chosen", "url": url} | login]}).encode(),
    }


class Destination(NamedTuple):
    """A release that may not be installed yet."""

    name: str
    namespace: str
    storage_namespace: str
    is_upgradable: bool


@dataclass(frozen=True)
class Renderer:
    """Renders one chart for one release, with any values."""

    release: InstalledRelease | Destination
    chart: Path
    cluster_flags: Sequence[str]
    """As for kubectl."""
    kubernetes: str
    api_versions: Sequence[str]

    def dry_run(self, values: Json | None, *more: str) -> tuple[str, list[Json]]:
        """The manifest and the hooks, with the true revision and capabilities, and with `lookup` answered."""
        release = self.release
        verb = (
            ["upgrade", *["--reset-values"] * (values is not None)] if release.is_upgradable else ["install"]
        )
        flags = [*helm_flags(self.cluster_flags), "--dry-run=server", "--take-ownership", "--output=json"]
        reply = self._run(
            values,
            release.storage_namespace if release.is_upgradable else release.namespace,
            *verb,
            *flags,
            *more,
        )
        with readable():
            rendered = msgspec.json.decode(reply)
            hooks = [hook for each in rendered.get("hooks") or () for hook in hooks_of(each["manifest"])]
            return rendered.get("manifest") or "", hooks

    def template(self, values: Json | None, *more: str) -> list[Json]:
        """Without a cluster. Hooks are among the documents."""
        flags = [f"--kube-version={self.kubernetes}", *(f"--api-versions={v}" for v in self.api_versions)]
        reply = self._run(values, self.release.namespace, "template", *flags, *more)
        with readable():
            return hooks_of(reply.decode())

    def _run(self, values: Json | None, namespace: str, *words: str) -> bytes:
        rest = (
            f"--namespace={namespace}",
            *["--values=-"] * (values is not None),
            "--",
            self.release.name,
            str(self.chart),
        )
        return run_program(find_helm(), *words, *rest, stdin=to_yaml(values or {}).encode(), root=self.chart)
