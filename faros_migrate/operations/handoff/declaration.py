"""What the new owner is given, and what the operator is told to add."""

from faros_migrate.faros import tracks
from faros_migrate.operations.handoff.facts import Facts, Subject
from faros_migrate.tools.sources import Source, folder_of, guess_reference, scheme_of
from faros_migrate.tools.target import Owner
from faros_migrate.tools.targets import TARGETS
from namespacecheck.objects import Json
from namespacecheck.secrecy.redaction import without_credentials


def source_of(facts: Facts) -> Source:
    track = facts.tracks[0]
    spec = tracks.spec_of(track)
    url, reference = str(spec.get("repository", "")), str(spec.get("reference", ""))
    kind, name = guess_reference(reference)
    if facts.checkout:
        kind, name = facts.checkout.reference_type, facts.checkout.reference
    source = Source(without_credentials(url), name, kind, folder_of(spec), "")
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
    owner, git = facts.owner, TARGETS[facts.owner.tool].git
    return git.declare(owner.namespace, owner.name, source_of(facts)) if git else []


def files(owner: Owner, declared: list[Json], subjects: list[Subject]) -> dict[str, str]:
    """By path in the output directory."""
    return TARGETS[owner.tool].files(owner, declared, [subject.manifest for subject in subjects])


def to_supply(facts: Facts) -> list[str]:
    """What is secret, and so is not written."""
    applied = [subject.manifest for subject in facts.subjects]
    return TARGETS[facts.owner.tool].to_supply(facts.owner, source_of(facts), applied)
