from types import SimpleNamespace
from unittest.mock import Mock
from xml.etree import ElementTree

import pytest
from fastapi import HTTPException
from pydicom import Dataset

from worker.intake.from_network import StoreResult, StoreStatus
from worker.server.http import stow
from worker.server.http.stow import MultipartBody, build_response

CONTENT_TYPE = 'multipart/related; type="application/dicom"; boundary=edge'
HEADER = SimpleNamespace(sop_class_uid="1.2", sop_uid="1.2.3")
STORED, REFUSED = (
    StoreResult(StoreStatus.SUCCESS, header=HEADER),
    StoreResult(StoreStatus.OTHER_STUDY, header=HEADER),
)
UNREADABLE = StoreResult(StoreStatus.CANNOT_UNDERSTAND)


@pytest.fixture(autouse=True)
def intake(monkeypatch):
    """Stands in for intake. A part that is the name of a status gets that status."""
    seen = SimpleNamespace(commits=[], abandoned=[])

    class FakeUpload:
        def __init__(self, _transfer):
            self.content, self.result = b"", None

        def write(self, block):
            self.content += block

        def abandon(self):
            seen.abandoned.append(self.content)

        @staticmethod
        def finish_together(uploads):
            seen.commits.append(contents := [upload.content for upload in uploads])
            return [
                StoreResult(StoreStatus.__members__.get(content.decode(), StoreStatus.SUCCESS))
                for content in contents
            ]

    monkeypatch.setattr(stow, "Upload", FakeUpload)
    monkeypatch.setattr(stow, "GATHERING_SECONDS", 600)
    return seen


def multipart(*parts):
    opening = b"--edge\r\nContent-Type: application/dicom\r\n\r\n"
    return b"".join(opening + part + b"\r\n" for part in parts) + b"--edge--"


def post(content, content_type=CONTENT_TYPE, block_size=1 << 16):
    """Return the HTTP status with which the body is refused, or 200."""
    try:
        body = MultipartBody(Mock(), content_type)
    except HTTPException as refusal:
        return refusal.status_code
    try:
        for start in range(0, len(content), block_size):
            body.write(content[start : start + block_size])
        body.finish()
    except HTTPException as refusal:
        return refusal.status_code
    finally:
        body.close()
    return 200


@pytest.mark.parametrize("block_size", [1, 7, 1000])
def test_parts_arrive_whole_however_the_body_is_cut(intake, block_size):
    parts = [b"first", b"nearly a boundary\r\n--edg", b"last"]
    assert post(multipart(*parts), block_size=block_size) == 200
    assert (intake.commits, intake.abandoned) == ([parts], [])


def test_a_long_request_is_committed_in_groups(intake):
    post(multipart(*[b"x"] * (stow.PARTS_PER_COMMIT + 1)))
    assert list(map(len, intake.commits)) == [stow.PARTS_PER_COMMIT, 1]


@pytest.mark.parametrize(
    ("content_type", "status"),
    [
        ("multipart/related; Boundary=edge", 200),
        ("multipart/related; boundary=other", 400),
        ("multipart/related", 415),
        ("multipart/form-data; boundary=edge", 415),
        ('multipart/related; type="application/dicom+json"; boundary=edge', 415),
        (None, 415),
    ],
)
def test_content_types(content_type, status):
    assert post(multipart(b"x"), content_type) == status


def test_a_body_that_breaks_off_abandons_its_uncommitted_parts(intake):
    assert post(multipart(b"whole", b"broken").removesuffix(b"\r\n--edge--")) == 400
    assert (intake.commits, intake.abandoned) == ([], [b"whole", b"broken"])


@pytest.mark.parametrize(
    ("part", "status"), [(b"OUT_OF_RESOURCES", 503), (b"TOO_LARGE", 413), (b"CANNOT_UNDERSTAND", 200)]
)
def test_which_failed_parts_fail_the_whole_request(part, status):
    assert post(multipart(b"good", part)) == status


@pytest.mark.parametrize(
    ("results", "status"), [([STORED], 200), ([STORED, REFUSED], 202), ([UNREADABLE], 409)]
)
def test_the_status_says_whether_all_some_or_no_parts_were_stored(results, status):
    assert build_response(results, "").status_code == status


def test_each_result_is_listed_in_its_own_sequence():
    listed = Dataset.from_json(build_response([STORED, REFUSED, UNREADABLE], "*/*").body)
    assert [item.ReferencedSOPInstanceUID for item in listed.ReferencedSOPSequence] == ["1.2.3"]
    assert [item.FailureReason for item in listed.FailedSOPSequence] == [0xC002]
    assert [item.FailureReason for item in listed.OtherFailuresSequence] == [0xC000]


def test_xml_is_for_a_client_that_accepts_no_json():
    root = ElementTree.fromstring(build_response([STORED], stow.XML_TYPE).body)
    assert root.findtext(".//*[@keyword='ReferencedSOPInstanceUID']/Value") == "1.2.3"
    assert build_response([STORED], f"{stow.XML_TYPE}, {stow.JSON_TYPE}").media_type == stow.JSON_TYPE
