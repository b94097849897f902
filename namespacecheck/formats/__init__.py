"""Reads and writes JSON and YAML."""
