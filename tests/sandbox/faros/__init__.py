"""A stand-in for Faros 0.6.1 and 0.7.0 that behaves as they do, faults included.

Its leader election has the real rules and timing. Unlike the real Faros, it works much faster unless a test
sets `adoption_rate` or `reconcile_rate`, writes no Events, and fetches from any URL without a valid key.
"""
