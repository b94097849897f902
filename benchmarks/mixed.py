"""A cluster without Faros: applications of the usual kinds, custom resources, and Helm releases.

Each of its 200 applications has 50 objects: Deployments with their ReplicaSets and Pods, Services,
ConfigMaps, Secrets, a role, a volume claim, custom resources of 100 CRDs, and one invalid reference. Each is
a Helm release with 10 generated revisions. At larger sizes, the further applications are applied by kubectl.
"""

import base64
import copy
import hashlib
import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import msgspec
import yaml

from tests.running.owner_tools import helm_record, marked
from tests.sandbox import crds, manifests
from tests.sandbox.api import ApiError, wait_for
from tests.sandbox.faros.records import now

VERSION = "1.34.3"
APP_SIZE = 50
DECLARED_BY_AN_APP = 25
CRDS = 100
RELEASES = 200
REVISIONS = 10
_NAMESPACES = 50
_GROUPS = 20
_TEMPLATE_BYTES = 8000
_RBAC = "rbac.authorization.k8s.io"


def install(plane, size):
    """Through the API server, for its defaults and managedFields. No controller runs, so nothing changes."""

    def create(obj):
        return wait_for(lambda: _created(plane.api, obj), f"{obj['kind']} to be served")

    plane.stop_controllers()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(create, _surroundings()))
        list(pool.map(lambda number: _make_app(number, create), range(size // APP_SIZE)))


def dump(path, size):
    """Writes what `kubectl get --show-managed-fields -o json` would, less the server's defaults."""
    items = []

    def create(obj):
        entry = {"manager": "client", "operation": "Update", "time": born, "fieldsV1": _fields(obj)}
        items.append(marked(obj, uid=str(uuid.uuid4()), creationTimestamp=born, managedFields=[entry]))
        return items[-1]

    born = now()
    for obj in _surroundings():
        create(obj)
    for number in range(size // APP_SIZE):
        _make_app(number, create)
    document = {"apiVersion": "v1", "items": items, "kind": "List", "metadata": {}}
    path.write_bytes(msgspec.json.format(msgspec.json.encode(document), indent=4))


def release_of(number):
    return f"helm:{_namespace(number)}/{_name(number)}"


def declared(number):
    """What the chart or the manifests of one application hold."""
    namespace, name = _namespace(number), _name(number)
    parts = [f"{name}-{part}" for part in ("web", "api", "worker")]
    role = {"apiGroup": _RBAC, "kind": "Role", "name": name}
    account = {"kind": "ServiceAccount", "name": name, "namespace": namespace}
    storage = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    objects = [
        *(manifests.deployment(namespace, part, replicas=3) for part in parts),
        *(manifests.service(namespace, part) for part in parts),
        *(manifests.config_map(namespace, f"{name}-{n}", text=_text(f"{name}{n}", 400)) for n in range(6)),
        *(manifests.secret(namespace, part, key=_text(part, 40)) for part in parts),
        manifests.manifest("v1", "ServiceAccount", namespace, name),
        manifests.manifest(f"{_RBAC}/v1", "Role", namespace, name, rules=[]),
        manifests.manifest(f"{_RBAC}/v1", "RoleBinding", namespace, name, roleRef=role, subjects=[account]),
        manifests.manifest("v1", "PersistentVolumeClaim", namespace, name, spec=storage),
        *(
            manifests.manifest(*_custom_kind(number * 6 + n), namespace, name, spec={"size": n})
            for n in range(6)
        ),
    ]
    return [marked(obj, {"app.kubernetes.io/instance": name}) for obj in objects]


def _surroundings():
    for api_version, kind in map(_custom_kind, range(CRDS)):
        yield crds.crd(kind, VERSION, api_version)
    yield from (manifests.namespace(_namespace(number)) for number in range(_NAMESPACES))


def _make_app(number, create):
    """The first applications are Helm releases, and the others are applied with kubectl."""
    namespace, name, objects = _namespace(number), _name(number), declared(number)
    installed = [create(_released(obj, name) if number < RELEASES else _applied(obj)) for obj in objects]
    for obj in installed:
        if obj["kind"] == "Deployment":
            _make_pods(obj, create)
        elif obj["kind"] == "Service":
            create(manifests.manifest("v1", "Endpoints", namespace, obj["metadata"]["name"]))
    # One reference across namespaces, so that the check has something to report.
    create(_owned(manifests.config_map(_namespace(number + 1), f"{name}-stray"), installed[0]))
    if number < RELEASES:
        _make_records(namespace, name, objects, create)


def _make_pods(deployment, create):
    """As its controller leaves them after two updates, so that one which is started finds no work."""
    namespace, name = deployment["metadata"]["namespace"], deployment["metadata"]["name"]
    for revision in (1, 2, 3):
        spec = copy.deepcopy({key: deployment["spec"][key] for key in ("replicas", "selector", "template")})
        labels = spec["selector"]["matchLabels"] | {"pod-template-hash": str(revision)}
        spec["selector"]["matchLabels"] = spec["template"]["metadata"]["labels"] = labels
        if revision < 3:
            spec["replicas"], spec["template"]["spec"]["containers"][0]["image"] = 0, f"app:0.{revision}"
        replica_set = manifests.manifest("apps/v1", "ReplicaSet", namespace, f"{name}-{revision}", spec=spec)
        replica_set = marked(replica_set, labels, {"deployment.kubernetes.io/revision": str(revision)})
        replica_set = create(_owned(replica_set, deployment))
    for replica in range(3):
        pod = manifests.manifest("v1", "Pod", namespace, f"{name}-3-{replica}", spec=spec["template"]["spec"])
        create(_owned(marked(pod, labels), replica_set))


def _make_records(namespace, name, objects, create):
    manifest = yaml.dump_all(objects, Dumper=yaml.CSafeDumper)
    template = base64.b64encode(_text(name, _TEMPLATE_BYTES).encode()).decode()
    chart = {"metadata": {"name": name, "version": "1.0.0"}, "templates": [{"name": "all", "data": template}]}
    for revision in range(1, REVISIONS + 1):
        status = "deployed" if revision == REVISIONS else "superseded"
        record = helm_record(namespace, name, manifest, revision, status, chart=chart)
        create(record | {"type": "helm.sh/release.v1"})


def _released(obj, release):
    labels = obj["metadata"]["labels"] | {"app.kubernetes.io/managed-by": "Helm"}
    stamps = {"release-name": release, "release-namespace": obj["metadata"]["namespace"]}
    return marked(obj, labels, {f"meta.helm.sh/{key}": value for key, value in stamps.items()})


def _applied(obj):
    return marked(obj, annotations={"kubectl.kubernetes.io/last-applied-configuration": json.dumps(obj)})


def _owned(obj, owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    return marked(obj, ownerReferences=[reference | {"controller": True}])


def _fields(value):
    return {f"f:{key}": _fields(item) for key, item in value.items()} if isinstance(value, dict) else {}


def _created(api, obj):
    try:
        return api.create(obj)
    except ApiError as error:
        if error.status != 404:
            raise
        return None


def _custom_kind(number):
    return f"group{number % CRDS % _GROUPS}.example.com/v1", f"Thing{number % CRDS}"


def _namespace(number):
    return f"team-{number % _NAMESPACES}"


def _name(number):
    return f"app-{number:04}"


def _text(seed, length):
    return hashlib.shake_128(seed.encode()).hexdigest(length // 2)
