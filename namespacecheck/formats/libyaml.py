"""PyYAML's C parser and emitter. Its Python ones are far slower, and refuse files that kubectl reads."""

from namespacecheck.errors import CannotTell

__all__ = ["CSafeDumper", "CSafeLoader"]

try:
    from yaml import CSafeDumper, CSafeLoader
except ImportError as error:
    raise CannotTell(
        "Cannot read or write YAML: the installed PyYAML was built without libyaml.",
        "Install a PyYAML wheel, which has it:",
        "  pip install --force-reinstall --only-binary pyyaml pyyaml",
    ) from error
