"""A Helm 3 or 4 release in a transfer."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

import msgspec

from faros_migrate.tools import helm, stored_release
from faros_migrate.tools.interface import Owner
from faros_migrate.tools.marks import Marks
from faros_migrate.tools.release_party import ReleaseParty
from faros_migrate.tools.releases import Revision
from namespacecheck.objects import Json
from namespacecheck.text import shell

_Fields = dict[str, msgspec.Raw]
"""What is not decoded is written back byte for byte."""


class _Run(msgspec.Struct):
    phase: str = ""


class _Hook(msgspec.Struct):
    events: list[str] | None = None
    last_run: _Run | None = None


class _Hooks(msgspec.Struct):
    hooks: list[_Hook] | None = None


class HelmParty(ReleaseParty):
    managers = ("helm",)
    common_marks = (helm.MANAGED_BY,)
    selector = "owner=helm,name={}"
    undeployed = "owner=helm,status!=deployed"
    decode = staticmethod(helm.Helm.decode)

    @staticmethod
    def rewritten(release: bytes, manifest: str, keeps_hook: Callable[[str], bool]) -> bytes:
        fields = msgspec.json.decode(release, type=_Fields)
        changed: Json = {"manifest": manifest}
        if "hooks" in fields:
            hooks = msgspec.json.decode(fields["hooks"]) or []
            changed["hooks"] = [hook for hook in hooks if keeps_hook(hook.get("manifest", ""))]
        return msgspec.json.encode(fields | changed)

    def runs(self, release: Owner) -> bool:
        return release == self.owner

    def _doing(self, last: Revision, record: Json) -> str:
        """`helm test` leaves the status as it is, and stores the record that it read when it ends."""
        with suppress(stored_release.BadRecord), stored_release.reading():
            hooks = msgspec.json.decode(stored_release.unpack(record), type=_Hooks).hooks or ()
            if any("test" in (hook.events or ()) and hook.last_run == _Run("Running") for hook in hooks):
                return "being tested"
        return super()._doing(last, record)

    def guard(self, marks: Marks) -> dict[str, str]:
        return {helm.POLICY: "keep"}

    def can_take_back(self) -> bool:
        """An upgrade that is still rendering shows nowhere, and goes by the record as it read it."""
        return True

    def failure(self) -> str | None:
        return "".join(
            f"revision {last.number} is {last.status}."
            for last, _ in self.history()[-1:]
            if last.status == "failed"
        )

    def marks(self, marks: Marks) -> dict[str, list[str]]:
        stamped = (marks.annotations.get(name) for name in (helm.RELEASE_NAMESPACE, helm.RELEASE_NAME))
        if tuple(stamped) != self._address:
            return {}
        labels = [helm.MANAGED_BY] if marks.labels.get(helm.MANAGED_BY) == "Helm" else []
        return {"labels": labels, "annotations": [helm.RELEASE_NAME, helm.RELEASE_NAMESPACE]}

    def how_to_drop(self, flags: Sequence[str]) -> list[str]:
        return [
            "Take them out of its chart before its next upgrade, which otherwise fails with an ownership "
            "error. Do not get past that with --take-ownership."
        ]

    def how_to_add(self, manifests: Sequence[str], namespace: str, flags: Sequence[str]) -> list[str]:
        home, _, name = self.owner.name.partition("/")
        flags = ["--kube-context" if word == "--context" else word for word in flags]
        return [
            "Put them in its chart, and upgrade it. With Helm 4, add --server-side=false.",
            f"  {shell('helm', 'upgrade', '--install', name, 'CHART', '--namespace', home, *flags)}",
            "Avoid --atomic, --rollback-on-failure, --force and --force-replace: they delete or replace what "
            "Helm adopts.",
        ]

    @cached_property
    def _address(self) -> tuple[str, str]:
        """What its stamps say. The release's namespace need not be that of its records."""
        namespace, _, name = self.owner.name.partition("/")
        for _, body in self.history()[-1:]:
            with suppress(stored_release.BadRecord), stored_release.reading():
                namespace = self.decode(stored_release.unpack(body)).namespace or namespace
        return namespace, name
