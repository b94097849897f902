"""The checks of an adoption. One that fails is a blocker of the same id."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Never, cast

import msgspec

from faros_migrate.runs.notices import Notices
from faros_migrate.runs.plan import Notice
from namespacecheck.objects import ObjectId

Acceptable = Literal[
    "not-seen",
    "other-manager",
    "operator-running",
    "failed-release",
    "would-change",
    "would-create",
    "autoscaled",
    "hook-replaces",
    "second-install",
    "file-exists",
    "not-permitted",
    "not-decrypted",
    "not-checked",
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
    "not-encrypted",
    "literal-credential",
    "secret-in-file",
    "secret-data-in-file",
    "not-built",
    "still-declared",
    "invalid-declaration",
]
OnlyWarning = Literal["hooks", "companions", "undeclared", "not-secret", "pinned"]
CheckId = Acceptable | Absolute

NOTICES: Notices[CheckId, OnlyWarning] = Notices(
    acceptable=Acceptable, absolute=Absolute, only_warning=OnlyWarning, later=Never
)

_PASSED: dict[CheckId, str] = {
    "not-seen": "The whole cluster was read.",
    "not-adoptable": "No GitOps tool or operator has the objects, and none is to be skipped.",
    "other-manager": "No manager such as Fleet, Terraform or OLM has the objects.",
    "operator-running": "Flux v1's Helm operator is stopped.",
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
    "secret-values": "The tool can be given every value and every Secret.",
    "no-secret-store": "The secret store exists.",
    "not-encrypted": "sops encrypts all the data of each Secret, by the repository's rules.",
    "not-decrypted": "The keys of the folder's owner decrypt each Secret.",
    "literal-credential": "Nothing that git gets looks like a credential.",
    "secret-in-file": "No file has a withheld credential, a URL's password, a private key or a known token.",
    "secret-data-in-file": "No file repeats the data of a Secret.",
    "file-exists": "No other file is overwritten.",
    "not-built": "A build of the folder gives the declarations unchanged.",
    "still-declared": "No file of an earlier run declares what is now blocked.",
    "not-checked": "A merge brings nothing else.",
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
    _checks: dict[str, Check] = field(default_factory=dict)
    _notices: dict[str, list[Notice]] = field(default_factory=dict)

    @property
    def checks(self) -> list[Check]:
        return list(self._checks.values())

    @property
    def blockers(self) -> list[Notice]:
        return [each for id, found in self._notices.items() if not self._passes(id) for each in found]

    @property
    def warnings(self) -> list[Notice]:
        """With the blockers that were accepted."""
        return [each for id, found in self._notices.items() if self._passes(id) for each in found]

    def check(self, id: CheckId, faults: Iterable[Fault], remedy: str) -> bool:
        """Whether the adoption may go ahead, as far as this check goes. It replaces its earlier outcome."""
        self._notices[id] = notices = [NOTICES.blocker(id, *fault, remedy).notice for fault in faults]
        self._checks[id] = _check_of(id, notices)
        return self._passes(id) or not notices

    def require(self, id: CheckId, faults: Iterable[Fault], remedy: str) -> None:
        if not self.check(id, faults, remedy):
            raise CannotGoOn

    def stop(self, id: CheckId, message: str, remedy: str) -> CannotGoOn:
        self.check(id, [Fault(message)], remedy)
        return CannotGoOn()

    def passed(self, id: CheckId, message: str = "") -> None:
        self._checks[id] = Check(id, True, message or _PASSED[id])

    def warn(self, id: OnlyWarning, fault: Fault, remedy: str) -> None:
        if (notice := NOTICES.warning(id, *fault, remedy).notice) not in self._notices.setdefault(id, []):
            self._notices[id].append(notice)

    def _passes(self, id: str) -> bool:
        return id in NOTICES.only_warning or id in self.accepted & NOTICES.acceptable


def all_checks(findings: Iterable[Findings], notices: Iterable[Notice]) -> list[Check]:
    """One of each id, for all the subjects and the notices that are reported of them."""
    made, failed = defaultdict(list), defaultdict(list)
    for check in (check for each in findings for check in each.checks):
        made[check.id].append(check)
    for notice in notices:
        failed[notice.id].append(notice)
    return [
        alike[0] if len(alike) == 1 else _check_of(cast(CheckId, id), failed[id])
        for id, alike in made.items()
    ]


def _check_of(id: CheckId, notices: list[Notice]) -> Check:
    more = f" It is the first of {len(notices)}." * (len(notices) > 1)
    return Check(id, not notices, notices[0].message + more if notices else _PASSED[id])
