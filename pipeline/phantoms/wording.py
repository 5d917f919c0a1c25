"""The words that a sonographer types for a place in the neck."""

from dataclasses import dataclass

from pipeline.core.anatomy import Level, Plane, Side, Structure
from pipeline.core.annotations import Label


@dataclass(frozen=True)
class Wording:
    """One department's captions. The defaults give `RT MID SAG #1`."""

    template: str = "{side} {level} {plane} {structure}"
    sides: tuple[str, str, str] = ("RT", "LT", "ISTH")
    """Right, left and isthmus."""
    planes: tuple[str, str] = ("TRANS", "SAG")
    levels: tuple[str, str, str] = ("SUP", "MID", "INF")
    lobe: str = ""
    nodule: str = ""
    """For a nodule that has no number."""
    numbered_nodule: str = "#{number}"
    lymph_node: str = "LN LEVEL {neck_level}"
    bed: str = "THYROID BED"

    def caption(self, label: Label) -> str:
        side = dict(zip(Side, self.sides, strict=True))[label.side] if label.side else ""
        level = dict(zip(Level, self.levels, strict=True))[label.level] if label.level else ""
        plane = self.planes[label.plane is Plane.LONGITUDINAL] if label.plane else ""
        caption = self.template.format(side=side, level=level, plane=plane, structure=self.name(label))
        return " ".join(caption.split())

    def name(self, label: Label) -> str:
        """Return the words for the label's structure."""
        match label.structure:
            case Structure.NODULE if label.number:
                return self.numbered_nodule.format(number=label.number)
            case Structure.NODULE:
                return self.nodule
            case Structure.LOBE if label.side is not Side.ISTHMUS:
                return self.lobe
            case Structure.LYMPH_NODE:
                return self.lymph_node.format(neck_level=label.neck_level)
            case Structure.THYROID_BED:
                return self.bed
        return ""
