"""A server holds objects to their shapes, but a dump may be edited. No edit may end in a traceback."""

import copy
import random
from contextlib import suppress

import pytest

from faros_migrate.cli import command as migrate
from namespacecheck.cli import command as check
from namespacecheck.errors import CannotTell
from tests.running.commands import faros_migrate
from tests.running.owner_tools import helm_record, marked
from tests.sandbox import manifests
from tests.unit.check_objects import make, save, track

REMOVED = object()
WRONG = [REMOVED, None, "", "some/text", -7, True, ["text"], [{}], {"key": [1]}]
FLUX = "kustomize.toolkit.fluxcd.io"


def _track():
    body = marked(track("shop/shop", applied=2), {"team": "shop"}, {"note": "text"})
    body["spec"]["deployKey"] = {"secretName": "key", "key": "id", "type": "SSH"}
    failing = {"type": "FilesParsed", "status": "False", "reason": "Error", "message": "text"}
    body["status"] |= {"conditions": [failing], "ignoredFiles": {"a/b": "text"}, "objectsDiscovered": 3}
    return body


def _controller():
    body = marked(manifests.faros(kind="Deployment", command=["/faros"], args=["-v", "2"]), uid="uid-faros")
    own_namespace = {"fieldRef": {"fieldPath": "metadata.namespace"}}
    variables = [{"name": "A", "value": "a"}, {"name": "B", "valueFrom": own_namespace}]
    body["spec"]["template"]["spec"]["containers"][0]["env"] = variables
    body["spec"] |= {"paused": False, "strategy": {"type": "Recreate"}}
    return body


TRACK, CONTROLLER = _track(), _controller()
MARKS = {
    "labels": {"app.kubernetes.io/instance": "till", f"{FLUX}/name": "apps", f"{FLUX}/namespace": "flux"},
    "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "{}"},
    "managedFields": [{"manager": "kubectl", "operation": "Update", "fieldsV1": {"f:data": {}}}],
    "finalizers": ["example.com/hold"],
}
LISTED = {"group": "", "kind": "ConfigMap", "namespace": "shop", "name": "settings"}
OBJECTS = [
    TRACK,
    make("ClusterGitTrack", "all", spec={"repository": "r", "reference": "main"}),
    make("GitTrackObject", "till/configmap-a", TRACK, spec={"kind": "ConfigMap", "name": "a"}),
    make("ClusterGitTrackObject", "clusterrole-a", TRACK),
    CONTROLLER,
    make("ConfigMap", "shop/settings", metadata=MARKS),
    make("Kustomization", "flux/apps", api_version=f"{FLUX}/v1", spec={"prune": True}),
    make("Application", "argocd/till", api_version="argoproj.io/v1alpha1", status={"resources": [LISTED]}),
    marked(
        helm_record("shop", "shop", "{apiVersion: v1, kind: Secret, metadata: {name: a}}"), uid="uid-helm"
    ),
]


def places(value):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ())
    )
    for key, child in children:
        yield (key,)
        yield from ((key, *rest) for rest in places(child))


def changed(body, place, value):
    body = parent = copy.deepcopy(body)
    for key in place[:-1]:
        parent = parent[key]
    if value is REMOVED:
        del parent[place[-1]]
    else:
        parent[place[-1]] = value
    return body


def dump_with(folder, original, place, value):
    bodies = [changed(body, place, value) if body is original else body for body in OBJECTS]
    return str(save(folder / "dump.json", *bodies))


@pytest.mark.parametrize(
    ("original", "place", "value", "said"),
    [
        (CONTROLLER, ("metadata", "namespace"), REMOVED, "Deployment faros runs Faros, but has no namespace"),
        (CONTROLLER, ("metadata", "labels"), ["a"], "Deployment faros-system/faros is malformed"),
        (CONTROLLER, ("spec", "template", "metadata", "labels"), "a", "`$.spec.template.metadata.labels`"),
        (CONTROLLER, ("metadata", "name"), "a/b", "holds a slash"),
        (TRACK, ("metadata", "labels"), "a=b", "`$.metadata.labels`"),
        (TRACK, ("metadata", "namespace"), None, "GitTrack shop is malformed: it has no namespace"),
        (OBJECTS[3], ("metadata", "namespace"), "shop", "its kind is cluster-scoped"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_object_is_named_with_its_fault(tmp_path, original, place, value, said):
    with pytest.raises(CannotTell) as caught:
        migrate.main(["plan", "--from", dump_with(tmp_path, original, place, value)], standalone_mode=False)
    assert said in str(caught.value)


def test_owners_names_the_file_and_the_object_whose_labels_are_no_map(tmp_path):
    dump = dump_with(tmp_path, OBJECTS[5], ("metadata", "labels"), ["a"])
    result = faros_migrate("owners", "--from", dump).expect(2)
    assert f"Cannot read {dump}: ConfigMap shop/settings is malformed" in result.text


def test_any_wrong_field_gives_a_report_or_a_message(tmp_path):
    edits = [(body, place, value) for body in OBJECTS for place in places(body) for value in WRONG]
    dump = dump_with(tmp_path, None, (), None)
    upstream = [f"--{kind}-file={dump}" for kind in ("gt", "gto", "cgto")]
    commands = [
        (check, [*upstream, "--output", str(tmp_path / "apply.json")]),
        (migrate, ["plan", "--from", dump, "-o", "markdown"]),
        (migrate, ["owners", "--from", dump, "-o", "markdown"]),
    ]
    for command, words in commands:  # Were the whole dump refused, the edits would show nothing.
        assert command.main(words, standalone_mode=False) in (0, 1)
    for edit in random.Random(0).sample(edits, 60):
        dump_with(tmp_path, *edit)
        for command, words in commands:
            with suppress(CannotTell):
                assert command.main(words, standalone_mode=False) in (0, 1, 2), edit
