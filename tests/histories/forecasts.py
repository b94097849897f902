"""Holds what `preview` or `owners --if-removed` said against what then happened."""

from dataclasses import dataclass, field

from .objects import Key


@dataclass
class Forecast:
    command: str
    deleted: set = field(default_factory=set)
    kept: set = field(default_factory=set)
    unknown: set = field(default_factory=set)
    complete: bool = False
    """Whether its silence about an object says that the object stays."""

    @classmethod
    def of_preview(cls, document, namespace):
        forecast = cls("preview", complete=document.get("complete", False))
        groups = {"deletes": forecast.deleted, "unknown": forecast.unknown}
        for entry in document.get("objects", []):
            groups.get(entry["verdict"], forecast.kept).update(_keys([entry], namespace))
        return forecast

    @classmethod
    def of_removal(cls, document, namespace):
        groups = (_keys(document.get(name, []), namespace) for name in ("deleted", "kept", "unknown"))
        return cls("owners --if-removed", *groups, document.get("complete", False))

    @property
    def is_certain(self):
        return self.complete and not self.unknown

    def errors(self, before, after, failed):
        """Yields each object with what was wrong. A tool that failed may not have come to its deletions."""
        lost = before.lost_by(after)
        for key in before:
            if key in self.unknown:
                continue
            if key in lost and key not in self.deleted and (self.complete or key in self.kept):
                yield key, f"was lost, which `{self.command}` did not say"
            if key in self.deleted and key not in lost and not failed:
                yield key, f"stayed, though `{self.command}` said that it goes"


def _keys(entries, namespace):
    objects = (entry["object"] for entry in entries)
    return {Key(obj["kind"], obj["name"]) for obj in objects if obj.get("namespace") in (namespace, "", None)}
