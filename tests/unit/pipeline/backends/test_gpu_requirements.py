from types import SimpleNamespace

import pytest
import torch

from pipeline.backends import gpu_requirements, select
from pipeline.backends.backend import BackendChoice
from pipeline.core.errors import BackendError
from tests.support.pretend_gpu import pretend_gpu


@pytest.fixture
def node(monkeypatch):
    """PyTorch for CUDA 12 and TensorRT for CUDA 13, with the driver and the GPUs that a test gives."""
    pretend_gpu(monkeypatch)
    monkeypatch.setattr(select, "find_spec", lambda package: True)
    monkeypatch.setattr(torch.version, "cuda", "12.8")
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_100", "sm_70", "sm_90a", "compute_120"])
    monkeypatch.setattr(
        gpu_requirements, "distributions", lambda: [SimpleNamespace(name="tensorrt_cu13_libs")]
    )

    def having(driver, *gpus):
        monkeypatch.setattr(gpu_requirements, "driver_cuda_version", lambda: driver)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(gpus))
        monkeypatch.setattr(torch.cuda, "get_device_capability", gpus.__getitem__)

    return having


@pytest.mark.parametrize(
    ("driver", "gpus", "best", "needed"),
    [
        (
            (12, 2),
            [(9, 0)],
            "cuda",
            "TensorRT needs CUDA 13, and the driver supports 12.2; install driver 580",
        ),
        ((11, 8), [(9, 0)], "cpu", "needs CUDA 12, and the driver supports 11.8; install driver 525"),
        ((13, 0), [(9, 0), (7, 0)], "cuda", "TensorRT needs a GPU of compute capability 7.5 .* has 7.0"),
        ((13, 0), [(6, 1)], "cpu", "PyTorch .* compute capability 7.0 .* has 6.1"),
    ],
)
def test_an_old_driver_or_gpu_is_named_with_what_is_needed(node, caplog, driver, gpus, best, needed):
    node(driver, *gpus)
    with pytest.raises(BackendError, match=needed):
        select.require(BackendChoice.TENSORRT)
    assert select.best_available() == best
    assert ("GPU is not used" in caplog.text) == (best == "cpu")


def test_the_oldest_supported_node_runs_tensorrt(node):
    node((13, 0), (7, 5))
    assert select.best_available() == BackendChoice.TENSORRT
