"""Keeps a state directory out of commits and chart packages. People run the commands in a checkout."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from faros_migrate.engine.files import unwritable
from namespacecheck.dumps.state_files import FILES, RUNS

_OWN_FILES = [f"/{name}".encode() for name in (*FILES, f"{RUNS}/")]


def hide(directory: Path) -> None:
    """Its files hold repository URLs with their logins, and digests that confirm a guess at a Secret."""
    _hide_from_git(directory)
    _hide_from_helm(directory.resolve())


def charts_around(folder: Path) -> list[Path]:
    """The folders of the charts whose packages would hold this one."""
    return [each for each in (folder, *folder.parents) if (each / "Chart.yaml").is_file()]


def _hide_from_git(directory: Path) -> None:
    rules = _rules_in(path := directory / ".gitignore")
    # Where --state-dir names a folder of the user's, their own files must stay in git's sight.
    manifests = {f"/{file.name}".encode() for file in directory.glob("*.y*ml")} - set(_OWN_FILES)
    if b"*" not in rules:
        _add(path, _OWN_FILES if rules or manifests or (directory / ".git").exists() else [b"*"], 0o600)


def _hide_from_helm(directory: Path) -> None:
    """Helm reads only the .helmignore of the chart that it packs, which may be a parent chart."""
    for chart in charts_around(directory):
        way = b"".join(b"/" + os.fsencode(part) for part in directory.relative_to(chart).parts)
        pattern = re.sub(rb"[][*?\\]", rb"\\\g<0>", way)
        _add(chart / ".helmignore", [pattern + own for own in (*_OWN_FILES, b"/.gitignore")], 0o666)


def _rules_in(path: Path) -> list[bytes]:
    return [*filter(None, map(bytes.strip, path.read_bytes().splitlines()))] if path.exists() else []


def _add(path: Path, wanted: Iterable[bytes], mode: int) -> None:
    with unwritable(path):
        rules = _rules_in(path)
        if missing := [rule for rule in wanted if rule not in rules]:
            with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, mode), "wb") as file:
                file.write(b"\n".join([b""] * bool(rules) + missing) + b"\n")
