"""What an Application and Argo CD's settings add to a Kustomize build."""

from collections.abc import Callable
from pathlib import Path

from faros_migrate.manifests.programs import ProgramFailed, find_program, run_program
from faros_migrate.manifests.sources import KUSTOMIZATION_FILES
from faros_migrate.releases.charts import mapping_in
from faros_migrate.tools.argocd.metadata import settings_in
from faros_migrate.tools.holds import Evidence
from namespacecheck.formats.output import to_yaml
from namespacecheck.objects import Json

_HARMLESS = {"--enable-helm", "--load-restrictor", "LoadRestrictionsNone", "LoadRestrictionsRootOnly"}
_SWITCHES = {
    "forceCommonLabels": "--force",
    "labelWithoutSelector": "--without-selector",
    "labelIncludeTemplates": "--include-templates",
}


def build_flags(evidence: Evidence) -> list[str]:
    """Not those that enable plugins, which would run a pull request's code."""
    options = " ".join(each.get("kustomize.buildOptions") or "" for each in settings_in(evidence))
    return [word for word in options.replace("=", " ").split() if word in _HARMLESS]


def edit(root: Path, folder: str, options: Json, expanded: Callable[[str], str]) -> None:
    """As Argo CD does, it has `kustomize edit` write the options into a copy of the kustomization."""
    home = root / folder
    if not (file := next((home / name for name in KUSTOMIZATION_FILES if (home / name).is_file()), None)):
        raise ProgramFailed(f"./{folder} has no kustomization file")

    def run(words: list[str], values: list[str]) -> None:
        if values:
            program = find_program("kustomize", purpose="build an Application that has settings for it")
            run_program(program, "edit", *words, "--", *values, folder=home, root=root)

    def pairs(name: str, change: Callable[[str], str]) -> list[str]:
        return [f"{key}:{change(value)}" for key, value in (options.get(name) or {}).items()]

    for name in ("namePrefix", "nameSuffix", "namespace"):
        run(["set", name.lower()], [options[name]] if options.get(name) else [])
    run(["set", "image"], list(map(expanded, options.get("images") or ())))
    run(["set", "replicas"], [f"{each['name']}={each['count']}" for each in options.get("replicas") or ()])
    switches = [flag for name, flag in _SWITCHES.items() if options.get(name)]
    run(["add", "label", *switches], pairs("commonLabels", expanded))
    annotations = pairs("commonAnnotations", expanded if options.get("commonAnnotationsEnvsubst") else str)
    run(["add", "annotation", *["--force"] * bool(options.get("forceCommonAnnotations"))], annotations)
    if patches := options.get("patches"):
        settings = mapping_in(file.read_bytes())
        file.write_text(
            to_yaml(settings | {"patches": [*(settings.get("patches") or ()), *patches]}), "utf-8"
        )
    may_lack = options.get("ignoreMissingComponents")
    run(
        ["add", "component"],
        [c for c in options.get("components") or () if (home / c).exists() or not may_lack],
    )
