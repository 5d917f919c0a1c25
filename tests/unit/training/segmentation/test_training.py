from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from pipeline.backends.cpu import CpuBackend
from pipeline.bundle.manifest import Enhancement
from pipeline.core.graphs import Graph
from pipeline.nodules.overlap import dice
from training.common.onnx_export import export_graph
from training.recipes.segmentation import ExampleMix, SegmentationSchedule, SegmentationSettings
from training.segmentation import fit as fitting
from training.segmentation.examples import SceneLibrary
from training.segmentation.geometry import reframe
from training.segmentation.grafts import cyst, decoy, graft
from training.segmentation.negatives import has_free_strip, with_same_edits, without_nodule
from training.segmentation.networks import FIND_OUTPUTS, FindGraph, UNet
from training.segmentation.phantoms import phantom_scenes
from training.segmentation.pool import ExamplePool, write_examples
from training.segmentation.scenes import Scene
from training.segmentation.teacher import Teacher
from training.segmentation.trainer import FINISHING_FILES, MAIN_FILES, SegmentationTrainer

SMALL = SegmentationSettings(view=Enhancement(rows=64, columns=64))
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def scenes():
    drawn = phantom_scenes(range(18))
    return [each for each in drawn if each.nodule.any()], [each for each in drawn if not each.nodule.any()]


@pytest.fixture(scope="module")
def examples(scenes, tmp_path_factory):
    path = tmp_path_factory.mktemp("examples") / "examples.npy"
    library = SceneLibrary({"nodule": scenes[0], "healthy": scenes[1]})
    write_examples(partial(library.draw, SMALL.mix, SMALL.view), SMALL.view, path, 64, seed=[0])
    return ExamplePool([path])


def fitted(examples, checkpoint, steps, on_progress=lambda _: None, teacher=None):
    torch.manual_seed(0)
    network = UNet(pretrained=False)
    grows_at = () if teacher else (0.5,)
    schedule = SegmentationSchedule(
        steps=steps, batch=8, learning_rate=3e-3, kernel_rate=7e-3, grows_at=grows_at
    )
    options = {"seed": 0, "device": CPU, "checkpoint": checkpoint, "on_progress": on_progress}
    fitting.fit(network, examples, schedule, teacher=teacher, **options)
    return network


def test_a_mask_moves_with_its_pixels_and_stays_in_sight(scenes):
    for seed, scene in enumerate(scenes[0]):
        moved = reframe(Scene(scene.nodule, scene.nodule), (240, 288), np.random.default_rng(seed))
        assert moved.nodule.any()
        assert dice(moved.pixels > 127, moved.nodule > 127) > 0.97


def painted(scene):
    """Black tissue with a white nodule, so that any trace of it shows."""
    return Scene(scene.nodule, scene.nodule)


def test_a_scene_without_its_nodule_holds_no_trace_of_it(scenes):
    sources = [painted(scene) for scene in scenes[0] if has_free_strip(scene)]
    rng = np.random.default_rng(0)
    assert len(sources) > 3
    for scene in sources * 8:
        negative = without_nodule(scene, sources[0], rng)
        assert not negative.nodule.any()
        assert (negative.pixels > 127).sum() < 0.02 * (scene.nodule > 127).sum()


def test_the_same_edits_keep_a_nodule_under_its_mask(scenes):
    rng = np.random.default_rng(0)
    edited = [(scene, with_same_edits(painted(scene), rng)) for scene in scenes[0] * 4]
    assert any(before.nodule.shape != after.nodule.shape for before, after in edited)
    assert all(
        after.nodule.any() and dice(after.pixels > 127, after.nodule > 127) > 0.9 for _, after in edited
    )


def test_a_cyst_is_dark_and_lies_in_the_gland(scenes):
    host = max(scenes[1], key=lambda scene: scene.gland.sum())
    simulated = cyst(host, np.random.default_rng(0))
    inside = simulated.nodule > 0
    assert (host.gland[inside] > 0).mean() > 0.7
    assert np.median(simulated.pixels[inside]) < 0.3 * np.median(host.pixels[inside])


def test_a_graft_lies_in_the_gland_and_leaves_the_rest_alone(scenes):
    host = max(scenes[1], key=lambda scene: scene.gland.sum())
    grafted = graft(host, scenes[0][0], np.random.default_rng(0))
    inside = grafted.nodule > 0
    changed = np.abs(grafted.pixels.astype(int) - host.pixels) > 1
    assert (host.gland[inside] > 0).mean() > 0.6
    assert changed[inside].mean() > 0.8
    assert changed.sum() < 2 * inside.sum()


def test_a_decoy_lies_outside_the_gland_and_is_no_nodule(scenes):
    host = max(scenes[1], key=lambda scene: scene.gland.sum())
    decoyed = decoy(host, scenes[0][0], np.random.default_rng(0))
    changed = np.abs(decoyed.pixels.astype(int) - host.pixels) > 5
    assert changed.sum() > 100
    assert (host.gland[changed] > 0).mean() < 0.05
    assert not decoyed.nodule.any()


@pytest.mark.parametrize(
    ("kind", "triage"), [("nodule", (1, 1)), ("beside_nodule", (0, 1)), ("healthy", (0, 1)), ("fan", (0, 0))]
)
def test_an_example_is_labelled_by_what_it_shows(scenes, kind, triage):
    strips = list(filter(has_free_strip, scenes[0]))
    library = SceneLibrary(
        {"nodule": scenes[0], "beside_nodule": strips, "healthy": scenes[1], "fan": scenes[0]}
    )
    mix = ExampleMix(**{name: float(name == kind) for name in ExampleMix.model_fields})
    assert {library.draw(mix, SMALL.view, np.random.default_rng(seed))[2][:2] for seed in range(10)} == {
        triage
    }


@pytest.mark.parametrize("hold_out", [0, 4, None])
def test_a_network_reads_no_example_of_the_fold_that_judges_it(scenes, tmp_path, hold_out):
    stage = SegmentationTrainer(
        tmp_path, SMALL.model_copy(update={"examples": 15, "phantoms": 0, "mix": ExampleMix(fan=0)}), seed=0
    )
    marked = [{"nodule" if fold == hold_out else "healthy": scenes[fold != hold_out]} for fold in range(5)]
    stage.draw_examples(
        {fold: SceneLibrary({**library, "fan": scenes[1]}) for fold, library in enumerate(marked)}
    )
    paths = stage.example_files(hold_out, MAIN_FILES) + stage.example_files(hold_out, FINISHING_FILES)
    records = np.concatenate([np.load(path) for path in paths])
    assert len(records) == (30 if hold_out is None else 24)
    assert not records["maps"][:, 0].any()


def test_an_interrupted_run_resumes_to_the_same_weights(examples, tmp_path, monkeypatch):
    whole = fitted(examples, tmp_path / "whole.pt", steps=4)
    monkeypatch.setattr(fitting, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        fitted(
            examples, tmp_path / "cut.pt", steps=4, on_progress=Mock(side_effect=[1, 2, KeyboardInterrupt])
        )
    steps = []
    resumed = fitted(examples, tmp_path / "cut.pt", steps=4, on_progress=steps.append)
    assert steps == [2, 1, 1]
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_every_weight_learns(examples, tmp_path):
    """Muon steps on views of the kernels, and would step on copies without a word."""
    trained = dict(fitted(examples, tmp_path / "trained.pt", steps=2).named_parameters())
    torch.manual_seed(0)
    assert not [name for name, start in UNet(False).named_parameters() if start.equal(trained[name])]


def test_the_exported_graph_answers_as_pytorch_does(examples, tmp_path):
    teacher = Teacher(64, 64, pretrained=False).eval()
    graph = FindGraph(fitted(examples, tmp_path / "taught.pt", steps=3, teacher=teacher))
    views = examples.batch(5, np.random.default_rng(0), CPU).views
    exported = export_graph(graph, {"views": views[:2]}, FIND_OUTPUTS)
    answers = CpuBackend({Graph.FIND: exported}, threads=1).run(Graph.FIND, {"views": views.numpy()})
    for name, expected in zip(FIND_OUTPUTS, graph(views), strict=True):
        assert expected.std() > 0
        np.testing.assert_allclose(answers[name], expected.detach(), atol=2e-3)
