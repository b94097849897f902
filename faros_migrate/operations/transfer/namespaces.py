"""What -n means for a new owner that has no namespace of its own."""

from faros_migrate.changes.rendered import Rendered, Wanted
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.operations.transfer.owners import Owners
from namespacecheck.errors import CannotTell
from namespacecheck.text import some


def is_assumed(namespace: str, owners: Owners, rendered: Rendered, placed: list[Wanted]) -> bool:
    """Whether the preview holds only if the new owner is given that namespace. Raises if it cannot be."""
    to = owners.new
    if to.namespace or to.forced_namespace:
        return namespace == to.namespace != owners.records.applier(to.id).namespace
    as_written = {ObjectMeta.of(obj).key for _, obj in rendered}
    unnamed = [each.id for each in placed if each.id.namespace and each.key not in as_written]
    elsewhere = [each.id for each in placed if each.id.namespace not in ("", namespace)]
    if unnamed and elsewhere and not to.mixes_namespaces:
        raise CannotTell(
            f"{to.id} cannot apply these manifests together. It needs a namespace for {some(unnamed)}, "
            f"and then refuses {some(elsewhere)}.",
            "Give each manifest its metadata.namespace.",
        )
    return bool(unnamed)
