"""Works out what owners would do with their manifests, by reads and dry runs alone."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, count, islice

from faros_migrate.changes.cascade import Forecast
from faros_migrate.changes.disclosing import RenderedSecrets, SecretsBeside
from faros_migrate.changes.preview import advice, dropped, ignored, together
from faros_migrate.changes.preview.applies import Apply, Depth
from faros_migrate.changes.preview.dropped import Cause
from faros_migrate.changes.preview.judging import judge, replaces_hook
from faros_migrate.changes.preview.trying import Tried, listed_among, tried
from faros_migrate.changes.preview.verdicts import Preview, Previewed
from faros_migrate.changes.rendered import Rendered, Wanted, place
from faros_migrate.changes.trial import Trial
from faros_migrate.engine.progress import Advance
from faros_migrate.manifests.metadata import Key, ObjectMeta, key_of
from faros_migrate.owners import ancestry
from faros_migrate.owners.moving import Moving
from faros_migrate.releases import metadata as helm
from faros_migrate.releases.records import BadRecord, reading
from faros_migrate.tools.base import Applier
from faros_migrate.tools.holds import OPERATOR, OwnerId
from faros_migrate.tools.records import Records
from namespacecheck.analysis.snapshot import Gap
from namespacecheck.kube.resource import NAMESPACE
from namespacecheck.objects import Json, ObjectId

_RUNS = {("batch", "Job"), ("", "Pod")}
_TOO_EARLY = "It may sync before it has all of its new declaration and values."


def foresee(
    records: Records,
    to: Applier,
    rendered: Rendered | None,
    namespace: str = "",
    depth: Depth | None = None,
    secrets: RenderedSecrets | None = None,
) -> Preview:
    """For one owner as it is declared now. With None for the manifests, only its record is looked at."""
    to.refuse_impossible_name()
    wanted = None if rendered is None else place(rendered, to, records.evidence.reader.served, namespace)
    del rendered  # A caller that has kept no other reference frees them.
    pending = records.redeclared(to.declaration, to.declaration) if to.declaration else None
    apply = Apply(to, wanted, pending and pending.uninstalls)
    foresight = Foresight(records, [apply], depth or Depth(), secrets)
    if apply.uninstalls:
        foresight.gaps.append(
            Gap(str(to.id), f"It first uninstalls its release, because {apply.uninstalls[1]}.")
        )
    preview = foresight.preview()
    preview.owner = str(to.id)
    return preview


class Foresight:
    def __init__(
        self,
        records: Records,
        applies: Sequence[Apply],
        depth: Depth,
        secrets: RenderedSecrets | None = None,
        advance: Advance = lambda *_: None,
    ) -> None:
        """There are `secrets` where the manifests were rendered here."""
        self._records, self._applies, self._depth = records, applies, depth
        self._secrets, self._advance, self._client = secrets, advance, records.evidence.reader.client
        self._wanted = [(a, each) for a in applies if not a.only_drops for each in a.wanted or ()]
        self._causes: dict[Key, Cause] = {}
        self.gaps: list[Gap] = []
        self.changed: set[OwnerId] = set()
        """The owners that would change anything."""

    def preview(self, followed: Collection[OwnerId] = ()) -> Preview:
        """In a merge, `followed` are the owners whose new declarations were rendered."""
        client, wanted = self._client, [each for _, each in self._wanted]
        waiting = iter(tries := self._tried())
        lacking = dropped.read_dropped(self._applies, self._records.evidence.reader, self.gaps)
        bodies = (each.live or _placeholder(each.id) for each in map(Tried.trial, tries))
        self._forecast = Forecast(ancestry.around(self._records, chain(bodies, *lacking), keep_bodies=False))
        self._autoscalers = advice.autoscalers(wanted, client, self.gaps)
        read = chain(
            [self._secrets.as_secret() if self._secrets else None],
            (body for each in map(Tried.trial, tries) for body in (each.manifest, each.live)),
        )
        beside = self._secrets.everywhere if self._secrets else SecretsBeside(client, (e.id for e in wanted))
        self._disclosure = beside.disclosure(read, show_values=self._depth.show_values)

        found: list[Previewed] = []
        for apply, its_lacking in zip(self._applies, lacking, strict=True):
            own = [] if apply.only_drops else list(islice(waiting, len(apply.wanted or ())))
            entries = self._judged(apply, own, its_lacking)
            self._note_deletions(apply, entries, own)
            for trial in map(Tried.trial, own):
                self.gaps += self._out_of_sight(trial, followed)
            self.gaps += (Gap(str(apply.to.id), reason) for reason in self._doubts(apply))
            for entry in entries.values():
                entry.owner = str(apply.to.id)
            if apply.uninstalls or any(each.does_anything for each in entries.values()):
                self.changed.add(apply.to.id)
            found += entries.values()
        joined = together.joined(found, is_merge=bool(followed))
        if self._causes:
            self.gaps += dropped.add_cascade(joined, self._causes, client)
        together.add_returns(joined, self._applies)
        moving, known = Moving(self._records.evidence), self._forecast.ownership.objects
        for entry in joined.values():
            entry.transfer = moving.transfer_of(known.get(entry.object) or ObjectMeta.unseen(entry.object))
        gaps = sorted({*self.gaps, *self._records.gaps, *moving.gaps})
        return Preview(
            source=f"{client.server} (context {client.context})",
            owner="",
            complete=not gaps,
            gaps=gaps,
            notes=list(dict.fromkeys(note for each in self._applies for note in each.to.notes)),
            objects=list(joined.values()),
            verdicts_only=not self._depth.dry_runs,
            transfers=moving.named({each.transfer for each in joined.values() if each.transfer}),
        )

    def _tried(self) -> list[Tried]:
        listed = listed_among(self._records.evidence, [each for _, each in self._wanted])
        keys, done = {each.key for _, each in self._wanted}, count(1)

        # An owner may create the namespace that it installs into.
        keys |= {(*NAMESPACE.group_kind, "", each.to.namespace) for each in self._applies}
        is_all = all(each.wanted is not None for each in self._applies)

        def try_one(pair: tuple[Apply, Wanted]) -> Tried:
            apply, each = pair
            self._advance("objects", next(done), len(self._wanted))
            trial, is_new = tried(
                each,
                listed.pop(each.key, None),
                keys,
                apply.to,
                dry_runs=self._depth.dry_runs and apply.dry_runs,
                is_all=is_all,
            )
            return Tried.of(each, trial, is_new)

        return self._client.each(try_one, self._wanted)

    def _judged(self, apply: Apply, own: list[Tried], lacking: list[Json]) -> dict[Key, Previewed]:
        to, entries = apply.to, dict[Key, Previewed]()
        lost_later = advice.later_deletions((each.wanted for each in own), to, self._forecast)
        for each, trial, is_new in ((one.wanted, one.trial(), one.is_new) for one in own):
            if trial.outcome.unknown:
                self.gaps.append(Gap(str(each.id), trial.outcome.unknown))
            # Of an object that could not be read, not even a verdict is known.
            if trial.live or is_new:
                entry = entries[each.key] = judge(each, trial, self._forecast, self._disclosure)
                advice.add_controlled(entry, each, trial.live, self._autoscalers.get(each.key), to)
                advice.add_keep_policy(entry, each, to)
                entry.removal_deletes = each.key in lost_later
        for meta in map(ObjectMeta.of, lacking):
            entry = dropped.judge_dropped(meta, self._forecast.claims(meta.id), to)
            if entry.is_lost or not apply.only_drops:
                entries[meta.key] = entry
                entry.cause = f"{_TOO_EARLY} {entry.cause}" if apply.only_drops else entry.cause
        ignored.apply_rules(entries, map(Tried.trial, own), to)
        for identity, cause in ({} if apply.only_drops else to.obstacles()).items():
            unplaced = Previewed(object=identity, verdict="keeps", previewed=False)
            known = entries.get(key_of(identity)) or entries.get((*identity.group_kind, "", identity.name))
            (known or entries.setdefault(key_of(identity), unplaced)).failure = cause
        return entries

    def _note_deletions(self, apply: Apply, entries: dict[Key, Previewed], tries: list[Tried]) -> None:
        """What the apply deletes by itself, or has a controller delete. An owner's own reason comes first."""
        to, records = apply.to, self._records
        own = {key: entry.cause for key, entry in entries.items() if entry.is_lost}
        if apply.uninstalls and not apply.only_drops:
            own |= dropped.uninstalled(
                apply.uninstalls[0], f"It is uninstalled, as {apply.uninstalls[1]}.", records
            )
        if to.uninstalls_on_failure and tries:
            own |= self._after_a_failure(apply, entries)
        others: dict[Key, str] = {}
        for each in map(Tried.trial, tries):
            key = key_of(each.id)
            if each.live and (expected := each.expected):
                with suppress(BadRecord), reading():  # The server refuses what is malformed.
                    others |= dropped.by_controllers(each.live, expected, records)
            # The pods of a hook's last run are meant to go with it.
            if each.live and each.hook and key[:2] not in _RUNS and replaces_hook(each):
                own[key] = entries[key].cause
        for key, cause in others.items():
            self._causes.setdefault(key, Cause(cause, to))
        self._causes |= {
            k: Cause(why, to) for k, why in own.items() if not (apply.only_drops and k in self._causes)
        }

    def _after_a_failure(self, apply: Apply, entries: dict[Key, Previewed]) -> dict[Key, str]:
        to, risk = apply.to, "uninstalls its release if an upgrade fails"
        if to.release and (failure := next((each for each in entries.values() if each.failure), None)):
            why = f"The upgrade fails on {failure.object}, and its remediation is an uninstall."
            return dict(dropped.uninstalled(to.release, why, self._records))
        if self._depth.dry_runs and apply.dry_runs:
            to.notes = [*to.notes, f"{to.id} {risk}, as by a timeout."]
        else:
            self.gaps.append(Gap(str(to.id), f"It {risk}, and only dry runs show whether this one would."))
        return {}

    def _out_of_sight(self, trial: Trial, followed: Collection[OwnerId]) -> Iterator[Gap]:
        """The deletions that follow from records or manifests which a preview does not have."""
        if not (live := trial.live):
            return
        to, meta, ownership = trial.to, ObjectMeta.of(live), self._forecast.ownership
        unrecorded = any(h.owner == to.release and h.is_unseen for h in ownership.holds_on(meta.id))
        # An uninstall would have deleted it, and a transfer annotates it under a manager of its own.
        if unrecorded and helm.POLICY not in meta.annotations and helm.was_annotated_by_helm(live):
            reason = "It has objects and no record, as in Helm's SQL storage, so what it drops is not known."
            yield Gap(str(to.id), reason)
        children = [
            c for c in ownership.declared_by.get(meta.id, ()) if c.tool != OPERATOR and c not in followed
        ]
        with suppress(BadRecord), reading():
            change = children and trial.expected and self._records.redeclared(live, trial.expected)
            if change and change.has_other_source:
                reason = "It is given another source, and may prune what that lacks. Preview with --checkout."
                yield from (Gap(str(child), reason) for child in children)

    def _doubts(self, apply: Apply) -> Iterator[str]:
        to, evidence = apply.to, self._records.evidence
        if not all(to.is_as_applied(each.manifest) for each in apply.wanted or ()):
            yield to.unseen_steps
        if to.is_remote:
            yield "It may apply to another cluster, and only this one was looked at."
        for read in self._records.tools[to.id.tool].reads[:1]:
            if (resource := evidence.reader.preferred.get(read.kind)) and read not in evidence.complete:
                yield f"What it holds is not known without a list of all {resource}."


def _placeholder(at: ObjectId) -> Json:
    """Stands for a new object in the forecast of a later removal."""
    metadata = {"namespace": at.namespace, "name": at.name, "uid": f"new {key_of(at)}"}
    return {"apiVersion": at.api_version, "kind": at.kind, "metadata": metadata}
