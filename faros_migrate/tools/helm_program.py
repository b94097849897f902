"""Has the real helm fetch and render charts."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import msgspec

from faros_migrate.tools import charts, stored_release
from faros_migrate.tools.installed_release import InstalledRelease, hooks_of
from faros_migrate.tools.programs import ProgramFailed, find_program, run_program, staged
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import Json
from namespacecheck.secrecy.redaction import without_credentials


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


@contextmanager
def readable() -> Iterator[None]:
    """For what a program has put out."""
    try:
        with stored_release.reading():
            yield
    except stored_release.BadRecord as error:
        cause = str(error).replace("does not hold a release", "is malformed")
        raise ProgramFailed(f"what it gave cannot be read: {cause}") from error


def pull(repository: ChartRepository, name: str, version: str) -> dict[str, bytes]:
    """Helm takes the version for a range if no chart has it, so the caller must look at what came."""
    url, words = without_credentials(repository.url), [f"--{k}={v}" for k, v in repository.login.items()]
    if repository.is_oci:
        words += [*(["--plain-http"] * repository.plain_http), f"{url.rstrip('/')}/{name}"]
    else:
        words += [f"--repo={url}", "--", name]
    with staged({}) as folder:
        run_program(find_helm(), "pull", f"--version={version}", f"--destination={folder}", *words)
        with readable():
            (archive,) = folder.iterdir()
            return charts.unpacked(archive.read_bytes())


@dataclass(frozen=True)
class Renderer:
    """Renders one chart for one release, with any values."""

    release: InstalledRelease
    chart: Path
    cluster_flags: Sequence[str]
    """As for kubectl."""
    kubernetes: str
    api_versions: Sequence[str]

    def dry_run(self, values: Json) -> tuple[str, list[Json]]:
        """The manifest and the hooks, with the true revision and capabilities, and with `lookup` answered."""
        release = self.release
        verb = ["upgrade", "--reset-values"] if release.is_upgradable else ["install"]
        flags = ["--kube-context" if word == "--context" else word for word in self.cluster_flags]
        flags += ["--dry-run=server", "--take-ownership", "--output=json"]
        reply = self._run(values, release.storage_namespace, *verb, *flags)
        with readable():
            rendered = msgspec.json.decode(reply)
            hooks = [hook for each in rendered.get("hooks") or () for hook in hooks_of(each["manifest"])]
            return rendered.get("manifest") or "", hooks

    def template(self, values: Json) -> list[Json]:
        """Without a cluster. Hooks and the crds folder are among the documents."""
        flags = [f"--kube-version={self.kubernetes}", *(f"--api-versions={v}" for v in self.api_versions)]
        reply = self._run(values, self.release.namespace, "template", "--include-crds", *flags)
        with readable():
            return hooks_of(reply.decode())

    def _run(self, values: Json, namespace: str, *words: str) -> bytes:
        rest = f"--namespace={namespace}", "--values=-", "--", self.release.name, str(self.chart)
        return run_program(find_helm(), *words, *rest, stdin=to_yaml(values).encode())
