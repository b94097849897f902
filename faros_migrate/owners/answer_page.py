"""What `owners OBJECT` says of each object: who holds it, and what would delete it."""

from faros_migrate.owners import contest_page
from namespacecheck.objects import Json
from namespacecheck.pages import folding
from namespacecheck.pages.page import Node, Tone
from namespacecheck.pages.wording import name_of
from namespacecheck.text import some

REMOVAL = {True: "deletes it", False: "keeps it", None: "may delete it"}
_NAMED = 3
_TONES: dict[bool | None, Tone] = {True: "bad", False: "plain", None: "warn"}


def trouble(claim: Json) -> str:
    if claim["exists"] is False:
        return "no longer exists"
    state = claim.get("state", "suspended")
    return "" if state == "suspended" else f"its release is {state}"


def headline(answer: Json, entry: Json, contest: Json | None) -> str:
    name, claims = name_of(answer["object"]), entry["claims"]
    name += " is being deleted. It" * answer["terminating"]
    is_made = answer["entry"] != answer["object"]
    subject = f"{name} belongs to {name_of(entry['object'])}, which" if is_made else name
    if not claims:
        return (
            f"{subject} {'was made by Kubernetes' if entry['standing'] == 'kubernetes' else 'has no owner'}"
        )
    state = contest_page.STATES[contest["changesHands"]] if contest else ""
    *others, last = map(_owner, claims)
    owners = f"{some(others)} and {last}" if others else last
    moving = f", and is in transfer {entry['transfer']}" if entry["transfer"] else ""
    return f"{subject} {f'{state} between' if state else 'is held by'} {owners}{moving}"


def _owner(claim: Json) -> str:
    state = trouble(claim) or claim.get("state") or ("not seen" if claim["exists"] is None else "")
    return f"{claim['owner']} ({state})" if state else str(claim["owner"])


def deleters(answer: Json) -> list[Node]:
    """A short report has one line for all the objects whose deletion surely deletes it."""
    if answer["terminating"]:
        return [Node("Its deletion has begun, and a finalizer only delays that.", "", "bad")]
    sure = [each for each in answer["deleters"] if "object" in each and each["deletes"]]
    together = sure if folding.in_short() else []
    nodes = []
    for each in (each for each in answer["deleters"] if each not in together):
        cause, tone = each["cause"], "warn" if "warning" in each else _TONES[each["deletes"]]
        if "object" in each:
            name = name_of(each["object"])
            # Such a cause only repeats the name.
            subject, cause = f"Deleting {name}", "" if cause.endswith(f"{name}.") else cause
        else:
            subject = f"Removing {each['owner']}"
        remark = " ".join(filter(None, (cause, each.get("warning"))))
        nodes.append(Node(f"{subject} {REMOVAL[each['deletes']]}.", remark, tone))
    if together:
        *others, last = names = [name_of(each["object"]) for each in together]
        if len(names) > _NAMED:
            others, last = (
                names[: _NAMED - 1],
                f"one of {len(names) - _NAMED + 1} other objects {folding.HINT}",
            )
        nodes.append(
            Node(f"Deleting {' or '.join(filter(None, (some(others), last)))} deletes it.", "", "bad")
        )
    return nodes or [Node("Nothing that was seen, other than deleting it.")]


def writers(contest: Json) -> list[Node]:
    owners = (each["owner"] for each in contest["writers"])
    return [
        *(Node(owner, contest_page.writing(contest, owner)) for owner in owners),
        *contest_page.differences(contest),
    ]
