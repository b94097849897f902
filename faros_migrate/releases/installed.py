"""A release as one record has it: the chart, the values and the manifest."""

import base64
import re
from dataclasses import dataclass

import msgspec

from faros_migrate.releases import charts
from faros_migrate.releases.protobuf import Message
from faros_migrate.releases.records import Record, Revision, hooks_of, objects_of, reading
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
        return self.revision.tool == "helm"

    @property
    def storage_namespace(self) -> str:
        """Where today's Helm keeps its records, or is going to."""
        return self.revision.record.namespace if self.is_upgradable else self.namespace


def read_release(revision: Revision, body: Json) -> InstalledRelease:
    """Raises BadRecord."""
    with reading():
        record = Record(revision, body)
        chart, lost, values = (_from_json if revision.tool == "helm" else _from_protobuf)(record)
        about = charts.about(chart)
        return InstalledRelease(
            revision,
            record.namespace,
            chart,
            charts.inside(about["name"]),
            str(about["version"]),
            lost,
            dict(values),
            objects_of(record.manifest),
            [hook for text in record.hooks for hook in hooks_of(text)],
        )


def _from_json(record: Record) -> tuple[dict[str, bytes], list[str], Json]:
    release = within_depth(msgspec.json.decode(record.stored))
    chart = release["chart"]
    files = {
        charts.inside(file["name"]): base64.b64decode(file.get("data") or "")
        for file in (*(chart.get("templates") or ()), *(chart.get("files") or ()))
    }
    files["Chart.yaml"] = to_yaml(chart["metadata"]).encode()
    files["values.yaml"] = to_yaml(chart.get("values") or {}).encode()
    if chart.get("schema"):
        files["values.schema.json"] = base64.b64decode(chart["schema"])
    subcharts = {dependency["name"] for dependency in chart["metadata"].get("dependencies") or ()}
    subcharts.update(re.findall(r"^# Source: [^/\n]+/charts/([^/\n]+)/", record.manifest, re.M))
    return files, sorted(subcharts), release.get("config") or {}


def _from_protobuf(record: Record) -> tuple[dict[str, bytes], list[str], Json]:
    """hapi.release.Release has the chart in field 3, and the values in 4."""
    release = Message(record.stored)
    return _chart_files(release[3]), [], charts.mapping_in(Message(release[4])[1])


def _chart_files(encoded: bytes) -> dict[str, bytes]:
    """hapi.chart.Chart: metadata 1, templates 2, subcharts 3, values 4, files 5."""
    chart = Message(encoded)
    metadata = Message(chart[1])
    about = {name: metadata[number].decode() for number, name in _METADATA.items() if metadata[number]}
    files = {charts.inside(file[1].decode()): file[2] for file in map(Message, chart.all[2] + chart.all[5])}
    files["Chart.yaml"] = to_yaml({"apiVersion": "v1"} | about).encode()
    files["values.yaml"] = Message(chart[4])[1]
    for subchart in map(_chart_files, chart.all[3]):
        folder = charts.inside(f"charts/{charts.about(subchart)['name']}")
        files |= {f"{folder}/{path}": content for path, content in subchart.items()}
    return files
