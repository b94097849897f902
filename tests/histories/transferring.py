"""One transfer in a life, with an operator who does as the pause says and accepts no blocker."""

from tests.running.operating import lock_of

from .product import KILLED

_DONE, _PAUSED = 0, 3
_MOST_WRITES = 20
_MADE_BY_CONTROLLERS = ("Endpoints", "Pod", "ControllerRevision")


class Transfer:
    def __init__(self, life, random, keys, new, whole=None):
        """`whole` is an owner that is named in place of its objects."""
        self._life, self._random, self._keys, self._new = life, random, keys, new
        self._old = {key: [owner for owner in life.holders[key] if owner is not new] for key in keys}
        self._state = "--state-dir", f"state-{life.counts['steps']}", "--yes", "--timeout", "60"
        subjects = [whole.address] if whole else [str(key).lower() for key in keys]
        # Where the new owner would take a keep annotation off, that difference blocks.
        self._kept = {key: life.has_keep(new, key) and random.random() < 0.7 for key in keys}
        manifests = [life.catalogue.manifest(key, new.keep if self._kept[key] else {}) for key in keys]
        moving = life.write("moving.yaml", manifests)
        self._words = "transfer", *subjects, "--to", new.address, "-n", life.namespace, "--manifests", moving

    def run(self):
        """Returns "verified", "blocked", "undone" or "unfinished"."""
        life, random = self._life, self._random
        stage = random.choices([None, "start", "finish"], [6, 2, 1])[0]
        kill = random.randint(1, _MOST_WRITES), random.choice(["before", "after"])
        goes_back = random.random() < (0.4 if stage else 0.05)

        # A sync that is due must not pass for the transfer's doing.
        for owner in life.owners:
            owner.await_idle()
        life.look()
        untouched = self._essence()
        code, document = self._attempt(kill if stage == "start" else None, goes_back)
        if code == _PAUSED and goes_back and not stage:
            with life.world.turn:
                code = None if self._roll_back() else code
            self._check_nothing_went()
        if code is None:
            return "undone"
        if code not in (_DONE, _PAUSED):
            return self._refused(document, untouched)

        for key in self._keys:
            life.promises.excuse(key, life.now)
            life.promises.hand_to(key, self._new)
        promises = [life.promises.make(key, old, self._new, life.now) for key, old in self._old.items()]
        self._follow_instructions()
        if code == _PAUSED:
            code, document = self._attempt(kill if stage == "finish" else None, goes_back)
        if code != _DONE:
            life.promises.withdraw(promises)
            life.note(f"It does not finish, with exit code {code}: {document.get('message')}")
            return "unfinished"
        for promise in promises:
            promise.state = "verified"
            life.holders[promise.key] = [self._new]
        life.note("It is verified.")
        return "verified"

    def _attempt(self, kill, goes_back):
        """The exit code is None if it was killed and then rolled back."""
        life = self._life
        # A killed run keeps the cluster's lock, so no other life may have a turn before it goes on.
        with life.world.turn:
            code, document = life.command(*self._words, *self._state, kill=kill)
            if code == KILLED:
                life.counts["kills"] += 1
                life.note(f"It is killed {kill[1]} its write {kill[0]}.")
                if goes_back and self._roll_back():
                    code = None
                else:
                    life.note("It is run again.")
                    code, document = life.command(*self._words, *self._state)
            if lock := lock_of(life.world):
                life.find("`transfer`", "ended, and left the cluster locked")
                life.world.api.delete("ConfigMap", lock["metadata"]["name"], lock["metadata"]["namespace"])
        self._check_nothing_went()
        return code, document

    def _roll_back(self):
        code, _ = self._life.command("rollback", *self._state)
        self._life.note("`rollback` undoes it." if code == _DONE else f"`rollback` exits {code}.")
        return code == _DONE

    def _check_nothing_went(self):
        life = self._life
        for owner in life.owners:
            owner.await_idle()
        before = life.look()
        list(life.promises.broken(before, life.now, None))
        for key in before.lost_by(life.now):
            life.find(key, "was lost while `transfer` or `rollback` ran")

    def _refused(self, document, untouched):
        life = self._life
        if not document.get("blockers") and document.get("state"):
            life.note(f"It stops: {document.get('message')}")
            return "unfinished"
        blockers = document.get("blockers") or [{"id": "an error", "message": document.get("message")}]
        for name, message in {blocker["id"]: blocker["message"] for blocker in blockers}.items():
            life.note(f"It is blocked by {name}: {message}")
            life.counts[f"blocked by {name}"] += 1
        life.refused.update(self._keys)
        now = self._essence()
        for name in sorted(untouched | now):
            if untouched.get(name) != now.get(name):
                life.find(name, "was changed by a transfer that was blocked")
        return "blocked"

    def _follow_instructions(self):
        life = self._life
        giving = [owner for owner in life.owners if owner is not self._new]
        giving = [owner for owner in giving if any(key in owner.source for key in self._keys)]
        for owner in self._random.sample([self._new, *giving], len(giving) + 1):
            if owner is self._new:
                for key in self._keys:
                    life.declare(owner, key, self._kept[key])
                life.note(f"{owner} applies them{', with keep' * any(self._kept.values())}.")
                life.apply(owner, adopting=True)
                continue
            for key in self._keys:
                owner.source.pop(key, None)
            if owner.syncs_itself:
                life.note(f"They leave the source of {owner}, which fetches it.")
                life.publish(owner)
            elif self._random.random() < 0.25:
                life.note(f"They leave the files of {owner}, which applies those.")
                life.apply(owner)
            else:
                life.note(f"They leave the files of {owner}.")

    def _essence(self):
        """All that the product could write, and that no controller changes by itself."""
        life, found = self._life, {}
        objects = [body for key, body in life.now.items() if key.kind not in _MADE_BY_CONTROLLERS]
        for body in (*objects, *(record for owner in life.owners for record in owner.records())):
            metadata = body["metadata"]
            found[f"{body['kind']}/{metadata['name']}"] = (
                [metadata.get(part) for part in ("uid", "labels", "annotations", "ownerReferences")],
                [body.get("spec"), body.get("data"), body.get("status", {}).get("inventory")],
            )
        return found
