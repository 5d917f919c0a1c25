"""Tunes a malignancy bundle's grader by correcting its network's last layer, and nothing else.

A site has many reviews and few biopsies. Fitting the grader again would throw away the thousands of biopsies
that it learned from. Here the network's features, the trees and the calibration stay as they are. The
risk changes only where the site has enough biopsies.
"""

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from pipeline.backends.signature import parse_graph
from pipeline.backends.torch_module import OnnxModule
from pipeline.bundle.bundle import Bundle
from pipeline.core.arrays import Floats
from pipeline.core.graphs import Graph
from training.finetune.weights import HEAD
from training.grading.label_arrays import label_arrays
from training.grading.objective import DescriptorTargets, Objective
from training.grading.table import NoduleTable
from training.grading.target import PATHOLOGY, Classes
from training.grading.training_loop import batches
from training.recipes.recipe import Recipe

PRIOR_CASES = 10
"""The strength of the penalty that keeps the parent's answers, as a number of cases."""
MIN_BIOPSIES = 30
"""Needed of both benign and malignant results. With fewer, the risk does not change."""
PROBE_ROWS = 15
MIN_GAIN = 0.05


def corrected_grade_graph(parent: Bundle, recipe: Recipe, nodules: NoduleTable) -> bytes:
    """Return the parent's `grade` graph, with a correction added to the weights of its last layer."""
    graph = parent.graph(Graph.GRADE)
    embeddings, risks, descriptors = outputs_of(graph, nodules)
    # Centred, so that the correction cannot learn the site's prevalence: that is a setting of the service.
    centre, spread = embeddings.mean(0), embeddings.std(0).mean() + 1e-6
    inputs = (embeddings - centre) / spread / embeddings.shape[1] ** 0.5
    weights, bias = _fit_correction(inputs, risks, descriptors.numpy(), parent, recipe, nodules)
    weights = weights / spread / embeddings.shape[1] ** 0.5
    # The network's score is only a part of the risk's logit. One more in the score shows how large a part.
    raised = _with_added(graph, torch.zeros_like(weights), torch.eye(len(bias))[0])
    _, raised_risks, _ = outputs_of(raised, nodules.take(np.arange(len(nodules))[:PROBE_ROWS]))
    gain = float((raised_risks.logit() - risks[:PROBE_ROWS].logit()).median())
    weights[0] *= 1 / gain if gain > MIN_GAIN else 0
    return _with_added(graph, weights, bias - weights @ centre)


def _with_added(graph: bytes, weights: Tensor, bias: Tensor) -> bytes:
    model = parse_graph(Graph.GRADE, graph)
    changes = {HEAD: weights, HEAD.replace("weight", "bias"): bias}
    for tensor in model.graph.initializer:
        if tensor.name in changes:
            values = numpy_helper.to_array(tensor) + changes[tensor.name].numpy()
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    return bytes(model.SerializeToString(deterministic=True))


@torch.no_grad()
def outputs_of(graph: bytes, nodules: NoduleTable) -> tuple[Tensor, Tensor, Tensor]:
    """Run a `grade` graph. Return the last layer's input, the risk and the descriptor probabilities."""
    model: onnx.ModelProto = parse_graph(Graph.GRADE, graph)
    embedding = next(node.input[0] for node in model.graph.node if HEAD in node.input)
    model.graph.output.append(helper.make_empty_tensor_value_info(embedding))
    module = OnnxModule(model)
    outputs = [
        module({"crops": crops, "features": features})
        for crops, features in zip(batches(nodules.crops), batches(nodules.features), strict=True)
    ]
    embeddings, scores, descriptors = (
        torch.cat([output[name] for output in outputs]) for name in (embedding, "scores", "descriptors")
    )
    return embeddings, scores[:, 1], descriptors


def _fit_correction(
    inputs: Tensor, risks: Tensor, descriptors: Floats, parent: Bundle, recipe: Recipe, nodules: NoduleTable
) -> tuple[Tensor, Tensor]:
    """Fit a ridge-penalised linear layer, whose outputs are added to the parent's logits."""
    names = parent.manifest.grade.descriptors
    answers = label_arrays(nodules, Classes(PATHOLOGY), names)
    chances = descriptors.clip(1e-4, 1 - 1e-4)
    is_focus = np.array([name.startswith("foci.") for name in names], bool)
    offsets = np.log(chances) - is_focus * np.log1p(-chances)
    descriptor_targets = DescriptorTargets.of(nodules, recipe.features, names, offsets.astype(np.float32))
    objective = Objective(answers, recipe.network, descriptor_targets)
    benign, malignant = (
        set(nodules.cases[~nodules.simulated & (answers.classes == index)]) for index in (0, 1)
    )
    learns_risk = min(len(benign), len(malignant)) >= MIN_BIOPSIES
    # The objective adds the log odds of the site's own labels.
    prevalence = torch.tensor(parent.manifest.labels.prevalence)
    evidence = (risks.logit(1e-4) - prevalence.logit())[:, None]

    layer = nn.Linear(inputs.shape[1], 1 + len(names))
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    rows = torch.multinomial(objective.chances, 4 * len(nodules), replacement=True)
    penalty = PRIOR_CASES / len(set(nodules.cases)) / inputs.shape[1] ** 0.5
    optimiser = torch.optim.LBFGS(layer.parameters(), max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        corrections = layer(inputs)
        score = evidence + learns_risk * (corrections[:, :1] - layer.bias[0])
        misfit = objective(torch.cat([score, corrections[:, 1:]], 1)[rows], rows)
        value: Tensor = misfit + penalty * sum(parameter.square().sum() for parameter in layer.parameters())
        value.backward()  # type: ignore[no-untyped-call]
        return value

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    return layer.weight.detach(), layer.bias.detach()
