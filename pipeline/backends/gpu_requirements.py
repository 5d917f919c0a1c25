"""Checks the NVIDIA driver's version and each GPU's generation, and says what is needed."""

import ctypes
import re
from importlib.metadata import distributions

import torch

from pipeline.backends.backend import BackendChoice

DRIVER_FOR_CUDA = {11: 450, 12: 525, 13: 580}
"""The first driver release for each major version of CUDA. It runs the later minor versions too."""
MIN_TENSORRT_CAPABILITY = (7, 5)
"""Turing: the T4 and the RTX 20 series."""


def unmet_requirement(choice: BackendChoice) -> str | None:
    """Return what this node lacks for a GPU backend, or None. Call it only where there is a driver."""
    builds = {f"PyTorch {torch.__version__}": int((torch.version.cuda or "0").partition(".")[0])}
    needs = {f"PyTorch {torch.__version__}": _min_torch_capability()}
    if choice is BackendChoice.TENSORRT:
        builds["TensorRT"], needs["TensorRT"] = _tensorrt_cuda_version(), MIN_TENSORRT_CAPABILITY

    major, minor = driver_cuda_version()
    for library, cuda in builds.items():
        if major < cuda:
            release = DRIVER_FOR_CUDA.get(cuda)
            remedy = f"driver {release} or newer" if release else "a newer driver"
            return f"{library} needs CUDA {cuda}, and the driver supports {major}.{minor}; install {remedy}"
    if not torch.cuda.is_available():
        return f"PyTorch {torch.__version__} sees no GPU; check its CUDA build and CUDA_VISIBLE_DEVICES"
    for device in range(torch.cuda.device_count()):
        capability = torch.cuda.get_device_capability(device)
        for library, needed in needs.items():
            if capability < needed:
                return (
                    f"{library} needs a GPU of compute capability {needed[0]}.{needed[1]} or newer, and the "
                    f"{torch.cuda.get_device_name(device)} has {capability[0]}.{capability[1]}; "
                    "use a newer GPU, and leave this one out of CUDA_VISIBLE_DEVICES"
                )
    return None


def driver_cuda_version() -> tuple[int, int]:
    """Return the newest CUDA version that the driver supports. Asking does not start CUDA."""
    version = ctypes.c_int()
    ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    return version.value // 1000, version.value % 1000 // 10


def _tensorrt_cuda_version() -> int:
    """Return the major CUDA version in the name of TensorRT's wheel, or 0 if it came from elsewhere."""
    matches = (re.match(r"tensorrt[-_]cu(\d+)", package.name or "") for package in distributions())
    return min((int(match[1]) for match in matches if match), default=0)


def _min_torch_capability() -> tuple[int, int]:
    """Return the oldest generation that this build of PyTorch has kernels for, from names like `sm_75`."""
    numbers = (int(re.sub(r"\D", "", name)) for name in torch.cuda.get_arch_list())
    return divmod(min(numbers, default=0), 10)
