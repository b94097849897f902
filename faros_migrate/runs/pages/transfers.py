"""How `status`, `owners` and `preview` show the transfers that are open."""

from namespacecheck.objects import Json
from namespacecheck.pages.folding import first, folded, left_out
from namespacecheck.pages.page import Block, Note, Notes, Tone
from namespacecheck.pages.wording import moment, name_of
from namespacecheck.text import count, shell, some

_TRANSFERS, _OBJECTS = 10, 4


def blocks(transfers: list[Json]) -> list[Block]:
    worst_first = sorted(transfers, key=lambda each: (each["state"] != "lost", not each["overdue"]))
    notes = list(map(_note, first(worst_first, _TRANSFERS)))
    return [Notes(notes), *left_out(len(transfers), len(notes), "transfers")] if notes else []


def alarm(transfers: list[Json]) -> str:
    """Ends a verdict."""
    lost = sum(each["state"] == "lost" for each in transfers)
    overdue = sum(each["overdue"] and each["state"] != "lost" for each in transfers)
    alarms = [f"{count(lost, 'transfer has lost its record', 'transfers have lost their records')}"] * bool(
        lost
    )
    alarms += [f"{count(overdue, 'transfer is', 'transfers are')} overdue"] * bool(overdue)
    return "".join(f"; {each}" for each in alarms)


def _note(transfer: Json) -> Note:
    state, is_going_back = transfer["state"], transfer["operation"] == "rollback"
    tone: Tone = "bad" if transfer["overdue"] or state not in ("paused", "running", "unknown") else "warn"
    sentences = [transfer["message"]]
    if transfer["to"]:
        objects = count(len(transfer["objects"]), "object moves", "objects move")
        sentences.append(f"{objects} from {some(transfer['from']) or 'nobody'} to {transfer['to']}.")
    if transfer["since"]:
        end = "should have ended" if transfer["overdue"] else "should end"
        since, due = moment(transfer["since"]), moment(transfer["due"])
        sentences.append(f"{transfer['by']} began it at {since}, and it {end} by {due}.")
    if is_going_back or (transfer["overdue"] and state != "lost"):
        sentences.append(f"{'Its rollback' if is_going_back else 'It'} is {state}.")
    label = "Overdue" if transfer["overdue"] and state != "lost" else state.capitalize()
    command = shell("faros-migrate", "rollback" if is_going_back else "resume", transfer["id"])
    return Note(
        tone,
        label,
        transfer["id"],
        " ".join(filter(None, sentences)),
        folded(list(map(name_of, transfer["objects"])), _OBJECTS),
        "" if state == "running" else f"To go on, run `{command}`.",
    )
