"""One life: what an operator can do in it, with the checks around each deed."""

import json
import shutil
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass

from tests.sandbox import manifests

from .forecasts import Forecast
from .objects import LIFE, VOLUME, Catalogue, account_of, key_of
from .product import KILLED
from .promises import Promises
from .snapshots import Snapshot, settled

_FIRST = "ServiceAccount", VOLUME
"""Accounts go before their tokens, and volumes before their claims."""


@dataclass
class Finding:
    seed: int
    story: list
    faults: list
    """A sentence for each object, from the story's last line."""

    def __str__(self):
        return "\n".join([*(f"Seed {self.seed}: {fault}" for fault in self.faults), *self.story])


def listed(keys):
    return ", ".join(map(str, keys))


class Life:
    def __init__(self, world, product, seed):
        self.world, self.product, self.seed = world, product, seed
        self.namespace = f"life-{seed}"
        self.folder = world.directory / self.namespace
        self.catalogue = Catalogue(self.namespace, self.folder)
        self.owners, self.story, self.findings = [], [], []
        self.counts = Counter()
        self.now = Snapshot()
        self.promises = Promises()
        self.holders = defaultdict(list)
        """Those that have declared each object since its last transfer."""
        self.refused = set()
        """The objects for which a transfer has been blocked."""
        self.applied = {}
        """The keys that each owner last applied, where that succeeded and no rollback has followed."""

    def begin(self):
        self.folder.mkdir()
        self.world.api.create(manifests.namespace(self.namespace))
        self.counts["lives"] += 1

    def end(self):
        api = self.world.api
        for owner in self.owners:
            owner.clean_up()
        api.request("DELETE", f"{api.resource(VOLUME).path()}?labelSelector={LIFE}={self.namespace}")
        api.delete("Namespace", self.namespace)
        shutil.rmtree(self.folder)

    def step(self, text):
        self.counts["steps"] += 1
        self.story.append(f"{self.counts['steps']:4}. {text}")

    def note(self, text):
        self.story.append(f"      {text}")

    def find(self, subject, fault):
        if not self.findings or self.findings[-1].story != self.story:
            self.findings.append(Finding(self.seed, list(self.story), []))
        self.findings[-1].faults.append(f"{subject} {fault}.")

    def declare(self, owner, key, keep=False):
        owner.source[key] = keep
        if owner not in self.holders[key]:
            self.holders[key].append(owner)

    def holder(self, key):
        return next((owner for owner in self.owners if key in owner.source), None)

    def rendered(self, owner):
        def can_exist(key):
            """Kubernetes deletes a token at once if its account is missing."""
            account = account_of(self.catalogue.manifests[key])
            return not account or account in self.now or account in owner.source

        # No tool applies nothing.
        if not any(map(can_exist, owner.source)):
            self.declare(owner, self.catalogue.filler())
        keys = sorted(filter(can_exist, owner.source), key=lambda key: (key.kind not in _FIRST, key))
        return [self.catalogue.manifest(key, owner.keep if owner.source[key] else {}) for key in keys]

    def write(self, name, objects):
        (self.folder / name).write_text("\n---\n".join(map(json.dumps, objects)))
        return name

    def command(self, *args, kill=None):
        """Returns the exit code and the JSON. `kill` is a write's number, and "before" or "after"."""
        if kill:
            result = self.product.run_until_write(self.folder, self.world.plane, *kill, *args)
        else:
            result = self.product.run(self.folder, self.world.kubeconfig, *args)
        if "Traceback" in result.err or result.code not in (0, 1, 2, 3, kill and KILLED):
            self.find(f"`{args[0]}`", f"crashed with exit code {result.code}:\n{result.err[-2000:]}")
        with suppress(ValueError):
            return result.code, result.json
        return result.code, {"message": " ".join(result.err.split())[-300:]}

    def look(self):
        """Returns how things were until now."""
        before, self.now = self.now, settled(self.world.api, self.namespace, self.catalogue.kinds())
        if lost := before.lost_by(self.now):
            self.note(f"Gone: {listed(lost)}.")
        return before

    def apply(self, owner, adopting=False):
        objects, forecast = self.rendered(owner), None
        if owner.is_previewed:
            words = self.write("preview.yaml", objects), "--as", owner.address, "-n", self.namespace
            forecast = Forecast.of_preview(self.command("preview", *words)[1], self.namespace)
        failure = owner.apply(objects, adopting)
        self.applied[owner] = None if failure else set(map(key_of, objects))
        self._judge(owner, failure, forecast)

    def publish(self, owner):
        owner.publish(self.rendered(owner))
        self._judge(owner, None)

    def roll_back(self, owner, revision):
        self.applied[owner] = None
        self._judge(owner, owner.roll_back(revision), rollback=owner.rollback_spares_arrivals)

    def remove(self, owner):
        _, document = self.command("owners", "--if-removed", owner.address)
        self._judge(owner, owner.remove(), Forecast.of_removal(document, self.namespace))
        owner.source.clear()

    def refer(self, child, parent):
        body = self.now[parent]
        reference = {"apiVersion": body["apiVersion"], "kind": parent.kind, "name": parent.name}
        references = self.now[child]["metadata"].get("ownerReferences", [])
        patch = {"ownerReferences": [*references, reference | {"uid": self.now.uid(parent)}]}
        patched = self.world.api.patch(*child, self.namespace, {"metadata": patch})
        self.now = Snapshot(self.now | {child: patched})
        self.promises.excuse(child, self.now, tied=True)

    def has_keep(self, owner, key):
        annotations = self.now[key]["metadata"].get("annotations", {}) if key in self.now else {}
        return bool(owner.keep) and owner.keep.items() <= annotations.items()

    def annotate_keep(self, owner, key):
        path = self.world.api.resource(key.kind).path(self.namespace, key.name)
        patch = {"metadata": {"annotations": owner.keep}}
        patched = self.world.api.request("PATCH", f"{path}?fieldManager=kubectl-annotate", patch)
        self.now = Snapshot(self.now | {key: patched})

    def _judge(self, owner, failure, forecast=None, rollback=False):
        if failure:
            self.counts["failures of a tool"] += 1
            self.note(f"{owner} fails: {failure}")
        before = self.look()
        errors = list(self.promises.broken(before, self.now, owner, rollback=rollback))
        if forecast:
            self.counts["forecasts checked"] += 1
            self.counts["forecasts unknown"] += not forecast.is_certain
            self.counts["deletions foreseen"] += len(forecast.deleted & set(before.lost_by(self.now)))
            errors += forecast.errors(before, self.now, bool(failure))
        # An earlier promise and a later one may both be broken.
        for key, fault in dict.fromkeys(errors):
            self.find(key, fault)
