"""Tells the files of faros-migrate's state directory from the manifests or dumps among which it may lie."""

import os
import re

import msgspec

_HEADER = "state.json"
FILES = (_HEADER, "proposed-gittracks.yaml", "unowned-objects.txt")
RUNS = "runs"
_RUN = re.compile(r"\d{4,}|\.draft")
_LONGEST_HEADER = 4096


class _Header(msgspec.Struct, rename="camel"):
    format_version: int
    id: str


def state_entries(folder: str | os.PathLike[str]) -> set[str]:
    """The paths of what faros-migrate keeps in this folder, if it is a state directory.

    Never the whole folder, since --state-dir may name one that has the user's files too.
    """
    header, runs = os.path.join(folder, _HEADER), os.path.join(folder, RUNS)
    if not os.path.isfile(header):
        return set()
    try:
        with open(header, "rb") as file:
            msgspec.json.decode(file.read(_LONGEST_HEADER), type=_Header)
        numbers = os.listdir(runs) if os.path.isdir(runs) else []
    except (OSError, ValueError, RecursionError):
        return set()  # Whoever reads the folder then says what is wrong with the file.
    return {
        *(os.path.join(folder, name) for name in FILES),
        *(os.path.join(runs, name) for name in numbers if _RUN.fullmatch(name)),
    }
