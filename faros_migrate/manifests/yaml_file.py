"""Edits a YAML or JSON file in place: its comments, order, indentation and line endings stay."""

import codecs
from collections.abc import Callable
from functools import cached_property
from typing import Any

from faros_migrate.manifests.yaml_nodes import Document, masked, parse
from faros_migrate.manifests.yaml_splices import Splice, Splicer, canonical
from namespacecheck.formats import yaml_data
from namespacecheck.formats.errors import BadDump

_MISREAD = "it is written in a way that cannot be edited in place"


class NotEditable(Exception):
    """Its text completes "FILE: ...", and quotes no value, which may be a Secret's."""


class YamlFile:
    """Each edit gives a new file, which has been read again and holds just what was asked for."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        try:
            self._text = content.decode("utf-8-sig")
            self.documents: list[Any] = list(yaml_data.documents(self._text, yaml_data.Rules("is refused")))
            """As Kubernetes reads them, with None for an empty one. Change only a copy."""
        except UnicodeDecodeError as error:
            raise NotEditable("it is not UTF-8 text") from error
        except BadDump as error:
            raise NotEditable(str(error)) from error

    def with_document(self, index: int, wanted: Any) -> "YamlFile":
        """Changes only the values that differ. A new key goes below the one before it in `wanted`."""
        file, seen = self, {self.content}
        while canonical(value := file.documents[index]) != canonical(wanted):
            file = file._spliced(Splicer(file._text).towards(file._places[index].root, value, wanted))
            if file.content in seen or len(file.documents) != len(self.documents):
                raise NotEditable(_MISREAD)
            seen.add(file.content)
            if len(seen) > len(canonical([self.documents[index], wanted])):
                raise NotEditable(_MISREAD)
        return file._holding([*self.documents[:index], wanted, *self.documents[index + 1 :]])

    def with_new_document(self, wanted: Any, after: int | None = None) -> "YamlFile":
        """After the document with this index, or at the end. Not for a JSON file."""
        index = len(self.documents) if after is None else after + 1
        splicer = Splicer(self._text)
        text = "\n".join([*(["---"] if self.documents else []), *splicer.block(wanted)])
        at = self._places[index].start if index < len(self.documents) else len(self._text)
        text = f"{text}\n" if at == splicer.line_start(at) else f"\n{text}"
        expected = [*self.documents[:index], wanted, *self.documents[index:]]
        return self._spliced(Splice(at, at, text))._holding(expected)

    def without_document(self, index: int) -> "YamlFile":
        """The comments inside it go with it. Those at the top of the file stay."""
        place, splicer = self._places[index], Splicer(self._text)
        start = splicer.line_start(place.start)
        end = self._places[index + 1].start if index + 1 < len(self.documents) else len(self._text)
        if start and end == len(self._text) and not self._text.endswith("\n"):
            start = len(self._text[:start].removesuffix("\n").removesuffix("\r"))
        expected = [*self.documents[:index], *self.documents[index + 1 :]]
        return self._spliced(Splice(start, end, ""))._holding(expected)

    def lines(self, shown: Callable[[str], str] | None = None) -> list[str]:
        """With `shown`, each value is as that gives it, and no comment is left. The lines stay as many."""
        text = self._text if shown is None else masked(self._text, self._places, shown)
        return [line.rstrip() for line in text.split("\n")]

    @cached_property
    def _places(self) -> list[Document]:
        return parse(self._text)

    def _spliced(self, splice: Splice) -> "YamlFile":
        if "\r" in self._text and "\n" not in self._text:
            raise NotEditable("its lines end in a carriage return alone, so convert them to line feeds")
        line_end = self._text.find("\n", splice.start) + 1 or self._text.rfind("\n") + 1
        text = splice.text.replace("\n", "\r\n") if self._text.endswith("\r\n", 0, line_end) else splice.text
        mark = codecs.BOM_UTF8 if self.content.startswith(codecs.BOM_UTF8) else b""
        try:
            return YamlFile(mark + (self._text[: splice.start] + text + self._text[splice.end :]).encode())
        except NotEditable as error:
            raise NotEditable(_MISREAD) from error

    def _holding(self, expected: list[Any]) -> "YamlFile":
        if canonical(self.documents) != canonical(expected):
            raise NotEditable(_MISREAD)
        return self
