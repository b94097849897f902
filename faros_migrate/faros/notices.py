"""The ids of the blockers and warnings that the operations on Faros share."""

from typing import Literal

from faros_migrate.runs import notices as of_runs
from faros_migrate.runs.notices import Notices

Acceptable = Literal[
    "already-losing-objects",
    "autoscaler",
    "controller-managed",
    "faros-permission",
    "finalizer",
    "other-faros",
    "self-managed",
    "unhealthy-track",
]
Absolute = Literal[
    of_runs.Absolute, "name-taken", "no-controller", "paused-deployment", "track-deleting", "update-partition"
]
OnlyWarning = Literal[of_runs.OnlyWarning, "collector-active", "locked", "unowned"]
Later = Literal[of_runs.Later, "old-faros-loses-objects", "track-rewritten", "write-refused"]

OLD_FAROS_GATE: Later = "old-faros-loses-objects"
REWRITTEN: Later = "track-rewritten"
WRITE_REFUSED: Later = "write-refused"

NOTICES = Notices[Acceptable | Absolute | Later, OnlyWarning](
    acceptable=Acceptable, absolute=Absolute, only_warning=OnlyWarning, later=Later
)
blocker, warning = NOTICES.blocker, NOTICES.warning
