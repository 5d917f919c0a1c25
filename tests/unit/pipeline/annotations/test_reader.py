from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from pipeline.annotations.erase import erase_lines
from pipeline.annotations.reader import ScreenReader
from pipeline.annotations.recogniser import Recogniser, checked_text_backend
from pipeline.annotations.result_box import printed_values, split_result_lines
from pipeline.annotations.text_graph import text_graphs
from pipeline.annotations.text_lines import TextLine, find_text_lines
from pipeline.annotations.vocabulary import load_vocabulary
from pipeline.backends.cpu import CpuBackend
from pipeline.core.annotations import Label
from pipeline.core.errors import BackendError
from pipeline.core.findings import ScaleSource
from pipeline.dicom.header import Header
from pipeline.dicom.image import open_image
from pipeline.phantoms.tissue import random_scan
from pipeline.views.box import Box
from pipeline.views.extract import views_of
from pipeline.views.view import Scale

HEADER = Header("1", "2")
ACROSS, DOWN = ((300, 250), (450, 250)), ((375, 205), (375, 295))
"""15 mm and 9 mm."""


@cache
def text_backend():
    return CpuBackend(text_graphs(fixed_widths=False), threads=1)


@cache
def tissue():
    return random_scan(3, 400, 500, nodules=0).pixels


def screen(*lines, calipers=(ACROSS, DOWN), caption="LT MID SAG #3"):
    frame = np.zeros((600, 800), np.uint8)
    frame[100:500, 150:650] = tissue()
    rows = [("WRIGHT, LEE", (20, 25)), (caption, (200, 470))]
    rows += [(text, (20, 530 + 22 * row)) for row, text in enumerate(lines)]
    for text, corner in rows:
        cv2.putText(frame, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,), 1, cv2.LINE_AA)
    for end in (end for pair in calipers for end in pair):
        cv2.drawMarker(frame, end, (255,), cv2.MARKER_CROSS, 12)
    return frame


def read(frame, mm_per_pixel=0.1, reader=None):
    (view,) = views_of(frame, HEADER)
    view = replace(view, scale=mm_per_pixel and Scale(mm_per_pixel, mm_per_pixel, ScaleSource.REGION))
    (annotations,) = (reader or ScreenReader(Recogniser(text_backend()), load_vocabulary())).read(
        frame, [view], HEADER
    )
    return annotations


def distances(annotations):
    (structure,) = annotations.measured
    return [(d.mm, d.origin, d.axis, d.unchecked, d.printed_mm) for d in structure.distances]


CHECKED = [(15.1, "screen", None, False, None), (8.9, "screen", "depth", False, None)]


def test_a_caption_on_tissue_and_values_that_the_calipers_confirm():
    found = read(screen("+ Dist 0.89 cm", "+ Dist 1.51 cm", "4.0 cm"))
    assert found.caption == Label("left", "mid", "longitudinal", "nodule", 3)
    assert distances(found) == CHECKED
    assert found.scale is None


def test_a_value_that_the_calipers_contradict_is_not_taken():
    assert distances(read(screen("D1=19.1 mm", "D2=8.9 mm")))[0] == (15.0, "calipers", None, False, 19.1)


@pytest.mark.parametrize("mm_per_pixel", [None, 0.14])
def test_two_values_give_the_scale_where_it_is_missing_or_stale(mm_per_pixel):
    found = read(screen("D1=15.1 mm", "D2=8.9 mm"), mm_per_pixel)
    assert distances(found) == CHECKED
    assert found.scale.mm_across == pytest.approx(0.1, rel=0.01)


def test_rule_4_values_that_fit_no_common_scale_give_none_and_are_marked():
    found = read(screen("D1=19.1 mm", "D2=6.9 mm"), None)
    assert found.scale is None
    assert [unchecked for *_, unchecked, _ in distances(found)] == [True, True]


def test_rule_4_a_value_that_lost_its_decimal_point_gives_no_scale():
    assert read(screen("Dist 151.0 mm", calipers=[ACROSS]), None).scale is None


def test_rule_4_calipers_with_neither_scale_nor_value_give_no_millimetres():
    assert distances(read(screen(), None)) == []


@pytest.mark.parametrize("is_jpeg", [False, True])
def test_rule_11_the_networks_see_the_same_pixels_whatever_the_caption_says(is_jpeg):
    seen = []
    for caption, remark in (("LT SAG #3", "TIRADS 5"), ("LT SAG #2", "TIRADS 3")):
        frame = screen(caption=caption)
        cv2.putText(frame, remark, (200, 450), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,), 1, cv2.LINE_AA)
        if is_jpeg:
            frame = cv2.imdecode(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], 0)
        seen.append(erase_lines(views_of(frame, HEADER)[0], read(frame).text).pixels)
    assert np.array_equal(*seen)


def test_the_tissue_between_a_column_of_text_and_a_caption_is_kept():
    (view,) = views_of(screen(), HEADER)
    lines = [Box(160, top, 200, top + 16) for top in range(120, 460, 20)] + [Box(160, 460, 600, 476)]
    assert np.array_equal(erase_lines(view, lines).pixels[:340, 70:], view.pixels[:340, 70:])


def test_a_depth_label_that_fits_the_calipers_by_chance_does_not_hide_the_scale():
    assert distances(read(screen("D1=15.1 mm", "D2=8.9 mm", "2.5 cm"), None)) == CHECKED


def test_a_caption_in_lower_case_with_few_tall_letters_is_found():
    frame = condensed("masa transversa", 1)
    cv2.line(frame, (18, 38), (18, 60), (255,))
    assert len(find_text_lines(frame, [])) == 1


def test_near_equal_values_with_no_scale_still_find_their_calipers():
    found = read(screen("D1=9.1 mm", "D2=8.9 mm", calipers=(((329, 250), (421, 250)), DOWN)), None)
    assert distances(found) == [(9.1, "screen", None, False, None), (8.9, "screen", "depth", False, None)]


def test_a_line_that_repeats_is_read_once():
    runs = []

    class Counting:
        signatures = text_backend().signatures

        def run(self, graph, inputs):
            runs.append(graph)
            return text_backend().run(graph, inputs)

    reader = ScreenReader(Recogniser(Counting()), load_vocabulary())
    read(screen("D1=15.1 mm"), reader=reader)
    first = len(runs)
    read(screen("D1=15.1 mm"), reader=reader)
    assert len(runs) == first > 0


def test_a_reading_does_not_depend_on_the_lines_that_were_read_before():
    frame = screen("D1=15.1 mm")
    line = find_text_lines(frame, views_of(frame, HEADER))[-1]
    dimmer, used = TextLine(line.box, line.pixels - line.pixels // 4), Recogniser(text_backend())
    used.read(line)
    assert used.read(dimmer) == Recogniser(text_backend()).read(dimmer) != used.read(line)


@pytest.mark.parametrize("text", ["D1=15.7 mm", "D1=16.1 mm", "D1=15.4 mm", "D1=13.1 mm"])
def test_a_line_that_differs_in_one_glyph_is_read_anew(text):
    recogniser = Recogniser(text_backend())
    for written in ("D1=15.1 mm", text):
        frame = screen(written)
        assert recogniser.read(find_text_lines(frame, views_of(frame, HEADER))[-1]).text == written


def test_a_backend_that_misreads_is_refused():
    class Blind:
        description = "a broken backend"
        signatures = text_backend().signatures

        def run(self, graph, inputs):
            return text_backend().run(graph, {"lines": inputs["lines"][..., ::-1].copy()})

    with pytest.raises(BackendError, match="misreads"):
        checked_text_backend(Blind())


@pytest.mark.parametrize(
    ("name", "mm"),
    [
        ("mindray_dc30_ybrfull_rle_planar1", [7.6, 9.0, 13.3]),
        ("philips_cx50_palette", [10.6]),
        ("philips_iu22_mono2_jpegls_badtag", [14.3]),
        ("acuson_THYROID_ybrfull_rle", []),
    ],
)
def test_real_scanners_result_boxes(shared_data, name, mm):
    with open_image(shared_data / "dicom" / "us" / f"{name}.dcm", eligible_only=False) as image:
        (frame,) = image.frames([0])
    grey = frame if frame.ndim == 2 else cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    recogniser = Recogniser(text_backend())
    lines = [recogniser.read(line) for line in find_text_lines(grey, [])]
    values = printed_values(split_result_lines(lines)[0], load_vocabulary())
    assert [value.mm for value in values if value.is_measurement] == mm


def condensed(text, share):
    frame = np.zeros((120, 700), np.uint8)
    cv2.putText(frame, text, (20, 60), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (255,), 1, cv2.LINE_AA)
    return cv2.resize(frame, None, fx=share, fy=1, interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("text", ["LT", "LE", "IZQ", "right middle longitudinal"])
def test_a_caption_in_a_condensed_font_is_found_and_read(text):
    (line,) = find_text_lines(condensed(text, 0.7), [])
    assert Recogniser(text_backend()).read(line).text == text
