"""What `rehearse` shows: the verdict, what should not have happened, then each outcome."""

from faros_migrate.changes.removal_page import loss_tree
from faros_migrate.owners.inventory_page import VOLUMES, facets, gaps, tree
from namespacecheck.objects import Json
from namespacecheck.pages.folding import in_short
from namespacecheck.pages.page import Block, Node, Page, Section, Tone
from namespacecheck.pages.wording import name_of
from namespacecheck.text import count, shell, some

_FEW = 10
_OUTCOMES = ("deleted", "recreated", "created", "changed")
_OBJECTIONS = {
    "data-loss": "Data goes with it.",
    "takeover": "It is not the command's own.",
    "collector": "",
    "deletion": "--fail-on deletion allows none.",
    "change": "--fail-on change allows none.",
}


def page(rehearsal: Json) -> Page:
    command = rehearsal["command"]
    outcomes = [each for what in _OUTCOMES for each in rehearsal[what]]
    unwanted = [each for each in outcomes if each["by"] == "command" and each.get("failsOn")]
    named = set(map(id, unwanted)) if len(unwanted) <= _FEW else set()
    lost = (*rehearsal["deleted"], *rehearsal["recreated"])
    can_be_allowed = any(each.get("failsOn", ["collector"]) != ["collector"] for each in lost)
    about = [("Copy", f"{count(rehearsal['copied'], 'object')} of {rehearsal['source']}")]
    about.append(("Kubernetes", rehearsal["kubernetes"]))
    about += [("Command", shell(*command["args"]))] if command else []
    notes = rehearsal["notes"] + ["The command could reach the network."] * bool(
        command and not rehearsal["isolated"]
    )

    def others(what: str) -> list[Json]:
        """A short report names each object once, and one that needs a decision stands at the top."""
        return [each for each in rehearsal[what] if not (in_short() and id(each) in named)]

    def losses(by: str) -> list[Block]:
        return tree(loss_tree([{"cause": "", **each} for each in others("deleted") if each["by"] == by]))

    return Page(
        "Rehearsal",
        *_verdict(rehearsal, len(unwanted)),
        " ".join(notes),
        about,
        [],
        [
            Section("Needs a decision", tree([_objected(each) for each in unwanted], _FEW)),
            Section("Deleted with no command", losses("collector")),
            Section(
                f"{'Also deleted' if in_short() and named else 'Deleted'} by the command", losses("command")
            ),
            *(
                Section(what.capitalize(), tree(list(map(_node, others(what))), _FEW))
                for what in _OUTCOMES[1:]
            ),
            Section("Not rehearsed", gaps(rehearsal)),
        ],
        closing=["To allow a deletion, name the object with --allow-deletion."] * can_be_allowed,
    )


def _verdict(rehearsal: Json, unwanted: int) -> tuple[str, Tone]:
    command, lost = rehearsal["command"], [*rehearsal["deleted"], *rehearsal["recreated"]]
    collected = sum(each["by"] == "collector" and "failsOn" in each for each in lost)
    sentences = []
    if collected or not command:
        objects = count(collected, "object") if collected else "nothing"
        sentences.append(f"On Kubernetes {rehearsal['kubernetes']}, the collector deletes {objects}")
    if command:
        numbers = {what: sum(each["by"] == "command" for each in rehearsal[what]) for what in _OUTCOMES}
        deeds = [f"{what[:-1]}s {number:,}" for what, number in numbers.items() if number]
        if deeds:
            deeds[0] += " object" if deeds[0].endswith(" 1") else " objects"
        if command["failed"]:
            deeds.insert(0, f"fails with exit code {command['exitCode']}")
        elif command["exitCode"] and command["args"][0].endswith("faros-migrate"):
            deeds.append("pauses")
        *first, last = deeds or ["changes nothing"]
        sentences.append(f"The command {', '.join(first)}{' and ' * bool(first)}{last}")
    if not rehearsal["complete"]:
        sentences[-1] += ", as far as could be rehearsed"
    if volumes := sum(each["object"]["kind"] in VOLUMES for each in lost):
        sentences.append(f"That includes {count(volumes, 'volume or claim', 'volumes or claims')}")
    is_bad = collected or unwanted or (command and command["failed"])
    return ". ".join(sentences), "bad" if is_bad else "good" if rehearsal["complete"] else "warn"


def _objected(outcome: Json) -> Node:
    held = f"It is held by {some(outcome['heldBy'])}." if outcome.get("heldBy") else ""
    remark = " ".join(filter(None, (outcome.get("cause"), held)))
    gate = outcome["failsOn"][0]
    if not remark or (gate == "takeover" and "via" in outcome and not held):
        remark = f"{remark} {_OBJECTIONS[gate]}".strip()
    return Node(name_of(outcome["object"]), remark, "bad", facets=facets(outcome["object"]))


def _node(outcome: Json) -> Node:
    words = [some(outcome.get("fields", ()), 3), outcome.get("cause")]
    words.append("(with no command)" if outcome["by"] == "collector" else "")
    return Node(name_of(outcome["object"]), " ".join(filter(None, words)), facets=facets(outcome["object"]))
