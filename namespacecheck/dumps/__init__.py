"""Takes a snapshot from saved `kubectl get` output, a support bundle, a must-gather or a Velero backup."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from namespacecheck import faros
from namespacecheck.analysis.snapshot import Skipped, Snapshot
from namespacecheck.dumps import layouts, notes
from namespacecheck.dumps.assembly import Assembly, Source
from namespacecheck.dumps.contents import Contents, Keep
from namespacecheck.dumps.evidence import Reports
from namespacecheck.dumps.files import MAX_BYTES, STDIN, File, files_of, has_dump_name, label
from namespacecheck.dumps.layouts import Place
from namespacecheck.errors import CannotTell
from namespacecheck.formats.errors import BadDump, KindUnknown, NotADump, Unopened
from namespacecheck.formats.nesting import TOO_DEEP
from namespacecheck.formats.reading_rules import AliasBudget
from namespacecheck.kube.resource import Resource
from namespacecheck.text import some

__all__ = ["MAX_BYTES", "STDIN", "label", "read_dumps"]

_FAROS_ADVICE = (
    "Make a dump with:",
    "  kubectl get gittracks,gittrackobjects,clustergittrackobjects \\",
    "    --all-namespaces -o json > faros.json",
    "From Faros 0.7.0, add clustergittracks to those kinds.",
)
_ADVICE = (
    "Dump the kinds to check, with the kinds that own them. For example:",
    "  kubectl get all,configmaps,persistentvolumeclaims --all-namespaces \\",
    "    --show-managed-fields -o json > objects.json",
)
_FAROS = re.compile(rb"faros\.pusher\.com|gittrack", re.IGNORECASE)
_UID = re.compile(rb'\buid"?:')
_OPENING = 4096


class _Read(NamedTuple):
    """A file, without its bytes."""

    path: str
    place: Place | None
    stray: bool
    result: Contents | BadDump
    has_uids: bool = False
    """Of a broken file: whether it looks as if it holds live objects."""


def read_dumps(
    paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    keep: Keep = faros.keeps_tracks,
    *,
    details: bool = False,
    kinds: Mapping[str, Resource] | None = None,
    advice: Sequence[str] = (),
) -> Snapshot:
    """Reads files, folders, archives and `-` as one cluster.

    A file that is named and cannot be read raises. One in a folder or an archive becomes a gap, or is skipped
    if it holds no objects. `keep(api_version, kind)` says which objects get a body, and `details` whether
    the others get their labels, annotations and managers. `kinds` says, by path, what an empty List is of.
    `advice` says how to make a dump that suits the caller.
    """
    given = [os.fspath(each) for each in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    advice = advice or (_FAROS_ADVICE if kinds else ())
    snapshot = Snapshot([], set())
    assembly = Assembly(snapshot, Reports(snapshot))
    budget = AliasBudget()
    files = [
        each
        for path in dict.fromkeys(given)
        for each in _read(path, keep, details, assembly.reports, advice, budget)
    ]
    places = [file.place for file in files if file.place and file.place.holds != layouts.OTHER]
    snapshot.layouts = sorted({place.layout for place in places})
    roots = sorted({place.root for place in places}, key=len, reverse=True)
    read = [file.result for file in files if isinstance(file.result, Contents)]
    last_pages = {(kind, version) for contents in read for kind, version, more in contents.pages if not more}
    for file in files:
        source = Source(file.path, file.place, file.place.root if file.place else _root_of(file.path, roots))
        if reason := _reason_to_skip(file, source):
            snapshot.skipped.append(Skipped(label(file.path), reason))
        elif isinstance(file.result, BadDump):
            assembly.add_gap(source, str(file.result).rstrip("."))
        else:
            assembly.add(source, file.result)
            if kinds and file.path in kinds and not file.result.objects:
                snapshot.covered.add(kinds[file.path].group_kind)
            if any(more and (kind, version) not in last_pages for kind, version, more in file.result.pages):
                reason = "it is one page of a longer list: it has a continue token"
                if file.path in given:
                    raise _refusal(file.path, BadDump(reason), advice or _advice_for(file.result))
                assembly.add_gap(source, reason)
    snapshot.notes[:0] = [
        *map(layouts.LIMITS.__getitem__, snapshot.layouts),
        *notes.on_skipped(snapshot.skipped),
    ]
    assembly.finish()
    if not any(obj.id.uid or obj.owners for obj in snapshot.objects):
        raise _nothing_found(snapshot, given, files, advice)
    return snapshot


def _read(
    given: str, keep: Keep, details: bool, reports: Reports, advice: Sequence[str], budget: AliasBudget
) -> Iterator[_Read]:
    for earlier, file in enumerate(files_of(given)):
        place = None if file.named else layouts.place_of(file.path)
        text, contents = "", Contents(keep, place.kind if place else None, details, budget)
        try:
            if place and place.holds == layouts.OTHER:
                raise NotADump("it is Velero's record of its own work")
            text = _text(file)
            if place and place.holds != layouts.OBJECTS:
                reports.read(label(file.path), place, text)
            else:
                _fill(contents, text, declared=file.named or has_dump_name(file.path))
            yield _Read(file.path, place, file.stray, contents)
        except BadDump as fault:
            data = text.encode() or (b"" if isinstance(file.content, BadDump) else bytes(file.content))
            # What came out of an archive before it broke off still counts.
            if file.named and not earlier:
                of_faros = _FAROS.search(os.fsencode(file.path) + data[:_OPENING])
                raise _refusal(
                    file.path, fault, advice or (_FAROS_ADVICE if of_faros else _ADVICE)
                ) from fault
            # A new exception, since this one's traceback holds on to the whole file.
            has_uids = b"apiVersion" in data and bool(_UID.search(data))
            yield _Read(file.path, place, file.stray, type(fault)(str(fault)), has_uids)


def _fill(contents: Contents, text: str, *, declared: bool) -> None:
    try:
        contents.read(text, declared=declared)
    except RecursionError as error:
        raise BadDump(TOO_DEEP) from error
    except ValueError as error:  # Such as half a surrogate pair, or a number out of range.
        raise BadDump(f"it holds a value that JSON cannot: {error}") from error


def _text(file: File) -> str:
    """Empties the file's content, which would otherwise double the memory that reading it takes."""
    if isinstance(file.content, BadDump):
        raise file.content
    try:
        text = file.content.decode(json.detect_encoding(file.content))
    except UnicodeDecodeError as error:
        if file.named or has_dump_name(file.path) or b"apiVersion" in file.content[:_OPENING]:
            raise BadDump(
                f"it is not UTF-8 or UTF-16 text, or is cut off, at byte {error.start:,}"
            ) from error
        raise NotADump("it is not text") from error
    file.content.clear()
    return text


def _root_of(path: str, roots: Sequence[str]) -> str | None:
    path = layouts.absolute(path)
    return next((root for root in roots if path.startswith(root)), None)


def _reason_to_skip(file: _Read, source: Source) -> str | None:
    """None for a file that holds objects, or may."""
    result = file.result
    # A tool's own objects are in known places. What lies beside them is mostly the output of other programs.
    aside = not file.place and (source.root or file.stray)
    if isinstance(result, Contents):
        if aside and not result.listed and not any(obj.id.uid for obj in result.objects):
            return "it holds manifests, and no live objects" if result.objects else "it is an empty list"
        return None
    if isinstance(result, NotADump):
        return str(result)
    if aside and isinstance(result, KindUnknown):
        return "its objects do not say their kind"
    if not isinstance(result, Unopened) and not file.has_uids and aside:
        return "it holds no Kubernetes objects"
    return None


def _advice_for(contents: Contents | BadDump) -> Sequence[str]:
    objects = contents.objects if isinstance(contents, Contents) else []
    return _FAROS_ADVICE if any(obj.id.api_version == faros.API_VERSION for obj in objects) else _ADVICE


def _refusal(path: str, fault: BadDump, advice: Sequence[str]) -> CannotTell:
    if isinstance(fault, Unopened):
        advice = [fault.advice] if fault.advice else []
    return CannotTell(f"Cannot read {label(path)}: {str(fault).rstrip('.')}.", *advice)


def _nothing_found(
    snapshot: Snapshot, given: Sequence[str], files: Sequence[_Read], advice: Sequence[str]
) -> CannotTell:
    holding = "only manifests, with no UIDs" if snapshot.objects else "no objects"
    lines = [*notes.on_skipped(snapshot.skipped), *(f"{gap.resource}: {gap.reason}" for gap in snapshot.gaps)]
    if snapshot.layouts:
        advice = [f"Collect the {snapshot.layouts[0]} again, or check the cluster itself."]
    elif not advice:
        advice = (
            _FAROS_ADVICE if any(_advice_for(file.result) is _FAROS_ADVICE for file in files) else _ADVICE
        )
    return CannotTell(f"Found {holding} in {some(map(label, given))}.", *lines, *advice)
