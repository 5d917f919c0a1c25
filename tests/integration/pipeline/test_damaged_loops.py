"""A loop that is miscounted or partly damaged still gives the nodule in its good frames."""

import imagecodecs
import pytest
from pydicom import uid

from pipeline.core.anatomy import Plane
from pipeline.core.outcomes import Outcome, Reason
from pipeline.phantoms.frame import capture
from pipeline.phantoms.neck import random_neck
from pipeline.phantoms.probe import over_nodule
from pipeline.phantoms.screen import ScreenStyle
from pipeline.study.result import Status
from tests.support.encodings import save_encapsulated
from tests.support.scans import scan, speckle


@pytest.fixture(scope="module")
def pixels():
    neck = random_neck(1, 1)
    return capture(neck, over_nodule(neck, 0, Plane.TRANSVERSE), ScreenStyle()).pixels


def loop(pixels, path, held, declared, blank=()):
    jpeg = imagecodecs.jpeg8_encode(pixels, level=95)
    streams = [bytes(len(jpeg)) if number in blank else jpeg for number in range(held)]
    return save_encapsulated(scan(pixels, NumberOfFrames=declared), streams, uid.JPEGBaseline8Bit, path)


@pytest.mark.parametrize(
    ("held", "declared", "blank", "reason", "analysed"),
    [
        (4, 3, (), None, 4),
        (4, 5, (), Reason.TRUNCATED, 4),
        (4, 4, (0,), Reason.CORRUPT, 3),
        (4, 4, (1, 3), Reason.CORRUPT, 2),
    ],
    ids=["counted one short", "counted one over", "first frame blank", "two frames blank"],
)
def test_the_good_frames_give_their_nodule(
    chain, study_of, pixels, tmp_path, held, declared, blank, reason, analysed
):
    path = loop(pixels, tmp_path / "loop", held, declared, blank)
    (found,) = chain.analyse([path])
    assert (found.reason, found.frames_analysed) == (reason, analysed)
    study = study_of([path])
    assert (study.status, study.complete) == (Status.GRADED, reason is None)
    assert len(study.nodules) == len(study_of([loop(pixels, tmp_path / "still", 1, 1)]).nodules)


@pytest.mark.parametrize("blank", [(0,), (1,), range(32)], ids=["sampled", "not sampled", "all"])
def test_rule_2_a_damaged_loop_without_a_nodule_has_failed(chain, study_of, tmp_path, blank):
    path = loop(speckle(), tmp_path / "loop", 32, 32, blank)
    (found,) = chain.analyse([path])
    assert found.outcome is Outcome.FAILED
    assert found.detail.startswith(f"{len(blank)} of its 32 frames could not be decoded")
    assert study_of([path]).status is Status.FAILED
