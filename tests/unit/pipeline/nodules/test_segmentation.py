import numpy as np
import pytest

from pipeline.bundle.manifest import Enhancement, FindSettings, GradeSettings
from pipeline.core.descriptors import Shape
from pipeline.core.findings import ScaleSource
from pipeline.nodules.candidate import Candidate
from pipeline.nodules.crop import crop_nodule
from pipeline.nodules.geometry import Geometry
from pipeline.nodules.overlap import dice, fill_outlines
from pipeline.nodules.segmentation import ViewMaps, find_candidates
from pipeline.views.view import Scale, View

SETTINGS = FindSettings(view=Enhancement(rows=160, columns=192), detection_threshold=0.6)


def view(scale=None, left=0, top=0):
    return View(np.full((200, 240), 90, np.uint8), np.zeros((200, 240), bool), left, top, 0, scale)


def oval(x, y, width, height, shape=(200, 240)):
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return ((columns - x) / (width / 2)) ** 2 + ((rows - y) / (height / 2)) ** 2 <= 1


def found(*blobs, presence=1.0):
    nodule = sum(strength * oval(*blob, shape=(40, 48)) for *blob, strength in blobs).astype(np.float32)
    return find_candidates(view(), ViewMaps(nodule, nodule, presence, neck=1.0), SETTINGS, 1.0)


def test_each_blob_is_a_candidate_at_the_size_of_the_view_from_left_to_right():
    left, right = found((35, 10, 11, 9, 1.0), (12, 25, 15, 11, 1.0))
    assert dice(left.mask, oval(62, 127, 75, 55)) > 0.93
    assert dice(right.mask, oval(177, 52, 55, 45)) > 0.93


def test_a_doubtful_blob_does_not_ride_on_a_sure_one():
    assert len(found((35, 10, 11, 9, 1.0), (12, 25, 15, 11, 0.58))) == 1


def test_nothing_is_found_in_a_view_that_the_network_calls_healthy():
    assert found((24, 20, 15, 11, 1.0), presence=0.5) == []


def test_a_speck_is_not_a_nodule():
    assert found((24, 20, 1, 1, 1.0)) == []


def test_a_cystic_centre_is_inside_the_outline():
    (ring,) = found((24, 20, 21, 21, 1.0), (24, 20, 7, 7, -1.0))
    assert ring.mask[102, 122]


def test_the_outline_is_in_the_pixels_of_the_source_image():
    outline = Geometry.of(Candidate(view(left=100, top=50), oval(120, 100, 80, 50))).outline()
    assert dice(fill_outlines([outline], 300, 400), oval(220, 150, 80, 50, (300, 400))) > 0.98


def test_size_and_shape_follow_the_tissue_where_pixels_are_not_square():
    scale = Scale(mm_across=0.1, mm_down=0.2, source=ScaleSource.REGION)
    geometry = Geometry.of(Candidate(view(scale), oval(120, 100, 80, 60), pixel_aspect=2.0))
    size = geometry.size()
    assert (size.width_mm, size.height_mm, size.largest_mm) == pytest.approx((8, 12, 12), abs=0.25)
    assert size.depth_mm == pytest.approx(20, abs=0.25)
    assert geometry.shape(spread=0.1)[Shape.TALLER] > 0.95


def test_the_largest_diameter_may_be_oblique():
    rows, columns = np.ogrid[:200, :240]
    band = (abs(rows - columns) <= 2) & (rows >= 50) & (rows <= 150)
    size = Geometry.of(Candidate(view(Scale(0.1, 0.1, ScaleSource.RULER)), band)).size()
    assert size.largest_mm == pytest.approx(14.4, abs=0.2)


def test_rule_4_there_are_no_millimetres_without_a_scale():
    assert Geometry.of(Candidate(view(), oval(120, 100, 80, 60))).size() is None


@pytest.mark.parametrize(("x", "y", "clipped"), [(120, 100, False), (10, 100, True), (120, 190, True)])
def test_rule_4_a_nodule_at_the_edge_is_clipped(x, y, clipped):
    assert Geometry.of(Candidate(view(), oval(x, y, 80, 60))).clipped is clipped


def test_rule_6_shape_is_not_assessed_where_the_lost_part_could_reverse_it():
    def shape(*blob):
        return Geometry.of(Candidate(view(), oval(*blob))).shape(spread=0.1)

    assert shape(0, 100, 80, 60) == {}
    assert shape(120, 199, 60, 80) == {}
    assert shape(30, 100, 120, 40)[Shape.WIDER] > 0.99


def test_a_crop_is_square_in_tissue_and_black_beyond_the_view():
    crop = Enhancement(rows=64, columns=64, denoise=False, clahe_clip=0)
    settings = GradeSettings(crop=crop, crop_margin=0.5, features=(), descriptors=())
    pixels, mask = crop_nodule(Candidate(view(), oval(42, 100, 80, 40), pixel_aspect=2.0), settings)
    assert dice(mask > 127, oval(31.5, 31.5, 32, 32, (64, 64))) > 0.95
    assert (pixels[32, 2], pixels[32, 60]) == (0, 90)
