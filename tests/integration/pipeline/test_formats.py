"""One real scan gives one result, however it was stored."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from pydicom import Dataset, uid

from pipeline.dicom.header import Region, RegionKind
from pipeline.views.extract import views_of
from tests.support.encodings import export, save_encapsulated
from tests.support.scans import scan, write
from tests.support.screens import HEADER

MM_PER_PIXEL = 0.1665
REGION = Region(RegionKind.TISSUE, 110, 8, 448, 312, (MM_PER_PIXEL, MM_PER_PIXEL))


def fourteen_bits(grey, path):
    depth = {"BitsAllocated": 16, "BitsStored": 16, "HighBit": 15}
    return write(scan(grey, regions=[REGION], PixelData=(grey.astype("<u2") * 64).tobytes(), **depth), path)


def capture_with_modality_ot(grey, path):
    return write(scan(grey, SOPClassUID=uid.SecondaryCaptureImageStorage, Modality="OT"), path)


def jpeg_without_end_marker(grey, path):
    jpeg = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 97])[1].tobytes()
    return save_encapsulated(scan(grey, regions=[REGION]), [jpeg[:-2]], uid.JPEGBaseline8Bit, path)


def enhanced_volume_without_ruler(grey, path):
    measures, shared = Dataset(), Dataset()
    measures.PixelSpacing, shared.PixelMeasuresSequence = [MM_PER_PIXEL] * 2, [measures]
    frames = [np.pad(grey[8:312, 110:448], 30)] * 3
    volume = scan(frames, SOPClassUID=uid.EnhancedUSVolumeStorage, SharedFunctionalGroupsSequence=[shared])
    return write(volume, path)


def sizes(study):
    assert study.complete
    return [nodule.size.largest_mm for nodule in study.nodules]


@pytest.fixture(scope="module")
def grey(shared_data):
    return cv2.imread(shared_data / "ddti/109_1.jpg", cv2.IMREAD_GRAYSCALE)


@pytest.fixture(scope="module")
def expected(grey, study_of, tmp_path_factory):
    found = sizes(study_of([write(scan(grey, regions=[REGION]), tmp_path_factory.mktemp("plain") / "scan")]))
    assert found
    return pytest.approx(found, rel=0.1)


@pytest.mark.parametrize(
    "store", [fourteen_bits, capture_with_modality_ot, jpeg_without_end_marker, enhanced_volume_without_ruler]
)
def test_an_unusual_dicom_file_gives_the_same_nodule(study_of, grey, expected, tmp_path, store):
    assert sizes(study_of([store(grey, tmp_path / "scan")])) == expected


@pytest.mark.parametrize("name", ["scan.avi", "scan.mp4", "scan.bmp", "scan.tif"])
def test_an_export_gives_the_same_nodule(study_of, grey, expected, tmp_path, name):
    assert sizes(study_of([export([grey] * 3, tmp_path / name)])) == expected


@pytest.mark.parametrize("factor", [0.88, 1.12])
def test_rule_4_a_resized_scan_keeps_its_nodule_and_gets_no_size(study_of, grey, tmp_path, factor):
    resized = cv2.resize(grey, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
    study = study_of([write(scan(resized, regions=[REGION]), tmp_path / "scan")])
    assert {nodule.size for nodule in study.nodules} == {None}


def test_rule_4_ticks_on_the_edge_of_a_scan_show_a_slight_resize(shared_data):
    grey = cv2.imread(shared_data / "ddti/106_4.jpg", cv2.IMREAD_GRAYSCALE)
    spacing = views_of(grey, HEADER)[0].scale.mm_down
    header = replace(HEADER, regions=(Region(RegionKind.TISSUE, 40, 0, 520, 320, (spacing, spacing)),))
    assert views_of(grey, header)[0].scale
    assert not views_of(cv2.resize(grey, None, fx=0.95, fy=0.95, interpolation=cv2.INTER_CUBIC), header)[
        0
    ].scale
