"""What becomes of a rendered chart on its way into helm-controller's post-renderers.

Helm hands them each document without the newline that it otherwise adds. So a block of text at a document's
end loses its last newline, unless the template's own output ends there with one.
"""

import base64
import re
from collections.abc import Callable
from pathlib import Path

import msgspec

from faros_migrate.manifests import dialects
from faros_migrate.manifests.checkout import write_file
from faros_migrate.releases.program import readable
from namespacecheck.formats.output import to_yaml

_START = re.compile(r"^(?=---\n# Source: )", re.MULTILINE)
_BLOCK = re.compile(r"[|>][-+\d]*[ \t]*(?:#.*)?$", re.MULTILINE)
_PROBE, _TAIL = "faros-migrate-tail", 200


def as_handed_over(manifest: str, chart: Path, render_again: Callable[[], str]) -> str:
    """`chart` is a private copy. Raises ProgramFailed where Kustomize would, as for a repeated key."""
    documents = _START.split(manifest)
    sources = ["".join(re.findall(r"\A---\n# Source: (.*)", each)) for each in documents]
    with readable("what Flux would pass through Kustomize"):
        bare = [_read(each.rstrip()) for each in documents]
        ending = [at for at, each in enumerate(documents) if _BLOCK.search(each) and _read(each) != bare[at]]
    last = {source: at for at, source in enumerate(sources)}
    tails = _tails(
        [sources[at] for at in ending if sources[at] and last[sources[at]] == at], chart, render_again
    )
    for at in (at for at in ending if sources[at]):
        text, tail = documents[at].rstrip(), tails.get(sources[at], "") * (last[sources[at]] == at)
        last_words = tail.rpartition("\n---")[2].strip()
        is_at_the_end = bool(last_words) and text.endswith(last_words)
        with readable():
            documents[at] = "---\n" + to_yaml(*_read(text + tail[len(tail.rstrip()) :] * is_at_the_end))
    return "".join(documents)


def _read(text: str) -> list[object]:
    return dialects.documents(text, dialects.KUSTOMIZE)


def _tails(sources: list[str], chart: Path, render_again: Callable[[], str]) -> dict[str, str]:
    """How each template's output ends. Helm trims that, so one more template has to tell."""
    if not sources:
        return {}
    lines = []
    for at, source in enumerate(sources):
        subcharts = source.partition("/templates/")[0].split("/charts/")[1:]
        scope = "".join(f' "Subcharts" {_quoted(name)}' for name in subcharts)
        output = f"include {_quoted(source)} (index ${scope})"
        lines.append(f"# {_PROBE} {at} {{{{ {output} | trunc -{_TAIL} | b64enc }}}}\n")
    probe = chart / "templates" / f"{_PROBE}.yaml"
    write_file(probe, "".join(lines).encode())
    try:
        found = re.findall(rf"^# {_PROBE} (\d+) (\S*)$", render_again(), re.MULTILINE)
    finally:
        write_file(probe, None)
    return {sources[int(at)]: base64.b64decode(text).decode(errors="ignore") for at, text in found}


def _quoted(text: str) -> str:
    return msgspec.json.encode(text).decode()
