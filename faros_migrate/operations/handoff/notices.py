"""The ids of a hand-over's blockers and warnings."""

from typing import Literal

from faros_migrate.faros import notices as of_faros
from faros_migrate.runs.notices import Notices

Acceptable = Literal[
    of_faros.Acceptable,
    "checkout-differs",
    "claims-unseen",
    "difference",
    "file-fails",
    "file-skipped",
    "invalid-manifest",
    "literal-credential",
    "newly-applied",
    "no-checkout",
    "operator-generated",
    "other-owner",
    "overlapping-track",
    "preview-failed",
    "secret-in-file",
    "stale-object",
    "track-in-git",
    "unsupported-url",
    "update-strategy",
    "workload-missing",
]
Absolute = Literal[
    of_faros.Absolute,
    "helm-hook",
    "no-namespace",
    "out-not-empty",
    "release-too-large",
    "taken-over",
    "unreadable-object",
    "would-recreate",
]
OnlyWarning = Literal[
    of_faros.OnlyWarning, "kubernetes-too-old", "needs-other-track", "reference-guessed", "tool-missing"
]
Later = Literal[of_faros.Later]

NOTICES = Notices[Acceptable | Absolute | Later, OnlyWarning](
    acceptable=Acceptable, absolute=Absolute, only_warning=OnlyWarning, later=Later
)
blocker, warning = NOTICES.blocker, NOTICES.warning
