"""All that the shared commands need to know of an operation. Nothing has a default."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from faros_migrate.runs.notices import Notices
from faros_migrate.runs.pages.plan import Outline
from faros_migrate.runs.plan import Plan, RollbackPlan
from faros_migrate.runs.verification import Examined, Verification
from namespacecheck.kube.client import Client
from namespacecheck.objects import Json
from namespacecheck.pages.page import Figure, Page

if TYPE_CHECKING:
    from faros_migrate.runs.context import Context, View
    from faros_migrate.runs.history import History
    from faros_migrate.runs.session import Session
    from faros_migrate.runs.verifying import Inquiry


class Particulars(NamedTuple):
    """What `status` and `verify` say of a run beyond its steps. Empty where it does not apply."""

    path: str | None = None
    outage: bool = False
    """Whether the controller that the run scaled down is still down."""
    downtime_seconds: float | None = None
    suspended: tuple[Json, ...] = ()
    """What the run has suspended and not yet resumed, for the `status` JSON."""
    backup_removal: tuple[str, ...] = ()
    """The arguments with which kubectl deletes the backups that the run keeps in the cluster."""
    to_commit: str | None = None
    """The folder of the files that a finished run needs in git."""
    adopted_at: str | None = None
    caught_up_seconds: float | None = None


class Procedure(ABC):
    """Anything that runs: an operation, or the rollback of one."""

    rehearse_flags: Sequence[str] | None = None
    """Those with which `rehearse` can run it. None where it waits for a controller that a copy lacks."""

    def worth_rehearsing(self, history: "History") -> Sequence[str]:
        """The command that a finished run is meant to have made harmless, if there is one."""
        return ()

    @property
    @abstractmethod
    def noun(self) -> str:
        """What sentences call it."""

    @property
    @abstractmethod
    def plan_type(self) -> type[Plan]: ...

    @abstractmethod
    def particulars(self, history: "History") -> Particulars:
        """By the journal alone."""

    @abstractmethod
    def carried_over(self, previous: "History") -> Json:
        """What a new run notes in its journal of the run before it."""

    @abstractmethod
    def brought_up_to_date(self, client: Client, history: "History") -> Plan:
        """The plan of an open run, with what others have changed since and a resume must not undo."""

    @abstractmethod
    def what_is_stopped(self, context: "Context", *, abandoned: bool) -> list[str]:
        """Sentences on what the run leaves down or suspended as it stops early. It may look."""

    @abstractmethod
    def resume_words(self, history: "History") -> list[str]:
        """The command that goes on with an open run."""

    @abstractmethod
    def next_words(self, history: "History") -> list[str]:
        """The command that follows a run that is finished or abandoned."""

    @abstractmethod
    def examine(self, inquiry: "Inquiry") -> Examined:
        """Holds the cluster against the checks of `verify`."""

    @abstractmethod
    def remedy_words(self, result: Verification, history: "History | None") -> list[str]:
        """The command, if any, that helps with the checks that failed."""

    @abstractmethod
    def outline(self, plan: Json) -> Outline:
        """Its own parts of the page of a plan."""

    @abstractmethod
    def status_figures(self, status: Json) -> list[Figure]: ...

    @abstractmethod
    def verification_page(self, result: Json) -> Page: ...

    @property
    @abstractmethod
    def dry_run_shows_plan(self) -> bool:
        """True where no other command shows the plan without applying it."""


class Rollback(Procedure):
    @abstractmethod
    def plan(self, session: "Session", done: "History") -> RollbackPlan:
        """Undoes a run however far it came, from what is in the cluster now."""

    @property
    @abstractmethod
    def inherits(self) -> frozenset[str]:
        """The ids that hold for the rollback if its run accepted them."""

    @abstractmethod
    def refuse_if_doomed(self, view: "View", advance: Callable[[int, int], None]) -> None:
        """Runs before the rollback is journalled, so that a refusal leaves its run the latest."""


class Operation(Procedure):
    @property
    @abstractmethod
    def notices(self) -> Notices[Any, Any]: ...

    @property
    @abstractmethod
    def rollback(self) -> Rollback: ...

    @abstractmethod
    def replan(self, context: "Context") -> tuple[Plan, object]:
        """The plan that the same request gives now, and what was read to make it."""

    @property
    @abstractmethod
    def why_stale(self) -> str:
        """What has changed when a plan has another id although its pins hold."""


Operations = Callable[[str], Operation | None]
"""Finds an operation by the name in its plans."""
