"""Runs a bundle on labelled images as a worker would, and saves the findings for evaluation."""

import gzip
import time
import zlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from joblib import cpu_count
from pydantic import ValidationError
from tqdm import tqdm

from pipeline.backends.backend import BackendChoice
from pipeline.bundle.bundle import MANIFEST
from pipeline.bundle.manifest import Manifest, ManifestSection
from pipeline.core.errors import ThyradError
from pipeline.core.findings import ImageFindings
from pipeline.inference.loading import open_local_chain
from training.common.parallel import run_jobs
from training.data.sample import Sample
from training.grading.experiment import Experiment
from training.runs.run import Run, read_record, training_processes

BATCH = 32


class EvaluationError(ThyradError):
    """What is to be evaluated or compared is missing, or does not belong together."""


class BundleFindings(ManifestSection):
    """One bundle's findings on a list of samples."""

    bundle_id: str
    manifest: Manifest
    backend: str
    cpu_seconds: float
    findings: dict[str, ImageFindings]
    """By sample."""

    @property
    def frames(self) -> int:
        """The number of frames processed. A refused image was decoded, so it counts as one."""
        return sum(max(1, result.frames_analysed) for result in self.findings.values())


def findings_path(bundle_folder: Path) -> Path:
    return bundle_folder.with_suffix(".findings.json.gz")


def run_inference(
    bundle: Path | None, samples: Sequence[Sample], backend: BackendChoice, cache: Path
) -> BundleFindings:
    """Run the inference chain on the samples. `bundle` is None for the starter."""
    chain = open_local_chain(bundle, backend, cache=cache, threads=cpu_count())
    started = time.process_time()
    findings: list[ImageFindings] = []
    for start in tqdm(range(0, len(samples), BATCH), "Serving", unit="batch", leave=False, disable=None):
        findings += chain.analyse([sample.image for sample in samples[start : start + BATCH]])
    return BundleFindings(
        bundle_id=chain.bundle.id,
        manifest=chain.bundle.manifest,
        backend=chain.description,
        cpu_seconds=time.process_time() - started,
        findings={sample.id: result for sample, result in zip(samples, findings, strict=True)},
    )


def infer_folds(
    run: Run, experiment: Experiment, backend: BackendChoice = BackendChoice.AUTO
) -> list[BundleFindings]:
    """Return each fold's findings by the bundle trained without it. Saved findings need no bundle."""
    samples = experiment.samples(run)
    folds = {
        experiment.bundle_folder(run.folder, fold): [
            sample for sample in samples if run.fold_of(sample) == fold
        ]
        for fold in run.judged_folds
    }
    waiting = [(folder, members) for folder, members in folds.items() if not _is_saved(folder, members)]
    if lost := [folder for folder, _ in waiting if not (folder / MANIFEST).exists()]:
        raise EvaluationError(
            f"There is neither a bundle at {lost[0]} nor its findings in {findings_path(lost[0]).name}. "
            "Run `thyrad-train train` again to finish the experiment."
        )
    work = partial(_infer_and_save, backend=backend, cache=run.folder / "cache")
    run_jobs(work, waiting, f"Serving the folds of {experiment.name}", training_processes())
    return [load_findings(findings_path(folder)) for folder in folds]


def save_findings(served: BundleFindings, path: Path) -> None:
    """Write the findings atomically, since a later run reuses any file that exists."""
    unfinished = path.with_suffix(".partial")
    unfinished.write_bytes(gzip.compress(served.model_dump_json().encode(), mtime=0))
    unfinished.replace(path)


def load_findings(path: Path) -> BundleFindings:
    try:
        return BundleFindings.model_validate_json(gzip.decompress(path.read_bytes()))
    except (OSError, EOFError, zlib.error, ValidationError) as error:
        raise EvaluationError(
            f"{path} is damaged, or from another release. Delete it, and the fold is served again."
        ) from error


def _infer_and_save(job: tuple[Path, list[Sample]], backend: BackendChoice, cache: Path) -> None:
    folder, samples = job
    save_findings(run_inference(folder, samples, backend, cache), findings_path(folder))


def _is_saved(folder: Path, samples: Sequence[Sample]) -> bool:
    """Return whether findings are saved for these samples, and the bundle was not retrained since."""
    if not findings_path(folder).exists():
        return False
    kept, manifest = load_findings(findings_path(folder)), folder / MANIFEST
    same_bundle = not manifest.exists() or read_record(manifest, Manifest) == kept.manifest
    return same_bundle and kept.findings.keys() == {sample.id for sample in samples}
