"""All that one record of Helm or Tiller says: the chart, the values and the manifest."""

import base64
import re
from collections import defaultdict
from dataclasses import dataclass

import msgspec

from faros_migrate.tools import charts, manifests, stored_release, tiller
from faros_migrate.tools.releases import Revision
from namespacecheck.formats.nesting import within_depth
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import Json

_METADATA = {1: "name", 2: "home", 4: "version", 5: "description", 9: "icon", 13: "appVersion"}
"""By field number in hapi.chart.Metadata."""


@dataclass(frozen=True)
class InstalledRelease:
    revision: Revision
    namespace: str
    chart: dict[str, bytes]
    chart_name: str
    chart_version: str
    lost_subcharts: list[str]
    """Those that the release uses and `chart` lacks."""
    values: Json
    """The user's."""
    objects: list[Json]
    hooks: list[Json]

    @property
    def name(self) -> str:
        return self.revision.name.partition("/")[2]

    @property
    def is_upgradable(self) -> bool:
        """Whether today's Helm reads its records."""
        return self.revision.tool != tiller.Tiller.tool

    @property
    def storage_namespace(self) -> str:
        """Where today's Helm keeps its records, or is going to."""
        return self.revision.record.namespace if self.is_upgradable else self.namespace


def read_release(revision: Revision, record: Json) -> InstalledRelease:
    """Raises BadRecord."""
    with stored_release.reading():
        read = _from_protobuf if revision.tool == tiller.Tiller.tool else _from_json
        namespace, chart, lost, values, manifest, hooks = read(stored_release.unpack(record))
        about = charts.about(chart)
        return InstalledRelease(
            revision,
            namespace or revision.record.namespace,
            chart,
            charts.inside(about["name"]),
            str(about["version"]),
            lost,
            dict(values),
            objects_of(manifest),
            [hook for text in hooks for hook in hooks_of(text)],
        )


def objects_of(manifest: str) -> list[Json]:
    return [obj for document in stored_release.documents(manifest) for obj in manifests.objects_in(document)]


def hooks_of(manifest: str) -> list[Json]:
    """One with only a generateName goes by that."""
    return [
        hook | {"metadata": {"name": hook["metadata"].get("generateName", "")} | hook["metadata"]}
        for hook in stored_release.documents(manifest)
    ]


_Parts = tuple[str, dict[str, bytes], list[str], Json, str, list[str]]


def _from_json(stored: bytes) -> _Parts:
    release = within_depth(msgspec.json.decode(stored))
    chart, manifest = release["chart"], release.get("manifest") or ""
    files = {
        charts.inside(file["name"]): base64.b64decode(file.get("data") or "")
        for file in (*(chart.get("templates") or ()), *(chart.get("files") or ()))
    }
    files["Chart.yaml"] = to_yaml(chart["metadata"]).encode()
    files["values.yaml"] = to_yaml(chart.get("values") or {}).encode()
    if chart.get("schema"):
        files["values.schema.json"] = base64.b64decode(chart["schema"])
    subcharts = {dependency["name"] for dependency in chart["metadata"].get("dependencies") or ()}
    subcharts.update(re.findall(r"^# Source: [^/\n]+/charts/([^/\n]+)/", manifest, re.M))
    hooks = [hook["manifest"] for hook in release.get("hooks") or ()]
    return release.get("namespace"), files, sorted(subcharts), release.get("config") or {}, manifest, hooks


def _from_protobuf(stored: bytes) -> _Parts:
    """hapi.release.Release has the chart in field 3, and the values in 4."""
    release, contents = _fields(stored), tiller.Tiller.decode(stored)
    values = charts.mapping_in(_first(_fields(_first(release, 4)), 1))
    chart = _chart_files(_first(release, 3))
    return contents.namespace, chart, [], values, contents.manifest, list(contents.hooks)


def _chart_files(message: bytes) -> dict[str, bytes]:
    """hapi.chart.Chart: metadata 1, templates 2, subcharts 3, values 4, files 5."""
    chart = _fields(message)
    metadata = _fields(_first(chart, 1))
    about = {
        name: _first(metadata, number).decode() for number, name in _METADATA.items() if metadata[number]
    }
    files = {
        charts.inside(_first(file, 1).decode()): _first(file, 2) for file in map(_fields, chart[2] + chart[5])
    }
    files["Chart.yaml"] = to_yaml({"apiVersion": "v1"} | about).encode()
    files["values.yaml"] = _first(_fields(_first(chart, 4)), 1)
    for subchart in map(_chart_files, chart[3]):
        folder = charts.inside(f"charts/{charts.about(subchart)['name']}")
        files |= {f"{folder}/{path}": content for path, content in subchart.items()}
    return files


def _fields(message: bytes) -> dict[int, list[bytes]]:
    fields = defaultdict(list)
    for number, content in tiller.byte_fields(message):
        fields[number].append(content)
    return fields


def _first(fields: dict[int, list[bytes]], number: int) -> bytes:
    return next(iter(fields[number]), b"")
