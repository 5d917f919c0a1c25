"""Upgrades the schema of release 0.1.0: risks, patient identity, recalls, undo and the spool's id."""

import math
from datetime import date, timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op
from pydantic import TypeAdapter
from sqlalchemy.schema import SchemaItem

from pipeline.study.result import Nodule
from pipeline.tirads.schedule import add_months
from worker.review.history import growth_row, history_of
from worker.store.edits import Edits

revision = "0008"
down_revision = "0007"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
INSTANT = sa.DateTime(timezone=True)
# In ten-thousandths, for the levels 1, 2, 3, 4A, 4, 4B, 4C and 5.
LEVEL_RISKS = (30, 150, 480, 600, 910, 1500, 2500, 3500)
THIRD_BIOPSY = "It meets the size for biopsy, but ACR advises at most two"
# A descriptor that was not assessed counts as solid, isoechoic, wider than tall and smooth.
ACR_POINTS = (
    "CASE composition WHEN 'mixed' THEN 1 ELSE 2 END",
    "CASE echogenicity WHEN 'very_hypoechoic' THEN 3 WHEN 'hypoechoic' THEN 2 ELSE 1 END",
    "CASE shape WHEN 'taller' THEN 3 ELSE 0 END",
    "CASE margin WHEN 'extrathyroidal' THEN 3 WHEN 'lobulated' THEN 2 WHEN 'irregular' THEN 2 ELSE 0 END",
    "CASE WHEN foci LIKE '%macro%' THEN 1 ELSE 0 END",
    "CASE WHEN foci LIKE '%rim%' THEN 2 ELSE 0 END",
    "CASE WHEN foci LIKE '%punctate%' THEN 3 ELSE 0 END",
)
RECOMMENDATIONS = {
    "fna": "biopsy",
    "follow_up": "rescan",
    "undetermined": "undetermined",
    "none": "none",
    None: "not_given",
}
FIRST_RESCAN_MONTHS = {("eu", "2"): 36, ("eu", "3"): 36, ("ktirads", "5"): 6}
SIGNATURES_PER_BATCH = 500


def upgrade() -> None:
    _drop_review_of_grades()
    _add_risks()
    _add_measurements()
    _add_identity()
    _add_fetched_priors()
    _add_recalls()
    _add_patients_to_audit()
    _add_review_tables()
    _add_report()
    _add_referrer()
    _add_site_tables()
    _add_points_and_growth()
    _add_follow_up()
    _add_ris()


def _drop_review_of_grades() -> None:
    """The column was never written: readers' grades are in `reading_grades`."""
    op.drop_index("grades_by_review", "grades")
    if op.get_bind().dialect.name == "postgresql":
        op.drop_column("grades", "review_id")
        return
    # SQLite rebuilds the table. Renaming the copy would otherwise check a site's own views, and fail.
    op.execute("PRAGMA legacy_alter_table = ON")
    with op.batch_alter_table("grades") as grades:
        grades.drop_column("review_id")
    op.execute("PRAGMA legacy_alter_table = OFF")


def _add_risks() -> None:
    for table in ("nodules", "readings"):
        op.add_column(table, sa.Column("risk", sa.Double()))
        op.add_column(table, sa.Column("risk_meaning", sa.Text()))
        op.add_column(table, sa.Column("risk_prevalence", sa.Double()))
        _copy_risks(table)
    for table in ("grades", "reading_grades"):
        op.add_column(table, sa.Column("biopsy_probability", sa.Double()))
        op.add_column(table, sa.Column("advice_turns_on", sa.Text()))
    risks = " ".join(f"WHEN {level} THEN {risk}" for level, risk in enumerate(LEVEL_RISKS, 1))
    op.execute(
        f"UPDATE studies SET suspicion = suspicion + 100000 * CASE suspicion / 10000 {risks} END "
        "WHERE suspicion >= 10000"
    )
    _mark_limited_biopsies()


def _copy_risks(name: str) -> None:
    """Copy each risk out of its JSON. Only two-class bundles gave one, and never with a prevalence."""
    table = sa.table(
        name, *map(sa.column, ("revision_id", "risk", "risk_meaning")), sa.column("document", sa.JSON)
    )
    bundles = sa.table("bundles", sa.column("id"), sa.column("labels", sa.JSON))
    revisions = sa.table("revisions", sa.column("id"), sa.column("bundle_id"))
    two_class = sa.select(bundles.c.id).where(bundles.c.labels["system"].as_string().is_(None))
    theirs = sa.select(revisions.c.id).where(revisions.c.bundle_id.in_(two_class))
    ours, risk = table.c.revision_id.in_(theirs), table.c.document["risk", "probability"].as_float()
    op.execute(sa.update(table).where(ours).values(risk=risk))
    op.execute(sa.update(table).where(table.c.risk.is_not(None)).values(risk_meaning="suspicion"))


def _mark_limited_biopsies() -> None:
    """Set `biopsy_limited`. In schema 0007 only the reason's text said that ACR's limit applied."""
    readings = sa.table("readings", sa.column("id"), sa.column("document", sa.JSON))
    grades = sa.table("reading_grades", sa.column("reading_id"), sa.column("advice_reason", sa.Text))
    limited = sa.select(grades.c.reading_id).where(grades.c.advice_reason.startswith(THIRD_BIOPSY))
    connection = op.get_bind()
    for reading_id, nodule in connection.execute(sa.select(readings).where(readings.c.id.in_(limited))).all():
        for grade in (nodule["grade"], *nodule["grades"]):
            grade["biopsy_limited"] = grade["advice_reason"].startswith(THIRD_BIOPSY)
        connection.execute(sa.update(readings).where(readings.c.id == reading_id).values(document=nodule))


def _add_measurements() -> None:
    for column in (sa.Column("name", sa.Text), *_measured_columns()):
        op.add_column("nodules", column)
    for column in (sa.Column("name", sa.Text), *_measured_columns()):
        if column.name != "side":
            op.add_column("readings", column)
    _create_table(
        "possible_findings",
        ["revision_id", "number"],
        _part_of("revision_id", "revisions"),
        sa.Column("number", sa.Integer, nullable=False, autoincrement=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("name", "key_sop_uid")),
        sa.Column("document", sa.JSON, nullable=False),
    )
    _create_table(
        "structures",
        ["revision_id", "place"],
        _part_of("revision_id", "revisions"),
        sa.Column("place", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("structure", sa.Text, nullable=False),
        sa.Column("neck_level", sa.Text),
        *_measured_columns(),
        *(sa.Column(name, sa.Text) for name in ("review_state", "assessment")),
        sa.Column("document", sa.JSON, nullable=False),
    )
    _copy_entries()
    # A drawn nodule had a default grade until it was described.
    op.execute(
        "DELETE FROM reading_grades WHERE reading_id IN "
        "(SELECT id FROM readings WHERE decision = 'added' AND composition IS NULL)"
    )


def _measured_columns() -> list[sa.Column[Any]]:
    return [
        *(sa.Column(name, sa.Text) for name in ("side", "level", "dimensions", "measurement_doubts")),
        sa.Column("sonographer_number", sa.Integer),
        *(sa.Column(name, sa.Double) for name in ("length_mm", "width_mm", "depth_mm", "volume_ml")),
        sa.Column("origins", sa.JSON),
    ]


def _copy_entries() -> None:
    """Fill the new columns from readers' entries. Schema 0007 kept dimensions largest first, with no axis."""
    names = "id", "side", "dimensions", "volume_ml"
    readings = sa.table(
        "readings", *map(sa.column, names), sa.column("edits", sa.JSON), sa.column("origins", sa.JSON)
    )
    typed = [readings.c.edits["dimensions_mm", place].as_float() for place in range(3)]
    entered = sa.select(readings.c.id, readings.c.side, *typed).where(
        readings.c.side.is_not(None) | typed[0].is_not(None)
    )
    rows = []
    for reading_id, side, *values in op.get_bind().execute(entered):
        sizes = [mm for mm in values if mm is not None]
        rows.append(
            {
                "reading": reading_id,
                "dimensions": " x ".join(f"{mm:g}" for mm in sizes) or None,
                "volume_ml": round(0.524 * math.prod(sizes) / 1000, 3) if len(sizes) == 3 else None,
                "origins": {name: "reader" for name, value in (("side", side), ("size", sizes)) if value},
            }
        )
    if rows:
        op.get_bind().execute(sa.update(readings).where(readings.c.id == sa.bindparam("reading")), rows)


def _add_identity() -> None:
    for table in ("studies", "images"):
        op.add_column(table, sa.Column("birth_date", sa.Date))
        op.add_column(table, sa.Column("sex", sa.Text, nullable=False, server_default=""))
    op.add_column("studies", sa.Column("source_uid", sa.Text))
    op.add_column("studies", sa.Column("alert", sa.Text))
    _partial_index("studies_split", "studies", "source_uid", "source_uid IS NOT NULL")
    _partial_index("studies_alerted", "studies", "alert", "alert IS NOT NULL")
    op.add_column("images", sa.Column("refused", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("images", sa.Column("same_pixels", sa.Boolean))
    op.create_table(
        "rejections",
        sa.Column("sop_uid", sa.Text, nullable=False),
        sa.Column("study_uid", sa.Text, nullable=False),
        sa.Column("study_id", ID, nullable=False),
        sa.PrimaryKeyConstraint("sop_uid", "study_uid", name="rejections_pkey"),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], "rejections_study_id_fkey", ondelete="CASCADE"),
    )
    op.create_index("rejections_study_id_index", "rejections", ["study_id"])


def _add_fetched_priors() -> None:
    op.add_column("studies", sa.Column("is_prior", sa.Boolean, nullable=False, server_default=sa.false()))
    to_sign = sa.text("review_stage <> 'signed' AND NOT is_prior")
    op.create_index(
        "studies_to_sign", "studies", ["suspicion", "id"], postgresql_where=to_sign, sqlite_where=to_sign
    )
    _create_table(
        "prior_requests",
        ["id"],
        sa.Column("id", ID, nullable=False),
        _part_of("study_id", "studies"),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("prior_uid", "state")),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("attempts", "failures")),
        sa.Column("last_error", sa.Text),
        *(sa.Column(name, INSTANT, nullable=False) for name in ("next_attempt_at", "created_at")),
        sa.UniqueConstraint("study_id", "prior_uid", name="prior_requests_study_id_prior_uid_key"),
    )
    op.create_index("prior_requests_prior_uid_index", "prior_requests", ["prior_uid"])
    _partial_index("prior_requests_open", "prior_requests", "id", "state <> 'done'")


def _add_recalls() -> None:
    op.add_column("destination", sa.Column("seen_at", INSTANT))
    op.add_column("deliveries", sa.Column("rejection", sa.Text))
    op.add_column("deliveries", sa.Column("filed_as", sa.JSON))
    op.add_column("deliveries", sa.Column("resumable", sa.Boolean, nullable=False, server_default=sa.false()))
    _partial_index("deliveries_resumable", "deliveries", "id", "resumable")
    op.drop_index("deliveries_preliminary_once", "deliveries")
    preliminary = "review_id IS NULL AND rejection IS NULL"
    _partial_index("deliveries_preliminary_once", "deliveries", "revision_id", preliminary, unique=True)
    op.add_column("delivery_objects", sa.Column("content", sa.Text))
    op.add_column("delivery_objects", sa.Column("rejected_by", ID))
    op.create_table(
        "restore_marks",
        sa.Column("id", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("mark", sa.Text, nullable=False),
        sa.Column("restored_at", INSTANT),
        sa.Column("restored_on", sa.Date),
        sa.PrimaryKeyConstraint("id", name="restore_marks_pkey"),
    )


def _add_ris() -> None:
    for table in ("destination", "deliveries"):
        op.add_column(table, sa.Column("channel", sa.Text, nullable=False, server_default="pacs"))
    op.add_column("deliveries", sa.Column("refusal", sa.Text))
    op.add_column("delivery_objects", sa.Column("unanswered", sa.Integer, nullable=False, server_default="0"))
    for name, columns, where in (
        ("preliminary_once", ["revision_id", "channel"], "review_id IS NULL AND rejection IS NULL"),
        ("signed_once", ["review_id", "channel"], "review_id IS NOT NULL"),
        ("waiting", ["channel", "priority", "id"], "state = 'waiting'"),
    ):
        op.drop_index(f"deliveries_{name}", "deliveries")
        op.create_index(
            f"deliveries_{name}",
            "deliveries",
            columns,
            unique=name.endswith("once"),
            postgresql_where=sa.text(where),
            sqlite_where=sa.text(where),
        )
    op.add_column("studies", sa.Column("former_identities", sa.JSON))
    names = "old_id", "old_issuer", "into_id", "into_issuer", "patient_id", "patient_issuer", "operation"
    _create_table(
        "patient_merges",
        ["old_id", "old_issuer"],
        *(sa.Column(name, sa.Text, nullable=False) for name in names),
        sa.Column("created_at", INSTANT, nullable=False),
    )
    for name in ("patient_id", "operation"):
        op.create_index(f"patient_merges_{name}_index", "patient_merges", [name])
    _create_table(
        "adt_messages",
        ["digest"],
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("received_at", INSTANT, nullable=False),
    )
    op.create_index("adt_messages_received_at_index", "adt_messages", ["received_at"])


def _add_patients_to_audit() -> None:
    for name in ("patient_id", "patient_issuer", "accession"):
        op.add_column("audit_events", sa.Column(name, sa.Text))
    op.execute(
        "UPDATE audit_events SET (patient_id, patient_issuer, accession) = "
        "(SELECT patient_id, patient_issuer, accession FROM studies s WHERE s.id = audit_events.study_id) "
        "WHERE study_id IS NOT NULL"
    )
    # Before a `resolve`, a study belonged to the patient of its first image, unless that one was purged.
    op.execute(
        "UPDATE audit_events SET (patient_id, patient_issuer, accession) = "
        "(SELECT patient_id, patient_issuer, accession FROM images i "
        "WHERE i.study_id = audit_events.study_id AND i.received_at <= audit_events.created_at "
        "ORDER BY i.id LIMIT 1) "
        "WHERE id < (SELECT min(r.id) FROM audit_events r "
        "WHERE r.study_id = audit_events.study_id AND r.action = 'resolve') "
        "AND study_id IN (SELECT study_id FROM audit_events WHERE action = 'resolve')"
    )
    for name in ("patient_id", "accession"):
        op.create_index(f"audit_events_{name}_index", "audit_events", [name])


def _add_review_tables() -> None:
    _create_table("blinded_sample", ["study_id"], _part_of("study_id", "studies"))
    _create_table(
        "undo_steps",
        ["review_id"],
        _part_of("review_id", "reviews"),
        _part_of("study_id", "studies"),
        sa.Column("stage", sa.Text, nullable=False),
        sa.Column("undone", sa.Boolean, nullable=False),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("touched", "before", "after")),
    )
    op.create_index("undo_steps_study_id_index", "undo_steps", ["study_id"])
    _create_table(
        "review_requests",
        ["study_id", "request_id"],
        _part_of("study_id", "studies"),
        sa.Column("request_id", sa.Text, nullable=False),
    )


def _add_report() -> None:
    for table in ("studies", "images"):
        op.add_column(table, sa.Column("indication", sa.Text, nullable=False, server_default=""))
    op.add_column("reviewed_revisions", sa.Column("report_entries", sa.JSON))


def _add_referrer() -> None:
    for table in ("studies", "images"):
        op.add_column(table, sa.Column("referrer", sa.Text, nullable=False, server_default=""))


def _add_site_tables() -> None:
    _create_table(
        "dismissals",
        ["study_id", "kind"],
        _part_of("study_id", "studies"),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("up_to", INSTANT, nullable=False),
    )
    # Intake fills it in, once it has found the database's files in a spool.
    _create_table(
        "site_spool",
        ["id"],
        sa.Column("id", sa.Integer, autoincrement=False, nullable=False),
        sa.Column("spool_id", sa.Text, nullable=False),
    )


def _add_points_and_growth() -> None:
    points = " + ".join(ACR_POINTS)
    for table in ("nodules", "readings"):
        op.add_column(table, sa.Column("acr_points", sa.Integer))
        op.execute(
            f"UPDATE {table} SET acr_points = "
            f"CASE WHEN composition IN ('cystic', 'spongiform') THEN 0 ELSE {points} END"
        )
    op.execute("UPDATE readings SET acr_points = NULL WHERE decision = 'added' AND composition IS NULL")
    added: dict[str, sa.types.TypeEngine[Any]] = {
        "prior_study_uid": sa.Text(),
        "prior_nodule": sa.Integer(),
        "prior_study_date": sa.Date(),
        "prior_volume_ml": sa.Double(),
        "growth": sa.Text(),
        "volume_change": sa.Double(),
    }
    for name, kind in added.items():
        op.add_column("readings", sa.Column(name, kind))
    documents = sa.column("edits", sa.JSON), sa.column("document", sa.JSON)
    readings = sa.table(
        "readings", sa.column("id"), *documents, *(sa.column(*pair) for pair in added.items())
    )
    linked = readings.c.edits["prior", "study_uid"].as_string().is_not(None)
    as_edits, as_nodule = TypeAdapter(Edits).validate_python, TypeAdapter(Nodule).validate_python
    rows = []
    for reading_id, edits, nodule in op.get_bind().execute(
        sa.select(readings.c.id, *documents).where(linked)
    ):
        row = growth_row(history_of(as_nodule(nodule), as_edits(edits), (), ()))
        rows.append({"reading": reading_id} | {name: row[name] for name in added})
    if rows:
        op.get_bind().execute(sa.update(readings).where(readings.c.id == sa.bindparam("reading")), rows)


def _add_follow_up() -> None:
    entries = op.create_table(
        "follow_up_entries",
        _part_of("study_id", "studies"),
        sa.Column("nodule", sa.Integer, nullable=False, autoincrement=False),
        _part_of("signature_id", "reviews"),
        *(
            sa.Column(name, sa.Text, nullable=False)
            for name in ("kind", "reason", "name", "system", "category")
        ),
        sa.Column("referrer", sa.Text, nullable=False),
        sa.Column("side", sa.Text),
        sa.Column("size_mm", sa.Double),
        sa.Column("priors", sa.JSON, nullable=False),
        sa.Column("knew_pathology", sa.Boolean, nullable=False),
        *(sa.Column(name, sa.Date, nullable=False) for name in ("scanned_on", "book_from", "due_on")),
        *(sa.Column(name, sa.Text) for name in ("closed_reason", "closed_reviewer")),
        sa.Column("closed_at", INSTANT),
        sa.Column("closed_by", sa.Text),
        sa.Column("patient_key", sa.Text),
        sa.Column("later_study_id", ID),
        sa.Column("nondiagnostic", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.PrimaryKeyConstraint("study_id", "nodule", name="follow_up_entries_pkey"),
    )
    for name in ("signature_id", "patient_key", "later_study_id"):
        op.create_index(f"follow_up_entries_{name}_index", entries.name, [name])
    by_date = ["due_on", "study_id", "nodule"]
    op.create_index("follow_ups_by_date", entries.name, by_date)
    for name, columns, where in (
        ("open", by_date, "closed_by IS NULL"),
        ("open_by_kind", ["kind", *by_date], "closed_by IS NULL"),
        ("scanned", by_date, "closed_by IS NULL AND later_study_id IS NOT NULL"),
        ("closed_by_reader", by_date, "closed_by = 'reader'"),
    ):
        condition = sa.text(where)
        op.create_index(
            f"follow_ups_{name}", entries.name, columns, postgresql_where=condition, sqlite_where=condition
        )
    _copy_signed_advice(entries)


def _copy_signed_advice(entries: sa.Table) -> None:
    """Make entries from each study's last signature. `thyrad db upgrade` then closes those that are done."""
    connection = op.get_bind()
    last = (
        "SELECT max(w.id) FROM reviews w JOIN revisions r ON r.id = w.revision_id "
        "WHERE w.action = 'sign' GROUP BY r.study_id"
    )
    ids = connection.scalars(sa.text(last)).all()
    batch: sa.BindParameter[int] = sa.bindparam("ids", expanding=True)
    signatures = (
        sa.text(
            "SELECT w.id, w.content, w.created_at, s.study_date, r.study_id FROM reviews w "
            "JOIN revisions r ON r.id = w.revision_id JOIN studies s ON s.id = r.study_id WHERE w.id IN :ids"
        )
        .bindparams(batch)
        .columns(content=sa.JSON, created_at=INSTANT, study_date=sa.Date)
    )
    links = (
        sa.text(
            "SELECT w.id, d.number, d.edits FROM reviews w JOIN readings d ON d.revision_id = w.revision_id "
            "WHERE w.id IN :ids AND d.prior_study_uid IS NOT NULL"
        )
        .bindparams(batch)
        .columns(edits=sa.JSON)
    )
    for start in range(0, len(ids), SIGNATURES_PER_BATCH):
        wanted = {"ids": ids[start : start + SIGNATURES_PER_BATCH]}
        priors = {(row.id, row.number): row.edits["prior"] for row in connection.execute(links, wanted)}
        rows = []
        for signature in connection.execute(signatures, wanted).all():
            report = signature.content
            for number, nodule in zip(report["numbers"], report["result"]["nodules"], strict=True):
                scanned_on = signature.study_date or signature.created_at.date()
                if row := _entry(nodule, priors.get((signature.id, number)), scanned_on):
                    place = {"study_id": signature.study_id, "nodule": number, "name": str(number)}
                    rows.append(
                        row | place | {"signature_id": signature.id, "side": report["sides"].get(str(number))}
                    )
        if rows:
            connection.execute(sa.insert(entries), rows)


def _entry(nodule: dict[str, Any], prior: dict[str, Any] | None, scanned_on: date) -> dict[str, Any] | None:
    """Those reports counted their schedule from their own scan, so the first of its dates is due."""
    grade = nodule["grade"]
    system, category = grade["system"], grade["category"]
    kind, reason = RECOMMENDATIONS[grade["advice"]], "table"
    if prior and kind == "none" and system == "acr" and category > prior["acr_category"]:
        kind, reason = "rescan", "level_risen"
    if kind in {"none", "not_given"} and not prior:
        return None
    due_on = book_from = scanned_on
    if kind == "rescan":
        due_on = add_months(scanned_on, FIRST_RESCAN_MONTHS.get((system, category), 12))
        book_from = due_on - timedelta(30)
    return {
        "kind": kind,
        "reason": reason,
        "system": system,
        "category": category,
        "referrer": "",
        "size_mm": nodule["size"] and round(nodule["size"]["largest_mm"], 1),
        "priors": [[prior["study_uid"], prior["number"]]] if prior else [],
        "knew_pathology": kind == "rescan",
        "scanned_on": scanned_on,
        "book_from": book_from,
        "due_on": due_on,
    }


def _create_table(name: str, key: list[str], *columns: SchemaItem) -> None:
    op.create_table(name, *columns, sa.PrimaryKeyConstraint(*key, name=f"{name}_pkey"))


def _part_of(name: str, parent: str) -> sa.Column[int]:
    reference = sa.ForeignKey(f"{parent}.id", ondelete="CASCADE")
    return sa.Column(name, ID, reference, nullable=False, autoincrement=False)


def _partial_index(name: str, table: str, column: str, where: str, *, unique: bool = False) -> None:
    condition = sa.text(where)
    op.create_index(name, table, [column], unique=unique, postgresql_where=condition, sqlite_where=condition)
