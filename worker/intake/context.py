"""The state of network intake: what a `thyrad serve` process shares, and what one transfer has."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from worker.common.errors import DatabaseError
from worker.common.periodic import repeating
from worker.intake.group_commit import GroupCommitter
from worker.intake.open_transfers import TICK_SECONDS, OpenTransfers, new_token
from worker.intake.routing import Routes, Sender
from worker.settings import Settings
from worker.store.database import Database
from worker.store.site_spool import spool_for_intake
from worker.store.spool import Spool
from worker.store.states import Priority


@dataclass(frozen=True)
class IntakeContext:
    """The resources that all transfers of one process share."""

    settings: Settings
    database: Database
    routes: Routes
    spool: Spool
    open_transfers: OpenTransfers
    committer: GroupCommitter


@contextmanager
def open_intake(settings: Settings, database: Database, routes: Routes) -> Iterator[IntakeContext]:
    """Open the spool, and run the threads of network intake until the block ends."""
    open_transfers = OpenTransfers(settings, database)
    with (
        spool_for_intake(settings, database) as spool,
        repeating("open_transfers", open_transfers.tick, TICK_SECONDS),
        GroupCommitter(settings, database, spool, open_transfers.files_in_flight) as committer,
    ):
        yield IntakeContext(settings, database, routes, spool, open_transfers, committer)
    with suppress(DatabaseError):  # Rows that are left behind expire.
        open_transfers.tick()


@dataclass(frozen=True)
class Transfer:
    """One DICOM association or HTTP request. The studies that it sends stay open until it ends."""

    context: IntakeContext
    sender: Sender
    priority: Priority | None = None
    """If set, it overrides the priority from the routing rules."""
    study_uid: str | None = None
    """If set, files of any other study are refused."""
    brings_priors: bool = False
    """It carries earlier studies that thyrad has asked the PACS for."""
    token: str = field(default_factory=new_token)

    def end(self) -> None:
        """Let the studies of this transfer close."""
        self.context.open_transfers.close(self.token)
