"""The objects that lives are made of, in families whose members depend on each other."""

from typing import NamedTuple

from tests.running.owner_tools import marked
from tests.sandbox.manifests import config_map, deployment, manifest, service

ACCOUNT_NAME = "kubernetes.io/service-account.name"
LIFE = "example.com/life"
CLAIM, VOLUME = "PersistentVolumeClaim", "PersistentVolume"
_STORAGE = {"storage": "1Mi"}
_MADE_FOR = {"Service": ["Endpoints"], "StatefulSet": ["Pod", "ControllerRevision", CLAIM]}


class Key(NamedTuple):
    kind: str
    name: str

    def __str__(self):
        return f"{self.kind}/{self.name}"


def key_of(obj):
    return Key(obj["kind"], obj["metadata"]["name"])


def account_of(obj):
    """The ServiceAccount of a token Secret, or None."""
    name = obj["metadata"].get("annotations", {}).get(ACCOUNT_NAME)
    return Key("ServiceAccount", name) if name else None


class Catalogue:
    """Every manifest of one life, without keep annotations."""

    def __init__(self, namespace, folder):
        self.manifests = {}
        self._namespace, self._folder = namespace, folder
        self._families = 0

    def manifest(self, key, annotations):
        plain = self.manifests[key]
        return marked(plain, annotations=plain["metadata"].get("annotations", {}) | annotations)

    def kinds(self):
        """With those that controllers make for them."""
        declared = {key.kind for key in self.manifests}
        return sorted(declared.union(*(_MADE_FOR.get(kind, ()) for kind in declared)))

    def draw(self, random):
        """Adds a family, and returns its keys."""
        weights = {self._settings: 4, self._account: 2, self._service: 1, self._claim: 2, self._database: 1}
        (family,) = random.choices(list(weights), weights.values())
        return self._add(family, random)

    def filler(self):
        return self._add(self._settings, None)[0]

    def _add(self, family, random):
        self._families += 1
        added = {key_of(obj): obj for obj in family(self._families, random)}
        self.manifests |= added
        return list(added)

    def _settings(self, number, _):
        return [config_map(self._namespace, f"settings-{number}")]

    def _service(self, number, _):
        return [service(self._namespace, f"gateway-{number}")]

    def _account(self, number, _):
        account = manifest("v1", "ServiceAccount", self._namespace, f"robot-{number}")
        token = manifest("v1", "Secret", self._namespace, f"token-{number}")
        token["type"] = "kubernetes.io/service-account-token"
        return [account, marked(token, annotations={ACCOUNT_NAME: f"robot-{number}"})]

    def _claim(self, number, random):
        claim = manifest("v1", CLAIM, self._namespace, f"data-{number}", spec=self._request(number))
        return [self._volume(number, random), claim]

    def _database(self, number, random):
        database = deployment(self._namespace, f"db-{number}") | {"kind": "StatefulSet"}
        policy = {"whenDeleted": random.choice(["Delete", "Delete", "Retain"]), "whenScaled": "Retain"}
        template = {"apiVersion": "v1", "kind": CLAIM, "metadata": {"name": "data"}}
        database["spec"] |= {
            "serviceName": f"db-{number}",
            "persistentVolumeClaimRetentionPolicy": policy,
            "volumeClaimTemplates": [template | {"spec": self._request(number)}],
        }
        return [self._volume(number, random), database]

    def _request(self, number):
        return self._class(number) | {"resources": {"requests": _STORAGE}}

    def _class(self, number):
        """One for each volume, so that no other claim is bound to it."""
        return {"accessModes": ["ReadWriteOnce"], "storageClassName": f"{self._namespace}-{number}"}

    def _volume(self, number, random):
        spec = self._class(number) | {
            "capacity": _STORAGE,
            "persistentVolumeReclaimPolicy": random.choice(["Delete", "Delete", "Retain"]),
            # The controller really removes this path, which nothing creates. It refuses one without /tmp/.
            "hostPath": {"path": str(self._folder / "tmp" / f"volume-{number}")},
        }
        volume = manifest("v1", VOLUME, None, f"{self._namespace}-volume-{number}", spec=spec)
        return marked(volume, {LIFE: self._namespace})
