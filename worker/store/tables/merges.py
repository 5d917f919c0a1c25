"""Patient merges, and the ADT messages that have been applied."""

from sqlalchemy import Column, Index, Table, Text

from worker.store.tables.parts import metadata, stamp, texts

# One row for each patient id that was merged into another, so that late images follow.
patient_merges = Table(
    "patient_merges",
    metadata,
    Column("old_id", Text, primary_key=True),
    Column("old_issuer", Text, primary_key=True),
    # The patient that it was merged into, who may have been merged since.
    *texts("into_id", "into_issuer"),
    # The surviving patient, at the end of that chain.
    *texts("patient_id", "patient_issuer"),
    # Shared by the rows of one merge, where the patient has ids from several issuers.
    *texts("operation"),
    stamp("created_at"),
    Index(None, "patient_id"),
    Index(None, "operation"),
)

# The hashes of recent ADT messages, so that a resent one is applied only once.
adt_messages = Table(
    "adt_messages",
    metadata,
    Column("digest", Text, primary_key=True),
    stamp("received_at"),
    Index(None, "received_at"),
)
