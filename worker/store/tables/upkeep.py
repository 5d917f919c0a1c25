"""Records of operating the site: retention, reprocessing, dismissed failures, and its spool and keys."""

from sqlalchemy import Boolean, Column, Index, Integer, Table, Text

from worker.store.columns import Id, Instant
from worker.store.tables.intake import images
from worker.store.tables.outbox import delivery_objects
from worker.store.tables.parts import metadata, part_of, partial_index, stamp, texts

# No file is removed without checking which other rows refer to it.
Index(None, images.c.digest)
Index(None, delivery_objects.c.digest)

# A spooled file that is gone, or is about to go. The row commits first, so a crash forgets no file.
removals = Table(
    "removals",
    metadata,
    Column("digest", Text, primary_key=True),
    *texts("cause"),
    Column("done", Boolean, nullable=False, default=False),
    stamp("ordered_at"),
    partial_index("removals_pending", ["ordered_at"], "NOT done"),
)

# A study that retention has pruned.
thinnings = Table(
    "thinnings",
    metadata,
    part_of("study_id", "studies", primary_key=True),
    # Its newest revision at the time. Null once a removed file has been sent again.
    Column("revision", Integer),
    stamp("changed_at"),
)

# A study whose later revisions go to the PACS only once signed, until it gains an image.
reprocessings = Table(
    "reprocessings",
    metadata,
    part_of("study_id", "studies", primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("last_image_id", Id, nullable=False),
)

dismissals = Table(
    "dismissals",
    metadata,
    part_of("study_id", "studies", primary_key=True),
    # `images` or `deliveries`.
    Column("kind", Text, primary_key=True),
    # The time of the newest failure that the operator saw. A later one is listed again.
    Column("up_to", Instant, nullable=False),
)

# At most one row. The spool carries the same id.
site_spool = Table(
    "site_spool",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    *texts("spool_id"),
)

# At most one row. It lives with the patients that it hides, so a backup keeps their pseudonyms too.
export_key = Table(
    "export_key",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    *texts("secret"),
    stamp("created_at"),
)
