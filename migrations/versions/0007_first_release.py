"""The schema of release 0.1.0. `worker.store.views` creates the views after the last migration."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
INSTANT = sa.DateTime(timezone=True)
BYTEWISE_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
NAMING_CONVENTION = {
    "pk": "%(table_name)s_pkey",
    "fk": "%(table_name)s_%(column_0_name)s_fkey",
    "uq": "%(table_name)s_%(column_0_N_name)s_key",
    "ix": "%(table_name)s_%(column_0_N_name)s_index",
}
COMPUTED = {
    "status": "CASE WHEN held THEN 'held' WHEN due_at IS NOT NULL THEN 'pending' ELSE settled_status END",
    "review": "CASE WHEN settled_stage = 'signed' AND NOT held AND due_at IS NULL "
    "THEN 'signed' ELSE 'preliminary' END",
    "review_stage": "CASE WHEN settled_stage = 'signed' AND (held OR due_at IS NOT NULL) "
    "THEN 'reopened' ELSE settled_stage END",
}
# For each append-only table, the parent row. Only its deletion may delete the table's rows.
APPEND_ONLY = {
    "reviews": "revisions WHERE id = OLD.revision_id",
    "showings": "studies WHERE id = OLD.study_id",
    "blinded_reads": "revisions r JOIN studies s ON s.id = r.study_id WHERE r.id = OLD.revision_id",
}


def upgrade() -> None:
    metadata = sa.MetaData(naming_convention=NAMING_CONVENTION)
    _define_intake(metadata)
    _define_results(metadata)
    _define_review(metadata)
    _define_outbox(metadata)
    _define_operations(metadata)
    metadata.create_all(op.get_bind(), checkfirst=False)
    for table, parent in APPEND_ONLY.items():
        _make_append_only(table, parent)
    if _is_postgresql():
        # A search's plan depends on how common its words are. The default histogram is too coarse for that.
        op.execute("ALTER TABLE search_terms ALTER term SET STATISTICS 1000")


def _define_intake(metadata: sa.MetaData) -> None:
    sa.Table(
        "bundles",
        metadata,
        *_required(sa.Text, "id", "status"),
        *_required(sa.JSON, "labels", "manifest"),
        *_required(INSTANT, "first_seen_at"),
        sa.PrimaryKeyConstraint("id"),
    )
    sa.Table(
        "studies",
        metadata,
        sa.Column("id", ID, primary_key=True),
        *_required(sa.Text, "study_uid", "patient_id", "patient_issuer", "patient_name"),
        *_optional(sa.Integer, "age_years"),
        *_required(sa.Text, "accession"),
        *_optional(sa.Date, "study_date"),
        *_required(sa.Text, "description"),
        *_required(sa.Boolean, "synthetic"),
        *_required(sa.Integer, "priority"),
        *_required(sa.Boolean, "deliverable"),
        *_optional(sa.Text, "system"),
        sa.Column("bundle_id", sa.Text, sa.ForeignKey("bundles.id")),
        *_required(sa.Boolean, "held", "analysing"),
        *_optional(INSTANT, "due_at"),
        *_required(sa.Integer, "revision"),
        *_required(INSTANT, "received_at"),
        sa.Column("scanner", sa.Text, nullable=False, server_default=""),
        *_optional(sa.Text, "settled_status"),
        sa.Column("settled_stage", sa.Text, nullable=False, server_default="unread"),
        sa.Column("suspicion", sa.Integer, nullable=False, server_default="1"),
        sa.Column("grade_bits", sa.BigInteger, nullable=False, server_default="0"),
        *_computed_states(),
        sa.UniqueConstraint("study_uid"),
        sa.Index(None, "accession"),
        sa.Index("studies_by_arrival", "id", "grade_bits", "study_date", "status", "review_stage"),
        _partial_index("studies_by_stage", ["review_stage"], "review_stage <> 'signed'"),
        _partial_index("studies_by_status", ["status"], "status <> 'graded'"),
        sa.Index(
            "studies_by_suspicion", "suspicion", "id", "grade_bits", "study_date", "status", "review_stage"
        ),
        _partial_index("studies_due", ["priority", "due_at"], "due_at IS NOT NULL AND NOT analysing"),
        sa.Index(None, "patient_id"),
        _partial_index("studies_preliminary", ["study_date"], "review = 'preliminary'"),
        sa.Index(None, "study_date"),
        _partial_index("studies_unfinished", ["bundle_id"], "due_at IS NOT NULL AND bundle_id IS NOT NULL"),
    )
    sa.Table(
        "workers",
        metadata,
        *_required(sa.Text, "id"),
        sa.Column("bundle_id", sa.Text, sa.ForeignKey("bundles.id"), nullable=False),
        *_required(sa.Text, "backend"),
        *_required(sa.Integer, "processes"),
        *_required(INSTANT, "started_at", "seen_at"),
        sa.PrimaryKeyConstraint("id"),
    )
    sa.Table(
        "transfers",
        metadata,
        *_required(sa.Text, "study_uid", "token"),
        *_required(sa.Boolean, "receiving"),
        *_required(INSTANT, "expires_at"),
        sa.PrimaryKeyConstraint("study_uid", "token"),
    )
    sa.Table(
        "images",
        metadata,
        sa.Column("id", ID, primary_key=True),
        _part_of("study_id", "studies"),
        *_required(sa.Text, "sop_uid", "series_uid", "sop_class_uid", "digest", "file", "state"),
        *_optional(sa.Text, "objection"),
        *_required(sa.Text, "patient_id", "patient_issuer", "patient_name"),
        *_optional(sa.Integer, "age_years"),
        *_required(sa.Text, "accession"),
        *_optional(sa.Date, "study_date"),
        *_required(sa.Text, "description"),
        *_required(sa.Boolean, "synthetic"),
        *_required(INSTANT, "received_at"),
        sa.Column("scanner", sa.Text, nullable=False, server_default=""),
        sa.Column("frames", sa.Integer, nullable=False, server_default="1"),
        sa.UniqueConstraint("study_id", "digest"),
        _partial_index("images_accepted_once", ["study_id", "sop_uid"], "state = 'accepted'", unique=True),
        sa.Index(None, "digest"),
        sa.Index(None, "sop_uid"),
    )
    sa.Table(
        "jobs",
        metadata,
        _part_of("image_id", "images"),
        _part_of("study_id", "studies"),
        *_required(sa.Integer, "priority"),
        *_required(INSTANT, "queued_at"),
        *_required(sa.Integer, "crashes"),
        *_optional(sa.Text, "lease_token"),
        *_optional(INSTANT, "lease_expires_at"),
        *_optional(sa.Text, "worker_id"),
        *_optional(sa.Integer, "process_id"),
        sa.PrimaryKeyConstraint("image_id"),
        _partial_index("jobs_leased", ["lease_token"], "lease_token IS NOT NULL"),
        sa.Index(None, "study_id"),
        _partial_index("jobs_waiting", ["priority", "image_id"], "lease_token IS NULL"),
    )
    sa.Table(
        "search_terms",
        metadata,
        _part_of("study_id", "studies"),
        *_required(BYTEWISE_TEXT, "term"),
        sa.PrimaryKeyConstraint("study_id", "term"),
        sa.Index(None, "term", "study_id"),
    )


def _define_results(metadata: sa.MetaData) -> None:
    sa.Table(
        "findings",
        metadata,
        _part_of("image_id", "images"),
        sa.Column("bundle_id", sa.Text, sa.ForeignKey("bundles.id"), nullable=False),
        *_required(sa.Text, "outcome"),
        *_optional(sa.Text, "reason", "detail"),
        *_required(sa.JSON, "document"),
        *_required(sa.Text, "worker_id", "backend"),
        *_required(INSTANT, "created_at"),
        sa.PrimaryKeyConstraint("image_id", "bundle_id"),
        _partial_index("findings_failed", ["reason"], "outcome = 'failed'"),
    )
    sa.Table(
        "revisions",
        metadata,
        sa.Column("id", ID, primary_key=True),
        _part_of("study_id", "studies"),
        *_required(sa.Integer, "number"),
        sa.Column("bundle_id", sa.Text, sa.ForeignKey("bundles.id"), nullable=False),
        *_required(sa.Text, "fingerprint", "status"),
        *_required(sa.Boolean, "complete"),
        *_required(sa.Text, "summary", "notes"),
        *_required(sa.Integer, "images", "images_analysed", "nodules"),
        *_required(INSTANT, "created_at"),
        sa.UniqueConstraint("study_id", "number"),
        sa.Index("revisions_shown", "study_id", "number", "id", "bundle_id"),
    )
    sa.Table(
        "revision_images",
        metadata,
        _part_of("revision_id", "revisions"),
        _part_of("image_id", "images"),
        sa.PrimaryKeyConstraint("revision_id", "image_id"),
        sa.Index(None, "image_id"),
    )
    sa.Table(
        "nodules",
        metadata,
        sa.Column("id", ID, primary_key=True),
        _part_of("revision_id", "revisions"),
        *_required(sa.Integer, "number", "rank"),
        *_optional(sa.Double, "size_mm"),
        *_optional(sa.Boolean, "size_is_lower_bound"),
        *_optional(sa.Text, "composition", "echogenicity", "shape", "margin", "foci"),
        *_required(sa.Text, "not_assessed", "key_sop_uid"),
        *_required(sa.Integer, "key_frame"),
        *_required(sa.Boolean, "disagreement"),
        *_required(sa.JSON, "document"),
        sa.UniqueConstraint("revision_id", "number"),
    )
    sa.Table(
        "reviews",
        metadata,
        sa.Column("id", ID, primary_key=True),
        _part_of("revision_id", "revisions"),
        *_optional(sa.Integer, "nodule_number"),
        *_required(sa.Text, "action", "reviewer"),
        *_required(sa.JSON, "content"),
        *_required(INSTANT, "created_at"),
        sa.Index(None, "revision_id", "action"),
    )
    sa.Table(
        "grades",
        metadata,
        sa.Column("id", ID, primary_key=True),
        _part_of("nodule_id", "nodules"),
        sa.Column("review_id", ID, sa.ForeignKey("reviews.id", ondelete="CASCADE")),
        *_required(sa.Boolean, "is_primary"),
        *_required(sa.Text, "system", "edition", "source", "category", "range_low", "range_high"),
        *_required(sa.JSON, "probabilities"),
        *_optional(sa.Text, "advice"),
        *_required(sa.Text, "advice_reason"),
        _partial_index("grades_by_review", ["review_id"], "review_id IS NOT NULL"),
        sa.Index(None, "nodule_id"),
    )


def _define_review(metadata: sa.MetaData) -> None:
    sa.Table(
        "reviewed_revisions",
        metadata,
        _part_of("revision_id", "revisions"),
        *_required(ID, "version"),
        sa.Column("signature_id", ID, sa.ForeignKey("reviews.id", ondelete="CASCADE")),
        sa.Column("last_signature_id", ID, sa.ForeignKey("reviews.id", ondelete="SET NULL")),
        *_required(sa.Text, "status", "summary", "notes"),
        *_required(sa.Integer, "nodules"),
        sa.PrimaryKeyConstraint("revision_id"),
        sa.Index(None, "last_signature_id"),
        sa.Index(None, "signature_id"),
    )
    sa.Table(
        "readings",
        metadata,
        sa.Column("id", ID, primary_key=True),
        _part_of("revision_id", "revisions"),
        *_required(sa.Integer, "number", "key_frame"),
        *_optional(sa.Integer, "rank", "merged_into"),
        *_required(sa.Text, "decision", "not_assessed", "key_sop_uid"),
        *_optional(
            sa.Text, "look", "side", "composition", "echogenicity", "shape", "margin", "foci", "reviewer"
        ),
        *_optional(sa.Double, "size_mm"),
        *_optional(sa.Boolean, "size_is_lower_bound"),
        *_required(sa.Boolean, "disagreement"),
        *_optional(INSTANT, "reviewed_at"),
        *_required(sa.JSON, "edits", "document"),
        sa.UniqueConstraint("revision_id", "number"),
    )
    sa.Table(
        "reading_grades",
        metadata,
        _part_of("reading_id", "readings"),
        *_required(sa.Boolean, "is_primary"),
        *_required(sa.Text, "system", "edition", "source", "category", "range_low", "range_high"),
        *_required(sa.JSON, "probabilities"),
        *_optional(sa.Text, "advice"),
        *_required(sa.Text, "advice_reason"),
        sa.PrimaryKeyConstraint("reading_id", "system"),
    )
    sa.Table(
        "pathology",
        metadata,
        _part_of("study_id", "studies"),
        _part_of("review_id", "reviews"),
        *_required(sa.Integer, "nodule_number"),
        *_required(sa.Text, "kind", "result", "diagnosis"),
        *_optional(sa.Integer, "bethesda"),
        *_optional(sa.Date, "sampled_on"),
        sa.PrimaryKeyConstraint("study_id", "nodule_number", "kind"),
        sa.Index(None, "review_id"),
    )
    sa.Table(
        "showings",
        metadata,
        _part_of("study_id", "studies"),
        *_required(sa.Text, "reader"),
        *_required(INSTANT, "shown_at"),
        sa.PrimaryKeyConstraint("study_id", "reader"),
    )
    sa.Table(
        "blinded_reads",
        metadata,
        _part_of("id", "reviews"),
        _part_of("study_id", "studies"),
        _part_of("revision_id", "revisions"),
        *_required(sa.Text, "reader"),
        *_required(INSTANT, "created_at"),
        *_required(sa.JSON, "document"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("study_id", "reader"),
        sa.Index(None, "revision_id"),
    )
    sa.Table(
        "blinded_grades",
        metadata,
        _part_of("read_id", "blinded_reads"),
        *_required(sa.Integer, "place"),
        *_required(sa.Text, "system", "category"),
        *_optional(sa.Integer, "nodule_number"),
        *_optional(sa.Double, "size_mm"),
        sa.PrimaryKeyConstraint("read_id", "place", "system"),
    )


def _define_outbox(metadata: sa.MetaData) -> None:
    sa.Table(
        "destination",
        metadata,
        *_required(sa.Integer, "id"),
        *_required(sa.Text, "address"),
        *_optional(sa.Text, "mode"),
        sa.PrimaryKeyConstraint("id"),
    )
    sa.Table(
        "deliveries",
        metadata,
        sa.Column("id", ID, primary_key=True),
        _part_of("study_id", "studies"),
        _part_of("revision_id", "revisions"),
        sa.Column("review_id", ID, sa.ForeignKey("reviews.id", ondelete="CASCADE")),
        *_required(sa.Text, "report_uid"),
        *_required(sa.Integer, "priority"),
        *_required(sa.Text, "state"),
        *_required(sa.Integer, "failures"),
        *_optional(sa.Text, "last_error"),
        *_required(INSTANT, "next_attempt_at"),
        *_optional(sa.Text, "lease_token"),
        *_required(INSTANT, "created_at"),
        sa.UniqueConstraint("report_uid"),
        _partial_index("deliveries_failed", ["id"], "state = 'failed'"),
        _partial_index("deliveries_preliminary_once", ["revision_id"], "review_id IS NULL", unique=True),
        sa.Index(None, "review_id"),
        sa.Index(None, "revision_id"),
        _partial_index("deliveries_signed_once", ["review_id"], "review_id IS NOT NULL", unique=True),
        sa.Index(None, "study_id"),
        _partial_index("deliveries_waiting", ["priority", "id"], "state = 'waiting'"),
    )
    sa.Table(
        "delivery_objects",
        metadata,
        _part_of("delivery_id", "deliveries"),
        *_required(sa.Integer, "number"),
        *_required(sa.Text, "sop_uid", "digest"),
        *_optional(sa.Text, "delivered_to"),
        *_optional(INSTANT, "delivered_at"),
        sa.PrimaryKeyConstraint("delivery_id", "number"),
        sa.UniqueConstraint("sop_uid"),
        sa.Index(None, "digest"),
    )


def _define_operations(metadata: sa.MetaData) -> None:
    sa.Table(
        "audit_events",
        metadata,
        sa.Column("id", ID, primary_key=True),
        sa.Column("study_id", ID, sa.ForeignKey("studies.id", ondelete="SET NULL")),
        *_required(sa.Text, "actor", "action"),
        *_required(sa.JSON, "content"),
        *_required(INSTANT, "created_at"),
        sa.Index(None, "actor", "id"),
        sa.Index(None, "study_id"),
    )
    sa.Table(
        "sessions",
        metadata,
        *_required(sa.Text, "digest", "name", "roles"),
        *_optional(sa.Text, "id_token"),
        *_required(INSTANT, "seen_at", "expires_at"),
        sa.PrimaryKeyConstraint("digest"),
    )
    sa.Table(
        "login_links",
        metadata,
        *_required(sa.Text, "digest"),
        *_optional(sa.Text, "name"),
        *_required(sa.Text, "roles", "made_by"),
        *_required(INSTANT, "expires_at"),
        sa.PrimaryKeyConstraint("digest"),
    )
    sa.Table(
        "export_key",
        metadata,
        *_required(sa.Integer, "id"),
        *_required(sa.Text, "secret"),
        *_required(INSTANT, "created_at"),
        sa.PrimaryKeyConstraint("id"),
    )
    sa.Table(
        "removals",
        metadata,
        *_required(sa.Text, "digest", "cause"),
        *_required(sa.Boolean, "done"),
        *_required(INSTANT, "ordered_at"),
        sa.PrimaryKeyConstraint("digest"),
        _partial_index("removals_pending", ["ordered_at"], "NOT done"),
    )
    sa.Table(
        "thinnings",
        metadata,
        _part_of("study_id", "studies"),
        *_optional(sa.Integer, "revision"),
        *_required(INSTANT, "changed_at"),
        sa.PrimaryKeyConstraint("study_id"),
    )
    sa.Table(
        "reprocessings",
        metadata,
        _part_of("study_id", "studies"),
        *_required(sa.Integer, "revision"),
        *_required(ID, "last_image_id"),
        sa.PrimaryKeyConstraint("study_id"),
    )


def _is_postgresql() -> bool:
    return op.get_bind().dialect.name == "postgresql"


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False, autoincrement=False) for name in names]


def _optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _part_of(name: str, parent: str) -> sa.Column[int]:
    reference = sa.ForeignKey(f"{parent}.id", ondelete="CASCADE")
    return sa.Column(name, ID, reference, nullable=False, autoincrement=False)


def _computed_states() -> list[sa.Column[str]]:
    """PostgreSQL can index only a stored column. On SQLite they are virtual."""
    stored = _is_postgresql()
    return [sa.Column(name, sa.Text, sa.Computed(sql, persisted=stored)) for name, sql in COMPUTED.items()]


def _partial_index(name: str, columns: list[str], where: str, *, unique: bool = False) -> sa.Index:
    condition = sa.text(where)
    return sa.Index(name, *columns, unique=unique, postgresql_where=condition, sqlite_where=condition)


def _make_append_only(table: str, parent: str) -> None:
    refusal = f"'{table} is append-only: its rows go only with their study'"
    if not _is_postgresql():
        abort = f"BEGIN SELECT RAISE(ABORT, {refusal}); END"
        op.execute(f"CREATE TRIGGER {table}_no_update BEFORE UPDATE ON {table} {abort}")
        op.execute(
            f"CREATE TRIGGER {table}_no_delete BEFORE DELETE ON {table} "
            f"WHEN EXISTS (SELECT 1 FROM {parent}) {abort}"
        )
        return
    op.execute(
        f"""
        CREATE FUNCTION {table}_append_only() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            IF TG_OP = 'UPDATE' OR EXISTS (SELECT 1 FROM {parent}) THEN
                RAISE integrity_constraint_violation USING MESSAGE = {refusal};
            END IF;
            RETURN OLD;
        END $$
        """
    )
    op.execute(
        f"CREATE TRIGGER {table}_append_only BEFORE UPDATE OR DELETE ON {table} "
        f"FOR EACH ROW EXECUTE FUNCTION {table}_append_only()"
    )
