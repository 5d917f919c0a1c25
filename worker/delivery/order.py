"""The details of an order that an HL7 report quotes, from an image's header or from an earlier message."""

import re
from dataclasses import dataclass
from typing import Self

from pipeline.dicom.attributes import Attributes
from pipeline.dicom.identity import identifier_of, study_date_of, text_of
from worker.hl7.names import name_parts
from worker.hl7.parsing import Segment

THYROID_ULTRASOUND = ("25010-0", "US Thyroid gland", "LN")
_TIME = re.compile(r"(?:[01]\d|2[0-3])(?:[0-5]\d){0,2}")


@dataclass(frozen=True)
class Order:
    """Names are in HL7's order of parts."""

    placer_number: str = ""
    filler_number: str = ""
    procedure: tuple[str, ...] = THYROID_ULTRASOUND
    examined_at: str = ""
    requester: tuple[str, ...] = ()
    referrer: tuple[str, ...] = ()
    visit_number: str = ""

    @classmethod
    def of_header(cls, header: Attributes, accession: str) -> Self:
        """Read an image's order. If the study has since moved to another accession number, only its time."""
        if identifier_of(header, "AccessionNumber") not in {accession, ""}:
            return cls(examined_at=_examined_at(header))
        places = [*header.items("RequestAttributesSequence"), header]

        def first(keyword: str) -> str:
            return next(filter(None, (text_of(place, keyword) for place in places)), "")

        referrer = first("ReferringPhysicianName")
        return cls(
            placer_number=first("PlacerOrderNumberImagingServiceRequest"),
            filler_number=first("FillerOrderNumberImagingServiceRequest"),
            procedure=_procedure(header),
            examined_at=_examined_at(header),
            requester=name_parts(first("RequestingPhysician") or referrer),
            referrer=name_parts(referrer),
            visit_number=first("AdmissionID"),
        )

    @classmethod
    def of_message(cls, message: list[Segment]) -> Self:
        """Read the order that one of thyrad's own reports was sent under."""
        segments = {segment.name: segment for segment in message}
        request, visit = segments["OBR"], segments["PV1"]
        return cls(
            placer_number=request.text(2),
            filler_number=request.text(3),
            procedure=tuple(request.text(4, part) for part in (1, 2, 3)),
            examined_at=request.text(7),
            requester=tuple(request.text(16, part) for part in range(2, 7)),
            referrer=tuple(visit.text(8, part) for part in range(2, 7)),
            visit_number=visit.text(19),
        )


def _procedure(header: Attributes) -> tuple[str, ...]:
    for code in header.items("ProcedureCodeSequence"):
        if text_of(code, "CodeValue"):
            return tuple(
                text_of(code, name) for name in ("CodeValue", "CodeMeaning", "CodingSchemeDesignator")
            )
    return THYROID_ULTRASOUND


def _examined_at(header: Attributes) -> str:
    day = study_date_of(header)
    if day is None or day.year < 1000:
        return ""
    time = _TIME.match(header.code("StudyTime").replace(":", ""))
    return day.strftime("%Y%m%d") + (time[0] if time else "")
