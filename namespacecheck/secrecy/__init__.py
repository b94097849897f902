"""Is this text secret? `rule` gives the one answer, from these signs:

    names      the words of a name
    literals   a credential's word beside a literal, in any syntax
    shapes     what a value looks like
    known      the data of the Secrets that were read

`redaction` and `quotations` mask sentences, where the same words also stand beside harmless ones.

Each takes time in proportion to the text: a pattern starts only where a word does, and its repeats are
possessive or bounded. A repeated group is atomic, since Python 3.11.2 matches a possessive one wrongly.
"""
