"""Stands in for CUDA, so that the runner's own logic runs on the CPU. It shows nothing about a real GPU."""

import time
from contextlib import nullcontext
from functools import partial
from unittest.mock import Mock

import torch

from pipeline.backends import gpu_requirements, runner, select


def pretend_gpu(monkeypatch):
    empty = torch.empty
    monkeypatch.setattr(torch, "empty", lambda *size, pin_memory=False, **options: empty(*size, **options))
    monkeypatch.setattr(torch.Tensor, "record_stream", lambda tensor, stream: None)
    monkeypatch.setattr(runner, "DEVICE", "cpu")
    monkeypatch.setattr(runner, "_capture", lambda launch, stream, pool: partial(_replay, launch))
    monkeypatch.setattr(select, "has_driver", lambda: True)
    monkeypatch.setattr(gpu_requirements, "driver_cuda_version", lambda: (13, 0))
    for name, stand_in in {
        "Stream": partial(Mock, torch.cuda.Stream),
        "Event": partial(Mock, torch.cuda.Event),
        "stream": nullcontext,
        "current_stream": lambda: Mock(cuda_stream=7),
        "graph_pool_handle": object,
        "is_available": lambda: True,
        "get_device_name": lambda device=None: "Pretend GPU",
        "get_device_capability": lambda device=None: (9, 0),
        "get_arch_list": list,
        "device_count": lambda: 1,
    }.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)


def _replay(launch):
    # Another caller gets its chance to overwrite the bucket's inputs.
    time.sleep(0.001)
    launch()
