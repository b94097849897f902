"""The options that several commands have."""

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from namespacecheck import DEFAULT_STATE_DIR
from namespacecheck.commands import commandline
from namespacecheck.commands.help_page import OUTPUT, RUNNING, option_in

if TYPE_CHECKING:
    from faros_migrate.runs.notices import Notices

_KINDS = {
    **dict.fromkeys(("deployment", "deployments", "deploy"), "Deployment"),
    **dict.fromkeys(("statefulset", "statefulsets", "sts"), "StatefulSet"),
}
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_A_CENTURY = 36500 * 86400
_running = option_in(RUNNING)


def duration(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    spelled = f"{text}s" if text[-1:].isdigit() and not re.search("[dhms]", text) else text
    parts = re.findall(r"(\d+(?:\.\d+)?)([dhms])", spelled)
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in parts)
    if "".join(number + unit for number, unit in parts) != spelled or not 0 < seconds < _A_CENTURY:
        raise click.BadParameter(f"{text!r} is not a duration such as 90s, 5m or 1h30m.")
    return seconds


def _controllers(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    keys = set()
    for text in given:
        kind, *place = text.split("/")
        kind = kind.lower().removesuffix(".apps")
        if kind not in _KINDS or len(place) != 2 or not all(place):
            raise click.BadParameter(
                f"{text!r} is not deployment/NAMESPACE/NAME or statefulset/NAMESPACE/NAME."
            )
        keys.add("/".join([_KINDS[kind], *place]))
    return sorted(keys)


def _image(_context: click.Context, _option: click.Parameter, image: str | None) -> str | None:
    if image is None:
        return None
    from faros_migrate.faros.images import has_modes

    if not re.fullmatch(r"\w[\w./:@-]*", image, re.ASCII):
        raise click.BadParameter(f"{image!r} is not an image reference.")
    if has_modes(image) is False:
        raise click.BadParameter(f"{image!r} is older than Faros 0.7.0, and would exit on the new flags.")
    return image


def check_namespace(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    if name is not None and not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", name):
        raise click.BadParameter(f"{name!r} is not the name of a namespace.")
    return name


def _ids(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> frozenset[str]:
    if not given:
        return frozenset()
    from faros_migrate.operations import all_operations

    return accepted_ids(given, [operation.notices for operation in all_operations()])


def accepted_ids(given: tuple[str, ...], known: "list[Notices[Any, Any]]") -> frozenset[str]:
    ids = frozenset(name.strip() for text in given for name in text.split(","))
    acceptable = {name for notices in known for name in notices.acceptable | notices.later}
    for name in sorted(ids - acceptable):
        if any(name in notices.absolute for notices in known):
            raise click.BadParameter(
                f"{name} cannot be accepted: the run could not succeed. Follow its remedy."
            )
        if not any(name in notices.only_warning for notices in known):
            raise click.BadParameter(f"{name!r} is not one of: {', '.join(sorted(acceptable))}.")
    return ids


state_dir = commandline.shared_option(
    "--state-dir",
    section=RUNNING,
    type=click.Path(),
    default=DEFAULT_STATE_DIR,
    show_default=True,
    metavar="DIR",
    help="Where plans, journals and backups are kept.",
)
faros = click.option(
    "--faros",
    multiple=True,
    callback=_controllers,
    metavar="KIND/NAMESPACE/NAME",
    help="Faros's Deployment or StatefulSet. Repeatable. Default: found by image and labels.",
)
planning = commandline.options(
    faros,
    click.option(
        "--faros-image",
        callback=_image,
        metavar="IMAGE",
        help="The image to migrate to. Default: the current one with the tag v0.7.0, unless it is 0.7 "
        "already.",
    ),
    click.option(
        "--create-gittracks",
        is_flag=True,
        help="On the path multi-namespace, create the proposed GitTracks, and do not pause.",
    ),
    click.option(
        "--copy-deploy-keys",
        is_flag=True,
        help="Copy the deploy keys that proposed GitTracks need. No Secret is overwritten.",
    ),
    click.option(
        "--path",
        type=click.Choice(["single-namespace", "multi-namespace"]),
        help="The migration's path, where either would work.",
    ),
)
checkout = click.option(
    "--checkout",
    "git_checkout",
    type=click.Path(exists=True, file_okay=False),
    metavar="DIR",
    help="The git clone to edit, if Faros applies its own controller or its GitTracks.",
)
out = click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Save the plan for `apply`, with mode 0600, and change nothing.",
)
show_values = option_in(OUTPUT)(
    "--show-values",
    is_flag=True,
    help="Show free text in changed fields too. Credentials and the data of Secrets stay hidden.",
)
dumps = click.option(
    "--from",
    "dumps",
    multiple=True,
    type=click.Path(allow_dash=True),
    metavar="FILE|DIR|-",
    help="Read saved `kubectl get` output, not the cluster. Repeatable.",
)
gates = commandline.options(
    click.option(
        "--fail-on",
        multiple=True,
        type=click.Choice(("data-loss", "takeover", "deletion", "change")),
        default=("data-loss", "takeover"),
        metavar="GATE",
        help="What exits 1, beside a failure: data-loss, takeover, deletion or change. Repeatable. Default: "
        "the first two.",
    ),
    click.option(
        "--allow-deletion",
        multiple=True,
        metavar="OBJECT",
        help="An object that is meant to go, as pvc/data or pvc/shop/data. Repeatable.",
    ),
)
accepting = partial(
    _running,
    "--accept",
    "accepted",
    multiple=True,
    metavar="ID",
    help="Go on despite this blocker, for the rest of the run. `explain ID` says what that covers. "
    "Repeatable.",
)
accept = accepting(callback=_ids)
lock_namespace = _running(
    "--lock-namespace",
    callback=check_namespace,
    metavar="NAMESPACE",
    help="The namespace of the lock and of a transfer's record. Default: the latest run's, or kube-system.",
)
running = commandline.options(
    _running("-y", "--yes", is_flag=True, help="Do not ask for confirmation. Needed without a terminal."),
    _running(
        "--dry-run",
        is_flag=True,
        help="List the writes, have the server validate them, and make none. With --all, each gets a line.",
    ),
    _running(
        "--timeout",
        default="5m",
        show_default=True,
        callback=duration,
        metavar="DURATION",
        help="How long a wait may go without progress.",
    ),
    lock_namespace,
)
common = commandline.options(commandline.output_options(), state_dir, commandline.cluster_options)
reporting = commandline.options(commandline.output_options(), commandline.cluster_options)
