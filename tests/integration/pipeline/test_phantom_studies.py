import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.core.anatomy import Plane
from pipeline.core.outcomes import Outcome, Reason
from pipeline.phantoms.dicom import Exam, save, to_dicom
from pipeline.phantoms.frame import capture
from pipeline.phantoms.neck import Neck
from pipeline.phantoms.nodule import PhantomNodule
from pipeline.phantoms.probe import over_lobe, over_nodule
from pipeline.phantoms.screen import SEPIA, YELLOW, ScreenStyle
from pipeline.phantoms.study import PhantomStudy, cine, random_study
from tests.support.encodings import LOSSLESS, transcode

NECK = Neck(7, (PhantomNodule(),))
EXTENTS = (7, 6, 8), (14, 10, 16), (10, 14, 13), (22, 16, 30)
PLANES = Plane.TRANSVERSE, Plane.LONGITUDINAL


def write(folder, *images, neck=NECK, calibrated=True):
    return PhantomStudy(Exam(), neck, images, calibrated).write(folder)


def still(neck=NECK, plane=Plane.TRANSVERSE, **screen):
    return [capture(neck, over_nodule(neck, 0, plane), ScreenStyle(**screen))]


def test_a_result_does_not_depend_on_what_else_is_in_its_batch(chain, tmp_path):
    files = random_study(3, nodules=2, healthy=2, cine_frames=40).write(tmp_path)
    (junk := tmp_path / "junk").write_bytes(b"junk")
    files.insert(2, junk)
    alone = [chain.analyse([file])[0] for file in files]
    assert sum(bool(findings.detections) for findings in alone) >= 4
    assert chain.analyse(files) == alone
    assert chain.analyse(files, overlap=True) == alone
    assert chain.analyse(files[::-1] * 2) == alone[::-1] * 2


@pytest.mark.parametrize("calipers", [None, YELLOW])
def test_every_lossless_encoding_gives_the_same_findings(chain, tmp_path, calipers):
    (source,) = write(tmp_path, still(calipers=calipers))
    original, *copies = chain.analyse(
        [source, *(transcode(source, name, tmp_path / name) for name in LOSSLESS)]
    )
    assert original.detections
    assert copies == [original] * len(LOSSLESS)


@pytest.mark.parametrize("calibrated", [True, False])
def test_a_banner_and_a_printed_grade_change_nothing(chain, tmp_path, calibrated):
    screens = still(), still(banner="ANOTHER CLINIC 12:45", caption="TIRADS 5"), still(banner="")
    first, *others = (
        replace(findings, detections=tuple(replace(each, order=()) for each in findings.detections))
        for findings in chain.analyse(write(tmp_path, *screens, calibrated=calibrated))
    )
    assert first.detections
    assert others == [first, first]


@pytest.mark.parametrize(
    "screen",
    [{}, {"pixel_aspect": 0.8}, {"pixel_aspect": 1.25}, {"rows": 1080, "columns": 1920}, {"tint": SEPIA}],
)
def test_size_is_within_a_millimetre_or_a_tenth(chain, tmp_path, screen):
    """Of nine views in ten, at least: a faint 7 mm nodule is sometimes drawn too large."""
    necks = [Neck(seed, (PhantomNodule(*extents),)) for seed in range(10, 16) for extents in EXTENTS]
    stills = [still(neck, plane, calipers=YELLOW, **screen) for neck in necks for plane in PLANES]
    sizes = [
        max((detection.size.largest_mm for detection in findings.detections), default=0)
        for findings in chain.analyse(write(tmp_path, *stills))
    ]
    truth = np.array([frame.nodules[0].largest_mm for (frame,) in stills])
    assert np.mean(np.abs(sizes - truth) <= np.maximum(1, truth / 10)) >= 0.9


@pytest.mark.parametrize("pixel_aspect", [0.75, 1, 1.33])
@pytest.mark.parametrize("extents", [(14, 11.5, 16), (11.5, 14, 16)])
def test_shape_is_judged_in_tissue_and_not_in_pixels(study_of, tmp_path, extents, pixel_aspect):
    neck = Neck(7, (nodule := PhantomNodule(*extents),))
    (found,) = study_of(write(tmp_path, still(neck, pixel_aspect=pixel_aspect))).nodules
    assert found.descriptors.shape[nodule.shape] > 0.5


def test_a_sweep_through_a_nodule_is_one_nodule_measured_at_its_widest(study_of, tmp_path):
    sweep = cine(NECK, over_nodule(NECK), ScreenStyle(), 48)
    (nodule,) = study_of(write(tmp_path, sweep)).nodules
    (widest,) = sweep[nodule.key_view.detection.frame - 1].nodules
    assert widest.largest_mm > 0.9 * NECK.nodules[0].width_mm


def test_rule_3_one_still_is_found_among_healthy_images_and_a_healthy_sweep(study_of, tmp_path):
    healthy = Neck(7, ())
    sweep = cine(healthy, over_lobe(healthy), ScreenStyle(), 30)
    *clear, marked = write(tmp_path, *([frame] for frame in sweep), sweep, still())
    assert study_of(clear).status == "no_nodule"
    assert study_of([*clear, marked]).nodules == study_of([marked]).nodules != ()


def test_a_loop_is_graded_on_the_frames_that_have_no_doppler(chain, tmp_path):
    (flow,), (plain,) = still(doppler=True), still(calipers=YELLOW)
    loops = [flow.pixels] * 4, [flow.pixels] * 4 + [plain.pixels] * 2
    doppler, mixed = chain.analyse(
        [save(to_dicom(loop, Exam()), tmp_path / str(len(loop))) for loop in loops]
    )
    assert doppler.reason is Reason.COLOUR_FLOW
    assert (mixed.frames_analysed, {detection.frame for detection in mixed.detections}) == (2, {5, 6})


def test_memory_stays_flat_as_a_loop_grows(chain, tmp_path):
    (frame,) = still(rows=240, columns=320)

    def peak(frames):
        loop = save(to_dicom([frame.pixels] * frames, Exam()), tmp_path / "loop")
        tracemalloc.start()
        try:
            assert chain.analyse([loop])[0].frames_analysed == frames // 4
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(800) < 1.3 * peak(160)


def test_rule_9_an_error_in_the_chain_fails_one_image_and_quotes_nothing(chain, tmp_path, monkeypatch):
    def views_in(frame, screen, header):
        raise ValueError(header.patient.name)

    monkeypatch.setattr("pipeline.views.loop.views_in", views_in)
    (findings,) = chain.analyse(write(tmp_path, still()))
    assert (findings.outcome, findings.detail) == (Outcome.FAILED, "the analysis raised ValueError")


@pytest.fixture(scope="module")
def encoded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoded")
    (source,) = write(folder, still(rows=240, columns=320))
    return [source, *(transcode(source, name, folder / name) for name in ("rle", "jpeg_ls", "jpeg_2000"))]


@settings(max_examples=150)
@given(st.data())
def test_rule_1_a_mutated_file_always_gets_an_outcome_with_its_reason(chain, encoded, data):
    content = bytearray(data.draw(st.sampled_from(encoded)).read_bytes())
    places = st.integers(0, 1500) | st.integers(0, len(content) - 1)
    for place, damage in data.draw(
        st.lists(st.tuples(places, st.binary(min_size=1, max_size=64)), max_size=4)
    ):
        content[place : place + len(damage)] = damage
    (mutant := encoded[0].with_name("mutant")).write_bytes(content[: data.draw(st.none() | places)])
    (findings,) = chain.analyse([mutant])
    assert findings.reason is not Reason.CRASHED
    assert (findings.outcome is Outcome.ANALYSED) == (findings.reason is None) == (not findings.detail)


@given(st.integers(1, 300), st.integers(1, 300), st.integers(1, 256), st.integers(0, 9))
def test_rule_1_any_pixels_get_an_outcome(chain, encoded, rows, columns, levels, seed):
    pixels = np.random.default_rng(seed).integers(0, levels, (rows, columns), np.uint8)
    (findings,) = chain.analyse([save(to_dicom(pixels, Exam()), encoded[0].with_name("noise"))])
    assert findings.reason is not Reason.CRASHED
    assert not findings.detections
