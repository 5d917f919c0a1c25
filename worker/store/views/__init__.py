"""The columns that thyrad's own queries read from the SQL views, the database's public interface."""

from sqlalchemy import Boolean, Date, Double, Integer, Text, column, table

from worker.store.columns import Instant

study_results = table(
    "study_results",
    *(
        column(name, Text)
        for name in (
            *("study_uid", "patient_id", "patient_issuer", "patient_name", "accession", "description"),
            *("status", "summary", "notes", "review", "review_stage", "signed_by", "model_status"),
            *("bundle_id", "bundle_status", "alert", "sex", "referrer"),
        )
    ),
    *(column(name, Integer) for name in ("study_id", "revision", "revision_id", "nodules", "age_years")),
    *(column(name, Boolean) for name in ("complete", "synthetic", "urgent", "is_prior")),
    *(column(name, Instant) for name in ("received_at", "signed_at")),
    column("study_date", Date),
)

nodule_results = table(
    "nodule_results",
    *(column(name, Text) for name in ("system", "source", "category", "range_low", "range_high", "advice")),
    *(column(name, Text) for name in ("nodule_name", "side", "level", "dimensions")),
    *(column(name, Integer) for name in ("study_id", "nodule", "rank")),
    *(column(name, Double) for name in ("size_mm", "risk", "risk_prevalence")),
    column("size_is_lower_bound", Boolean),
)

signed_reports = table(
    "signed_reports",
    column("study_id", Integer),
    column("is_latest", Boolean),
    *(column(name, Text) for name in ("impression", "report_text")),
)
