from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from pipeline.backends.signature import parse_graph
from pipeline.backends.torch_module import OnnxModule
from pipeline.bundle.manifest import Enhancement, FindSettings
from pipeline.core.errors import BackendError
from pipeline.core.findings import ImageFindings
from pipeline.core.graphs import Graph
from pipeline.core.outcomes import Outcome, Reason
from pipeline.inference.parity import check_parity, compare
from pipeline.inference.prefilter import gpu_prefilter, screened_out
from pipeline.phantoms.screen import ScreenStyle
from pipeline.phantoms.study import random_study
from pipeline.phantoms.tissue import random_scan
from pipeline.views.enhance import enhance
from tests.support.graphs import tensors


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    study = random_study(5, healthy=3, cine_frames=6, screen=ScreenStyle(rows=360, columns=480))
    return study.write(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def found(chain, files):
    return chain.analyse(files)


def answering(presence, neck):
    def run(graph, inputs):
        rows = len(inputs["views"])
        return {"presence": np.full((rows, 1), presence), "neck": np.full((rows, 1), neck)}

    return SimpleNamespace(run=run, description="a stand-in")


@pytest.mark.parametrize(
    ("presence", "neck", "expected"),
    [(0.1, 0.9, True), (0.2, 0.9, False), (0.0, 0.2, False), (0.9, 0.9, False)],
)
def test_only_a_view_far_from_both_thresholds_is_dismissed(presence, neck, expected):
    settings = FindSettings(
        view=Enhancement(rows=32, columns=32), detection_threshold=0.5, neck_threshold=0.05
    )
    assert screened_out(answering(presence, neck), np.zeros((1, 1, 32, 32), "u1"), settings) == [expected]


def test_rule_2_the_prefilter_dismisses_healthy_views_and_none_that_fp32_would_report(chain):
    settings = chain.bundle.manifest.find
    scans = (random_scan(seed, 160, 192, nodules=seed % 2) for seed in range(100, 130))
    views = np.stack([enhance(scan.pixels, settings.view) for scan in scans])[:, None]
    healthy = screened_out(chain.prefilter, views, settings)
    assert 5 <= healthy.sum() < len(views)
    assert (
        chain.backend.run(Graph.FIND, {"views": views[healthy]})["presence"].max()
        < settings.detection_threshold
    )


def test_rule_2_a_prefilter_that_overflows_dismisses_nothing(chain, files):
    with pytest.raises(BackendError, match="presence"):
        replace(chain, prefilter=answering(np.nan, 1.0)).analyse(files[:1])


def test_the_gpus_prefilter_answers_as_the_find_graph_does(chain):
    view = chain.bundle.manifest.find.view
    batch = {"views": random_scan(1, view.rows, view.columns).pixels[None, None]}
    answer = OnnxModule(parse_graph(Graph.FIND, gpu_prefilter(chain.bundle)))(tensors(batch))
    exact = chain.backend.run(Graph.FIND, batch)
    assert answer.keys() == {"presence", "neck", "upside_down"}
    assert 0 < max(abs(answer[name].item() - exact[name].item()) for name in answer) < 0.02


def test_the_chain_finds_exactly_what_fp32_finds(chain, files):
    parity = check_parity(chain, files)
    assert parity.holds
    assert (parity.least_dice, parity.largest_gap) == (1, 0)


def test_a_prefilter_that_loses_nodules_fails_parity(chain, files):
    parity = check_parity(replace(chain, prefilter=answering(0.0, 1.0)), files[3:5])
    assert parity.unmatched
    assert not parity.holds


def shifted(detection):
    return replace(detection, outline=tuple((x + 2, y) for x, y in detection.outline))


def regraded(detection):
    return replace(detection, scores={name: p + 0.03 for name, p in detection.scores.items()})


def undescribed(detection):
    return replace(detection, descriptors=type(detection.descriptors)())


@pytest.mark.parametrize("change", [shifted, regraded, undescribed])
def test_one_changed_nodule_fails_parity(found, change):
    index = next(index for index, each in enumerate(found) if each.detections)
    first, *rest = found[index].detections
    changed = [*found[:index], replace(found[index], detections=(change(first), *rest)), *found[index + 1 :]]
    assert compare(found, found).holds
    assert not compare(found, changed).holds


def test_parity_needs_the_same_outcomes_and_a_nodule_to_compare(found):
    healthy, skipped = ImageFindings(Outcome.ANALYSED), ImageFindings(Outcome.SKIPPED, Reason.NOT_A_NECK)
    assert not compare([*found, healthy], [*found, skipped]).holds
    assert not compare([healthy], [healthy]).holds
