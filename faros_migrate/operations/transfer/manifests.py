"""Renders what the new owner will apply, from --chart or --checkout."""

from faros_migrate.changes.chart import render_chart
from faros_migrate.changes.disclosing import RenderedSecrets
from faros_migrate.changes.merging.preview import render_owner
from faros_migrate.changes.rendered import Rendered
from faros_migrate.manifests.programs import ProgramFailed
from faros_migrate.operations.transfer.plan import Request
from faros_migrate.runs.invocation import Invocation
from faros_migrate.tools.base import Applier
from faros_migrate.tools.records import Records
from namespacecheck.errors import CannotTell


def rendered_for(
    to: Applier, request: Request, invocation: Invocation, records: Records, secrets: RenderedSecrets
) -> Rendered:
    if request.checkout:
        return render_owner(records, request.checkout, to.id, invocation.cluster_flags, secrets)
    if not invocation.chart:
        return []
    try:
        rendered, doubt = render_chart(invocation.chart, to, invocation.cluster_flags, secrets)
    except ProgramFailed as failure:
        raise CannotTell(f"What {to.id} would apply is not known. {failure}") from failure
    if doubt:
        raise CannotTell(f"What {to.id} would apply is not known. {doubt}", "Apply its definitions first.")
    return rendered
