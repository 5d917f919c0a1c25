"""The columns of the views that follow a patient over time."""

from typing import Any

from sqlalchemy import Boolean, Date, Double, Integer, Text, column, table
from sqlalchemy.sql.elements import ColumnClause
from sqlalchemy.types import TypeEngine

from worker.store.columns import Instant

_TYPES: dict[str, type[TypeEngine[Any]]] = {
    **dict.fromkeys(("study_id", "nodule", "later_study_id", "acr_points", "bethesda"), Integer),
    **dict.fromkeys(("prior_nodule", "first_nodule"), Integer),
    **dict.fromkeys(("size_mm", "volume_ml", "volume_change", "volume_change_since_first"), Double),
    **dict.fromkeys(("study_date", "due_on", "later_study_date", "first_study_date"), Date),
    **dict.fromkeys(("synthetic", "nondiagnostic", "size_is_lower_bound"), Boolean),
    "closed_at": Instant,
}
_STUDY = (
    *("patient_id", "patient_issuer", "patient_name", "study_date", "accession", "study_uid", "study_id"),
    *("review", "bundle_status", "synthetic", "nodule", "nodule_name", "side"),
)


def _columns(*names: str) -> list[ColumnClause[Any]]:
    return [column(name, _TYPES.get(name, Text)) for name in names]


follow_ups = table(
    "follow_ups",
    *_columns(
        "state", "due_on", "recommendation", "recommended_for", *_STUDY, "size_mm", "system", "category"
    ),
    *_columns("sex", "referrer", "alert", "nondiagnostic", "later_study_id", "later_study_date"),
    *_columns("closed_by", "closed_reason", "closed_reviewer", "closed_at"),
)

nodule_history = table(
    "nodule_history",
    *_columns(*_STUDY, "level", "size_mm", "size_is_lower_bound", "dimensions", "volume_ml"),
    *_columns("system", "category", "acr_points", "advice", "cytology", "bethesda", "histology"),
    *_columns("prior_study_uid", "prior_nodule", "growth", "volume_change"),
    *_columns("first_study_uid", "first_nodule", "first_study_date", "volume_change_since_first"),
)
