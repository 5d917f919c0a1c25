import errno

import cv2
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import generate_frames

from pipeline.core.outcomes import Reason
from pipeline.dicom.fragments import Fragments
from pipeline.dicom.image import open_image
from tests.support.encodings import save_encapsulated
from tests.support.scans import refusal_of, scan

SHAPE = (96, 128, 3)


def clip(folder, name="clip.ts", code="MPG2"):
    """Twenty flat frames, each ten levels brighter than the last."""
    writer = cv2.VideoWriter(folder / name, cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*code), 25, SHAPE[1::-1])
    for number in range(20):
        writer.write(np.full(SHAPE, 20 + 10 * number, np.uint8))
    writer.release()
    return (folder / name).read_bytes()


def wrapped(folder, data, **attributes):
    attributes = {"PhotometricInterpretation": "YBR_PARTIAL_420", "NumberOfFrames": 20} | attributes
    dataset = scan(np.zeros(SHAPE, np.uint8), **attributes)
    return save_encapsulated(dataset, [data], uid.MPEG2MPMLF, folder / "dicom", fragments_per_frame=3)


@pytest.mark.parametrize("name", ["clip.ts", "clip.mpg", "clip.mp4"])
def test_frames_come_in_any_order(tmp_path, name):
    with open_image(wrapped(tmp_path, clip(tmp_path, name))) as image:
        levels = [frame.mean() for frame in image.frames([0, 7, 19, 3, 3])]
    assert levels == pytest.approx([20, 90, 210, 50, 50], abs=4)


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ({"NumberOfFrames": 1}, Reason.CORRUPT),
        ({"Rows": 48}, Reason.CORRUPT),
    ],
)
def test_rule_2_a_clip_must_match_its_header(tmp_path, attributes, reason):
    assert refusal_of(wrapped(tmp_path, clip(tmp_path), **attributes)).reason is reason


@pytest.mark.parametrize(("declared", "frames", "suspect"), [(19, 20, []), (21, 21, [20])])
def test_a_miscounted_clip_gives_the_frames_that_it_has(tmp_path, declared, frames, suspect):
    with open_image(wrapped(tmp_path, clip(tmp_path), NumberOfFrames=declared)) as image:
        assert (image.header.frames, list(image.suspect_frames)) == (frames, suspect)
        assert next(image.frames([19])).mean() == pytest.approx(210, abs=4)


def test_rule_2_a_cut_h264_clip_fails_in_silence(shared_data, tmp_path, capfd):
    dataset = pydicom.dcmread(shared_data / "dicom/derived/thyroid_h264.dcm")
    data = next(generate_frames(dataset.PixelData, number_of_frames=1))
    path = save_encapsulated(dataset, [data[: len(data) // 2]], uid.MPEG4HP41, tmp_path / "cut")
    assert refusal_of(path).reason.outcome == "failed"
    assert capfd.readouterr().err == ""


def test_a_read_error_during_a_clip_is_unreadable(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.EIO, "Input/output error")

    path = wrapped(tmp_path, clip(tmp_path))
    monkeypatch.setattr(Fragments, "between", fail)
    assert refusal_of(path).reason is Reason.UNREADABLE


def test_rule_9_a_playlist_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clip(tmp_path)
    playlist = b"ffconcat version 1.0\nfile clip.ts\n" + b"\n" * 30
    assert refusal_of(wrapped(tmp_path, playlist)).reason is Reason.CORRUPT
