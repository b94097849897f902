"""Every tool goes through the same cases. FLUX_BINARIES and ARGOCD_BINARIES run the real controllers."""

from configparser import ConfigParser

import pytest

from faros_migrate.tools.registry import TOOLS
from tests.contract import big_tools, small_tools
from tests.contract.driver import DRIVERS
from tests.running import operating
from tests.running.commands import ROOT
from tests.running.owner_tools import helm, marked
from tests.sandbox.api import wait_for
from tests.sandbox.manifests import cluster_role, cluster_role_binding, namespace, service
from tests.situations.handovers import Handover, essence, live, notices
from tests.situations.previews import by_name, happened, preview, shown, state, verdicts
from tests.situations.transfers import HOME, Transfer, marks

JSON, BRIEFLY = ("-o", "json"), ("--timeout", "2s")
GATEWAY, ROUTES, LEDGER, STRANGER = (
    service(HOME, name) for name in ("gateway", "routes", "ledger", "stranger")
)
EDGE = f"helm:{HOME}/edge"


def tools(fits=lambda _: True):
    return pytest.mark.parametrize("tool", list(filter(fits, DRIVERS)), indirect=True, ids=lambda d: d.tool)


def faults(*names, fits=lambda _: True):
    """Each is the name of a driver's method, or `records` for records that may not be read."""
    pairs = [(each, name) for each in filter(fits, DRIVERS) for name in names if getattr(each, name, None)]
    ids = [f"{each.tool}-{name}" for each, name in pairs]
    return pytest.mark.parametrize(("tool", "fault"), pairs, indirect=["tool"], ids=ids)


@pytest.fixture
def tool(request):
    driver = request.param(request)
    driver.api.ensure(namespace(HOME))
    return driver


@pytest.fixture
def edge(request):
    """The other side of each transfer."""
    return big_tools.Helm(request, "edge")


def run(tool, *words, kubeconfig=None):
    return operating.Operator(tool.plane, tool.folder, kubeconfig).run(*words)


def transfer(tool, to, *manifests):
    subjects = " ".join(f"svc/{obj['metadata']['name']}" for obj in manifests)
    return Transfer(tool.plane, tool.folder, subjects, to, *manifests)


def names(entries):
    return {each["object"]["name"] for each in entries if each["object"]["kind"] == "Service"}


def held_by(tool, owner):
    entries = run(tool, "owners", "-n", HOME, *JSON).expect(0).json["objects"]
    return names(each for each in entries if owner in (claim["owner"] for claim in each["claims"]))


def uids(tool):
    return {obj["metadata"]["name"]: obj["metadata"]["uid"] for obj in tool.api.list("Service", HOME)}


def remove(tool, doomed):
    """Returns the names that lost their UID. It waits for `doomed`, which may be left to the collector."""
    before = uids(tool)
    tool.remove()
    wait_for(lambda: not doomed & uids(tool).keys(), f"{doomed} to go")
    return {name for name, _ in before.items() - uids(tool).items()}


def without_its_records(tool):
    """The kubeconfig of a user who may do anything but read the resource that has the tool's records."""
    versions = [
        group["preferredVersion"]["groupVersion"] for group in tool.api.request("GET", "/apis")["groups"]
    ]
    served = (
        tool.api.request("GET", path)["resources"] for path in ("/api/v1", *(f"/apis/{v}" for v in versions))
    )
    others = sorted({each["name"] for resources in served for each in resources} - {tool.records})
    rules = [
        {"resources": others, "verbs": ["*"]},
        {"resources": ["*"], "verbs": ["create", "update", "patch", "delete"]},
        {"resources": ["configmaps"], "verbs": ["get"], "resourceNames": ["faros-migrate-lock"]},
    ]
    tool.api.create(cluster_role("limited", [rule | {"apiGroups": ["*"]} for rule in rules]))
    tool.api.create(cluster_role_binding("limited", subject={"kind": "User", "name": "limited"}))
    review = {"spec": {"user": "limited", "resourceAttributes": {"verb": "list", "resource": "services"}}}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    wait_for(lambda: tool.api.request("POST", path, review)["status"]["allowed"], "the role")
    return tool.plane.kubeconfig_for("limited")


def test_every_tool_in_the_registry_has_a_driver():
    assert {driver.tool for driver in DRIVERS} == set(TOOLS)


def test_no_tool_may_be_imported_but_by_the_registry():
    rules = ConfigParser()
    rules.read(ROOT / ".importlinter")
    protected = rules["importlinter:contract:tools"]["protected_modules"].split()
    homes = {".".join(tool.__module__.split(".")[:3]) for tool in TOOLS.values()}
    assert homes - set(protected) == {"faros_migrate.tools.others"}  # A table, which others consult.


@tools()
def test_it_holds_what_it_applied_and_its_removal_deletes_what_was_forecast(tool):
    tool.apply(GATEWAY, marked(LEDGER, annotations=tool.keep))
    original = live(tool, GATEWAY)["metadata"]
    tool.api.create(marked(service(HOME, "copy"), original.get("labels"), original.get("annotations")))
    tool.api.create(STRANGER)
    held = {"gateway", "ledger"} | ({"copy"} if tool.holds_copies else set())
    spared = {"ledger"} if tool.keep else set()
    expected = {"deleted": set(), "unknown": set(), "kept": spared} | {tool.forecast: held - spared}

    holds, result = held_by(tool, tool.owner), run(tool, "owners", "--if-removed", tool.owner, *JSON)
    if hasattr(tool, "remove"):
        assert remove(tool, expected["deleted"]) == expected["deleted"]
    assert (holds, {key: names(result.json[key]) for key in expected}) == (held, expected)
    result.expect(2 if expected["unknown"] else 0)


@tools(lambda driver: not driver.blocker)
def test_it_is_suspended_lets_go_and_is_resumed_and_a_rollback_gives_everything_back(tool, edge):
    def standing():
        return (tool.spec(), tool.is_suspended()) if keeps_running else None

    keeps_running = hasattr(tool, "spec")
    tool.apply(GATEWAY, ROUTES, LEDGER)
    before, marked_before, running = essence(tool, [GATEWAY]), marks(tool, ROUTES), standing()

    both = transfer(tool, EDGE, GATEWAY, ROUTES)
    both.run().expect(3)
    assert both.frozen() == [tool.owner] * keeps_running and (not keeps_running or tool.is_suspended())
    both.rollback().expect(0)
    # The keep annotation against a HelmRelease stays, since its values may come from any commit.
    assert marks(tool, ROUTES) in (marked_before, marked_before | tool.keep) and standing() == running
    assert held_by(tool, tool.owner) == {"gateway", "routes", "ledger"}

    one = transfer(tool, EDGE, GATEWAY)
    one.run().expect(3)
    edge.apply(GATEWAY)
    if hasattr(tool, "break_source"):  # It would take back what its source still has.
        tool.apply(ROUTES, LEDGER)
    one.run(*tool.leaving_flags(ROUTES, LEDGER)).expect(0)
    assert standing() == running and held_by(tool, tool.owner) == {"routes", "ledger"}
    if tool.records:
        run(tool, "verify", kubeconfig=without_its_records(tool)).expect(2)
    if hasattr(tool, "remove"):
        assert remove(tool, {"routes", "ledger"}) == {"routes", "ledger"}
    assert essence(tool, [GATEWAY]) == before
    run(tool, "verify").expect(0)


@tools(lambda driver: driver is small_tools.Faros)
def test_it_lets_go_in_a_handoff_and_a_rollback_gives_everything_back(tool):
    def standing():
        return essence(tool, [GATEWAY]), operating.setups(tool.sandbox)

    tool.apply(GATEWAY)
    before, tracks = standing(), operating.track_specs(tool.sandbox)
    undone = Handover(tool.sandbox, tool.folder, f"{HOME}/core", "helm")
    undone.run().expect(3)
    undone.rollback().expect(0)
    assert (standing(), operating.track_specs(tool.sandbox)) == (before, tracks)
    assert held_by(tool, tool.owner) == {"gateway"}

    handover = Handover(tool.sandbox, tool.folder / "again", f"{HOME}/core", "helm")
    handover.run().expect(3)
    helm(tool.plane, "install", "core", handover.out, "--namespace", HOME).expect(0)
    handover.run().expect(0)
    assert remove(tool, set()) == set() and "ownerReferences" not in live(tool, GATEWAY)["metadata"]
    assert standing() == before


@tools(lambda driver: driver.blocker)
def test_a_transfer_from_one_that_cannot_let_go_is_blocked(tool):
    tool.apply(GATEWAY)
    before = live(tool, GATEWAY)
    assert notices(transfer(tool, EDGE, GATEWAY).run(*JSON).expect(1).json)[tool.blocker] == {"gateway"}
    assert live(tool, GATEWAY) == before


@tools(lambda driver: driver.takes_objects)
def test_the_preview_shows_what_its_next_apply_does(tool):
    changed = marked(GATEWAY, {"tier": "edge"}) | {"spec": GATEWAY["spec"] | {"selector": {"app": "next"}}}
    first = marked(GATEWAY, {"tier": "core", "dropped": "yes"}), ROUTES, marked(LEDGER, annotations=tool.keep)
    tool.apply(*first)
    before, old = state(tool.plane, first), uids(tool)
    entries = by_name(preview(tool.plane, [changed, STRANGER], tool.owner, "--show-values", *JSON), 0)

    tool.apply(changed, STRANGER)
    deleted = {f"Service/{name}": "deletes" for name, _ in old.items() - uids(tool).items()}
    assert verdicts(entries, "keeps") == deleted | {"Service/stranger": "creates"} and live(tool, STRANGER)
    assert shown(entries) == happened(before, state(tool.plane, first)) != {}


@tools(lambda driver: driver.takes_objects)
def test_a_transfer_to_it_is_verified_only_once_it_has_applied_the_object(tool, edge):
    edge.apply(GATEWAY, STRANGER)
    tool.apply(ROUTES)
    before, move = essence(tool, [GATEWAY]), transfer(tool, tool.owner, GATEWAY)
    move.run().expect(3)
    tool.apply(ROUTES, LEDGER)
    assert [obj["name"] for obj in move.run(*JSON).expect(3).json["waiting"]] == ["gateway"]
    assert run(tool, "verify").code != 0

    tool.apply(ROUTES, LEDGER, GATEWAY)
    move.run().expect(0)
    assert remove(edge, {"stranger"}) == {"stranger"} and essence(tool, [GATEWAY]) == before
    assert held_by(tool, tool.owner) == {"routes", "ledger", "gateway"}
    if tool.records:
        run(tool, "verify", kubeconfig=without_its_records(tool)).expect(2)


@faults("records", "corrupt")
def test_nothing_is_clean_while_its_records_cannot_be_read(tool, fault):
    tool.apply(GATEWAY, marked(LEDGER, annotations=tool.keep))
    kubeconfig = without_its_records(tool) if fault == "records" else tool.corrupt()
    run(tool, "owners", "svc/gateway", "-n", HOME, kubeconfig=kubeconfig).expect(2)
    run(tool, "owners", "--if-removed", tool.owner, kubeconfig=kubeconfig).expect(2)
    assert run(tool, *transfer(tool, EDGE, GATEWAY).words, "--dry-run", kubeconfig=kubeconfig).code in (1, 2)
    if tool.takes_objects:  # These manifests drop the gateway.
        preview(tool.plane, [STRANGER], tool.owner, kubeconfig=kubeconfig).expect(2)


@faults("stall", "break_source")
def test_an_old_owner_that_is_stale_or_in_error_has_not_let_go(tool, fault, edge):
    tool.apply(GATEWAY, ROUTES)
    move = transfer(tool, EDGE, GATEWAY)
    move.run().expect(3)
    edge.apply(GATEWAY)
    if hasattr(tool, "break_source"):
        tool.apply(ROUTES)
    getattr(tool, fault)()
    assert move.run(*BRIEFLY, *tool.leaving_flags(ROUTES)).code in (1, 3)
    assert run(tool, "verify").code != 0


@faults("stall", "break_source", "fail_upgrade", fits=lambda driver: driver.takes_objects)
def test_a_new_owner_that_is_stale_or_in_error_is_not_verified(tool, fault, edge):
    edge.apply(GATEWAY, STRANGER)
    move = transfer(tool, tool.owner, GATEWAY)
    move.run().expect(3)
    tool.apply(GATEWAY)
    getattr(tool, fault)()
    assert move.run(*BRIEFLY).code in (1, 3)
    assert run(tool, "verify").code != 0
