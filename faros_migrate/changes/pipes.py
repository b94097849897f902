"""Standard input and the shell's <(...), which can be read only once and only by this process."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache

from faros_migrate.reports.output import remark
from namespacecheck.dumps.files import STDIN

_PIPE = re.compile(r"-|/dev/stdin|/(dev|proc/self)/fd/\d+")


def is_pipe(path: str) -> bool:
    return bool(_PIPE.fullmatch(path))


def readable_again(paths: Sequence[str]) -> list[str]:
    """All of them or none: an earlier command may have read a pipe, or have run on another machine."""
    return list(paths) if all(os.path.exists(path) and not is_pipe(path) for path in paths) else []


def as_stdin(paths: Iterable[str]) -> list[str]:
    """For a later command, into which the same manifests are to be piped."""
    return list(dict.fromkeys(STDIN if is_pipe(path) else path for path in paths))


@cache
def read_pipe(path: str) -> bytes:
    """Kept, since it may be asked for twice."""
    with open(0 if path == STDIN else path, "rb", closefd=path != STDIN) as pipe:
        if pipe.isatty():
            remark("Reading manifests from standard input. End them with Ctrl-D.")
        return pipe.read()


def drain(paths: Iterable[str]) -> None:
    """A program whose output nobody reads is killed, and fails a pipeline that has pipefail."""
    if STDIN in paths and not os.isatty(0):
        with suppress(OSError):
            read_pipe(STDIN)
