"""Inception-v3 (Szegedy et al., 2016), and the modules that Inception-v4 took from it."""

from torch import Tensor, nn

from training.networks.layers import Branches, Trunk, Unit, averaged, chain
from training.networks.pretrained import pretrained_weights

IMAGENET = "timm/inception_v3.tv_in1k"
ACROSS, DOWN = (1, 7), (7, 1)


def module_a(inputs: int, pooled: int) -> Branches:
    return Branches(
        Unit(inputs, 64),
        chain(inputs, (48, 1), (64, 5)),
        chain(inputs, (64, 1), (96, 3), (96, 3)),
        averaged(inputs, pooled),
    )


def module_b(inputs: int, inner: int, outputs: int) -> Branches:
    """Build four paths of `outputs` channels each, with 7x7 kernels factored into a row and a column."""
    return Branches(
        Unit(inputs, outputs),
        chain(inputs, (inner, 1), (inner, ACROSS), (outputs, DOWN)),
        chain(inputs, (inner, 1), (inner, DOWN), (inner, ACROSS), (inner, DOWN), (outputs, ACROSS)),
        averaged(inputs, outputs),
    )


def module_c(inputs: int, point: int, forked: int, inner: int, pooled: int) -> Branches:
    """Build a module with `point + 4 * forked + pooled` output channels."""

    def fork() -> Branches:
        return Branches(Unit(forked, forked, (1, 3)), Unit(forked, forked, (3, 1)))

    return Branches(
        Unit(inputs, point),
        chain(inputs, (forked, 1)).append(fork()),
        chain(inputs, (inner, 1), (forked, 3)).append(fork()),
        averaged(inputs, pooled),
    )


def reduction_a(inputs: int, direct: int, inner: int, deep: int) -> Branches:
    """Halves the grid, and adds `direct + deep` channels."""
    return Branches(
        chain(inputs, (direct, 3), shrink=True),
        chain(inputs, (inner, 1), (deep, 3), (deep, 3), shrink=True),
        nn.MaxPool2d(3, 2),
    )


def reduction_b(inputs: int, direct: int, deep: int) -> Branches:
    """Halves the grid, and adds `direct + deep` channels."""
    return Branches(
        chain(inputs, (deep, 1), (direct, 3), shrink=True),
        chain(inputs, (deep, 1), (deep, ACROSS), (deep, DOWN), (deep, 3), shrink=True),
        nn.MaxPool2d(3, 2),
    )


class InceptionV3(Trunk):
    width = 2048

    def __init__(self) -> None:
        super().__init__(
            Unit(1, 32, 3, 2, valid=True),
            Unit(32, 32, 3, valid=True),
            Unit(32, 64, 3),
            nn.MaxPool2d(3, 2),
            Unit(64, 80),
            Unit(80, 192, 3, valid=True),
            nn.MaxPool2d(3, 2),
            module_a(192, 32),
            module_a(256, 64),
            module_a(288, 64),
            reduction_a(288, 384, 64, 96),
            *(module_b(768, inner, 192) for inner in (128, 160, 160, 192)),
            reduction_b(768, 320, 192),
            module_c(1280, 320, 384, 448, 192),
            module_c(2048, 320, 384, 448, 192),
        )

    def load_imagenet(self) -> None:
        weights = pretrained_weights(IMAGENET)
        first = "Conv2d_1a_3x3.conv.weight"
        weights[first] = weights[first].sum(1, keepdim=True)
        units = [module for module in self.modules() if isinstance(module, Unit)]
        for unit, name in zip(units, _published_order(weights), strict=True):
            unit.load_state_dict({part: weights[f"{name}.{part}"] for part in unit.state_dict()})


def _published_order(weights: dict[str, Tensor]) -> list[str]:
    """Sort the published units into our order: by name, except that the 5x5 path comes second."""
    names = {name.removesuffix(".conv.weight") for name in weights if name.endswith(".conv.weight")}
    kept = (name for name in names if not name.startswith("AuxLogits"))
    return sorted(kept, key=lambda name: name.replace("branch5x5", "branch2"))
