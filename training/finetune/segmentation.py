"""Fine-tunes the segmentation network on a site's views, while limiting what it forgets."""

import copy
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from joblib import cpu_count
from tqdm import tqdm

from pipeline.backends.backend import BackendChoice
from pipeline.backends.select import open_backend
from pipeline.bundle.bundle import Bundle
from pipeline.core.graphs import Graph
from pipeline.nodules.maps import map_views
from training.data.sample import Organ, Sample
from training.data.views import LabelledView
from training.finetune.weights import restore_segmentation_network
from training.recipes.segmentation import SegmentationSchedule, SegmentationSettings
from training.runs.run import best_device
from training.segmentation.examples import SceneLibrary
from training.segmentation.fit import fit
from training.segmentation.networks import blended, find_graph
from training.segmentation.phantoms import phantom_scenes
from training.segmentation.pool import ExamplePool, write_examples

SETTINGS = SegmentationSettings(
    examples=9_000, phantoms=300, student=SegmentationSchedule(steps=600, batch=24, learning_rate=1e-3)
)
MIN_PATIENTS = 5
"""Needed both with outlines and with healthy frames. Trained on nodules alone, it finds them everywhere."""
TUNED_SHARE = 0.5
"""The final weights are interpolated this far from the parent's towards the tuned ones."""
STATISTICS_ROWS = 32


def reason_to_skip(samples: Sequence[Sample]) -> str | None:
    """Return why the data is too little to tune the segmentation network, or None if it is enough."""
    necks = [sample for sample in samples if sample.organ is Organ.THYROID]
    counts = {
        "outlined nodules": len({sample.group for sample in necks if sample.nodules}),
        "healthy frames": len({sample.group for sample in necks if not sample.has_nodule}),
    }
    lacking = min(counts, key=counts.__getitem__)
    if counts[lacking] >= MIN_PATIENTS:
        return None
    return (
        f"The outline network was left as it is: tuning it takes {lacking} of {MIN_PATIENTS} patients, "
        f"and there are {counts[lacking]}."
    )


def tune_segmentation(
    parent: Bundle, views: Sequence[LabelledView], settings: SegmentationSettings, *, seed: int, folder: Path
) -> bytes:
    """Return the tuned `find` graph, and save it in `folder`. Checkpoints are kept until it is saved."""
    path, scratch, device = folder / "find.onnx", folder / "scratch", best_device()
    if path.exists():
        return path.read_bytes()
    scratch.mkdir(exist_ok=True)
    if not (drawn := scratch / "examples.npy").exists():
        scenes = SceneLibrary.of(_with_glands(parent, views, folder / "cache")).scenes
        library = SceneLibrary({**scenes, "phantom": phantom_scenes(range(settings.phantoms))})
        write_examples(
            partial(library.draw, settings.mix, settings.view),
            settings.view,
            drawn,
            settings.examples,
            [seed],
        )
    examples = ExamplePool([drawn])
    torch.manual_seed(seed)
    usual = examples.batch(STATISTICS_ROWS, np.random.default_rng(seed), torch.device("cpu")).views
    start = restore_segmentation_network(parent, usual)
    network = copy.deepcopy(start)
    # A site has no images of other organs and other scanners, so what tells those apart is not trained.
    for part in (network.trunk, network.deepest, network.whole_view):
        part.requires_grad_(False)
    with tqdm(desc="Outline network", total=settings.student.steps, mininterval=10) as progress:
        fit(
            network,
            examples,
            settings.student,
            teacher=None,
            seed=seed,
            device=device,
            checkpoint=scratch / "checkpoint.pt",
            on_progress=progress.update,
        )
    (unfinished := scratch / path.name).write_bytes(
        find_graph(blended(start, network.cpu(), TUNED_SHARE), settings.view)
    )
    unfinished.replace(path)
    shutil.rmtree(scratch)
    return path.read_bytes()


def _with_glands(parent: Bundle, views: Sequence[LabelledView], cache: Path) -> Iterator[LabelledView]:
    """Fill in missing gland masks with the parent's own. Readers draw none, and echogenicity needs them."""
    graphs = {Graph.FIND: parent.graph(Graph.FIND)}
    backend = open_backend(BackendChoice.CPU, graphs, cache=cache, threads=cpu_count())
    for labelled in views:
        if labelled.gland is not None or labelled.sample.organ is not Organ.THYROID:
            yield labelled
            continue
        (maps,) = map_views(backend, [labelled.view], parent.manifest.find)
        yield replace(labelled, gland=cv2.resize(maps.gland, labelled.view.pixels.shape[::-1]) > 0.5)
