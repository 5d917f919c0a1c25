"""A fitted recipe: the graph to export, and what the manifest and the report say of it."""

from dataclasses import dataclass

import torch

from pipeline.bundle.bundle import graph_file
from pipeline.bundle.manifest import GradeSettings, LabelScale
from pipeline.core.arrays import Floats
from pipeline.core.graphs import Graph
from training.common.onnx_export import export_graph
from training.grading.graph import GRADE_OUTPUTS, GradeGraph
from training.grading.table import NoduleTable
from training.grading.target import Classes
from training.grading.training_loop import batches

BOOSTERS = "boosters/"


@dataclass(frozen=True)
class Grader:
    """A trained `grade` graph, with its settings and diagnostics."""

    graph: GradeGraph
    classes: Classes
    labels: LabelScale
    settings: GradeSettings
    columns: tuple[str, ...]
    """The names of what `graph.columns` gives. A booster names those that it reads."""
    importances: dict[str, float]
    """Shares by column, the greatest first. Empty where a network decides alone."""
    boosters: tuple[str, ...]
    """XGBoost's own JSON."""
    comparison: dict[str, float]
    """AUC over the inner folds, by classifier, where the recipe asks for it."""

    @torch.no_grad()
    def predict(self, table: NoduleTable) -> tuple[Floats, Floats]:
        """Return class and descriptor probabilities, computed in FP32 on the CPU."""
        outputs = map(self.graph, batches(table.crops), batches(table.features))
        scores, descriptors = zip(*outputs, strict=True)
        return torch.cat(scores).numpy(), torch.cat(descriptors).numpy()

    def files(self) -> dict[str, bytes]:
        """Return the grader's files for a bundle, by name."""
        boosters = {f"{BOOSTERS}{number}.json": text.encode() for number, text in enumerate(self.boosters)}
        return {graph_file(Graph.GRADE): self.export(), **boosters}

    def export(self) -> bytes:
        """Export the graph to ONNX."""
        crop = self.settings.crop
        inputs = {
            "crops": torch.zeros(2, 2, crop.rows, crop.columns, dtype=torch.uint8),
            "features": torch.zeros(2, len(self.settings.features)),
        }
        return export_graph(self.graph, inputs, GRADE_OUTPUTS)
