"""A Helm chart as its files, by path from its root."""

import codecs
import gzip
import io
import posixpath
import re
import tarfile
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import reduce
from typing import Any, cast

from faros_migrate.manifests.checkout import Files
from faros_migrate.manifests.patches import merged
from faros_migrate.releases import records
from namespacecheck.objects import Json
from namespacecheck.secrecy.rule import leaves

_SUBCHART = r"(?:charts/[^/]+/)*"
_OF_HELM = (
    r"(?:templates|crds)/.+|(?:Chart|requirements)\.(?:yaml|lock)|values\.yaml|values\.schema\.json|\.helmignore"
    r"|(?:LICEN[CS]E|NOTICE)[^/]*"
)


def unpacked(archive: bytes) -> dict[str, bytes]:
    """With each packed subchart as a folder. Raises what `records.reading` catches."""
    with gzip.open(io.BytesIO(archive)) as packed:
        plain = packed.read(records.MAX_UNPACKED * 4)
    files = {}
    try:
        with tarfile.open(fileobj=io.BytesIO(plain)) as tar:
            for entry in tar:
                if entry.isfile() and (file := tar.extractfile(entry)):
                    files[inside(entry.name.partition("/")[2])] = file.read().removeprefix(codecs.BOM_UTF8)
    except tarfile.TarError as error:
        raise ValueError("not an archive") from error
    for path in [path for path in files if re.fullmatch(rf"{_SUBCHART}charts/[^/]+\.tgz", path)]:
        subchart = unpacked(files.pop(path))
        folder = inside(f"{posixpath.dirname(path)}/{about(subchart)['name']}")
        files |= {f"{folder}/{name}": content for name, content in subchart.items()}
    return files


def inside(path: str) -> str:
    """Whoever wrote the chart chose its paths, and they are going to be written to."""
    if any(part.lower() in ("", ".", "..", ".git") for part in path.split("/")) or "\0" in path:
        raise records.BadRecord("the path of one of its files leaves the chart")
    return path


def mapping_in(content: bytes) -> Json:
    """Of Chart.yaml or values.yaml."""
    return dict(next(iter(records.documents(content.decode())), {}))


def about(chart: Files) -> Json:
    return mapping_in(chart["Chart.yaml"])


def values_files(chart: Files, folder: str = "") -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each values.yaml, with where its values stand in the top chart's. A chart comes after its subcharts."""
    listed = [
        dependency
        for name in ("Chart.yaml", "requirements.yaml")
        for dependency in mapping_in(chart.get(folder + name, b"")).get("dependencies") or []
    ]
    for path in chart:
        if re.fullmatch(rf"{re.escape(folder)}charts/[^/]+/Chart\.yaml", path):
            name = mapping_in(chart[path])["name"]
            for alias in [each.get("alias") or name for each in listed if each["name"] == name] or [name]:
                for file, place in values_files(chart, path.removesuffix("Chart.yaml")):
                    yield file, (alias, *place)
    if f"{folder}values.yaml" in chart:
        yield f"{folder}values.yaml", ()


def definitions(chart: Files) -> list[Json]:
    """What its crds folders have."""
    paths = (path for path in chart if re.fullmatch(rf"{_SUBCHART}crds/.+\.(yaml|yml|json)", path))
    return [obj for path in paths for obj in records.objects_of(chart[path].decode())]


def without_disabled_subcharts(chart: Files, values: Json) -> Files:
    """Those that the chart itself lists, and whose first condition that is set says no."""
    every = merged(mapping_in(chart.get("values.yaml", b"")), values)

    def is_enabled(dependency: Json) -> bool:
        paths = (each.strip().split(".") for each in (dependency.get("condition") or "").split(","))
        found = (
            reduce(lambda at, name: at.get(name) if isinstance(at, dict) else None, path, cast(Any, every))
            for path in paths
        )
        return next((each for each in found if isinstance(each, bool)), True)

    listed = about(chart).get("dependencies") or ()
    disabled = {each["name"] for each in listed} - {each["name"] for each in listed if is_enabled(each)}
    return {
        path: chart[path] for path in chart if not path.startswith(tuple(f"charts/{n}/" for n in disabled))
    }


def other_files(chart: Files) -> list[str]:
    """Those that mean nothing to Helm, unless a template reads them."""
    return [path for path in chart if not re.fullmatch(rf"{_SUBCHART}(?:{_OF_HELM})", path)]


def unread_files(chart: Files, values: Json) -> list[str]:
    """Those that Helm packed only since they lay in the chart's folder, such as a values-prod.yaml."""
    templates = [
        chart[path].decode(errors="replace") for path in chart if re.match(rf"{_SUBCHART}templates/", path)
    ]
    readers = [text for text in templates if ".Files" in text]
    if any(re.search(r"range [^}]*\.Files *-?\}|\.Files\.As", text) for text in readers):
        return []
    every_value = [values, *(mapping_in(chart[file]) for file, _ in values_files(chart))]
    quoted = (each for text in templates for each in re.findall(r"""["`]([^"`\s]++)(?=["`])""", text))
    named = {*quoted, *(text for _, text in leaves(every_value))} if readers else set()
    # A format or a folder stands for each file that it could be made to name.
    globs = {
        re.sub(r"%[svd]|\{.*\}|(?<=/)$", "*", each)
        for each in named
        if re.search(r"\w", re.sub("%[svd]", "", each)) or "*" in each
    }
    return [
        path
        for path in other_files(chart)
        if not any(fnmatchcase(re.sub(f"^{_SUBCHART}", "", path), glob) for glob in globs)
    ]


def differing_files(recorded: Files, candidate: Files) -> list[str]:
    """Helm rewrites Chart.yaml and the default values on the way into a record, so those say nothing."""
    templates = (path for path in candidate if path.startswith("templates/"))
    return sorted(
        path
        for path in {*recorded, *templates}
        if not re.fullmatch(rf"{_SUBCHART}(Chart\.yaml|values\.yaml|\.helmignore|[^/]*\.(md|lock))", path)
        and recorded.get(path) != candidate.get(path)
    )
