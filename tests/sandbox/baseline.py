"""Puts etcd's contents back to a baseline, much faster than through the API server."""

# The API server keeps these up to date by itself.
_LEFT_ALONE = (
    "/registry/masterleases/",
    "/registry/leases/kube-system/apiserver-",
    "/registry/flowschemas/",
    "/registry/prioritylevelconfigurations/",
    "/registry/servicecidrs/",
    "/registry/configmaps/kube-system/extension-apiserver-authentication",
    "/registry/configmaps/kube-system/kube-apiserver-legacy-service-account-token-tracking",
)
# A watch that breaks off inside a revision resumes after it, and misses the rest. The API server's own
# watches outlive a reset, so each of these keys gets a revision to itself.
_WATCHED_BY_THE_SERVER = (
    "/registry/apiextensions.k8s.io/",
    "/registry/apiregistration.k8s.io/",
    "/registry/clusterrole",
    "/registry/limitranges/",
    "/registry/mutating",
    "/registry/namespaces/",
    "/registry/resourcequotas/",
    "/registry/role",
    "/registry/services/",
    "/registry/validating",
)


class Baseline:
    def __init__(self, etcd):
        self._etcd = etcd
        entries = self._entries()
        self._values = {key: entry.value for key, entry in entries.items()}
        self._revisions = {key: entry.mod_revision for key, entry in entries.items()}

    def restore(self):
        """Delete what is new and put back what changed. Returns the keys that differed."""
        now = {key: entry.mod_revision for key, entry in self._entries(keys_only=True).items()}
        keys = sorted(key for key in now | self._revisions if now.get(key) != self._revisions.get(key))
        self._etcd.write((key, None) for key in keys if self._is_plain(key))
        for key in keys:
            if not self._is_plain(key):
                revision = self._etcd.write([(key, self._values.get(key))])
                self._revisions |= {key: revision} if key in self._values else {}
        return keys

    def _is_plain(self, key):
        return key not in self._values and not key.startswith(_WATCHED_BY_THE_SERVER)

    def _entries(self, **options):
        entries = {entry.key.decode(): entry for entry in self._etcd.entries(**options)}
        return {key: entry for key, entry in entries.items() if not key.startswith(_LEFT_ALONE)}
