"""Has the owners look at their sources, since a commit that is pushed may not have been polled yet."""

from contextlib import suppress
from secrets import token_hex

from faros_migrate.engine.waiting import Stalled, wait_until_none
from faros_migrate.operations.transfer.parties import Parties
from faros_migrate.tools.interface import Owner
from faros_migrate.tools.party import Edit
from faros_migrate.tools.unknown import Unknown
from namespacecheck.objects import ObjectId


def refresh(parties: Parties, timeout: float) -> dict[Owner, Unknown]:
    """Returns the owners that did not show what their source has now."""
    token, everyone = token_hex(8), [*(parties.old[side.owner] for side in parties.giving), parties.new]
    requests = {ObjectId.of(edit.body): edit for party in everyone for edit in party.refresh(token)}
    for identity, edit in requests.items():
        _send(parties, identity, edit)
    with suppress(Stalled):
        wait_until_none(lambda: [str(p.owner) for p in everyone if p.is_refreshing(token)], timeout, "")
    late = Unknown(f"It did not look at its source within {timeout:g} s.")
    doubts = {party.owner: late if party.is_refreshing(token) else party.doubt() for party in everyone}
    return {owner: doubt for owner, doubt in doubts.items() if doubt is not None}


def _send(parties: Parties, identity: ObjectId, edit: Edit) -> None:
    """Once, and with no condition: the controller may take the request off the object at once."""
    resource = parties.reader.resources[identity.group_kind]
    parties.reader.client.patch(resource, identity.namespace, identity.name, edit.patch or {})
