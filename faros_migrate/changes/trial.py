"""Tries one manifest on the live object by dry runs, and judges what its owner's first syncs make of that."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import msgspec

from faros_migrate.manifests.applied import after_apply, differs
from faros_migrate.manifests.encrypted import is_encrypted, with_live_values
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.manifests.patches import contains
from faros_migrate.tools.base import Applier
from faros_migrate.tools.dry_runs import Outcome, Refused, Unsupported
from namespacecheck.kube.client import Client
from namespacecheck.kube.errors import ApiError, Cause, Conflict, NotFound
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy.known import Known
from namespacecheck.text import some

_ATTEMPTS = 8
_BAD_REQUEST, _UNSUPPORTED_MEDIA_TYPE, _INVALID, _SERVER_ERROR = 400, 415, 422, 500
_KEEP_THE_SELECTOR = (
    "A selector cannot be changed. Give the manifest the live spec.selector, and its pods those labels. "
    "Where a chart makes them from its own name or the release's, keep those names or override them."
)

Trouble = Literal["hook", "skipped", "recreated", "refused", "unknown", "invalid"]


class Finding(NamedTuple):
    """Why an owner would not take an object as it is."""

    trouble: Trouble
    message: str
    remedy: str


@dataclass(frozen=True)
class Trial:
    id: ObjectId
    to: Applier
    manifest: Json | None
    """None where the owner has none, and the object was only read."""
    live: Json | None
    outcome: Outcome

    @property
    def hook(self) -> str:
        return self.to.hook(ObjectMeta.of(self.manifest)) if self.manifest else ""

    @property
    def skipped(self) -> str:
        return next(
            filter(None, (self.to.skips(ObjectMeta.of(b)) for b in (self.manifest, self.live) if b)), ""
        )

    @property
    def expected(self) -> Json | None:
        """The object afterwards: as the server says, or else as far as can be told without it."""
        if self.outcome.synced or self.outcome.refusal or not (self.live and self.manifest) or self.skipped:
            return self.outcome.synced
        return after_apply(self.live, self.manifest, self.to.managers)

    def findings(self) -> Iterator[Finding]:
        title, outcome, obj = self.to.title, self.outcome, self.id
        if self.hook:
            message = f"{obj} has the annotation {self.hook}, so {title} would delete it and create it again."
            yield Finding("hook", message, "Make it an ordinary object first.")
        if self.skipped:
            yield Finding("skipped", f"{title} would not manage {obj}: {self.skipped}.", "Remove the cause.")
        if outcome.recreates:
            message = f"{title} would delete {obj} and create it again. {outcome.refusal}"
            yield Finding("recreated", message, "Make the manifest agree with the object, and use no force.")
        elif outcome.refusal:
            yield Finding("refused", f"{title} would fail on {obj}. {outcome.refusal}", outcome.remedy)
        elif outcome.unknown:
            yield Finding(
                "unknown", f"What {title} would do to {obj} is not known. {outcome.unknown}", outcome.remedy
            )
        if outcome.faults:
            message = f"{title} would fail on {some(outcome.faults)} in the manifest of {obj}."
            yield Finding("invalid", message, "Correct the manifest.")


def try_out(
    to: Applier,
    identity: ObjectId,
    manifest: Json | None,
    *,
    listed: Json | None = None,
    caveats: bool = False,
    dry_runs: bool = True,
) -> Trial:
    """`listed` is the object as a recent list gave it, which saves a request."""
    reader = to.evidence.reader
    trial = Trial(identity, to, manifest, None, Outcome())
    if not (resource := reader.by_version.get((identity.api_version, identity.kind))):
        refusal = f"The server does not serve {identity.kind} at {identity.api_version}."
        return replace(trial, outcome=Outcome(refusal=refusal, remedy="Change its apiVersion."))
    live, outcome = None, Outcome(unknown="It is being rewritten all the time.")
    for attempt in range(_ATTEMPTS):
        try:
            live = (None if attempt else listed) or reader.client.get(
                resource, identity.namespace, identity.name
            )
            # A hook is never patched.
            if not (live and manifest) or trial.hook:
                outcome = Outcome(live)
                break
            server = ServerDryRuns(reader.client, resource, live)
            outcome = (
                _tried(to, server, manifest, caveats=caveats) if dry_runs else _untried(to, live, manifest)
            )
        except (Conflict, NotFound):
            continue
        except Refused as refused:
            outcome = Outcome(refusal=str(refused))
        except Unsupported:
            outcome = Outcome(unknown="The server takes no patch for it.")
        except ApiError as error:
            outcome = Outcome(unknown=reason_of(error, live, manifest))
        break
    if manifest and to.cannot_decrypt and is_encrypted(manifest):
        outcome = Outcome(refusal=to.cannot_decrypt, remedy="Give it spec.decryption.")
    elif outcome.refusal and live and manifest and _changes_selector(live, manifest):
        outcome = replace(outcome, remedy=_KEEP_THE_SELECTOR)
    return replace(trial, live=live, outcome=outcome)


def _tried(to: Applier, server: "ServerDryRuns", manifest: Json, *, caveats: bool) -> Outcome:
    manifest, encrypted = with_live_values(manifest, server.live)
    found = to.preview(server, manifest)
    more = to.caveats(server, manifest, found.synced) if caveats and found.synced else []
    more += [f"Not compared, since it is encrypted: {some(encrypted)}."] * bool(encrypted)
    return replace(found, caveats=[*found.caveats, *more], encrypted=encrypted)


def _untried(to: Applier, live: Json, manifest: Json) -> Outcome:
    """With no dry run, all that matters is whether the tool would delete the object to apply it."""
    server, (plain, encrypted) = _Refusing(live), with_live_values(manifest, live)
    with suppress(Refused):
        if (outcome := to.preview(server, plain)).recreates and not server.was_asked:
            return outcome
        if outcome.recreates and differs(live, after_apply(live, manifest, to.managers)):
            return Outcome(
                unknown="It is applied with force, and only a dry run shows whether that recreates it."
            )
    return Outcome(encrypted=encrypted)


@dataclass
class _Refusing:
    """Takes every field for immutable."""

    live: Json
    minor: int = 0
    was_asked: bool = False

    def patch(self, patch: Json, style: str) -> Json:
        self.was_asked = True
        raise Refused("", invalid=True)

    def apply(self, manifest: Json, manager: str) -> Json:
        return self.patch(manifest, "apply")


def _changes_selector(live: Json, manifest: Json) -> bool:
    now, wanted = (
        spec.get("selector") if isinstance(spec := b.get("spec"), dict) else None for b in (live, manifest)
    )
    is_fixed = ObjectId.of(live).group_kind[0] in ("apps", "batch")
    return bool(is_fixed and wanted) and not (contains(now, wanted) and contains(wanted, now))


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
    misfit = error.status == _SERVER_ERROR and Cause.MISFIT in error.cause
    denied = error.status == _BAD_REQUEST and Cause.NO_DRY_RUN not in error.cause
    invalid = error.status == _INVALID or Cause.IMMUTABLE in error.cause
    return Refused(reason_of(error, *bodies), invalid=invalid) if misfit or denied or invalid else None


def reason_of(error: ApiError, *bodies: Json | None) -> str:
    """A refusal may quote the object, which may be a Secret."""
    return Known(filter(None, bodies)).scrub(str(error))
