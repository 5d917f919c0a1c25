"""A nodule as the plain columns that clinicians query."""

from collections.abc import Sequence
from typing import Any

from pipeline.core.anatomy import Axis
from pipeline.core.annotations import Origin
from pipeline.core.descriptors import System
from pipeline.study.result import Dimension, Grade, Location, Nodule, RecordedStructure, volume_ml
from pipeline.study.wording import doubts_about
from pipeline.tirads.description import GROUPS
from pipeline.tirads.table import Score, load_table
from pipeline.tirads.uncertainty import likeliest_description, shown_values

NO_FOCI = "none_seen"


def nodule_row(nodule: Nodule) -> dict[str, Any]:
    """Return the columns that `nodules` and `readings` share."""
    size, risk, key = nodule.size, nodule.risk, nodule.key_view
    measured = _measured_row(nodule.location, nodule.dimensions)
    if size:
        measured["origins"]["size"] = size.source if isinstance(size.source, Origin) else Origin.OUTLINE
    return {
        **measured,
        "size_mm": size and round(size.largest_mm, 1),
        "size_is_lower_bound": size and size.lower_bound,
        **likeliest_descriptors(nodule),
        "not_assessed": ", ".join(nodule.not_assessed),
        "key_sop_uid": key.sop_uid if key else "",
        "key_frame": key.detection.frame if key else 0,
        "disagreement": nodule.disagreement,
        "acr_points": None if nodule.undescribed else acr_score(nodule).points,
        "risk": risk and risk.probability,
        "risk_meaning": risk and risk.meaning,
        "risk_prevalence": risk and risk.prevalence,
    }


def structure_row(structure: RecordedStructure) -> dict[str, Any]:
    """Return the plain columns of `structures`."""
    return {
        "structure": structure.kind_name,
        "neck_level": structure.location.neck_level,
        **_measured_row(structure.location, structure.dimensions),
    }


def _measured_row(location: Location, dimensions: Sequence[Dimension]) -> dict[str, Any]:
    origins = {part: source.origin for part, source in location.sources.items()}
    by_axis: dict[str, float | None] = {f"{axis}_mm": None for axis in Axis}
    for dimension in dimensions:
        if dimension.axis:
            by_axis[f"{dimension.axis}_mm"] = round(dimension.mm, 1)
            origins[dimension.axis.value] = dimension.source.origin
    return {
        "side": location.side,
        "level": location.level,
        "sonographer_number": location.number,
        **by_axis,
        "dimensions": " x ".join(f"{round(dimension.mm, 1):g}" for dimension in dimensions) or None,
        "volume_ml": volume_ml(dimensions),
        "origins": origins,
        "measurement_doubts": " ".join(doubts_about(dimensions)) or None,
    }


def acr_score(nodule: Nodule) -> Score:
    """Count ACR's points for the descriptors shown."""
    return load_table(System.ACR).score(likeliest_description(nodule.descriptors))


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
