"""What a life's objects are at one moment, read once Kubernetes' controllers have nothing left to do."""

import time

from .objects import CLAIM, LIFE, VOLUME, Key, account_of, key_of

_PATIENCE = 90


class Snapshot(dict):
    """{key: body}"""

    def uid(self, key):
        return self[key]["metadata"]["uid"] if key in self else None

    def lost_by(self, later):
        """Those that were deleted or recreated."""
        return [key for key in self if self.uid(key) != later.uid(key)]

    def parents(self, key):
        """The live objects with which it may go."""
        return [parent for parent, uid in _ties(self[key]) if self._has(parent, uid)]

    def ancestors(self, key):
        return {found for parent in self.parents(key) for found in (parent, *self.ancestors(parent))}

    def unsettled(self):
        return [key for key in self if self._is_going(key) or self._is_incomplete(self[key])]

    def _has(self, key, uid):
        return key in self and uid in (None, self.uid(key))

    def _is_going(self, key):
        body = self[key]
        if "deletionTimestamp" in body["metadata"]:
            return True
        if key.kind == VOLUME and body["spec"]["persistentVolumeReclaimPolicy"] == "Retain":
            return body["status"]["phase"] == "Bound" and not self.parents(key)
        return not all(self._has(*tie) for tie in _ties(body))

    def _is_incomplete(self, body):
        kind, name = key = key_of(body)
        if kind == "Service":
            return Key("Endpoints", name) not in self
        if kind == "StatefulSet":
            pod, claim = Key("Pod", f"{name}-0"), Key(CLAIM, f"data-{name}-0")
            deletes = body["spec"]["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] == "Delete"
            if pod not in self or claim not in self:
                return True
            return deletes and key not in self.parents(claim)
        if kind == VOLUME and body["status"]["phase"] != "Released":
            wanted = body["spec"]["storageClassName"]
            claims = [self[each] for each in self if each.kind == CLAIM]
            pair = [claim for claim in claims if claim["spec"]["storageClassName"] == wanted]
            return bool(pair) and any(each["status"]["phase"] != "Bound" for each in (body, *pair))
        return bool(account_of(body)) and "token" not in body.get("data", {})


def _ties(body):
    """The key of each object that it depends on, with the UID if that is recorded."""
    for reference in body["metadata"].get("ownerReferences", []):
        yield Key(reference["kind"], reference["name"]), reference["uid"]
    if account := account_of(body):
        yield account, body["metadata"]["annotations"].get("kubernetes.io/service-account.uid")
    if body["kind"] == "Endpoints":
        yield Key("Service", body["metadata"]["name"]), None
    if body["kind"] == VOLUME and (claim := body["spec"].get("claimRef")):
        yield Key(CLAIM, claim["name"]), claim.get("uid")


def settled(api, namespace, kinds):
    """It waits for each object that a controller still owes something.

    A sentinel would not do: each controller has its own queue, and several workers on it.
    """
    deadline, pause = time.monotonic() + _PATIENCE, 0.03
    while waiting := (snapshot := _read(api, namespace, kinds)).unsettled():
        if time.monotonic() > deadline:
            raise TimeoutError(f"no controller has dealt with {', '.join(map(str, waiting))}")
        time.sleep(pause)
        pause = min(pause * 2, 0.4)
    return snapshot


def _read(api, namespace, kinds):
    # Helm's records and an ApplySet's parent are Secrets too, and belong to their tool.
    queries = {
        VOLUME: {"labelSelector": f"{LIFE}={namespace}"},
        "Secret": {"fieldSelector": "type=kubernetes.io/service-account-token"},
    }
    found = (body for kind in kinds for body in api.list(kind, namespace, **queries.get(kind, {})))
    return Snapshot({key_of(body): body for body in found})
