from unittest.mock import Mock

import pydicom
import pytest
from pydicom.uid import RLELossless

from pipeline.core.outcomes import Reason
from worker.common.errors import ProcessDiedError
from worker.intake import fingerprint
from worker.intake.fingerprint import PixelFingerprint, compute_fingerprint, fingerprint_in


@pytest.fixture(autouse=True)
def no_alarm(monkeypatch):
    """It would cancel the test runner's own timeout."""
    monkeypatch.setattr(fingerprint, "die_after", lambda seconds: None)


def test_lossless_compression_keeps_the_fingerprint(image_file):
    path = image_file()
    plain, dataset = compute_fingerprint(path), pydicom.dcmread(path)
    dataset.compress(RLELossless)
    dataset.save_as(path)
    assert compute_fingerprint(path).matches(plain)


@pytest.mark.parametrize("change", [{"PixelData": b"\1" + bytes(64 * 64 - 1)}, {"PixelAspectRatio": [2, 1]}])
def test_one_pixel_or_the_scale_makes_another_image(image_file, change):
    original = compute_fingerprint(image_file())
    assert not compute_fingerprint(image_file(**change)).matches(original)


def test_a_truncated_file_says_so_and_matches_nothing(image_file):
    path = image_file()
    path.write_bytes(path.read_bytes()[:-1000])
    found = compute_fingerprint(path)
    assert found.truncated
    assert not found.matches(found)


def test_two_objects_with_nothing_to_grade_match():
    report = PixelFingerprint(None, refusal=Reason.NOT_ULTRASOUND)
    assert report.matches(report)
    assert not report.matches(PixelFingerprint("pixels"))


@pytest.mark.parametrize(
    ("deaths", "expected"),
    [(1, PixelFingerprint("pixels")), (2, PixelFingerprint(None, refusal=Reason.CRASHED))],
)
def test_a_file_is_blamed_only_after_two_crashes(tmp_path, deaths, expected):
    process = Mock()
    process.call.side_effect = [ProcessDiedError("died")] * deaths + [PixelFingerprint("pixels")]
    assert fingerprint_in(process, tmp_path) == expected
