"""What a migration's plan shows: the risk today, what changes, how long Faros is down, and the way back."""

import re

from faros_migrate.operations.migrate import picture as ownership
from faros_migrate.operations.migrate.git.page import edits_in
from faros_migrate.runs.pages.plan import Outline, listings
from namespacecheck.analysis.forecast import STRICT_MINOR
from namespacecheck.objects import Json
from namespacecheck.pages.folding import first, in_short, left_out
from namespacecheck.pages.page import Block, Figure, Paragraph, Section, Table
from namespacecheck.pages.wording import duration, grouped, name_of, path_of, sentence
from namespacecheck.text import count, some

_TRACKS = 10
_TERMS = Paragraph(
    "A track is a folder in git that Faros applies. It owns one tracked object for each manifest there, "
    "and that owns the workload. Only the first of these two links changes.",
    quiet=True,
)
_PROBLEMS = {
    "cross-namespace": "Owner in another namespace",
    "cluster-scoped-child": "Cluster-scoped, with a namespaced owner",
    "missing-owner": "Owner does not exist",
    "uid-mismatch": "Owner has another UID",
    "name-mismatch": "Owner has another name",
    "kind-mismatch": "Owner is of another kind",
    "unresolvable-owner": "Owner's kind is not served",
}


def outline(plan: Json) -> Outline:
    errors = [finding for finding in plan["findings"] if finding["severity"] == "error"]
    figures = [_risk(plan, errors)]
    if plan["steps"]:
        figures += [_changes(plan), _downtime(plan), _way_back(plan, errors)]
    derived = [controller["manifest"] for controller in plan["controllers"] if controller["manifest"]]
    manifests = [
        *listings(plan["clusterGitTracks"], "clusterGitTracks"),
        *listings(plan["gitTracks"], "gitTracks"),
        *listings(derived, "controllers"),
    ]
    if manifests:
        manifests.append(Paragraph("Values that may be secret are shown as ***.", quiet=True))
    picture: list[Block] = [ownership.picture(plan)] if plan["ownership"] else []
    if any(map(ownership.moves, plan["ownership"])):
        picture.insert(0, _TERMS)
    return Outline(
        "Faros migration plan",
        "Faros upgrade (not-impacted)" if plan["path"] == "not-impacted" else f"{plan['path']} migration",
        figures,
        overview=[
            Section("Ownership before and after", picture, is_detail=True),
            Section("Invalid owner references", _problems(plan, errors), is_detail=bool(plan["cluster"])),
            Section("Tracks to create", _tracks(plan), is_detail=not _pauses(plan)),
        ],
        appendix=[
            Section("Downtime", _basis(plan), is_detail=True),
            Section("By namespace", ownership.by_namespace(plan["ownership"]), is_detail=True),
            Section("Manifests to create", manifests, is_detail=True),
        ],
    )


def _risk(plan: Json, errors: list[Json]) -> Figure:
    label, tracked = "At risk today", count(plan["trackedObjects"], "tracked object")
    invalid = {name_of(finding["object"]) for finding in errors}
    forecast = plan["collector"]
    exposed = set(map(name_of, [*forecast["deleted"], *forecast["atRisk"]])) if forecast else set()
    if any(notice["id"] == "already-losing-objects" for notice in plan["blockers"]):
        detail = "Kubernetes deletes what is owned across namespaces, so this plan cannot count it all."
        return Figure(label, "Being deleted now", detail, "bad")
    if exposed:
        detail = "Invalid owner references let Kubernetes delete them, and their workloads with them."
        if in_short():
            detail = f"Kubernetes can delete them, and their workloads: about {2 * len(exposed):,} in all."
            return Figure(label, count(len(exposed), "object"), detail, "bad")
        detail += (
            f" `namespacecheck` counts those too where it reads them: about {2 * len(exposed):,} in all."
        )
        # Otherwise this count seems to contradict that of the invalid references beside it.
        if siblings := exposed - invalid:
            detail += f" The {len(exposed):,} include {len(siblings):,} whose own reference is valid."
        if spared := invalid - exposed:
            detail += f" {count(len(spared), 'more is', 'more are')} wrongly owned, but not at risk."
        return Figure(label, count(len(exposed), "object"), detail, "bad")
    if invalid:
        detail = "This Kubernetes does not delete them, but cannot resolve their owners." if forecast else ""
        return Figure(label, f"{len(invalid):,} wrongly owned", f"Out of {tracked}. {detail}".strip(), "warn")
    if plan["findings"]:
        unsure = count(len({name_of(finding["object"]) for finding in plan["findings"]}), "object")
        return Figure(label, "None seen", f"The owner of {unsure} is absent or could not be checked.", "warn")
    return Figure(label, "Nothing", f"No invalid owner reference among {tracked}.", "good")


def _pauses(plan: Json) -> bool:
    return bool(plan["gitTracks"]) and not plan["options"]["createGittracks"]


def _changes(plan: Json) -> Figure:
    moved = ownership.total(filter(ownership.moves, plan["ownership"]), "count")
    new = sum(controller["before"] is None for controller in plan["controllers"])
    changed = sum(
        any(controller[key] != value for key, value in (controller["before"] or {}).items())
        for controller in plan["controllers"]
    )
    keys = sum(len(step["keys"]) for step in plan["steps"] if step["name"] == "create-tracks")
    parts = [
        f"{count(number, noun)} {verb}"
        for number, noun, verb in (
            (len(plan["clusterGitTracks"]), "ClusterGitTrack", "created"),
            (len(plan["gitTracks"]), "GitTrack", "proposed" if _pauses(plan) else "created"),
            (len(plan["retired"]), "GitTrack", "retired"),
            (keys, "deploy key", "copied"),
            (sum(step["name"] == "install-crd" for step in plan["steps"]), "CRD", "installed"),
            (changed, "Faros controller", "updated"),
            (new, "Faros controller", "added"),
        )
        if number
    ]
    value = f"{count(moved, 'object changes', 'objects change')} owner" if moved else "Only Faros itself"
    if in_short() and parts:
        return Figure("What changes", value, f"No workload is touched. {', '.join(parts)}.")
    return Figure("What changes", value, "No workload is touched.", items=parts)


def _downtime(plan: Json) -> Figure:
    label = "Faros is down for"
    if not plan["downtime"]:
        return Figure(label, "No estimate", "Workloads keep running.")
    detail = "Workloads keep running; changes in git wait."
    if _pauses(plan):
        detail += " The run also pauses until the proposed GitTracks are applied."
    return Figure(label, f"About {duration(plan['downtime']['seconds'])}", detail)


def _way_back(plan: Json, errors: list[Json]) -> Figure:
    detail = "Restores the old Faros" + (" and its GitTracks." if plan["retired"] else ".")
    label, command = "The way back", "faros-migrate rollback"
    if edits_in(plan):
        command += " --checkout DIR"
    crossing = plan["path"] in ("single-namespace", "multi-namespace")
    if crossing and _deletes_at_once(plan["cluster"]):
        detail = (
            "Leaves a Faros from before 0.7 stopped: this Kubernetes would delete "
            "its cross-namespace objects within seconds."
        )
        return Figure(label, command, detail, "warn")
    if errors:
        detail += " The invalid references come back, and their risk with them."
    if crossing and not plan["cluster"]:
        detail += f" From Kubernetes 1.{STRICT_MINOR} the old Faros is left stopped."
    return Figure(label, command, detail)


def _deletes_at_once(cluster: Json | None) -> bool:
    minor = re.match(r"v?1\.(\d+)", cluster["version"]) if cluster else None
    return minor is not None and int(minor[1]) >= STRICT_MINOR


def _problems(plan: Json, errors: list[Json]) -> list[Block]:
    if not errors:
        return []
    rows: list[list[str | int]] = [
        [_PROBLEMS.get(rule, rule), len(alike), name_of(alike[0]["object"])]
        for rule, alike in grouped(errors, lambda finding: finding["rule"]).items()
    ]
    blocks: list[Block] = [Table(["Invalid reference", "Objects", "For example"], rows)]
    if forecast := plan["collector"]:
        blocks += _forecast(forecast, {name_of(finding["object"]) for finding in errors})
        if not plan["cluster"]:
            blocks.append(
                Paragraph("Dumps name no Kubernetes version, so this is the worst case.", quiet=True)
            )
    return blocks


def _forecast(forecast: Json, invalid: set[str]) -> list[Block]:
    sentences = []
    if deleted := forecast["deleted"]:
        sentences.append(
            f"The garbage collector deletes {count(len(deleted), 'object')} as soon as it looks: "
            f"{some(map(name_of, deleted), 3)}."
        )
    if at_risk := forecast["atRisk"]:
        siblings = sum(name_of(obj) not in invalid for obj in at_risk)
        which = "" if siblings == len(at_risk) else f", including {siblings:,}"
        sentences.append(
            "Each start of kube-controller-manager can delete "
            + count(len(at_risk), "more object" if deleted else "object")
            + (f"{which} whose own reference is valid." if siblings else ".")
        )
    if sentences:
        sentences.append("A tracked object takes its workload with it.")
    return [Paragraph(" ".join(sentences))] if sentences else []


def _tracks(plan: Json) -> list[Block]:
    blocks: list[Block] = []
    columns = {"Repository": "repository", "Reference": "reference", "Folder": "subPath"}
    sources = {
        tuple(_spec(track, "repository", "reference"))
        for track in plan["clusterGitTracks"] + plan["gitTracks"]
    }
    if len(sources) == 1:
        blocks.append(Paragraph("From {} at {}".format(*sources.pop())))
        columns = {"Folder": "subPath"}
    for key in ("clusterGitTracks", "gitTracks"):
        if not (manifests := plan[key]):
            continue
        if key == "gitTracks" and _pauses(plan):
            blocks.append(Paragraph("The run proposes the GitTracks below, and pauses until they exist."))
        rows: list[list[str | int]] = [
            [path_of(track["metadata"]), *_spec(track, *columns.values())]
            for track in first(manifests, _TRACKS)
        ]
        blocks.append(Table([manifests[0]["kind"], *columns], rows))
        blocks += left_out(len(manifests), len(rows), key)
    if plan["reused"] and plan["steps"]:
        blocks.append(Paragraph(f"Already there, and reused: {some(map(name_of, plan['reused']))}."))
    return blocks


def _spec(track: Json, *keys: str) -> list[str]:
    return [str(track["spec"].get(key) or "") for key in keys]


def _basis(plan: Json) -> list[Block]:
    if not (plan["downtime"] and plan["steps"]):
        return []
    span = f"About {duration(plan['downtime']['seconds'])}, from stopping Faros until every object is adopted"
    span += ", not counting the pause." if _pauses(plan) else "."
    return [Paragraph(f"{span} Basis: {sentence(plan['downtime']['basis'])}")]
