"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
INSTANT = sa.DateTime(timezone=True)

# A held or unfinished study shows as such, whatever its last revision said.
STUDY_RESULTS = """
CREATE VIEW study_results AS
SELECT s.study_uid, s.patient_id, s.patient_issuer, s.patient_name, s.accession, s.study_date,
    CASE WHEN s.held THEN 'held' WHEN s.due_at IS NOT NULL THEN 'pending' ELSE r.status END AS status,
    (NOT s.held AND s.due_at IS NULL AND r.complete) AS complete,
    CASE
        WHEN s.held THEN 'Held: images conflict, and an operator must resolve the study.'
        WHEN s.due_at IS NOT NULL THEN 'Pending: images are still arriving or being analysed.'
        ELSE r.summary
    END AS summary,
    COALESCE(r.notes, 'Lymph nodes were not assessed.') AS notes,
    CASE
        WHEN NOT s.held AND s.due_at IS NULL
            AND EXISTS (SELECT 1 FROM reviews v WHERE v.revision_id = r.id AND v.action = 'sign')
        THEN 'signed' ELSE 'preliminary'
    END AS review,
    b.id AS bundle_id, b.status AS bundle_status, s.synthetic,
    s.revision, r.images, r.images_analysed, r.nodules, s.received_at, r.created_at AS revised_at,
    s.id AS study_id, r.id AS revision_id
FROM studies s
LEFT JOIN revisions r ON r.study_id = s.id AND r.number = s.revision
LEFT JOIN bundles b ON b.id = COALESCE(r.bundle_id, s.bundle_id)
"""

NODULE_RESULTS = """
CREATE VIEW nodule_results AS
SELECT s.study_uid, s.patient_id, s.patient_issuer, s.patient_name, s.accession, s.study_date,
    s.status, s.complete, s.notes, s.review, s.bundle_id, s.bundle_status, s.synthetic, s.revision,
    n.number AS nodule, n.rank, g.system, g.source, g.category, g.range_low, g.range_high, g.probabilities,
    g.advice, g.advice_reason, n.disagreement, n.size_mm, n.size_is_lower_bound,
    n.composition, n.echogenicity, n.shape, n.margin, n.foci, n.not_assessed, n.key_sop_uid, n.key_frame,
    s.study_id, n.id AS nodule_id
FROM study_results s
JOIN nodules n ON n.revision_id = s.revision_id
JOIN grades g ON g.nodule_id = n.id AND g.is_primary
"""


def where(condition: str) -> dict[str, Any]:
    return {"postgresql_where": sa.text(condition), "sqlite_where": sa.text(condition)}


def upgrade() -> None:
    op.create_table(
        "bundles",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("labels", sa.JSON(), nullable=False),
        sa.Column("manifest", sa.JSON(), nullable=False),
        sa.Column("first_seen_at", INSTANT, nullable=False),
        sa.PrimaryKeyConstraint("id", name="bundles_pkey"),
    )
    op.create_table(
        "studies",
        sa.Column("id", ID, nullable=False),
        sa.Column("study_uid", sa.Text(), nullable=False),
        sa.Column("patient_id", sa.Text(), nullable=False),
        sa.Column("patient_issuer", sa.Text(), nullable=False),
        sa.Column("patient_name", sa.Text(), nullable=False),
        sa.Column("age_years", sa.Integer(), nullable=True),
        sa.Column("accession", sa.Text(), nullable=False),
        sa.Column("study_date", sa.Date(), nullable=True),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("synthetic", sa.Boolean(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("deliverable", sa.Boolean(), nullable=False),
        sa.Column("system", sa.Text(), nullable=True),
        sa.Column("bundle_id", sa.Text(), nullable=True),
        sa.Column("held", sa.Boolean(), nullable=False),
        sa.Column("analysing", sa.Boolean(), nullable=False),
        sa.Column("due_at", INSTANT, nullable=True),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("received_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(["bundle_id"], ["bundles.id"], name="studies_bundle_id_fkey"),
        sa.PrimaryKeyConstraint("id", name="studies_pkey"),
        sa.UniqueConstraint("study_uid", name="studies_study_uid_key"),
    )
    op.create_index("studies_accession_index", "studies", ["accession"])
    op.create_index(
        "studies_due", "studies", ["priority", "due_at"], **where("due_at IS NOT NULL AND NOT analysing")
    )
    op.create_index("studies_patient_id_index", "studies", ["patient_id"])
    op.create_index("studies_study_date_index", "studies", ["study_date"])
    op.create_index(
        "studies_unfinished",
        "studies",
        ["bundle_id"],
        **where("due_at IS NOT NULL AND bundle_id IS NOT NULL"),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("bundle_id", sa.Text(), nullable=False),
        sa.Column("backend", sa.Text(), nullable=False),
        sa.Column("processes", sa.Integer(), nullable=False),
        sa.Column("started_at", INSTANT, nullable=False),
        sa.Column("seen_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(["bundle_id"], ["bundles.id"], name="workers_bundle_id_fkey"),
        sa.PrimaryKeyConstraint("id", name="workers_pkey"),
    )
    op.create_table(
        "transfers",
        sa.Column("study_uid", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("receiving", sa.Boolean(), nullable=False),
        sa.Column("expires_at", INSTANT, nullable=False),
        sa.PrimaryKeyConstraint("study_uid", "token", name="transfers_pkey"),
    )
    op.create_table(
        "audit_events",
        sa.Column("id", ID, nullable=False),
        sa.Column("study_id", ID, nullable=True),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(
            ["study_id"], ["studies.id"], name="audit_events_study_id_fkey", ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name="audit_events_pkey"),
    )
    op.create_index("audit_events_study_id_index", "audit_events", ["study_id"])
    op.create_table(
        "images",
        sa.Column("id", ID, nullable=False),
        sa.Column("study_id", ID, autoincrement=False, nullable=False),
        sa.Column("sop_uid", sa.Text(), nullable=False),
        sa.Column("series_uid", sa.Text(), nullable=False),
        sa.Column("sop_class_uid", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("objection", sa.Text(), nullable=True),
        sa.Column("patient_id", sa.Text(), nullable=False),
        sa.Column("patient_issuer", sa.Text(), nullable=False),
        sa.Column("patient_name", sa.Text(), nullable=False),
        sa.Column("age_years", sa.Integer(), nullable=True),
        sa.Column("accession", sa.Text(), nullable=False),
        sa.Column("study_date", sa.Date(), nullable=True),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("synthetic", sa.Boolean(), nullable=False),
        sa.Column("received_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(
            ["study_id"], ["studies.id"], name="images_study_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="images_pkey"),
        sa.UniqueConstraint("study_id", "digest", name="images_study_id_digest_key"),
    )
    op.create_index(
        "images_accepted_once", "images", ["study_id", "sop_uid"], unique=True, **where("state = 'accepted'")
    )
    op.create_index("images_sop_uid_index", "images", ["sop_uid"])
    op.create_table(
        "revisions",
        sa.Column("id", ID, nullable=False),
        sa.Column("study_id", ID, autoincrement=False, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("bundle_id", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("complete", sa.Boolean(), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("notes", sa.Text(), nullable=False),
        sa.Column("images", sa.Integer(), nullable=False),
        sa.Column("images_analysed", sa.Integer(), nullable=False),
        sa.Column("nodules", sa.Integer(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(["bundle_id"], ["bundles.id"], name="revisions_bundle_id_fkey"),
        sa.ForeignKeyConstraint(
            ["study_id"], ["studies.id"], name="revisions_study_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="revisions_pkey"),
        sa.UniqueConstraint("study_id", "number", name="revisions_study_id_number_key"),
    )
    op.create_table(
        "findings",
        sa.Column("image_id", ID, autoincrement=False, nullable=False),
        sa.Column("bundle_id", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("detail", sa.Text(), nullable=True),
        sa.Column("document", sa.JSON(), nullable=False),
        sa.Column("worker_id", sa.Text(), nullable=False),
        sa.Column("backend", sa.Text(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(["bundle_id"], ["bundles.id"], name="findings_bundle_id_fkey"),
        sa.ForeignKeyConstraint(
            ["image_id"], ["images.id"], name="findings_image_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("image_id", "bundle_id", name="findings_pkey"),
    )
    op.create_index("findings_failed", "findings", ["reason"], **where("outcome = 'failed'"))
    op.create_table(
        "jobs",
        sa.Column("image_id", ID, autoincrement=False, nullable=False),
        sa.Column("study_id", ID, autoincrement=False, nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("queued_at", INSTANT, nullable=False),
        sa.Column("crashes", sa.Integer(), nullable=False),
        sa.Column("lease_token", sa.Text(), nullable=True),
        sa.Column("lease_expires_at", INSTANT, nullable=True),
        sa.Column("worker_id", sa.Text(), nullable=True),
        sa.Column("process_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"], name="jobs_image_id_fkey", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name="jobs_study_id_fkey", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("image_id", name="jobs_pkey"),
    )
    op.create_index("jobs_leased", "jobs", ["lease_token"], **where("lease_token IS NOT NULL"))
    op.create_index("jobs_study_id_index", "jobs", ["study_id"])
    op.create_index("jobs_waiting", "jobs", ["priority", "image_id"], **where("lease_token IS NULL"))
    op.create_table(
        "nodules",
        sa.Column("id", ID, nullable=False),
        sa.Column("revision_id", ID, autoincrement=False, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("size_mm", sa.Double(), nullable=True),
        sa.Column("size_is_lower_bound", sa.Boolean(), nullable=True),
        sa.Column("composition", sa.Text(), nullable=True),
        sa.Column("echogenicity", sa.Text(), nullable=True),
        sa.Column("shape", sa.Text(), nullable=True),
        sa.Column("margin", sa.Text(), nullable=True),
        sa.Column("foci", sa.Text(), nullable=True),
        sa.Column("not_assessed", sa.Text(), nullable=False),
        sa.Column("key_sop_uid", sa.Text(), nullable=False),
        sa.Column("key_frame", sa.Integer(), nullable=False),
        sa.Column("disagreement", sa.Boolean(), nullable=False),
        sa.Column("document", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["revision_id"], ["revisions.id"], name="nodules_revision_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="nodules_pkey"),
        sa.UniqueConstraint("revision_id", "number", name="nodules_revision_id_number_key"),
    )
    op.create_table(
        "reviews",
        sa.Column("id", ID, nullable=False),
        sa.Column("revision_id", ID, autoincrement=False, nullable=False),
        sa.Column("nodule_number", sa.Integer(), nullable=True),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("reviewer", sa.Text(), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(
            ["revision_id"], ["revisions.id"], name="reviews_revision_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="reviews_pkey"),
    )
    op.create_index("reviews_revision_id_action_index", "reviews", ["revision_id", "action"])
    op.create_table(
        "revision_images",
        sa.Column("revision_id", ID, autoincrement=False, nullable=False),
        sa.Column("image_id", ID, autoincrement=False, nullable=False),
        sa.ForeignKeyConstraint(
            ["image_id"], ["images.id"], name="revision_images_image_id_fkey", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["revision_id"], ["revisions.id"], name="revision_images_revision_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("revision_id", "image_id", name="revision_images_pkey"),
    )
    op.create_index("revision_images_image_id_index", "revision_images", ["image_id"])
    op.create_table(
        "destination",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("mode", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="destination_pkey"),
    )
    op.create_table(
        "deliveries",
        sa.Column("id", ID, nullable=False),
        sa.Column("study_id", ID, autoincrement=False, nullable=False),
        sa.Column("revision_id", ID, autoincrement=False, nullable=False),
        sa.Column("review_id", ID, nullable=True),
        sa.Column("report_uid", sa.Text(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("last_error", sa.Text(), nullable=True),
        sa.Column("next_attempt_at", INSTANT, nullable=False),
        sa.Column("lease_token", sa.Text(), nullable=True),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(
            ["review_id"], ["reviews.id"], name="deliveries_review_id_fkey", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["revision_id"], ["revisions.id"], name="deliveries_revision_id_fkey", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["study_id"], ["studies.id"], name="deliveries_study_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="deliveries_pkey"),
        sa.UniqueConstraint("report_uid", name="deliveries_report_uid_key"),
    )
    for column in ("review_id", "revision_id", "study_id"):
        op.create_index(f"deliveries_{column}_index", "deliveries", [column])
    for kind, condition in (("preliminary", "review_id IS NULL"), ("signed", "review_id IS NOT NULL")):
        op.create_index(
            f"deliveries_{kind}_once", "deliveries", ["revision_id"], unique=True, **where(condition)
        )
    op.create_index("deliveries_waiting", "deliveries", ["priority", "id"], **where("state = 'waiting'"))
    op.create_table(
        "delivery_objects",
        sa.Column("delivery_id", ID, autoincrement=False, nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("sop_uid", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("delivered_to", sa.Text(), nullable=True),
        sa.Column("delivered_at", INSTANT, nullable=True),
        sa.ForeignKeyConstraint(
            ["delivery_id"], ["deliveries.id"], name="delivery_objects_delivery_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("delivery_id", "number", name="delivery_objects_pkey"),
        sa.UniqueConstraint("sop_uid", name="delivery_objects_sop_uid_key"),
    )
    op.create_table(
        "grades",
        sa.Column("id", ID, nullable=False),
        sa.Column("nodule_id", ID, autoincrement=False, nullable=False),
        sa.Column("review_id", ID, nullable=True),
        sa.Column("is_primary", sa.Boolean(), nullable=False),
        sa.Column("system", sa.Text(), nullable=False),
        sa.Column("edition", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("category", sa.Text(), nullable=False),
        sa.Column("range_low", sa.Text(), nullable=False),
        sa.Column("range_high", sa.Text(), nullable=False),
        sa.Column("probabilities", sa.JSON(), nullable=False),
        sa.Column("advice", sa.Text(), nullable=True),
        sa.Column("advice_reason", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["nodule_id"], ["nodules.id"], name="grades_nodule_id_fkey", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["review_id"], ["reviews.id"], name="grades_review_id_fkey", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="grades_pkey"),
    )
    op.create_index("grades_by_review", "grades", ["review_id"], **where("review_id IS NOT NULL"))
    op.create_index("grades_nodule_id_index", "grades", ["nodule_id"])
    op.execute(STUDY_RESULTS)
    op.execute(NODULE_RESULTS)
