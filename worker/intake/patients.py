"""Maps a header onto the columns that say whose image it is."""

from typing import Any

from pipeline.dicom.header import Header


def identity_of(header: Header) -> dict[str, Any]:
    return {
        "patient_id": header.patient.id,
        "patient_issuer": header.patient.issuer,
        "patient_name": header.patient.name,
        "birth_date": header.patient.birth_date,
        "sex": header.patient.sex,
        "age_years": header.patient.age_years,
        "accession": header.accession,
        "study_date": header.study_date,
        "description": header.study_description,
        "synthetic": header.synthetic,
        "scanner": header.scanner,
    }
