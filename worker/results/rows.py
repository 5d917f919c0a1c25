"""A nodule as the plain columns that clinicians query."""

from typing import Any

from pipeline.study.result import Grade, Nodule
from pipeline.tirads.description import GROUPS
from pipeline.tirads.uncertainty import shown_values

NO_FOCI = "none_seen"


def nodule_row(nodule: Nodule) -> dict[str, Any]:
    """Return the columns that `nodules` and `readings` share."""
    size, risk = nodule.size, nodule.risk
    return {
        "size_mm": size and round(size.largest_mm, 1),
        "size_is_lower_bound": size and size.lower_bound,
        **likeliest_descriptors(nodule),
        "not_assessed": ", ".join(nodule.not_assessed),
        "key_sop_uid": nodule.key_view.sop_uid,
        "key_frame": nodule.key_view.detection.frame,
        "disagreement": nodule.disagreement,
        "risk": risk and risk.probability,
        "risk_meaning": risk and risk.meaning,
        "risk_prevalence": risk and risk.prevalence,
    }


def likeliest_descriptors(nodule: Nodule) -> dict[str, str | None]:
    """Return each descriptor's most likely value, or None if it was not assessed."""
    shown = shown_values(nodule.descriptors)
    return {group: (", ".join(shown[group]) or NO_FOCI) if group in shown else None for group in GROUPS}


def grade_row(grade: Grade) -> dict[str, Any]:
    """Return the columns that `grades` and `reading_grades` share."""
    return {
        "system": grade.system,
        "edition": grade.edition,
        "source": grade.source,
        "category": grade.category,
        "range_low": grade.range[0],
        "range_high": grade.range[1],
        "probabilities": grade.probabilities,
        "advice": grade.advice,
        "advice_reason": grade.advice_reason,
        "biopsy_probability": grade.biopsy_probability,
        "advice_turns_on": ", ".join(other.descriptor for other in grade.alternatives) or None,
    }
