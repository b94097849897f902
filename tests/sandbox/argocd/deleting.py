"""Works through the finalizers of a deleted Application: hooks, the cascade, hooks, and their removal."""

from ..api import ApiError
from .objects import (
    CRD,
    FINALIZER,
    delete_policies,
    is_being_deleted,
    is_healthy,
    listed,
    name_of,
    option,
    policy_of,
    runs_at,
    wave_of,
)

HOOK_FINALIZERS = {
    "PreDelete": "pre-delete-finalizer.argocd.argoproj.io",
    "PostDelete": "post-delete-finalizer.argocd.argoproj.io",
}


def finalizers_for(app, comparison):
    """An Application has two finalizers for each kind of delete hook that the last comparison found."""
    finalizers = app["metadata"].get("finalizers", [])
    for moment, name in HOOK_FINALIZERS.items():
        pair = [name, f"{name}/cleanup"]
        if comparison.has_hook(moment):
            finalizers = finalizers + [each for each in pair if each not in finalizers]
        else:
            finalizers = [each for each in finalizers if each not in pair]
    return finalizers


class Deleter:
    def __init__(self, live, applier, comparer):
        self._live, self._applier, self._comparer = live, applier, comparer

    def advance(self, app):
        """Works on the next finalizer. Returns it, or None if none is left, and whether it is done."""
        before, after = HOOK_FINALIZERS.values()
        stages = {
            before: lambda: self._run_hooks(app, "PreDelete"),
            FINALIZER: lambda: self._cascade(app, "Foreground"),
            f"{FINALIZER}/foreground": lambda: self._cascade(app, "Foreground"),
            f"{FINALIZER}/background": lambda: self._cascade(app, "Background"),
            after: lambda: self._run_hooks(app, "PostDelete"),
            f"{before}/cleanup": lambda: self._remove_hooks(app, "PreDelete"),
            f"{after}/cleanup": lambda: self._remove_hooks(app, "PostDelete"),
        }
        name = next((name for name in stages if name in app["metadata"].get("finalizers", ())), None)
        return name, name and stages[name]()

    def _run_hooks(self, app, moment):
        _, _, targets = self._comparer.targets(app, app["spec"]["source"], "")
        running = {name: obj for name, obj in self._live.marked(app).items() if runs_at(moment, obj)}
        for hook in targets:
            if runs_at(moment, hook) and name_of(hook) not in running:
                try:
                    running[name_of(hook)] = self._applier.create(hook)
                    self._live.await_seen(running[name_of(hook)])
                except ApiError as error:
                    if error.status != 409:
                        raise
        return all(map(is_healthy, running.values()))

    def _remove_hooks(self, app, moment):
        marked = self._live.marked(app).values()
        hooks = [obj for obj in marked if runs_at(moment, obj) and "HookSucceeded" in delete_policies(obj)]
        for hook in hooks:
            self._live.delete(hook, "Background")
        return not hooks

    def _cascade(self, app, policy):
        """It goes by the marks in the cluster. The source and the status play no part."""
        marked = [obj for obj in self._live.marked(app).values() if name_of(obj) != name_of(app)]
        if any(map(is_being_deleted, marked)):
            return False
        doomed = [obj for obj in marked if not _is_spared(obj, app)]
        for obj in doomed:
            if wave_of(obj) == max(map(wave_of, doomed)):
                self._live.delete(obj, policy)
        return not doomed


def _is_spared(obj, app):
    return (
        obj["kind"] == CRD
        or option("Delete", obj, policy_of(app).get("syncOptions", ())) == "false"
        or "keep" in listed(obj, "helm.sh/resource-policy")
    )
