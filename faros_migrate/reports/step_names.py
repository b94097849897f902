"""What a person reads for a step. Plans, journals and JSON have its tag, which cannot change."""

_PLAINER = {
    "freeze": "suspend",
    "cut-claims": "let-go",
    "stamp": "add-metadata",
    "thaw": "resume",
    "thaw-old-owners": "resume-old-owners",
    "unguard": "remove-keep",
    "reclaim-workloads": "take-back-workloads",
}


def plain_name(tag: str) -> str:
    return _PLAINER.get(tag, tag)
