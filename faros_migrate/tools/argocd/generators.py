"""The ApplicationSets that a merge may have make other Applications. Their generators are not run."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from faros_migrate.manifests.merge import Merge
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.manifests.sources import under
from faros_migrate.tools.argocd.spec import GROUP
from faros_migrate.tools.rendering import Inputs
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.objects import Json, ObjectId

APPLICATION_SET = GROUP, "ApplicationSet"
_NOT_RUN = "so it may add, change or delete Applications. Those were previewed as they are now."


def gaps(inputs: Inputs) -> Iterator[Gap]:
    merge = inputs.merge
    for body in inputs.every(APPLICATION_SET):
        identity = ObjectId.of(body)
        ours = [
            each for each in _named(body.get("spec"), "git") if merge.source(*_place_of(each)).is_checkout
        ]
        if inputs.differs(APPLICATION_SET, identity.namespace, identity.name):
            yield Gap(str(identity), f"It changes, {_NOT_RUN}")
        elif _has_new_objects(body, inputs):
            yield Gap(str(identity), f"A cluster or a ConfigMap that it goes by changes, {_NOT_RUN}")
        elif ours and merge.files.touched is None:
            yield Gap(str(identity), f"It goes by this repository's files, {_NOT_RUN} Pass --base.")
        elif any(_is_reached(each, merge) for each in ours):
            yield Gap(str(identity), f"The folders or files that it goes by change, {_NOT_RUN}")


def _named(value: Any, name: str) -> Iterator[Json]:
    """The generators of that name, at any depth."""
    if isinstance(value, dict) and isinstance(value.get(name), dict):
        yield value[name]
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _named(child, name)


def _has_new_objects(body: Json, inputs: Inputs) -> bool:
    generators, namespace = (body.get("spec") or {}).get("generators"), ObjectId.of(body).namespace
    deciding = list(_named(generators, "clusterDecisionResource"))
    names = [each.get("configMapRef") for each in deciding] + [
        e.get("name") for e in _named(generators, "configMapRef")
    ]
    if any(inputs.differs(("", "ConfigMap"), namespace, str(name)) for name in names):
        return True
    secrets = inputs.changed(("", "Secret")) if deciding or list(_named(generators, "clusters")) else ()
    return any(
        ObjectMeta.of(each).labels.get("argocd.argoproj.io/secret-type") == "cluster" for each in secrets
    )


def _place_of(generator: Json) -> tuple[str, str]:
    return str(generator.get("repoURL")), str(generator.get("revision") or "HEAD")


def _is_reached(generator: Json, merge: Merge) -> bool:
    def patterns(name: str) -> list[str]:
        return [re.sub(r"\{\{.*?\}\}|\*\*/", "*", each.get("path", "")) for each in generator.get(name) or ()]

    touched, files = merge.files.touched or (), merge.files.contents.files
    if any(fnmatchcase(path, pattern) for path in touched for pattern in patterns("files")):
        return True
    folders = {
        folder
        for path in touched
        for pattern in patterns("directories")
        if fnmatchcase(folder := "/".join(path.split("/")[:-1][: pattern.count("/") + 1]), pattern)
    }
    # A folder comes or goes if it has no file that was there before.
    return any(merge.added.issuperset(under(folder, files)) for folder in folders)
