"""Has the owners look at their sources, since a commit that is pushed may not have been polled yet."""

from contextlib import suppress
from secrets import token_hex

from faros_migrate.engine.waiting import Stalled, wait_until_none
from faros_migrate.operations.transfer.owners import Owners
from faros_migrate.tools.holds import OwnerId, Unknown
from namespacecheck.objects import ObjectId


def refresh(owners: Owners, timeout: float) -> dict[OwnerId, Unknown]:
    """Returns the owners that did not show what their source has now."""
    token, everyone = token_hex(8), [*(owners.old[side.owner] for side in owners.giving), owners.new]
    requests = {ObjectId.of(edit.body): edit for owner in everyone for edit in owner.refresh(token).requests}
    reader = owners.records.evidence.reader
    # Once, and with no condition: the controller may take the request off the object at once.
    for at, edit in requests.items():
        reader.client.patch(reader.preferred[at.group_kind], at.namespace, at.name, edit.patch or {})
    with suppress(Stalled):
        wait_until_none(
            lambda: [str(each.id) for each in everyone if each.refresh(token).is_pending], timeout, ""
        )
    late = Unknown(f"It did not look at its source within {timeout:g} s.")
    answers = {owner.id: owner.refresh(token) for owner in everyone}
    doubts = {owner: late if answer.is_pending else answer.doubt for owner, answer in answers.items()}
    return {owner: doubt for owner, doubt in doubts.items() if doubt is not None}
