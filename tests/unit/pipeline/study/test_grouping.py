from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.anatomy import Plane
from pipeline.core.descriptors import Focus
from pipeline.features.appearance import ECHOES, LENGTH, appearance_of
from pipeline.nodules.candidate import Candidate
from pipeline.phantoms.frame import capture
from pipeline.phantoms.neck import Neck
from pipeline.phantoms.nodule import LobeSide, PhantomNodule
from pipeline.phantoms.probe import over_nodule
from pipeline.study.aggregate import aggregate_study
from pipeline.views.view import View
from tests.benchmarks.grouping import KnownOutlines, Tally, measure_ddti
from tests.support.detections import (
    HEALTHY,
    KWAK,
    aggregated,
    certain,
    detection,
    image,
    kwak_scores,
    size_of,
)
from tests.support.outlined import outlined_phantom

UNLIKE = {"size": size_of(30, height_mm=20)}


def seen(scene=0, **changes):
    """Detections of one scene are repeats; those of different scenes agree in all else."""
    surroundings = np.random.default_rng(scene).integers(0, 255, LENGTH - ECHOES).tolist()
    return detection(
        **{"appearance": (50.0, 15.0, 100.0, 110.0, *surroundings), "plane": Plane.UNKNOWN} | changes
    )


def view_counts(*images):
    return sorted(len(nodule.views) for nodule in aggregated(*images).nodules)


@pytest.mark.parametrize(
    ("first", "second", "joined"),
    [
        (seen(), seen(), True),
        (seen(), seen(size=None), True),
        (seen(), seen(**UNLIKE), False),
        (seen(), seen(scene=1), False),
        (seen(), seen(scores=kwak_scores({"2": 1.0})), False),
        (seen(), seen(appearance=(1.0, 2.0)), False),
        (seen(plane=Plane.TRANSVERSE), seen(1, plane=Plane.LONGITUDINAL), True),
        (seen(plane=Plane.TRANSVERSE), seen(1, plane=Plane.TRANSVERSE), False),
        (seen(plane=Plane.TRANSVERSE), seen(1, plane=Plane.LONGITUDINAL, size=None), False),
        (seen(plane=Plane.TRANSVERSE), seen(1, plane=Plane.LONGITUDINAL, clipped=True), False),
        (seen(plane=Plane.TRANSVERSE), seen(1, plane=Plane.LONGITUDINAL, **UNLIKE), False),
    ],
)
def test_two_stills_are_joined_only_on_good_evidence(first, second, joined):
    assert view_counts(image(first), image(second)) == ([2] if joined else [1, 1])


def test_two_panes_are_joined_where_they_are_alike():
    assert view_counts(image(seen(), seen(1, pane=1, track=1))) == [2]
    assert view_counts(image(seen(), seen(1, pane=1, track=1, size=None))) == [2]
    assert view_counts(image(seen(), seen(1, pane=1, track=1, **UNLIKE))) == [1, 1]


def test_a_pane_with_two_equally_good_partners_stays_apart():
    assert view_counts(image(seen(), seen(1, pane=1, track=1), seen(2, pane=1, track=2))) == [1, 1, 1]


def test_twins_in_one_view_stay_two_even_through_a_third_image():
    assert view_counts(image(seen()), image(seen(), seen(track=1)), image(seen())) == [1, 3]


def test_a_cine_loop_has_one_vote_and_a_focus_in_one_image_counts():
    loop = image(*(seen(frame=frame) for frame in range(1, 10)))
    still = image(seen(scores=kwak_scores({"4B": 0.6, "4C": 0.4}), descriptors=certain(foci=["punctate"])))
    (nodule,) = aggregated(loop, still).nodules
    assert nodule.grade.probabilities["4C"] == pytest.approx(0.2)
    assert nodule.descriptors.foci[Focus.PUNCTATE] == 1


detections = st.builds(
    seen,
    scene=st.integers(0, 2),
    pane=st.integers(0, 1),
    plane=st.sampled_from(Plane),
    size=st.sampled_from([None, size_of(14), size_of(15, height_mm=9), size_of(30, height_mm=20)]),
)
images = st.lists(detections, max_size=3).map(
    lambda found: image(*(replace(seen, track=track) for track, seen in enumerate(found)))
)


@given(st.lists(images, max_size=6), st.randoms())
def test_rule_3_neither_order_nor_healthy_images_change_the_nodules(study, random):
    keyed = [(f"1.{2 * number}", findings) for number, findings in enumerate(study)]
    nodules = aggregate_study(dict(keyed), KWAK, system=None, age_years=40).nodules
    padded = keyed + [(f"1.{2 * number + 1}", HEALTHY) for number in range(8)]
    random.shuffle(padded)
    assert aggregate_study(dict(padded), KWAK, system=None, age_years=40).nodules == nodules

    assert sum(len(nodule.views) for nodule in nodules) == sum(len(findings.detections) for findings in study)
    for nodule in nodules:
        assert len({(uid, seen.frame, seen.pane) for uid, seen in nodule.views}) == len(nodule.views)


@pytest.mark.parametrize("box", [np.s_[:1, :1], np.s_[-1:, -1:], np.s_[:, :]])
def test_a_mask_at_the_edge_of_a_black_view_has_an_appearance(box):
    mask = np.zeros((40, 50), bool)
    mask[box] = True
    appearance = appearance_of(Candidate(View(np.zeros((40, 50), np.uint8), mask, 0, 0, 0, None), mask))
    assert appearance == (0.0,) * LENGTH
    assert view_counts(image(seen(appearance=appearance)), image(seen(appearance=appearance))) == [1, 1]


def test_a_phantom_with_two_nodules_in_six_stills_has_two():
    neck = Neck(3, (PhantomNodule(), PhantomNodule(9, 7, 11, side=LobeSide.LEFT, seed=1)))
    shots = [(Plane.TRANSVERSE, 0), (Plane.TRANSVERSE, 2), (Plane.LONGITUDINAL, 0)]
    stills = [
        outlined_phantom(capture(neck, over_nodule(neck, index, plane).slid(mm), seed=mm), plane=plane)
        for index in range(2)
        for plane, mm in shots
    ]
    nodules = aggregated(*stills).nodules
    assert [[view.sop_uid[-1] for view in nodule.views] for nodule in nodules] == [[*"012"], [*"345"]]
    assert [nodule.size.largest_mm for nodule in nodules] == pytest.approx([16, 11], abs=1)
    assert not any(nodule.size.lower_bound for nodule in nodules)


def test_real_panes_are_seldom_split_and_real_strangers_seldom_merged(shared_data):
    tally = Tally()
    measure_ddti(tally, KnownOutlines(), shared_data / "ddti", tuning=False)
    rates = {key: np.mean(wrong) for key, wrong in tally.errors.items()}
    assert rates["DDTI, two panes of one image", "split"] < 0.2
    assert rates["DDTI, panes of different cases side by side", "merged"] < 0.12
    assert rates["DDTI, stills of different cases", "merged"] < 0.005
