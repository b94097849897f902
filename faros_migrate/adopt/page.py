"""What `adopt` shows: the candidates, or the description of one adoption."""

from collections import Counter
from typing import Any

from faros_migrate.owners.inventory_page import gaps
from faros_migrate.reports.folding import first, left_out
from faros_migrate.reports.page import Block, Bullets, Note, Notes, Page, Section, Table, Tone
from faros_migrate.reports.tables import if_hidden
from faros_migrate.reports.wording import name_of
from faros_migrate.runs.pages.plan import notice_blocks
from namespacecheck.objects import Json
from namespacecheck.text import count, some

_ROWS = 60
_DIFFERENCE = ["Field", "Chart", "Live", "Carried as", "Set by"]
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
        f"{number} {kind}" for kind, number in Counter(each["kind"] for each in objects).most_common()
    )


def adoption_page(adoption: Json) -> Page:
    files, differences = adoption["files"], adoption["differences"]
    accepted = {each["id"] for each in adoption["warnings"]}
    checks = [Note(*_result(each, accepted), each["id"], each["message"]) for each in adoption["checks"]]
    file_rows: list[list[str | int]] = [
        [each["path"], each["action"], some(map(name_of, each["objects"]))]
        for each in sorted(files, key=lambda each: not each["objects"])
    ]
    difference_rows: list[list[str | int]] = [
        [
            f"{name_of(each['object'])}: {each['field']}",
            _shown(each["rendered"]),
            _shown(each["live"]),
            _CARRIED.get(each["carried"], f"the value {each['value']}"),
            some(each["managers"]),
        ]
        for each in differences
    ]
    held_rows: list[list[str | int]] = [[each["field"], each["why"]] for each in adoption["withheld"]]
    steps: list[list[str | int]] = [[at, step] for at, step in enumerate(adoption["beforeMerge"], 1)]
    return Page(
        f"Adopt {adoption['subject']}",
        *_verdict(adoption),
        adoption["summary"],
        [("Cluster", adoption["source"])],
        [],
        [
            Section("Blockers", notice_blocks(adoption["blockers"], "bad", "Blocker", "blockers")),
            Section("Warnings", notice_blocks(adoption["warnings"], "warn", "Warning", "warnings")),
            Section("Files", _table(["File", "Action", "Declares"], file_rows, "files")),
            Section("Kept out of git", _table(["Value or file", "Why"], held_rows, "withheld")),
            Section("Checks", [Notes(checks)], in_terminal=not adoption["blockers"]),
            Section(
                "Differences from the chart",
                [*_table(_DIFFERENCE, difference_rows, "differences"), *if_hidden(differences)],
            ),
            Section("Before the merge", [Table(["Step", "What to do"], steps)] if steps else []),
            Section("After the merge", _bullets(adoption["afterMerge"])),
            Section("The way back", _bullets(adoption["wayBack"])),
        ],
        next(iter(adoption["cutOver"]), None),
    )


def _result(check: Json, accepted: set[str]) -> tuple[Tone, str]:
    if check["ok"]:
        return "good", "Passed"
    return ("warn", "Accepted") if check["id"] in accepted else ("bad", "Failed")


def _verdict(adoption: Json) -> tuple[str, Tone]:
    if adoption["blockers"]:
        return f"Blocked: {count(len(adoption['blockers']), 'problem')} to solve. No file was written", "bad"
    tone: Tone = "warn" if adoption["warnings"] else "good"
    if not (changed := sum(each["action"] != "unchanged" for each in adoption["files"])):
        return "Ready to merge: every file is unchanged", tone
    if adoption["written"]:
        return f"Ready to commit: {count(changed, 'file')} written", tone
    return f"Dry run: {count(changed, 'file')} to write", tone


def _shown(value: Any) -> str:
    return "(not set)" if value is None else str(value)


def _table(headings: list[str], rows: list[list[str | int]], key: str) -> list[Block]:
    shown = first(rows, _ROWS)
    return [Table(headings, shown), *left_out(len(rows), len(shown), key)] if rows else []


def _bullets(items: list[str]) -> list[Block]:
    return [Bullets(items)] if items else []
