import pytest
from sqlalchemy import select

from pipeline.phantoms.dicom import Exam
from worker.intake import open_transfers as module
from worker.intake.open_transfers import OpenTransfers, TransferKey, complete_studies, insert_transfers
from worker.store.tables import transfers

STUDY = Exam("a").study_uid


@pytest.fixture
def tracker(settings, database):
    return OpenTransfers(settings, database)


def rows(database):
    with database.reading() as connection:
        return sorted(map(tuple, connection.execute(select(transfers.c.study_uid, transfers.c.receiving))))


def store_an_image(tracker, database, key):
    assert not tracker.renew(key)
    with database.writing() as connection:
        insert_transfers(connection, [key], 60)
    tracker.keep_open(key)


def test_a_connection_keeps_only_its_own_study_open_until_it_closes(tracker, database):
    store_an_image(tracker, database, TransferKey("1.1", "first"))
    store_an_image(tracker, database, TransferKey("1.2", "second"))
    tracker.close("first")
    tracker.tick()
    assert rows(database) == [("1.2", False)]
    assert tracker.renew(TransferKey("1.2", "second"))
    assert not tracker.renew(TransferKey("1.1", "first"))


def test_an_idle_connection_lets_its_study_close(tracker, database, monkeypatch):
    store_an_image(tracker, database, TransferKey(STUDY, "token"))
    monkeypatch.setattr(module, "IDLE_SECONDS", 0)
    tracker.tick()
    assert rows(database) == []


def test_only_a_slow_file_gets_a_row_of_its_own(tracker, database, image_file, monkeypatch):
    monkeypatch.setattr(module, "TICK_SECONDS", 600)
    file = tracker.begin_file(image_file())
    tracker.tick()
    assert rows(database) == []
    file.since -= 601
    tracker.tick()
    assert rows(database) == [(STUDY, True)]
    tracker.end_file(file, broken=False)
    tracker.tick()
    assert rows(database) == []


def test_a_broken_file_keeps_its_study_open_for_the_resend(tracker, database, image_file):
    tracker.end_file(tracker.begin_file(image_file()), broken=True)
    tracker.tick()
    tracker.tick()
    assert rows(database) == [(STUDY, False)]
    assert tracker.files_in_flight() == 0


def test_declaring_a_study_complete_still_waits_for_a_file_that_is_arriving(database):
    with database.writing() as connection:
        insert_transfers(connection, [TransferKey("1.1", "idle"), TransferKey("1.2", "idle")], 60)
        insert_transfers(connection, [TransferKey("1.1", "file")], 60, receiving=True)
    assert not complete_studies(database, ["1.1"])
    assert rows(database) == [("1.1", True), ("1.2", False)]
