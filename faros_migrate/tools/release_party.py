"""A release of Helm or Tiller in a transfer. It deletes by its stored manifests, so those are edited."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import ClassVar

from faros_migrate.manifests.fields import with_metadata
from faros_migrate.tools import manifests, stored_release
from faros_migrate.tools.marks import Key, Marks
from faros_migrate.tools.party import Edit, Party
from faros_migrate.tools.releases import POLICY, STORES, Contents, Revision, revision_of
from faros_migrate.tools.stored_release import BadRecord
from namespacecheck.errors import Problem
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import some

_DOCUMENT = re.compile(r"^(?=---(?:\s|$))", re.M)


class UnreadableRecord(Problem):
    pass


class ReleaseParty(Party, ABC):
    selector: ClassVar[str]
    """Finds every revision, given the release's name."""
    undeployed: ClassVar[str]
    """Finds the revisions of every release but those that are deployed."""

    @staticmethod
    @abstractmethod
    def decode(release: bytes) -> Contents: ...

    @staticmethod
    @abstractmethod
    def rewritten(release: bytes, manifest: str, keeps_hook: Callable[[str], bool]) -> bytes:
        """With this manifest, and only the hooks whose own manifest passes."""

    def history(self) -> list[tuple[Revision, Json]]:
        """Every retained revision, oldest first."""
        namespace, _, name = self.owner.name.partition("/")
        selector = self.selector.format(name)
        bodies = (body for kind in STORES for body in self.reader.labelled(kind, namespace, selector))
        found = [(revision, body) for body in bodies if (revision := revision_of(Marks.of(body)))]
        return sorted(found, key=lambda pair: pair[0].number)

    def revision(self) -> str:
        return "".join(f"{last.number} ({last.status})" for last, _ in self.history()[-1:])

    def busy(self) -> str:
        for last, record in self.history()[-1:]:
            if doing := self._doing(last, record):
                return f"revision {last.number} of {self.owner} is {doing}"
        return ""

    def _doing(self, last: Revision, record: Json) -> str:
        is_changing = last.status.startswith("pending") or last.status in ("uninstalling", "deleting")
        return last.status if is_changing else ""

    def records(self) -> list[Json]:
        return [body for _, body in self.history()]

    @classmethod
    def listed_in(cls, revision: Revision, body: Json, keys: Collection[Key]) -> set[Key]:
        """Which of the objects that record has, as objects or as hooks."""
        with _reading(revision):
            contents = cls.decode(stored_release.unpack(body))
            namespace = contents.namespace or revision.record.namespace
            texts = (split(text, namespace, keys)[1] for text in (contents.manifest, *contents.hooks))
            return {key for text in texts for obj in _objects(text) for key in _keys(obj, namespace)} & {
                *keys
            }

    def listing(self, keys: Collection[Key]) -> set[Key]:
        return {key for revision, body in self.history() for key in self.listed_in(revision, body, keys)}

    def stored(self, keys: Collection[Key]) -> list[Json]:
        found = []
        for revision, body in self.history():
            with suppress(UnreadableRecord), _reading(revision):
                found += _objects(self._split(stored_release.unpack(body), keys)[1])
        return found

    def lacking(self, keys: Collection[Key]) -> dict[Key, list[int]]:
        """For each object that a rollback could delete, the retained revisions that do not list it."""
        found: dict[Key, list[int]] = {}
        deployed: set[Key] = set()
        for revision, body in self.history():
            listed: set[Key] = set()
            with suppress(UnreadableRecord):
                listed = self.listed_in(revision, body, keys)
            deployed |= listed if revision.status == "deployed" else set()
            for key in set(keys) - listed:
                found.setdefault(key, []).append(revision.number)
        # Until a deployed revision has it, one that lacks it may yet come first.
        return {key: [] for key in keys if key not in deployed} | found

    def spare(self, keys: Collection[Key]) -> list[Edit]:
        edits = []
        for revision, body in self.history() if keys else ():
            with _reading(revision):
                release = stored_release.unpack(body)
                others, chosen = self._split(release, keys)
                objects = _objects(chosen)
                if all(Marks.of(obj).annotations.get(POLICY) == "keep" for obj in objects):
                    continue
                kept = (with_metadata(obj, "annotations", {POLICY: "keep"}) for obj in objects)
                manifest = others + "".join(f"\n---\n{json.dumps(obj)}\n" for obj in kept)
                data = stored_release.packed(body, self.rewritten(release, manifest, lambda _: True))
            named = some(ObjectId.of(obj) for obj in objects)
            edits.append(Edit(body, {"data": data}, f"have revision {revision.number} keep {named}"))
        return edits

    def release(self, keys: Collection[Key]) -> list[Edit]:
        edits = []
        for revision, body in self.history():
            with _reading(revision):
                release = stored_release.unpack(body)
                if (cut := self._without(release, keys)) != release:
                    purpose = f"cut the objects from revision {revision.number}"
                    edits.append(Edit(body, {"data": stored_release.packed(body, cut)}, purpose))
        return edits

    def restore(self, keys: Collection[Key], saved: Sequence[Json]) -> list[Edit]:
        earlier = {body["metadata"]["uid"]: body for body in saved}
        edits = []
        for revision, body in self.history():
            if not (original := earlier.get(revision.record.uid)):
                continue
            with _reading(revision):
                then, now = stored_release.unpack(original), stored_release.unpack(body)
                cut, lost = self._without(then, keys), self._split(then, keys)[1]
                if cut != then and cut == now:
                    data = {"release": original["data"]["release"]}
                elif lost and not self._split(now, keys)[1]:
                    # Another transfer has cut other objects since, and those must stay out.
                    manifest = f"{self.decode(now).manifest}\n{lost}"
                    data = stored_release.packed(body, self.rewritten(now, manifest, lambda _: True))
                else:
                    continue
            edits.append(Edit(body, {"data": data}, f"put the objects back in revision {revision.number}"))
        return edits

    def retire(self) -> list[Edit]:
        """The last goes last, so that no earlier revision is ever the release's latest."""
        return [Edit(body, None, f"retire revision {revision.number}") for revision, body in self.history()]

    def _split(self, release: bytes, keys: Collection[Key]) -> tuple[str, str]:
        contents = self.decode(release)
        return split(contents.manifest, contents.namespace or self.owner.name.partition("/")[0], keys)

    def _without(self, release: bytes, keys: Collection[Key]) -> bytes:
        """An old revision may have as a hook what is now an object, and a rollback would replace it."""
        contents, (kept, cut) = self.decode(release), self._split(release, keys)
        hooks = {hook for hook in contents.hooks if split(hook, contents.namespace, keys)[1]}
        return self.rewritten(release, kept, lambda hook: hook not in hooks) if cut or hooks else release


@contextmanager
def _reading(revision: Revision) -> Iterator[None]:
    try:
        with stored_release.reading():
            yield
    except BadRecord as error:
        raise UnreadableRecord(f"{revision.record} cannot be read: {error}.") from error


def split(manifest: str, namespace: str, keys: Collection[Key]) -> tuple[str, str]:
    """The documents without those objects, and the documents of those objects. Others keep every byte."""
    names = {key[3] for key in keys}

    def is_chosen(obj: Json) -> bool:
        return any(key in keys for key in _keys(obj, namespace))

    kept, cut = [], []
    for text in _DOCUMENT.split(manifest):
        objects = _objects(text) if any(name in text for name in names) else []
        chosen, others = [o for o in objects if is_chosen(o)], [o for o in objects if not is_chosen(o)]
        if not chosen:
            kept.append(text)
        elif not others:
            cut.append(text if text.startswith("---") else f"---\n{text}")
        else:
            kept.append(_as_list(others))
            cut.append(_as_list(chosen))
    return "".join(kept), "".join(cut)


def _keys(obj: Json, namespace: str) -> list[Key]:
    """A manifest does not say whether its kind has namespaces."""
    group, kind, own_namespace, name = Marks.of(obj).key
    return [(group, kind, place, name) for place in (own_namespace or namespace, "")]


def _objects(text: str) -> list[Json]:
    found = []
    for document in stored_release.documents(text):
        with suppress(manifests.Unreadable):  # A hook may have only a generateName.
            found += manifests.objects_in(document)
    return found


def _as_list(objects: list[Json]) -> str:
    """Still a List, since an uninstall treats a resource policy inside one differently."""
    return f"---\n{json.dumps({'apiVersion': 'v1', 'kind': 'List', 'items': objects}, ensure_ascii=False)}\n"
