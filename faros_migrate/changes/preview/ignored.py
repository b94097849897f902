"""Takes out of a preview the changes that an owner's ignore rules keep it from making."""

from collections.abc import Iterable, Mapping

from faros_migrate.changes.preview.verdicts import Ignored, Previewed
from faros_migrate.changes.trial import Trial
from faros_migrate.manifests.differences import changes
from faros_migrate.manifests.managed_fields import writers_of
from faros_migrate.manifests.metadata import Key, key_of
from faros_migrate.manifests.patches import with_values_of
from faros_migrate.tools.base import Applier
from faros_migrate.tools.others import applies_manifests
from namespacecheck.text import some


def apply_rules(entries: Mapping[Key, Previewed], trials: Iterable[Trial], to: Applier) -> None:
    hidden, lives = {}, {}
    for trial in trials:
        if (entry := entries.get(key := key_of(trial.id))) and entry.changes and (found := _hidden(trial)):
            hidden[key], lives[key] = found, trial.live
    if not hidden:
        return
    left = {
        key: [each for each in entry.changes if each.field not in hidden.get(key, ())]
        for key, entry in entries.items()
    }
    # Unless it respects them, the rules only decide whether it syncs. A sync then resets every field.
    is_due = any(left.values()) or any(e.verdict != "keeps" and not e.hook for e in entries.values())
    if is_due and not to.respects_ignore_rules:
        return
    for key, rules in hidden.items():
        entry, writers = entries[key], writers_of(lives[key] or {})
        entry.changes, entry.ignored = left[key], [Ignored(*pair) for pair in rules.items()]
        drifted = [each for each in writers if not applies_manifests(each.manager)]
        for rule in sorted(set(rules.values())):
            if real := [f for f in rules if rules[f] == rule and not any(each.wrote(f) for each in drifted)]:
                entry.caveats += (f"The rule {rule} hides a change that no controller made: {some(real)}.",)
        if to.respects_ignore_rules:
            entry.controlled = [each for each in entry.controlled if each.field not in rules]
            entry.ignore_rule = entry.ignore_rule if entry.controlled else None
        else:
            entry.caveats += (f"No sync starts for {some(rules)}, but any sync changes that.",)


def _hidden(trial: Trial) -> dict[str, str]:
    """The rule that covers each field that differs."""
    hidden: dict[str, str] = {}
    if (live := trial.live) and (synced := trial.outcome.synced):
        for rule in trial.to.ignore_rules(live, synced):
            left = {each.field for each in changes(live, with_values_of(synced, live, rule.pointers))}
            hidden = {
                each.field: rule.name for each in changes(live, synced) if each.field not in left
            } | hidden
    return hidden
