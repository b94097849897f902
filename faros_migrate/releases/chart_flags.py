"""A chart and its values, as helm's own flags give them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from faros_migrate.manifests.disclosure import shown_setting
from namespacecheck.secrecy.redaction import without_credentials


@dataclass(frozen=True)
class ChartFlags:
    chart: str
    version: str = ""
    repo: str = ""
    values: Sequence[str] = ()
    switches: Sequence[str] = ()
    """Such as --reuse-values."""
    settings: Sequence[tuple[str, str]] = field(default=(), repr=False)
    """Each --set or the like with its value, which may be a password."""

    def words(self) -> list[str]:
        """For a later command, and safe to show and to store."""
        named = (("--chart", self.chart), ("--version", self.version), ("--repo", self.repo))
        pairs = [
            *named,
            *(("--values", "-" if path.startswith(("/dev/", "/proc/")) else path) for path in self.values),
        ]
        pairs += [(flag, shown_setting(value)) for flag, value in self.settings]
        return [
            *(word for flag, value in pairs if value for word in (flag, without_credentials(value))),
            *self.switches,
        ]
