"""A chart that holds plain manifests."""

import base64
import gzip
import json
import re

from faros_migrate.manifests.fields import without_secret_data
from faros_migrate.tools.helm import POLICY
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import Json, ObjectId

LARGEST_RECORD = 1_000_000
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


def record_size(files: dict[str, str]) -> int:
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
        annotations = annotations | {POLICY: "keep"}
    return manifest | {"metadata": metadata | ({"annotations": annotations} if annotations else {})}


def _is_custom(api_version: str) -> bool:
    """A custom resource may stand for a database or a bucket, so it counts as stateful."""
    group = api_version.rpartition("/")[0]
    return "." in group and (not group.endswith(".k8s.io") or group == "snapshot.storage.k8s.io")
