import subprocess
import sys

import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from pipeline.core.errors import RefusalError
from pipeline.dicom.header import Region, RegionKind
from pipeline.dicom.image import open_image, read_header
from tests.support.encodings import LOSSLESS, export, save_encapsulated, transcode
from tests.support.scans import refusal_of, scan, speckle, write

# pytest undoes the filter that the reader sets.
pytestmark = pytest.mark.filterwarnings("ignore:::pydicom.charset")

SECRET = "Quixote"
FRAMES = [speckle(seed, colour=True, shape=(24, 32)) for seed in range(2)]
REGIONS = [Region(RegionKind.TISSUE, 2, 2, 30, 22, (0.1, 0.1))]

# Where, as a share of the file; how many bytes go; and what takes their place.
OVERWRITES = st.binary(min_size=1, max_size=4).map(lambda new: (len(new), new))
SPLICES = st.tuples(st.integers(0, 9999), st.binary(max_size=8))
EDITS = st.lists(st.tuples(st.integers(0, 9999), OVERWRITES | OVERWRITES | SPLICES), min_size=1, max_size=4)

KEYWORDS = """
Rows Columns NumberOfFrames SamplesPerPixel BitsAllocated BitsStored PixelRepresentation PlanarConfiguration
PhotometricInterpretation PixelAspectRatio PixelSpacing WindowWidth ImageType SOPClassUID SOPInstanceUID
StudyInstanceUID StudyDate PatientAge PatientBirthDate PatientName PatientID StudyDescription
"""
VALUES = st.binary(max_size=80) | st.sampled_from(
    [b"\1\0", b"\x10\0", b"-1", b"1e99", b"nan", b"\\", b"\x1b$B"]
)


def check_outcome(path):
    """Either a header that SQL can take and frames that the chain can, or a refusal that names no one."""
    try:
        header = read_header(path)
        for text in (header.study_uid, header.sop_uid, header.patient.id, header.patient.name):
            assert b"\0" not in text.encode()
        assert 0 < len(header.study_uid) <= 64
        assert 0.25 <= header.pixel_aspect <= 4
        with open_image(path) as image:
            for frame in image.frames(range(image.header.frames)):
                assert frame.dtype == np.uint8
                assert frame.shape[2:] in ((), (3,))
                assert all(r.right <= frame.shape[1] and r.bottom <= frame.shape[0] for r in header.regions)
    except RefusalError as refusal:
        assert refusal.detail
        assert SECRET not in refusal.detail


@pytest.fixture(
    scope="module", params=[*LOSSLESS, "jpeg_baseline", ".png", ".jpg", ".bmp", ".tif", ".avi", ".mp4"]
)
def sample(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("mutations") / "sample"
    dataset = scan(FRAMES, regions=REGIONS, PatientName=SECRET, PatientID=SECRET)
    if request.param in LOSSLESS:
        transcode(write(dataset, path.with_name("plain")), request.param, path)
    elif request.param == "jpeg_baseline":
        save_encapsulated(dataset, list(map(imagecodecs.jpeg8_encode, FRAMES)), uid.JPEGBaseline8Bit, path)
    else:
        path.write_bytes(export(FRAMES, path.with_suffix(request.param)).read_bytes())
    return path


@given(edits=EDITS)
def test_rule_1_mutated_bytes_end_in_frames_or_a_reason(sample, edits):
    data = bytearray(sample.read_bytes())
    for place, (removed, new) in edits:
        start = place * len(data) // 10000
        data[start : start + removed] = new
    sample.with_name("mutant").write_bytes(data)
    check_outcome(sample.with_name("mutant"))


@given(
    attributes=st.dictionaries(st.sampled_from(KEYWORDS.split()), st.none() | VALUES, min_size=1, max_size=4)
)
def test_rule_1_mutated_attributes_end_in_frames_or_a_reason(tmp_path_factory, attributes):
    dataset = scan(FRAMES, regions=REGIONS, **attributes)
    check_outcome(write(dataset, tmp_path_factory.getbasetemp() / "mutated attributes"))


@pytest.mark.parametrize("keyword", ["SOPClassUID", "PhotometricInterpretation"])
def test_rule_9_a_refusal_quotes_nothing_from_the_file(saved, keyword):
    assert SECRET not in str(refusal_of(saved(Modality="OT", **{keyword: SECRET.encode()})))


def test_rule_9_pydicom_neither_warns_nor_logs_a_value(saved, request):
    path = saved(SpecificCharacterSet=SECRET.encode(), PatientName=b"M\xfcller")

    def said_by(call):
        script = (
            f"import logging, pathlib, sys; logging.basicConfig(); path = pathlib.Path(sys.argv[1]); {call}"
        )
        command = [sys.executable, "-c", script, path]
        return subprocess.run(command, cwd=request.config.rootpath, capture_output=True, check=True).stderr

    assert SECRET.encode() in said_by("import pydicom; pydicom.dcmread(path)")
    assert said_by("from pipeline.dicom.image import read_header; read_header(path)") == b""
