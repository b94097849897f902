"""What `kubectl apply` does to an object: a three-way merge with the manifest that it applied last."""

import msgspec

from faros_migrate.manifests import fields
from faros_migrate.tools import kubectl, syncs
from faros_migrate.tools.marks import Marks
from faros_migrate.tools.syncs import DryRuns, Refused
from namespacecheck.formats.nesting import TOO_DEEP, within_depth
from namespacecheck.objects import Json


def applied_by_the_client(server: DryRuns, manifest: Json) -> Json:
    try:
        record = Marks.of(server.live).annotations.get(kubectl.LAST_APPLIED, "{}")
        applied = within_depth(msgspec.json.decode(record, type=Json))
    except msgspec.DecodeError as error:
        raise Refused(f"Its annotation {kubectl.LAST_APPLIED} is not a JSON object.") from error
    except RecursionError as error:
        raise Refused(f"Its annotation {kubectl.LAST_APPLIED} cannot be read: {TOO_DEEP}.") from error
    # The annotations never go whole, since that record is one of them.
    return syncs.three_way(server, applied, fields.with_metadata(manifest, "annotations", {}))
