from dataclasses import replace

import numpy as np
import pytest

from pipeline.backends.backend import BackendChoice, Precision
from pipeline.bundle.bundle import assemble_bundle, save_bundle
from pipeline.bundle.manifest import RANGES_FILE
from pipeline.core.findings import ImageFindings
from pipeline.core.graphs import BUNDLE_GRAPHS
from pipeline.core.outcomes import Outcome, Reason
from pipeline.inference.chain import Chain
from pipeline.inference.golden import check_golden
from pipeline.inference.loading import open_local_chain
from pipeline.inference.parity import Parity, check_parity, compare
from pipeline.inference.precision import graphs_for
from pipeline.phantoms.screen import ScreenStyle
from pipeline.phantoms.study import random_study
from tests.support.detections import HEALTHY, detection, image
from tests.support.faulty_backends import FaultyBackend, saturating
from tests.support.torch_backend import TorchOnCpu


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    screen = ScreenStyle(rows=360, columns=480)
    studies = [
        random_study(seed, healthy=1, cine_frames=6 * (seed == 5), screen=screen) for seed in (3, 4, 5)
    ]
    return [path for study in studies for path in study.write(tmp_path_factory.mktemp("study"))]


@pytest.fixture(scope="module")
def exact(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    return open_local_chain(None, BackendChoice.CPU, cache=cache, threads=1, precision=Precision.FP32)


@pytest.fixture(scope="module")
def expected(exact, files):
    return exact.analyse(files)


def test_the_starter_runs_in_int8_unless_fp32_is_chosen_and_parity_holds(chain, exact, files):
    assert (chain.description[-6:], exact.description[-6:]) == (", INT8", ", FP32")
    parity = check_parity(chain, files)
    assert parity.holds, parity
    assert parity.mean_gap > 0


def test_a_bundle_without_ranges_runs_in_fp32_on_every_backend(exact, files, expected, tmp_path):
    files_before = {name: content for name, content in exact.bundle.files.items() if name != RANGES_FILE}
    save_bundle(earlier := assemble_bundle(exact.bundle.manifest, files_before), tmp_path)
    assert open_local_chain(tmp_path, BackendChoice.CPU, cache=tmp_path, threads=1).analyse(files) == expected
    assert graphs_for(earlier, BackendChoice.TENSORRT) == earlier.graphs


def test_a_gpus_fp16_graphs_give_the_golden_findings(chain):
    on_torch = Chain(chain.bundle, TorchOnCpu(graphs_for(chain.bundle, BackendChoice.CUDA)))
    assert on_torch.description.endswith(", FP16")
    check_golden(chain.bundle, on_torch.analyse, on_torch.description)


@pytest.mark.parametrize(
    ("output", "spoil", "failure"),
    [
        ("nodule", lambda maps: np.roll(maps, 1, axis=2), "mean Dice"),
        ("presence", lambda presence: presence * (np.arange(len(presence)) % 2)[:, None], "lost or added"),
        ("neck", np.zeros_like, "no nodule was found by both"),
        ("scores", lambda scores: scores[:, ::-1], "probabilities differ"),
        ("descriptors", lambda probabilities: np.roll(probabilities, 1, axis=0), "probabilities differ"),
        ("descriptors", lambda probabilities: 1 - probabilities, "ACR level"),
    ],
)
def test_a_faulty_backend_fails_parity(chain, files, expected, output, spoil, failure):
    faulty = Chain(chain.bundle, FaultyBackend(chain.backend, output, spoil))
    assert failure in "; ".join(compare(faulty.analyse(files), expected).failures)


@pytest.mark.parametrize("graph", BUNDLE_GRAPHS)
def test_integers_that_overflow_fail_parity(chain, files, expected, graph):
    assert not compare(Chain(chain.bundle, saturating(chain.bundle, graph)).analyse(files), expected).holds


def test_chance_is_allowed_for_on_few_nodules_and_less_on_many():
    def holds(nodules, other_levels):
        return Parity(nodules, 0, 0, other_levels, (0.99,) * nodules, (0.02,) * nodules).holds

    assert [holds(6, 2), holds(6, 3), holds(1000, 40), holds(1000, 50)] == [True, False, True, False]


def test_a_loop_whose_best_frame_changes_has_the_same_nodule():
    first, other = (image(detection(), replace(detection(), frame=frame)) for frame in (2, 3))
    assert compare([first], [other]).holds


def test_parity_needs_the_same_outcomes_and_a_nodule_to_compare():
    found, skipped = image(detection()), ImageFindings(Outcome.SKIPPED, Reason.NOT_A_NECK)
    assert compare([found, HEALTHY], [found, skipped]).failures == ["outcomes differ"]
    assert not compare([HEALTHY], [HEALTHY]).holds
