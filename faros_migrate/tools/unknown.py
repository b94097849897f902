"""The answer to a question about what could not be seen."""

from dataclasses import dataclass
from typing import NoReturn


@dataclass(frozen=True)
class Unknown:
    reason: str
    """A whole sentence."""

    def __bool__(self) -> NoReturn:
        """Taken for yes or for no, it would pass some check."""
        raise TypeError(f"An unknown was taken for an answer: {self.reason}")
