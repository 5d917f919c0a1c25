"""What `thyrad bench` found, for people and for programs."""

from dataclasses import asdict, dataclass
from typing import Any

from rich.console import Group

from pipeline.inference.parity import Parity
from worker.cli.benchmark.advice import suggested
from worker.cli.benchmark.runner import Timing
from worker.cli.terminal import table
from worker.common.plurals import counted
from worker.common.worker_info import Model

SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class BenchmarkResult:
    model: Model
    images: int
    synthetic: bool
    cores: int
    megabytes: int
    study_frames: int
    timings: list[Timing]
    parity: Parity

    def studies_per_day(self, timing: Timing) -> int:
        """Return the daily capacity to two significant figures, which is all that a short run can tell."""
        return int(float(f"{timing.frames_per_second * SECONDS_PER_DAY / self.study_frames:.2g}"))

    def as_json(self) -> dict[str, Any]:
        parity = self.parity
        return {
            "backend": self.model.backend,
            "bundle": {"id": self.model.bundle_id, "status": self.model.manifest.status},
            "sample": {"images": self.images, "synthetic": self.synthetic},
            "node": {"cores": self.cores, "megabytes": self.megabytes},
            "study_frames": self.study_frames,
            "timings": [
                asdict(timing) | {"studies_a_day": self.studies_per_day(timing)} for timing in self.timings
            ],
            "suggested_processes": suggested(self.timings).processes,
            "parity": {
                "holds": parity.holds,
                "images": parity.images,
                "other_outcomes": parity.other_outcomes,
                "matched": len(parity.dice),
                "unmatched": parity.unmatched,
                "other_levels": parity.other_levels,
                "mean_dice": parity.mean_dice,
                "least_dice": min(parity.dice, default=0.0),
                "mean_gap": parity.mean_gap,
                "largest_gap": max(parity.gaps, default=0.0),
            },
        }

    def as_text(self) -> Group:
        best = suggested(self.timings)
        rates = table(
            "Processes", "Frames/s", f"Studies a day, of {self.study_frames} frames", "MB a process"
        )
        for timing in self.timings:
            figures = (
                timing.processes,
                timing.frames_per_second,
                self.studies_per_day(timing),
                timing.peak_megabytes,
            )
            rates.add_row(*(f"{figure:,.0f}" for figure in figures))
        stages = table("Stage", "ms a frame", "Share")
        for stage, spent in best.stage_ms.items():
            stages.add_row(stage, f"{spent:.2f}", f"{spent / sum(best.stage_ms.values()):.0%}")
        sample = counted(self.images, "synthetic image" if self.synthetic else "image")
        return Group(
            str(self.model),
            f"{counted(self.cores, 'core')} and {self.megabytes:,} MB, tried on {sample}.",
            *("", rates, "", stages, ""),
            str(self.parity),
            f"Suggested: THYRAD_PROCESSES={best.processes}, and {best.processes * best.peak_megabytes:,} MB "
            "for them.",
            "The rates leave out intake and SQL, and a day is 24 hours at full load.",
        )
