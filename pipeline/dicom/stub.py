"""The stub that is stored for a refused image: its header alone, with the refusal in the preamble.

A stub goes through analysis like any image and fails there, so its study is never taken for complete.
"""

from contextlib import suppress
from typing import BinaryIO

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom import dataset
from pipeline.dicom.inputs import STUB_BYTES

_MARK = b"thyrad stub|"
_PREAMBLE_BYTES = 128


def make_stub(file: BinaryIO, refusal: RefusalError) -> bytes | None:
    """Return the stub for a whole or partial file, or None if its header names no study and image."""
    file.seek(0)
    start = dataset.PREAMBLE_BYTES if dataset.has_preamble(file.read(dataset.PREAMBLE_BYTES)) else 0
    attributes = dataset.parse(file).attributes
    if not (attributes.code("StudyInstanceUID") and attributes.code("SOPInstanceUID")):
        return None
    length = min(file.tell(), STUB_BYTES) - start
    file.seek(start)
    preamble = _MARK + f"{refusal.reason}|{refusal.detail}".encode("ascii", "replace")
    return preamble[:_PREAMBLE_BYTES].ljust(_PREAMBLE_BYTES) + b"DICM" + file.read(length)


def check_not_stub(start: bytes) -> None:
    """Raise the refusal that a stub records, given a file's first bytes."""
    if start.startswith(_MARK):
        reason, _, detail = start[len(_MARK) : _PREAMBLE_BYTES].decode("ascii", "replace").partition("|")
        with suppress(ValueError):
            raise RefusalError(Reason(reason), "".join(filter(str.isprintable, detail)).strip())
