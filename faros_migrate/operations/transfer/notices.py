"""The ids of a transfer's blockers and warnings."""

from typing import Literal

from faros_migrate.runs import notices as of_runs

Acceptable = Literal[
    "already-frozen",
    "claims-unseen",
    "container-stays",
    "delete-hooks",
    "deleting-remediation",
    "difference",
    "freeze-undone",
    "invalid-manifest",
    "no-manifests",
    "other-manager",
    "preview-failed",
    "record-lost",
    "unprotected",
    "would-uninstall",
]
Absolute = Literal[
    of_runs.Absolute,
    "being-deleted",
    "generated-object",
    "hook",
    "in-transfer",
    "old-marks",
    "part-of-release",
    "release-pending",
    "taken-over",
    "unreadable-record",
    "unsupported-owner",
    "would-recreate",
    "would-skip",
]
OnlyWarning = Literal[of_runs.OnlyWarning, "caveat", "left-behind", "stays-suspended"]
Later = Literal[
    of_runs.Later, "backup-lost", "moved-on", "revision-changed", "source-unchanged", "upgrade-differs"
]

NOTICES = of_runs.Notices[Acceptable | Absolute | Later, OnlyWarning](
    acceptable=Acceptable, absolute=Absolute, only_warning=OnlyWarning, later=Later
)
blocker, warning = NOTICES.blocker, NOTICES.warning
