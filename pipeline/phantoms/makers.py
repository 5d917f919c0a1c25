"""How each maker's scanners mark calipers and print their values.

The Philips and Mindray forms are from real screens. The others are unconfirmed.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class ResultForm:
    row: str
    """A row of the result box. What follows a tab is aligned to the right.

    The fields are `tag`, `axis` (L, W or H), `name` (such as `Rt Thyroid`), `cm` and `mm`.
    """
    tags: str = "1234"
    """What each pair is called."""
    symbols: str = "++++"
    """The shape of each pair's calipers: `+`, `x`, or either with a hollow centre, `o` and `*`."""
    tags_calipers: bool = True
    """The tag is also printed beside one caliper of the pair."""
    symbol_leads: bool = False
    """Each row begins with its pair's symbol."""
    volume_row: str = ""
    """Follows three dimensions of one structure. Its fields are `name` and `ml`."""


PHILIPS = ResultForm("Dist\t{cm} cm", symbols="+xo*", tags_calipers=False, symbol_leads=True)
MINDRAY = ResultForm("{tag} {name} {axis}\t{cm} cm", volume_row="   {name} Vol\t{ml} cm³")
GE = ResultForm("{tag}  L\t{cm} cm")
SIEMENS = ResultForm("D{tag}={mm} mm")
CANON = ResultForm("Dist {tag}\t{mm} mm", tags="ABCD", symbols="+x+x")
SAMSUNG = ResultForm("D{tag}\t{cm} cm")
