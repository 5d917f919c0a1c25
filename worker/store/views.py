"""The SQL views that the migrations create, as far as thyrad's own queries read them."""

from sqlalchemy import Boolean, Date, Integer, Text, column, table

study_results = table(
    "study_results",
    *(
        column(name, Text)
        for name in (
            *("study_uid", "patient_id", "patient_issuer", "patient_name", "accession"),
            *("status", "summary", "notes", "review", "bundle_id", "bundle_status"),
        )
    ),
    *(column(name, Integer) for name in ("study_id", "revision", "revision_id")),
    *(column(name, Boolean) for name in ("complete", "synthetic")),
    column("study_date", Date),
)
