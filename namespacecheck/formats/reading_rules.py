"""Where the programs that read YAML and JSON differ, and how much a text's aliases may stand for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

VALUE_SIZE = 100
"""Sizes are in characters, and a value costs about as much time and memory as this many."""
MAX_ALIASED_SIZE = 200_000_000
_SHARED_SIZE = 2_000_000
"""Over ten times what the aliases of ClickHouse's definitions, which use many, stand for."""
_OWN_RATIO = 5
"""Aliases for this many times a text's length cost less than its own values do."""
_MAX_RATIO = 1000
"""About the 99 aliased values for each written one that Go's YAML allows."""


@dataclass(frozen=True)
class Rules:
    """The defaults are for a dump."""

    repeated_key: Literal["starts a document", "is refused", "wins"] = "starts a document"
    """Only a document's first key can start another: `kubectl get -o yaml >> file` writes no `---`."""
    yaml_1_1: bool = True
    """False for Kustomize: `yes` is text, a key must be text, and `<<` overrides no key."""
    unquoted_text: Callable[[str], str] | None = None
    """Applied to each unquoted scalar that is no null, boolean or number."""
    max_aliased: int = MAX_ALIASED_SIZE
    json: Literal["among other text", "at the start", "as YAML"] = "among other text"
    """Where JSON is read as JSON. YAML has no values in a row, and no surrogate pairs."""


@dataclass
class AliasBudget:
    """What aliases may stand for beyond a text's own share.

    Files that are read together have one, so that many small files cost no more than one large file.
    """

    left: int = _SHARED_SIZE

    def limit(self, length: int) -> int:
        """For a text of this length."""
        return min(length * _MAX_RATIO, length * _OWN_RATIO + self.left)

    def spend(self, length: int, aliased: int) -> None:
        self.left -= max(0, aliased - length * _OWN_RATIO)
