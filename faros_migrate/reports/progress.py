"""Shows on stderr how a run is going: a bar on a terminal, timestamped lines anywhere else.

A step that is quick and goes well leaves no line, unless every step is asked for.
"""

import logging
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from faros_migrate.engine.progress import Caveat, Progress
from faros_migrate.reports.step_names import plain_name
from namespacecheck.pages.code_spans import fitted, wrapped
from namespacecheck.pages.wording import duration
from namespacecheck.text import plain

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.live import Live

Clock = Callable[[], float]
_SECONDS_BETWEEN_LINES = 5
_SECONDS_BETWEEN_LOOKS = 0.5
_SECONDS_BEFORE_ESTIMATE = 1
_SECONDS_UNTIL_IDLE = 4


def open_progress(*, every_step: bool = False) -> Progress:
    every_step = every_step or logging.getLogger(__name__).isEnabledFor(logging.DEBUG)  # As with -v.
    if sys.stderr.isatty():
        from faros_migrate.reports.terminal import open_console

        console = open_console(stderr=True)
        if console.is_interactive:
            return Bar(console, every_step=every_step)
    return Lines(every_step=every_step)


class Tally:
    """A count on its way to a total. Only the time in which it rose says anything of the speed."""

    def __init__(self, what: str, done: int, total: int, clock: Clock) -> None:
        self.what, self.done, self.total = what, done, total
        self._clock = clock
        self._rose_at: float | None = None
        self._busy_seconds, self._made = 0.0, 0

    def update(self, done: int, total: int) -> None:
        if done > self.done:
            if self._rose_at is not None and not self._is_idle():
                self._busy_seconds += self._clock() - self._rose_at
                self._made += done - self.done
            self._rose_at = self._clock()
        self.done, self.total = done, total

    def _is_idle(self) -> bool:
        return self._rose_at is None or self._clock() - self._rose_at > _SECONDS_UNTIL_IDLE

    def __str__(self) -> str:
        counts = f"{self.done:,} of {self.total:,} {plain(self.what)}"
        if self._is_idle() or self.done >= self.total or self._busy_seconds < _SECONDS_BEFORE_ESTIMATE:
            return counts
        left = (self.total - self.done) * self._busy_seconds / self._made
        return f"{counts}, about {duration(max(round(left), 1))} left"


class _Steps:
    """What both displays keep. Workers may call `advance` at the same time."""

    def __init__(self, clock: Clock, every_step: bool) -> None:
        self._clock, self._every_step = clock, every_step
        self._lock = threading.Lock()
        self._step = self._summary = ""
        self._began = clock()
        self._tally: Tally | None = None
        self._goal = ""

    def wait(self, goal: str) -> None:
        self._goal = plain(goal)

    def _begin(self, step: str, summary: str, number: int, total: int) -> str:
        self._step, self._summary = f"[{number}/{total}] {plain(plain_name(step))}", plain(summary)
        self._tally, self._goal, self._began = None, "", self._clock()
        return f"{self._step}: {self._summary}"

    def _count(self, what: str, done: int, total: int) -> Tally:
        if self._tally is None or self._tally.what != what or done < self._tally.done:
            self._tally, self._goal = Tally(what, done, total, self._clock), ""
        if done > self._tally.done:
            self._goal = ""
        self._tally.update(done, total)
        return self._tally

    def _unfinished(self) -> Tally | None:
        """A count that has reached its total says nothing of the wait that follows it."""
        return self._tally if self._tally and self._tally.done < self._tally.total else None

    def _state(self) -> str:
        tally, elapsed = self._unfinished(), duration(int(self._clock() - self._began))
        if self._goal:
            return f"{tally or elapsed}, waiting for {self._goal}"
        if tally or self._every_step:
            return str(tally or f"{elapsed} so far")
        return f"{elapsed} so far. {self._summary}"

    def _end(self, outcome: str) -> str:
        return f"{plain(outcome)} ({duration(self._clock() - self._began)})"


class Lines(_Steps):
    def __init__(self, clock: Clock = time.monotonic, *, every_step: bool = False) -> None:
        super().__init__(clock, every_step)
        self._last_line = clock()
        self._ended = threading.Event()

    def begin(self, step: str, summary: str, number: int, total: int) -> None:
        with self._lock:
            heading = self._begin(step, summary, number, total)
            if self._every_step:
                self._write(heading)
        self._ended.set()
        self._ended = threading.Event()
        threading.Thread(target=self._break_silences, args=[self._ended], daemon=True).start()

    def advance(self, what: str, done: int, total: int) -> None:
        with self._lock:
            first = self._tally is None
            self._count(what, done, total)
            if (self._every_step and first and done < total) or self._is_due():
                self._write(f"{self._step}: {self._state()}")

    def note(self, message: str) -> None:
        self._write(plain(message))

    def end(self, outcome: str) -> None:
        with self._lock:
            self._ended.set()
            was_slow = self._clock() - self._began >= _SECONDS_BETWEEN_LINES
            if self._every_step or was_slow or isinstance(outcome, Caveat):
                self._write(f"{self._step}: {self._end(outcome)}")

    def _is_due(self) -> bool:
        return self._clock() - self._last_line >= _SECONDS_BETWEEN_LINES

    def _break_silences(self, ended: threading.Event) -> None:
        """A step may be in one long request or wait, and tell nothing."""
        while not ended.wait(_SECONDS_BETWEEN_LOOKS):
            with self._lock:
                if self._is_due() and not ended.is_set():
                    self._write(f"{self._step}: {self._state()}")

    def _write(self, line: str) -> None:
        self._last_line = self._clock()
        with suppress(OSError):  # A closed pipe is no reason to leave Faros down.
            click.echo(f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {line}", err=True)


class Bar(_Steps):
    def __init__(
        self, console: "Console", clock: Clock = time.monotonic, *, every_step: bool = False
    ) -> None:
        super().__init__(clock, every_step)
        self._console = console
        self._live: Live | None = None

    def begin(self, step: str, summary: str, number: int, total: int) -> None:
        from rich.live import Live

        self._stop()
        heading = self._begin(step, summary, number, total)
        if self._every_step:
            self._print(heading, "bold")
        self._live = Live(
            console=self._console, get_renderable=self._draw, transient=True, redirect_stdout=False
        )
        self._live.start(refresh=True)
        # A kill would leave the operator's shell with no cursor.
        self._console.show_cursor(True)

    def advance(self, what: str, done: int, total: int) -> None:
        with self._lock:
            self._count(what, done, total)

    def note(self, message: str) -> None:
        self._console.print("\n".join(fitted(message, self._console.width)), soft_wrap=True)

    def end(self, outcome: str) -> None:
        self._stop()
        if self._every_step:
            self._console.print(f"  {self._end(outcome)}", soft_wrap=True)
        elif isinstance(outcome, Caveat):
            self._print(f"{self._step}: {plain(outcome)}", "yellow")

    def _print(self, line: str, style: str) -> None:
        lines = wrapped(line, self._console.width, " " * 6)
        self._console.print("\n".join(lines), style=style, soft_wrap=True)

    def _stop(self) -> None:
        if self._live:
            self._live.stop()
        self._live = None

    def _draw(self) -> "RenderableType":
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        tally = self._unfinished()
        width = 12 if tally and not self._goal else 6
        bar = ProgressBar(tally.total, tally.done, width=width) if tally else ProgressBar(None, width=width)
        state = Text(self._state() if self._every_step else f"{self._step}: {self._state()}")
        state.truncate(self._console.width - width - 4, overflow="ellipsis")
        row = Table.grid(padding=(0, 1))
        row.add_row(" ", bar, state)
        return row
