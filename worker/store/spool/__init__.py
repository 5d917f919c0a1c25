"""The files that have been received, named by their SHA-256, in a folder or an S3 bucket."""

from typing import TYPE_CHECKING

from worker.store.spool.folder import FolderSpool
from worker.store.spool.incoming import Incoming
from worker.store.spool.spool import ABANDONED_SECONDS, MEGABYTE, MissingSpoolError, Registry, Spool

if TYPE_CHECKING:
    from worker.settings import Settings

__all__ = ["ABANDONED_SECONDS", "MEGABYTE", "Incoming", "MissingSpoolError", "Spool", "open_spool"]


def open_spool(settings: "Settings", registry: Registry | None = None) -> Spool:
    """Open whichever spool the settings name, touching neither disk nor network.

    A process that has the database calls `open_site_spool` instead.
    """
    if (bucket := settings.bucket) is None:
        return FolderSpool(settings.spool, registry)
    from worker.store.spool.bucket import BucketSpool  # noqa: PLC0415 - boto3 is slow to import

    return BucketSpool(settings.spool, bucket, registry)
