"""The tables. A change here needs a migration, and a test holds the two together."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Date,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)

from pipeline.bundle.manifest import LabelScale
from pipeline.findings import ImageFindings
from pipeline.study.result import Nodule
from worker.store.columns import Document, Id, Instant, Now

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "ix": "%(table_name)s_%(column_0_N_name)s_index",
    }
)


def _key() -> Column[int]:
    return Column("id", Id, primary_key=True)


def _part_of(name: str, parent: str, *, primary_key: bool = False) -> Column[int]:
    """Deleting a study deletes all that was made from it."""
    key = ForeignKey(f"{parent}.id", ondelete="CASCADE")
    return Column(name, Id, key, nullable=False, primary_key=primary_key, autoincrement=False)


def _text(*names: str) -> list[Column[str]]:
    return [Column(name, Text, nullable=False) for name in names]


def _stamp(name: str) -> Column[object]:
    return Column(name, Instant, nullable=False, default=Now())


def _partial_index(name: str, columns: list[str], where: str, *, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, postgresql_where=text(where), sqlite_where=text(where))


bundles = Table(
    "bundles",
    metadata,
    Column("id", Text, primary_key=True),
    *_text("status"),
    Column("labels", Document(LabelScale), nullable=False),
    Column("manifest", JSON, nullable=False),
    _stamp("first_seen_at"),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("bundle_id", Text, ForeignKey("bundles.id"), nullable=False),
    *_text("backend"),
    Column("processes", Integer, nullable=False),
    _stamp("started_at"),
    _stamp("seen_at"),
)

studies = Table(
    "studies",
    metadata,
    _key(),
    Column("study_uid", Text, nullable=False, unique=True),
    Column("patient_id", Text, nullable=False, index=True),
    *_text("patient_issuer", "patient_name"),
    Column("age_years", Integer),
    Column("accession", Text, nullable=False, index=True),
    Column("study_date", Date, index=True),
    *_text("description"),
    Column("synthetic", Boolean, nullable=False),
    Column("priority", Integer, nullable=False),
    # False for a study that only `thyrad grade` has seen, whose results go nowhere else.
    Column("deliverable", Boolean, nullable=False),
    # The primary grading system, where it is not the site's.
    Column("system", Text),
    # Pinned by the first findings.
    Column("bundle_id", Text, ForeignKey("bundles.id")),
    Column("held", Boolean, nullable=False, default=False),
    # The study has jobs. Kept here so that finding the studies to fold never walks the backlog.
    Column("analysing", Boolean, nullable=False, default=False),
    # When the study closes and wants folding. Null while its newest revision is up to date.
    Column("due_at", Instant, default=Now()),
    # The newest revision's number, or 0.
    Column("revision", Integer, nullable=False, default=0),
    _stamp("received_at"),
    _partial_index("studies_due", ["priority", "due_at"], "due_at IS NOT NULL AND NOT analysing"),
    _partial_index("studies_unfinished", ["bundle_id"], "due_at IS NOT NULL AND bundle_id IS NOT NULL"),
)

# One row for each distinct file, with the identity that it came under.
images = Table(
    "images",
    metadata,
    _key(),
    _part_of("study_id", "studies"),
    Column("sop_uid", Text, nullable=False, index=True),
    *_text("series_uid", "sop_class_uid", "digest", "file", "state"),
    Column("objection", Text),
    *_text("patient_id", "patient_issuer", "patient_name"),
    Column("age_years", Integer),
    *_text("accession"),
    Column("study_date", Date),
    *_text("description"),
    Column("synthetic", Boolean, nullable=False),
    _stamp("received_at"),
    UniqueConstraint("study_id", "digest"),
    _partial_index("images_accepted_once", ["study_id", "sop_uid"], "state = 'accepted'", unique=True),
)

# The queue: one row for each image that waits for findings, and none for finished work.
jobs = Table(
    "jobs",
    metadata,
    _part_of("image_id", "images", primary_key=True),
    _part_of("study_id", "studies"),
    Column("priority", Integer, nullable=False),
    _stamp("queued_at"),
    Column("crashes", Integer, nullable=False, default=0),
    Column("lease_token", Text),
    Column("lease_expires_at", Instant),
    Column("worker_id", Text),
    Column("process_id", Integer),
    Index(None, "study_id"),
    _partial_index("jobs_waiting", ["priority", "image_id"], "lease_token IS NULL"),
    _partial_index("jobs_leased", ["lease_token"], "lease_token IS NOT NULL"),
)

# What keeps a study open after its quiet period: one row for each study that a sender is still at.
transfers = Table(
    "transfers",
    metadata,
    # Not a key of `studies`, since a study's first file holds it too.
    Column("study_uid", Text, primary_key=True),
    Column("token", Text, primary_key=True),
    # A file of the study is on the wire. Otherwise its connection is merely still open.
    Column("receiving", Boolean, nullable=False),
    Column("expires_at", Instant, nullable=False),
)

findings = Table(
    "findings",
    metadata,
    _part_of("image_id", "images", primary_key=True),
    Column("bundle_id", Text, ForeignKey("bundles.id"), primary_key=True),
    *_text("outcome"),
    Column("reason", Text),
    Column("detail", Text),
    Column("document", Document(ImageFindings), nullable=False),
    *_text("worker_id", "backend"),
    _stamp("created_at"),
    _partial_index("findings_failed", ["reason"], "outcome = 'failed'"),
)

revisions = Table(
    "revisions",
    metadata,
    _key(),
    _part_of("study_id", "studies"),
    Column("number", Integer, nullable=False),
    Column("bundle_id", Text, ForeignKey("bundles.id"), nullable=False),
    # A hash of all that the fold was given. While it stays the same, there is no new revision.
    *_text("fingerprint", "status"),
    Column("complete", Boolean, nullable=False),
    # The notes are sentences, one a line.
    *_text("summary", "notes"),
    Column("images", Integer, nullable=False),
    Column("images_analysed", Integer, nullable=False),
    Column("nodules", Integer, nullable=False),
    _stamp("created_at"),
    UniqueConstraint("study_id", "number"),
)

revision_images = Table(
    "revision_images",
    metadata,
    _part_of("revision_id", "revisions", primary_key=True),
    _part_of("image_id", "images", primary_key=True),
    Index(None, "image_id"),
)

nodules = Table(
    "nodules",
    metadata,
    _key(),
    _part_of("revision_id", "revisions"),
    # The nodule's id within its study, the same in every revision.
    Column("number", Integer, nullable=False),
    # From 1, most suspicious first.
    Column("rank", Integer, nullable=False),
    Column("size_mm", Double),
    Column("size_is_lower_bound", Boolean),
    # The likeliest value of each descriptor, or null where it was not assessed.
    *[Column(group, Text) for group in ("composition", "echogenicity", "shape", "margin", "foci")],
    *_text("not_assessed", "key_sop_uid"),
    Column("key_frame", Integer, nullable=False),
    Column("disagreement", Boolean, nullable=False),
    Column("document", Document(Nodule), nullable=False),
    UniqueConstraint("revision_id", "number"),
)

# Append-only. A review attaches to the revision that the reader saw; the action `sign` signs it.
reviews = Table(
    "reviews",
    metadata,
    _key(),
    _part_of("revision_id", "revisions"),
    Column("nodule_number", Integer),
    *_text("action", "reviewer"),
    Column("content", JSON, nullable=False),
    _stamp("created_at"),
    Index(None, "revision_id", "action"),
)

grades = Table(
    "grades",
    metadata,
    _key(),
    _part_of("nodule_id", "nodules"),
    # Set on a reader's grade, which stands beside the model's and never replaces it.
    Column("review_id", Id, ForeignKey("reviews.id", ondelete="CASCADE")),
    Column("is_primary", Boolean, nullable=False),
    *_text("system", "edition", "source", "category", "range_low", "range_high"),
    Column("probabilities", JSON, nullable=False),
    Column("advice", Text),
    *_text("advice_reason"),
    Index(None, "nodule_id"),
    _partial_index("grades_by_review", ["review_id"], "review_id IS NOT NULL"),
)

# At most one row, written by `thyrad serve`, so that a worker needs no setting to know what to release.
destination = Table(
    "destination",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    *_text("address"),
    # Null leaves it to each bundle's status.
    Column("mode", Text),
)

# The outbox: one row for each report that is due at the PACS, with the UID that every attempt reuses.
deliveries = Table(
    "deliveries",
    metadata,
    _key(),
    _part_of("study_id", "studies"),
    _part_of("revision_id", "revisions"),
    # The signature that makes it final.
    Column("review_id", Id, ForeignKey("reviews.id", ondelete="CASCADE"), index=True),
    Column("report_uid", Text, nullable=False, unique=True),
    Column("priority", Integer, nullable=False),
    *_text("state"),
    Column("failures", Integer, nullable=False, default=0),
    Column("last_error", Text),
    # While it is leased, also the end of its lease.
    _stamp("next_attempt_at"),
    Column("lease_token", Text),
    _stamp("created_at"),
    Index(None, "study_id"),
    Index(None, "revision_id"),
    _partial_index("deliveries_preliminary_once", ["revision_id"], "review_id IS NULL", unique=True),
    _partial_index("deliveries_signed_once", ["revision_id"], "review_id IS NOT NULL", unique=True),
    _partial_index("deliveries_waiting", ["priority", "id"], "state = 'waiting'"),
)

# A delivery's report and key images. Each is made once and spooled, so that every attempt sends the same.
delivery_objects = Table(
    "delivery_objects",
    metadata,
    _part_of("delivery_id", "deliveries", primary_key=True),
    # The nodule of a key image, or 0 for the report.
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("sop_uid", Text, nullable=False, unique=True),
    *_text("digest"),
    Column("delivered_to", Text),
    Column("delivered_at", Instant),
)

audit_events = Table(
    "audit_events",
    metadata,
    _key(),
    Column("study_id", Id, ForeignKey("studies.id", ondelete="SET NULL"), index=True),
    *_text("actor", "action"),
    Column("content", JSON, nullable=False),
    _stamp("created_at"),
)
