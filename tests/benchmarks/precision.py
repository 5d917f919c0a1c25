"""INT8 or FP16 against FP32, on held-out images: `python -m tests.benchmarks.precision DATA`.

It uses TN5000's test list and fold 0's healthy frames, and does not read the screen. FP16 runs through the
`cuda` backend's modules on the CPU, which is slow. Set ONEDNN_MAX_CPU_ISA=AVX2 to try INT8 without VNNI.
"""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from sklearn.metrics import roc_auc_score

from pipeline.backends.backend import BackendChoice
from pipeline.backends.cpu import CpuBackend
from pipeline.bundle.bundle import load_bundle
from pipeline.inference.chain import Chain
from pipeline.inference.parity import MIN_MEAN_DICE, MIN_SAME_LEVEL, compare
from pipeline.inference.precision import graphs_for
from pipeline.nodules.overlap import fill_outlines
from tests.benchmarks.accuracy import held_out
from tests.support.torch_backend import TorchOnCpu
from training.data.matching import match_boxes
from training.data.pictures import first_frame
from worker.common.chunks import chunks

MAX_SHARE_CHANGE, MAX_AUC_CHANGE = 0.005, 0.005


@dataclass(frozen=True)
class Row:
    name: str
    exact: float
    reduced: float
    met: bool

    @classmethod
    def within(cls, name, exact, reduced, limit):
        return cls(name, exact, reduced, abs(exact - reduced) <= limit + 1e-9)

    def __str__(self):
        return f"| {self.name} | {self.exact:.4f} | {self.reduced:.4f} | {'met' if self.met else 'MISSED'} |"


def analyse(chain, samples):
    started = time.process_time()
    findings = [found for batch in chunks(samples, 16) for found in chain.analyse([s.image for s in batch])]
    typer.echo(
        f"{chain.description}: {1000 * (time.process_time() - started) / len(samples):.1f} ms an image"
    )
    return findings


def risk_of(sample, findings):
    """Return the risk of the nodule that matches the sample's box, or NaN if it was not located."""
    shape = first_frame(sample.image)[0].shape
    masks = [fill_outlines([detection.outline], *shape) for detection in findings.detections]
    matched = match_boxes(masks, [box.mask(*shape) for box in sample.boxes])
    return [*findings.detections[matched[0]].scores.values()][-1] if matched else np.nan


def figures(samples, findings):
    """Return the share of nodules located, the share of healthy frames with a nodule, and the AUC."""
    images = list(zip(samples, findings, strict=True))
    risks = np.array([risk_of(sample, found) for sample, found in images if sample.boxes])
    malignant, located = np.array([s.labels.malignant for s in samples if s.boxes]), ~np.isnan(risks)
    false = [bool(found.detections) for sample, found in images if not sample.has_nodule]
    return located.mean(), np.mean(false), roc_auc_score(malignant[located], risks[located])


def measure(samples, bundle, backend):
    exact = analyse(Chain(bundle, CpuBackend(bundle.graphs, threads=1)), samples)
    reduced = analyse(Chain(bundle, backend), samples)
    parity = compare(reduced, exact)
    typer.echo(parity)
    located, false, auc = zip(figures(samples, exact), figures(samples, reduced), strict=True)
    same_level = 1 - parity.other_levels / len(parity.dice)
    return [
        Row.within("Nodules located", *located, MAX_SHARE_CHANGE),
        Row.within("Healthy frames with a false nodule", *false, MAX_SHARE_CHANGE),
        Row.within("Malignancy AUC", *auc, MAX_AUC_CHANGE),
        Row("Mean Dice", 1, parity.mean_dice, parity.mean_dice >= MIN_MEAN_DICE),
        Row("The same ACR level", 1, same_level, same_level >= MIN_SAME_LEVEL),
    ]


def main(
    data: Annotated[Path, typer.Argument(help="Holds tn5000, ddti, tg3k and carotid.")],
    bundle: Path | None = None,
    fp16: bool = False,
    every: Annotated[int, typer.Option(min=1, help="Take one image in this many.")] = 1,
):
    samples = [sample for sample in held_out(data.resolve()) if sample.boxes or not sample.has_nodule]
    loaded = load_bundle(bundle)
    graphs = graphs_for(loaded, BackendChoice.CUDA if fp16 else BackendChoice.CPU)
    rows = measure(samples[::every], loaded, TorchOnCpu(graphs) if fp16 else CpuBackend(graphs, threads=1))
    for row in rows:
        typer.echo(row)
    raise typer.Exit(int(not all(row.met for row in rows)))


if __name__ == "__main__":
    typer.run(main)
