"""The ids of a migration's blockers and warnings."""

from typing import Literal

from faros_migrate.faros import notices as of_faros
from faros_migrate.runs.notices import Notices

Acceptable = Literal[
    of_faros.Acceptable,
    "competing-track",
    "deploy-key-conflict",
    "deploy-key-missing",
    "double-claim",
    "gittracks-in-git",
    "missing-owner",
    "unknown-version",
    "unserved-track",
    "widens-scope",
]
Absolute = Literal[
    of_faros.Absolute,
    "checkout-differs",
    "checkout-needed",
    "modes-conflict",
    "opaque-command",
    "pinned-track",
    "several-repositories",
]
OnlyWarning = Literal[
    of_faros.OnlyWarning,
    "about-dumps",
    "checkout-unused",
    "dormant-track",
    "helm-release",
    "invalid-references-return",
    "other-remote",
    "path-ignored",
]
Later = Literal[of_faros.Later, "track-edited"]

NOTICES = Notices[Acceptable | Absolute | Later, OnlyWarning](
    acceptable=Acceptable, absolute=Absolute, only_warning=OnlyWarning, later=Later
)
blocker, warning = NOTICES.blocker, NOTICES.warning
