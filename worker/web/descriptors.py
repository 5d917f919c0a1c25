"""A nodule's descriptors as the page lays them out: each value, its probability, and ACR's points."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from pipeline.study.result import Nodule
from pipeline.tirads.description import GROUPS
from worker.results.rows import acr_score, likeliest_descriptors


class DescriptorChoice(NamedTuple):
    """One possible value of a descriptor."""

    value: StrEnum
    chosen: bool
    probability: float | None
    """None where it was not assessed."""


@dataclass(frozen=True)
class DescriptorGroup:
    """One descriptor, such as composition, with its values and its ACR points."""

    name: str
    assessed: bool
    choices: list[DescriptorChoice]
    points: int

    @property
    def wholly_assessed(self) -> bool:
        return all(choice.probability is not None for choice in self.choices)

    @property
    def chosen(self) -> list[StrEnum]:
        return [choice.value for choice in self.choices if choice.chosen]


def groups_of(nodule: Nodule) -> list[DescriptorGroup]:
    points, groups = acr_score(nodule).points_by_group, []
    for name, likeliest in likeliest_descriptors(nodule).items():
        probabilities = getattr(nodule.descriptors, name) if likeliest else {}
        chosen = likeliest.split(", ") if likeliest else []
        choices = [
            DescriptorChoice(value, value in chosen, probabilities.get(value)) for value in GROUPS[name]
        ]
        groups.append(DescriptorGroup(name, likeliest is not None, choices, points[name]))
    return groups
