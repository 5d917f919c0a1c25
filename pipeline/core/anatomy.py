"""Where in the neck something is, and in which direction it was measured. These values are stored."""

from enum import StrEnum


class Plane(StrEnum):
    TRANSVERSE = "transverse"
    LONGITUDINAL = "longitudinal"
    UNKNOWN = "unknown"


class Side(StrEnum):
    RIGHT = "right"
    LEFT = "left"
    ISTHMUS = "isthmus"

    @property
    def label(self) -> str:
        return "isthmus" if self is Side.ISTHMUS else f"{self} lobe"


class Level(StrEnum):
    """The third of a lobe."""

    UPPER = "upper"
    MID = "mid"
    LOWER = "lower"


class Structure(StrEnum):
    NODULE = "nodule"
    LOBE = "lobe"
    """With the side `isthmus`, the isthmus."""
    LYMPH_NODE = "lymph_node"
    THYROID_BED = "thyroid_bed"
    OTHER = "other"
    """Such as a parathyroid or a salivary gland."""

    @property
    def in_thyroid(self) -> bool:
        return self in (Structure.NODULE, Structure.LOBE)


class Axis(StrEnum):
    LENGTH = "length"
    """Craniocaudal."""
    WIDTH = "width"
    """Transverse."""
    DEPTH = "depth"
    """Anteroposterior."""


HORIZONTAL_AXIS = {Plane.LONGITUDINAL: Axis.LENGTH, Plane.TRANSVERSE: Axis.WIDTH}
"""What runs across the screen in each plane. Depth runs down it in both."""
