"""What signed reports recommend, and whether it has been done."""

from sqlalchemy import JSON, Boolean, Column, Date, Double, Index, Integer, Table, Text, false

from worker.store.columns import Id, Instant
from worker.store.tables.parts import metadata, part_of, partial_index, texts

_BY_DATE = ["due_on", "study_id", "nodule"]
_OPEN = "closed_by IS NULL"

# One row for each nodule of a study's last signed report that needs something, or has a prior.
follow_up_entries = Table(
    "follow_up_entries",
    metadata,
    part_of("study_id", "studies", primary_key=True),
    Column("nodule", Integer, primary_key=True, autoincrement=False),
    part_of("signature_id", "reviews"),
    *texts("kind", "reason", "name", "system", "category", "referrer"),
    Column("side", Text),
    Column("size_mm", Double),
    # The study UID and number of the nodule in each of its earlier scans.
    Column("priors", JSON, nullable=False),
    # False if any result closes it: release 0.1.0 advised a biopsy without regard to pathology.
    Column("knew_pathology", Boolean, nullable=False),
    # The study's date, or the signature's if it has none.
    Column("scanned_on", Date, nullable=False),
    Column("book_from", Date, nullable=False),
    Column("due_on", Date, nullable=False),
    # Set while a reader has it closed.
    Column("closed_reason", Text),
    Column("closed_reviewer", Text),
    Column("closed_at", Instant),
    # The rest follows from the patient's studies and pathology, and `update_follow_ups` keeps it up to date.
    Column("closed_by", Text),
    # The study's patient id, unless it is a placeholder, which any number of studies may share.
    Column("patient_key", Text),
    Column("later_study_id", Id),
    Column("nondiagnostic", Boolean, nullable=False, server_default=false()),
    Index(None, "signature_id"),
    Index(None, "patient_key"),
    Index(None, "later_study_id"),
    Index("follow_ups_by_date", *_BY_DATE),
    partial_index("follow_ups_open", _BY_DATE, _OPEN),
    partial_index("follow_ups_open_by_kind", ["kind", *_BY_DATE], _OPEN),
    partial_index("follow_ups_scanned", _BY_DATE, f"{_OPEN} AND later_study_id IS NOT NULL"),
    partial_index("follow_ups_closed_by_reader", _BY_DATE, "closed_by = 'reader'"),
)
