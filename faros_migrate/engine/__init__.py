"""Runner, journal and lock. Knows nothing of Faros, nor which operation it runs."""

LOCK_NAMESPACE, LOCK_NAME = "kube-system", "faros-migrate-lock"
BACKUP_LABEL = "faros-migrate/backup"
