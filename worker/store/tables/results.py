"""What the model found, and the revisions that were aggregated from it."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
)

from pipeline.core.findings import ImageFindings
from pipeline.study.result import Nodule, RecordedStructure
from worker.store.columns import Document
from worker.store.tables.parts import key, measured_columns, metadata, part_of, partial_index, stamp, texts

findings = Table(
    "findings",
    metadata,
    part_of("image_id", "images", primary_key=True),
    Column("bundle_id", Text, ForeignKey("bundles.id"), primary_key=True),
    *texts("outcome"),
    Column("reason", Text),
    Column("detail", Text),
    Column("document", Document(ImageFindings), nullable=False),
    *texts("worker_id", "backend"),
    stamp("created_at"),
    partial_index("findings_failed", ["reason"], "outcome = 'failed'"),
)

revisions = Table(
    "revisions",
    metadata,
    key(),
    part_of("study_id", "studies"),
    Column("number", Integer, nullable=False),
    Column("bundle_id", Text, ForeignKey("bundles.id"), nullable=False),
    # A hash of all that the aggregation was given. While it stays the same, there is no new revision.
    *texts("fingerprint", "status"),
    Column("complete", Boolean, nullable=False),
    # The notes are sentences, one a line.
    *texts("summary", "notes"),
    Column("images", Integer, nullable=False),
    Column("images_analysed", Integer, nullable=False),
    Column("nodules", Integer, nullable=False),
    stamp("created_at"),
    UniqueConstraint("study_id", "number"),
    # Without it, PostgreSQL reads every revision to find those of a few thousand studies.
    Index("revisions_shown", "study_id", "number", "id", "bundle_id"),
)

revision_images = Table(
    "revision_images",
    metadata,
    part_of("revision_id", "revisions", primary_key=True),
    part_of("image_id", "images", primary_key=True),
    Index(None, "image_id"),
)

nodules = Table(
    "nodules",
    metadata,
    key(),
    part_of("revision_id", "revisions"),
    # The nodule's id within its study, the same in every revision.
    Column("number", Integer, nullable=False),
    # From 1, most suspicious first.
    Column("rank", Integer, nullable=False),
    Column("size_mm", Double),
    Column("size_is_lower_bound", Boolean),
    # The likeliest value of each descriptor, or null where it was not assessed.
    *[Column(group, Text) for group in ("composition", "echogenicity", "shape", "margin", "foci")],
    # The key view is "" and 0 for a nodule with no views.
    *texts("not_assessed", "key_sop_uid"),
    Column("key_frame", Integer, nullable=False),
    Column("disagreement", Boolean, nullable=False),
    Column("risk", Double),
    Column("risk_meaning", Text),
    Column("risk_prevalence", Double),
    # What the page and the report call it. Null in a row from release 0.1.0, which used the number.
    Column("name", Text),
    *measured_columns(),
    Column("acr_points", Integer),
    Column("document", Document(Nodule), nullable=False),
    UniqueConstraint("revision_id", "number"),
)

# They share the numbers of `nodules`, and count as nodules only once a reader accepts them.
possible_findings = Table(
    "possible_findings",
    metadata,
    part_of("revision_id", "revisions", primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    *texts("name", "key_sop_uid"),
    Column("document", Document(Nodule), nullable=False),
)

structures = Table(
    "structures",
    metadata,
    part_of("revision_id", "revisions", primary_key=True),
    Column("place", Integer, primary_key=True, autoincrement=False),
    *texts("structure"),
    Column("neck_level", Text),
    *measured_columns(),
    # Once a reader corrects any, the recorded rows are `replaced` and the whole list follows as `reviewed`.
    Column("review_state", Text),
    Column("assessment", Text),
    Column("document", Document(RecordedStructure), nullable=False),
)

# Append-only. A review attaches to the revision that the reader saw; the action `sign` signs it.
reviews = Table(
    "reviews",
    metadata,
    key(),
    part_of("revision_id", "revisions"),
    Column("nodule_number", Integer),
    *texts("action", "reviewer"),
    Column("content", JSON, nullable=False),
    stamp("created_at"),
    Index(None, "revision_id", "action"),
)

grades = Table(
    "grades",
    metadata,
    key(),
    part_of("nodule_id", "nodules"),
    Column("is_primary", Boolean, nullable=False),
    *texts("system", "edition", "source", "category", "range_low", "range_high"),
    Column("probabilities", JSON, nullable=False),
    Column("advice", Text),
    *texts("advice_reason"),
    Column("biopsy_probability", Double),
    Column("advice_turns_on", Text),
    Index(None, "nodule_id"),
)
