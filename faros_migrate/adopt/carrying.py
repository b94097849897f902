"""Live beats stored: carries each difference between a render and the cluster into the declaration."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from faros_migrate.adopt import additions, drift, value_search
from faros_migrate.adopt.previews import Preview, Previewer
from faros_migrate.adopt.proposal import Adopting, Carried, Difference, Part
from faros_migrate.manifests.checkout import Files
from faros_migrate.manifests.differences import Change, changes
from faros_migrate.manifests.managed_fields import without_managers
from faros_migrate.manifests.patches import merged
from faros_migrate.manifests.programs import ProgramFailed, staged
from faros_migrate.releases.next_revision import has_template_with
from faros_migrate.releases.program import Renderer
from faros_migrate.tools.declarations import Patch, Rendering
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy.known import is_secret

_MOST_TRIALS = 40
_REVISION = r"\.Release\.Revision\b"
_Objects = dict[ObjectId, Json]
_Gaps = dict[tuple[ObjectId, str], Change]


class Carrier:
    def __init__(self, adopting: Adopting, renderer: Renderer, previewer: Previewer, values: Json) -> None:
        self._adopting, self._renderer, self._previewer = adopting, renderer, previewer
        self.values = values
        self.patches: list[Patch] = []
        self.patched: list[Part] = []
        """What the patches set."""
        self.newlines: list[str] = []
        """The fields that are patched only for the newline at their end."""
        self._wanted: _Objects = {}
        """What a render must give for the first sync to change nothing."""
        self._live: _Objects = {}
        self._trials = 0

    def carry(self, defaults: Json, chart: Files) -> tuple[Rendering, list[Preview]]:
        """The last render, which is of exactly what is declared, and its preview."""
        each = self._adopting.survey.client.each
        rendering = self._render(self.values)
        objects = self._by_id(rendering)
        previews = each(self._previewer.preview, objects.values())
        self._live = {seen.id: seen.live for seen in previews if seen.live}
        self._adopting.withheld.learn_secrets(self._live.values())
        for body in (*objects.values(), *self._live.values()):
            self._adopting.withheld.learn_rendered(body)
        self._wanted = dict(zip(objects, each(self._settled, previews), strict=True))
        is_numbered = self._adopting.gitops.can_patch and has_template_with(chart, _REVISION)
        if self._wanted == objects and not is_numbered:
            return rendering, previews
        objects = self._as_values(objects, defaults)
        later = self._at_a_later_revision(chart) if is_numbered else {}
        self._as_patches(later if later.keys() == objects.keys() else objects)
        # Rendered anew, so that whatever is random shows as a change.
        rendering = self._render(self.values, self.patches)
        return rendering, each(self._previewer.preview, self._by_id(rendering).values())

    def _settled(self, seen: Preview) -> Json:
        # What kubectl set is carried even if it equals a default, or only the server's dry run keeps it.
        seen = self._previewer.settle(seen, _without_hand_edits)
        if seen.live and not is_secret(seen.live):
            bare = additions.without_additions(self._adopting.survey, seen)
            seen = self._previewer.settle(seen, lambda _: bare)
        return seen.manifest

    def _as_values(self, objects: _Objects, defaults: Json) -> _Objects:
        """A value is kept if it closes a gap and opens none, as a checksum in a pod template would."""
        tried: set[tuple[ObjectId, drift.Pointer]] = set()
        while untried := [pair for pair in self._edits(objects) if (pair[0], pair[1].pointer) not in tried]:
            identity, edit = untried[0]
            tried.add((identity, edit.pointer))
            gaps = self._gaps(objects)
            for path, value in value_search.guesses(merged(defaults, self.values), identity, edit):
                values = merged(self.values, value_search.nested(path, value))
                trial = self._try(values)
                if trial.keys() == objects.keys() and (left := self._gaps(trial)).keys() < gaps.keys():
                    for gap in (gap for gap in gaps if gap not in left):
                        self._note(gap[0], gaps[gap], "value", ".".join(path))
                    self.values, objects = values, trial
                    break
        return objects

    def _at_a_later_revision(self, chart: Files) -> _Objects:
        """A first sync that has to be tried again has another number, so what shows that is pinned anyway."""
        later = {
            path: re.sub(rf"(?<![\w)])(?:\$\w*)?(?:\.\w+)*{_REVISION}".encode(), rb"(add1 \g<0>)", text)
            if "/templates/" in f"/{path}"
            else text
            for path, text in chart.items()
        }
        with staged(later) as folder, suppress(ProgramFailed):
            return self._by_id(
                self._adopting.gitops.render(replace(self._renderer, chart=folder), self.values, [])
            )
        return {}

    def _as_patches(self, objects: _Objects) -> None:
        for identity, manifest in objects.items():
            edits = list(drift.edits(manifest, self._wanted[identity]))
            # A patch of a Secret's data would put that into git.
            patchable = self._adopting.gitops.can_patch and not (
                is_secret(manifest) and any(edit.pointer[0] != "metadata" for edit in edits)
            )
            if edits and patchable:
                self.patches.append(Patch(manifest, drift.json_patch(edits)))
                self.newlines += [
                    f"{'.'.join(e.names)} of {identity}" for e in edits if e.after == f"{e.before}\n"
                ]
                self.patched += [Part(identity, edit.after, edit.names) for edit in edits]
            for change in self._changes(identity, manifest):
                self._note(identity, change, "patch" if patchable else "no")

    def _note(self, identity: ObjectId, change: Change, carried: Carried, value: str = "") -> None:
        managers = [] if change.live is None else additions.managers_of(self._live[identity], change.field)
        difference = Difference(identity, change.field, change.after, change.live, carried, value, managers)
        self._adopting.differences.append(difference)

    def _try(self, values: Json) -> _Objects:
        self._trials += 1
        if self._trials <= _MOST_TRIALS:
            with suppress(ProgramFailed):
                return self._by_id(self._render(values))
        return {}

    def _render(self, values: Json, patches: list[Patch] | None = None) -> Rendering:
        return self._adopting.gitops.render(self._renderer, values, patches or [])

    def _by_id(self, rendering: Rendering) -> _Objects:
        survey, namespace = self._adopting.survey, self._previewer.namespace
        return {survey.placed(obj, namespace): drift.with_encoded_data(obj) for obj in rendering.objects}

    def _edits(self, objects: _Objects) -> Iterator[tuple[ObjectId, drift.Edit]]:
        for identity, manifest in objects.items():
            for edit in drift.edits(manifest, self._wanted[identity]):
                # No value sets .Release.Service.
                if (edit.before, edit.after) != ("Helm", "Tiller"):
                    yield identity, edit

    def _gaps(self, objects: _Objects) -> _Gaps:
        return {
            (identity, change.field): change
            for identity, manifest in objects.items()
            for change in self._changes(identity, manifest)
        }

    def _changes(self, identity: ObjectId, manifest: Json) -> list[Change]:
        return changes(self._wanted[identity], manifest, self._adopting.disclosure)


def _without_hand_edits(body: Json) -> Json:
    """Less the fields that only kubectl has set. The time of a restart is no setting."""

    def is_by_hand(entry: Json) -> bool:
        manager: str = entry.get("manager") or ""
        return manager.startswith("kubectl") and manager != "kubectl-rollout"

    return without_managers(body, is_by_hand)
