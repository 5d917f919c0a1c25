"""What retention has removed, and what an operator has had analysed again."""

from sqlalchemy import Boolean, Column, Index, Integer, Table, Text

from worker.store.columns import Id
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
