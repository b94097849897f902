"""What the new owner is given, and what the operator is told to add."""

from faros_migrate.faros import tracks
from faros_migrate.manifests.git import guess_reference
from faros_migrate.manifests.sources import GitSource, scheme_of
from faros_migrate.operations.handoff.facts import Facts, Subject
from faros_migrate.operations.handoff.plan import Placement
from namespacecheck.objects import Json
from namespacecheck.secrecy.redaction import without_credentials


def source_of(facts: Facts) -> GitSource:
    track = facts.tracks[0]
    spec = tracks.spec_of(track)
    url, reference = str(spec.get("repository", "")), str(spec.get("reference", ""))
    kind, name = facts.reference[:2] if facts.reference else guess_reference(reference)
    source = GitSource(without_credentials(url), name, kind, tracks.folder_of(track), "")
    scheme, place = scheme_of(url), ""
    if scheme not in ("http", "https", "ssh"):
        return source  # The git protocol has no logins.
    if key := tracks.deploy_key(spec, track.id.namespace):
        place = f"key {key[2]} of Secret {key[0]}/{key[1]}"
    elif scheme != "ssh" and source.repository != url:
        place = f"the URL in {track.id}"
    if scheme == "ssh":
        source.credentials = "ssh"  # SSH is never anonymous.
    elif place:
        source.credentials = "basic"
        place += ", as one value: split it at the first colon"
    source.credentials_from = place and f"Faros has the credentials in {place}"
    return source


def manifests(facts: Facts) -> list[Json]:
    """Of a tool that reads git."""
    owner = facts.owner
    return owner.gitops.declare_folder(owner.namespace, owner.name, source_of(facts)) if owner.gitops else []


def files(owner: Placement, declared: list[Json], subjects: list[Subject]) -> dict[str, str]:
    """By path in the output directory."""
    return owner.declarer.files(owner.name, declared, [subject.manifest for subject in subjects])


def to_supply(facts: Facts) -> list[str]:
    """What is secret, and so is not written."""
    owner, applied = facts.owner, [subject.manifest for subject in facts.subjects]
    return owner.declarer.to_supply(owner.namespace, owner.name, source_of(facts), applied)
