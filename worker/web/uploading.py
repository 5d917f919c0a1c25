"""Passes a reader's files to the intake that STOW-RS uses, and reports the outcome of each."""

import os
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Literal, NamedTuple, Protocol

from sqlalchemy import Connection, select

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom.archive import files_in_zip
from pipeline.dicom.inputs import InputFile, is_dicomdir, is_system_file
from worker.common.chunks import chunks
from worker.intake.context import Transfer
from worker.intake.from_network import StoreResult, StoreStatus, Upload
from worker.intake.spooled_file import BLOCK_BYTES
from worker.store.spool import MEGABYTE
from worker.store.states import ConflictReason, ImageState
from worker.store.tables import images

FILES_PER_COMMIT = 32

Answers = list[tuple[str, StoreResult]]
"""Each file's name, and intake's answer to it."""


class Receiver(Protocol):
    """Receives the body of one upload request."""

    @property
    def wants_more(self) -> bool: ...

    def write(self, block: bytes) -> None: ...

    def finish(self) -> Answers: ...

    def close(self) -> None: ...


class FileOutcome(NamedTuple):
    """What happened to one uploaded file."""

    name: str
    outcome: Literal["added", "held", "set_aside", "failed"]
    """A file that `failed` is worth sending again."""
    reason: str = ""
    study_id: int | None = None


def receiver_for(transfer: Transfer, name: str) -> Receiver:
    """Choose by the file's name, as the command line does, or refuse a file that is never an image."""
    path = PurePosixPath(name)
    if is_dicomdir(path.name) or any(map(is_system_file, path.parts)):
        raise RefusalError(Reason.NOT_DICOM, "it is an index or a system file")
    return _Zip(transfer, name) if path.suffix.lower() == ".zip" else _File(transfer, name)


class _File:
    def __init__(self, transfer: Transfer, name: str) -> None:
        self._name, self._upload = name, Upload(transfer, name)

    @property
    def wants_more(self) -> bool:
        return self._upload.result is None

    def write(self, block: bytes) -> None:
        self._upload.write(block)

    def finish(self) -> Answers:
        return [(self._name, self._upload.finish())]

    def close(self) -> None:
        self._upload.abandon()


class _Zip:
    """Buffers a zip in the spool until it is complete, because a zip's index is at its end."""

    wants_more = True

    def __init__(self, transfer: Transfer, name: str) -> None:
        self._transfer, self._name = transfer, name
        self._incoming = transfer.context.spool.open()

    def write(self, block: bytes) -> None:
        settings, spool = self._transfer.context.settings, self._transfer.context.spool
        if self._incoming.size + len(block) > settings.max_file_mb * MEGABYTE:
            raise RefusalError(Reason.TOO_LARGE, f"it is larger than {settings.max_file_mb:,} MB")
        spool.require_room(settings.min_free_mb)
        with spool.writing():
            self._incoming.write(block)

    def finish(self) -> Answers:
        answers: Answers = []
        for members in chunks(files_in_zip(self._incoming.path), FILES_PER_COMMIT):
            uploads = []
            for member in members:
                name = self._name + member.name.removeprefix(str(self._incoming.path))
                try:
                    uploads.append((name, self._unpack(member, name)))
                except RefusalError as refusal:
                    answers.append((name, answer_to(refusal)))
            finished = Upload.finish_together([upload for _, upload in uploads])
            answers += zip([name for name, _ in uploads], finished, strict=True)
        return answers

    def close(self) -> None:
        with suppress(OSError):  # The zip reader keeps the file open, so unlinking alone would free nothing.
            os.truncate(self._incoming.path, 0)
        self._incoming.discard()

    def _unpack(self, member: InputFile, name: str) -> Upload:
        upload = Upload(self._transfer, name)
        try:
            with member.open() as stream:
                while not upload.result and (block := stream.read(BLOCK_BYTES)):
                    upload.write(block)
        except RefusalError:
            upload.abandon()
            raise
        return upload


def answer_to(refusal: RefusalError) -> StoreResult:
    return StoreResult(StoreStatus.CANNOT_UNDERSTAND, refusal.detail)


def outcome_of(connection: Connection, name: str, answer: StoreResult) -> FileOutcome:
    """Translate intake's answer into the outcome that the page shows."""
    if answer.status in {StoreStatus.OUT_OF_RESOURCES, StoreStatus.PROCESSING_FAILURE}:
        return FileOutcome(name, "failed", answer.comment)
    row = answer.stored and connection.execute(select(images).where(images.c.digest == answer.digest)).first()
    if not row:
        return FileOutcome(name, "set_aside", answer.comment)
    if row.objection:
        held, reason = row.state == ImageState.HELD, ConflictReason(row.objection).detail
        return FileOutcome(name, "held" if held else "set_aside", reason, row.study_id)
    if answer.repeat:
        return FileOutcome(name, "set_aside", ConflictReason.DUPLICATE.detail, row.study_id)
    return FileOutcome(name, "added", study_id=row.study_id)
