"""Standard output and error that never raise, so that a lost line cannot stop a run while Faros is down."""

import io
import os
import select
import sys
from typing import Any, TextIO


class Outlet(io.FileIO):
    """Drops everything from the first write that fails."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        while self.failure is None:
            try:
                if (written := super().write(data)) is not None:
                    return written
                select.select([], [self], [])  # Another program has made the pipe non-blocking.
            except OSError as error:
                self.failure = error
        return len(data)


def guard() -> Outlet:
    """Replaces both streams, and returns what is under standard output."""
    sys.stdout, outlet = _guarded(1, sys.stdout)
    sys.stderr, _ = _guarded(2, sys.stderr)
    return outlet


def print_fitted(line: str) -> None:
    """To standard error, and wrapped on a terminal. Elsewhere it stays one line, for grep."""
    from namespacecheck.pages.code_spans import fitted

    columns = os.get_terminal_size(sys.stderr.fileno()).columns if sys.stderr.isatty() else 0
    print(*fitted(line, columns or sys.maxsize), sep="\n", file=sys.stderr)


def _guarded(descriptor: int, usual: TextIO | None) -> tuple[TextIO, Outlet]:
    if usual is None:
        # It is closed. Writes to this fail likewise, and no journal or socket can get its number.
        os.dup2(os.open(os.devnull, os.O_RDONLY), descriptor)
    outlet = Outlet(descriptor, "w", closefd=False)
    stream = io.TextIOWrapper(
        io.BufferedWriter(outlet),
        encoding=usual.encoding if usual else "utf-8",
        errors="backslashreplace",
        line_buffering=descriptor == 2 or outlet.isatty(),
    )
    return stream, outlet
