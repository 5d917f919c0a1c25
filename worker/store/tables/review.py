"""What follows from `reviews`, kept as plain rows so that a query never has to replay it."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Date,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
)

from pipeline.study.result import Nodule
from worker.store.columns import Document, Id, Instant
from worker.store.edits import BlindedNodule, Edits
from worker.store.report_entries import ReportEntries
from worker.store.tables.parts import key, measured_columns, metadata, part_of, stamp, texts

# A revision that a reader has touched, or onto which a review was carried.
reviewed_revisions = Table(
    "reviewed_revisions",
    metadata,
    part_of("revision_id", "revisions", primary_key=True),
    # The id of the last review that changed it, or 0.
    Column("version", Id, nullable=False),
    # Set while it is signed and unchanged since.
    Column("signature_id", Id, ForeignKey("reviews.id", ondelete="CASCADE"), index=True),
    # The study's newest signature, on this revision or an earlier one.
    Column("last_signature_id", Id, ForeignKey("reviews.id", ondelete="SET NULL"), index=True),
    *texts("status", "summary", "notes"),
    Column("nodules", Integer, nullable=False),
    # What readers entered about the study as a whole.
    Column("report_entries", Document(ReportEntries)),
)

# Every nodule of such a revision, after review. The model's own stay in `nodules`.
readings = Table(
    "readings",
    metadata,
    key(),
    part_of("revision_id", "revisions"),
    Column("number", Integer, nullable=False),
    # From 1, most suspicious first. Null if rejected, merged or only possible.
    Column("rank", Integer),
    *texts("decision"),
    Column("merged_into", Integer),
    Column("look", Text),
    # What the page and the report call it. Null in a row from release 0.1.0, which used the number.
    Column("name", Text),
    *measured_columns(),
    Column("acr_points", Integer),
    # The prior that a reader confirmed, and the growth since.
    Column("prior_study_uid", Text),
    Column("prior_nodule", Integer),
    Column("prior_study_date", Date),
    Column("prior_volume_ml", Double),
    Column("growth", Text),
    Column("volume_change", Double),
    Column("size_mm", Double),
    Column("size_is_lower_bound", Boolean),
    *[Column(group, Text) for group in ("composition", "echogenicity", "shape", "margin", "foci")],
    *texts("not_assessed", "key_sop_uid"),
    Column("key_frame", Integer, nullable=False),
    Column("disagreement", Boolean, nullable=False),
    Column("risk", Double),
    Column("risk_meaning", Text),
    Column("risk_prevalence", Double),
    Column("reviewer", Text),
    Column("reviewed_at", Instant),
    Column("edits", Document(Edits), nullable=False),
    Column("document", Document(Nodule), nullable=False),
    UniqueConstraint("revision_id", "number"),
)

# One grade in each system for a nodule that is listed and described.
reading_grades = Table(
    "reading_grades",
    metadata,
    part_of("reading_id", "readings", primary_key=True),
    Column("system", Text, primary_key=True),
    Column("is_primary", Boolean, nullable=False),
    *texts("edition", "source", "category", "range_low", "range_high"),
    Column("probabilities", JSON, nullable=False),
    Column("advice", Text),
    *texts("advice_reason"),
    Column("biopsy_probability", Double),
    Column("advice_turns_on", Text),
)

# The actions since the study's last signature, with what it takes to undo and redo each.
undo_steps = Table(
    "undo_steps",
    metadata,
    part_of("review_id", "reviews", primary_key=True),
    part_of("study_id", "studies"),
    # The study's review stage before the action.
    *texts("stage"),
    Column("undone", Boolean, nullable=False),
    # The numbers of the nodules that it changed.
    Column("touched", JSON, nullable=False),
    # Every nodule that anyone had acted on, as it was before; and those that it changed, as they became.
    Column("before", JSON, nullable=False),
    Column("after", JSON, nullable=False),
    Index(None, "study_id"),
)

# The ids that pages gave their actions. A page that got no answer sends the action again.
review_requests = Table(
    "review_requests",
    metadata,
    part_of("study_id", "studies", primary_key=True),
    Column("request_id", Text, primary_key=True),
)

# Belongs to the study, not to a revision: a nodule keeps its number.
pathology = Table(
    "pathology",
    metadata,
    part_of("study_id", "studies", primary_key=True),
    # Below zero once all of the nodule's images have been set aside.
    Column("nodule_number", Integer, primary_key=True, autoincrement=False),
    Column("kind", Text, primary_key=True),
    *texts("result"),
    Column("bethesda", Integer),
    *texts("diagnosis"),
    Column("sampled_on", Date),
    part_of("review_id", "reviews"),
    Index(None, "review_id"),
)

# When each reader was first given the model's answer. The database refuses to change a row.
showings = Table(
    "showings",
    metadata,
    part_of("study_id", "studies", primary_key=True),
    Column("reader", Text, primary_key=True),
    stamp("shown_at"),
)

# The database refuses to change a row.
blinded_reads = Table(
    "blinded_reads",
    metadata,
    part_of("id", "reviews", primary_key=True),
    part_of("study_id", "studies"),
    part_of("revision_id", "revisions"),
    *texts("reader"),
    stamp("created_at"),
    Column("document", Document(tuple[BlindedNodule, ...]), nullable=False),
    UniqueConstraint("study_id", "reader"),
    Index(None, "revision_id"),
)

blinded_grades = Table(
    "blinded_grades",
    metadata,
    part_of("read_id", "blinded_reads", primary_key=True),
    # From 1, in the order in which the reader gave them.
    Column("place", Integer, primary_key=True, autoincrement=False),
    Column("system", Text, primary_key=True),
    # The model's nodule that it overlaps.
    Column("nodule_number", Integer),
    *texts("category"),
    Column("size_mm", Double),
)

# The studies that were drawn at random as they arrived.
blinded_sample = Table("blinded_sample", metadata, part_of("study_id", "studies", primary_key=True))
