"""Received studies and images, the job queue, and the workers."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Computed,
    Date,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    false,
)

from pipeline.bundle.manifest import LabelScale
from worker.store.columns import Document, Instant, Now
from worker.store.patients import PatientDetails
from worker.store.tables.parts import key, metadata, part_of, partial_index, stamp, texts

# A held or unfinished study shows as such, and as unsigned, whatever its last revision said.
_SHOWN = {
    "status": "CASE WHEN held THEN 'held' WHEN due_at IS NOT NULL THEN 'pending' ELSE settled_status END",
    "review": "CASE WHEN settled_stage = 'signed' AND NOT held AND due_at IS NULL "
    "THEN 'signed' ELSE 'preliminary' END",
    "review_stage": "CASE WHEN settled_stage = 'signed' AND (held OR due_at IS NOT NULL) "
    "THEN 'reopened' ELSE settled_stage END",
}
# With these in its index, the worklist passes over a study that does not match without fetching it.
_FILTERED = "grade_bits", "study_date", "status", "review_stage"

bundles = Table(
    "bundles",
    metadata,
    Column("id", Text, primary_key=True),
    *texts("status"),
    Column("labels", Document(LabelScale), nullable=False),
    Column("manifest", JSON, nullable=False),
    stamp("first_seen_at"),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("bundle_id", Text, ForeignKey("bundles.id"), nullable=False),
    *texts("backend"),
    Column("processes", Integer, nullable=False),
    stamp("started_at"),
    stamp("seen_at"),
)

studies = Table(
    "studies",
    metadata,
    key(),
    Column("study_uid", Text, nullable=False, unique=True),
    Column("patient_id", Text, nullable=False, index=True),
    *texts("patient_issuer", "patient_name"),
    Column("age_years", Integer),
    Column("accession", Text, nullable=False, index=True),
    Column("study_date", Date, index=True),
    *texts("description"),
    Column("synthetic", Boolean, nullable=False),
    Column("priority", Integer, nullable=False),
    # False for a study that only `thyrad grade` has seen, whose results go nowhere else.
    Column("deliverable", Boolean, nullable=False),
    # The primary grading system, where it is not the site's.
    Column("system", Text),
    # Pinned by the first findings.
    Column("bundle_id", Text, ForeignKey("bundles.id")),
    Column("held", Boolean, nullable=False, default=False),
    # The study has jobs. Kept here so that finding the studies to aggregate never scans the backlog.
    Column("analysing", Boolean, nullable=False, default=False),
    # When the study closes and is aggregated. Null while its newest revision is up to date.
    Column("due_at", Instant, default=Now()),
    # The newest revision's number, or 0.
    Column("revision", Integer, nullable=False, default=0),
    stamp("received_at"),
    Column("scanner", Text, nullable=False, server_default=""),
    # The newest revision as readers have left it, which `summarise` keeps up to date.
    Column("settled_status", Text),
    Column("settled_stage", Text, nullable=False, server_default="unread"),
    Column("suspicion", Integer, nullable=False, server_default="1"),
    Column("grade_bits", BigInteger, nullable=False, server_default="0"),
    Column("birth_date", Date),
    Column("sex", Text, nullable=False, server_default=""),
    # The UID in its files, once another person's study has taken that UID and this one has a derived one.
    Column("source_uid", Text),
    Column("alert", Text),
    # Its patient's details before each merge or update, oldest first. Null if there was none.
    Column("former_identities", Document(tuple[PatientDetails, ...])),
    # thyrad fetched it from the PACS, only to compare a later study with. It is analysed, but never signed,
    # delivered or put on the worklist, so its advice starts no follow-up. False once a router sends it too.
    Column("is_prior", Boolean, nullable=False, server_default=false()),
    Column("indication", Text, nullable=False, server_default=""),
    Column("referrer", Text, nullable=False, server_default=""),
    partial_index("studies_split", ["source_uid"], "source_uid IS NOT NULL"),
    partial_index("studies_alerted", ["alert"], "alert IS NOT NULL"),
    *(Column(name, Text, Computed(expression)) for name, expression in _SHOWN.items()),
    Index("studies_by_suspicion", "suspicion", "id", *_FILTERED),
    Index("studies_by_arrival", "id", *_FILTERED),
    partial_index("studies_preliminary", ["study_date"], "review = 'preliminary'"),
    partial_index("studies_by_stage", ["review_stage"], "review_stage <> 'signed'"),
    partial_index("studies_to_sign", ["suspicion", "id"], "review_stage <> 'signed' AND NOT is_prior"),
    partial_index("studies_by_status", ["status"], "status <> 'graded'"),
    partial_index("studies_due", ["priority", "due_at"], "due_at IS NOT NULL AND NOT analysing"),
    partial_index("studies_unfinished", ["bundle_id"], "due_at IS NOT NULL AND bundle_id IS NOT NULL"),
)

# One row for each distinct file, with the identity that it came under.
images = Table(
    "images",
    metadata,
    key(),
    part_of("study_id", "studies"),
    Column("sop_uid", Text, nullable=False, index=True),
    *texts("series_uid", "sop_class_uid", "digest", "file", "state"),
    Column("objection", Text),
    *texts("patient_id", "patient_issuer", "patient_name"),
    Column("age_years", Integer),
    *texts("accession"),
    Column("study_date", Date),
    *texts("description"),
    Column("synthetic", Boolean, nullable=False),
    stamp("received_at"),
    Column("scanner", Text, nullable=False, server_default=""),
    Column("frames", Integer, nullable=False, server_default="1"),
    Column("birth_date", Date),
    Column("sex", Text, nullable=False, server_default=""),
    # Its file is a stub: the image was refused, or broke off, and has not come again.
    Column("refused", Boolean, nullable=False, server_default=false()),
    # Of a held resend: whether its pixels are those of the study's copy. Null if they were not compared.
    Column("same_pixels", Boolean),
    Column("indication", Text, nullable=False, server_default=""),
    Column("referrer", Text, nullable=False, server_default=""),
    UniqueConstraint("study_id", "digest"),
    partial_index("images_accepted_once", ["study_id", "sop_uid"], "state = 'accepted'", unique=True),
)

# The objects that rejection notes have listed, whether or not they have arrived.
rejections = Table(
    "rejections",
    metadata,
    Column("sop_uid", Text, primary_key=True),
    Column("study_uid", Text, primary_key=True),
    # The note's own study.
    part_of("study_id", "studies"),
    Index(None, "study_id"),
)

# The queue: one row for each image that waits for findings, and none for finished work.
jobs = Table(
    "jobs",
    metadata,
    part_of("image_id", "images", primary_key=True),
    part_of("study_id", "studies"),
    Column("priority", Integer, nullable=False),
    stamp("queued_at"),
    Column("crashes", Integer, nullable=False, default=0),
    Column("lease_token", Text),
    Column("lease_expires_at", Instant),
    Column("worker_id", Text),
    Column("process_id", Integer),
    Index(None, "study_id"),
    partial_index("jobs_waiting", ["priority", "image_id"], "lease_token IS NULL"),
    partial_index("jobs_leased", ["lease_token"], "lease_token IS NOT NULL"),
)

# What keeps a study open after its quiet period: one row for each study that a sender is still sending.
transfers = Table(
    "transfers",
    metadata,
    # Not a key of `studies`, since a study's first file holds it too.
    Column("study_uid", Text, primary_key=True),
    Column("token", Text, primary_key=True),
    # A file of the study is being received. Otherwise its connection is merely still open.
    Column("receiving", Boolean, nullable=False),
    Column("expires_at", Instant, nullable=False),
)

search_terms = Table(
    "search_terms",
    metadata,
    part_of("study_id", "studies", primary_key=True),
    # In the order of their bytes, so that all terms with one start lie together.
    Column("term", Text().with_variant(Text(collation="C"), "postgresql"), primary_key=True),
    Index(None, "term", "study_id"),
)
