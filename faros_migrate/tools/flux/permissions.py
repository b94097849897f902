"""Whether the service accounts that Flux acts as may do what an adoption needs."""

from collections.abc import Iterator

from faros_migrate.tools.declarations import AppliedFolder, Applying, Surveyed
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import some

_Needs = list[tuple[str, ObjectId]]


def forbidden(cluster: Surveyed, folder: AppliedFolder, applying: Applying) -> Iterator[str]:
    needs = _to_apply(cluster, applying.from_the_folder)
    yield from _denials(cluster, folder.declaration, flags_of(cluster, "kustomize-controller"), needs)
    if not (release := applying.declaration):
        return
    identity, spec, flags = ObjectId.of(release), release["spec"], flags_of(cluster, "helm-controller")
    records = ObjectId("v1", "Secret", spec["storageNamespace"], "")
    needs = _to_apply(cluster, applying.objects)
    needs += [(verb, records) for verb in ("list", "create", "update")]
    needs += [(verb, hook) for hook in applying.hooks for verb in ("create", "delete")]
    yield from _denials(cluster, release, flags, needs)
    source = spec["chart"]["spec"]["sourceRef"]
    if flags.get("no-cross-namespace-refs") in ("", "true") and source["namespace"] != identity.namespace:
        yield (
            f"{identity} would read {source['kind']} {source['namespace']}/{source['name']}, and "
            "helm-controller runs with --no-cross-namespace-refs."
        )


def _to_apply(cluster: Surveyed, objects: list[ObjectId]) -> _Needs:
    return [
        (verb, each)
        for each in objects
        for verb in ("get", "patch", *["create"] * (not cluster.exists(each)))
    ]


def _denials(cluster: Surveyed, declaration: Json, flags: dict[str, str], needs: _Needs) -> Iterator[str]:
    """With no account, a controller acts as itself. An account is always of the declaration's namespace."""
    identity = ObjectId.of(declaration)
    if name := declaration["spec"].get("serviceAccountName") or flags.get("default-service-account"):
        account = ObjectId("v1", "ServiceAccount", identity.namespace, name)
        if denied := cluster.denied(account, needs):
            absent = " does not exist, and" * (not cluster.exists(account))
            yield f"Flux applies {identity} as {account}, which{absent} may not {some(denied, 10)}."


def flags_of(cluster: Surveyed, controller: str) -> dict[str, str]:
    """Those of each Deployment that runs it, since there may be shards."""
    flags = {}
    for body in cluster.bodies(("apps", "Deployment")):
        for container in body["spec"]["template"]["spec"]["containers"]:
            if controller in (container.get("image") or "").rpartition("/")[2]:
                words = container.get("args") or []
                for word, following in zip(words, [*words[1:], "-"], strict=False):
                    name, equals, value = word.removeprefix("--").partition("=")
                    flags[name] = value if equals or following.startswith("-") else following
    return flags
