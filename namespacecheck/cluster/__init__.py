"""Takes snapshots of a running cluster."""
