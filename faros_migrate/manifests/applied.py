"""What an apply leaves of an object, as far as its field managers tell without asking the server."""

from collections.abc import Collection
from typing import Any

from faros_migrate.manifests.encrypted import as_stored, with_live_values
from faros_migrate.manifests.managed_fields import fields_of
from faros_migrate.manifests.metadata import is_custom
from faros_migrate.manifests.patches import contains
from namespacecheck.objects import Json


def after_apply(live: Json, manifest: Json, managers: Collection[str]) -> Json:
    """Defaults, and what others have set, stay. What kubectl has set counts as the applier's."""

    def is_own(entry: Json) -> bool:
        manager = entry.get("manager") or ""
        return (manager in managers or manager.startswith("kubectl")) and not entry.get("subresource")

    wanted = as_stored(with_live_values(manifest, live)[0])
    own, others = fields_of(live, is_own), fields_of(live, lambda entry: not is_own(entry))
    applied: Json = _applied(live, wanted, own, others, is_custom(manifest)) if own or others else wanted
    metadata = live["metadata"] | applied["metadata"]
    return applied | {"metadata": metadata, "status": live.get("status")}


def differs(live: Json, applied: Json) -> bool:
    """Beyond its metadata, its status, and a Secret's type, which is a default that cannot change."""
    parts = {*live, *applied} - {"apiVersion", "kind", "metadata", "status", "type"}
    return any(live.get(part) != applied.get(part) for part in parts)


def _applied(live: Any, wanted: Any, own: Json, others: Json, has_few_defaults: bool) -> Any:
    if isinstance(live, list) and isinstance(wanted, list):
        is_same = (
            _without_false(live) == _without_false(wanted) if has_few_defaults else contains(live, wanted)
        )
        return live if is_same else wanted
    if not (isinstance(live, dict) and isinstance(wanted, dict)) or own.keys() == {"."}:
        return wanted
    applied = {}
    for name in live | wanted:
        mine, theirs = own.get(f"f:{name}", {}), others.get(f"f:{name}", {})
        if name in wanted or (mine and theirs.keys() - {"."} and isinstance(live[name], dict)):
            applied[name] = _applied(live.get(name), wanted.get(name, {}), mine, theirs, has_few_defaults)
        elif theirs or not mine:
            applied[name] = live[name]
    return applied


def _without_false(items: list[Any]) -> list[Any]:
    """A definition may default a switch of each item."""
    return [{k: v for k, v in i.items() if v is not False} if isinstance(i, dict) else i for i in items]
