"""Scan areas, panes, scales and refusals on the public sets."""

import cv2
import numpy as np
import pytest

from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Reason
from pipeline.dicom.image import open_image
from pipeline.views.extract import views_of
from tests.support.screens import HEADER, box_of, reason_for, same_views, write
from training.data.ddti import read_ddti

IN_AIR = "142_2"
THYROID = "acuson_THYROID_ybrfull_rle.dcm"
SEAMS = (280, 283, 315)
"""The columns where DDTI's layouts put the second pane."""


def grey(path):
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)


@pytest.fixture(scope="module")
def ddti(shared_data):
    samples = [sample for sample in read_ddti(shared_data / "ddti") if sample.image.stem != IN_AIR]
    return [(sample, views_of(grey(sample.image), HEADER)) for sample in samples]


def test_ddti_outlines_lie_within_one_view(ddti):
    held = []
    for sample, views in ddti:
        for drawing in sample.nodules:
            mask = drawing.mask(360, 560)
            inside = [mask[top:bottom, left:right].sum() for left, top, right, bottom in map(box_of, views)]
            held.append(max(inside) / mask.sum())
    assert len(held) > 500
    assert np.mean(np.array(held) < 0.95) < 0.01


def test_ddti_screens_are_split_if_and_only_if_they_have_two_panes(ddti):
    for sample, views in ddti:
        two_panes = views[0].left < 60
        assert len(views) == 1 + two_panes, sample.id
        assert not two_panes or views[1].left in SEAMS, sample.id


def test_ddtis_printed_grade_has_no_say(ddti):
    late = [(sample, views) for sample, views in ddti if int(sample.image.stem.split("_")[0]) >= 292]
    single = [(sample, views) for sample, views in late if views[0].left != 37]
    assert len(single) > 80
    for sample, views in single:
        frame = grey(sample.image)
        frame[314:] = 0
        assert same_views(views_of(frame, HEADER), views), sample.id
        assert same_views(views_of(write(frame, "TIRADS 5 (5)", 200, 328), HEADER), views), sample.id


def test_rule_4_ddtis_rulers_give_the_width_of_its_probe(ddti):
    scaled = [view for _, views in ddti for view in views if view.scale]
    assert len(scaled) > 450
    # The probe is about 56 mm wide, less when zoomed. A wrong unit would halve or double that.
    widths = [v.pixels.shape[1] * v.scale.mm_across for _, (v, *rest) in ddti if v.scale and not rest]
    assert min(widths) > 33 and max(widths) < 62


def test_only_the_probe_in_air_is_refused(shared_data):
    assert reason_for(grey(shared_data / "ddti" / f"{IN_AIR}.jpg")) is Reason.NO_TISSUE
    healthy = sorted((shared_data / "tg3k" / "image").iterdir())
    assert len(healthy) > 500
    assert [path.name for path in healthy if reason_for(grey(path))] == []


def test_the_thyroids_ruler_agrees_with_its_region(shared_data):
    with open_image(shared_data / "dicom" / "us" / THYROID) as image:
        (frame,) = image.frames([0])
        (by_region,), (by_ruler,) = views_of(frame, image.header), views_of(frame, HEADER)
    assert by_region.scale.source != by_ruler.scale.source
    assert by_ruler.scale.mm_down == pytest.approx(by_region.scale.mm_down, rel=0.005)
    assert by_region.marks[315:345, 25:70].any(), "the label inside the scan"


def test_no_other_scan_gives_a_view_even_without_its_header(shared_data):
    paths = [*(shared_data / "dicom" / "us").iterdir(), *(shared_data / "dicom" / "derived").glob("aloka*")]
    frames = 0
    for path in (path for path in paths if path.name != THYROID):
        try:
            with open_image(path) as image:
                for frame in image.frames(range(0, image.header.frames, 4)):
                    frames += 1
                    assert reason_for(frame, image.header) and reason_for(frame), path.name
        except RefusalError:
            continue
    assert frames > 15
