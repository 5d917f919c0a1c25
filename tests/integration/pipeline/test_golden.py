import numpy as np
import pytest

from pipeline.backends.backend import BackendChoice
from pipeline.bundle.bundle import assemble_bundle, save_bundle
from pipeline.core.errors import BundleError
from pipeline.core.graphs import BUNDLE_GRAPHS
from pipeline.inference.chain import Chain
from pipeline.inference.golden import check_golden
from pipeline.inference.loading import open_local_chain
from tests.support.faulty_backends import FaultyBackend, saturating


@pytest.mark.parametrize(
    ("output", "spoil", "complaint"),
    [
        ("nodule", lambda maps: np.roll(maps, 2, axis=2), "an outline moved"),
        ("presence", np.zeros_like, "0 nodules were found"),
        ("scores", lambda scores: scores[:, ::-1], "the probability of"),
        ("descriptors", lambda beliefs: 1 - beliefs, "the probability of"),
    ],
)
def test_a_faulty_backend_is_refused(chain, output, spoil, complaint):
    faulty = Chain(chain.bundle, FaultyBackend(chain.backend, output, spoil))
    with pytest.raises(BundleError, match=complaint):
        check_golden(chain.bundle, faulty.analyse, "a faulty backend")


@pytest.mark.parametrize("graph", BUNDLE_GRAPHS)
def test_integers_that_overflow_are_refused(chain, graph):
    faulty = Chain(chain.bundle, saturating(chain.bundle, graph))
    with pytest.raises(BundleError, match="THYRAD_PRECISION=fp32"):
        check_golden(chain.bundle, faulty.analyse, faulty.description)


def test_a_fault_in_the_host_code_is_refused(chain, monkeypatch, tmp_path):
    monkeypatch.setattr("pipeline.inference.detections.measure", lambda _, names: np.ones(len(names), "f4"))
    with pytest.raises(BundleError, match="does not reproduce its golden findings on OpenVINO"):
        open_local_chain(None, BackendChoice.CPU, cache=tmp_path, threads=1)


def test_a_bundle_without_goldens_is_refused(chain, tmp_path):
    graphs = {f"{graph}.onnx": chain.bundle.graph(graph) for graph in BUNDLE_GRAPHS}
    save_bundle(assemble_bundle(chain.bundle.manifest, graphs), tmp_path)
    with pytest.raises(BundleError, match="no golden nodule"):
        open_local_chain(tmp_path, BackendChoice.CPU, cache=tmp_path, threads=1)
