"""What every transfer of one `serve` shares."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from worker.common.errors import DatabaseError
from worker.common.periodic import repeating
from worker.intake.group_commit import GroupCommitter
from worker.intake.open_transfers import TICK_SECONDS, Holds, new_token
from worker.intake.routing import Routes, Sender
from worker.settings.settings import Settings
from worker.store.database import Database
from worker.store.site_spool import spool_for_intake
from worker.store.spool import Spool
from worker.store.states import Priority


@dataclass(frozen=True)
class IntakeContext:
    settings: Settings
    database: Database
    routes: Routes
    spool: Spool
    holds: Holds
    committer: GroupCommitter


@contextmanager
def open_reception(settings: Settings, database: Database, routes: Routes) -> Iterator[IntakeContext]:
    holds = Holds(settings, database)
    with (
        spool_for_intake(settings, database) as spool,
        repeating("holds", holds.tick, TICK_SECONDS),
        GroupCommitter(settings, database, spool, holds.files_in_flight) as committer,
    ):
        yield IntakeContext(settings, database, routes, spool, holds, committer)
    with suppress(DatabaseError):  # They run out by themselves.
        holds.tick()


@dataclass(frozen=True)
class Transfer:
    """One association or request. The studies that it brings stay open until it ends."""

    context: IntakeContext
    sender: Sender
    priority: Priority | None = None
    """Overrides the rules'."""
    study_uid: str | None = None
    """The only study that it may bring."""
    token: str = field(default_factory=new_token)

    def end(self) -> None:
        self.context.holds.let_go(self.token)
