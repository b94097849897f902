"""A Helm 2 release in a transfer. It only gives objects up."""

from collections.abc import Callable, Sequence

from faros_migrate.tools import tiller
from faros_migrate.tools.party import Switch
from faros_migrate.tools.release_party import ReleaseParty
from namespacecheck.kube.resource import DEPLOYMENT
from namespacecheck.objects import ObjectId


class TillerParty(ReleaseParty):
    managers = ("tiller",)
    selector = "OWNER=TILLER,NAME={}"
    undeployed = "OWNER=TILLER,STATUS!=DEPLOYED"
    decode = staticmethod(tiller.Tiller.decode)

    @staticmethod
    def rewritten(release: bytes, manifest: str, keeps_hook: Callable[[str], bool]) -> bytes:
        return tiller.rewritten(release, manifest, keeps_hook)

    def switches(self) -> list[Switch]:
        """Tiller checks no ownership, so any upgrade would write the objects and list them again."""
        namespace = self.owner.name.partition("/")[0]
        return [
            Switch(body, ("spec", "replicas"), 0, not body["spec"].get("replicas"), "scale it to zero")
            for body in self.reader.labelled(DEPLOYMENT.group_kind, namespace, "app=helm,name=tiller")
        ]

    def busy(self) -> str:
        stopping = (s.body for s in self.switches() if s.is_off and s.body.get("status", {}).get("replicas"))
        return super().busy() or "".join(f"{ObjectId.of(body)} still has pods" for body in stopping)

    def how_to_drop(self, flags: Sequence[str]) -> list[str]:
        return ["Take them out of its chart before any upgrade: Tiller checks no ownership."]
