"""The destinations, and the outbox of reports for the PACS and the RIS."""

from sqlalchemy import (
    Boolean,
    Column,
    Date,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    false,
)

from worker.store.columns import Document, Id, Instant
from worker.store.patients import ReportIdentity
from worker.store.tables.parts import key, metadata, part_of, partial_index, stamp, texts

# At most one row a channel, written by `thyrad serve`, so that a worker needs no setting to release reports.
destination = Table(
    "destination",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    *texts("address"),
    # Null leaves it to each bundle's status.
    Column("mode", Text),
    # When a `serve` with a destination last ran. Null once it has stopped.
    Column("seen_at", Instant),
    Column("channel", Text, nullable=False, server_default="pacs"),
)

# At most one row, by which `serve` notices that the database was restored from a backup.
restore_marks = Table(
    "restore_marks",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    # On PostgreSQL, names the cluster and this table. On SQLite, counts the signed reports that were sent.
    *texts("mark"),
    Column("restored_at", Instant),
    Column("restored_on", Date),
)

# The outbox: one row for each report or recall and each channel, with the UID that its attempts reuse.
deliveries = Table(
    "deliveries",
    metadata,
    key(),
    part_of("study_id", "studies"),
    part_of("revision_id", "revisions"),
    # The signature that makes it final.
    Column("review_id", Id, ForeignKey("reviews.id", ondelete="CASCADE"), index=True),
    Column("report_uid", Text, nullable=False, unique=True),
    Column("priority", Integer, nullable=False),
    *texts("state"),
    Column("failures", Integer, nullable=False, default=0),
    Column("last_error", Text),
    # While it is leased, also the end of its lease.
    stamp("next_attempt_at"),
    Column("lease_token", Text),
    stamp("created_at"),
    # The reason's code, if it is a rejection note and no report.
    Column("rejection", Text),
    # Set on a recalled report and on its rejection note: the patient that the report went under.
    Column("filed_as", Document(ReportIdentity)),
    # Withdrawn only because the destination was unset, and due again once there is one.
    Column("resumable", Boolean, nullable=False, server_default=false()),
    Column("channel", Text, nullable=False, server_default="pacs"),
    # The RIS's own words for why it refused the last attempt. They may name the patient: never log them.
    Column("refusal", Text),
    Index(None, "study_id"),
    Index(None, "revision_id"),
    partial_index(
        "deliveries_preliminary_once",
        ["revision_id", "channel"],
        "review_id IS NULL AND rejection IS NULL",
        unique=True,
    ),
    partial_index("deliveries_signed_once", ["review_id", "channel"], "review_id IS NOT NULL", unique=True),
    partial_index("deliveries_waiting", ["channel", "priority", "id"], "state = 'waiting'"),
    partial_index("deliveries_resumable", ["id"], "resumable"),
    partial_index("deliveries_failed", ["id"], "state = 'failed'"),
)

# A delivery's DICOM objects or HL7 message. Each is made once and spooled, so every attempt sends the same.
delivery_objects = Table(
    "delivery_objects",
    metadata,
    part_of("delivery_id", "deliveries", primary_key=True),
    # The nodule of a key image, 0 for the report, or -1 for a rejection note.
    Column("number", Integer, primary_key=True, autoincrement=False),
    # Of an HL7 message, its control id.
    Column("sop_uid", Text, nullable=False, unique=True),
    *texts("digest"),
    Column("delivered_to", Text),
    Column("delivered_at", Instant),
    # A hash of all that a key image shows. One that the PACS already has is not sent again.
    Column("content", Text),
    # The delivery whose rejection note lists it.
    Column("rejected_by", Id),
    # How often an HL7 message was sent and not refused. While this is above zero, the RIS may have it.
    Column("unanswered", Integer, nullable=False, server_default="0"),
)
