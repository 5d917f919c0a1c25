"""The `cuda` backend's modules on the CPU: a reference without OpenVINO, and FP16 without a GPU."""

import torch

from pipeline.backends.signature import GraphSignature, parse_graph
from pipeline.backends.torch_module import OnnxModule
from tests.support.graphs import tensors


class TorchOnCpu:
    description = "PyTorch on the CPU"

    def __init__(self, graphs):
        models = {graph: parse_graph(graph, content) for graph, content in graphs.items()}
        self.signatures = {graph: GraphSignature.of(graph, model) for graph, model in models.items()}
        self._modules = {graph: OnnxModule(model) for graph, model in models.items()}

    @torch.inference_mode()
    def run(self, graph, inputs):
        if not self.signatures[graph].count_rows(inputs):
            return self.signatures[graph].empty_outputs(0)
        return {name: result.numpy() for name, result in self._modules[graph](tensors(inputs)).items()}
