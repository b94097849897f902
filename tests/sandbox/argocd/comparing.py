"""Compares an Application's source with the cluster."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from ..informer import key_of
from .applying import content
from .live import UNSEEN
from .objects import (
    instance_of,
    is_healthy,
    is_hook,
    is_skipped,
    listed,
    name_of,
    option,
    policy_of,
    reference_to,
    runs_at,
    wave_of,
)
from .patches import without_ignored
from .sources import Unreadable

_COMPARE_OPTIONS = "argocd.argoproj.io/compare-options"


@dataclass
class Resource:
    """An object of the source, or one that only has the mark, and so no target."""

    target: dict | None
    live: dict | None
    is_copy: bool = False
    differs: bool = True

    @property
    def obj(self):
        return self.target or self.live

    @property
    def counts(self):
        return not (self.is_copy or is_hook(self.live or self.target) or is_skipped(self.obj))


@dataclass
class Comparison:
    """After an `error` it has no targets, so it holds only what has the mark, as if all were to be pruned."""

    source: dict
    revision: str
    source_type: str | None = None
    error: str | None = None
    resources: list = field(default_factory=list)
    hooks: list = field(default_factory=list)
    conditions: list = field(default_factory=list)

    @property
    def status(self):
        if self.error:
            return "Unknown"
        differing = [each for each in self.resources if each.counts and each.differs]
        if any(
            each.target or "IgnoreExtraneous" not in listed(each.live, _COMPARE_OPTIONS) for each in differing
        ):
            return "OutOfSync"
        return "Synced"

    @property
    def health(self):
        lives = [each.live for each in self.resources if not is_hook(each.obj)]
        if lives and not any(lives):
            return "Missing"
        return "Healthy" if all(map(is_healthy, filter(None, lives))) else "Progressing"

    def has_hook(self, moment):
        return any(runs_at(moment, hook) for hook in self.hooks)

    def entries(self):
        """What status.resources says."""
        entries = []
        for each in sorted(self.resources, key=lambda each: "/".join(name_of(each.obj))):
            status = ("OutOfSync" if each.differs else "Synced") if each.counts else None
            entry = reference_to(each.obj) | {
                "status": "Unknown" if self.error else status,
                "hook": is_hook(each.live or each.target),
                "requiresPruning": not each.target and not each.is_copy,
                "syncWave": wave_of(each.obj) if each.target or is_hook(each.obj) else 0,
            }
            entries.append({key: value for key, value in entry.items() if value})
        return entries


class Comparer:
    def __init__(self, sources, live, applier):
        self._sources, self._live, self._applier = sources, live, applier

    def compare(self, app, source, revision, **freshness):
        found, targets = Comparison(source, revision), []
        marked = self._live.marked(app)
        try:
            found.revision, found.source_type, targets = self.targets(app, source, revision, **freshness)
        except Unreadable as error:
            found.error = (
                f"Failed to load target state: failed to generate manifest for source 1 of 1: {error}"
            )
            found.conditions.append(("ComparisonError", found.error))
        found.hooks = [obj for obj in targets if is_hook(obj)]
        for name, target in {name_of(obj): obj for obj in targets if not is_hook(obj)}.items():
            if target["kind"] in UNSEEN:
                message = f"Resource {name[0]}/{name[1]} {name[3]} is excluded in the settings"
                found.conditions.append(("ExcludedResourceWarning", message))
                continue
            marked.pop(name, None)
            found.resources.append(Resource(target, self._live.get(target)))
        self._find_differences(app, [each for each in found.resources if each.live])
        found.conditions += self._shared(app, [each.live for each in found.resources if each.live])
        found.resources += [Resource(None, obj, self._live.tracking.is_copy(obj)) for obj in marked.values()]
        return found

    def targets(self, app, source, revision, **freshness):
        """The revision, the type of source, and its objects with their namespaces and marks."""
        revision, kind, objects = self._sources.render(app, source, revision, **freshness)
        return revision, kind, [self._live.tracking.marked(self._placed(app, obj), app) for obj in objects]

    def _placed(self, app, obj):
        metadata = dict(obj.get("metadata") or {})
        namespace = metadata.pop("namespace", None) or app["spec"]["destination"].get("namespace")
        if namespace and self._live.is_namespaced(obj):
            metadata["namespace"] = namespace
        return obj | {"metadata": metadata}

    def _shared(self, app, lives):
        for obj in lives:
            if (holder := self._live.tracking.holder(obj)) not in ("", instance_of(app)):
                both = f"{'/'.join(key_of(app))} and {holder.replace('_', '/')}"
                yield (
                    "SharedResourceWarning",
                    f"{obj['kind']}/{key_of(obj)[1]} is part of applications {both}",
                )

    def _find_differences(self, app, resources):
        def is_server_side(resource):
            asked = option("ServerSideApply", resource.target, policy_of(app).get("syncOptions", ()))
            return asked == "true" or "ServerSideDiff=true" in listed(app, _COMPARE_OPTIONS)

        for server_side in (False, True):
            alike = [each for each in resources if is_server_side(each) == server_side]
            outcomes = self._applier.foresee([(each.target, each.live) for each in alike], server_side)
            for each, outcome in zip(alike, outcomes, strict=True):
                both = (self._significant(app, each, obj) for obj in (outcome, content(each.live)))
                each.differs = outcome is None or next(both) != next(both)

    def _significant(self, app, resource, obj):
        group, kind, namespace, name = name_of(resource.target)
        rules = [
            rule
            for rule in app["spec"].get("ignoreDifferences", ())
            if fnmatchcase(group, rule.get("group", ""))
            and fnmatchcase(kind, rule["kind"])
            and rule.get("name", name) == name
            and rule.get("namespace", namespace) == namespace
        ]
        obj = without_ignored(obj, rules)
        excused = self._live.tracking.excused(resource.target, resource.live)
        for part, keys in zip(("annotations", "labels"), excused, strict=True):
            marks = obj["metadata"].get(part, {})
            obj["metadata"][part] = {key: marks[key] for key in marks.keys() - keys}
        return obj
