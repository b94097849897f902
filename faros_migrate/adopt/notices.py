"""The checks of an adoption. One that fails is a blocker of the same id."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Never

import msgspec

from faros_migrate.runs.notices import Notices
from faros_migrate.runs.plan import Notice
from namespacecheck.objects import ObjectId

Acceptable = Literal[
    "not-seen",
    "other-manager",
    "failed-release",
    "would-change",
    "would-create",
    "autoscaled",
    "hook-replaces",
    "second-install",
    "file-exists",
    "not-permitted",
]
Absolute = Literal[
    "not-adoptable",
    "unusable-release",
    "no-home",
    "no-chart",
    "not-rendered",
    "would-delete",
    "would-fail",
    "collision",
    "name-taken",
    "secret-values",
    "no-secret-store",
    "literal-credential",
    "secret-in-file",
    "secret-data-in-file",
    "not-built",
    "invalid-declaration",
]
OnlyWarning = Literal["hooks", "companions", "undeclared", "not-secret"]
CheckId = Acceptable | Absolute

NOTICES: Notices[CheckId, OnlyWarning] = Notices(
    acceptable=Acceptable, absolute=Absolute, only_warning=OnlyWarning, later=Never
)

_PASSED: dict[CheckId, str] = {
    "not-seen": "The whole cluster was read.",
    "not-adoptable": "No GitOps tool or operator has the objects, and none is to be skipped.",
    "other-manager": "No manager such as Fleet, Terraform or OLM has the objects.",
    "unusable-release": "The release has a deployed revision that can be read, and none is pending.",
    "failed-release": "The release's last revision is the deployed one.",
    "no-home": "One owner applies the folder from this repository.",
    "no-chart": "The chart is the one that was installed.",
    "not-rendered": "Helm renders the chart with these values.",
    "would-delete": "The chart renders every object that the release has.",
    "would-create": "Every object that is declared exists.",
    "would-fail": "The API server takes each object in a dry run.",
    "would-change": "The first sync changes no field.",
    "autoscaled": "No declared number of replicas contends with an autoscaler.",
    "hook-replaces": "No hook deletes an object that is in use.",
    "collision": "No other owner has one of the objects.",
    "second-install": "No other installation contends with this one.",
    "name-taken": "The names of the declarations are free.",
    "secret-values": "The tool can be given every value.",
    "no-secret-store": "The secret store exists.",
    "literal-credential": "Nothing that git gets looks like a credential.",
    "secret-in-file": "No file has a withheld credential, a URL's password, a private key or a known token.",
    "secret-data-in-file": "No file repeats the data of a Secret.",
    "file-exists": "No other file is overwritten.",
    "not-built": "A build of the folder gives the declarations unchanged.",
    "not-permitted": "No project or service account of the tool forbids what is declared.",
    "invalid-declaration": "The API server takes the declarations in a dry run.",
}


class Check(msgspec.Struct):
    id: str
    ok: bool
    message: str


class Fault(NamedTuple):
    message: str
    objects: Iterable[ObjectId] = ()


class CannotGoOn(Exception):
    """The checks that are left need what a failed one was to give."""


@dataclass
class Findings:
    accepted: frozenset[str]
    checks: list[Check] = field(default_factory=list)
    blockers: list[Notice] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    """With the blockers that were accepted."""

    def check(self, id: CheckId, faults: Iterable[Fault], remedy: str) -> bool:
        """Whether the adoption may go ahead, as far as this check goes."""
        notices = [NOTICES.blocker(id, *fault, remedy).notice for fault in faults]
        more = f" It is the first of {len(notices)}." * (len(notices) > 1)
        self.checks.append(Check(id, not notices, notices[0].message + more if notices else _PASSED[id]))
        passed = id in self.accepted & NOTICES.acceptable
        (self.warnings if passed else self.blockers).extend(notices)
        return passed or not notices

    def require(self, id: CheckId, faults: Iterable[Fault], remedy: str) -> None:
        if not self.check(id, faults, remedy):
            raise CannotGoOn

    def stop(self, id: CheckId, message: str, remedy: str) -> CannotGoOn:
        self.check(id, [Fault(message)], remedy)
        return CannotGoOn()

    def passed(self, id: CheckId, message: str = "") -> None:
        self.checks.append(Check(id, True, message or _PASSED[id]))

    def warn(self, id: OnlyWarning, fault: Fault, remedy: str) -> None:
        self.warnings.append(NOTICES.warning(id, *fault, remedy).notice)
