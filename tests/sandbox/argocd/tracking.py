"""The marks by which Argo CD tells whose an object is, under each tracking method of argocd-cm."""

import re
from typing import NamedTuple

from .objects import CRD, annotations, instance_of, labels, name_of

TRACKING_ID = "argocd.argoproj.io/tracking-id"
INSTANCE = "app.kubernetes.io/instance"
METHOD_KEY, LABEL_KEY = "application.resourceTrackingMethod", "application.instanceLabelKey"
_ID = re.compile(r"([^:]*):([^:/]*)/([^:/]*):([^/]*)/([^/]*)")


class Tracking(NamedTuple):
    method: str
    label: str

    @classmethod
    def of(cls, settings):
        data = (settings or {}).get("data") or {}
        return cls(data.get(METHOD_KEY) or "annotation", data.get(LABEL_KEY) or INSTANCE)

    def holder(self, obj):
        """The instance name of the Application whose mark the object has, or an empty string."""
        if self.method == "label":
            return labels(obj).get(self.label, "")
        mark = _ID.fullmatch(annotations(obj).get(TRACKING_ID, ""))
        return mark[1] if mark else ""

    def is_copy(self, obj):
        """Whether its mark describes another object. Such a one is listed, but never pruned."""
        mark = self.method != "label" and _ID.fullmatch(annotations(obj).get(TRACKING_ID, ""))
        if not mark:
            return False
        group, kind, namespace, name = name_of(obj)
        return mark.group(2, 3, 5) != (group, kind, name) or namespace not in ("", mark[4])

    def marked(self, obj, app):
        if obj["kind"] == CRD:
            return obj
        metadata, (group, kind, namespace, name) = dict(obj["metadata"]), name_of(obj)
        if self.method != "label":
            place = f"{namespace or app['spec']['destination'].get('namespace', '')}/{name}"
            mark = f"{instance_of(app)}:{group}/{kind}:{place}"
            metadata["annotations"] = annotations(obj) | {TRACKING_ID: mark}
        if self.method != "annotation":
            metadata["labels"] = labels(obj) | {self.label: instance_of(app)}
        return obj | {"metadata": metadata}

    def excused(self, target, live):
        """The annotations and labels that do not count in a comparison.

        To ease a change of method, the instance label stands in for a missing annotation, whatever its value.
        """
        if self.method == "label" or not labels(live).get(self.label):
            return set(), set()
        return {TRACKING_ID} - annotations(live).keys(), {self.label} - labels(target).keys()
