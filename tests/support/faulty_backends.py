"""Backends that are broken in one way each, for the checks that must notice."""

from dataclasses import dataclass, replace

import numpy as np

from pipeline.backends.backend import BackendChoice
from pipeline.backends.cpu import CpuBackend
from pipeline.bundle.bundle import RANGES, assemble_bundle
from pipeline.bundle.manifest import RANGES_FILE
from pipeline.inference.precision import graphs_for


@dataclass
class FaultyBackend:
    """Spoils one output of a sound backend."""

    sound: CpuBackend
    output: str
    spoil: object

    def run(self, graph, inputs):
        answer = self.sound.run(graph, inputs)
        return {name: self.spoil(value) if name == self.output else value for name, value in answer.items()}


def saturating(bundle, graph):
    """Return an INT8 backend whose integers overflow in one graph, because its ranges are far too narrow."""
    ranges = bundle.ranges
    ranges[graph] = {
        name: replace(measured, high=tuple(np.divide(measured.high, 10)))
        for name, measured in ranges[graph].items()
    }
    narrow = assemble_bundle(bundle.manifest, bundle.files | {RANGES_FILE: RANGES.dump_json(ranges)})
    return CpuBackend(graphs_for(narrow, BackendChoice.CPU), threads=1)
