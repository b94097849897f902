"""Declares live objects as plain manifests."""

from faros_migrate.adopt import rivals, workloads
from faros_migrate.adopt.live_manifest import manifest_of
from faros_migrate.adopt.notices import Fault
from faros_migrate.adopt.previews import Preview, Previewer, check_previews
from faros_migrate.adopt.proposal import Adopting, Part, Proposal
from faros_migrate.adopt.selection import bodies_of
from faros_migrate.manifests.fields import with_metadata, without_secret_data
from faros_migrate.tools.declarations import AppliedFolder
from namespacecheck.errors import CannotTell
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy.known import is_secret
from namespacecheck.text import some


def propose(adopting: Adopting, applied_folder: AppliedFolder) -> Proposal:
    survey, gitops, subject = adopting.survey, adopting.gitops, adopting.subject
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

    previews = survey.client.each(
        declare, [body for body in bodies if adopting.encrypts or not is_secret(body)]
    )
    check_previews(adopting, to, previews, "Something else keeps rewriting the object. Stop that first.")
    rivals.check(adopting, previews, [])
    if subject.left_out:
        message = f"{some(subject.left_out)} go with these objects, and nobody manages them."
        adopting.findings.warn("companions", Fault(message, subject.left_out), "Add --with-companions.")
    plain = [each.manifest for each in previews if not is_secret(each.manifest)]
    secrets = [each.manifest for each in previews if is_secret(each.manifest)]
    if not adopting.encrypts:
        secrets = [manifest_of(body) for body in bodies if is_secret(body)]
        _require_a_way_for(adopting, secrets, has_more=bool(plain))
    parts = [Part(each.id, without_secret_data(each.manifest)) for each in previews]
    return Proposal(
        adopting, applied_folder.owner, plain, secrets=secrets, previews=previews, from_cluster=parts
    )


def _require_a_way_for(adopting: Adopting, secrets: list[Json], *, has_more: bool) -> None:
    """Where they were named with a workload, the description says how to keep them."""
    request, identities = adopting.request, list(map(ObjectId.of, secrets))
    if request.secret_store or not secrets:
        return
    if not (request.everything or has_more):
        raise CannotTell("Only Secrets were named, and git gets none. Add --sops or --secret-store.")
    if request.everything and not request.secrets_out:
        adopting.findings.require(
            "secret-values",
            (Fault(f"{each} can go into git only encrypted.", [each]) for each in identities),
            f"{'Give .sops.yaml a rule for its folder, or pass' if adopting.gitops.can_decrypt else 'Pass'} "
            "--secret-store. With --secrets-out it goes to a private file.",
        )


def _secrets_in_use(adopting: Adopting, bodies: list[Json]) -> list[Json]:
    """Their data must not reach git either, even if they are not adopted."""
    companions = workloads.Companions(adopting.survey)
    used = {each for body in bodies if workloads.pod_template(body) for each in companions.of(body)}
    return bodies_of(adopting.survey, sorted(each for each in used if each.group_kind == ("", "Secret")))
