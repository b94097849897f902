"""The plan of a hand-over."""

import msgspec
from msgspec.structs import replace

from faros_migrate.faros.plan import FarosPlan
from faros_migrate.manifests.differences import Change, without_values
from faros_migrate.runs.plan import Plan
from faros_migrate.tools.marks import Claim
from faros_migrate.tools.target import Owner, Tool
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import Json, ObjectId


class Request(msgspec.Struct, rename="camel", kw_only=True):
    """What the operator asked for. Paths are absolute."""

    track: str
    to: Tool
    out: str
    checkout: str = ""
    name: str = ""
    namespace: str = ""
    faros: list[str] = []
    show_values: bool = False


class Handed(msgspec.Struct, rename="camel", kw_only=True):
    """A workload that Faros gives up."""

    object: ObjectId
    resource: Resource
    tracked: ObjectId
    digest: str
    """Of its manifest."""
    claimed: bool
    """False if the new owner would skip it, so that nobody manages it afterwards."""
    changes: list[Change] = []
    rivals: list[Claim] = []
    """The claims of tools other than Faros."""


class HandoffPlan(FarosPlan, tag="handoff", kw_only=True):
    request: Request
    owner: Owner
    tracks: list[ObjectId]
    objects: list[Handed]
    declaration: list[Json]
    """For Flux or Argo CD. A chart holds manifests, which stay out of a plan."""
    files: list[str]
    supply: list[str]
    """What is secret, and so is left to the operator."""
    avoid: list[str]

    def as_stored(self) -> Plan:
        if not self.request.show_values:
            return self
        return replace(
            self, objects=[replace(each, changes=without_values(each.changes)) for each in self.objects]
        )
