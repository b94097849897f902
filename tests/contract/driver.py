"""What the contract needs of a tool. A subclass that names a `tool` goes through every case that fits it."""

from abc import ABC, abstractmethod

from tests.situations.transfers import HOME

DRIVERS = []


class Driver(ABC):
    """One owner. A driver also has those of these methods that its tool has, and each brings its cases:

    remove()         uninstalls or deletes the owner, and waits for the tool to finish.
    spec()           what a transfer edits to suspend it. is_suspended() says whether it has.
    corrupt()        makes its record undecodable.
    stall()          leaves a record that is behind what the owner was last asked to do.
    fail_upgrade()   leaves a record of an apply that failed.
    break_source()   has the owner find its source unreadable.
    """

    fixture = "modern_cluster"
    keep = {}
    """The annotations with which it leaves an object behind."""
    forecast = "deleted"
    """The list in which `--if-removed` has its other objects."""
    holds_copies = False
    """Whether it also holds an object that has only a copy of its labels and annotations."""
    records = None
    """The resource that has its records."""
    blocker = None
    """The id with which a transfer away from it is refused."""
    takes_objects = False
    """Whether `preview --as` and `transfer --to` take it."""

    def __init_subclass__(cls):
        if "tool" in vars(cls):
            DRIVERS.append(cls)

    def __init__(self, request, name="core"):
        self.name, self.folder = name, request.getfixturevalue("tmp_path")
        self.sandbox = request.getfixturevalue(self.fixture)
        self.plane, self.api, self.repo = self.sandbox.plane, self.sandbox.api, self.sandbox.repo

    @property
    def owner(self):
        return f"{self.tool}:{HOME}/{self.name}"

    @abstractmethod
    def apply(self, *manifests):
        """Installs or upgrades, with pruning. An owner that is suspended only gets to see the manifests."""

    def leaving_flags(self, *remaining):
        """What a transfer away from it needs in order to finish."""
        return []
