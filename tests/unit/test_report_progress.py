import io
import re
from types import SimpleNamespace

import pytest
from rich.console import Console

from faros_migrate.engine.progress import Caveat
from faros_migrate.reports import progress
from tests.sandbox.api import wait_for

HOSTILE = "[red]x[/nothing] \x1b[2J https://bob:hunter2@example.com?token=hunter2"


@pytest.fixture
def clock():
    return SimpleNamespace(now=0)


def strip(display, clock, first=0, stop=1000):
    """Ten objects a second."""
    display.begin("strip", "Remove references", 5, 10)
    for done in range(first, stop + 1):
        clock.now = (done - first) / 10
        display.advance("stripped", done, 1000)


def test_with_no_terminal_lines_are_few_and_carry_time_counts_and_time_left(capsys, clock):
    display = progress.Lines(lambda: clock.now, every_step=True)
    strip(display, clock)
    display.end("1,000 stripped")
    out, err = capsys.readouterr()
    lines = err.splitlines()
    assert out == ""
    assert len(lines) == 23
    assert all(re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ \[5/10\] strip: ", line) for line in lines)
    assert lines[2].endswith("50 of 1,000 stripped, about 1 min 35 s left")
    assert lines[-1].endswith("1,000 stripped (1 min 40 s)")


def test_only_a_step_that_is_slow_or_leaves_something_undone_leaves_lines(capsys, clock):
    display = progress.Lines(lambda: clock.now)
    for tag, seconds, outcome in (
        ("stamp", 1, "done"),
        ("thaw", 1, Caveat("it stays")),
        ("freeze", 6, "done"),
    ):
        display.begin(tag, "Do it", 1, 3)
        display.advance("done", 1, 1)
        clock.now += seconds
        display.end(outcome)
    lines = [line.partition("Z ")[2] for line in capsys.readouterr().err.splitlines()]
    assert lines == ["[1/3] resume: it stays (1 s)", "[1/3] suspend: done (6 s)"]


def test_work_that_was_done_before_a_resume_does_not_shorten_the_estimate(capsys, clock):
    strip(progress.Lines(lambda: clock.now), clock, first=800)
    assert "850 of 1,000 stripped, about 15 s left" in capsys.readouterr().err


def test_a_wait_with_no_progress_promises_no_time(capsys, clock):
    display = progress.Lines(lambda: clock.now)
    for clock.now in (0, 60):
        display.advance("adopted", 3, 9)
    assert capsys.readouterr().err.endswith("3 of 9 adopted\n")


def test_a_terminal_gets_a_bar_with_counts_and_time_left(clock):
    screen = io.StringIO()
    console = Console(file=screen, force_terminal=True, width=80, markup=False, _environ={"TERM": "xterm"})
    display = progress.Bar(console, lambda: clock.now)
    strip(display, clock, stop=500)
    display.end("stopped")
    assert re.search("━.*500 of 1,000 stripped, about 50 s left", screen.getvalue())


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_keeps_text_as_text_and_secrets_out(capsys, monkeypatch, terminal):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr.isatty", lambda: terminal)
    display = progress.open_progress(every_step=True)
    display.begin(HOSTILE, HOSTILE, 1, 1)
    display.advance(HOSTILE, 1, 2)
    display.note(HOSTILE)
    display.end(HOSTILE)
    err = capsys.readouterr().err
    assert isinstance(display, progress.Bar if terminal else progress.Lines)
    assert "[red]x[/nothing] \\x1b[2J" in err
    assert "\x1b[2J" not in err
    assert "hunter2" not in err


def test_time_left_does_not_count_the_time_in_which_nothing_happened(capsys, clock):
    display = progress.Lines(lambda: clock.now)
    # 18 s on the leader lock, twenty a second, half a minute's standstill, and twenty a second again.
    for second, done in [(0, 0), (18, 0), (19, 20), (20, 40), (21, 60), (51, 80), (54, 140), (56, 180)]:
        clock.now = second
        display.advance("owned", done, 400)
    assert capsys.readouterr().err.endswith("180 of 400 owned, about 11 s left\n")


def test_a_step_that_tells_nothing_still_says_what_it_waits_for(capsys, clock):
    display, said = progress.Lines(lambda: clock.now), []
    display.begin("scale-down", "Stop Faros", 4, 9)
    display.advance("writes tried", 7, 7)
    display.wait("Faros to stop: Pod faros-0")
    clock.now = 65
    wait_for(lambda: said.append(capsys.readouterr().err) or "waiting" in said[-1], "a line", timeout=5)
    display.end("stopped")
    assert said[-1].endswith("[4/9] scale-down: 1 min 5 s, waiting for Faros to stop: Pod faros-0\n")
