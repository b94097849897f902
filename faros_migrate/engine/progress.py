"""What a run tells whoever is watching."""

from collections.abc import Callable
from typing import Protocol

Advance = Callable[[str, int, int], None]
"""The method `advance` of a Progress."""


class Caveat(str):
    """An outcome that says what its step has left undone. Others are shown only where a step was slow."""


def with_caveat(outcome: str, caveat: str) -> str:
    return Caveat(outcome + caveat) if caveat else outcome


class Progress(Protocol):
    def begin(self, step: str, summary: str, number: int, total: int) -> None:
        """Step `number` of `total` starts."""

    def advance(self, what: str, done: int, total: int) -> None:
        """Called often. `what` is a few words, such as "stripped"."""

    def wait(self, goal: str) -> None:
        """Called often. `goal` completes "waiting for ...", and stands until the next call or count."""

    def note(self, message: str) -> None: ...

    def end(self, outcome: str) -> None:
        """The step is over, well or not. `outcome` is one short line."""
