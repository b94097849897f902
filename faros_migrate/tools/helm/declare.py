"""Starts a release from a chart that holds plain manifests."""

import base64
import gzip
import json
import re
from collections.abc import Sequence

from faros_migrate.manifests.fields import without_secret_data
from faros_migrate.manifests.sources import GitSource
from faros_migrate.releases.metadata import KEEP
from faros_migrate.releases.program import helm_flags
from faros_migrate.tools.base import Applier
from faros_migrate.tools.declarations import Declarer
from faros_migrate.tools.helm.owner import PlainRelease
from faros_migrate.tools.helm.records import Helm
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy.known import is_secret
from namespacecheck.text import shell, some

_LARGEST_RECORD = 1_000_000
"""A Secret holds 1 MiB. The rest is room for the difference between our estimate and Helm's record."""

_KEPT_KINDS = {"Namespace", "CustomResourceDefinition", "PersistentVolume", "PersistentVolumeClaim"}
_KEPT_KINDS |= {"StatefulSet", "Secret"}
# The manifests are files and not templates, so that braces in them stay text.
_TEMPLATE = """\
{{- range $path, $_ := .Files.Glob "manifests/*.json" }}
---
{{ $.Files.Get $path }}
{{- end }}
"""
# Helm erases "<no value>", and its YAML parser refuses or folds the rest. Emoji must stay unescaped.
_NEEDS_ESCAPE = re.compile(r"[<\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class ChartOfManifests(Declarer):
    to, tool, applier, version, oldest_kubernetes = "helm", Helm, PlainRelease, "3.19", 31
    avoid = (
        "--atomic and --rollback-on-failure: a failed install then deletes what it adopted.",
        "--force and --force-replace, in any later upgrade too: they replace objects whole, and so "
        "empty each Secret.",
        "--take-ownership: it is not needed, and lets Helm take objects that are not on the list.",
        "--force-conflicts: Helm 4 conflicts again at each upgrade. Keep --server-side=false.",
        "helm uninstall, even after a failed install: it deletes what has no keep policy.",
    )

    def files(self, name: str, declaration: list[Json], manifests: list[Json]) -> dict[str, str]:
        return chart(name, manifests)

    def too_large(self, files: dict[str, str]) -> str:
        if (size := _record_size(files)) <= _LARGEST_RECORD:
            return ""
        return f"Helm's record of this release would take about {size:,} bytes. A Secret holds 1 MiB."

    def to_supply(self, namespace: str, name: str, source: GitSource, manifests: list[Json]) -> list[str]:
        secrets = [ObjectId.of(manifest).path for manifest in manifests if is_secret(manifest)]
        advice = (
            f"The values of Secret {some(secrets, 20)}. The chart has each without its data, and Helm leaves "
            "the data in the cluster as it is. Keep the values elsewhere: the chart cannot create them again."
        )
        return [advice] if secrets else []

    def start_commands(self, owner: Applier, folder: str, flags: Sequence[str]) -> dict[str, str]:
        """After a failed install, only an upgrade tries again without deleting anything."""
        namespace, _, name = owner.id.name.partition("/")
        verb = "upgrade" if owner.exists else "install"
        words = ["helm", verb, name, folder, "--namespace", namespace, *helm_flags(flags)]
        return {"Helm 3": shell(*words), "Helm 4": shell(*words, "--server-side=false")}


def chart(name: str, manifests: list[Json]) -> dict[str, str]:
    """The chart's files, by path."""
    about = {"apiVersion": "v2", "name": name, "version": "0.1.0", "description": "Handed over from Faros"}
    files = {"Chart.yaml": to_yaml(about), "templates/manifests.yaml": _TEMPLATE}
    for manifest in manifests:
        identity = ObjectId.of(manifest)
        words = filter(None, (identity.kind, identity.namespace, identity.name))
        stem = "manifests/" + re.sub(r"[^a-z0-9_.-]", "-", "_".join(words).lower())[:200]
        while f"{stem}.json" in files:
            stem += "_"
        text = json.dumps(_charted(manifest), indent=2, ensure_ascii=False)
        files[f"{stem}.json"] = _NEEDS_ESCAPE.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"
    return files


def _record_size(files: dict[str, str]) -> int:
    """A record holds each file in base64 and again rendered, all of it gzipped and in base64."""
    stored = [
        {"name": path, "data": base64.b64encode(text.encode()).decode()} for path, text in files.items()
    ]
    release = json.dumps([stored, "---\n".join(files.values())], ensure_ascii=False)
    return len(base64.b64encode(gzip.compress(release.encode())))


def _charted(manifest: Json) -> Json:
    metadata = manifest["metadata"]
    annotations = metadata.get("annotations") or {}
    # Helm adopts such a Secret, and leaves alone what a manifest does not name.
    manifest = without_secret_data(manifest)
    if manifest["kind"] in _KEPT_KINDS or _is_custom(manifest["apiVersion"]):
        annotations = annotations | KEEP
    return manifest | {"metadata": metadata | ({"annotations": annotations} if annotations else {})}


def _is_custom(api_version: str) -> bool:
    """A custom resource may stand for a database or a bucket, so it counts as stateful."""
    group = api_version.rpartition("/")[0]
    return "." in group and (not group.endswith(".k8s.io") or group == "snapshot.storage.k8s.io")
