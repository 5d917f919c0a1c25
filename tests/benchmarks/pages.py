"""How quick the web page is in Chromium, on a small and a large study. See README.md."""

import statistics
import tempfile
import time
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer

from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import to_dicom
from pipeline.phantoms.study import random_study
from tests.support.detections import HEALTHY, detection, image
from tests.support.reviewing import Clinic, exam_of
from tests.support.serving import listening
from tests.support.site import Site
from tests.support.web import chromium, log_in, private_link, settle, tab
from worker.cli.terminal import console, table
from worker.common.logs import configure_logging
from worker.settings import usable_cores

# Timed inside the browser: from a key, or from the start of navigation, until nothing is on its way.
UNTIL_SETTLED = """async (keys) => {
  const start = keys.length ? performance.now() : 0;
  const has = (selector) => document.querySelector(selector);
  for (const key of keys) {
    document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  }
  do await new Promise(requestAnimationFrame);
  while (has("[aria-busy=true]") || !has(".open, #picture:not([hidden]), .printout image[href]"));
  return performance.now() - start;
}"""


class Shape(NamedTuple):
    stills: int
    frames: int
    nodules: int
    earlier_studies: int


def benchmark(
    repeats: Annotated[int, typer.Option(min=1, max=9)] = 7,
    frames: Annotated[int, typer.Option(min=10, help="In the large study's cine loop.")] = 300,
):
    """Prints median times, in milliseconds. The findings are made by hand, so no model runs."""
    configure_logging("warning")
    shapes = {"Small": Shape(10, 10, 1, 0), "Large": Shape(200, frames, 8, 10)}
    with tempfile.TemporaryDirectory(prefix="thyrad-benchmark-") as folder:
        site = Site(Path(folder), None)
        keys = [_store(site, name, shape) for name, shape in shapes.items()]
        with site.database, listening(site) as ports, chromium() as browser, tab(browser) as page:
            log_in(page, private_link(site, ports))
            columns = [_time(page, ports.url, key, repeats) for key in keys]
    listing = table("Median, ms", *shapes)
    for step in columns[0]:
        listing.add_row(step, *(f"{statistics.median(column[step]):.0f}" for column in columns))
    console().print(f"SQLite; server and browser share {usable_cores()} cores.", listing)


def _store(site, name, shape):
    clinic, exam = Clinic(site), exam_of(name, patient=Patient(name))
    for year in range(shape.earlier_studies):
        clinic.grade(
            {1: image(detection())}, replace(exam, key=f"{name} {year}", day=date(2000 + year, 1, 1))
        )
    pixels = random_study(1, nodules=0, healthy=1).images[0][0].pixels
    nodules = [_nodule(track) for track in range(shape.nodules)]
    followed = (replace(each, frame=frame) for each in nodules for frame in range(1, shape.frames + 1, 10))
    clinic.findings |= {exam.sop_uid(1 + still): HEALTHY for still in range(shape.stills + 1)}
    clinic.findings[exam.sop_uid(1)] = image(*followed)
    stills = (to_dicom(pixels, exam, 2 + still) for still in range(shape.stills))
    site.send(to_dicom([pixels] * shape.frames, exam, 1), *stills)
    clinic.drain()
    return site.rows("SELECT max(id) AS id FROM studies")[0]["id"]


def _nodule(track):
    turn = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    xs, ys = 150 + 100 * (track % 4) + 40 * np.cos(turn), 200 + 100 * (track // 4) + 30 * np.sin(turn)
    return detection(track=track, outline=tuple(zip(map(round, xs), map(round, ys), strict=True)))


def _time(page, url, key, repeats):
    def opening(path):
        page.goto(url + path, wait_until="commit")
        return page.evaluate(UNTIL_SETTLED, [])

    def pressing(*keys):
        time.sleep(0.2)  # As a reader would, which lets the page fetch ahead.
        return page.evaluate(UNTIL_SETTLED, list(keys))

    times = {"Open the worklist": [opening("/worklist") for _ in range(repeats)]}
    times["Open the study, to its key image"] = [opening(f"/studies/{key}") for _ in range(repeats)]
    settle(page)
    times["Correct a descriptor, to the new grade"] = [
        pressing("m", "34"[turn % 2]) for turn in range(repeats)
    ]
    page.locator("#stage").focus()
    times["Next frame"] = [pressing("ArrowRight") for _ in range(repeats)]
    times["Next image"] = [pressing("j") for _ in range(repeats)]
    times["Open the report for printing"] = [opening(f"/studies/{key}/report") for _ in range(repeats)]
    return times


if __name__ == "__main__":
    typer.run(benchmark)
