"""What `owners` shows: conflicts, dead owners and what nobody manages, then one line an owner."""

from collections import Counter
from collections.abc import Iterable

from faros_migrate.owners import answer_page, contest_page
from faros_migrate.owners.answer_page import REMOVAL, trouble
from faros_migrate.runs.pages import transfers
from namespacecheck.objects import Json
from namespacecheck.pages import folding, trees
from namespacecheck.pages.page import Block, Bullets, Figure, Node, Page, Paragraph, Section, Tone, Tree
from namespacecheck.pages.wording import CLUSTER_SCOPE, grouped, name_of
from namespacecheck.text import count, some

VOLUMES = ("PersistentVolumeClaim", "PersistentVolume")
WORKLOADS = ("StatefulSet", "Deployment", "DaemonSet", "CronJob", "Namespace", "CustomResourceDefinition")

_FEW = 10
_CONFLICTS = 3
"""Each takes several lines."""
_LINES_FOR_OWNERS = 45
"""What is left of a screen of 60 lines, less what the sections before the owners take."""
_LINES_A_SECTION = 3


def page(inventory: Json) -> Page:
    entries, selection, unfolded = inventory["objects"], inventory["selection"], folding.shows_all()
    standing = grouped(entries, lambda entry: entry["standing"])
    contests = {_key(each["object"]): each for each in inventory["contests"]}
    verdict, tone = _verdict(standing, inventory)
    if inventory["answers"]:
        verdict, sections = _answers(inventory, contests)
        tone = "plain" if tone == "good" else tone
    else:
        listed = unfolded or bool(selection["owner"] or selection["only"])
        sections = _Overview(standing, contests, listed=listed, unfolded=unfolded).sections()
    sections.insert(1, Section("Not seen", gaps(inventory)))
    sections.insert(2, Section("On the move", transfers.blocks(inventory["transfers"])))
    alarm = transfers.alarm(inventory["transfers"])
    chosen = [
        ("Namespaces", ", ".join(selection["namespaces"])),
        ("Owner", selection["owner"]),
        ("Only", selection["only"]),
    ]
    narrow = selection["objects"] or selection["only"] or len(standing["kubernetes"]) == len(entries)
    return Page(
        "Who manages each object",
        # The answer for an object may fill the first line.
        f"{alarm.removeprefix('; ')}; {verdict}" if alarm and inventory["answers"] else verdict + alarm,
        "bad" if alarm else tone,
        " ".join(inventory["notes"]),
        [("Read from", inventory["source"]), *((label, value) for label, value in chosen if value)],
        [] if narrow or folding.for_terminal() else _figures(standing),
        sections,
    )


def gaps(document: Json) -> list[Block]:
    items = [f"{gap['resource']}: {gap['reason']}" for gap in document["gaps"]]
    return [Bullets(items)] if items else []


def folded_after(limit: int | None, nodes: list[Node], noun: str) -> list[Node]:
    if limit is None or len(nodes) <= limit + 1 or folding.shows_all():
        return nodes
    rest = nodes[limit:]
    hint = "" if folding.can_be_opened() else f" {folding.HINT}"
    return [*nodes[:limit], Node(f"… {count(len(rest), f'more {noun}')}{hint}", children=rest, folded=True)]


def tree(nodes: list[Node], limit: int | None = None, noun: str = "object") -> list[Block]:
    return [Tree(folded_after(limit, nodes, noun))] if nodes else []


def facets(obj: Json) -> tuple[tuple[str, str], ...]:
    return ("Namespace", obj["namespace"] or CLUSTER_SCOPE), ("Kind", obj["kind"])


def _key(obj: Json) -> tuple[str, ...]:
    return tuple(obj.values())


def _answers(inventory: Json, contests: dict[tuple[str, ...], Json]) -> tuple[str, list[Section]]:
    """The verdict, and the sections. Of one object, the verdict says who holds it."""
    entries, answers = {_key(each["object"]): each for each in inventory["objects"]}, inventory["answers"]
    doubt = "" if inventory["complete"] and not inventory["unseenOwners"] else ", as far as could be seen"
    nodes = []
    for answer in answers:
        entry, contest = entries[_key(answer["entry"])], contests.get(_key(answer["entry"]))
        deleters, writers = answer_page.deleters(answer), answer_page.writers(contest) if contest else []
        headline = answer_page.headline(answer, entry, contest)
        if len(answers) == 1:
            verdict = headline + doubt
            sections = [
                Section("What would delete it", tree(deleters)),
                Section("Who writes it", tree(writers)),
            ]
        nodes.append(
            Node(headline, "", "bad" if contest else "plain", deleters + writers, facets=_facets(entry))
        )
    if len(answers) > 1:
        conflicts = (
            f", {sum(node.tone == 'bad' for node in nodes):,} with more than one owner" if contests else ""
        )
        verdict = f"Found {len(answers):,} objects{conflicts}{doubt}"
        nodes.sort(key=lambda node: node.tone != "bad")
        sections = [Section("Who holds each, and what would delete it", tree(nodes, _FEW))]
    details = [_object(entry, folded=False) for entry in inventory["objects"]]
    return verdict, [
        *sections,
        Section("Generated objects and field managers", tree(details), is_detail=True),
    ]


def _verdict(standing: dict[str, list[Json]], inventory: Json) -> tuple[str, Tone]:
    total = len(inventory["objects"])
    if conflicts := len(standing["conflict"]):
        moving = sum(each["changesHands"] is True for each in inventory["contests"])
        which = f"{moving:,}" if moving < conflicts else "It" if moving == 1 else "They"
        fought = f". {which} {'keeps' if moving == 1 else 'keep'} changing hands" if moving else ""
        return f"{count(conflicts, 'object')} with more than one owner{fought}", "bad"
    if not inventory["complete"]:
        return "Cannot tell: part of the cluster could not be seen", "warn"
    doubt = ", as far as could be seen" if inventory["unseenOwners"] else ""
    if orphaned := len(standing["orphaned"]):
        return f"No conflict, but {count(orphaned, 'object')} with a dead or stuck owner{doubt}", "warn"
    if not total:
        return f"Nothing to report: no object fits{doubt}", "warn" if doubt else "good"
    if len(standing["kubernetes"]) == total:
        return "Nothing to report: there is only what Kubernetes makes", "good"
    if inventory["selection"]["only"]:
        return f"{count(total, 'object')} that nobody manages{doubt}", "warn" if doubt else "plain"
    return f"No conflict among {count(total, 'object')}{doubt}", "warn" if doubt else "good"


def _figures(standing: dict[str, list[Json]]) -> list[Figure]:
    def figure(label: str, key: str, detail: str, tone: Tone = "plain") -> Figure:
        return Figure(label, f"{len(standing[key]):,}", detail, tone if standing[key] else "plain")

    owners = {claim["owner"] for entry in standing["managed"] for claim in entry["claims"]}
    return [
        figure("Conflicts", "conflict", "Objects that several owners write.", "bad"),
        figure("Orphaned", "orphaned", "Objects whose owner is gone, or whose release is stuck.", "warn"),
        figure("Unmanaged", "unmanaged", "Objects that no tool holds."),
        figure("Managed", "managed", f"Objects of {count(len(owners), 'owner')}."),
    ]


class _Overview:
    def __init__(
        self,
        standing: dict[str, list[Json]],
        contests: dict[tuple[str, ...], Json],
        *,
        listed: bool,
        unfolded: bool,
    ) -> None:
        """`listed` gives each object a line. `unfolded` also shows its owners and what it generated."""
        self._standing = standing
        self._contests = contests
        self._listed = listed
        self._unfolded = unfolded
        self._few = None if listed else _FEW

    def sections(self) -> list[Section]:
        standing = self._standing
        dead = self._by_owner(standing["orphaned"], dead=True)
        unmanaged = [self._line(entry) for entry in sorted(standing["unmanaged"], key=_weight)]
        sections = [
            Section("Conflicts", tree(self._conflicts(), self._few and _CONFLICTS, "conflict")),
            Section("Dead and stuck owners", tree(dead, self._few, "owner")),
            Section("Managed by nobody", tree(unmanaged, self._few)),
            Section("Kept by a removal, but still at risk", tree(self._warnings())),
        ]
        used = sum(
            _LINES_A_SECTION + sum(1 + (len(line.node.text) > 60) for line in trees.lines(block))
            for section in sections[2:]
            for block in section.blocks
            if isinstance(block, Tree)
        )
        limit = self._few and max(_FEW, _LINES_FOR_OWNERS - used - 1)
        # An owner's one line counts what it shares too, since its removal may delete that.
        held = [*standing["managed"], *(() if self._listed else standing["conflict"])]
        owners = folded_after(limit, self._folded_by_kind(self._by_owner(held)), "owner")
        if made := standing["kubernetes"]:
            lines = [self._line(entry) for entry in made]
            owners.append(
                Node("Kubernetes itself", count(len(made), "object"), "plain", lines, not self._unfolded)
            )
        blocks = tree(owners)
        if blocks and not self._listed:
            blocks.append(
                Paragraph("For more, pass --owner OWNER, --if-removed OWNER, --only or --all.", quiet=True)
            )
        return [*sections, Section("Owners", blocks)]

    def _conflicts(self) -> list[Node]:
        """Those that keep changing hands first. Objects of which the same would be said share their lines."""
        nodes = []
        for entry in self._standing["conflict"]:
            node, contest = (
                _object(entry, folded=False, brief=not self._unfolded),
                self._contests[_key(entry["object"])],
            )
            for child, claim in zip(node.children, entry["claims"], strict=False):
                removal = (
                    child.remark
                    if self._unfolded or "warning" in claim or trouble(claim)
                    else f"Removal {REMOVAL[claim['removalDeletes']]}."
                )
                child.remark = f"{contest_page.writing(contest, claim['owner'])} {removal}".strip()
            node.children[len(entry["claims"]) : len(entry["claims"])] = contest_page.differences(contest)
            node.remark = ", ".join(filter(None, (contest_page.STATES[contest["changesHands"]], node.remark)))
            nodes.append((list(contest_page.STATES).index(contest["changesHands"]), _weight(entry), node))
        ordered = [node for *_, node in sorted(nodes, key=lambda each: each[:2])]
        if self._listed or folding.can_be_opened():
            return ordered
        groups = grouped(ordered, lambda node: (node.remark, *((c.text, c.remark) for c in node.children)))
        for first, *others in groups.values():
            first.text = some((node.text for node in (first, *others)), _CONFLICTS)
        return [first for first, *_ in groups.values()]

    def _line(self, entry: Json, claim: Json | None = None) -> Node:
        node = _object(
            entry, folded=not self._unfolded, brief=not (self._unfolded or folding.can_be_opened())
        )
        said = f"removal {REMOVAL[claim['removalDeletes']]}" if claim and claim["exists"] is not False else ""
        node.remark = ", ".join(filter(None, (said, node.remark)))
        return node

    def _by_owner(self, entries: list[Json], *, dead: bool = False) -> list[Node]:
        pairs = [(entry, claim) for entry in entries for claim in entry["claims"]]
        if dead:
            pairs = [(entry, claim) for entry, claim in pairs if trouble(claim)]
        nodes = []
        for owner, held in grouped(pairs, lambda pair: pair[1]["owner"]).items():
            held.sort(key=lambda pair: _weight(pair[0]))
            if dead or self._listed or folding.can_be_opened():
                lines = [self._line(entry, claim) for entry, claim in held]
            else:
                lines = [Node("")] * len(held)  # They stay folded away, and are only counted.
            remark = _summary([claim for _, claim in held])
            if dead:
                nodes.append(Node(owner, remark, "warn", folded_after(self._few and 3, lines, "object")))
            else:
                nodes.append(Node(owner, remark, "plain", lines, folded=not self._listed))
        return sorted(nodes, key=lambda node: node.text)

    def _folded_by_kind(self, owners: list[Node]) -> list[Node]:
        """An operator has an owner for each of its resources, and there may be thousands."""
        nodes = []
        for prefix, alike in grouped(owners, lambda node: node.text.partition(" ")[0]).items():
            if self._listed or len(alike) <= _FEW:
                nodes += alike
            else:
                objects = count(sum(len(node.children) for node in alike), "object")
                nodes.append(Node(f"{prefix} …", f"{len(alike):,} owners of {objects}", "plain", alike, True))
        return nodes

    def _warnings(self) -> list[Node]:
        entries = (*self._standing["orphaned"], *self._standing["managed"])
        warned = [(entry, claim) for entry in entries for claim in entry["claims"] if "warning" in claim]
        return [
            Node(
                f"{some([name_of(entry['object']) for entry, _ in pairs], 1)}: {cause} {warning}",
                children=[
                    Node(name_of(entry["object"]), claim["owner"], facets=_facets(entry))
                    for entry, claim in pairs
                ],
                folded=not self._listed,
            )
            for (cause, warning), pairs in grouped(
                warned, lambda pair: (pair[1]["cause"], pair[1]["warning"])
            ).items()
        ]


def _weight(entry: Json) -> tuple[bool, bool]:
    """Volumes, then workloads, then the rest."""
    return entry["object"]["kind"] not in VOLUMES, entry["object"]["kind"] not in WORKLOADS


def _summary(claims: list[Json]) -> str:
    objects, state = count(len(claims), "object"), trouble(claims[0]) or claims[0].get("state")
    if claims[0]["exists"] is False or ":" not in claims[0]["owner"]:
        return "; ".join(filter(None, (state, objects)))
    fates = Counter(claim["removalDeletes"] for claim in claims)
    fate = True if fates[True] else None if fates[None] else False
    share = "all" if fates[fate] == len(claims) else f"{fates[fate]:,}"
    removal = f"removal {REMOVAL[fate].removesuffix('it')}{share}"
    return "; ".join(filter(None, (state, f"{objects}, {removal}")))


def _facets(entry: Json) -> tuple[tuple[str, str], ...]:
    tools = [claim["tool"] for claim in entry["claims"]] or ["none"]
    return *facets(entry["object"]), *(("Tool", tool) for tool in tools)


def _object(entry: Json, *, folded: bool, brief: bool = False) -> Node:
    """With its owners, its volumes and what else was generated from it."""
    children = [_claim(claim) for claim in entry["claims"]]
    if not (children or folded):
        children.append(
            Node("Kubernetes made it." if entry["standing"] == "kubernetes" else "No tool holds it.")
        )
    generated = sorted(entry["generated"], key=lambda made: made["kind"] not in VOLUMES)
    if not brief:
        children += [
            Node(name_of(made), "holds its data" if made["kind"] in VOLUMES else "generated")
            for made in generated
        ]
        if entry["fieldManagers"]:
            children.append(Node(f"Field managers: {', '.join(entry['fieldManagers'])}"))
    tone: Tone = "bad" if entry["conflict"] else "plain"
    remark = ", ".join(
        filter(None, (entry["transfer"] and f"in transfer {entry['transfer']}", _generated(generated)))
    )
    return Node(name_of(entry["object"]), remark, tone, children, folded, _facets(entry))


def _generated(generated: Iterable[Json]) -> str:
    kinds = Counter("volume claim" if made["kind"] == VOLUMES[0] else "" for made in generated)
    parts = [count(kinds["volume claim"], "volume claim")] if kinds["volume claim"] else []
    parts += [f"{kinds['']:,} generated"] if kinds[""] else []
    return f"+{some(parts)}" if parts else ""


def _claim(claim: Json) -> Node:
    wrong = trouble(claim)
    words = [claim["cause"], claim.get("warning")]
    if claim["exists"] is not False:
        words = [
            wrong and f"{wrong.capitalize()}.",
            f"Removal {REMOVAL[claim['removalDeletes']]}.",
            *words,
        ]
    return Node(claim["owner"], " ".join(filter(None, words)), "warn" if wrong else "plain")
