"""What an install or an upgrade does to an object, in Helm itself and in a controller that embeds it.

On the client, Helm patches three ways: the release's stored manifest says which fields to remove. On the
server, the field managers say so. Helm 4 installs on the server, and upgrades a release as it was last
applied.
"""

from collections.abc import Mapping
from dataclasses import replace

from faros_migrate.manifests import dialects, fields, patches
from faros_migrate.manifests.differences import changes
from faros_migrate.manifests.metadata import Key, ObjectMeta, is_custom
from faros_migrate.releases.installed import InstalledRelease, read_release
from faros_migrate.releases.metadata import HOOK, MANAGED_BY, POLICY, is_kept, ownership_metadata
from faros_migrate.releases.program import Destination
from faros_migrate.releases.records import objects_of
from faros_migrate.tools import dry_runs
from faros_migrate.tools.base import Applier
from faros_migrate.tools.dry_runs import DryRuns, Outcome, Unsupported
from faros_migrate.tools.holds import OwnerId
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import some


class ThroughHelm(Applier):
    dialect = dialects.KUBECTL
    applies_on_the_server: bool

    def go_by(self, release: OwnerId, namespace: str = "", *, is_uninstalled: bool = False) -> None:
        """`namespace` is where a release that is not installed yet would be, if not beside its records."""
        found = self.evidence.releases.get(release)
        self._installed = found if found and found.history.is_installed and not is_uninstalled else None
        self._applied: dict[Key, Json] | None = None
        stored_in, _, name = release.name.partition("/")
        self.release = release
        self.namespace = self._installed.namespace if self._installed else namespace or stored_in
        self.ownership_metadata = ownership_metadata(self.namespace, name)
        self.applies_on_the_server = bool(self._installed and self._installed.is_applied_on_the_server)
        status = self._installed.history.last.status if self._installed else ""
        refusal = f"Release {release.name} is {status}, and Helm refuses to upgrade it until that ends."
        self.notes = [refusal] * status.startswith("pending")

    @property
    def exists(self) -> bool:
        return bool(self._installed)

    @property
    def destination(self) -> Destination:
        stored_in, _, name = (self.release or self.id).name.partition("/")
        return Destination(name, self.namespace, stored_in, self.exists)

    def deployed(self) -> InstalledRelease | None:
        """Returns its last revision, if that is deployed. Raises BadRecord."""
        history = self._installed and self._installed.history
        return (
            read_release(history.last, history.bodies[history.last])
            if history and history.deployed == history.last
            else None
        )

    def applied(self) -> Mapping[Key, Json]:
        if self._applied is None:
            applied = {}
            if self._installed and self._installed.is_readable:
                history = self._installed.history
                with history.decoded(history.deployed or history.last) as record:
                    objects = objects_of(record.manifest)
                    applied = {key: obj for obj in objects for key in record.keys_of(ObjectMeta.of(obj))}
            self._applied = applied
        return self._applied

    def obstacles(self) -> Mapping[ObjectId, str]:
        reader = self.evidence.reader
        cause = (
            "The release's record has it at {}, which the server does not serve, so Helm refuses every "
            "upgrade. Mend the record, as with `helm mapkubeapis`."
        )
        stored = {ObjectId.of(obj) for obj in self.applied().values()}
        return {
            ObjectId(at.api_version, at.kind, at.namespace or self.namespace, at.name): cause.format(
                at.api_version
            )
            for at in sorted(stored)
            if (at.api_version, at.kind) not in reader.by_version and at.api_version not in reader.failed
        }

    def skips(self, meta: ObjectMeta) -> str:
        return ""

    def hook(self, meta: ObjectMeta) -> str:
        return HOOK if HOOK in meta.annotations else ""

    def dropped(self, meta: ObjectMeta) -> tuple[bool, str]:
        if is_kept(meta):
            return False, f"The upgrade leaves it behind, because it has {POLICY}: keep."
        return True, "The release has it and the manifests do not, so the upgrade deletes it."

    def deletes_later(self, manifest: ObjectMeta) -> bool:
        return not (self.hook(manifest) or is_kept(manifest))

    def after_helm(self, server: DryRuns, manifest: Json, *, on_the_server: bool, anew: bool) -> Outcome:
        """Its own labels and annotations are applied too, and left out of the outcome.

        `anew` is whether it goes by the manifest alone, as an install does.
        """
        sent = fields.with_metadata(manifest, "labels", self.own_labels)
        for part, entries in self.ownership_metadata.items():
            sent = fields.with_metadata(sent, part, entries)
        live = ObjectMeta.of(server.live)
        if on_the_server:
            outcome = _on_the_server(server, sent, self.managers[0], installing=anew)
        elif self.replaces:
            whole = dry_runs.after_removals(server, server.live, sent)
            outcome = Outcome(whole, dry_runs.unknown_fields(sent, whole))
        else:
            outcome = _on_the_client(server, sent, self.applied().get(live.key), installing=anew)
        if not outcome.synced:
            return outcome
        # Overwriting another tool's managed-by label is a change like any other.
        labels = [*self.own_labels, *(() if MANAGED_BY in live.labels else (MANAGED_BY,))]
        synced = fields.with_metadata(outcome.synced, "labels", {key: live.labels.get(key) for key in labels})
        annotations = {key: live.annotations.get(key) for key in self.ownership_metadata["annotations"]}
        return replace(outcome, synced=fields.with_metadata(synced, "annotations", annotations))


def _on_the_client(server: DryRuns, manifest: Json, applied: Json | None, *, installing: bool) -> Outcome:
    if installing or not is_custom(manifest):
        synced = dry_runs.three_way(server, applied or {}, manifest)
        return Outcome(synced, dry_runs.unknown_fields(manifest, synced))
    # An upgrade compares a custom resource with the stored manifest alone, so it does not see drift.
    before = fields.as_declared(applied) if applied else manifest
    patch = patches.merge_patch(fields.content(before), fields.content(manifest))
    synced = server.patch(patch, "merge") if patch else server.live
    whole = dry_runs.three_way(server, before, manifest)
    left = [change.field for change in changes(synced, whole) if not change.field.startswith("metadata.")]
    caveat = f"An upgrade leaves {some(left)} unlike the chart: in a custom resource it sees no drift."
    if not applied:
        caveat = f"Helm adopts it as it is. Only an install with --take-ownership changes {some(left)}."
    return Outcome(synced, dry_runs.unknown_fields(manifest, whole), caveats=[caveat] if left else [])


def _on_the_server(server: DryRuns, manifest: Json, manager: str, *, installing: bool) -> Outcome:
    try:
        synced = server.apply(manifest, manager)
    except Unsupported:
        return Outcome(unknown="It applies on the server, which this API server cannot do.")
    return Outcome(dry_runs.after_taking_over(server, synced, [manager]) if installing else synced)
