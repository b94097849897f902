"""Asks the API server, by dry runs, what a tool's first syncs would make of an object."""

from dataclasses import dataclass, replace

import msgspec

from faros_migrate.tools.syncs import Outcome, Refused, Unsupported
from faros_migrate.tools.target import Destination, Owner
from faros_migrate.tools.targets import new_destination
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import ApiError, Conflict, NotFound
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy.known import Known

_ATTEMPTS = 8
_BAD_REQUEST, _UNSUPPORTED_MEDIA_TYPE, _INVALID, _SERVER_ERROR = 400, 415, 422, 500
# A server-side apply answers 500 for what does not fit the object's schema.
_MISFITS = ("failed to create typed", "failed to create manager for existing fields")


def preview(
    client: Client, resource: Resource, identity: ObjectId, manifest: Json | None, owner: Owner
) -> tuple[Json | None, Outcome]:
    """`preview_object`, for an owner that is yet to be declared."""
    return preview_object(client, resource, identity, manifest, new_destination(owner))


def preview_object(
    client: Client,
    resource: Resource,
    identity: ObjectId,
    manifest: Json | None,
    to: Destination,
    *,
    listed: Json | None = None,
    with_caveats: bool = False,
) -> tuple[Json | None, Outcome]:
    """The live object, if there is one, and what the owner would make of it with this manifest.

    `listed` is the object as a recent list gave it, which saves a request.
    """
    live = None
    for attempt in range(_ATTEMPTS):
        try:
            known = None if attempt else listed
            live = known or client.get(resource, identity.namespace, identity.name)
            if not (live and manifest):
                return live, Outcome(live)
            server = ServerDryRuns(client, resource, live)
            outcome = to.target.preview(server, manifest, to)
            if with_caveats and outcome.synced:
                caveats = to.target.caveats(server, manifest, to, outcome.synced)
                outcome = replace(outcome, caveats=[*outcome.caveats, *caveats])
            return live, outcome
        except (Conflict, NotFound):
            continue
        except Refused as refusal:
            return live, Outcome(refusal=str(refusal))
        except Unsupported:
            return live, Outcome(unknown="The server takes no patch for it.")
        except ApiError as error:
            return live, Outcome(unknown=reason_of(error, live, manifest))
    return live, Outcome(unknown="It is being rewritten all the time.")


@dataclass
class ServerDryRuns:
    client: Client
    resource: Resource
    live: Json

    @property
    def minor(self) -> int:
        return self.client.minor

    def patch(self, patch: Json, style: str) -> Json:
        return self._send(patch, style, None)

    def apply(self, manifest: Json, manager: str) -> Json:
        return self._send(manifest, "apply", manager)

    def _send(self, body: Json, style: str, manager: str | None) -> Json:
        identity = ObjectId.of(self.live)
        # Conditional, since a write in between would look like a difference.
        read_at = self.live["metadata"].get("resourceVersion")
        version = {"resourceVersion": read_at} if read_at else {}
        request = (
            self.resource,
            identity.namespace,
            identity.name,
            body | {"metadata": body.get("metadata", {}) | version},
        )
        try:
            if manager:
                reply = self.client.dry_run_apply(*request, manager=manager)
            else:
                reply = self.client.patch(*request, dry_run=True, style=style)
        except ApiError as error:
            if error.status == _UNSUPPORTED_MEDIA_TYPE:
                raise Unsupported from error
            if refusal := refusal_in(error, self.live, self.live | body):
                raise refusal from error
            raise
        return msgspec.json.decode(reply, type=Json)


def refusal_in(error: ApiError, *bodies: Json) -> Refused | None:
    """None where the error says nothing of the object."""
    misfit = error.status == _SERVER_ERROR and any(words in str(error) for words in _MISFITS)
    # A webhook that takes no dry run says nothing of the real write.
    denied = error.status == _BAD_REQUEST and "does not support dry run" not in str(error)
    invalid = error.status == _INVALID or "immutable" in str(error)
    return Refused(reason_of(error, *bodies), invalid=invalid) if misfit or denied or invalid else None


def reason_of(error: ApiError, *bodies: Json | None) -> str:
    """A refusal may quote the object, which may be a Secret."""
    return Known(filter(None, bodies)).scrub(str(error))
