"""Has the real flux build a Kustomization."""

import posixpath
import re

import msgspec

from faros_migrate.manifests import kustomize
from faros_migrate.manifests.checkout import Files
from faros_migrate.manifests.encrypted import is_encrypted
from faros_migrate.manifests.fields import with_metadata
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.manifests.programs import ProgramFailed, find_program, run_program, staged
from faros_migrate.manifests.reach import files_within, reach
from faros_migrate.manifests.sources import folder_of, under
from faros_migrate.releases.program import readable
from faros_migrate.releases.records import objects_of
from faros_migrate.tools.base import Applier
from faros_migrate.tools.flux.artifacts import files_of
from faros_migrate.tools.flux.metadata import KUSTOMIZE, label_names
from faros_migrate.tools.rendering import Inputs, Recipe, Render
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import some

_SHAPING = (
    *("targetNamespace", "namePrefix", "nameSuffix", "commonMetadata", "patches", "images"),
    *("components", "ignoreMissingComponents"),
)
_HASHED = re.compile(r"(.+-)[245-9bcdfghkmt]{10}")
"""A name that a generator has given."""


def recipe(to: Applier, inputs: Inputs) -> Recipe:
    spec, namespace = to.declaration["spec"], ObjectId.of(to.declaration).namespace
    post_build, path = spec.get("postBuild") or {}, folder_of(spec.get("path"))
    references = post_build.get("substituteFrom") or []
    for each in references:
        inputs.differs(("", each["kind"]), namespace, each["name"])
    roots = [path, *(posixpath.join(path, each) for each in spec.get("components") or ())]
    source = files_of(inputs, spec["sourceRef"], namespace)
    inputs.reads(source, lambda files: reach(files, roots))

    def render() -> Render:
        variables: dict[str, str] = {}
        for each in references:
            if (data := inputs.data(each["kind"], namespace, each["name"])) is None and not each.get(
                "optional"
            ):
                raise ProgramFailed(
                    f"there is no {each['kind']} {namespace}/{each['name']} with its variables"
                )
            variables |= data or {}
        files = files_within(source.contents.files, reach(source.contents.files, roots))
        if not under(path, files):
            raise ProgramFailed(f"its source has no folder ./{path}")
        try:
            objects = build(files, path, settings_of(spec, variables))
        except ProgramFailed as failure:
            # flux does not always say which file it failed on.
            faulty = sorted(kustomize.read(files, files, path).failures)
            raise ProgramFailed(f"{some(faulty)}: " * bool(faulty) + str(failure)) from failure
        return Render(to, [(f"./{path}", each) for each in _with_live_names(objects, to, inputs)])

    return render


def settings_of(spec: Json, variables: dict[str, str]) -> Json:
    """A dry run reads no variables from the cluster. With none at all, Flux substitutes nothing."""
    settings = {name: spec[name] for name in _SHAPING if name in spec}
    if "postBuild" in spec:
        settings["postBuild"] = {
            "substitute": variables | ((spec["postBuild"] or {}).get("substitute") or {})
        }
    return settings


def build(files: Files, path: str, settings: Json) -> list[Json]:
    """In a copy, since flux writes a kustomization.yaml into the folder that it builds."""
    program = find_program("flux", purpose="build what Flux would apply")
    spec = {"interval": "1h", "prune": False, "sourceRef": {"kind": "GitRepository", "name": "checkout"}}
    named = {"apiVersion": f"{KUSTOMIZE}/v1", "kind": "Kustomization", "metadata": {"name": "build"}}
    copies = {f"checkout/{name}": content for name, content in files.items()}
    with staged(copies | {"settings.json": msgspec.json.encode(named | {"spec": spec | settings})}) as folder:
        places = f"--path={folder / 'checkout' / path}", f"--kustomization-file={folder / 'settings.json'}"
        words = "build", "kustomization", "build", "--namespace=default", "--dry-run", *places
        built = run_program(program, *words, root=folder / "checkout")
    with readable():
        return [_without_labels(obj) for obj in objects_of(built.decode())]


def through_kustomize(manifest: str, settings: Json) -> list[Json]:
    files = {"kustomization.yaml": b"resources: [all.yaml]\n", "all.yaml": manifest.encode()}
    return build(files, "", settings) if manifest.strip() else []


def _without_labels(obj: Json) -> Json:
    bare = with_metadata(obj, "labels", dict.fromkeys(label_names(KUSTOMIZE)))
    if not bare["metadata"]["labels"]:
        del bare["metadata"]["labels"]
    return bare


def _with_live_names(objects: list[Json], to: Applier, inputs: Inputs) -> list[Json]:
    """The controller names a generated Secret after its plain data, and the build after the ciphertext."""
    for key in (ObjectMeta.of(each).key for each in list(objects) if is_encrypted(each)):
        if not (hashed := _HASHED.fullmatch(key[3])) or inputs.has_new_ciphertext:
            continue
        beside = ((each[3], _HASHED.fullmatch(each[3])) for each in to.applied() if each[:3] == key[:3])
        for name in [name for name, found in beside if found and found[1] == hashed[1] and name != key[3]][
            :1
        ]:
            objects = msgspec.json.decode(
                msgspec.json.encode(objects).replace(key[3].encode(), name.encode())
            )
            if inputs.has_new_ciphertext is None and not inputs.is_asked_for:
                inputs.doubts.append(
                    f"It replaces Secret {key[2]}/{name} if its encrypted data has changed. Pass --base."
                )
    return objects
