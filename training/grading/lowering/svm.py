"""A two-class support vector machine with a Gaussian kernel."""

from sklearn.svm import SVC
from torch import Tensor, nn

from training.grading.lowering.linear import constant


class KernelMachine(nn.Module):
    """A fitted SVM's decision function. Its `gamma` must have been given as a number."""

    def __init__(self, machine: SVC) -> None:
        super().__init__()
        self.gamma = float(machine.gamma)
        self.vectors = constant(machine.support_vectors_)
        self.weights = constant(machine.dual_coef_)
        self.bias = constant(machine.intercept_)

    def forward(self, x: Tensor) -> Tensor:
        # Differences, not the expanded square, whose terms cancel near a support vector.
        offsets = x[:, None] - self.vectors
        kernel = (-self.gamma * (offsets * offsets).sum(2)).exp()
        return (kernel * self.weights).sum(1, keepdim=True) + self.bias
