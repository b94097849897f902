"""--chart, and the flags of helm that go with it."""

from typing import TYPE_CHECKING, Any

import click

from namespacecheck.commands import commandline
from namespacecheck.commands.help_page import option_in

if TYPE_CHECKING:
    from faros_migrate.releases.chart_flags import ChartFlags

_SETTINGS = ("--set", "--set-string", "--set-file", "--set-json", "--set-literal")
_SWITCHES = ("--reuse-values", "--reset-values", "--reset-then-reuse-values", "--plain-http")
_helm = option_in("A chart")

options = commandline.options(
    _helm(
        "--chart",
        metavar="CHART",
        help="Render this folder, archive, REPO/NAME or oci:// URL as `helm upgrade --install` would. "
        f"It also takes helm's {', '.join((*_SETTINGS[1:], *_SWITCHES))}.",
    ),
    _helm(
        "-f",
        "--values",
        multiple=True,
        type=click.Path(exists=True, allow_dash=True),
        metavar="FILE",
        help="As for helm.",
    ),
    *(
        _helm(flag, multiple=True, metavar="KEY=VALUE", hidden=flag != "--set", help="As for helm.")
        for flag in _SETTINGS
    ),
    _helm("--version", metavar="VERSION", help="As for helm."),
    _helm("--repo", metavar="URL", help="As for helm."),
    *(_helm(flag, is_flag=True, hidden=True) for flag in _SWITCHES),
)


def chart_flags(given: dict[str, Any]) -> "ChartFlags | None":
    """Takes its own options out of `given`."""
    from faros_migrate.releases.chart_flags import ChartFlags

    def taken(flag: str) -> Any:
        return given.pop(flag[2:].replace("-", "_"))

    chart, version, repo, values = map(taken, ("--chart", "--version", "--repo", "--values"))
    settings = [(flag, value) for flag in _SETTINGS for value in taken(flag)]
    switches = [flag for flag in _SWITCHES if taken(flag)]
    if chart:
        return ChartFlags(chart, version or "", repo or "", values, switches, settings)
    if version or repo or values or settings or switches:
        raise click.UsageError("The flags of helm, such as --values and --set, need --chart.")
    return None


def without_settings(words: list[str]) -> tuple[str, ...]:
    """A command line that is safe to print."""
    if not any(word.startswith("--set") for word in words):
        return tuple(words)
    from faros_migrate.manifests.disclosure import shown_setting

    def shown(before: str, word: str) -> str:
        flag, equals, setting = word.partition("=")
        if before in _SETTINGS:
            return shown_setting(word)
        return f"{flag}={shown_setting(setting)}" if equals and flag in _SETTINGS else word

    return tuple(map(shown, ["", *words], words))
