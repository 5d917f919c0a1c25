import os
import struct
import subprocess
import sys
import tracemalloc
import zlib

import imagecodecs
import numpy as np
import pytest
from pydicom import uid

from pipeline.core.outcomes import Reason
from pipeline.dicom import limits
from pipeline.dicom.image import open_image, read_header
from tests.support.encodings import JPEG_XL_LOSSLESS, save_encapsulated
from tests.support.scans import refusal_of, scan, speckle, write

HD = (1080, 1920)
MEBIBYTE = 1 << 20


def element(tag, length):
    return struct.pack("<HH2sxxL", tag >> 16, tag & 0xFFFF, b"OB", length)


def with_zeros(path, dataset, tag, length, *, deflated=False):
    """Ends a data set with one huge value, which takes little of the disk."""
    dataset.file_meta.TransferSyntaxUID = (
        uid.DeflatedExplicitVRLittleEndian if deflated else uid.ExplicitVRLittleEndian
    )
    dataset.file_meta.FileMetaInformationGroupLength = 0
    data = write(dataset, path).read_bytes()
    if deflated:
        start = 144 + int.from_bytes(data[140:144], "little")
        body = zlib.decompress(data[start:], -15) + element(tag, length)
        packer = zlib.compressobj(wbits=-15)
        head, zeros = (
            packer.compress(part) + packer.flush(zlib.Z_FULL_FLUSH) for part in (body, bytes(MEBIBYTE))
        )
        path.write_bytes(data[:start] + head + zeros * (length // MEBIBYTE + 1) + packer.flush())
    else:
        path.write_bytes(data + element(tag, length))
        os.truncate(path, path.stat().st_size + length)
    return path


def cine(path, kind, frames):
    dataset = scan(Rows=HD[0], Columns=HD[1], NumberOfFrames=frames, PixelData=None)
    if kind == "jpeg":
        jpeg = imagecodecs.jpeg8_encode(np.zeros(HD, np.uint8))
        return save_encapsulated(dataset, [jpeg] * frames, uid.JPEGBaseline8Bit, path)
    return with_zeros(path, dataset, 0x7FE00010, frames * HD[0] * HD[1], deflated=kind == "deflated")


def cheap_refusal(path):
    tracemalloc.start()
    try:
        refusal = refusal_of(path)
        assert tracemalloc.get_traced_memory()[1] < 8 * MEBIBYTE
    finally:
        tracemalloc.stop()
    return refusal


@pytest.mark.parametrize(
    "claim",
    [
        {"Rows": 65535, "Columns": 1},
        {"Rows": 6000, "Columns": 6000},
        {"NumberOfFrames": 2**31 - 1},
        {"Rows": 4000, "Columns": 4000, "NumberOfFrames": 600},
    ],
)
def test_an_oversized_image_is_refused_from_its_header_and_joins_its_study(saved, claim):
    path = saved(**claim)
    assert read_header(path).frames <= limits.FRAMES + 1
    assert cheap_refusal(path).reason is Reason.TOO_LARGE


def test_an_oversized_file(saved):
    path = saved()
    os.truncate(path, limits.FILE_BYTES + 1)
    assert cheap_refusal(path).reason is Reason.TOO_LARGE


def test_a_deflate_bomb_in_the_header(tmp_path):
    path = with_zeros(tmp_path / "bomb", scan(PixelData=None), 0x00291000, 4000 * MEBIBYTE, deflated=True)
    assert cheap_refusal(path).reason is Reason.TOO_LARGE


def test_a_deflate_bomb_in_the_pixels(tmp_path):
    assert cheap_refusal(cine(tmp_path / "bomb", "deflated", 2000)).reason is Reason.TOO_LARGE


def test_a_header_of_endless_attributes(saved):
    path = saved(PixelData=None)
    path.write_bytes(path.read_bytes() + element(0x00291000, 0) * limits.HEADER_READS)
    assert refusal_of(path).reason is Reason.TOO_LARGE


def test_a_file_that_ends_in_zeros(saved):
    path = saved(PixelData=None)
    os.truncate(path, 200 * MEBIBYTE)
    assert cheap_refusal(path).reason is Reason.TRUNCATED


def test_a_length_that_lies(saved):
    path = saved(PixelData=None)
    sequence = struct.pack("<HH2sxxLHHL", 0x29, 0x1000, b"SQ", 2**32 - 1, 0xFFFE, 0xE000, 2**32 - 1)
    path.write_bytes(path.read_bytes() + sequence + element(0x00291001, 4000 * MEBIBYTE))
    assert cheap_refusal(path).reason is Reason.TRUNCATED


def test_large_private_data_is_stepped_over(tmp_path):
    path = with_zeros(tmp_path / "raw", scan(PixelData=None), 0x00291000, 200 * MEBIBYTE)
    with path.open("ab") as file:
        file.write(element(0x7FE00010, speckle().size) + speckle().tobytes())
    with open_image(path) as image:
        assert np.array_equal(next(image.frames([0])), speckle())


@pytest.mark.parametrize(
    ("syntax", "codec"),
    [
        (uid.JPEGBaseline8Bit, "jpeg8"),
        (uid.JPEGLSLossless, "jpegls"),
        (uid.JPEG2000Lossless, "jpeg2k"),
        (JPEG_XL_LOSSLESS, "jpegxl"),
    ],
)
def test_a_codestream_larger_than_its_header_never_reaches_the_decoder(tmp_path, monkeypatch, syntax, codec):
    frame = bytes(getattr(imagecodecs, f"{codec}_encode")(np.zeros((300, 500), np.uint8)))
    monkeypatch.setattr(imagecodecs, f"{codec}_decode", lambda *_, **__: pytest.fail("decoded"))
    assert "not the size" in refusal_of(save_encapsulated(scan(), [frame], syntax, tmp_path / "a")).detail


@pytest.mark.parametrize("shape", [(64, 64), (48, 64), (90, 160), (50, 60), (9, 600), (600, 9), (10, 9000)])
def test_each_way_that_jpeg_xl_writes_a_size(tmp_path, shape):
    frame = speckle(shape=shape)
    packed = imagecodecs.jpegxl_encode(frame, lossless=True, effort=1)
    with open_image(save_encapsulated(scan(frame), [packed], JPEG_XL_LOSSLESS, tmp_path / "a")) as image:
        assert np.array_equal(next(image.frames([0])), frame)


def test_a_screenshot_that_claims_to_be_huge(tmp_path):
    png, jpeg = imagecodecs.png_encode(speckle()), imagecodecs.jpeg8_encode(speckle())
    (tmp_path / "png").write_bytes(png.replace(struct.pack(">LL", 64, 48), struct.pack(">LL", 9000, 9000)))
    (tmp_path / "jpeg").write_bytes(jpeg.replace(struct.pack(">HH", 48, 64), struct.pack(">HH", 9000, 9000)))
    assert (
        cheap_refusal(tmp_path / "png").reason is cheap_refusal(tmp_path / "jpeg").reason is Reason.TOO_LARGE
    )


PEAKS = """
import sys
from pathlib import Path
from pipeline.dicom.image import open_image

for name in sys.argv[1:]:
    with open_image(Path(name)) as image:
        count = sum(1 for _ in image.frames(range(image.header.frames)))
    print(count, Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize(("kind", "frames"), [("native", 1000), ("jpeg", 1000), ("deflated", 100)])
def test_memory_stays_flat_as_an_hd_cine_grows(tmp_path, request, kind, frames):
    paths = [cine(tmp_path / str(count), kind, count) for count in (10, frames)]
    command = [sys.executable, "-c", PEAKS, *paths]
    output = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, check=True).stdout
    _, short_kib, decoded, long_kib = map(int, output.split())
    assert decoded == frames
    print(f"{kind}: peak {short_kib >> 10} MiB for 10 frames, {long_kib >> 10} MiB for {frames}")  # noqa: T201
    assert long_kib - short_kib < 8 * 1024
