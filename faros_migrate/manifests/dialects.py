"""Reads manifests with the types that Go's YAML parsers give them."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec

from namespacecheck.formats import splitting, yaml_scalars
from namespacecheck.formats.errors import BadDump
from namespacecheck.formats.nesting import TOO_DEEP, within_depth
from namespacecheck.formats.reading_rules import AliasBudget as AliasBudget
from namespacecheck.formats.reading_rules import Rules
from namespacecheck.objects import Json

_TIMESTAMP = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)"
    r"(?:(?P<t>[Tt])?(?(t)| +)(\d\d?):(\d\d?):(\d\d?)(\.\d+)?(?(t)(Z|[-+]\d\d:\d\d)))?"
)
# Go writes 1.0 out again as 1, which the API server then takes for an integer.
_decode_json = msgspec.json.Decoder(float_hook=yaml_scalars.resolve).decode


class Unreadable(Exception):
    """Its text completes "FILE: ...", and quotes no value, which may be a Secret's."""


class _Date(str):
    """An unquoted date or time, as Kustomize writes it out again. `typed` is what the file has."""

    typed: str


def _as_date(text: str) -> str:
    if not (match := _TIMESTAMP.fullmatch(text)):
        return text
    year, month, day, _, hour, minute, second, fraction, zone = match.groups("")
    try:
        moment = datetime(int(year), int(month), int(day), int(hour or 0), int(minute or 0), int(second or 0))
    except ValueError:
        return text
    date = _Date(
        moment.isoformat() + fraction.rstrip("0").rstrip(".") + (zone if zone.strip("+-0:") else "Z")
    )
    date.typed = text
    return date


@dataclass(frozen=True)
class Dialect:
    """How one program reads a file of manifests."""

    program: str
    rules: Rules
    one_value_in_json_file: bool = False
    takes_generate_name: bool = False
    sees: Callable[[Mapping[str, bytes]], list[str]] = list
    """Returns the files of a folder that reach it."""

    @property
    def is_kustomize(self) -> bool:
        return self.program == "Kustomize"


KUBECTL = Dialect("kubectl", Rules("wins", json="at the start"))
"""Also for what Helm has rendered, since it hands that to kubectl's reader."""
FAROS = Dialect("Faros", Rules("is refused", json="as YAML"), one_value_in_json_file=True)
KUSTOMIZE = Dialect("Kustomize", Rules("is refused", yaml_1_1=False, unquoted_text=_as_date, json="as YAML"))


def documents(
    content: bytes | str, dialect: Dialect = KUBECTL, name: str = "", budget: AliasBudget | None = None
) -> list[Any]:
    """The documents that are not empty. `name` is that of the file."""
    try:
        text = content if isinstance(content, str) else content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Unreadable("it is not UTF-8 text") from error
    if dialect.one_value_in_json_file and name.endswith(".json"):
        fault = f"it is not one JSON value, which is all that {dialect.program} reads from a .json file"
        return [_from_json(text, fault)]
    try:
        found = list(splitting.split(text, dialect.rules, budget))
    except BadDump as error:
        as_yaml = dialect.rules.json == "as YAML" and splitting.JSON_START.match(text.lstrip())
        why = f" ({dialect.program} reads this JSON as YAML)" if as_yaml else ""
        raise Unreadable(f"{error}{why}") from error
    loaded = (
        _from_json(each, splitting.NOT_JSON_DATA) if isinstance(each, msgspec.Raw) else each for each in found
    )
    return [document if dialect.rules.yaml_1_1 else _kustomized(document) for document in loaded if document]


def _from_json(text: str | msgspec.Raw, fault: str) -> Any:
    try:
        return within_depth(_decode_json(text))
    except RecursionError as error:
        raise Unreadable(TOO_DEEP) from error
    except ValueError as error:
        raise Unreadable(fault) from error


def objects_in(document: Any) -> list[Json]:
    """The object, or the items of a list."""
    if not isinstance(document, dict) or not isinstance(document.get("kind"), str):
        raise Unreadable("it holds something that is not a Kubernetes object")
    if document["kind"].endswith("List") and isinstance(document.get("items", 0), list | None):
        return [obj for item in document["items"] or [] for obj in objects_in(item)]
    try:
        msgspec.convert(document, _Object)
    except msgspec.ValidationError as error:
        raise Unreadable(f"its {document['kind']} is not a whole Kubernetes object: {error}") from error
    return [document]


def is_renderer_output(document: Any) -> bool:
    """For a chart in a registry, `helm template` may say what it pulled before the manifests."""
    return isinstance(document, dict) and document.keys() == {"Pulled", "Digest"}


def with_generated_name(document: Any) -> Any:
    """A hook may have only a generateName, which then stands for its name."""
    metadata = document.get("metadata") if isinstance(document, dict) else None
    if isinstance(metadata, dict) and "name" not in metadata and "generateName" in metadata:
        return document | {"metadata": metadata | {"name": metadata["generateName"]}}
    return document


def needs_rendering(folder: str, files: Iterable[str]) -> list[str]:
    """The lines of a message, if the folder holds a chart."""
    for chart in sorted((name for name in files if posixpath.basename(name) == "Chart.yaml"), key=len):
        path = posixpath.normpath(posixpath.join(folder, posixpath.dirname(chart)))
        return [f"{path} is a chart. Pass it with --chart."]
    return []


class _Metadata(msgspec.Struct):
    name: str
    namespace: str | None = None
    labels: Json | None = None
    annotations: Json | None = None


class _Object(msgspec.Struct, rename="camel"):
    api_version: str
    metadata: _Metadata


def _kustomized(value: Any, *, as_typed: bool = False) -> Any:
    """Kustomize rewrites each unquoted date, except in an object's own metadata."""
    if isinstance(value, list):
        return [_kustomized(item, as_typed=as_typed) for item in value]
    if not isinstance(value, dict):
        return (value.typed if as_typed else str(value)) if isinstance(value, _Date) else value
    return {
        key: _kustomized(child, as_typed=as_typed or (key == "metadata" and "apiVersion" in value))
        for key, child in value.items()
    }
