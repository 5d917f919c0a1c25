"""`thyrad-train quantise`, on a bundle from before there were ranges."""

import shutil

import cv2
import pytest
from typer.testing import CliRunner

from pipeline.backends.backend import BackendChoice
from pipeline.bundle.bundle import STARTER, assemble_bundle, load_bundle, save_bundle
from pipeline.bundle.manifest import RANGES_FILE
from pipeline.core.graphs import Graph
from pipeline.inference import parity
from pipeline.inference.loading import open_local_chain
from pipeline.phantoms.tissue import random_scan
from training.cli import app
from training.experiments import goldens
from training.experiments.bundles import make_bundle
from training.experiments.goldens import QuantisationError


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, starter = tmp_path_factory.mktemp("site"), load_bundle()
    files = {name: content for name, content in starter.files.items() if name != RANGES_FILE}
    save_bundle(assemble_bundle(starter.manifest, files), folder / "earlier")
    (folder / "earlier/MODEL_CARD.md").write_text(f"# Model card: {load_bundle(folder / 'earlier').id}")
    (folder / "scans").mkdir()
    (folder / "scans/letter.txt").write_text("Dear colleague")
    for seed in range(21):
        cv2.imwrite(folder / f"scans/{seed}.png", random_scan(seed, 240, 280, nodules=1).pixels)
    shutil.make_archive(folder / "scans", "zip", folder / "scans")
    return folder


def quantise(site, images, out):
    arguments = ["quantise", str(site / "earlier"), str(site / images), "--out", str(out)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_the_bundle_gets_ranges_and_a_new_id_and_is_served_in_int8(site, tmp_path):
    assert "Parity with FP32 holds" in quantise(site, "scans.zip", tmp_path)
    chain = open_local_chain(tmp_path, BackendChoice.CPU, cache=tmp_path, threads=1)
    assert chain.description.endswith(", INT8")
    assert chain.bundle.id not in (load_bundle(site / "earlier").id, load_bundle().id)
    assert (tmp_path / "MODEL_CARD.md").read_text().startswith(f"# Model card: {chain.bundle.id}")


def test_nothing_is_written_if_parity_fails(site, tmp_path, monkeypatch):
    monkeypatch.setattr(parity, "MAX_MEAN_GAP", -1)
    with pytest.raises(QuantisationError, match="FAILS: probabilities differ"):
        quantise(site, "scans", tmp_path)
    assert not any(tmp_path.iterdir())


def test_too_few_images_and_a_used_folder_are_refused(site, tmp_path):
    with pytest.raises(QuantisationError, match="and 1 were found"):
        quantise(site, "scans/0.png", tmp_path)
    with pytest.raises(QuantisationError, match="is not empty"):
        quantise(site, "scans", STARTER)


def test_a_trained_bundle_that_int8_would_change_stays_in_fp32(site, monkeypatch, caplog):
    monkeypatch.setattr(goldens, "TOLERANCE", 0)
    monkeypatch.setattr(goldens, "MAX_TRIES", 3)
    starter = load_bundle()
    grader = {"grade.onnx": starter.graph(Graph.GRADE)}
    assert not make_bundle(starter.manifest, starter.graph(Graph.FIND), grader, [site / "scans/0.png"]).ranges
    assert [record.args[1] for record in caplog.records] == [Graph.GRADE, Graph.FIND]
