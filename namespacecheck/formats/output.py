"""Writes a result to stdout as JSON or YAML, or through a jq filter."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import click
import msgspec

from namespacecheck.errors import CannotTell
from namespacecheck.objects import Json
from namespacecheck.secrecy.redaction import SIGNS, SIGNS_OF_A_SETTING, redact
from namespacecheck.text import plain

SCHEMA_VERSION = 1
_NEIGHBOURS = 50
"""So many items of a list are searched for signs at once."""
_ITEMS_A_WRITE = 2000
_SIGNS_IN_JSON = (b'"-', *(msgspec.json.encode(sign)[1:-1] for sign in SIGNS))


def to_document(result: Any) -> Json:
    """The redacted JSON data of a record, from which every format is made."""
    return {"schemaVersion": SCHEMA_VERSION, **redact_all(msgspec.to_builtins(result))}


def redact_all(data: Any) -> Any:
    """`redact` for each string in JSON data."""
    if isinstance(data, str):
        return redact(data)
    if isinstance(data, dict):
        return {redact(key): redact_all(value) for key, value in data.items()}
    if not isinstance(data, list | tuple):
        return data
    # The long lists hold next to no credential, and are slow to walk and large to copy.
    parts = (data[start : start + _NEIGHBOURS] for start in range(0, len(data), _NEIGHBOURS))
    return [item for part in parts for item in (map(redact_all, part) if _has_signs(_json(part)) else part)]


def _has_signs(text: bytes) -> bool:
    text = text.replace(b"authorization.k8s.io", b"")  # The group of every role is no header.
    settings = map(str.encode, SIGNS_OF_A_SETTING if b": " in text else ())
    return any(map(text.__contains__, (*_SIGNS_IN_JSON, *settings)))


def compile_filter(expression: str) -> Any:
    import jq

    try:
        return jq.compile(expression)
    except ValueError as error:
        raise CannotTell(*f"--jq: {error}".splitlines()) from error


def print_data(document: Json, output_format: str, jq_filter: Any = None) -> None:
    """As with `jq -r`, a filter's strings come without quotes."""
    try:
        values = jq_filter.input_text(_json(document).decode()).all() if jq_filter else [document]
    except ValueError as error:
        raise CannotTell(f"--jq: {error}") from error
    if output_format == "yaml":
        from namespacecheck.formats.yaml_report import write_yaml

        for earlier, value in enumerate(values):
            if earlier:
                click.echo("---")
            write_yaml(value, lambda text: click.echo(text.encode(), nl=False))
        return
    for value in values:
        if isinstance(value, str):
            click.echo("\n".join("\t".join(map(plain, line.split("\t"))) for line in value.split("\n")))
        else:
            for piece in _in_pieces(value):
                click.echo(piece, nl=False)
            click.echo(b"")


def _in_pieces(value: Any) -> Iterator[bytes]:
    """A report's JSON, with its long lists cut up, since each copy of a large report counts."""
    if not (value and isinstance(value, dict)):
        yield _ascii_json(value)
        return
    for position, (key, item) in enumerate(value.items()):
        yield b",\n" if position else b"{\n"
        if not (isinstance(item, list) and len(item) > _ITEMS_A_WRITE):
            yield _ascii_json({key: item}).removeprefix(b"{\n").removesuffix(b"\n}")
            continue
        for start in range(0, len(item), _ITEMS_A_WRITE):
            _, opening, items = _ascii_json({key: item[start : start + _ITEMS_A_WRITE]}).split(b"\n", 2)
            yield (b"," if start else opening) + b"\n" + items.removesuffix(b"\n  ]\n}")
        yield b"\n  ]"
    yield b"\n}"


def to_json(value: Any) -> str:
    return _ascii_json(value).decode()


def _ascii_json(value: Any) -> bytes:
    data = _json(value)
    if not data.isascii() or b"\x7f" in data:
        import json

        # JSON lets C1 controls and direction overrides through raw, and a terminal obeys them.
        data = json.dumps(value).replace("\x7f", "\\u007f").encode()
    return msgspec.json.format(data)


def to_yaml(*values: Any, blocks: bool = False) -> str:
    """YAML that Go's parser, and so kubectl, reads as the same data. `blocks` keeps a text's lines lines."""
    import yaml

    from namespacecheck.formats import yaml_scalars
    from namespacecheck.formats.libyaml import CSafeDumper

    class Dumper(CSafeDumper):
        def ignore_aliases(self, data: Any) -> bool:
            return True

        def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> Any:
            return super().represent_scalar(tag, value, "|" if blocks and "\n" in value else style)

        def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
            is_unquoted = kind is yaml.ScalarNode and implicit[0]
            return tag_of(value) if is_unquoted else usual.resolve(kind, value, implicit)

    usual: Any = yaml.resolver.Resolver()

    @lru_cache(maxsize=4096)
    def tag_of(unquoted: str) -> Any:
        """Text that only Go reads as a boolean or a number, such as the commit 1234e56, gets quotes."""
        tag = usual.resolve(yaml.ScalarNode, unquoted, (True, False))
        is_text_to_go = isinstance(yaml_scalars.resolve(unquoted), str)
        return "!" if tag == usual.DEFAULT_SCALAR_TAG and not is_text_to_go else tag

    return yaml.dump_all(values, Dumper=Dumper, sort_keys=False, width=1000)


def _json(value: Any) -> bytes:
    return msgspec.json.encode(value)
