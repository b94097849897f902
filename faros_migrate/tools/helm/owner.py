"""A release of Helm or Tiller."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from faros_migrate.manifests.differences import changes
from faros_migrate.manifests.managed_fields import writers_of
from faros_migrate.manifests.metadata import Key, ObjectMeta, is_custom
from faros_migrate.manifests.patches import Edit
from faros_migrate.releases.history import History, UnreadableRecord
from faros_migrate.releases.metadata import KEEP, LONGEST_NAME, MANAGED_BY, RELEASE_NAME, RELEASE_NAMESPACE
from faros_migrate.releases.program import helm_flags
from faros_migrate.releases.records import STORES, selector
from faros_migrate.tools.base import Owner
from faros_migrate.tools.dry_runs import DryRuns, Outcome, Refused
from faros_migrate.tools.helm_library import ThroughHelm
from faros_migrate.tools.holds import Evidence, Hold, OwnerId
from faros_migrate.tools.suspension import ABSENT, NO_SOURCE, Refresh, State, Switch
from namespacecheck.kube.resource import DEPLOYMENT
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import shell, some


class _Release(Owner):
    follows = "nothing"

    def state(self) -> State:
        history = History(self.records())
        if not history.bodies:
            return ABSENT
        last = history.last
        is_pending = last.status.startswith("pending")
        doing = last.status if is_pending or last.status in ("uninstalling", "deleting") else ""
        # `helm test` leaves the status as it is, and stores the record that it read when it ends.
        with suppress(UnreadableRecord), history.decoded(last) as record:
            doing = "being tested" if record.is_being_tested else doing
        # Helm refuses to upgrade a pending release, and to uninstall it would delete the objects.
        delete = "delete", last.record.kind.lower(), last.record.name, "--namespace", last.record.namespace
        return ABSENT._replace(
            revision=f"{last.number} ({last.status})",
            busy=doing and f"revision {last.number} of {self.id} is {doing}",
            failure=f"revision {last.number} is failed." if last.status == "failed" else "",
            if_stuck=delete if is_pending else (),
        )

    def refresh(self, token: str) -> Refresh:
        return NO_SOURCE

    def records(self) -> list[Json]:
        namespace, _, name = self.id.name.partition("/")
        labels = selector(self.id.tool, f"name={name}")
        found = (body for kind in STORES for body in self.evidence.reader.labelled(kind, namespace, labels))
        return list(History(found).bodies.values())

    def listing(self, keys: Collection[Key]) -> set[Key]:
        history = History(self.records())
        return {key for revision in history.bodies for key in history.listed_in(revision, keys)}

    def let_go(self, keys: Collection[Key]) -> list[Edit]:
        return History(self.records()).removing(keys)

    def restore(self, keys: Collection[Key], saved: Sequence[Json]) -> list[Edit]:
        return History(self.records()).restoring(keys, saved)

    def wipes_keep_annotations(self, live: Json) -> str:
        return ""


class PlainRelease(_Release, ThroughHelm):
    title, unit, longest_name = "Helm", "release", LONGEST_NAME
    managers, common_labels = ("helm",), (MANAGED_BY,)

    def __init__(self, owner: OwnerId, evidence: Evidence) -> None:
        super().__init__(owner, evidence, declaration={}, is_remote=False, unseen_steps="")
        self.go_by(owner)

    def state(self) -> State:
        """An upgrade that is still rendering shows nowhere, and goes by the record as it read it."""
        return super().state()._replace(can_take_back=True)

    def runs(self, other: OwnerId) -> bool:
        return other == self.id

    def metadata_on(self, meta: ObjectMeta) -> dict[str, list[str]]:
        labels = [MANAGED_BY] if meta.labels.get(MANAGED_BY) == "Helm" else []
        return (
            {"labels": labels, "annotations": [RELEASE_NAME, RELEASE_NAMESPACE]}
            if self.is_named_by(meta)
            else {}
        )

    def keep_annotations(self, meta: ObjectMeta) -> dict[str, str]:
        return dict(KEEP)

    def how_to_drop(self, flags: Sequence[str]) -> list[str]:
        return [
            "Take them out of its chart before its next upgrade, which otherwise fails with an ownership "
            "error. Do not get past that with --take-ownership."
        ]

    def preview(self, server: DryRuns, manifest: Json) -> Outcome:
        return self._preview(server, manifest, self.applies_on_the_server)

    def caveats(self, server: DryRuns, manifest: Json, synced: Json) -> list[str]:
        """Helm 4 installs by server-side apply, and may then do otherwise than Helm 3."""
        try:
            by_helm_4 = Outcome() if self.exists else self._preview(server, manifest, on_the_server=True)
        except Refused as refusal:
            return [f"Helm 4 fails on it, unless it is given --server-side=false: {refusal}"]
        others = some(change.field for change in changes(synced, by_helm_4.synced or synced))
        unlike = f"Helm 4 gives another result for {others}, unless it is given --server-side=false."
        return [*by_helm_4.caveats, *[unlike] * bool(others)]

    def has_applied(self, meta: ObjectMeta, holds: Sequence[Hold]) -> bool:
        """Its annotations prove nothing, since a transfer writes those."""
        return self.lists(holds) is True

    def how_to_add(self, manifests: Sequence[str], namespace: str, flags: Sequence[str]) -> list[str]:
        home, _, name = self.id.name.partition("/")
        upgrade = shell(
            "helm", "upgrade", "--install", name, "CHART", "--namespace", home, *helm_flags(flags)
        )
        return [
            "Put them in its chart, and upgrade it. With Helm 4, add --server-side=false.",
            f"  {upgrade}",
            "Avoid --atomic, --rollback-on-failure, --force and --force-replace: they delete or replace what "
            "Helm adopts.",
        ]

    def _preview(self, server: DryRuns, manifest: Json, on_the_server: bool) -> Outcome:
        # With the ownership metadata it needs no --take-ownership, and then patches no custom resource.
        is_left = is_custom(manifest) and not on_the_server and self.is_named_by(ObjectMeta.of(server.live))
        anew = not (self.exists or is_left)
        outcome = self.after_helm(server, manifest, on_the_server=on_the_server, anew=anew)
        if on_the_server and outcome.synced:
            return replace(outcome, caveats=_conflicts(server.live, outcome.synced))
        return outcome


class TillerRelease(_Release):
    """It only gives objects up, and leaves no label or annotation on them."""

    managers = ("tiller",)

    def state(self) -> State:
        """Tiller checks no ownership, so any upgrade would write the objects and list them again."""
        state, namespace = super().state(), self.id.name.partition("/")[0]
        switches = [
            Switch(body, ("spec", "replicas"), 0, not body["spec"].get("replicas"), "scale it to zero")
            for body in self.evidence.reader.labelled(
                DEPLOYMENT.group_kind, namespace, "app=helm,name=tiller"
            )
        ]
        stopping = (s.body for s in switches if s.is_off and s.body.get("status", {}).get("replicas"))
        busy = state.busy or "".join(f"{ObjectId.of(body)} still has pods" for body in stopping)
        return state._replace(switches=switches, busy=busy, failure="")

    def runs(self, other: OwnerId) -> bool:
        return False

    def metadata_on(self, meta: ObjectMeta) -> dict[str, list[str]]:
        return {}

    def keep_annotations(self, meta: ObjectMeta) -> dict[str, str]:
        return {}

    def how_to_drop(self, flags: Sequence[str]) -> list[str]:
        return ["Take them out of its chart before any upgrade: Tiller checks no ownership."]


def _conflicts(live: Json, synced: Json) -> list[str]:
    writers = writers_of(live)
    rivals = {
        change.field: names
        for change in changes(live, synced)
        if (names := {each.manager for each in writers if each.wrote(change.field)} - {"helm"})
    }
    if not rivals:
        return []
    return [
        f"Helm 4 stops at a conflict with {some(sorted(set().union(*rivals.values())))} over {some(rivals)}, "
        "unless it is given --server-side=false or --force-conflicts."
    ]
