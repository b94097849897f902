"""Draws a life from its seed. The weights favour whatever puts an object at risk, and name no known fault."""

from random import Random

from .life import listed
from .objects import VOLUME
from .owners import Application, Helm, Kubectl, Kustomization
from .transferring import Transfer

_NAMES = "core", "edge", "shop"
_TOOLS = {
    "helm 3": (3, lambda life, name, _: Helm(life, name, 3)),
    "helm 4": (3, lambda life, name, _: Helm(life, name, 4)),
    "kubectl": (2.5, lambda life, name, random: Kubectl(life, name, applyset=random.random() < 0.7)),
    "flux": (2, lambda life, name, random: Kustomization(life, name, prune=random.random() < 0.85)),
    "argocd": (2, lambda life, name, random: Application(life, name, automated=random.random() < 0.5)),
}
TOOLS = tuple(_TOOLS)
_KEPT = 0.3


def live(life, tools=TOOLS):
    random = Random(life.seed)
    _cast(life, random, tools)
    for _ in range(random.choice([0, 0, 1, 2, 3])):
        _refer(life, random)
    for number in range(random.randint(3, 5)):
        # One source of chance for each move, so that two products which answer differently stay in step.
        random = Random(f"{life.seed}/{number}")
        _pick(random, _moves(life))(life, random)
        if life.counts["transfers unfinished"]:
            break
    _remove_owners(life, Random(f"{life.seed}/end"))


def _pick(random, weights):
    return random.choices(list(weights), list(weights.values()))[0]


def _moves(life):
    """Until something has moved, transfers come first. Then its old and new owners get their chances."""
    has_moved = life.counts["transfers verified"]
    return {
        _upgrade: 3,
        _transfer: (1.5 if has_moved else 4) * (2 if _strays(life) else 1) * bool(_movable(life)),
        _roll_back: max(_rollbacks(life).values(), default=0),
        _refer: 0.3,
    }


def _cast(life, random, tools):
    weights = {tool: _TOOLS[tool][0] for tool in tools}
    for name in _NAMES[: random.choice([2, 2, 2, 3])]:
        tool = _pick(random, weights)
        life.owners.append(_TOOLS[tool][1](life, name, random))
        if tool == "kubectl":  # The product could not tell two apart.
            del weights[tool]
    life.note("; ".join(f"{owner} is {owner.title}" for owner in life.owners) + ".")
    # An owner that is given nothing comes into being with its first transfer.
    shares = dict(zip(life.owners, (3, 1, 1), strict=False))
    for _ in range(random.randint(3, 4)):
        home = _pick(random, shares)
        for key in life.catalogue.draw(random):
            owner = home if random.random() < 0.85 else _pick(random, shares)
            life.declare(owner, key, _draw_keep(owner, random))
    for owner in life.owners:
        if owner.source:
            life.step(f"{owner} installs {_described(life, owner, owner.source)}.")
            life.apply(owner)


def _draw_keep(owner, random):
    return random.random() < _KEPT and bool(owner.keep)


def _described(life, owner, keys):
    def described(key):
        spec = life.catalogue.manifests[key].get("spec", {})
        retention = spec.get("persistentVolumeClaimRetentionPolicy", {}).get("whenDeleted")
        traits = [spec.get("persistentVolumeReclaimPolicy"), retention, owner.source[key] and "keep"]
        return f"{key} ({listed(filter(None, traits))})" if any(traits) else key

    return listed(map(described, keys))


def _movable(life):
    return [key for key in life.catalogue.manifests if key in life.now]


def _strays(life):
    """Those that an owner has dropped and left behind."""
    return [key for key in _movable(life) if not life.holder(key)]


def _has_dependants(life, key):
    return any(key in life.now.parents(other) for other in life.now)


def _upgrade(life, random):
    weights = {each: 0.2 + len(each.source) + 6 * bool(life.promises.against(each)) for each in life.owners}
    owner, deeds = _pick(random, weights), []
    for _ in range(random.choice([1, 1, 2])):
        edits = {_add: 1, _drop: 4 * bool(owner.source), _toggle_keep: bool(owner.source and owner.keep)}
        deeds.append(_pick(random, edits)(life, random, owner))
    life.step(f"{owner} is upgraded: it {', and '.join(deeds)}.")
    life.apply(owner)


def _add(life, random, owner):
    dropped = [key for key, holders in life.holders.items() if holders == [owner] and not life.holder(key)]
    keys = [random.choice(dropped)] if dropped and random.random() < 0.4 else life.catalogue.draw(random)
    for key in keys:
        life.declare(owner, key, _draw_keep(owner, random))
    return f"adds {_described(life, owner, keys)}"


def _drop(life, random, owner):
    weights = {key: 1 + kept + 2 * _has_dependants(life, key) for key, kept in owner.source.items()}
    key = _pick(random, weights)
    del owner.source[key]
    life.promises.disown(key)
    if owner.keep and key in life.now and not life.has_keep(owner, key) and random.random() < 0.5:
        life.annotate_keep(owner, key)
        return f"drops {key}, which was first given keep by hand"
    return f"drops {key}"


def _toggle_keep(life, random, owner):
    key = random.choice(list(owner.source))
    owner.source[key] = not owner.source[key]
    life.promises.excuse(key, life.now)
    return f"{'adds keep to' if owner.source[key] else 'takes keep off'} {key}"


def _rollbacks(life):
    def weight(owner):
        return 1 + 7 * bool(life.promises.against(owner)) + 2 * bool(life.promises.to(owner))

    return {owner: weight(owner) for owner in life.owners if owner.revisions()}


def _roll_back(life, random):
    owner = _pick(random, _rollbacks(life))
    revision = random.choice(owner.revisions())
    life.step(f"{owner} is rolled back to its revision {revision}.")
    life.roll_back(owner, revision)


def _refer(life, random):
    now, keys = life.now, [key for key in _movable(life) if key.kind != VOLUME]
    # Chains are likelier than stars.
    pairs = {
        (child, parent): (1 + 4 * bool(now.parents(parent))) * (0.2 if now.parents(child) else 1)
        for child in keys
        for parent in keys
        if child not in (parent, *now.ancestors(parent)) and parent not in now.parents(child)
    }
    if pairs:
        child, parent = _pick(random, pairs)
        life.step(f"{child} gets an owner reference to {parent}.")
        life.refer(child, parent)


def _transfer(life, random):
    now, strays, movable = life.now, _strays(life), _movable(life)
    risks = {key: 1 + 10 * (key in strays) + len(now.ancestors(key)) for key in movable}
    first = _pick(random, {key: risk / (20 if key in life.refused else 1) for key, risk in risks.items()})
    old = life.holders[first][-1]
    new = random.choice([owner for owner in life.owners if owner is not old])
    fellows = [key for key in movable if life.holders[key][-1] is old and key != first]
    company = _pick(random, {"none": 4, "parents": 2, "ancestors": 2, "another": 1, "all": 0.7})
    wanted = {
        "parents": now.parents(first),
        "ancestors": now.ancestors(first),
        "another": random.sample(fellows, min(1, len(fellows))),
    }
    keys = [first, *(key for key in fellows if key in wanted.get(company, ()))]
    whole = old if company == "all" and _can_be_named(life, old) else None
    keys = list(old.source) if whole else keys
    life.step(f"A transfer from {old} to {new} begins, of {'all that it has: ' * bool(whole)}{listed(keys)}.")
    life.counts[f"transfers {Transfer(life, random, keys, new, whole).run()}"] += 1


def _can_be_named(life, owner):
    """Whether its name stands for exactly the objects in its source. kubectl's would take in other lives'."""
    held = {key for key in _movable(life) if owner in life.holders[key]}
    return not isinstance(owner, Kubectl) and held and held == owner.source.keys() == life.applied.get(owner)


def _remove_owners(life, random):
    """Those that have given something go first. Others are often left, since their forecast takes longest."""
    owners = [owner for owner in random.sample(life.owners, len(life.owners)) if owner.exists()]
    owners.sort(key=lambda owner: not life.promises.against(owner))
    for number, owner in enumerate(owners):
        if number and not life.promises.against(owner) and random.random() < 0.7:
            continue
        if isinstance(owner, Kubectl):
            life.step(f"{owner} prunes all that it has.")
            owner.source.clear()
            life.apply(owner)
        else:
            life.step(f"{owner} is removed.")
            life.remove(owner)
