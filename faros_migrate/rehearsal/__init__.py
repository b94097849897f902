"""Runs a command on a local copy of a cluster, and reports what became of its objects."""
