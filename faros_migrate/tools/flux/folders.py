"""The folders of a git repository that Kustomizations apply, directly or through an ExternalArtifact."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from faros_migrate.manifests.checkout import Contents
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.manifests.reach import files_within, reach
from faros_migrate.manifests.sources import folder_of
from faros_migrate.tools.declarations import AppliedFolder, Surveyed
from faros_migrate.tools.flux import artifacts, build, permissions
from faros_migrate.tools.flux.source import in_artifact
from faros_migrate.tools.flux.spec import KUSTOMIZATION, ready
from faros_migrate.tools.holds import OwnerId
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy.known import secret_texts

NAMESPACE = "flux-system"
_INHERITED = ("sourceRef", "serviceAccountName", "decryption")


def applied(cluster: Surveyed) -> Iterator[AppliedFolder]:
    repositories = {ObjectId.of(body).path: body for body in cluster.bodies(artifacts.GIT_REPOSITORY)}
    for body in cluster.bodies(KUSTOMIZATION):
        named, path = body["spec"]["sourceRef"], folder_of(body["spec"].get("path") or "")
        namespace, between, copies, unfit = _home(named, ObjectId.of(body).namespace), [], [], ""
        if named["kind"] == "ExternalArtifact":
            maker = artifacts.maker_of(cluster.bodies(artifacts.GENERATOR), namespace, named["name"])
            if not (maker and (origin := artifacts.copied_from(path, maker[1]["copy"]))):
                continue
            path, alias, copies, between = (
                origin[0],
                artifacts.alias_of(origin[1]),
                maker[1]["copy"],
                [maker[0]],
            )
            if any(artifacts.alias_of(each) != alias for each in copies):
                unfit = "has files from another source too, so its build cannot be shown"
            named = next((each for each in maker[0]["spec"]["sources"] if each["alias"] == alias), named)
        source = repositories.get(f"{_home(named, namespace)}/{named['name']}")
        if source and named["kind"] == source["kind"] and (owner := cluster.owner_declared_by(body)):
            reference = source["spec"].get("ref") or {}
            branch = reference.get("name") or reference.get("branch") or "master"
            unfit = unfit or _unfit(body, source, between)
            yield AppliedFolder(owner, body, source, source["spec"]["url"], branch, path, unfit, copies)


def built(folder: AppliedFolder, contents: Contents) -> list[Json]:
    spec, files = folder.declaration["spec"], in_artifact(contents, folder.source["spec"])
    if folder.copies:
        files = artifacts.artifact_of((files, copy) for copy in folder.copies)
    path = folder_of(spec.get("path") or "")
    needed = reach(files, [path, *(f"{path}/{each}" for each in spec.get("components") or ())])
    # With no variable at all it would substitute nothing.
    return build.build(files_within(files, needed), path, build.settings_of(spec, {"_": ""}))


def subfolder(
    folder: AppliedFolder, name: str, path: str, after: Sequence[str] | None
) -> AppliedFolder | None:
    """It never prunes, so that nothing goes with it. Unlike the folder's owner, it changes no manifest."""
    above, namespace = folder.declaration["spec"], ObjectId.of(folder.declaration).namespace
    if (in_source := artifacts.copied_to(path, folder.copies) if folder.copies else path) is None:
        return None
    spec = {"interval": "10m", "retryInterval": "1m", "path": f"./{in_source}", "prune": False}
    spec |= {field: above[field] for field in _INHERITED if field in above}
    if after is not None:
        spec |= {"wait": True} | ({"dependsOn": [{"name": each} for each in after]} if after else {})
    kind = {field: folder.declaration[field] for field in ("apiVersion", "kind")}
    declaration = kind | {"metadata": {"name": name, "namespace": namespace}, "spec": spec}
    owner = OwnerId(folder.owner.tool, f"{namespace}/{name}")
    return replace(folder, owner=owner, declaration=declaration, path=path)


def is_part_of_flux(meta: ObjectMeta, folder: AppliedFolder) -> bool:
    """Its private key above all, which git would then hold encrypted with itself."""
    if meta.labels.get("app.kubernetes.io/part-of") == "flux":
        return True
    logins = (
        (ObjectId.of(folder.declaration).namespace, folder.declaration["spec"].get("decryption") or {}),
        (ObjectId.of(folder.source).namespace, folder.source["spec"]),
    )
    secrets = {("", "Secret", at, (each.get("secretRef") or {}).get("name")) for at, each in logins}
    return meta.key in secrets or meta.id in map(ObjectId.of, (folder.declaration, folder.source))


def decryption_keys(cluster: Surveyed, folder: AppliedFolder) -> dict[str, str] | None:
    if not (decryption := folder.declaration["spec"].get("decryption")):
        return None
    namespace, name = (
        ObjectId.of(folder.declaration).namespace,
        (decryption.get("secretRef") or {}).get("name"),
    )
    if not name:
        namespace, name = (
            NAMESPACE,
            permissions.flags_of(cluster, "kustomize-controller").get("sops-age-secret"),
        )
    return secret_texts((name and cluster.get(ObjectId("v1", "Secret", namespace, name))) or {})


def _home(reference: Json, otherwise: str) -> str:
    return str(reference.get("namespace") or otherwise)


def _unfit(kustomization: Json, source: Json, between: list[Json]) -> str:
    reference = source["spec"].get("ref") or {}
    follows = reference.get("name", "refs/heads/").startswith("refs/heads/")
    if kustomization["spec"].get("kubeConfig"):
        return "applies to another cluster"
    if not follows or reference.keys() & {"tag", "semver", "commit"}:
        return "is pinned to a tag or a commit, so no merge reaches it"
    for body in (kustomization, *between, source):
        # A generator has an annotation in place of the field.
        switch = ObjectMeta.of(body).annotations.get(f"{artifacts.GENERATOR[0]}/reconcile", "")
        if body["spec"].get("suspend") or switch.lower() == "disabled":
            return f"waits for the suspended {ObjectId.of(body)}"
        if ready(body).get("status", "False") == "False":
            return f"waits for {ObjectId.of(body)}, which is not Ready"
    return ""
