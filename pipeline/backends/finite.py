"""The guard on every graph's answer."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.backends.backend import Backend, Graph
from pipeline.core.arrays import Floats
from pipeline.core.errors import BackendError


def run_finite(backend: Backend, graph: Graph, inputs: Mapping[str, NDArray[Any]]) -> dict[str, Floats]:
    """16-bit arithmetic can overflow, and NaN reaches no threshold: it would read as "no nodule"."""
    outputs = backend.run(graph, inputs)
    for name, values in outputs.items():
        if not np.isfinite(values).all():
            raise BackendError(f"The {graph} graph's {name} is not a number on {backend.description}.")
    return outputs
