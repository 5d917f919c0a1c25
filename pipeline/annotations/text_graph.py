"""The text recogniser as graphs that thyrad's backends can run.

The network is PP-OCRv6 small (PaddleOCR, Apache-2.0), which RapidOCR's wheel installs. RapidOCR's own code
is not used: it runs a text detector over the whole screen, which takes about a second.
"""

from functools import cache
from importlib.metadata import distribution

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from pipeline.core.graphs import Graph

MODEL_FILE = "rapidocr/models/PP-OCRv6_rec_small.onnx"
ROWS = 32
"""The network was trained at 48. A screen's fonts are read as well at 32, in under half the time."""
COLUMNS_PER_STEP = 8
WIDTHS = {Graph.TEXT_XS: 72, Graph.TEXT_S: 112, Graph.TEXT_M: 176, Graph.TEXT_L: 272, Graph.TEXT_XL: 512}
"""A line is padded to the narrowest that holds it, on every backend, so that all read it alike.

None is 64: OpenVINO 2026.5 computes wrong probabilities for a graph that is fixed at that width.
"""


def _published_model() -> onnx.ModelProto:
    return onnx.load(str(distribution("rapidocr").locate_file(MODEL_FILE)))


@cache
def alphabet() -> list[str]:
    """Return the character of each class. The first class is CTC's blank."""
    (characters,) = (entry.value for entry in _published_model().metadata_props if entry.key == "character")
    return ["", *characters.rstrip("\n").split("\n"), " "]


def text_graphs(*, fixed_widths: bool) -> dict[Graph, bytes]:
    """Return a graph for each width, or the one for any width, which loads five times as fast."""
    return {graph: text_graph(graph) for graph in (WIDTHS if fixed_widths else [Graph.TEXT])}


def text_graph(graph: Graph) -> bytes:
    """Return a graph from uint8 `lines` to the likeliest class of each step, and its probability."""
    model, width = _published_model(), WIDTHS.get(graph)
    network = model.graph
    pixels, probabilities = network.input[0].name, network.output[0].name
    for node in network.node:
        for attribute in node.attribute:
            if node.op_type == "AveragePool" and attribute.name in ("kernel_shape", "strides"):
                attribute.ints[0] = ROWS // 16  # This pooling reduces the remaining rows to one.

    constants = {"lines.scale": 1 / 127.5, "lines.offset": 1, "classes.penalty": 1e15}
    for name, value in (*constants.items(), ("classes.indices", np.arange(len(alphabet())))):
        network.initializer.append(numpy_helper.from_array(np.array(value, np.float32), name))
    nodes = [
        helper.make_node("Cast", ["lines"], ["lines.float"], to=TensorProto.FLOAT),
        helper.make_node("Mul", ["lines.float", "lines.scale"], ["lines.scaled"]),
        helper.make_node("Sub", ["lines.scaled", "lines.offset"], ["lines.grey"]),
        helper.make_node("Concat", ["lines.grey"] * 3, [pixels], axis=1),
        *network.node,
        # This is ArgMax, which in OpenVINO would take a quarter of the graph's time.
        helper.make_node("ReduceMax", [probabilities], ["classes.best"], axes=[2]),
        helper.make_node("Sub", [probabilities, "classes.best"], ["classes.gaps"]),
        helper.make_node("Mul", ["classes.gaps", "classes.penalty"], ["classes.penalties"]),
        helper.make_node("Add", ["classes.penalties", "classes.indices"], ["classes.ranks"]),
        helper.make_node("ReduceMax", ["classes.ranks"], ["classes"], axes=[2], keepdims=0),
        helper.make_node("ReduceMax", ["classes.best"], ["confidence"], axes=[2], keepdims=0),
    ]
    del network.node[:], network.input[:], network.output[:], network.value_info[:]
    network.node.extend(nodes)
    network.input.append(helper.make_tensor_value_info("lines", TensorProto.UINT8, ["N", 1, ROWS, width]))
    steps = width and width // COLUMNS_PER_STEP
    for name in ("classes", "confidence"):
        network.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N", steps]))
    return bytes(model.SerializeToString(deterministic=True))
