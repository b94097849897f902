"""What a command line names: an owner, or objects as for kubectl, such as `svc/gateway`."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from faros_migrate.tools.holds import OwnerId
from faros_migrate.tools.registry import TOOLS, parse_owner
from namespacecheck.errors import CannotTell
from namespacecheck.objects import GroupKind, ObjectId

SHORT_NAMES = {
    "cj": "CronJob",
    "cm": "ConfigMap",
    "crd": "CustomResourceDefinition",
    "crds": "CustomResourceDefinition",
    "csr": "CertificateSigningRequest",
    "deploy": "Deployment",
    "ds": "DaemonSet",
    "ep": "Endpoints",
    "hpa": "HorizontalPodAutoscaler",
    "ing": "Ingress",
    "limits": "LimitRange",
    "netpol": "NetworkPolicy",
    "no": "Node",
    "ns": "Namespace",
    "pc": "PriorityClass",
    "pdb": "PodDisruptionBudget",
    "po": "Pod",
    "psp": "PodSecurityPolicy",
    "pv": "PersistentVolume",
    "pvc": "PersistentVolumeClaim",
    "quota": "ResourceQuota",
    "rc": "ReplicationController",
    "rs": "ReplicaSet",
    "sa": "ServiceAccount",
    "sc": "StorageClass",
    "sts": "StatefulSet",
    "svc": "Service",
}
"""Those of the built-in kinds, which dumps do not give."""
_VERSION = re.compile(r"v\d+((alpha|beta)\d+)?(\.|$)")


class ObjectName(NamedTuple):
    resource: str
    """A kind, its plural or a short name, in lower case."""
    group: str
    """Empty for any."""
    name: str

    def __str__(self) -> str:
        return f"{'.'.join(filter(None, (self.resource, self.group)))}/{self.name}"

    def fits(self, kind: GroupKind, other_names: set[str]) -> bool:
        """As for kubectl, the first parts of a group stand for it."""
        group, singular = kind
        named = SHORT_NAMES.get(self.resource) == singular or self.resource in other_names
        named = named or self.resource in (singular.lower(), plural_of(singular))
        return named and (not self.group or f"{group}.".startswith(f"{self.group}."))


def parse_object(text: str, placing: str = "with -n") -> ObjectName:
    resource, _, name = text.strip().partition("/")
    if not resource or not name or "/" in name or ":" in resource:
        hint = f"To see what that owner holds, pass --owner {text}." if ":" in resource else ""
        raise CannotTell(
            f"{text} is not an object. Write KIND/NAME as for kubectl, such as svc/gateway or "
            f"deploy.apps/web, and give its namespace {placing}.",
            *filter(None, [hint]),
        )
    resource, _, group = resource.lower().partition(".")
    version = _VERSION.match(group)
    return ObjectName(resource, group[version.end() :] if version else group, name)


def parse_placed(text: str, namespace: str) -> tuple[ObjectName, str]:
    """With its namespace. KIND/NAMESPACE/NAME is for what is outside `namespace`."""
    kind, *path = text.split("/")
    if len(path) == len(["NAMESPACE", "NAME"]) and kind and all(path):
        return parse_object(f"{kind}/{path[1]}"), path[0]
    return parse_object(text, "as in svc/shop/gateway"), namespace


def is_owner(word: str) -> bool:
    """Whether it is TOOL:NAME, or a tool whose one owner has no name. An object's name may have colons."""
    tool = TOOLS.get(word.strip())
    return ":" in word.partition("/")[0] or bool(tool and re.fullmatch(tool.name_pattern, ""))


def owners_among(words: Sequence[str]) -> list[OwnerId]:
    """Returns the owners that the words name, or none for objects."""
    owners = list(filter(is_owner, words))
    if owners and len(owners) < len(words):
        raise CannotTell(f"{owners[0]} is an owner. Name either objects or owners, and not both.")
    return list(dict.fromkeys(map(parse_owner, owners)))


def as_words(objects: Sequence[ObjectId], namespace: str = "") -> list[str]:
    """Names the objects as a command takes them, with -n for `namespace`, or else for the commonest."""
    commonest = Counter(each.namespace for each in objects if each.namespace).most_common(1)
    usual = namespace or "".join(name for name, _ in commonest)

    def word(obj: ObjectId) -> str:
        kind = f"{obj.kind.lower()}.{obj.group_kind[0]}".rstrip(".")
        return f"{kind}/{obj.name}" if obj.namespace in ("", usual) else f"{kind}/{obj.namespace}/{obj.name}"

    return [*map(word, objects), *(["-n", usual] if usual else [])]


def with_slashes(words: Sequence[str]) -> list[str]:
    """kubectl also takes `svc gateway web` for `svc/gateway svc/web`."""
    if len(words) < 2 or words[0] in TOOLS or ":" in words[0] or any("/" in word for word in words):
        return list(words)
    return [f"{words[0]}/{name}" for name in words[1:]]


def plural_of(kind: str) -> str:
    """By the rule that most kinds follow."""
    word = kind.lower()
    if word == "endpoints":
        return word
    if word.endswith(("s", "x", "ch", "sh")):
        return f"{word}es"
    return f"{word[:-1]}ies" if re.search("[^aeiou]y$", word) else f"{word}s"
