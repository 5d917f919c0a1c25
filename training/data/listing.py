"""The result of loading data: samples, problems and notes."""

from dataclasses import dataclass, field

from training.data.sample import Sample


@dataclass
class LoadResult:
    """The samples that could be loaded, with messages for the user about the rest."""

    samples: list[Sample] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Each names a place, what is wrong there and the fix. Training does not start while there is one."""
    notes: list[str] = field(default_factory=list)
    """What was left out or changed."""

    def extend(self, other: "LoadResult") -> None:
        self.samples += other.samples
        self.problems += other.problems
        self.notes += other.notes
