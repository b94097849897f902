"""What the next install or upgrade of a release applies."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from faros_migrate.manifests.checkout import Files
from faros_migrate.manifests.metadata import ObjectMeta
from faros_migrate.manifests.programs import MayQuoteASecret, ProgramFailed
from faros_migrate.releases import charts
from faros_migrate.releases.metadata import HOOK, runs_at
from faros_migrate.releases.program import Renderer, readable
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import Json

LOOKUP = r"\blookup\s+[\"$(.`]"
_NO_LOOKUP = (
    "Its chart uses lookup. Helm answers that only once the cluster serves every kind in the chart, so it "
    "was rendered as if nothing existed."
)


class NextRevision(NamedTuple):
    manifest: str
    hooks: list[Json]
    """Those that run, each once."""
    definitions: list[Json]
    """Those of its crds folders that the cluster lacks. An upgrade by helm installs none."""
    doubt: str


def next_revision(
    renderer: Renderer, chart: Files, values: Json | None, flags: Sequence[str]
) -> NextRevision:
    """With None for the values, the flags give them, or Helm takes the last revision's."""
    is_upgrade, served = renderer.release.is_upgradable, set(renderer.api_versions)
    with readable():
        lacking = [each for each in charts.definitions(chart) if served.isdisjoint(_kinds_of(each))]
    manifest, doubt = None, ""
    failure: ProgramFailed | None = None
    try:
        # An install first creates the definitions, which its dry run does not.
        # Our own dry runs validate each object, so helm need not download the schemas.
        if is_upgrade or not lacking:
            manifest, hooks = renderer.dry_run(values, "--disable-openapi-validation", *flags)
    except ProgramFailed as error:
        failure = MayQuoteASecret(str(error)) if has_template_with(chart, LOOKUP) else error
        if is_upgrade and values is None:
            raise failure from error
    if manifest is None:
        coming = [
            name for each in lacking for kind in _kinds_of(each) for name in (kind, kind.rpartition("/")[0])
        ]
        offline = replace(renderer, api_versions=[*renderer.api_versions, *coming])
        documents = offline.template(values, *["--is-upgrade"] * is_upgrade, *flags)
        # The definition of a kind may come with another owner. Any other failure stands.
        if failure and all(f"{each.get('apiVersion')}/{each.get('kind')}" in served for each in documents):
            raise failure
        hooks = [each for each in documents if HOOK in ObjectMeta.of(each).annotations]
        manifest = to_yaml(*(each for each in documents if each not in hooks))
        doubt = _NO_LOOKUP * has_template_with(chart, LOOKUP)
    metas = ((ObjectMeta.of(hook), hook) for hook in hooks)
    running = {
        meta.key: hook for meta, hook in metas if runs_at(meta, "upgrade" if is_upgrade else "install")
    }
    return NextRevision(manifest, list(running.values()), lacking, doubt)


def has_template_with(chart: Files, pattern: str) -> bool:
    paths = (path for path in chart if "/templates/" in f"/{path}" and not path.endswith("NOTES.txt"))
    return any(re.search(pattern.encode(), chart[path]) for path in paths)


def _kinds_of(definition: Json) -> list[str]:
    """As Helm's capabilities name them."""
    spec = definition["spec"]
    versions = [each["name"] for each in spec.get("versions") or ()] or [spec["version"]]
    return [f"{spec['group']}/{version}/{spec['names']['kind']}" for version in versions]
