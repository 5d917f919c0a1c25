"""The requests are queued before the thread starts, so that their grouping is certain."""

from unittest.mock import MagicMock, Mock

import pytest

from worker.common.errors import DatabaseError
from worker.intake import group_commit
from worker.intake.fingerprint import PixelFingerprint
from worker.intake.group_commit import CommitRequest, GroupCommitter
from worker.intake.receipt import Receipt
from worker.intake.recorder import IntakeOptions
from worker.intake.spooled_file import SpooledFile
from worker.settings import Settings
from worker.store.states import Priority


@pytest.fixture
def transactions(monkeypatch):
    """The names of the files in each transaction that was begun. A file's name says how it fares."""
    begun = []

    def recorder(_connection, _spool, _options, fingerprint, _share):
        def record(files, _quiet_seconds, **_options):
            begun.append(names := [file.file for file in files])
            if "bad" in names:
                raise ValueError("bad")
            if "outage" in names:
                raise DatabaseError("outage")
            if "conflict" in names:
                assert fingerprint("stored") == PixelFingerprint("decoded")
            return Receipt(repeats=[file for file in files if file.file == "repeat"])

        return Mock(record=record)

    monkeypatch.setattr(group_commit, "ImageRecorder", recorder)
    monkeypatch.setattr(group_commit, "fingerprint_in", lambda *_: PixelFingerprint("decoded"))
    return begun


def commit(*names):
    """Return, for each file, whether it was a repeat, or the type of its error."""
    committer = GroupCommitter(Settings(), MagicMock(), MagicMock(), files_in_flight=lambda: 0)
    requests = []
    for name in names:
        options = IntakeOptions(Priority.URGENT if name == "urgent" else Priority.ROUTINE)
        requests.append(CommitRequest(SpooledFile(name, name, header=None), options, None))
        committer.submit(requests[-1:])
    results = []
    with committer:
        for request in requests:
            try:
                results.append(committer.wait_for(request))
            except (ValueError, DatabaseError) as error:
                results.append(type(error))
    return results


def test_waiting_files_share_one_transaction_and_get_their_own_results(transactions):
    assert commit("a", "repeat", "b") == [False, True, False]
    assert transactions == [["a", "repeat", "b"]]


def test_urgent_files_are_committed_first(transactions):
    commit("a", "urgent", "b")
    assert transactions == [["urgent"], ["a", "b"]]


def test_a_bad_file_fails_alone(transactions):
    assert commit("a", "bad", "b") == [False, ValueError, False]


def test_an_outage_fails_all_files_without_trying_each(transactions):
    assert commit("a", "outage") == [DatabaseError, DatabaseError]
    assert len(transactions) == 1


def test_a_file_that_needs_decoding_delays_no_other(transactions):
    assert commit("conflict", "a") == [False, False]
    assert transactions[-2:] == [["a"], ["conflict"]]
