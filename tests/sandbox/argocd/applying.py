"""Writes objects as Argo CD does, which has kubectl built in, and foresees what an apply would leave."""

import json
from contextlib import suppress

from ..api import ApiError, wait_for
from ..flux.controller import path_of
from ..flux.programs import install_crds
from .objects import CONTROLLER, CRD, LAST_APPLIED, annotations, labels, name_of

_MANAGER = "argocd-controller"
_SERVER_SIDE = "--server-side", "--force-conflicts"


class Refused(Exception):
    pass


def content(obj):
    """The part of an object that a comparison looks at."""
    metadata = {
        "labels": labels(obj),
        "annotations": {key: value for key, value in annotations(obj).items() if key != LAST_APPLIED},
        "finalizers": obj["metadata"].get("finalizers"),
    }
    ignored = ("status", "operation") if obj["kind"] == "Application" else ("status",)
    return {key: value for key, value in obj.items() if key not in ignored} | {"metadata": metadata}


class Applier:
    def __init__(self, plane):
        self._plane, self._api = plane, plane.api
        self._outcomes = {}

    def foresee(self, pairs, server_side):
        """For each (target, live), the content that an apply would leave, or None if it would fail."""
        if unknown := [pair for pair in pairs if _key(*pair, server_side) not in self._outcomes]:
            flags = "--dry-run=server", "--validate=false", *_SERVER_SIDE * server_side
            for pair, result in zip(
                unknown, self._kubectl([pair[0] for pair in unknown], flags), strict=True
            ):
                self._outcomes[_key(*pair, server_side)] = (
                    None if isinstance(result, Refused) else content(result)
                )
        return [self._outcomes[_key(*pair, server_side)] for pair in pairs]

    def apply(self, pairs, server_side, force):
        """For each (target, live), what kubectl says of it, or a Refused."""
        if not server_side:
            pairs = [(target, self._reconcile_rbac(target, live)) for target, live in pairs]
        flags = _SERVER_SIDE if server_side else ("--force",) * force
        said = []
        for (target, live), result in zip(
            pairs, self._kubectl([each for each, _ in pairs], flags), strict=True
        ):
            if isinstance(result, Refused):
                said.append(result)
                continue
            self._outcomes[_key(target, result, server_side)] = content(result)
            if target["kind"] == CRD:
                install_crds(self._api, [target])
            said.append(f"{_title(target)} {'serverside-applied' if server_side else _verb(live, result)}")
        return said

    def replace(self, target, live, force):
        """What kubectl says of it, or a Refused. Nothing of the live object's metadata is left."""
        try:
            if live and (not force or target["kind"] in (CRD, "Namespace")):
                version = {
                    "resourceVersion": self._api.request("GET", self._path(live))["metadata"][
                        "resourceVersion"
                    ]
                }
                self._api.request(
                    "PUT", self._path(live), target | {"metadata": target["metadata"] | version}
                )
            else:
                self._recreate(target, live)
        except ApiError as error:
            return Refused(error)
        return f"{_title(target)} {'replaced' if live else 'created'}"

    def create(self, obj):
        collection = self._api.resource(obj["kind"], obj["apiVersion"]).path(obj["metadata"].get("namespace"))
        return self._api.request("POST", f"{collection}?fieldManager={CONTROLLER}", obj)

    def _reconcile_rbac(self, target, live):
        """`kubectl auth reconcile` comes first. It creates, and recreates a binding whose role differs."""
        if name_of(target)[0] == "rbac.authorization.k8s.io" and (not live or _role(live) != _role(target)):
            with suppress(ApiError):  # The apply then fails for the same reason.
                return self._recreate(target, live)
        return live

    def _recreate(self, target, live):
        if live:
            self._api.request_unless_missing("DELETE", self._path(live), {"propagationPolicy": "Background"})
            wait_for(lambda: not self._api.request_unless_missing("GET", self._path(live)), "a deletion")
        return self.create(target)

    def _path(self, obj):
        return f"{path_of(self._api, obj)}?fieldManager={CONTROLLER}"

    def _kubectl(self, objects, flags):
        """The server's answer for each object, or a Refused."""
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        words = "apply", "--filename=-", "--output=json", f"--field-manager={_MANAGER}", *flags
        try:
            printed = json.loads(self._plane.kubectl(*words, input=listed))
        except RuntimeError as error:
            if len(objects) == 1:
                return [Refused(str(error).partition(" failed: ")[2].strip().removeprefix("The "))]
            # After one failure kubectl prints none of the others.
            return [self._kubectl([obj], flags)[0] for obj in objects]
        return printed["items"] if printed["kind"] == "List" else [printed]


def _key(target, live, server_side):
    return json.dumps(
        [target, content(live), annotations(live).get(LAST_APPLIED), server_side], sort_keys=True
    )


def _role(binding):
    return [binding.get("roleRef", {}).get(field) for field in ("kind", "name")]


def _title(obj):
    group, kind, _, name = name_of(obj)
    return f"{kind.lower()}.{group}".rstrip(".") + f"/{name}"


def _verb(live, result):
    if not live:
        return "created"
    is_same = content(live) == content(result) and annotations(live) == annotations(result)
    return "unchanged" if is_same else "configured"
