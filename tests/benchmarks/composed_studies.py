"""Screen reading, on studies composed from real tissue: `python -m tests.benchmarks.composed_studies DATA`.

Tune on `--set dev` only. `--set test` has other fonts, layouts and wordings, and tissue that the starter
never saw. tests/benchmarks/README.md has the method.
"""

import argparse
import csv
import time
from collections import Counter
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

from pipeline.annotations.vocabulary import load_vocabulary
from pipeline.backends.backend import BackendChoice
from pipeline.core.errors import RefusalError
from pipeline.core.stopwatch import Stage, stopwatch
from pipeline.dicom.image import open_image
from pipeline.inference.loading import open_local_chain, open_text_backend, with_reader
from pipeline.study.aggregate import aggregate_study
from pipeline.views.extract import views_of
from tests.benchmarks.composed.scoring import Tally, score_study
from tests.benchmarks.composed.tissue import TissueBank
from tests.benchmarks.composed.writing import TRUTH_JSON, TWINS, WITH_GRADE, write_study

STYLES = {"dev": "tuning_styles", "test": "held_out_styles"}
WARM_UP_STILLS = 3


class Reader:
    """The starter on one core. Its text graphs stay open, but each study starts with no line remembered."""

    def __init__(self, cache_folder):
        self._vocabulary = load_vocabulary()
        self._chain = open_local_chain(None, BackendChoice.AUTO, cache=cache_folder, threads=1)
        self._text_backend = open_text_backend(self._chain.backend.name, cache=cache_folder)

    def analyse(self, files):
        """Return the findings by file name, and the CPU milliseconds a still of reading the screen."""
        chain = with_reader(self._chain, self._text_backend, self._vocabulary)
        cpu_clock = SimpleNamespace(perf_counter=time.process_time)
        with patch("pipeline.core.stopwatch.time", cpu_clock), stopwatch() as seconds:
            findings = {file.name: chain.analyse([file])[0] for file in files}
        return findings, 1000 * seconds.get(Stage.ANNOTATIONS, 0) / max(len(files), 1)

    def captions(self, file):
        """Return the label of each pane of a still."""
        reader = with_reader(self._chain, self._text_backend, self._vocabulary).reader
        with open_image(file) as image, suppress(RefusalError):
            (frame,) = image.frames([0])
            return [pane.caption for pane in reader.read(frame, views_of(frame, image.header), image.header)]
        return []

    def aggregate(self, findings):
        return aggregate_study(findings, self._chain.bundle.manifest.labels, system=None, age_years=50)


def compose(options, folder):
    """Return the studies' folders, and write those that are not there yet."""
    indices = options.only or range(options.studies)
    folders = {index: folder / f"{options.set}-{options.seed}-{index:03}" for index in indices}
    missing = [index for index in indices if not (folders[index] / "truth.json").exists()]
    if missing:
        bank = TissueBank(options.data, held_out=options.set == "test")
        styles = import_module(f"tests.benchmarks.composed.{STYLES[options.set]}")
        for index in missing:
            write_study(folders[index], index, bank, styles, options.seed)
    return list(folders.values())


def measure(folders, reader, log):
    """Yield the figures of composed studies, as names and values."""
    tally, costs, sources = Tally(lambda fault: log(f"  {fault}")), [], set()
    reader.analyse(sorted(folders[0].glob("*.dcm"))[:WARM_UP_STILLS])
    for folder in folders:
        truth = TRUTH_JSON.validate_json((folder / "truth.json").read_bytes())
        findings, cost = reader.analyse(sorted(folder.glob("*.dcm")))
        log(f"{folder}: {truth.style}; {cost:.1f} ms a still")
        costs.append(cost)
        sources |= {pane.source for pane in truth.panes}
        result = reader.aggregate(findings)
        score_study(truth, result, tally)
        for file, image in findings.items():
            tally.avoid("Stills refused", image.reason, f"{file} {image.reason}")
        graded, twins = (
            reader.analyse(sorted((folder / variant).glob("*.dcm")))[0] for variant in (WITH_GRADE, TWINS)
        )
        if twins:
            twin = reader.aggregate(findings | twins)
            _score_twins(reader.aggregate(findings | graded), twin, "another grade, name and number", tally)
            if any(findings[file] != graded[file] for file in graded):
                _score_twins(result, twin, "added text that hides tissue", tally)
    for figure, cases in sorted(tally.cases.items()):
        yield figure, f"{sum(cases)} of {len(cases)} ({np.mean(cases):.1%})"
    yield "CPU ms a still to read the screen", f"{np.mean(costs):.1f} (worst study {max(costs):.1f})"
    sets = Counter(source.partition("/")[0] for source in sources)
    yield "Distinct source images", ", ".join(f"{count} {name}" for name, count in sorted(sets.items()))


def _score_twins(result, twin, change, tally):
    first, second = (
        sorted(
            (nodule.grade.category, round(nodule.risk.probability, 3))
            for nodule in study.nodules
            if nodule.risk
        )
        for study in (result, twin)
    )
    detail = f"{first}, but {second} with the stills in {TWINS}/"
    same_grades = [grade for grade, _ in first] == [grade for grade, _ in second]
    tally.want(f"Under {change}: studies with the same grades", same_grades, detail)
    tally.want(f"Under {change}: studies with the same risks too, to three decimals", first == second, detail)
    risks = zip(*(sorted(risk for _, risk in study) for study in (first, second)), strict=False)
    close = len(first) == len(second) and all(abs(one - other) <= 0.02 for one, other in risks)
    tally.want(f"Under {change}: studies with the same risks to within 0.02", close, detail)


def ddti_sides(data, reader, log):
    """Yield the figures for DDTI's real captions, against model-labelled sides."""
    with (Path(__file__).parent / "ddti_captions.csv").open() as table:
        sides = {f"{row['image']}.jpg": row["side"] for row in csv.DictReader(table)}
    counts = Counter()
    for file, side in sides.items():
        read = {str(label.side) for label in reader.captions(data / "ddti" / file) if label.side}
        if side:
            outcome = "wrong" if read - {side} else "right" if read else "missing"
        else:
            outcome = "read where none is labelled" if read else "rightly not read"
        counts[outcome] += 1
        if read != {side} - {""}:
            log(f"ddti/{file}: {outcome}; truth {side or None}, read {sorted(read)}")
    for outcome in dict.fromkeys(("right", "missing", "wrong", *counts)):
        yield f"DDTI sides {outcome}", counts[outcome]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tn5000, ddti, tg3k and carotid")
    parser.add_argument("--set", choices=STYLES, default="dev")
    parser.add_argument("--studies", type=int, default=44)
    parser.add_argument("--only", type=int, nargs="+", help="run just the studies with these indices")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", type=Path, help="keep the studies here, and reuse those that it has")
    parser.add_argument("--ddti", action="store_true", help="also read DDTI's real captions")
    parser.add_argument("--verbose", action="store_true", help="print each fault")
    options = parser.parse_args()
    log = print if options.verbose else lambda _: None
    with TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        folders, reader = compose(options, folder), Reader(folder / "cache")
        figures = list(measure(folders, reader, log)) if folders else []
        if options.ddti:
            figures += ddti_sides(options.data, reader, log)
    for name, figure in figures:
        print(f"| {name} | {figure} |")  # noqa: T201


if __name__ == "__main__":
    main()
