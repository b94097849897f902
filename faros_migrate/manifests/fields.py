"""The fields of an object that a manifest can set."""

from collections.abc import Iterator
from typing import Any

from faros_migrate.manifests.lists import item_key, pairs
from namespacecheck.objects import Json
from namespacecheck.secrecy.known import is_secret

_COPY = "/last-applied-configuration"
"""The end of the annotations that repeat a manifest, Secret values and all."""


def json_pointer(*steps: str | int) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)


def content(body: Json) -> Json:
    """Without the object's identity, its status, and the metadata that the server keeps."""
    metadata = body.get("metadata") or {}
    annotations = {k: v for k, v in (metadata.get("annotations") or {}).items() if not k.endswith(_COPY)}
    parts = {
        "finalizers": metadata.get("finalizers"),
        "labels": metadata.get("labels"),
        "annotations": annotations,
        "ownerReferences": metadata.get("ownerReferences"),
    }
    kept = {name: value for name, value in body.items() if name not in ("apiVersion", "kind", "status")}
    return kept | {"metadata": {name: part for name, part in parts.items() if part}}


def cleaned(manifest: Json, *, namespaced: bool) -> Json:
    """Without what exports carry along. A null would delete its field in a patch."""
    names = ("name", "namespace") if namespaced else ("name",)
    meant = content(manifest)
    kept = {name: manifest["metadata"].get(name) for name in names} | meant["metadata"]
    metadata = {name: part for name, part in kept.items() if part and name != "ownerReferences"}
    identity = {"apiVersion": manifest["apiVersion"], "kind": manifest["kind"]}
    result: Json = without_nulls(identity | meant | {"metadata": metadata})
    return result


def as_declared(manifest: Json, namespace: str = "") -> Json:
    """Without what exports carry along, but with its nulls, each of which deletes a field in a patch."""
    meant = content(manifest)
    names = {"name": manifest["metadata"]["name"]} | ({"namespace": namespace} if namespace else {})
    identity = {"apiVersion": manifest["apiVersion"], "kind": manifest["kind"]}
    return identity | meant | {"metadata": names | meant["metadata"]}


def without_secret_data(manifest: Json) -> Json:
    hidden = ("data", "stringData") if is_secret(manifest) else ()
    return {field: value for field, value in manifest.items() if field not in hidden}


def with_metadata(body: Json, part: str, entries: Json) -> Json:
    """With these labels or annotations set. None removes one."""
    merged = (body["metadata"].get(part) or {}) | entries
    return body | {"metadata": body["metadata"] | {part: {k: v for k, v in merged.items() if v is not None}}}


def as_typed(wanted: Any, stored: Any) -> Any:
    """A manifest after a pass through its Go type, told from what the server stores for it.

    That drops unknown fields and most empty ones, and writes a quantity as text.
    """
    if isinstance(wanted, dict) and isinstance(stored, dict):
        return {name: as_typed(value, stored[name]) for name, value in wanted.items() if name in stored}
    if isinstance(wanted, list) and isinstance(stored, list):
        if len(wanted) != len(stored) and not item_key(wanted, stored):
            return wanted
        return [as_typed(one, other) for _, one, other in pairs(wanted, stored)][: len(wanted)]
    return stored if isinstance(wanted, int | float) and isinstance(stored, str) else wanted


def unknown_fields(manifest: Json, reply: Json) -> list[str]:
    """The fields that the server does not know: they are in the manifest, and not in what it stores."""

    def walk(wanted: Any, stored: Any, path: str) -> Iterator[str]:
        if isinstance(wanted, dict) and isinstance(stored, dict):
            for name, value in wanted.items():
                if name in stored:
                    yield from walk(value, stored[name], child_path(path, name))
                # A patch loses the items of a list whose merge key repeats.
                elif (
                    value
                    and child_path(path, name) != "stringData"
                    and not (name in ("env", "ports") and "image" in stored)
                ):
                    yield child_path(path, name)
        elif (
            isinstance(wanted, list)
            and isinstance(stored, list)
            and (len(wanted) <= len(stored) or item_key(wanted, stored))
        ):
            for label, one, other in pairs(wanted, stored):
                yield from walk(one, other, f"{path}[{label}]")

    return list(walk(content(manifest), content(reply), ""))


def repeated_env_names(value: Any) -> list[str]:
    if isinstance(value, list):
        return [name for item in value for name in repeated_env_names(item)]
    if not isinstance(value, dict):
        return []
    env = value.get("env") if "image" in value and isinstance(value.get("env"), list) else None
    names = [str(variable.get("name")) for variable in env or [] if isinstance(variable, dict)]
    return sorted({name for name in names if names.count(name) > 1}) + repeated_env_names(
        list(value.values())
    )


def child_path(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: without_nulls(child) for name, child in value.items() if child is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value
