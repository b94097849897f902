"""Who holds each object.

`survey` reads a cluster or dumps into an `Ownership`, and `ancestry` only what some objects depend on.
`inventory` makes the document of the `owners` command, and `names` reads an OBJECT as kubectl does.
"""
