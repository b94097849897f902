"""The fields of an object in which an Application, or Argo CD as a whole, ignores differences."""

from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from faros_migrate.manifests.fields import json_pointer
from faros_migrate.manifests.managed_fields import writers_of
from faros_migrate.releases.charts import mapping_in
from faros_migrate.releases.records import BadRecord, reading
from faros_migrate.tools.argocd.metadata import SETTINGS, settings_in
from faros_migrate.tools.base import IgnoreRule
from faros_migrate.tools.holds import Evidence
from namespacecheck.objects import Json, ObjectId


def rules_for(live: Json, synced: Json, application: Json, evidence: Evidence) -> Iterator[IgnoreRule]:
    identity = ObjectId.of(live)
    group, kind = identity.group_kind
    rules = [
        ("ignoreDifferences", rule)
        for rule in (application.get("spec") or {}).get("ignoreDifferences") or ()
        if fnmatchcase(group, rule.get("group") or "") and fnmatchcase(kind, rule.get("kind") or "")
        if rule.get("name") in (None, "", identity.name)
        and rule.get("namespace") in (None, "", identity.namespace)
    ]
    for data in settings_in(evidence):
        for name in ("all", f"{group}_{kind}".lstrip("_")):
            with suppress(BadRecord), reading():
                rules.append(
                    (SETTINGS, mapping_in(data[f"resource.customizations.ignoreDifferences.{name}"].encode()))
                )
    for where, rule in rules:
        for pointer in rule.get("jsonPointers") or ():
            yield IgnoreRule(f"{pointer} in {where}", [pointer])
        for expression in rule.get("jqPathExpressions") or ():
            yield IgnoreRule(f"{expression} in {where}", _selected(expression, live, synced))
        for manager in rule.get("managedFieldsManagers") or ():
            pointers = [each.pointer for each in writers_of(live) if each.manager == manager]
            yield IgnoreRule(f"{manager} in {where}", pointers)


def _selected(expression: str, *bodies: Json) -> list[str]:
    import jq

    with suppress(ValueError):  # Argo CD passes over an expression that fails.
        paths = jq.compile(f"path({expression})").input_values(bodies).all()
        return [json_pointer(*path) for path in paths]
    return []
