"""Seeded lives of objects among several owners, with every forecast held against what then happened."""
