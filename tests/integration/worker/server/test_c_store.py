"""The DICOM listener, called by DCMTK, by pynetdicom and by hand."""

import errno
import os
import socket
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pydicom
import pytest
from pydicom import uid

from pipeline.dicom.header import RESULT_MANUFACTURER, Patient
from pipeline.phantoms.dicom import Exam
from tests.support.encodings import transcode
from tests.support.peers import LOOPBACK, echoscu, storescu
from tests.support.servers import outage, wait_until
from tests.support.serving import Caller, command_set, data_set, incoming, listening
from tests.support.site import MILD, SUSPICIOUS, outcomes, scan
from worker.common.chunks import chunks
from worker.intake import group_commit
from worker.store.tables import images, jobs, studies

SUCCESS, RETRY, UNREADABLE, TOO_LARGE = 0x0000, 0xA700, 0xC000, 0xC001
DATA, RELEASE, RELEASED, ABORT = 4, 5, 6, 7


def store(ports, dataset):
    with Caller(ports.dicom) as caller:
        return caller.store(dataset if isinstance(dataset, bytes) else data_set(dataset))


def spooled(site):
    return [site.spool.path(row["digest"]) for row in site.rows("SELECT digest FROM images")]


def test_dcmtk_echoes_and_stores_and_a_resend_changes_nothing(database_url, site, ports):
    files = [site.save(scan(number=number, shade=MILD)) for number in (1, 2)]
    assert echoscu(ports.dicom).returncode == storescu(ports.dicom, *files).returncode == 0
    assert list(map(pydicom.dcmread, spooled(site))) == list(map(pydicom.dcmread, files))
    assert site.count(jobs) == 2
    before = site.rows("SELECT * FROM studies"), site.rows("SELECT * FROM images")
    assert storescu(ports.dicom, *files, calling="ANOTHER").returncode == 0
    assert (site.rows("SELECT * FROM studies"), site.rows("SELECT * FROM images")) == before


@pytest.mark.parametrize("encoding", ["implicit", "big_endian", "deflated", "rle", "jpeg_lossless"])
def test_a_file_is_kept_in_the_syntax_that_it_came_in(site, ports, tmp_path, encoding):
    file = transcode(site.save(scan(shade=SUSPICIOUS)), encoding, tmp_path / "other.dcm")
    sent = pydicom.dcmread(file)
    with ports.association((sent.SOPClassUID, sent.file_meta.TransferSyntaxUID)) as association:
        assert association.send_c_store(sent).Status == SUCCESS
    assert pydicom.dcmread(*spooled(site)).file_meta.TransferSyntaxUID == sent.file_meta.TransferSyntaxUID
    site.drain()
    assert outcomes(site.result()) == [("analysed", None)]


def test_the_senders_first_lossless_choice_wins_in_each_context(ports):
    image, explicit, implicit = (
        uid.UltrasoundImageStorage,
        uid.ExplicitVRLittleEndian,
        uid.ImplicitVRLittleEndian,
    )
    proposals = {
        (image, (uid.JPEGBaseline8Bit, explicit, implicit)): explicit,
        (image, (implicit, explicit)): implicit,
        (image, (uid.JPEGBaseline8Bit,)): uid.JPEGBaseline8Bit,
        (image, (uid.JPEG2000MC, uid.RLELossless, explicit)): uid.RLELossless,
        (image, (uid.JPEG2000MC,)): None,
        ("1.2.840.10008.5.1.4.1.2.2.1", (explicit,)): None,  # C-FIND.
    }
    with ports.association(*((sop_class, list(each)) for sop_class, each in proposals)) as association:
        chosen = {each.context_id: each.transfer_syntax[0] for each in association.accepted_contexts}
    assert [chosen.get(1 + 2 * index) for index in range(len(proposals))] == list(proposals.values())


@pytest.mark.parametrize(
    "sop_class", ["1.2.840.10008.5.1.4.1.1.6", "1.2.840.113619.4.999", uid.CTImageStorage]
)
def test_retired_private_and_foreign_classes_are_stored(site, ports, sop_class):
    dataset = scan()
    dataset.SOPClassUID = sop_class
    with ports.association((sop_class, uid.ExplicitVRLittleEndian)) as association:
        assert association.send_c_store(dataset).Status == SUCCESS
    assert site.rows("SELECT sop_class_uid FROM images") == [{"sop_class_uid": sop_class}]


def test_conflicts_are_held_and_another_encoding_is_not_one(site, ports, tmp_path):
    first = site.save(scan())
    assert storescu(ports.dicom, first).returncode == 0
    assert ports.stow(transcode(first, "rle", tmp_path / "rle.dcm")).status_code == 200
    assert site.result()["status"] == "pending"
    assert store(ports, scan(shade=MILD)) == store(ports, scan(Exam("a", Patient(id="other")), 2)) == SUCCESS
    assert outcomes(site.result())[1:] == [("held", "other_pixels"), ("held", "other_patient")]


def test_the_file_and_its_name_are_synced_before_success(site, ports, monkeypatch):
    synced, sync = set(), os.fsync
    monkeypatch.setattr(
        os, "fsync", lambda descriptor: (sync(descriptor), synced.add(os.fstat(descriptor).st_ino))
    )
    assert store(ports, scan()) == SUCCESS
    (path,) = spooled(site)
    assert {each.stat().st_ino for each in (path, path.parent, path.parent.parent)} <= synced


@pytest.mark.parametrize("failing_call", [1, 2])
def test_a_sync_that_fails_is_no_success(site, ports, monkeypatch, failing_call):
    calls = []

    def sync(_descriptor):
        calls.append(None)
        if len(calls) == failing_call:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", sync)
    assert [store(ports, scan()), store(ports, scan())] == [RETRY, SUCCESS]
    assert (site.count(images), incoming(site)) == (1, [])


def test_a_nearly_full_disk_makes_the_sender_retry(site):
    with listening(site, min_free_mb=1 << 40) as ports:
        assert "OutOfResources" in storescu(ports.dicom, site.save(scan())).stdout
        response = ports.stow(site.save(scan()))
    assert (response.status_code, response.headers["Retry-After"]) == (503, "30")
    assert (site.count(images, ~images.c.refused), incoming(site)) == (0, [])


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_an_absent_database_makes_the_sender_retry(database_url, postgresql, site, ports_with_token):
    ports = ports_with_token
    with outage(postgresql):
        assert store(ports, scan()) == RETRY
        assert ports.stow(site.save(scan())).status_code == 503
        assert ports.request("GET", f"/api/studies/{Exam('a').study_uid}").status_code == 503
    assert store(ports, scan()) == SUCCESS
    assert site.count(jobs) == 1


def test_senders_share_a_commit_and_one_bad_file_fails_alone(site, ports, monkeypatch):
    sizes, others_wait = [], threading.Semaphore(0)
    record, submit = group_commit.ImageRecorder.record, group_commit.GroupCommitter.submit

    def slow_record(self, files, quiet_seconds, **options):
        sizes.append(len(files))
        for _ in range(4 if len(sizes) == 1 else 0):
            assert others_wait.acquire(timeout=60)
        if any(each.header.study_uid == Exam("bad").study_uid for each in files):
            raise ValueError
        return record(self, files, quiet_seconds, **options)

    monkeypatch.setattr(group_commit.ImageRecorder, "record", slow_record)
    monkeypatch.setattr(
        group_commit.GroupCommitter, "submit", lambda *args: (submit(*args), others_wait.release())
    )
    with ThreadPoolExecutor(4) as senders:
        first = senders.submit(store, ports, scan("first"))
        wait_until(lambda: sizes)
        statuses = list(senders.map(lambda key: store(ports, scan(key)), ["a", "bad", "c"]))
    assert (first.result(), statuses) == (SUCCESS, [SUCCESS, 0x0110, SUCCESS])
    assert (sizes[:2], site.count(images)) == ([1, 3], 3)


def test_a_file_that_is_too_large_or_unreadable_is_refused_and_the_association_goes_on(site):
    large = scan()
    large.PixelData = bytes(2 << 20)
    with listening(site, max_file_mb=1) as ports, Caller(ports.dicom) as caller:
        contents = data_set(large), b"not a data set", b"", data_set(scan())
        assert list(map(caller.store, contents)) == [TOO_LARGE, UNREADABLE, UNREADABLE, SUCCESS]
    assert (site.count(images), incoming(site)) == (1, [])


def test_a_transfer_that_breaks_off_leaves_only_a_failed_image(site, ports):
    with Caller(ports.dicom) as caller:
        caller.begin_store()
        caller.send(data_set(scan())[:-100])
        wait_until(lambda: incoming(site))
    wait_until(lambda: not incoming(site) and site.count(images))
    assert (site.count(images), site.count(images, images.c.refused)) == (1, 1)


def fragments(content, size, *, command):
    """They end with an empty one, as some senders' do."""
    pieces = [*(content[start : start + size] for start in range(0, len(content), size)), b""]
    return [struct.pack(">LBB", len(each) + 2, 1, command | (not each) << 1) + each for each in pieces]


def pdu(kind, content):
    return struct.pack(">BxL", kind, len(content)) + content


@pytest.mark.parametrize(("size", "in_a_pdu"), [(2, 1), (10, 7), (1 << 20, 99)])
def test_any_framing_gives_the_same_files_even_with_a_release_straight_after(site, ports, size, in_a_pdu):
    sent, stream = [data_set(scan(number=number)) for number in (1, 2)], []
    for content in sent:
        stream += fragments(command_set(), size, command=True) + fragments(content, size, command=False)
    pdus = [pdu(DATA, b"".join(each)) for each in chunks(stream, in_a_pdu)]
    with Caller(ports.dicom) as caller:
        caller.socket.sendall(b"".join(pdus) + pdu(RELEASE, bytes(4)))
        assert (caller.status(), caller.status(), caller.read_pdu()[0]) == (SUCCESS, SUCCESS, RELEASED)
    assert {path.read_bytes()[-len(content) :] for path in spooled(site) for content in sent} >= set(sent)


MISDEEDS = {
    "data with no command": lambda caller: caller.send(b"data", last=True),
    "a query": lambda caller: caller.begin_store(field=0x20),
    "no command set": lambda caller: caller.send(b"\xff" * 9, command=True, last=True),
    "an endless command": lambda caller: caller.socket.sendall(
        struct.pack(">BxLLBB", 4, 1 << 31, 1 << 30, 1, 1)
    ),
    "a fragment past its PDU": lambda caller: caller.socket.sendall(struct.pack(">BxLLBB", 4, 8, 99, 1, 1)),
    "a command in a data set": lambda caller: (
        caller.begin_store(),
        caller.send(b"da"),
        caller.begin_store(),
    ),
    "another context": lambda caller: (caller.begin_store(), caller.send(b"da", context=3)),
}


def test_a_peer_that_breaks_the_protocol_is_aborted(site, ports):
    for name, misdeed in MISDEEDS.items():
        with Caller(ports.dicom) as caller:
            misdeed(caller)
            assert caller.read_pdu()[0] == ABORT, name
    for opening in (b"GET / HTTP/1.1\r\n\r\n", b"\1\0\0\0\0\2no", b"\1\0\xff\xff\xff\xff"):
        with socket.create_connection((LOOPBACK, ports.dicom), timeout=60) as connection:
            connection.sendall(opening)
            assert connection.recv(1)[0] == ABORT
    assert (store(ports, scan()), incoming(site)) == (SUCCESS, [])


def test_port_checks_take_no_place_and_one_association_too_many_is_told_to_wait(site):
    with listening(site, max_associations=1) as ports, ExitStack() as connections:
        for _ in range(12):
            connections.enter_context(socket.create_connection((LOOPBACK, ports.dicom)))
        with Caller(ports.dicom):
            refused = echoscu(ports.dicom).stdout
        assert "Transient" in refused and "Local Limit Exceeded" in refused
        wait_until(lambda: echoscu(ports.dicom).returncode == 0)


def test_our_own_results_are_dropped_before_they_touch_the_timer(site, ports):
    site.send(scan())
    site.drain()
    marked = scan(number=2)
    marked.Manufacturer = RESULT_MANUFACTURER
    before = site.rows("SELECT * FROM studies")
    with Caller(ports.dicom) as caller:
        assert caller.store(data_set(marked)) == SUCCESS
        assert site.rows("SELECT * FROM transfers") == []
    assert (site.rows("SELECT * FROM studies"), site.count(images), incoming(site)) == (before, 1, [])


def test_a_study_that_is_deleted_during_its_association_is_created_again(site, ports):
    with Caller(ports.dicom) as caller:
        assert caller.store(data_set(scan(number=1))) == SUCCESS
        with site.database.writing() as connection:
            connection.execute(studies.delete())
        assert caller.store(data_set(scan(number=2))) == SUCCESS
    assert (site.count(studies), site.count(images), site.count(jobs)) == (1, 1, 1)
