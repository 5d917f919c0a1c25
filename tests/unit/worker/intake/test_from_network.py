"""The status that a sender gets for each thing that can happen to its file, and what is recorded."""

from dataclasses import replace
from unittest.mock import Mock

import pytest
from sqlalchemy import select

from pipeline.dicom.header import RESULT_MANUFACTURER
from worker.common.errors import DatabaseError, SpoolError
from worker.intake.context import Transfer, open_intake
from worker.intake.from_network import StoreStatus, Upload
from worker.intake.recorder import ImageRecorder
from worker.intake.routing import Routes, Sender
from worker.store.spool import MEGABYTE
from worker.store.tables import images

ROUTES = Routes(rule=[{"name": "no CT", "when": {"Modality": "CT"}, "action": "ignore"}])


@pytest.fixture
def transfer(settings, database):
    with open_intake(settings.model_copy(update={"max_file_mb": 1}), database, ROUTES) as context:
        yield Transfer(context, Sender("test"))
        assert context.spool.in_transit() == []
        assert context.open_transfers.files_in_flight() == 0


def send(transfer, content):
    upload = Upload(transfer)
    upload.write(content)
    return upload.finish()


def recorded(database):
    with database.reading() as connection:
        refusals = connection.scalars(select(images.c.refused))
        return ["failed" if refused else "stored" for refused in refusals]


def test_success_means_spooled_and_recorded_and_a_repeat_adds_nothing(transfer, database, image_file):
    content = image_file().read_bytes()
    first, second = send(transfer, content), send(transfer, content)
    assert (first.status, first.stored, first.repeat) == (StoreStatus.SUCCESS, True, False)
    assert (second.status, second.repeat) == (StoreStatus.SUCCESS, True)
    assert transfer.context.spool.has(first.digest)
    assert recorded(database) == ["stored"]


@pytest.mark.parametrize("change", [{"Modality": "CT"}, {"Manufacturer": RESULT_MANUFACTURER}])
def test_an_unwanted_file_succeeds_and_is_not_stored(transfer, database, image_file, change):
    result = send(transfer, image_file(**change).read_bytes())
    assert (result.status, result.stored, recorded(database)) == (StoreStatus.SUCCESS, False, [])


@pytest.mark.parametrize("content", [b"", b"This is not DICOM."])
def test_what_is_not_dicom_cannot_be_understood(transfer, database, content):
    assert (send(transfer, content).status, recorded(database)) == (StoreStatus.CANNOT_UNDERSTAND, [])


def test_a_file_that_is_too_large_is_recorded_as_failed(transfer, database, image_file):
    result = send(transfer, image_file().read_bytes() + bytes(MEGABYTE))
    assert (result.status, recorded(database)) == (StoreStatus.TOO_LARGE, ["failed"])


def test_a_file_of_another_study_than_the_request_names_is_refused(transfer, database, image_file):
    result = send(replace(transfer, study_uid="1.2.3"), image_file().read_bytes())
    assert (result.status, recorded(database)) == (StoreStatus.OTHER_STUDY, ["failed"])


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (DatabaseError("secret"), StoreStatus.OUT_OF_RESOURCES),
        (SpoolError("secret"), StoreStatus.OUT_OF_RESOURCES),
        (KeyError("secret"), StoreStatus.PROCESSING_FAILURE),
    ],
)
def test_a_fault_is_never_a_success_and_is_not_quoted(transfer, image_file, monkeypatch, error, status):
    monkeypatch.setattr(ImageRecorder, "record", Mock(side_effect=error))
    result = send(transfer, image_file().read_bytes())
    assert result.status is status
    assert "secret" not in result.comment


def test_a_refusal_that_cannot_be_recorded_is_not_final(transfer, image_file, monkeypatch):
    monkeypatch.setattr(ImageRecorder, "record", Mock(side_effect=DatabaseError("outage")))
    assert send(transfer, image_file().read_bytes() + bytes(MEGABYTE)).status is StoreStatus.OUT_OF_RESOURCES


def test_a_resend_replaces_the_record_of_a_broken_transfer(transfer, database, image_file):
    content, upload = image_file().read_bytes(), Upload(transfer)
    upload.write(content[:-1000])
    upload.abandon()
    assert upload.result.status is StoreStatus.OUT_OF_RESOURCES
    send(transfer, image_file(number=2).read_bytes())  # Its commit includes or follows the failure's.
    assert sorted(recorded(database)) == ["failed", "stored"]
    assert send(transfer, content).status is StoreStatus.SUCCESS
    assert recorded(database) == ["stored", "stored"]
