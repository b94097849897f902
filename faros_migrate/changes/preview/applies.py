"""What a preview is asked about."""

from dataclasses import dataclass
from typing import NamedTuple

from faros_migrate.changes.rendered import Wanted
from faros_migrate.tools.base import Applier
from faros_migrate.tools.holds import OwnerId


@dataclass
class Apply:
    """One sync, install or upgrade."""

    to: Applier
    wanted: list[Wanted] | None
    """None where it could not be rendered."""
    uninstalls: tuple[OwnerId, str] | None = None
    """The release that it uninstalls first, and why."""
    only_drops: bool = False
    """Whether another apply of its owner follows, so that only what this one deletes lasts."""
    dry_runs: bool = True


class Depth(NamedTuple):
    dry_runs: bool = True
    """Without them there are verdicts, and no changed fields."""
    show_values: bool = False
