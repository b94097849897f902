"""Imitates the ApplicationSet controller, with the list generator alone."""

import json
import re

from ..flux.controller import path_of
from ..informer import Informer, Worker, key_of
from .deleting import HOOK_FINALIZERS
from .objects import API_VERSION, FINALIZER, REFRESH, is_being_deleted, normalised
from .patches import merge_patch, without_ignored

_MANAGER = "argocd-applicationset-controller"
_ALWAYS_PRESERVED = REFRESH, "argocd.argoproj.io/hydrate", "notified.notifications.argoproj.io"
_DICTATED = "annotations", "labels", "finalizers", "ownerReferences"


class ApplicationSetController:
    def __init__(self, api, crashes):
        self._api = api
        self._worker = Worker(self._reconcile, crashes)
        self._sets = Informer(api, "ApplicationSet", self._set_changed, api_version=API_VERSION)
        self._children = Informer(api, "Application", self._child_changed, api_version=API_VERSION)

    def start(self):
        for part in (self._worker, self._sets, self._children):
            part.start()

    def stop(self):
        for part in (self._children, self._sets, self._worker):
            part.stop()

    def is_idle(self):
        handled = self._worker.handled
        is_current = self._sets.is_current() and (not self._sets.objects or self._children.is_current())
        return is_current and self._worker.idle and self._worker.handled == handled

    def _set_changed(self, _, new):
        if new:
            self._worker.add(key_of(new))

    def _child_changed(self, old, new):
        if old and (not new or _dictated(old) != _dictated(new)):
            for owner in old["metadata"].get("ownerReferences", ()):
                if owner["kind"] == "ApplicationSet":
                    self._worker.add((key_of(old)[0], owner["name"]))

    def _reconcile(self, key):
        parent = self._api.get("ApplicationSet", key[1], key[0], API_VERSION)
        if not parent or is_being_deleted(parent):
            return
        allowed = parent["spec"].get("syncPolicy", {}).get("applicationsSync", "sync")
        wanted = {child["metadata"]["name"]: child for child in _generated(parent)}
        found = {app["metadata"]["name"]: app for app in self._api.list("Application", key[0], API_VERSION)}
        for name, child in wanted.items():
            if name not in found:
                collection = self._api.resource("Application", API_VERSION).path(key[0])
                self._api.request("POST", f"{collection}?fieldManager={_MANAGER}", child)
            elif allowed in ("sync", "create-update") and (patch := _restoring(parent, found[name], child)):
                self._api.request("PATCH", f"{path_of(self._api, child)}?fieldManager={_MANAGER}", patch)
        for name in found.keys() - wanted.keys() if allowed in ("sync", "create-delete") else ():
            if _reference_to(parent) in found[name]["metadata"].get("ownerReferences", ()):
                self._api.request_unless_missing("DELETE", path_of(self._api, found[name]))


def _generated(parent):
    spec = parent["spec"]
    for element in (each for generator in spec["generators"] for each in generator["list"]["elements"]):
        template = json.loads(_filled(json.dumps(spec["template"]), element))
        metadata = template["metadata"] | {
            "namespace": key_of(parent)[0],
            "ownerReferences": [_reference_to(parent)],
        }
        if not metadata.get("finalizers") and not spec.get("syncPolicy", {}).get(
            "preserveResourcesOnDeletion"
        ):
            metadata["finalizers"] = [FINALIZER]
        child = {"apiVersion": API_VERSION, "kind": "Application", "metadata": metadata}
        yield child | {"spec": normalised(template["spec"])}


def _filled(text, element):
    return re.sub(r"\{\{\s*\.?([\w.-]+)\s*\}\}", lambda match: element.get(match[1], match[0]), text)


def _reference_to(parent):
    identity = {key: parent["metadata"][key] for key in ("name", "uid")}
    flags = {"controller": True, "blockOwnerDeletion": True}
    return {"apiVersion": API_VERSION, "kind": "ApplicationSet"} | identity | flags


def _dictated(app):
    metadata = {part: value for part in _DICTATED if (value := app["metadata"].get(part))}
    return {"metadata": {"annotations": {}, "labels": {}} | metadata, "spec": normalised(app["spec"])}


def _restoring(parent, found, child):
    """The patch that makes a child what the template says, but for what is preserved or ignored."""
    name, live, wanted = key_of(found)[1], _dictated(found), _dictated(child)
    preserved = parent["spec"].get("preservedFields", {})
    for part, always in (("annotations", _ALWAYS_PRESERVED), ("labels", ())):
        marks = live["metadata"][part]
        kept = marks.keys() & {*preserved.get(part, ()), *always}
        wanted["metadata"][part] = wanted["metadata"][part] | {key: marks[key] for key in kept}
    finalizers = live["metadata"].get("finalizers", ())
    if for_hooks := [each for each in finalizers if each.startswith(tuple(HOOK_FINALIZERS.values()))]:
        wanted["metadata"]["finalizers"] = wanted["metadata"].get("finalizers", []) + for_hooks
    rules = parent["spec"].get("ignoreApplicationDifferences", ())
    rules = [rule for rule in rules if rule.get("name", name) == name]
    return merge_patch(without_ignored(live, rules), without_ignored(wanted, rules))
