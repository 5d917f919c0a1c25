"""Trains a run's segmentation networks: one without each fold, and one on all the data."""

import copy
import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch
from joblib import cpu_count
from pydantic import TypeAdapter
from torch import nn
from tqdm import tqdm

from training.common.parallel import run_jobs
from training.data.drawings import DataError, Polygon
from training.data.folds import FOLDS
from training.data.views import LabelledView
from training.recipes.segmentation import SegmentationSchedule, SegmentationSettings
from training.runs.run import HOLD_OUTS, Run, best_device, hold_out_name, training_processes
from training.segmentation import boxes
from training.segmentation.examples import SceneLibrary, scene_of
from training.segmentation.fit import fit
from training.segmentation.networks import UNet, blended, find_graph
from training.segmentation.phantoms import phantom_scenes
from training.segmentation.pool import ExamplePool, write_examples
from training.segmentation.teacher import Teacher

MAIN_FILES = range(3 * FOLDS)
FINISHING_FILES = range(3 * FOLDS, 6 * FOLDS)
"""A file's number, modulo the number of folds, is the fold whose images it was drawn from."""
BOX_OUTLINES = TypeAdapter(dict[str, list[Polygon]])


def find_graph_path(run_folder: Path, hold_out: int | None) -> Path:
    return run_folder / "outline" / f"{hold_out_name(hold_out)}.onnx"


def train_segmentation(run: Run, settings: SegmentationSettings) -> None:
    """Train the networks that do not exist yet, then delete the examples and checkpoints."""
    trainer = SegmentationTrainer(run.folder, settings, run.record.seed)
    if missing := [
        hold_out for hold_out in run.hold_outs if not find_graph_path(run.folder, hold_out).exists()
    ]:
        views = [view for view in outlined_views(run, settings) if view.sample.group not in run.calibrating]
        libraries = {
            fold: SceneLibrary.of(view for view in views if run.fold_of(view.sample) == fold)
            for fold in range(FOLDS)
            if missing != [fold]
        }
        trainer.draw_examples(libraries)
        run_jobs(trainer.train, missing, "Outline networks", training_processes())
    shutil.rmtree(trainer.scratch, ignore_errors=True)


def outlined_views(run: Run, settings: SegmentationSettings) -> list[LabelledView]:
    """Return the run's views, with each box replaced by a predicted outline (a pseudo-label)."""
    boxed = {_name(view): view for view in run.views if view.boxes}
    if not boxed:
        return run.views
    path = run.folder / "outline" / "boxes.json"
    if not path.exists():
        learned = [view for view in run.views if run.fold_of(view.sample) != run.record.only_fold]
        network = SegmentationTrainer(run.folder, settings, run.record.seed).train_on_boxes(learned).cpu()
        drawn = {
            name: [boxes.outline_box(network, view, box) for box in view.boxes]
            for name, view in tqdm(boxed.items(), "Outlining boxes", mininterval=10)
        }
        (unfinished := path.with_suffix(".partial")).write_bytes(BOX_OUTLINES.dump_json(drawn))
        unfinished.replace(path)
    drawn = BOX_OUTLINES.validate_json(path.read_bytes())

    def outlined(view: LabelledView) -> LabelledView:
        masks = tuple(polygon.mask(*view.view.pixels.shape) for polygon in drawn[_name(view)])
        return replace(view, nodules=view.nodules + masks, boxes=())

    return [outlined(view) if view.boxes else view for view in run.views]


def _name(view: LabelledView) -> str:
    return f"{view.sample.id}#{view.view.pane}"


@dataclass(frozen=True)
class SegmentationTrainer:
    """Runs the stages of segmentation training. Each stage resumes from its files in `scratch`."""

    run_folder: Path
    settings: SegmentationSettings
    seed: int

    @property
    def scratch(self) -> Path:
        return self.run_folder / "outline" / "scratch"

    def train_on_boxes(self, views: list[LabelledView]) -> nn.Module:
        """Train the network that segments a nodule in its box, on readers' masks and on phantoms."""
        schedule, path = self.settings.boxes, self.scratch / "boxes.npy"
        self.scratch.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            phantoms = phantom_scenes(range(self.settings.phantoms // 10 + 3))
            scenes = [scene_of(view) for view in views if view.nodules]
            scenes += [scene for scene in phantoms if scene.nodule.any()]
            count = schedule.steps * schedule.batch // 2
            write_examples(partial(boxes.draw_boxed, scenes), boxes.CROP, path, count, [self.seed])
        torch.manual_seed(self.seed)
        return self._fit("boxes", [path], UNet(self.settings.pretrained), schedule)

    def draw_examples(self, libraries: dict[int, SceneLibrary]) -> None:
        """Write the missing example files. `libraries` holds the scenes of each fold."""
        if not all(library.scenes["fan"] for library in libraries.values()):
            raise DataError(
                f"Training an outline network takes outlined images of at least {2 * FOLDS} patients. "
                "Add masks or boxes, or borrow a trained network with --outline-from."
            )
        self.scratch.mkdir(parents=True, exist_ok=True)
        jobs = [
            (number, libraries[number % FOLDS])
            for number in (*MAIN_FILES, *FINISHING_FILES)
            if number % FOLDS in libraries and not self._file(number).exists()
        ]
        run_jobs(self._draw_file, jobs, "Drawing examples", cpu_count())

    def train(self, hold_out: int | None) -> None:
        """Train and export one U-Net: the optional teacher, the main stage, then the finishing stage."""
        settings, view, name = self.settings, self.settings.view, hold_out_name(hold_out)
        files = self.example_files(hold_out, MAIN_FILES)
        line = HOLD_OUTS.index(hold_out) % training_processes()  # Of the progress bar.
        torch.manual_seed(self.seed)
        torch.backends.cudnn.benchmark = True
        teacher: nn.Module | None = None
        if settings.teacher:
            teacher = Teacher(view.rows, view.columns, settings.pretrained)
            self._fit(f"teacher {name}", files, teacher, settings.teacher, line=line)
        network = self._fit(
            f"U-Net {name}", files, UNet(settings.pretrained), settings.student, teacher, line
        )
        files = self.example_files(hold_out, FINISHING_FILES)
        finished = self._fit(f"finish {name}", files, copy.deepcopy(network), settings.finish, line=line)
        path = find_graph_path(self.run_folder, hold_out)
        # The mean of the two stages marks fewer healthy frames than either does.
        (unfinished := self.scratch / path.name).write_bytes(find_graph(blended(network, finished), view))
        unfinished.replace(path)

    def _fit(
        self,
        name: str,
        files: list[Path],
        network: nn.Module,
        schedule: SegmentationSchedule,
        teacher: nn.Module | None = None,
        line: int = 0,
    ) -> nn.Module:
        with tqdm(
            desc=name, total=schedule.steps, position=1 + line, leave=False, mininterval=10
        ) as progress:
            fit(
                network,
                ExamplePool(files),
                schedule,
                teacher=teacher,
                seed=self.seed,
                device=best_device(),
                checkpoint=self.scratch / f"{name}.pt",
                on_progress=progress.update,
            )
        return network

    def example_files(self, hold_out: int | None, files: range) -> list[Path]:
        return [self._file(number) for number in files if number % FOLDS != hold_out]

    def _file(self, number: int) -> Path:
        return self.scratch / f"examples-{number}.npy"

    def _draw_file(self, job: tuple[int, SceneLibrary]) -> None:
        number, library = job
        files, settings = len(MAIN_FILES), self.settings
        library = SceneLibrary(
            {**library.scenes, "phantom": phantom_scenes(range(number % files, settings.phantoms, files))}
        )
        draw = partial(library.draw, settings.mix, settings.view)
        count = -(-settings.examples // files)
        write_examples(draw, settings.view, self._file(number), count, [self.seed, number])
