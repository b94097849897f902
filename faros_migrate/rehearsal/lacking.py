"""Names each controller and webhook that the cluster has and the copy lacks, where it bears on the result."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from faros_migrate.manifests.metadata import CRD, is_custom, selects
from faros_migrate.rehearsal.audit import Audit, Call
from faros_migrate.rehearsal.causes import definition_of
from faros_migrate.rehearsal.copying import API_SERVICE, SERVICE, Original
from faros_migrate.rehearsal.effects import Effect
from faros_migrate.rehearsal.history import OWN_FINALIZERS
from faros_migrate.rehearsal.local_copy import LocalCopy
from faros_migrate.tools.holds import SUSPENDED, merged
from faros_migrate.tools.records import Records
from faros_migrate.tools.registry import RECONCILERS
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.objects import Json
from namespacecheck.text import some

_IN_USE = {"kubernetes.io/pvc-protection", "kubernetes.io/pv-protection"}
_OPERATIONS = {
    "deleted": ["DELETE"],
    "recreated": ["DELETE", "CREATE"],
    "created": ["CREATE"],
    "changed": ["UPDATE"],
}
_Finding = tuple[str, str, object]
"""What is lacking, a sentence with a place for the objects on which that bears, and one of those."""


@dataclass
class Lacking:
    copy: LocalCopy
    original: Original
    effects: Sequence[Effect]
    audit: Audit
    before: Records
    after: Records
    alive: set[str]
    """The UIDs that are there at the end."""

    def gaps(self) -> list[Gap]:
        found: dict[tuple[str, str], set[str]] = defaultdict(set)
        for part in (
            self._finalizers,
            self._built_in,
            self._reconcilers,
            self._operators,
            self._admission,
            self._uncopied,
            self._other_servers,
        ):
            for lacking, sentence, subject in part():
                found[lacking, sentence].add(str(subject))
        return [
            Gap(lacking, sentence.replace("{}", some(sorted(subjects), 3)))
            for (lacking, sentence), subjects in sorted(found.items())
        ]

    def _finalizers(self) -> Iterator[_Finding]:
        for effect in self.effects:
            for name in set(effect.waits_for if effect.is_lost else ()) - OWN_FINALIZERS - _IN_USE:
                yield f"finalizer {name}", "Its controller may do more with {}.", effect.meta.id

    def _built_in(self) -> Iterator[_Finding]:
        for effect in self.effects:
            autoscaler = self.copy.autoscalers.get(effect.meta.key[1:])
            if autoscaler and "spec.replicas" in effect.fields:
                yield str(autoscaler), "It may scale {} again.", effect.meta.id
            if effect.is_lost and effect.meta.key[:2] == ("", "Node"):
                yield "pod garbage collector", "It would delete the pods of {}.", effect.meta.id

    def _reconcilers(self) -> Iterator[_Finding]:
        before, after = self.before, self.after
        for effect in (each for each in self.effects if each.before):
            meta = effect.meta if effect.is_lost or not effect.after else effect.after
            for hold in merged((before if effect.is_lost else after).holds(meta)):
                unit = after.units.get(hold.owner)
                if hold.by_reference:
                    is_at_work = any(
                        each.controller
                        and each.uid in self.alive
                        and is_custom({"apiVersion": each.api_version})
                        for each in meta.owners
                    )
                else:
                    is_at_work = unit.state != SUSPENDED if unit else hold.owner not in before.units
                if hold.contends and hold.owner.tool in RECONCILERS and is_at_work:
                    yield str(hold.owner), "Its controller may write {} again.", meta.id

    def _operators(self) -> Iterator[_Finding]:
        """A custom resource has a controller if it has a status. A deleted one matters by its finalizers."""
        is_controlled = cache(self.copy.has_status_subresource)
        for effect in self.effects:
            meta, name = effect.meta, definition_of(effect)
            is_of_a_crd = is_custom({"apiVersion": meta.id.api_version}) and meta.key[:2] not in (
                CRD,
                API_SERVICE,
            )
            if is_of_a_crd and effect.what != "deleted" and (effect.has_status or is_controlled(name)):
                yield f"controller of {name}", "It would act on {}.", meta.id

    def _admission(self) -> Iterator[_Finding]:
        hooks = self.copy.webhooks
        for call, labels, subject in self._writes() if hooks else ():
            for hook in hooks:
                if any(_fits(rule, call) for rule in hook.get("rules") or ()) and self._is_selected(
                    hook, call, labels
                ):
                    yield f"webhook {hook['name']}", "It could refuse or change the writes to {}.", subject

    def _writes(self) -> Iterator[tuple[Call, list[dict[str, str]] | None, object]]:
        """Each with its object's labels, where those are known."""
        for effect in self.effects:
            identity, labels = effect.meta.id, [each.labels for each in (effect.before, effect.after) if each]
            resource = self.copy.resources.get(effect.meta.key[:2])
            for operation in _OPERATIONS[effect.what] if resource else ():
                assert resource
                yield (
                    Call(
                        operation,
                        resource.group,
                        "",
                        resource.plural,
                        "",
                        identity.namespace,
                        identity.name,
                        True,
                    ),
                    labels,
                    identity,
                )
        seen = {each.key for each in self.effects}
        for call in self.audit.calls:
            is_review = call.group in ("authorization.k8s.io", "authentication.k8s.io")
            if (
                call.operation
                and call.succeeded
                and not is_review
                and (call.subresource or call.key not in seen)
            ):
                yield call, None, _subject(call)

    def _is_selected(self, hook: Json, call: Call, labels: Iterable[dict[str, str]] | None) -> bool:
        namespace = call.name if (call.group, call.plural) == ("", "namespaces") else call.namespace
        place = self.copy.namespace_labels.get(namespace)
        if place is not None and not selects(hook.get("namespaceSelector") or {}, place):
            return False
        return labels is None or any(selects(hook.get("objectSelector") or {}, each) for each in labels)

    def _uncopied(self) -> Iterator[_Finding]:
        """What dumps leave out."""
        for meta in (each.meta for each in self.effects if each.what != "deleted"):
            if meta.id.kind in self.original.trimmed:
                yield (
                    f"{meta.id.kind} controller",
                    "The dumps lack specs that it needs to act on {}.",
                    meta.id,
                )
        partial = {
            (each.group, each.plural): each
            for kind, each in self.copy.resources.items()
            if kind not in self.original.covered
        }
        for call in self.audit.calls:
            resource = partial.get((call.group, call.plural))
            if resource and call.name and not call.succeeded and self.original.served_by is None:
                yield str(resource), "The dumps lack that kind, and the command asked for {}.", _subject(call)

    def _other_servers(self) -> Iterator[_Finding]:
        """Aggregated APIs and conversion webhooks."""
        original = self.original
        for name, service in original.aggregated.items():
            lacking, group = f"APIService {name}", name.partition(".")[2]
            for call in self.audit.calls:
                if call.group == group or (call.plural, call.name) == ("apiservices", name):
                    yield lacking, "The copy lacks it, and the command asked for {}.", _subject(call)
            for effect in self.effects:
                if effect.meta.key[0] == group:
                    yield lacking, "Its server, and not the copy's, decides on {}.", effect.meta.id
                elif effect.is_lost and effect.meta.key == (*SERVICE, *service):
                    yield lacking, "It would be down without {}.", effect.meta.id
        for call in self.audit.calls:
            name = call.name if call.plural == "customresourcedefinitions" else f"{call.plural}.{call.group}"
            rewrites_it = call.name == name and call.operation == "UPDATE"
            asks_for_another = call.name != name and call.version != original.converted.get(name)
            if name in original.converted and (rewrites_it or asks_for_another):
                yield (
                    f"conversion webhook of {name}",
                    "The copy converts nothing, which bears on {}.",
                    _subject(call),
                )


def _subject(call: Call) -> str:
    return f"{call.plural} {'/'.join(filter(None, (call.namespace, call.name)))}".strip()


def _fits(rule: Json, call: Call) -> bool:
    """At any version, since the server converts a request for a webhook that asks for another."""

    def has(name: str, *values: str) -> bool:
        return not {*values}.isdisjoint(rule.get(name) or ())

    part = call.subresource
    resources = (f"{call.plural}/{part}", f"*/{part}") if part else (call.plural, "*")
    is_namespaced = bool(call.namespace) and call.plural != "namespaces"
    return (
        has("operations", "*", call.operation)
        and has("apiGroups", "*", call.group)
        and has("resources", "*/*", f"{call.plural}/*", *resources)
        and rule.get("scope", "*") in ("*", "Namespaced" if is_namespaced else "Cluster")
    )
