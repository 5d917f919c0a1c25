"""Grad-CAM (Selvaraju et al., 2017): where in a crop the network finds its reasons for suspicion."""

import torch
from torch import Tensor
from torch.nn import functional

from pipeline.core.arrays import Floats, Pixels
from training.grading.graph import GradeGraph


def grad_cam(graph: GradeGraph, crops: Pixels) -> Floats:
    """Return a heat map from 0 to 1 for each crop. It explains the network's head: trees have no gradient."""
    network, inputs = graph.network, torch.tensor(crops)
    with torch.no_grad():
        maps = network.encoder.maps(inputs)
    outputs = network.head(network.encoder.pool(maps.requires_grad_(), inputs))
    # An ordinal score as it is; logits by their class's distance from the middle one.
    ranks = torch.linspace(-1, 1, network.scores) if network.scores > 1 else torch.ones(1)
    (gradients,) = torch.autograd.grad((outputs[:, : network.scores] @ ranks).sum(), maps)
    coarse = (gradients.mean((2, 3), keepdim=True) * maps.detach()).sum(1, keepdim=True).relu()
    heat: Tensor = functional.interpolate(coarse, crops.shape[2:], mode="bilinear")[:, 0]
    return (heat / heat.amax((1, 2), keepdim=True).clamp(min=1e-12)).numpy()
