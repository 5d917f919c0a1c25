import os

import cv2
import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import generate_frames
from pydicom.pixels import convert_color_space

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom.codestreams import END_MARKER
from pipeline.dicom.image import open_image, pixel_digest, read_header
from tests.support.encodings import JPEG_XL_RECOMPRESSION, LOSSLESS, dcmtk, save_encapsulated, transcode
from tests.support.scans import all_frames, refusal_of, scan, speckle

GREY, RGB = speckle(), speckle(colour=True)
YBR = convert_color_space(RGB, "RGB", "YBR_FULL")
LOOP = [speckle(seed) for seed in range(4)]
COMPRESSED = [name for name in LOSSLESS if "jpeg" in name or name in ("rle", "htj2k")]


def deep(values, bits, **attributes):
    return {
        "PixelData": values.tobytes(),
        "BitsAllocated": 16,
        "BitsStored": bits,
        "HighBit": bits - 1,
    } | attributes


def counted(path, frames):
    dataset = pydicom.dcmread(path, force=True)
    dataset.NumberOfFrames = frames
    dataset.save_as(
        path,
        force_encoding=True,
        implicit_vr=dataset.original_encoding[0],
        little_endian=dataset.original_encoding[1],
    )
    return path


def with_frames(path, change):
    dataset = pydicom.dcmread(path)
    frames = list(generate_frames(dataset.PixelData, number_of_frames=dataset.get("NumberOfFrames", 1)))
    return save_encapsulated(dataset, change(frames), dataset.file_meta.TransferSyntaxUID, path)


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("encoding", LOSSLESS)
def test_a_cine_is_identical_in_every_lossless_encoding(saved, tmp_path, encoding, colour):
    frames = [speckle(seed, colour=colour, shape=(47, 63)) for seed in range(3)]
    original = saved(frames)
    path = transcode(original, encoding, tmp_path / "other")
    assert np.array_equal(all_frames(path), frames)
    assert pixel_digest(path) == pixel_digest(original) is not None
    with open_image(path) as image:
        assert np.array_equal(list(image.frames([2, 0, 2])), [frames[2], frames[0], frames[2]])


@pytest.mark.parametrize("encoding", LOSSLESS)
def test_twelve_bits_in_every_lossless_encoding(saved, tmp_path, encoding):
    original = saved(**deep(np.rint(GREY * (4095 / 255)).astype("<u2"), 12))
    path = transcode(original, encoding, tmp_path / "other")
    assert np.array_equal(all_frames(path), [GREY])
    assert pixel_digest(path) == pixel_digest(original)


def test_big_endian_words_of_bytes(saved, tmp_path):
    frames = [speckle(seed, shape=(47, 63)) for seed in range(3)]
    implicit = transcode(saved(frames), "implicit", tmp_path / "implicit")  # This makes the VR OW.
    assert np.array_equal(all_frames(transcode(implicit, "big_endian", tmp_path / "big")), frames)


@pytest.mark.parametrize(
    "attributes",
    [
        {"PixelData": (~GREY).tobytes(), "PhotometricInterpretation": "MONOCHROME1"},
        {"PixelData": (GREY ^ 128).tobytes(), "PixelRepresentation": 1},
        {"WindowCenter": 40, "WindowWidth": 20},
        deep(GREY.astype("<u2") * 257, 16),
        deep(GREY.astype("<u2") | 0xAB00, 8),
        deep(GREY.astype("<u2"), 16, WindowCenter=128, WindowWidth=256),
        deep(GREY.astype("<i2") - 100, 16, PixelRepresentation=1, WindowCenter=28, WindowWidth=256),
    ],
    ids=["inverted", "signed", "8-bit window", "16 bits", "stray high bits", "window", "signed window"],
)
def test_grey_models(saved, attributes):
    assert np.array_equal(all_frames(saved(**attributes)), [GREY])


@pytest.mark.parametrize("bits", [8, 10, 12, 14])
@pytest.mark.parametrize(
    ("stored", "attributes"),
    [
        (lambda values, _: values, {}),
        (lambda values, _: values, {"WindowCenter": 32768, "WindowWidth": 65536}),
        (lambda values, _: values, {"PixelRepresentation": 1}),
        (lambda values, bits: values - (1 << bits - 1), {"PixelRepresentation": 1}),
        (lambda values, bits: (1 << bits) - 1 - values, {"PhotometricInterpretation": "MONOCHROME1"}),
        (lambda values, _: 65535 - values, {"PhotometricInterpretation": "MONOCHROME1"}),
        (lambda values, _: np.where(GREY == 255, 65535, values), {}),
    ],
    ids=["plain", "full window", "signed", "about zero", "inverted", "inverted in 16", "white overlay"],
)
def test_fewer_bits_than_declared_are_scaled_by_those_in_use(saved, bits, stored, attributes):
    values = stored(GREY.astype(np.int32) << bits - 8, bits).astype("<u2")
    assert np.array_equal(all_frames(saved(**deep(values, 16, **attributes))), [GREY])


def test_fewer_bits_than_declared_in_colour(saved):
    assert np.array_equal(all_frames(saved(RGB, **deep(RGB.astype("<u2") * 16, 16))), [RGB])


def test_the_dark_frames_of_a_deep_loop_stay_dark(saved):
    frames = [GREY // 8, GREY, GREY // 2]
    assert np.array_equal(all_frames(saved(frames, **deep(np.array(frames, "<u2") * 64, 16))), frames)


@pytest.mark.parametrize(
    ("samples", "label"), [(YBR, "YBR_FULL"), (YBR, "YBR_FULL_422"), (YBR, "RGB"), (RGB, "YBR_FULL")]
)
def test_colours_are_converted_exactly_once_whatever_the_label(saved, samples, label):
    (frame,) = all_frames(saved(samples, PhotometricInterpretation=label))
    assert cv2.absdiff(frame, RGB).max() <= 1


def test_subsampled_and_partial_range_ybr(saved):
    pairs = YBR.reshape(-1, 6)[:, [0, 3, 1, 2]]
    partial = np.rint((pairs - [0.0, 0, 128, 128]) * [219, 219, 224, 224] / 255 + [16, 16, 128, 128])
    for samples, label in ((pairs, "YBR_FULL_422"), (partial.astype(np.uint8), "YBR_PARTIAL_422")):
        (frame,) = all_frames(saved(RGB, PixelData=samples.tobytes(), PhotometricInterpretation=label))
        assert cv2.absdiff(frame, RGB).max() <= 2


@pytest.mark.parametrize("label", ["RGB", "YBR_FULL_422"])
@pytest.mark.parametrize("options", [("+cr",), ("+cy", "+s4"), ("+cy", "+s2")])
def test_a_jpeg_has_its_true_colours_whatever_the_label(saved, tmp_path, options, label):
    path, expected = tmp_path / "jpeg", tmp_path / "expected.ppm"
    dcmtk("dcmcjpeg", "+eb", *options, saved(RGB), path)
    dcmtk("dcmj2pnm", path, expected)
    dataset = pydicom.dcmread(path)
    dataset.PhotometricInterpretation = label
    dataset.save_as(path)
    assert cv2.absdiff(all_frames(path)[0], cv2.imread(expected, cv2.IMREAD_COLOR_RGB)).max() <= 1


@pytest.mark.parametrize("command", [("dcmcjpeg", "+ee"), ("dcmcjpls", "+en")])
def test_deep_lossy_frames_match_dcmtk(saved, tmp_path, command):
    path, plain = tmp_path / "lossy", tmp_path / "plain"
    dcmtk(*command, saved(**deep(GREY.astype("<u2") * 16, 12)), path)
    dcmtk(command[0].replace("dcmc", "dcmd"), path, plain)
    assert cv2.absdiff(all_frames(path)[0], all_frames(plain)[0]).max() <= 1


def test_a_jpeg_repacked_as_jpeg_xl_keeps_its_pixels(tmp_path):
    jpeg = imagecodecs.jpeg8_encode(RGB)
    dataset = scan(RGB, PhotometricInterpretation="YBR_FULL_422")
    save_encapsulated(dataset, [jpeg], uid.JPEGBaseline8Bit, tmp_path / "jpeg")
    save_encapsulated(dataset, [imagecodecs.jpegxl_encode_jpeg(jpeg)], JPEG_XL_RECOMPRESSION, tmp_path / "xl")
    assert pixel_digest(tmp_path / "xl") == pixel_digest(tmp_path / "jpeg") is not None


def palette(descriptor, data, kind=""):
    attributes = {"PhotometricInterpretation": "PALETTE COLOR"}
    for name in ("Red", "Green", "Blue"):
        attributes[f"{name}PaletteColorLookupTableDescriptor"] = np.array(descriptor, "<u2").tobytes()
        attributes[f"{kind}{name}PaletteColorLookupTableData"] = data.tobytes()
    return attributes


RAMP = np.arange(256, dtype="<u2")
STEPS = [0, 1, 0, 1, 127, 127]  # One discrete entry, then a line.


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        (palette([256, 0, 16], RAMP * 257), GREY),
        (palette([256, 0, 16], RAMP), GREY),
        (palette([256, 0, 8], RAMP.astype("u1")), GREY),
        (palette([256, 0, 8], RAMP), GREY),
        (palette([100, 50, 16], RAMP[50:150] << 8), GREY.clip(50, 149)),
        (palette([256, 0, 16], np.array([0, 1, 0, 1, 255, 65535], "<u2"), "Segmented"), GREY),
        (palette([256, 0, 16], np.array([*STEPS, 2, 2, 0, 0], "<u2"), "Segmented"), GREY % 128),
        (palette([256, 0, 8], np.array([*STEPS, 2, 2, 0, 0, 0, 0], "u1"), "Segmented"), GREY % 128),
    ],
    ids=["16 bits", "low bytes", "8 bits", "8 in 16", "offset", "segmented", "indirect", "indirect bytes"],
)
def test_palettes(saved, attributes, expected):
    assert np.array_equal(all_frames(saved(**attributes))[0], np.dstack([expected] * 3))


@pytest.mark.parametrize("words", [[2, 1, 0, 0], [1, 255, 9], [0, 2, 1, 2], [7, 7, 7]])
def test_a_damaged_palette_is_corrupt(saved, words):
    path = saved(**palette([256, 0, 16], np.array(words, "<u2"), "Segmented"))
    assert refusal_of(path).reason is Reason.CORRUPT


def test_the_digest_tells_pixels_apart_and_nothing_else(saved, tmp_path):
    changed = GREY.copy()
    changed[9, 9] ^= 1
    assert pixel_digest(saved(np.dstack([GREY] * 3), PatientID="other")) == pixel_digest(saved())
    different = [saved(), saved(changed), saved(GREY.reshape(64, 48)), saved([GREY, GREY])]
    different += [saved(**deep(values.astype("<u2"), 16)) for values in (GREY, changed)]
    assert len(set(map(pixel_digest, different))) == len(different)
    assert pixel_digest(saved(PixelData=None)) is pixel_digest(tmp_path / "absent") is None


@pytest.mark.parametrize("encoding", LOSSLESS)
def test_rule_2_a_cine_that_lost_its_end_fails_though_frame_one_is_whole(saved, tmp_path, encoding):
    path = transcode(saved([speckle(seed) for seed in range(4)]), encoding, tmp_path / "cut")
    os.truncate(path, path.stat().st_size - 500)
    assert read_header(path).frames == 4
    assert refusal_of(path).reason is Reason.TRUNCATED


@pytest.mark.parametrize("encoding", COMPRESSED)
def test_a_blank_frame_is_suspect_and_costs_no_other(saved, tmp_path, encoding):
    path = transcode(saved([GREY] * 3), encoding, tmp_path / "loop")
    with open_image(with_frames(path, lambda f: [f[0], bytes(len(f[1])), f[2]])) as image:
        assert list(image.suspect_frames) == [1]
        assert np.array_equal(list(image.frames([0, 2])), [GREY, GREY])


@pytest.mark.parametrize("encoding", LOSSLESS)
def test_frames_beyond_the_headers_count_are_read(saved, tmp_path, encoding):
    path = counted(transcode(saved(LOOP), encoding, tmp_path / "loop"), 3)
    assert np.array_equal(all_frames(path), LOOP)


@pytest.mark.parametrize("encoding", LOSSLESS)
def test_rule_2_a_frame_that_the_header_counts_and_the_file_lacks_is_truncated(saved, tmp_path, encoding):
    with open_image(counted(transcode(saved(LOOP), encoding, tmp_path / "loop"), 5)) as image:
        assert np.array_equal(list(image.frames(range(4))), LOOP)
        assert list(image.suspect_frames) == [4]
        with pytest.raises(RefusalError, match="truncated: the header counts 5 frames, and the file holds 4"):
            next(image.frames([4]))


@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"])
@pytest.mark.parametrize("encoding", COMPRESSED)
def test_rule_2_a_frame_cut_short_fails(saved, tmp_path, encoding, ending):
    path = transcode(saved(RGB), encoding, tmp_path / "cut")
    with_frames(path, lambda frames: [frames[0][: len(frames[0]) // 2] + ending])
    assert refusal_of(path).reason in (Reason.TRUNCATED, Reason.CORRUPT)


@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"])
@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "colour"])
def test_rule_2_a_baseline_jpeg_cut_short_is_not_painted_grey(tmp_path, pixels, ending):
    jpeg = imagecodecs.jpeg8_encode(pixels)
    cut = jpeg[: len(jpeg) * 2 // 3] + ending
    (tmp_path / "picture").write_bytes(cut)
    save_encapsulated(scan(pixels), [cut], uid.JPEGBaseline8Bit, tmp_path / "dicom")
    assert (
        refusal_of(tmp_path / "picture").reason is refusal_of(tmp_path / "dicom").reason is Reason.TRUNCATED
    )


def test_rule_2_a_cut_jpeg_in_a_cine_is_suspect_before_it_is_decoded(tmp_path):
    jpeg = imagecodecs.jpeg8_encode(GREY)
    path = save_encapsulated(scan([GREY] * 3), [jpeg, jpeg[:-99], jpeg], uid.JPEGBaseline8Bit, tmp_path / "a")
    with open_image(path) as image, pytest.raises(RefusalError, match="truncated"):
        list(image.frames(image.suspect_frames))


@pytest.mark.parametrize("encoding", [name for name in COMPRESSED if name.startswith("jpeg_l")])
def test_a_lossless_jpeg_needs_no_end_marker(saved, tmp_path, encoding):
    loop = [frame[4:-4, 4:-4] for frame in LOOP]
    path = transcode(saved(loop), encoding, tmp_path / "loop")
    with_frames(path, lambda frames: [frame[: frame.rindex(END_MARKER)] for frame in frames])
    assert np.array_equal(all_frames(path), loop)


@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "colour"])
@pytest.mark.parametrize("padding", [b"", b"\0", b"\xff", bytes(99)])
def test_a_baseline_jpeg_needs_no_end_marker(tmp_path, pixels, padding):
    jpeg = imagecodecs.jpeg8_encode(pixels)
    (tmp_path / "picture").write_bytes(jpeg[:-2] + padding)
    save_encapsulated(scan(pixels), [jpeg[:-2] + padding], uid.JPEGBaseline8Bit, tmp_path / "dicom")
    for name in ("picture", "dicom"):
        assert np.array_equal(all_frames(tmp_path / name), [imagecodecs.jpeg8_decode(jpeg)])


@pytest.mark.parametrize(
    "option", [cv2.IMWRITE_JPEG_OPTIMIZE, cv2.IMWRITE_JPEG_RST_INTERVAL, cv2.IMWRITE_JPEG_PROGRESSIVE]
)
@pytest.mark.parametrize("fill", [b"", bytes(999)], ids=["cut", "zeroed"])
def test_rule_2_a_jpeg_that_lost_more_than_its_end_marker_fails(tmp_path, option, fill):
    jpeg = cv2.imencode(".jpg", GREY[4:20, 4:28], [option, 1])[1].tobytes()
    for length in range(len(jpeg) // 2, len(jpeg) - 3):
        (tmp_path / "picture").write_bytes(jpeg[:length] + fill)
        assert refusal_of(tmp_path / "picture").reason.outcome == "failed", length


def test_a_whole_jpeg_may_end_in_mid_grey_and_padding(tmp_path):
    grey = np.full_like(GREY, 128)
    jpeg = imagecodecs.jpeg8_encode(grey) + bytes(500)
    assert np.array_equal(
        all_frames(save_encapsulated(scan(), [jpeg], uid.JPEGBaseline8Bit, tmp_path / "a")), [grey]
    )


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ({"BitsAllocated": 32}, Reason.UNSUPPORTED_ENCODING),
        ({"PhotometricInterpretation": "CMYK"}, Reason.UNSUPPORTED_ENCODING),
        ({"PhotometricInterpretation": "RGB"}, Reason.CORRUPT),
        ({"PhotometricInterpretation": "PALETTE COLOR"}, Reason.CORRUPT),
        ({"Rows": 0}, Reason.CORRUPT),
        ({"Rows": 49}, Reason.CORRUPT),
        ({"Rows": 24}, Reason.CORRUPT),
        ({"NumberOfFrames": 2}, Reason.CORRUPT),
    ],
)
def test_a_header_that_does_not_fit_its_pixels(saved, attributes, reason):
    assert refusal_of(saved(**attributes)).reason is reason


def test_an_unsupported_syntax_is_named(tmp_path):
    refusal = refusal_of(save_encapsulated(scan(), [b"data"], uid.JPEG2000MC, tmp_path / "a"))
    assert refusal.reason is Reason.UNSUPPORTED_ENCODING
    assert uid.JPEG2000MC.name in refusal.detail


def test_frames_are_decoded_only_when_asked_for(saved, tmp_path):
    path = with_frames(transcode(saved([GREY] * 2), "rle", tmp_path / "a"), lambda f: [f[0], bytes(64)])
    with open_image(path) as image:
        assert np.array_equal(next(image.frames(range(2))), GREY)
        with pytest.raises(IndexError):
            next(image.frames([2]))
    assert pixel_digest(path) is None


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (GREY, GREY),
        (RGB, RGB),
        (np.dstack([RGB, np.full_like(GREY, 255)]), RGB),
        (GREY.astype("u2") * 257, GREY),
        (GREY.astype("u2") * 16, GREY),
    ],
    ids=["grey", "colour", "alpha", "16 bits", "12 bits"],
)
def test_png_screenshots(tmp_path, stored, expected):
    (tmp_path / "picture").write_bytes(imagecodecs.png_encode(stored))
    assert np.array_equal(all_frames(tmp_path / "picture"), [expected])
    os.truncate(tmp_path / "picture", 900)
    assert refusal_of(tmp_path / "picture").reason is Reason.TRUNCATED


def test_a_jpeg_screenshot_is_turned_as_a_viewer_turns_it(tmp_path):
    jpeg = imagecodecs.jpeg8_encode(GREY)
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"
    (tmp_path / "picture").write_bytes(jpeg[:2] + b"\xff\xe1" + (len(exif) + 2).to_bytes(2) + exif + jpeg[2:])
    assert np.array_equal(all_frames(tmp_path / "picture"), [np.rot90(imagecodecs.jpeg8_decode(jpeg), -1)])


def test_each_screenshot_is_a_study_named_by_its_content(tmp_path):
    for name, seed in (("a", 0), ("copy", 0), ("b", 1)):
        (tmp_path / name).write_bytes(imagecodecs.png_encode(speckle(seed)))
    first, copy, second = (read_header(tmp_path / name) for name in ("a", "copy", "b"))
    assert first == copy
    assert len({first.study_uid, first.sop_uid, second.study_uid, second.sop_uid}) == 4
