"""Copies a file into the spool, and describes it for recording."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.annotations.measurement_report import read_measurement_report
from pipeline.annotations.vocabulary import Vocabulary
from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Outcome, Reason
from pipeline.dicom.discover import InputFile
from pipeline.dicom.header import Header
from pipeline.dicom.image import read_header
from pipeline.dicom.refusals import refusing
from pipeline.dicom.rejection import RejectionNote, read_rejection_note
from pipeline.dicom.stub import make_stub
from worker.store.spool import Incoming, Spool

BLOCK_BYTES = 1 << 15
"""Stays in the processor's cache while it is read, hashed and written.

A larger write makes Linux take larger runs of free pages, which a virtual machine must often fetch from its
host first.
"""


@dataclass(frozen=True)
class SpooledFile:
    """A file that is in the spool and names a study."""

    file: str
    """The file's name, or its sender's, for messages."""
    digest: str
    header: Header
    note: RejectionNote | None = None
    refusal: RefusalError | None = None
    """Why the image was refused. The spool then has only a stub of its header."""
    is_measurement_report: bool = False
    """It is the scanner's report of the thyroid, so it is analysed although it is no image."""


@dataclass(frozen=True)
class RejectedFile:
    """A file that no study's result will list."""

    file: str
    outcome: Outcome
    reason: str
    detail: str
    study_uid: str | None = None
    sop_uid: str | None = None
    number: int | None = None
    """Its position among the files of one command, from 1."""


def identity_of(header: Header) -> dict[str, Any]:
    """Return the header's patient and order details, by their column names in `images` and `studies`."""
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
        "referrer": header.referrer,
        "indication": header.indication,
        "synthetic": header.synthetic,
        "scanner": header.scanner,
    }


def describe_file(name: str, incoming: Incoming, header: Header, vocabulary: Vocabulary) -> SpooledFile:
    """Read what intake must know of a file beyond its header."""
    note = read_rejection_note(incoming.path, header)
    report = read_measurement_report(incoming.path, header, vocabulary)
    return SpooledFile(name, incoming.digest, header, note, is_measurement_report=report is not None)


def spool_file(spool: Spool, source: InputFile, vocabulary: Vocabulary) -> SpooledFile | RejectedFile:
    """Copy a file to the spool. The header is read from the copy, so it describes what is analysed."""
    incoming = spool.open()
    try:
        with spool.writing():
            for block in _blocks(source):
                incoming.write(block)
        header = read_header(incoming.path)
        if header.own_result:
            raise RefusalError(Reason.OWN_RESULT, "thyrad made it")
        spooled = describe_file(source.name, incoming, header, vocabulary)
        spool.keep(incoming)
        return spooled
    except RefusalError as refusal:
        rejected = RejectedFile(source.name, refusal.reason.outcome, refusal.reason, refusal.detail)
        return spool_stub(spool, source.name, incoming.path, refusal) or rejected
    finally:
        incoming.discard()


def spool_stub(spool: Spool, name: str, received: Path, refusal: RefusalError) -> SpooledFile | None:
    """Spool a stub of a refused file, if the bytes received name an ultrasound image and its study."""
    with suppress(RefusalError):
        with refusing("the file"), received.open("rb") as file:
            stub = make_stub(file, refusal)
        if stub:
            with spool.receive([stub]) as incoming:
                header = read_header(incoming.path)
                if header.own_result or header.not_ultrasound:
                    raise refusal
            return SpooledFile(name, incoming.digest, header, refusal=refusal)
    return None


def _blocks(source: InputFile) -> Iterator[bytes]:
    try:
        with source.open() as stream:
            while block := stream.read(BLOCK_BYTES):
                yield block
    except OSError as error:  # The sender's disk, not the spool's.
        raise RefusalError(Reason.UNREADABLE, f"it cannot be read: {error.strerror}") from None
