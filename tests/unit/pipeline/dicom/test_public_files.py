import cv2
import numpy as np
import pydicom
import pytest

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom import image
from pipeline.dicom.header import Region, RegionKind
from pipeline.dicom.image import pixel_digest, read_header
from tests.support.encodings import dcmtk
from tests.support.scans import all_frames, refusal_of

REFUSED_ULTRASOUND = {
    "acme_cine_palette_rle": Reason.OTHER_EXAMINATION,
    "acme_retired_cine_mono2_j2k": Reason.OTHER_EXAMINATION,
    "acme_retired_sop_rgb_planar0": Reason.OTHER_EXAMINATION,
    "acme_retired_sop_rgb_planar1": Reason.OTHER_EXAMINATION,
    "siemens_s2000_rgb_testbanner": Reason.OTHER_EXAMINATION,
    "ge_vivid_cine_jpegxl": Reason.COLOUR_FLOW,
    "encapsulated_pdf": Reason.NOT_ULTRASOUND,
    "thyroid_ai_result_sr": Reason.NOT_ULTRASOUND,
}


@pytest.fixture
def folder(shared_data):
    return shared_data / "dicom"


@pytest.fixture
def decode_anything(monkeypatch):
    monkeypatch.setattr(image, "check_eligible", lambda *_: None)


def is_unnamed_capture(path):
    """Its pixels decide whether it is ultrasound."""
    dataset = pydicom.dcmread(path, force=True, stop_before_pixels=True)
    is_capture = dataset.get("SOPClassUID") == pydicom.uid.SecondaryCaptureImageStorage
    return is_capture and dataset.get("Modality") == "OT"


def test_every_file_decodes_or_gets_its_reason(folder):
    paths = sorted(folder.glob("*/*"))
    assert len(paths) >= 48
    for path in paths:
        if path.parent.name in ("other", "charset") and not is_unnamed_capture(path):
            assert refusal_of(path).reason is Reason.NOT_ULTRASOUND, path.name
        elif path.stem in REFUSED_ULTRASOUND:
            assert refusal_of(path).reason is REFUSED_ULTRASOUND[path.stem], path.name
        else:
            expected = pydicom.dcmread(path, stop_before_pixels=True)
            frames = all_frames(path)
            grey = expected.PhotometricInterpretation.startswith("MONOCHROME")
            shape = (expected.Rows, expected.Columns) + (() if grey else (3,))
            assert len(frames) == expected.get("NumberOfFrames", 1), path.name
            assert {(frame.shape, frame.dtype.name) for frame in frames} == {(shape, "uint8")}, path.name


def test_every_object_but_the_dicomdir_joins_its_study(folder):
    for path in folder.glob("*/*.dcm"):
        header, expected = read_header(path), pydicom.dcmread(path, force=True, stop_before_pixels=True)
        assert (header.study_uid, header.sop_uid) == (expected.StudyInstanceUID, expected.SOPInstanceUID)
    with pytest.raises(RefusalError, match="DICOMDIR"):
        read_header(folder / "other/DICOMDIR")


@pytest.mark.usefixtures("decode_anything")
def test_pixels_match_dcmtk(folder, tmp_path):
    compared = 0
    for path in sorted(folder.glob("*/*.dcm")):
        output = tmp_path / path.stem
        # It declares 16 bits and has no window, so thyrad takes the 12 that it uses.
        window = ("+Ww", 1024, 4096) if path.stem == "CT_small" else ()
        if "truncated" in path.stem or not dcmtk("dcmj2pnm", "+Fa", "-O", *window, path, output, check=False):
            continue
        dataset = pydicom.dcmread(path, stop_before_pixels=True)
        # DCMTK's own YBR conversion truncates, and centres the chroma on 127.5; its JPEG decoder does not.
        own_conversion = dataset.PhotometricInterpretation == "YBR_FULL" and "jpeg" not in path.stem
        for number, frame in enumerate(all_frames(path)):
            (picture,) = tmp_path.glob(f"{path.stem}.{number}.*")
            expected = cv2.imread(picture, cv2.IMREAD_COLOR_RGB if frame.ndim == 3 else cv2.IMREAD_GRAYSCALE)
            assert cv2.absdiff(frame, expected).max() <= (2 if own_conversion else 1), path.name
            if own_conversion:
                greys = (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in (frame, expected))
                assert cv2.absdiff(*greys).max() <= 1, path.name
        compared += 1
    assert compared >= 34


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("us/acuson_THYROID_ybrfull_rle", "derived/thyroid_rgb_deflate"),
        ("us/ge_logiq700_lymphnode_j2k_rct", "us/ge_logiq700_lymphnode_rgb"),
        ("us/philips_cx50_palette", "us/philips_cx50_palette_bigendian"),
        ("us/acme_retired_sop_rgb_planar0", "us/acme_retired_sop_rgb_planar1"),
    ],
)
def test_lossless_twins_have_the_same_pixels(folder, first, second):
    assert pixel_digest(folder / f"{first}.dcm") == pixel_digest(folder / f"{second}.dcm") is not None


@pytest.mark.parametrize(
    ("lossy", "original", "error"),
    [
        ("derived/thyroid_h264", "derived/thyroid_rgb_deflate", 2),
        ("us/ge_logiq700_lymphnode_j2k_ict", "us/ge_logiq700_lymphnode_rgb", 3),
    ],
)
def test_lossy_files_are_close_to_their_originals(folder, lossy, original, error):
    (expected,) = all_frames(folder / f"{original}.dcm")
    for frame in all_frames(folder / f"{lossy}.dcm"):
        assert cv2.absdiff(frame, expected).mean() < error


def test_the_segmented_palette_matches_pydicom(folder):
    path = folder / "derived/aloka_dualview_segmented_palette16.dcm"
    dataset = pydicom.dcmread(path)
    assert np.array_equal(
        all_frames(path)[0], pydicom.pixels.apply_color_lut(dataset.pixel_array, dataset) >> 8
    )


@pytest.mark.usefixtures("decode_anything")
def test_the_jpeg_xl_cine_has_a_black_background(folder):
    frames = all_frames(folder / "us/ge_vivid_cine_jpegxl.dcm")
    assert len(frames) == 27
    assert np.median(frames[-1].reshape(-1, 3), axis=0).max() < 8


def test_names_in_every_character_set(folder):
    paths = list(folder.glob("charset/*"))
    assert len(paths) == 11
    for path in paths:
        assert read_header(path).patient.name == str(pydicom.dcmread(path).PatientName), path.name


def test_the_thyroid_has_one_calibrated_region(folder):
    scale = pytest.approx((0.0954, 0.0954), abs=1e-4)
    header = read_header(folder / "us/acuson_THYROID_ybrfull_rle.dcm")
    assert header.regions == (Region(RegionKind.TISSUE, 84, 48, 484, 416, scale),)


def test_a_region_that_overshoots_by_a_pixel_is_clamped(folder):
    (region,) = read_header(folder / "us/philips_cx50_palette_rle_3regions.dcm").regions
    assert (region.right, region.bottom) == (800, 519)


def test_non_square_pixels(folder):
    assert read_header(folder / "us/hp_cine_jpeg.dcm").pixel_aspect == pytest.approx(0.8, abs=0.001)


@pytest.mark.parametrize(
    "name", ["philips_cx50_palette_cropped_stale_regions", "sonosite_cine_jpeg_rescaled_stale_region"]
)
def test_rule_4_stale_regions_give_no_scale(folder, name):
    assert read_header(folder / f"us/{name}.dcm").regions == ()
