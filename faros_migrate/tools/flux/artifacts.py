"""The files that a source gives Flux once a merge has reached it."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache

from faros_migrate.manifests.checkout import Contents, Files
from faros_migrate.manifests.merge import SourceFiles
from faros_migrate.manifests.patches import merged
from faros_migrate.manifests.programs import ProgramFailed
from faros_migrate.manifests.sources import folder_of, is_under
from faros_migrate.releases.charts import mapping_in
from faros_migrate.tools.flux.metadata import SOURCE
from faros_migrate.tools.flux.source import in_artifact
from faros_migrate.tools.rendering import Inputs
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import Json, ObjectId

GIT_REPOSITORY = SOURCE, "GitRepository"
GENERATOR = "source.extensions.fluxcd.io", "ArtifactGenerator"


def reference_of(repository: Json) -> str:
    """Empty for a range of tags."""
    ref = repository["spec"].get("ref") or {}
    if exact := ref.get("commit") or ref.get("name"):
        return str(exact)
    named = f"refs/tags/{ref['tag']}" if ref.get("tag") else f"refs/heads/{ref.get('branch') or 'master'}"
    return "" if ref.get("semver") else named


def source_at(inputs: Inputs, reference: Json, namespace: str) -> Json:
    place = reference.get("namespace") or namespace, reference["name"]
    if source := inputs.find((SOURCE, reference["kind"]), *place):
        return source
    raise ProgramFailed(f"there is no {reference['kind']} {'/'.join(place)}")


def files_of(inputs: Inputs, reference: Json, namespace: str) -> SourceFiles:
    if reference["kind"] == "ExternalArtifact":
        return _generated(inputs, reference.get("namespace") or namespace, reference["name"])
    source = source_at(inputs, reference, namespace)
    identity, spec = ObjectId.of(source), source["spec"]
    artifact = (source.get("status") or {}).get("artifact") or {}
    if identity.group_kind != GIT_REPOSITORY:
        if inputs.merge.is_ours((artifact.get("metadata") or {}).get("org.opencontainers.image.source", "")):
            inputs.reads(inputs.merge.files, lambda _: [""])
        return _unread(f"its source is {identity}, whose files are not fetched")
    if not (wanted := reference_of(source)):
        if inputs.differs(GIT_REPOSITORY, identity.namespace, identity.name) or not artifact:
            return _unread(f"which tag {identity} chooses is not known")
        wanted = artifact["revision"].rpartition(":")[2]
    whole = inputs.merge.source(spec["url"], wanted)
    if spec.get("include"):
        for each in [whole, *(_included(inputs, each, identity.namespace) for each in spec["include"])]:
            inputs.reads(each, lambda _: [""])
        return _unread(f"{identity} includes other repositories")
    return _archived(whole, spec)


def _unread(cause: str) -> SourceFiles:
    """It fails only once it is read, so that the owner's other inputs are still noted."""

    def load() -> Contents:
        raise ProgramFailed(cause)

    return SourceFiles(load)


def _included(inputs: Inputs, entry: Json, namespace: str) -> SourceFiles:
    source = source_at(inputs, entry["repository"] | {"kind": GIT_REPOSITORY[1]}, namespace)
    return inputs.merge.source(source["spec"]["url"], reference_of(source))


def _archived(whole: SourceFiles, spec: Json) -> SourceFiles:
    settings = str([spec.get(name) for name in ("ignore", "sparseCheckout", "recurseSubmodules")])
    if settings not in whole.views:
        has_new_rules = any(path.endswith(".sourceignore") for path in whole.touched or ())
        touched = None if has_new_rules else whole.touched
        whole.views[settings] = SourceFiles(
            lambda: Contents(in_artifact(whole.contents, spec)), whole.is_checkout, touched, whole.commit
        )
    return whole.views[settings]


def maker_of(generators: Iterable[Json], namespace: str, name: str) -> tuple[Json, Json] | None:
    """Returns the ArtifactGenerator of an ExternalArtifact, and its entry for that."""
    makers = (
        (body, artifact)
        for body in generators
        for artifact in body["spec"]["artifacts"]
        if (ObjectId.of(body).namespace, artifact["name"]) == (namespace, name)
    )
    return next(makers, None)


def alias_of(copy: Json) -> str:
    return str(copy["from"][1:].partition("/")[0])


def copied_from(path: str, copies: Iterable[Json]) -> tuple[str, Json] | None:
    """Returns the folder of a source from which a new file reaches this folder of the artifact, and how."""
    found = []
    for copy in copies:
        start = folder_of(re.split(r"[^/]*[*?[]", copy["from"].partition("/")[2])[0])
        if (end := copied_to(start, [copy])) is not None and is_under(f"{path}/", end):
            found.append((len(end), folder_of(posixpath.join(start, path[len(end) :].lstrip("/"))), copy))
    return max(reversed(found), key=lambda each: each[0])[1:] if found else None


def copied_to(folder: str, copies: Iterable[Json]) -> str | None:
    """Returns the folder of the artifact in which a new file of this folder arrives."""
    new = [posixpath.join(folder, "new.yaml")]
    return next((posixpath.dirname(to) for copy in copies for _, to in _copied(new, copy, {})), None)


def _generated(inputs: Inputs, namespace: str, name: str) -> SourceFiles:
    if not (maker := maker_of(inputs.every(GENERATOR), namespace, name)):
        raise ProgramFailed(f"no ArtifactGenerator makes its ExternalArtifact {namespace}/{name}")
    generator, artifact = maker
    inputs.differs(GENERATOR, namespace, ObjectId.of(generator).name)
    named = {each["alias"]: each for each in generator["spec"]["sources"]}

    @cache
    def source(alias: str) -> SourceFiles:
        if named[alias]["kind"] == "ExternalArtifact":
            inputs.reads(inputs.merge.files, lambda _: [""])
            return _unread(f"its ExternalArtifact {namespace}/{name} is made from another")
        return files_of(inputs, named[alias], namespace)

    copies = [(source(alias_of(copy)), copy) for copy in artifact["copy"]]
    is_known = all(each.touched is not None for each, _ in copies)
    touched = frozenset(to for each, copy in copies for _, to in _copied(each.touched or (), copy, {}))
    is_checkout = any(each.is_checkout for each, _ in copies)
    return SourceFiles(
        lambda: Contents(artifact_of((each.contents.files, copy) for each, copy in copies)),
        is_checkout,
        touched if is_known else None,
    )


def artifact_of(copies: Iterable[tuple[Files, Json]]) -> Files:
    """Each copy comes with the files of its source."""
    joined: dict[str, bytes] = {}
    for files, copy in copies:
        strategy = copy.get("strategy") or "Overwrite"
        pairs = list(_copied(files, copy, joined))
        if strategy not in ("Overwrite", "Merge") or not (pairs or copy.get("optional")):
            raise ProgramFailed(f"its ArtifactGenerator's copy of {copy['from']} gives no plain files")
        for path, to in pairs:
            if strategy == "Merge" and to in joined:
                joined[to] = to_yaml(merged(mapping_in(joined[to]), mapping_in(files[path]))).encode()
            else:
                joined[to] = files[path]
    return joined


def _copied(paths: Iterable[str], copy: Json, there: Files) -> Iterator[tuple[str, str]]:
    """Each path that the copy takes, with where it goes. It works as `cp -r` does."""
    pattern, target = folder_of(copy["from"].partition("/")[2]), folder_of(copy["to"].partition("/")[2])
    wanted = pattern.split("/") if pattern else []
    fixed = next((at for at, part in enumerate(wanted) if set(part) & set("*?[")), len(wanted))
    for path in paths:
        parts = path.split("/")
        if len(parts) < len(wanted) or not all(map(fnmatchcase, parts, wanted)):
            continue
        if any(_excludes(each, parts, fixed) for each in copy.get("exclude") or ()):
            continue
        if fixed < len(wanted):
            rest = parts[fixed:] if wanted[fixed:] == ["**"] else parts
        elif path != pattern or copy["to"].endswith("/") or any(p.startswith(f"{target}/") for p in there):
            rest = parts[max(fixed - 1, 0) :]
        else:
            rest = []
        yield path, folder_of(posixpath.join(target, *rest))


def _excludes(pattern: str, parts: list[str], fixed: int) -> bool:
    """By its path from the source's root or from the folder that is copied, or by a name alone."""
    if "/" not in pattern:
        return any(fnmatchcase(part, pattern) for part in parts[min(fixed, len(parts) - 1) :])
    return any(
        _matches(pattern.split("/"), parts[at:end]) for at in (0, fixed) for end in range(len(parts) + 1)
    )


def _matches(pattern: list[str], parts: list[str]) -> bool:
    if pattern[:1] == ["**"]:
        return any(_matches(pattern[1:], parts[at:]) for at in range(len(parts) + 1))
    if not (pattern and parts):
        return not (pattern or parts)
    return fnmatchcase(parts[0], pattern[0]) and _matches(pattern[1:], parts[1:])
