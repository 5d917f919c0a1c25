"""Frames a second: beside the baselines and the bare graphs, and on two cores beside one."""

import shutil
import time
from dataclasses import replace
from functools import partial

from pipeline.inference.parity import MAX_MEAN_GAP, compare
from tests.benchmarks.bench import Row, UnfairError, console, show
from tests.benchmarks.processes import on_cores
from tests.benchmarks.sides import CAREFUL, TEXTBOOK, THYRAD
from worker.common.chunks import chunks
from worker.settings import usable_cores

MIN_SHARE = 0.95
MEGABYTES = 1024


def ratios(bench):
    yield from _against_baselines(bench, "The service")
    bare = sum(bench.runner.run(partial(_bare_rate, bench.one_round), usable_cores()))
    console.print(f"The bare graphs: {bare:.0f} frames/s.")
    share = bench.ours.rate / bare
    yield Row("The service against the bare graphs", f"{share:.0%}", "50%", share >= 0.5)


def heavy(bench):
    bench = replace(bench, heavy=True)
    yield from _against_baselines(bench, "Nodule-heavy: the service")
    found = bench.ours.findings.values()
    in_two_panes = sum(any(detection.pane for detection in image.detections) for image in found)
    console.print(f"{in_two_panes} of its {len(found)} images have a nodule in a second pane.")
    shutil.rmtree(bench.timed)


def screen_reading(bench):
    runs = {"reading off": bench.ours, "reading on": bench.serve(THYRAD, read_screen=True)}
    _show_rates(runs)
    share = runs["reading on"].rate / bench.ours.rate
    yield Row("The service with screen reading on, against off", f"{share:.0%}", "60%", share >= 0.6)


def stages(bench):
    """The chain's share of each comes from a second pass, in one process, and the rest from the timed run."""
    run, chain = bench.ours, bench.chain_alone
    service = {name: 1000 * seconds / run.frames for name, seconds in run.cpu_seconds.items()}
    scale = chain.cpu_ms / sum(chain.stage_ms.values())
    spent = {
        "enqueue": service["submitting"],
        **{stage: scale * ms for stage, ms in chain.stage_ms.items()},
        "rest of the worker": service["worker"] - chain.cpu_ms,
        "PostgreSQL": service["PostgreSQL"],
        "Redis": service["Redis"],
    }
    rows = [(stage, ms, f"{ms / sum(spent.values()):.0%}") for stage, ms in spent.items()]
    console.print(str(bench.runner.model))
    show("Stage", "CPU ms a frame", "Share", rows=rows)
    yield Row("The service, frames a second", f"{run.rate:.0f}")
    peak, whole = run.peak_megabytes, run.worker_megabytes
    yield Row("A worker's largest process, at its peak", f"{peak} MB", "1 GB", peak <= MEGABYTES)
    yield Row(f"The whole worker on {usable_cores()} cores, at the end", f"{whole} MB")


def cores(bench):
    if usable_cores() < 2:
        raise UnfairError("There is only one core.")
    ratio = bench.runner.time(2, seconds=0).frames_per_second / bench.chain_alone.frames_per_second
    yield Row("The chain on two cores against one", f"{ratio:.2f}x", "1.8x", ratio >= 1.8)
    two = bench.ours if usable_cores() == 2 else _serve_on(2, bench)
    yield Row("The service on two cores against one", f"{two.rate / _serve_on(1, bench).rate:.2f}x")


def parity(bench):
    found = bench.runner.parity(bench.one_round)
    console.print(str(found))
    yield Row("Parity with FP32", f"mean Dice {found.mean_dice:.4f}", "holds", found.holds)


def agree(parity):
    """Looser than parity: the baselines decode JPEG and measure texture in ways of their own."""
    return (
        bool(parity.gaps)
        and parity.other_outcomes <= (1 - MIN_SHARE) * parity.images
        and parity.unmatched <= (1 - MIN_SHARE) * len(parity.gaps)
        and parity.mean_dice >= MIN_SHARE
        and parity.mean_gap <= MAX_MEAN_GAP
    )


def _against_baselines(bench, title):
    runs = {THYRAD.name: bench.ours} | {side.name: bench.serve(side) for side in (CAREFUL, TEXTBOOK)}
    _show_rates(runs)
    for side, target in ((TEXTBOOK, 10), (CAREFUL, 3)):
        _require_agreement(side.name, bench.ours.findings, runs[side.name].findings)
        ratio = bench.ours.rate / runs[side.name].rate
        yield Row(f"{title} against the {side.name} baseline", f"{ratio:.1f}x", f"{target}x", ratio >= target)


def _require_agreement(name, ours, theirs):
    found = compare(list(ours.values()), [theirs[uid] for uid in ours])
    console.print(f"Against the {name} baseline: {found}")
    if not agree(found):
        raise UnfairError(f"thyrad and the {name} baseline disagree, so their times cannot be compared.")


def _show_rates(runs):
    columns = "Service", "Frames", "Seconds", "Frames/s", "Cores busy", "CPU ms a frame"
    show(*columns, rows=[_rates(name, run) for name, run in runs.items()])


def _rates(name, run):
    busy = sum(run.cpu_seconds.values())
    return name, run.frames, run.seconds, run.rate, busy / run.seconds, 1000 * busy / run.frames


def _serve_on(count, bench):
    with on_cores(count):
        return bench.serve(THYRAD)


class _Recorder:
    def __init__(self, backend, calls):
        self._backend, self._calls = backend, calls

    def run(self, graph, inputs):
        self._calls.append(partial(self._backend.run, graph, inputs))
        return self._calls[-1]()


def _bare_rate(files, chain):
    """Frames a second if the runs of the graphs that these files need were all the work."""
    calls = []
    recording = replace(chain, backend=_Recorder(chain.backend, calls))
    frames = sum(found.frames_analysed for batch in chunks(files, 16) for found in recording.analyse(batch))
    started = time.perf_counter()
    for call in calls:
        call()
    return frames / (time.perf_counter() - started)
