"""What can be wrong with one file. Each text completes "Cannot read FILE: ..."."""


class BadDump(Exception):
    """The file was meant to be a dump, so a verdict without it could be wrong."""


class NotADump(BadDump):
    """The file is something else, such as a README. In a folder it is skipped."""


class KindUnknown(BadDump):
    """Its objects do not say what they are, as Go's typed clients save them."""


class Unopened(BadDump):
    """Nothing is known of what it holds, and dumping it again is not the remedy."""

    def __init__(self, reason: str, advice: str = "") -> None:
        super().__init__(reason)
        self.advice = advice
