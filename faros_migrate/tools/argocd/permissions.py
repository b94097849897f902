"""Whether an Application's AppProject allows what the Application is to apply."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from faros_migrate.tools.argocd.spec import GROUP, THIS_CLUSTER
from faros_migrate.tools.declarations import Surveyed
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import some

_PROJECT = GROUP, "AppProject"


def project_of(application: Json) -> str:
    return application["spec"].get("project") or "default"


def forbidden(
    cluster: Surveyed, application: Json, objects: list[ObjectId], repository: str = ""
) -> Iterator[str]:
    """`repository` is that of an Application that is new."""
    if not cluster.serves(_PROJECT):
        return
    identity, name = ObjectId.of(application), project_of(application)
    namesakes = [body for body in cluster.bodies(_PROJECT) if body["metadata"]["name"] == name]
    if not namesakes:
        yield f"{identity} is in the project {name}, which does not exist."
        return
    # It is in Argo CD's own namespace, which the Application need not be.
    project = min(namesakes, key=lambda body: ObjectId.of(body).namespace != identity.namespace)
    spec, refused = project.get("spec") or {}, []
    namespaces = {each.namespace for each in objects}
    if repository:
        namespaces.add(application["spec"]["destination"]["namespace"])
        refused += [f"the repository {repository}"] * (not allows_source(spec, repository))
        homes = ObjectId.of(project).namespace, *(spec.get("sourceNamespaces") or ())
        if not any(_is_namespace(pattern, identity.namespace) for pattern in homes):
            refused.append(f"an Application in {identity.namespace}")
    server = (application["spec"].get("destination") or {}).get("server") or THIS_CLUSTER
    refused += [
        f"the namespace {each}" for each in sorted(namespaces - {""}) if not allows_place(spec, each, server)
    ]
    refused += sorted({f"the kind {each.kind}" for each in objects if not allows_kind(spec, each)})
    if refused:
        yield f"{identity} is in the project {name}, which does not allow {some(refused, 10)}."


def allows_source(project: Json, url: str) -> bool:
    def bare(text: str) -> str:
        return text.strip().lower().removesuffix(".git")

    def matches(pattern: str) -> bool:
        return pattern == "*" or _glob(bare(pattern), bare(url), within="[^/]")

    patterns = project.get("sourceRepos") or []
    denials = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
    # A denial that does not apply allows.
    return not any(map(matches, denials)) and (bool(denials) or any(map(matches, patterns)))


def allows_place(project: Json, namespace: str, cluster: str = THIS_CLUSTER) -> bool:
    def holds(pattern: str, text: str) -> bool:
        return _glob(pattern.removeprefix("!"), text) is not pattern.startswith("!")

    allowed = False
    for rule in project.get("destinations") or ():
        server, name, place = (rule.get(part) or "" for part in ("server", "name", "namespace"))
        by_server, by_name, here = (
            holds(server, cluster.rstrip("/")),
            holds(name, "in-cluster"),
            holds(place, namespace),
        )
        if (by_server or by_name) and here:
            allowed = True
        elif (
            (name.startswith("!") and not by_name)
            or (server.startswith("!") and not by_server and here)
            or (place.startswith("!") and not here and by_server)
        ):
            return False
    return allowed


def allows_kind(project: Json, identity: ObjectId) -> bool:
    """With no list, each namespaced kind is allowed, and no other."""
    scope, (group, kind) = "namespace" if identity.namespace else "cluster", identity.group_kind

    def is_among(rules: list[Json] | None) -> bool:
        return any(
            fnmatchcase(group, rule.get("group") or "")
            and fnmatchcase(kind, rule.get("kind") or "")
            and fnmatchcase(identity.name, rule.get("name") or "*")
            for rule in rules or ()
        )

    allowed = project.get(f"{scope}ResourceWhitelist")
    listed = is_among(allowed) or (allowed is None and scope == "namespace")
    return listed and not is_among(project.get(f"{scope}ResourceBlacklist"))


def _is_namespace(pattern: str, namespace: str) -> bool:
    if len(pattern) < len("/./") or not pattern[0] == pattern[-1] == "/":
        return _glob(pattern, namespace)
    try:
        return bool(re.search(pattern[1:-1], namespace))
    except re.error:
        return False


def _glob(pattern: str, text: str, within: str = ".") -> bool:
    """`within` is what a single star stands for."""
    if choice := re.search(r"\{([^{}]*)\}", pattern):
        return any(_glob(pattern.replace(choice[0], each, 1), text, within) for each in choice[1].split(","))
    wild = {"**": ".*", "*": f"{within}*", "?": within}
    parts = re.findall(r"\*\*|\[!?[\w-]+\]|.", pattern)
    regex = "".join(
        wild.get(part) or (part.replace("!", "^") if len(part) > 1 else re.escape(part)) for part in parts
    )
    try:
        return bool(re.fullmatch(regex, text))
    except re.error:
        return False
