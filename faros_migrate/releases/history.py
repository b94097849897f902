"""The retained revisions of one release. Helm deletes by their manifests, so a transfer edits those."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from faros_migrate.manifests.fields import with_metadata
from faros_migrate.manifests.metadata import Key, ObjectMeta
from faros_migrate.manifests.patches import Edit
from faros_migrate.releases.metadata import KEEP, is_kept
from faros_migrate.releases.records import BadRecord, Record, Revision, named_objects_of, reading, revision_of
from namespacecheck.errors import Problem
from namespacecheck.objects import Json, ObjectId
from namespacecheck.text import some

_DOCUMENT = re.compile(r"^(?=---(?:\s|$))", re.M)


class UnreadableRecord(Problem):
    pass


class History:
    def __init__(self, bodies: Iterable[Json]) -> None:
        """Objects that are no records are left out, so an owner that is no release has an empty history."""
        found = [(revision, body) for body in bodies if (revision := revision_of(ObjectMeta.of(body)))]
        self.bodies = dict(sorted(found, key=lambda pair: pair[0].number))

    @staticmethod
    def of_each_release(bodies: Iterable[Json]) -> "list[History]":
        releases = defaultdict(list)
        for body in bodies:
            if revision := revision_of(ObjectMeta.of(body)):
                releases[revision.tool, revision.name].append(body)
        return [History(releases[name]) for name in sorted(releases)]

    @property
    def last(self) -> Revision:
        """An uninstall goes by this one, whatever its status."""
        return next(reversed(self.bodies))

    @property
    def deployed(self) -> Revision | None:
        """An upgrade goes by this one. Tiller can leave several deployed, and then takes the newest."""
        return next((each for each in reversed(self.bodies) if each.status == "deployed"), None)

    @property
    def is_installed(self) -> bool:
        """After `helm uninstall --keep-history` the records stay."""
        return bool(self.bodies) and self.last.status not in ("uninstalled", "deleted")

    @contextmanager
    def decoded(self, revision: Revision) -> Iterator[Record]:
        try:
            with reading():
                yield Record(revision, self.bodies[revision])
        except BadRecord as error:
            raise UnreadableRecord(f"{revision.record} cannot be read: {error}.") from error

    def manifests(self, revision: Revision, keys: Collection[Key]) -> list[Json]:
        """Returns what a revision has stored of these objects."""
        with self.decoded(revision) as record:
            return named_objects_of(split(record.manifest, record, keys)[1])

    def stored(self, keys: Collection[Key]) -> list[Json]:
        """Returns the manifests of these objects in every revision that can be read."""
        found = []
        for revision in self.bodies:
            with suppress(UnreadableRecord):
                found += self.manifests(revision, keys)
        return found

    def listed_in(self, revision: Revision, keys: Collection[Key]) -> set[Key]:
        """Returns which of the objects a revision has, as objects or as hooks."""
        with self.decoded(revision) as record:
            texts = (split(text, record, keys)[1] for text in (record.manifest, *record.hooks))
            objects = (obj for text in texts for obj in named_objects_of(text))
            return {key for obj in objects for key in record.keys_of(ObjectMeta.of(obj)) if key in keys}

    def lacking(self, keys: Collection[Key]) -> dict[Key, list[int]]:
        """For each object that a rollback could delete, returns the revisions that do not list it."""
        found: dict[Key, list[int]] = {}
        deployed: set[Key] = set()
        for revision in self.bodies:
            listed: set[Key] = set()
            with suppress(UnreadableRecord):
                listed = self.listed_in(revision, keys)
            deployed |= listed if revision.status == "deployed" else set()
            for key in set(keys) - listed:
                found.setdefault(key, []).append(revision.number)
        # Until a deployed revision has it, one that lacks it may yet come first.
        return {key: [] for key in keys if key not in deployed} | found

    def keeping(self, keys: Collection[Key]) -> list[Edit]:
        """Has the earlier revisions keep these objects, as the last one does."""
        edits = []
        for revision in self.bodies if keys else ():
            with self.decoded(revision) as record:
                others, chosen = split(record.manifest, record, keys)
                objects = named_objects_of(chosen)
                if not all(is_kept(ObjectMeta.of(obj)) for obj in objects):
                    kept = (with_metadata(obj, "annotations", KEEP) for obj in objects)
                    data = record.with_manifest(others + "".join(f"\n---\n{json.dumps(o)}\n" for o in kept))
                    purpose = f"have revision {revision.number} keep {some(map(ObjectId.of, objects))}"
                    edits.append(Edit(record.body, {"data": data}, purpose))
        return edits

    def removing(self, keys: Collection[Key]) -> list[Edit]:
        edits = []
        for revision in self.bodies:
            with self.decoded(revision) as record:
                if data := _without(record, keys):
                    purpose = f"remove the objects from revision {revision.number}"
                    edits.append(Edit(record.body, {"data": data}, purpose))
        return edits

    def restoring(self, keys: Collection[Key], saved: Sequence[Json]) -> list[Edit]:
        earlier = {body["metadata"]["uid"]: body for body in saved}
        edits = []
        for revision in (each for each in self.bodies if each.record.uid in earlier):
            with self.decoded(revision) as now:
                then = Record(revision, earlier[revision.record.uid])
                edited, lost = _without(then, keys), split(then.manifest, then, keys)[1]
                if edited and Record(revision, now.body | {"data": edited}).stored == now.stored:
                    data = {"release": then.body["data"]["release"]}
                elif lost and not split(now.manifest, now, keys)[1]:
                    # Another transfer has removed other objects since, and those must stay out.
                    data = now.with_manifest(f"{now.manifest}\n{lost}")
                else:
                    continue
            edits.append(
                Edit(now.body, {"data": data}, f"put the objects back in revision {revision.number}")
            )
        return edits

    def deleting(self) -> list[Edit]:
        """To be sent in this order, so that no earlier revision is ever the release's latest."""
        return [Edit(body, None, f"delete revision {each.number}") for each, body in self.bodies.items()]


def split(manifest: str, record: Record, keys: Collection[Key]) -> tuple[str, str]:
    """Returns the documents without those objects, and those with them. Others keep every byte."""
    names = {key[3] for key in keys}

    def is_chosen(obj: Json) -> bool:
        return any(key in keys for key in record.keys_of(ObjectMeta.of(obj)))

    kept, cut = [], []
    for text in _DOCUMENT.split(manifest):
        objects = named_objects_of(text) if any(name in text for name in names) else []
        chosen, others = [o for o in objects if is_chosen(o)], [o for o in objects if not is_chosen(o)]
        if not chosen:
            kept.append(text)
        elif not others:
            cut.append(text if text.startswith("---") else f"---\n{text}")
        else:
            kept.append(_as_list(others))
            cut.append(_as_list(chosen))
    return "".join(kept), "".join(cut)


def _without(record: Record, keys: Collection[Key]) -> Json | None:
    """An old revision may have as a hook what is now an object, and a rollback would replace it."""
    kept, cut = split(record.manifest, record, keys)
    hooks = {hook for hook in record.hooks if split(hook, record, keys)[1]}
    return record.with_manifest(kept, hooks) if cut or hooks else None


def _as_list(objects: list[Json]) -> str:
    """Still a List, since an uninstall treats a resource policy inside one differently."""
    return f"---\n{json.dumps({'apiVersion': 'v1', 'kind': 'List', 'items': objects}, ensure_ascii=False)}\n"
