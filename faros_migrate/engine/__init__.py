"""Runner, journal, stores and locks. Knows nothing of Faros, nor which operation it runs."""

LOCK_NAMESPACE, LOCK_NAME = "kube-system", "faros-migrate-lock"
BACKUP_LABEL = "faros-migrate/backup"
"""On all that a transfer keeps in the cluster: its record, and its backups."""
