"""Stands in for kustomize-controller. The real `flux` command does the building."""

import copy
import json
import tempfile
from base64 import b64decode
from pathlib import Path

from .. import binaries
from ..api import ApiError
from ..informer import key_of
from .applying import GROUP, apply_all, delete_all
from .controller import (
    Controller,
    Failed,
    artifact_of,
    drop_conditions,
    fetch,
    inventory_of,
    seconds,
    set_condition,
    source_of,
)
from .programs import documents, run
from .sources import unpacked, write_files


def referenced_data(api, namespace, reference):
    """The text under each key of a ConfigMap or Secret, or None if there is no such object."""
    if not (found := api.get(reference["kind"], reference["name"], namespace, "v1")):
        return None
    if reference["kind"] == "Secret":
        return {key: b64decode(value).decode() for key, value in found.get("data", {}).items()}
    return found.get("data", {})


class Kustomizations(Controller):
    kind, manager = "Kustomization", "gotk-kustomize-controller"
    source_kinds = ("GitRepository", "ExternalArtifact")

    def __init__(self, api, crashes, storage):
        super().__init__(api, crashes)
        self._storage = storage
        self._built = {}

    def reconcile(self, obj):
        spec, status = obj["spec"], obj["status"]
        source = fetch(self.api, *source_of(obj))
        if not (revision := artifact_of(source).get("revision")):
            raise Failed("ArtifactFailed", "Source artifact not found")
        set_condition(obj, "Ready", "Unknown", "Progressing", "Reconciliation in progress")
        set_condition(obj, "Reconciling", True, "Progressing", f"Fetching manifests for revision {revision}")
        self.write_status(obj)
        # This is what stays if the rest fails.
        set_condition(obj, "Reconciling", True, "ProgressingWithRetry", f"Detecting drift for {revision}")
        objects = self._build(obj, source)
        try:
            applied = apply_all(self.api, objects, spec.get("force"))
        except ApiError as error:
            raise Failed("ReconciliationFailed", error) from error
        earlier, status["inventory"] = _entries(obj), inventory_of(applied)
        if spec["prune"]:
            kept = {entry["id"] for entry in _entries(obj)}
            try:
                delete_all(self.api, [entry for entry in earlier if entry["id"] not in kept], _labels(obj))
            except ApiError as error:
                raise Failed("PruneFailed", error) from error
        status |= {"lastAppliedRevision": revision, "observedGeneration": obj["metadata"]["generation"]}
        drop_conditions(obj, "Reconciling")
        set_condition(obj, "Ready", True, "ReconciliationSucceeded", f"Applied revision: {revision}")

    def retry_delay(self, obj):
        return seconds(obj["spec"].get("retryInterval") or obj["spec"]["interval"])

    def finalize(self, obj):
        policy = obj["spec"].get("deletionPolicy", "MirrorPrune")
        if obj["spec"]["prune"] if policy == "MirrorPrune" else policy != "Orphan":
            delete_all(self.api, _entries(obj), _labels(obj))

    def _build(self, obj, source):
        with tempfile.TemporaryDirectory(dir=self._storage.directory.parent) as folder:
            root, file = Path(folder, "source"), Path(folder, "kustomization.json")
            root.mkdir()
            write_files(root, unpacked(self._storage.archive_of(source)))
            path = root / obj["spec"].get("path", "").lstrip("/")
            if not path.exists():
                raise Failed("ArtifactFailed", f"kustomization path not found: {obj['spec']['path']}")
            obj["status"]["lastAttemptedRevision"] = artifact_of(source)["revision"]
            namespace, name = key_of(obj)
            metadata = {"namespace": namespace, "name": name}
            declared = json.dumps(obj | {"metadata": metadata, "spec": self._inlined(obj), "status": {}})
            key = artifact_of(source)["digest"], declared
            if key not in self._built:
                self._decrypt(obj, root)
                file.write_text(declared)
                words = ["kustomization", name, f"--namespace={namespace}", "--dry-run", f"--path={path}"]
                words.append(f"--kustomization-file={file}")
                built = run(binaries.flux(), "build", *words, home=folder, reason="BuildFailed")
                self._built[key] = documents(built)
        return copy.deepcopy(self._built[key])

    def _decrypt(self, obj, root):
        """With the real sops and the age keys of its Secret. A file that it cannot open fails the build."""
        if not (reference := obj["spec"].get("decryption", {}).get("secretRef")):
            return
        keys = referenced_data(self.api, key_of(obj)[0], reference | {"kind": "Secret"}) or {}
        home = root.parent / ".config/sops/age"
        write_files(
            home, {"keys.txt": "\n".join(v for k, v in keys.items() if k.endswith(".agekey")).encode()}
        )
        for file in (root / obj["spec"].get("path", "").lstrip("/")).rglob("*.y*ml"):
            if b"\nsops:\n" in file.read_bytes():
                run(binaries.sops(), "decrypt", "--in-place", file, home=root.parent, reason="BuildFailed")

    def _inlined(self, obj):
        """The spec with its variables spelled out, since a dry run reads none from the cluster."""
        if "postBuild" not in (spec := obj["spec"]):
            return spec
        variables = {}
        for reference in spec["postBuild"].get("substituteFrom", []):
            data = referenced_data(self.api, key_of(obj)[0], reference)
            if data is None and not reference.get("optional"):
                raise Failed("BuildFailed", f"substitute from '{reference['name']}' error: not found")
            variables |= data or {}
        return spec | {"postBuild": {"substitute": variables | spec["postBuild"].get("substitute", {})}}


def _entries(obj):
    return obj["status"].get("inventory", {}).get("entries", [])


def _labels(obj):
    namespace, name = key_of(obj)
    return {f"{GROUP}/name": name, f"{GROUP}/namespace": namespace}
