"""Pictures and videos as scanners write them to a USB stick."""

import os
import re
import struct

import cv2
import imagecodecs
import numpy as np
import pytest

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom.codestreams import END_MARKER, JPEG_START
from pipeline.dicom.image import open_image
from tests.support.encodings import export
from tests.support.scans import all_frames, refusal_of, speckle

GREY, RGB = speckle(), speckle(colour=True)
FADE = [np.full((96, 128, 3), (20 + 10 * number, 90, 200), np.uint8) for number in range(20)]


@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "colour"])
@pytest.mark.parametrize("name", ["a.bmp", "a.tif"])
def test_a_picture_keeps_its_pixels_and_fails_if_cut_short(tmp_path, capfd, name, pixels):
    path = export([pixels], tmp_path / name)
    assert np.array_equal(all_frames(path), [pixels])
    os.truncate(path, path.stat().st_size * 3 // 4)
    assert refusal_of(path).reason.outcome == "failed"
    assert capfd.readouterr().err == ""


def test_a_big_endian_tiff_of_twelve_bits(tmp_path):
    (tmp_path / "a").write_bytes(imagecodecs.tiff_encode(GREY.astype("u2") * 16, byteorder=">"))
    assert np.array_equal(all_frames(tmp_path / "a"), [GREY])


@pytest.mark.parametrize(
    ("name", "size", "huge"),
    [
        ("a.bmp", struct.pack("<ll", 64, 48), struct.pack("<ll", 20_000, -48)),
        ("a.tif", struct.pack("<HHLH", 256, 3, 1, 64), struct.pack("<HHLH", 256, 3, 1, 20_000)),
    ],
    ids=["BMP", "TIFF"],
)
def test_a_picture_that_claims_to_be_huge_is_not_decoded(tmp_path, name, size, huge):
    path = export([GREY], tmp_path / name)
    path.write_bytes(path.read_bytes().replace(size, huge))
    assert refusal_of(path).reason is Reason.TOO_LARGE


def test_rule_2_no_page_of_a_tiff_is_passed_over(tmp_path):
    cv2.imwritemulti(tmp_path / "a.tif", [GREY, GREY])
    assert refusal_of(tmp_path / "a.tif").reason is Reason.UNSUPPORTED_ENCODING


@pytest.mark.parametrize(
    ("name", "codec"), [("a.avi", "MJPG"), ("a.avi", "XVID"), ("a.mp4", "mp4v"), ("a.mov", "mp4v")]
)
def test_a_video_is_a_loop(tmp_path, name, codec):
    with open_image(export(FADE, tmp_path / name, codec)) as image:
        assert (image.header.frames, image.header.frame_ms, image.header.has_modality) == (20, 50, False)
        assert not image.suspect_frames
        for index, frame in zip([0, 19, 7], image.frames([0, 19, 7]), strict=True):
            assert cv2.absdiff(frame, FADE[index]).max() <= 8


def test_a_damaged_frame_of_a_video_costs_no_other(tmp_path):
    path = export(FADE, tmp_path / "a.avi")
    data = bytearray(path.read_bytes())
    start = [found.start() for found in re.finditer(JPEG_START, data)][5]
    end = data.index(END_MARKER, start)
    data[start:end] = bytes(end - start)
    path.write_bytes(data)
    with open_image(path) as image:
        for index in (6, 19, 4):
            assert cv2.absdiff(next(image.frames([index])), FADE[index]).max() <= 6
        with pytest.raises(RefusalError, match="corrupt"):
            next(image.frames([5]))


@pytest.mark.parametrize("name", ["a.avi", "a.mp4"])
def test_rule_2_a_video_that_is_cut_short_fails(tmp_path, name):
    path = export(FADE, tmp_path / name)
    os.truncate(path, path.stat().st_size * 3 // 4)
    with pytest.raises(RefusalError, match=r"truncated|corrupt"), open_image(path) as image:
        list(image.frames(image.suspect_frames))


@pytest.mark.parametrize(
    ("name", "codec", "word", "outcome"),
    [
        ("a.wmv", "WMV2", "WMV", "failed"),
        ("a.mkv", "MJPG", "Matroska", "failed"),
        ("a.mpg", "MPG2", "MPEG", "failed"),
        ("a.gif", None, "GIF", "skipped"),
        ("a.webp", None, "WebP", "skipped"),
        ("a.avif", None, "AVIF", "skipped"),
    ],
)
def test_another_format_is_named_with_the_remedy(tmp_path, name, codec, word, outcome):
    refusal = refusal_of(export(FADE, tmp_path / name, codec))
    assert refusal.reason.outcome == outcome
    assert word in refusal.detail
    assert "export it as DICOM" in refusal.detail
