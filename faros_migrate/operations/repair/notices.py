"""The ids of a repair's blockers and warnings."""

from typing import Literal

from faros_migrate.runs import notices as of_runs
from faros_migrate.runs.notices import Notices

Acceptable = Literal["unseen-children"]
Absolute = Literal[of_runs.Absolute, "backup-unmatched"]
OnlyWarning = Literal[
    of_runs.OnlyWarning,
    "can-repoint",
    "faros-objects",
    "owner-refused",
    "still-endangered",
    "terminating",
]
Later = Literal[of_runs.Later, "unrepaired"]

UNREPAIRED: Later = "unrepaired"

NOTICES = Notices[Acceptable | Absolute | Later, OnlyWarning](
    acceptable=Acceptable, absolute=Absolute, only_warning=OnlyWarning, later=Later
)
blocker, warning = NOTICES.blocker, NOTICES.warning
