"""A run's outline networks, trained or borrowed, with what they made of the views that they never saw."""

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
from training.recipes.segmentation import OutlineSettings
from training.runs.run import Run
from training.segmentation.held_out import HeldOutView, fit_find_settings, outline_views
from training.segmentation.stage import find_graph_path, train_outlines

OUTLINE_THRESHOLD = 0.42
"""At 0.5, lengths are 7% short of sonographers' calipers. At 0.3, a crisp phantom is 0.8 mm too long."""


@dataclass(frozen=True)
class Outlines:
    run: Run
    graphs: dict[int | None, bytes]
    """By the fold that each was trained without."""
    starting_settings: FindSettings
    borrowed: bool

    @classmethod
    def trained(cls, run: Run, settings: OutlineSettings) -> Self:
        train_outlines(run, settings)
        graphs = {each: find_graph_path(run.folder, each).read_bytes() for each in run.hold_outs}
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
        """A run of one fold has one network, which outlines the views that it learned from."""
        run, find = self.run, self.starting_settings
        final = self.graphs[run.hold_outs[-1]]
        views = [[each for each in run.views if run.fold_of(each.sample) == fold] for fold in range(FOLDS)]
        return [
            outlined
            for fold in tqdm(range(FOLDS), "Outlining views")
            for outlined in outline_views(
                self.graphs.get(fold, final), views[fold], find, cache=self.cache, threads=cpu_count()
            )
        ]

    def settings(self, hold_out: int | None) -> FindSettings:
        """Thresholds fitted without that fold. A borrowed network keeps its own."""
        if self.borrowed:
            return self.starting_settings
        run = self.run
        others = [
            each
            for each in self.held_out
            if run.fold_of(sample := each.labelled.sample) != hold_out
            and (sample.group in run.calibrating or run.record.only_fold is None)
        ]
        return fit_find_settings(others, self.starting_settings)
