"""What `adopt` shows: the candidates, or the description of one adoption."""

from collections import Counter
from typing import Any

from faros_migrate.owners.inventory_page import gaps
from faros_migrate.owners.names import plural_of
from faros_migrate.reports.tables import changes_table, differing_lines, if_hidden
from faros_migrate.runs.pages.plan import notice_blocks
from faros_migrate.runs.pages.verification import check_sections
from namespacecheck.objects import Json
from namespacecheck.pages.folding import first, in_short, left_out
from namespacecheck.pages.page import Block, Bullets, Figure, Note, Page, Section, Table, Tone
from namespacecheck.pages.wording import grouped, name_of
from namespacecheck.text import count, some

_ROWS = 60
_DIFFERENCE = ["Field", "Chart", "Live", "Carried as", "Set by"]
_RISKS: dict[str, Tone] = {"low": "good", "medium": "warn", "high": "bad"}
_CARRIED = {"patch": "a patch", "no": "not carried"}


def candidates_page(document: Json) -> Page:
    found = document["candidates"]
    sections = [Section("Not seen", gaps(document))]
    for kind, title in (("release", "Releases"), ("workload", "Workloads"), ("objects", "Other objects")):
        alike = [each for each in found if each["type"] == kind]
        rows: list[list[str | int]] = [[each["name"], _contents(each)] for each in alike]
        headings = ["Name", "With" if kind == "workload" else "Objects"]
        sections.append(Section(title, _table(headings, rows, "candidates")))
    rows = [[each["owner"], _kinds(each["objects"])] for each in document["operated"]]
    blocks = _table(["Owner", "Objects"], rows, "operated")
    sections.append(Section("Made by operators, and not for git", blocks))
    verdict, tone = _headline(document)
    command = next((each["command"] for each in found if not each["problem"]), None)
    return Page(
        "What can be adopted", verdict, tone, "", [("Read from", document["source"])], [], sections, command
    )


def _headline(document: Json) -> tuple[str, Tone]:
    number = count(len(document["candidates"]), "candidate")
    if not document["complete"]:
        return f"{number}, but part of the cluster could not be seen", "warn"
    return (number, "plain") if document["candidates"] else ("Nothing to adopt", "good")


def _contents(candidate: Json) -> str:
    if candidate["type"] == "workload":
        return some(f"{each['kind']} {each['name']}" for each in candidate["companions"])
    return ". ".join(filter(None, (_kinds(candidate["objects"]), candidate["problem"])))


def _kinds(objects: list[Json]) -> str:
    return some(
        count(number, kind, kind[:-1] + plural_of(kind)[len(kind) - 1 :])
        for kind, number in Counter(each["kind"] for each in objects).most_common()
    )


def adoption_page(adoption: Json) -> Page:
    """Of many applications, a terminal gets only what needs a decision."""
    is_one = len(adoption["applications"]) + len(adoption["skipped"]) <= 1
    differences, accepted = adoption["differences"], {each["id"] for each in adoption["warnings"]}
    checks = [Note(*_result(each, accepted), each["id"], each["message"]) for each in adoption["checks"]]
    steps: list[list[str | int]] = [[at, step] for at, step in enumerate(adoption["beforeMerge"], 1)]
    risk, number = adoption["risk"], sum(each["ok"] for each in adoption["checks"])
    passed = f"{count(number, 'check')} passed." * bool(number and not adoption["blockers"])
    about = {"Cluster": adoption["source"], "Branch": adoption["branch"], "Request": adoption["request"]}
    return Page(
        f"Adopt {adoption['subject']}",
        *_verdict(adoption),
        " ".join(filter(None, (adoption["failure"], adoption["summary"], passed))),
        [(name, value) for name, value in about.items() if value],
        [Figure("Risk", risk["level"].capitalize(), risk["reason"], _RISKS[risk["level"]])] if risk else [],
        [
            Section("Skipped", [] if is_one else _skipped(adoption["skipped"])),
            Section("Blockers", notice_blocks(adoption["blockers"], "bad", "Blocker", "blockers")),
            Section("What the first sync would change", changes_table(adoption["changes"], "changes")),
            Section("Warnings", notice_blocks(adoption["warnings"], "warn", "Warning", "warnings")),
            Section("Applications", [] if is_one else _applications(adoption["applications"])),
            Section("Left alone", _left_alone(adoption["leftAlone"])),
            Section("Files", _files(adoption["files"]), is_detail=not is_one),
            Section("Not in git in clear", _withheld(adoption["withheld"])),
            # Any other is among the blockers or the warnings.
            *check_sections([each for each in checks if each.tone == "good" or not in_short()]),
            Section("Differences from the chart", [*_differences(differences), *if_hidden(differences)]),
            Section("Before the merge", [Table(["Step", "What to do"], steps)] if steps else []),
            Section("After the merge", _bullets(adoption["afterMerge"])),
            Section("The way back", _bullets(adoption["wayBack"]), is_detail=True),
        ],
        next(iter(adoption["cutOver"]), None),
    )


def _skipped(skipped: list[Json]) -> list[Block]:
    rows = [[each["subject"], some(dict.fromkeys(b["id"] for b in each["blockers"]))] for each in skipped]
    return _table(["What", "Blocked by"], rows, "skipped")


def _applications(found: list[Json]) -> list[Block]:
    rows: list[list[str | int]] = []
    for folder, alike in sorted(grouped(found, lambda each: each["folder"]).items()):
        releases = [each["release"] for each in alike if each["release"]]
        after = sorted({name for each in alike for name in each["after"]})
        others = _kinds([obj for each in alike if not each["release"] for obj in each["objects"]])
        rows.append(
            [
                folder,
                ", ".join([*releases, *[others] * bool(others)]) + f", after {some(after)}" * bool(after),
            ]
        )
    return _table(["Folder", "Declares"], rows, "applications")


def _left_alone(found: list[Json]) -> list[Block]:
    rows = [[each["cause"], some(map(name_of, each["objects"]), 2)] for each in found]
    return _table(["Why", "Objects"], rows, "leftAlone")


def _files(files: list[Json]) -> list[Block]:
    rows = [
        [each["path"], each["action"], some(map(name_of, each["objects"]))]
        for each in sorted(files, key=lambda each: not each["objects"])
    ]
    return _table(["File", "Action", "Declares"], rows, "files")


def _withheld(held: list[Json]) -> list[Block]:
    rows = [[": ".join(filter(None, (each.get("subject"), each["field"]))), each["why"]] for each in held]
    return _table(["Value or file", "Why"], rows, "withheld")


def _differences(differences: list[Json]) -> list[Block]:
    rows: list[list[str | int]] = [
        [
            f"{name_of(each['object'])}: {each['field']}",
            *map(_shown, differing_lines(each["rendered"], each["live"])),
            _CARRIED.get(each["carried"], f"the value {each['value']}"),
            some(each["managers"]),
        ]
        for each in differences
    ]
    return _table(_DIFFERENCE, rows, "differences")


def _result(check: Json, accepted: set[str]) -> tuple[Tone, str]:
    if check["ok"]:
        return "good", "Passed"
    return ("warn", "Accepted") if check["id"] in accepted else ("bad", "Failed")


def _verdict(adoption: Json) -> tuple[str, Tone]:
    if adoption["blockers"] and not adoption["applications"]:
        return f"Blocked: {count(len(adoption['blockers']), 'problem')} to solve. No file was written", "bad"
    if not (adoption["applications"] or adoption["files"]):
        return "Nothing to adopt", "good"
    if adoption["failure"]:
        return f"Stopped: the files are on the branch {adoption['branch']}", "bad"
    tone: Tone = "warn" if adoption["warnings"] or adoption["skipped"] else "good"
    skipped = f". {len(adoption['skipped']):,} skipped" * bool(adoption["skipped"])
    if not (changed := sum(each["action"] != "unchanged" for each in adoption["files"])):
        return f"Ready to merge: every file is unchanged{skipped}", tone
    if adoption["commit"]:
        return f"Ready for review: {count(changed, 'file')} committed{skipped}", tone
    if adoption["written"]:
        return f"Ready to commit: {count(changed, 'file')} written{skipped}", tone
    return f"Dry run: {count(changed, 'file')} to write{skipped}", tone


def _shown(value: Any) -> str:
    return "(not set)" if value is None else str(value)


def _table(headings: list[str], rows: list[list[str | int]], key: str) -> list[Block]:
    shown = first(rows, _ROWS)
    return [Table(headings, shown), *left_out(len(rows), len(shown), key)] if rows else []


def _bullets(items: list[str]) -> list[Block]:
    return [Bullets(items)] if items else []
