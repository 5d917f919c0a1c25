from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from pipeline.bundle.manifest import Enhancement, FindSettings
from pipeline.nodules.maps import map_views
from pipeline.nodules.overlap import dice
from pipeline.nodules.segmentation import ViewMaps, find_candidates
from pipeline.nodules.tiles import tiles_of
from pipeline.views.view import View

SETTINGS = FindSettings(view=Enhancement(rows=64, columns=96, denoise=False, clahe_clip=0))


def run(_graph, inputs):
    """White is a nodule, but only where the grey band of skin is at the top."""
    tiles = inputs["views"][:, 0]
    inverted = tiles[:, -2].mean(1) > tiles[:, 1].mean(1)
    nodule = ((tiles > 200) & ~inverted[:, None, None]).astype(np.float32)
    answers = {"presence": nodule.max((1, 2)), "neck": np.ones(len(tiles)), "upside_down": 1.0 * inverted}
    return {"nodule": nodule, "gland": nodule} | {name: values[:, None] for name, values in answers.items()}


def candidates_in(pixels):
    view = View(pixels, np.zeros(pixels.shape, bool), 0, 0, 0, None)
    (maps,) = map_views(SimpleNamespace(run=run), [view], SETTINGS)
    return view, find_candidates(view, maps, SETTINGS, 1.0)


def scan(columns, centre):
    pixels = np.zeros((200, columns), np.uint8)
    pixels[:20] = 100
    return cv2.circle(pixels, (centre, 70), 30, 255, cv2.FILLED)


@pytest.mark.parametrize("centre", [40, 290, 500, 1160])
def test_a_nodule_anywhere_in_a_panorama_comes_out_once_and_whole(centre):
    view, (found,) = candidates_in(pixels := scan(1200, centre))
    assert len(tiles_of(view)) > 3
    assert dice(found.mask, pixels > 200) > 0.9


def test_an_upside_down_view_is_outlined_in_place_and_measured_upright():
    upright = scan(300, 100)
    _, (found,) = candidates_in(upright[::-1].copy())
    assert dice(found.mask, upright[::-1] > 200) > 0.9
    assert dice(found.upright().mask, upright > 200) > 0.9
    np.testing.assert_array_equal(found.upright().view.pixels, upright)


@pytest.mark.parametrize(("second_look", "found"), [(False, 0), (True, 1)])
def test_a_doubtful_view_is_read_again_in_mirror_image(second_look, found):
    def surer_on_the_right(graph, inputs):
        answer = run(graph, inputs)
        return answer | {"presence": np.where(answer["nodule"][:, :, 48:].any((1, 2)), 0.9, 0.2)[:, None]}

    settings = SETTINGS.model_copy(update={"second_look": second_look})
    view = View(pixels := scan(300, 60), np.zeros(pixels.shape, bool), 0, 0, 0, None)
    (maps,) = map_views(SimpleNamespace(run=surer_on_the_right), [view], settings)
    overlaps = [
        dice(candidate.mask, pixels > 200) for candidate in find_candidates(view, maps, settings, 1.0)
    ]
    assert overlaps == pytest.approx([1] * found, abs=0.1)


def test_a_faint_patch_beside_a_nodule_is_no_nodule():
    settings = SETTINGS.model_copy(update={"outline_threshold": 0.3, "detection_threshold": 0.15})
    view = View(pixels := scan(300, 60), np.zeros(pixels.shape, bool), 0, 0, 0, None)
    nodule = np.float32((pixels > 200) + 0.45 * (scan(300, 220) > 200))
    assert len(find_candidates(view, ViewMaps(nodule, nodule, presence=1, neck=1), settings, 1.0)) == 1


def test_a_view_that_looks_upside_down_both_ways_is_read_as_it_stands():
    def unsure(graph, inputs):
        return run(graph, inputs) | {"upside_down": np.ones((len(inputs["views"]), 1))}

    view = View(pixels := scan(300, 60), np.zeros(pixels.shape, bool), 0, 0, 0, None)
    (maps,) = map_views(SimpleNamespace(run=unsure), [view], SETTINGS)
    assert (maps.confidence, maps.upside_down) == (1, False)
