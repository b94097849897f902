"""Declares live objects as plain manifests."""

from faros_migrate.adopt import rivals, workloads
from faros_migrate.adopt.live_manifest import manifest_of
from faros_migrate.adopt.notices import Fault
from faros_migrate.adopt.previews import Preview, Previewer, check_previews
from faros_migrate.adopt.proposal import Adopting, Part, Proposal
from faros_migrate.adopt.selection import Subject, bodies_of
from faros_migrate.manifests.fields import with_metadata
from faros_migrate.tools.declarations import AppliedFolder
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy.known import is_secret
from namespacecheck.text import some


def propose(adopting: Adopting, subject: Subject, applied_folder: AppliedFolder) -> Proposal:
    survey, gitops = adopting.survey, adopting.gitops
    bodies = bodies_of(survey, subject.objects)
    adopting.withheld.learn_secrets([*bodies, *_secrets_in_use(adopting, bodies)])
    to = adopting.applier(applied_folder, None)
    previewer, scalers = Previewer(survey, to, ""), workloads.autoscaled(survey)

    def preview(manifest: Json, annotations: Json) -> Preview:
        annotations = annotations | adopting.protection(applied_folder, manifest)
        return previewer.preview(with_metadata(manifest, "annotations", annotations), annotations)

    def declare(live: Json) -> Preview:
        identity, manifest = ObjectId.of(live), manifest_of(live)
        if (identity.kind, identity.namespace, identity.name) in scalers:
            manifest["spec"].pop("replicas", None)
            # Whoever set the replicas last, they must stay as the autoscaler has them.
            return previewer.settle(preview(manifest, gitops.leaving_fields))
        return previewer.settle(preview(manifest, {}))

    previews = survey.client.each(declare, [body for body in bodies if not is_secret(body)])
    check_previews(adopting, to, previews, "Something else keeps rewriting the object. Stop that first.")
    rivals.check(adopting, subject, previews, [])
    if subject.left_out:
        message = f"{some(subject.left_out)} go with these objects, and nobody manages them."
        adopting.findings.warn("companions", Fault(message, subject.left_out), "Add --with-companions.")
    secrets = [manifest_of(body) for body in bodies if is_secret(body)]
    parts = [Part(each.id, each.manifest) for each in previews]
    return Proposal(
        applied_folder.owner, [each.manifest for each in previews], secrets=secrets, from_cluster=parts
    )


def _secrets_in_use(adopting: Adopting, bodies: list[Json]) -> list[Json]:
    """Their data must not reach git either, even if they are not adopted."""
    companions = workloads.Companions(adopting.survey)
    used = {each for body in bodies if workloads.pod_template(body) for each in companions.of(body)}
    return bodies_of(adopting.survey, sorted(each for each in used if each.group_kind == ("", "Secret")))
