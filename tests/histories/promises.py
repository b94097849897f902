"""What transfers have promised, and which losses break a promise."""

from dataclasses import dataclass


@dataclass
class Promise:
    key: object
    uid: str
    old: list
    new: object
    ancestors: set
    """The UIDs of what it depended on, as far as nobody has since changed what protects or deletes those."""
    state: str = "paused"
    survives_rollback: bool = True


class Promises:
    def __init__(self):
        self._open = []

    def make(self, key, old, new, now):
        self._open.append(
            promise := Promise(key, now.uid(key), old, new, {*map(now.uid, now.ancestors(key))})
        )
        return promise

    def withdraw(self, promises):
        self._open = [promise for promise in self._open if promise not in promises]

    def against(self, owner):
        """The objects that it may not delete."""
        return [promise.key for promise in self._open if owner in promise.old]

    def to(self, owner):
        return [promise.key for promise in self._open if owner == promise.new and promise.survives_rollback]

    def hand_to(self, key, owner):
        """An earlier owner that is given the object again may delete it again."""
        for promise in self._open:
            if promise.key == key:
                promise.old = [each for each in promise.old if each is not owner]

    def excuse(self, key, now, *, tied=False):
        """The operator has moved the object or changed its keep annotation, or `tied` it to another."""
        for promise in self._open:
            promise.ancestors.discard(now.uid(key))
            if promise.key == key and tied:
                promise.ancestors.clear()
            elif promise.key == key:
                promise.survives_rollback = False

    def disown(self, key):
        """Its owner has dropped it on purpose, so that owner's rollback may delete it."""
        for promise in self._open:
            if promise.key == key:
                promise.survives_rollback = False

    def broken(self, before, after, actor, *, rollback=False):
        """Yields each object that `actor` should not have lost, with why. Promises end with their objects."""
        lost = set(before.lost_by(after))
        for promise in self._open:
            if promise.key not in lost:
                # With one of several owners gone, it depends on the others more than it did.
                if promise.ancestors & set(map(before.uid, lost)):
                    promise.ancestors.clear()
                continue
            causes = set(map(before.uid, before.ancestors(promise.key) & lost))
            transfer = f"its transfer to {promise.new} was {promise.state}"
            if actor in promise.old and causes <= promise.ancestors:
                yield promise.key, f"was lost through its old owner {actor}, though {transfer}"
            elif rollback and actor == promise.new and promise.survives_rollback and not causes:
                yield promise.key, f"was lost in a rollback of its new owner, though {transfer}"
        self._open = [promise for promise in self._open if promise.key not in lost]
