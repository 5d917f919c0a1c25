"""A run's segmentation networks, trained or reused, with their predictions on held-out views."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from joblib import cpu_count
from tqdm import tqdm

from pipeline.bundle.bundle import Bundle
from pipeline.bundle.manifest import FindSettings
from pipeline.core.graphs import Graph
from training.data.folds import FOLDS
from training.recipes.segmentation import SegmentationSettings
from training.runs.run import Run
from training.segmentation.held_out import HeldOutView, fit_find_settings, outline_views
from training.segmentation.trainer import find_graph_path, train_segmentation

OUTLINE_THRESHOLD = 0.42
"""At 0.5, lengths are 7% short of sonographers' calipers. At 0.3, a crisp phantom is 0.8 mm too long."""


@dataclass(frozen=True)
class SegmentationNetworks:
    """The `find` graphs of a run, and the thresholds fitted for them."""

    run: Run
    graphs: dict[int | None, bytes]
    """By the fold that each was trained without."""
    starting_settings: FindSettings
    borrowed: bool

    @classmethod
    def trained(cls, run: Run, settings: SegmentationSettings) -> Self:
        train_segmentation(run, settings)
        graphs = {hold_out: find_graph_path(run.folder, hold_out).read_bytes() for hold_out in run.hold_outs}
        return cls(
            run,
            graphs,
            FindSettings(view=settings.view, outline_threshold=OUTLINE_THRESHOLD, second_look=True),
            borrowed=False,
        )

    @classmethod
    def borrowed_from(cls, run: Run, bundle: Bundle) -> Self:
        return cls(run, dict.fromkeys(run.hold_outs, bundle.graph(Graph.FIND)), bundle.manifest.find, True)

    @property
    def cache(self) -> Path:
        return self.run.folder / "cache"

    @cached_property
    def held_out(self) -> list[HeldOutView]:
        """Every view, segmented by the network that was trained without its fold.

        A run of one fold has only one network, which also segments its own training views.
        """
        run, find = self.run, self.starting_settings
        final = self.graphs[run.hold_outs[-1]]
        outlined: list[HeldOutView] = []
        for fold in tqdm(range(FOLDS), "Outlining views"):
            views = [view for view in run.views if run.fold_of(view.sample) == fold]
            graph = self.graphs.get(fold, final)
            outlined += outline_views(graph, views, find, cache=self.cache, threads=cpu_count())
        return outlined

    def settings(self, hold_out: int | None) -> FindSettings:
        """Return thresholds fitted without the held-out fold. A reused network keeps its own."""
        if self.borrowed:
            return self.starting_settings
        run = self.run
        others = []
        for view in self.held_out:
            sample = view.labelled.sample
            is_unseen = run.record.only_fold is None or sample.group in run.calibrating
            if is_unseen and run.fold_of(sample) != hold_out:
                others.append(view)
        return fit_find_settings(others, self.starting_settings)
