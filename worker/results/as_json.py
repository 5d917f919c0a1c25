"""A report as one line of JSON. Unless signed it holds no time, so equal results are equal lines."""

import json
from collections.abc import Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from pipeline.study.result import Dimension, Location, Nodule, NoduleView, RecordedStructure, volume_ml
from worker.results.reports import ReaderDecision, Report
from worker.results.rows import nodule_row


def json_line(report: Report) -> str:
    """Return a report as one line of JSON."""
    line = {
        "study_uid": report.study_uid,
        "revision": report.revision,
        "status": report.status,
        "complete": report.complete,
        "review": report.review,
        "bundle": {"id": report.bundle_id, "status": report.bundle_status},
        "review_stage": report.review_stage,
        "signed_by": report.signed_by,
        "report": report.signed_report or None,
        "model_status": report.model_status,
        "summary": report.summary,
        "notes": report.sentences,
        "alert": report.alert,
        "synthetic": report.synthetic,
        "is_prior": report.is_prior,
        "patient": {
            "id": report.patient_id,
            "issuer": report.patient_issuer,
            "name": report.patient_name,
            "sex": report.sex,
        },
        "referrer": report.referrer,
        "accession": report.accession,
        "study_date": report.study_date,
        "images": [
            {name: getattr(image, name) for name in ("sop_uid", "outcome", "reason", "detail", "file")}
            for image in report.images
        ],
        "nodules": [
            {
                "id": number,
                "name": report.name_of(number),
                **_nodule(nodule),
                **_review(report, number),
                "overlay": report.overlays.get(number),
            }
            for number, nodule in report.nodules.items()
        ],
        "dismissed": [{"id": number, **_review(report, number)} for number in report.dismissed],
        "possible_findings": [
            {"id": number, "name": report.name_of(number), **_nodule(nodule)}
            for number, nodule in report.possible_findings.items()
        ],
        "structures": [_structure(structure) for structure in report.structures],
    }
    return json.dumps(line, default=to_jsonable_python)


def _review(report: Report, number: int) -> dict[str, Any]:
    """Return a nodule's review. The model's nodule is included only once a reader has acted on it."""
    verdict, seen = report.decision_on(number), report.model_nodules.get(number)
    changed = verdict.decision != ReaderDecision().decision or seen != report.nodules.get(number)
    return verdict._asdict() | {"model": _nodule(seen) if seen and changed else None}


def _nodule(nodule: Nodule) -> dict[str, Any]:
    row, key = nodule_row(nodule), nodule.key_view
    grade = None if nodule.undescribed else nodule.grade
    return {
        "grade": grade,
        "acr_points": row["acr_points"],
        "size_mm": row["size_mm"],
        "size_is_lower_bound": row["size_is_lower_bound"],
        "size_source": nodule.size and nodule.size.source,
        "advice": grade and grade.advice,
        "not_assessed": nodule.not_assessed,
        "notes": nodule.notes,
        "descriptors": nodule.descriptors,
        "disagreement": nodule.disagreement,
        "risk": nodule.risk,
        "grades": nodule.grades if grade else [],
        "key_view": key and {"sop_uid": key.sop_uid, "frame": key.detection.frame},
        "views": [_view(view) for view in nodule.views],
        **_measured(nodule.location, nodule.dimensions),
    }


def _structure(structure: RecordedStructure) -> dict[str, Any]:
    return {
        "structure": structure.kind_name,
        "neck_level": structure.location.neck_level,
        **_measured(structure.location, structure.dimensions),
        "images": [{"sop_uid": sop_uid, "frame": frame} for sop_uid, frame in structure.images],
    }


def _measured(location: Location, dimensions: Sequence[Dimension]) -> dict[str, Any]:
    return {
        "side": location.side,
        "level": location.level,
        "sonographer_number": location.number,
        "location_sources": location.sources,
        "dimensions_mm": [round(dimension.mm, 1) for dimension in dimensions],
        "dimensions": dimensions,
        "volume_ml": volume_ml(dimensions),
    }


def _view(view: NoduleView) -> dict[str, Any]:
    shown = ("frame", "pane", "plane", "confidence", "clipped", "size", "outline")
    return {"sop_uid": view.sop_uid} | {name: getattr(view.detection, name) for name in shown}
