"""Copies a running cluster, by reads alone."""

import re
from collections import defaultdict
from itertools import count

import msgspec

from faros_migrate.engine.progress import Advance
from faros_migrate.manifests.metadata import is_custom
from faros_migrate.rehearsal.copying import EVENTS, Copier
from namespacecheck.analysis.snapshot import Gap, Snapshot
from namespacecheck.kube.client import Client
from namespacecheck.kube.discovery import discover
from namespacecheck.kube.errors import ApiError
from namespacecheck.kube.resource import Resource
from namespacecheck.objects import Json, ObjectId, OwnerRef
from namespacecheck.text import some

_Child = tuple[Resource, ObjectId]


def copy_cluster(client: Client, copier: Copier, advance: Advance) -> None:
    _Reading(client, copier).run(advance)


class _Reading:
    def __init__(self, client: Client, copier: Copier) -> None:
        self._client, self._copier, self._original = client, copier, copier.original
        self._found = discover(client)
        self._aliases = Snapshot([], set()).aliases
        self._served = {(each.api_version, each.kind.lower()): each for each in self._found.served}
        self._children: dict[tuple[str, OwnerRef], list[_Child]] = defaultdict(list)
        """By their namespace and their reference."""

    def run(self, advance: Advance) -> None:
        found, done = self._found, count(1)
        self._original.gaps += [Gap(version, str(error)) for version, error in found.failed.items()]
        # What the collector cannot watch is computed, as metrics are, and not stored.
        stored = found.collectable - EVENTS
        resources = [
            each
            for each in found.listable
            if each.group_kind in stored and self._aliases.get(each.group_kind) not in stored
        ]
        self._copier.read_as = {each.group_kind: each for each in resources}

        def copy(resource: Resource) -> None:
            self._list(resource)
            advance("kinds", next(done), len(resources))

        self._client.each(copy, resources)
        self._look_again()
        self._copier.finish(found.served)

    def _list(self, resource: Resource) -> None:
        is_built_in = not is_custom({"apiVersion": resource.api_version})
        if is_built_in and "alpha" in resource.api_version and self._copier.minor != self._client.minor:
            self._original.notes.append(f"{resource} was not copied: an alpha version outlives no upgrade.")
            return
        try:
            self._client.scan(
                resource, lambda raw: self._add(resource, raw), metadata_only=False, patient=False
            )
        except ApiError as error:
            self._original.gaps.append(Gap(str(resource), str(error)))
        else:
            self._original.covered.add(resource.group_kind)

    def _add(self, resource: Resource, raw: bytes | msgspec.Raw) -> None:
        metadata = self._copier.add(resource, raw)
        if metadata.owner_references:
            namespace = metadata.namespace or ""
            child = (
                resource,
                ObjectId(resource.api_version, resource.kind, namespace, metadata.name, metadata.uid or ""),
            )
            for reference in metadata.owner_references:
                self._children[namespace, reference].append(child)

    def _look_again(self) -> None:
        """Lists are not one snapshot. An owner may have come after its list, or gone with its children."""
        unseen: dict[_Child, set[str]] = defaultdict(set)
        while missing := {
            link: children
            for link, children in self._children.items()
            if link[1].uid not in self._copier.uids
        }:
            self._children.clear()
            for (link, children), exists in zip(
                missing.items(), self._client.each(self._find, missing), strict=True
            ):
                for child in children if link[1].uid not in self._copier.uids else ():
                    unseen[child] |= set() if exists is False else {link[1].uid}
        self._client.each(lambda child: self._read_again(*child, unseen[child]), list(unseen))
        if held := sorted(identity for (_, identity), owners in unseen.items() if owners):
            self._original.gaps.append(
                Gap(some(held, 3), "An owner could not be copied, so the collector passes over these.")
            )

    def _find(self, link: tuple[str, OwnerRef]) -> bool | None:
        """Copies the owner if it exists. Returns whether it does, or None if the server does not say."""
        namespace, reference = link
        named = self._served.get((reference.api_version, reference.kind.lower()))
        if not named or (named.namespaced and not namespace):
            return False  # The copy's collector cannot look it up either.
        resource = self._copier.read_as.get(self._aliases.get(named.group_kind, named.group_kind))
        try:
            owner = self._named(resource or named, namespace, reference.name)
        except ApiError:
            return None
        if not owner or owner["metadata"].get("uid") != reference.uid:
            return False
        if resource and resource.group_kind in self._original.covered:
            self._add(resource, msgspec.json.encode(owner))
        return True

    def _read_again(self, resource: Resource, child: ObjectId, unseen: set[str]) -> None:
        body = self._named(resource, child.namespace, child.name)
        self._copier.drop(resource, child)
        if body:
            self._copier.add_with_unseen_owners(resource, body, unseen)

    def _named(self, resource: Resource, namespace: str, name: str) -> Json | None:
        """By a list, so that no other right is needed."""
        query = {"fieldSelector": "metadata.name=" + re.sub(r"([\\,=])", r"\\\1", name)}
        return next(
            iter(self._client.bodies(resource, namespace=namespace, query=query, patient=False)), None
        )
