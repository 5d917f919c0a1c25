"""Paints a nodule on a section. Its outline, cysts and foci are fixed in 3-D, so all its views agree."""

import numpy as np

from pipeline.core.descriptors import Composition, Echogenicity, Focus, Margin
from pipeline.phantoms.anatomy import FLUID_DB, FLUID_LOSS, refract
from pipeline.phantoms.neck import Ellipsoid, Vector
from pipeline.phantoms.nodule import PhantomNodule
from pipeline.phantoms.section import CrossSection, Field, band, distance_to, facing, inside

_ECHO_DB = {
    Echogenicity.ANECHOIC: (FLUID_DB, FLUID_DB),
    Echogenicity.VERY_HYPOECHOIC: (-17.0, -13.0),
    Echogenicity.HYPOECHOIC: (-8.5, -3.5),
    Echogenicity.ISOECHOIC: (-1.5, 1.0),
    Echogenicity.HYPERECHOIC: (2.5, 5.0),
}
# The depth of the outline's waves as a share of the radius, and their frequency.
_WAVES = {
    Margin.SMOOTH: (0.04, 3.0),
    Margin.ILL_DEFINED: (0.06, 4.0),
    Margin.LOBULATED: (0.12, 6.0),
    Margin.IRREGULAR: (0.14, 12.0),
    Margin.EXTRATHYROIDAL: (0.09, 8.0),
}
_SLICE_MM = 1.6


class Lesion:
    """Paints one nodule on one section."""

    def __init__(self, nodule: PhantomNodule, body: Ellipsoid, section: CrossSection) -> None:
        self._nodule = nodule
        self._body = body
        self._section = section

    def is_cut(self) -> bool:
        """Whether the section passes through the nodule."""
        across = self._body.radii.z if self._section.transverse else self._body.radii.x
        return abs(self._section.locate(self._body.centre).z) < across

    def paint(self) -> Field:
        """Paint the nodule, and return the signed distance to it."""
        nodule, section, rng = self._nodule, self._section, self._rng(0)
        distance = self._outline()
        level = rng.uniform(*_ECHO_DB[nodule.echogenicity])
        blur = rng.uniform(2.0, 3.5) if nodule.margin is Margin.ILL_DEFINED else rng.uniform(0.5, 1.2)
        patches = 0.7 * self._ripples(1, 0.6) + 0.6 * self._ripples(9, 1.5)
        texture = rng.uniform(0.7, 2.2) * (patches + section.noise(11, 1.4, 0.8))
        frayed = distance + 0.25 * blur * section.noise(17, 1.4, 0.8)
        section.fill(frayed, level + texture, rng.uniform(-0.25, 0.2), blur)
        # Only its halo shows a nodule that is as bright as the gland.
        if level > -2 or (nodule.margin is Margin.SMOOTH and rng.random() < 0.3):
            depth = rng.uniform(4, 9) * np.clip(1 + 0.35 * self._ripples(2, 0.4), 0.3, 1.5)
            section.echo -= depth * band(distance + 0.4, rng.uniform(0.4, 0.8))
        if nodule.margin is Margin.SMOOTH:
            refract(section, distance, rng.uniform(0.2, 1.2))
        self._paint_fluid(distance)
        self._paint_calcium(distance)
        return distance

    def punctate_foci(self) -> list[Vector]:
        """Return the foci within the slice, in the coordinates of `CrossSection.locate`."""
        if not self._nodule.foci & {Focus.PUNCTATE, Focus.COMET_TAIL}:
            return []
        spots = map(self._section.locate, self._foci())
        return [spot for spot in spots if abs(spot.z) < _SLICE_MM / 2]

    def _rng(self, key: int) -> np.random.Generator:
        return np.random.default_rng([self._nodule.seed, 7, key])

    def _outline(self) -> Field:
        """A wavy ellipsoid that touches its bounding box on each axis, so that its size is as stated."""
        section, (centre, radii) = self._section, self._body
        u, v, w = (
            (at - c) / r for at, c, r in zip((section.x, section.y, section.z), centre, radii, strict=True)
        )
        reach = np.sqrt(u * u + w * w + v * v) + 1e-6
        box = np.maximum(np.maximum(np.abs(u), np.abs(w)), np.abs(v))
        depth, frequency = _WAVES[self._nodule.margin]
        waves = _waves(self._rng(3), frequency, u / reach, v / reach, w / reach)
        off_axis = np.minimum(14 * (1 - box / reach), 1)
        distance: Field = (np.maximum(reach * (1 + depth * waves * off_axis), box) - 1) * min(radii)
        return distance

    def _ripples(self, key: int, per_mm: float) -> Field:
        section, centre = self._section, self._body.centre
        return _waves(
            self._rng(key), per_mm, section.x - centre.x, 1.4 * (section.y - centre.y), section.z - centre.z
        )

    def _paint_fluid(self, distance: Field) -> None:
        section, radius = self._section, min(self._body.radii)
        match self._nodule.composition:
            case Composition.CYSTIC:
                section.fill(distance, FLUID_DB, FLUID_LOSS)
                section.interface(distance - 0.3, 6, thick_mm=0.3)
            case Composition.MIXED:
                # The pools gather round the centre, so that both central views show some.
                pools = self._ripples(4, 3 / radius) + 0.5 * self._ripples(5, 1.2) + 1.8 * distance / radius
                section.fill(np.maximum(pools + 0.5, distance + 0.6), FLUID_DB + 10, FLUID_LOSS, 0.8)
            case Composition.SPONGIFORM:
                cells = self._ripples(4, 2.4) + 0.3 * section.noise(12, 1.0, 0.8)
                section.fill(np.maximum(cells + 0.1, distance + 0.5), FLUID_DB + 14, FLUID_LOSS / 2, 0.8)
            case Composition.SOLID:
                pass

    def _paint_calcium(self, distance: Field) -> None:
        section, (centre, radii), foci = self._section, self._body, self._nodule.foci
        if Focus.MACRO in foci:
            size, down = self._rng(6).uniform((1.0, -0.3), (1.8, 0.4)).tolist()
            size = min(size, 0.5 * min(radii))
            stone = Ellipsoid(centre._replace(y=centre.y + down * radii.y), Vector(size, 0.55 * size, size))
            rough = distance_to(stone, section.x, section.y, section.z) + 0.15 * self._ripples(10, 3.0)
            section.fill(rough, 19, loss=8)
        if Focus.RIM in foci:
            shell = band(distance + 0.3, 0.4) * facing(distance) * inside(section.y - centre.y, 2)
            section.echo += shell * (19 - section.echo)
            section.loss += 8 * shell
        if Focus.COMET_TAIL in foci:
            along = section.x - section.x[0, 0] + section.z - section.z[0, 0]
            for spot in self.punctate_foci():
                taper = np.clip(1 - (section.y - spot.y) / 3, 0, 1) * (section.y > spot.y)
                section.echo += taper * band(along - spot.x, 0.4) * (7 - section.echo)

    def _foci(self) -> list[Vector]:
        """Place a ring of foci in each central plane, so that both standard views show some, well apart."""
        rng, (centre, radii) = self._rng(8), self._body
        count = int(np.clip(min(radii) * rng.uniform(0.7, 1.2), 2, 7))
        points = []
        for across, along in ((1, 0), (0, 1)):
            angles = (np.arange(count) + rng.uniform(0, 0.4, count) + rng.random()) * 2 * np.pi / count
            reaches = rng.uniform(0.35, 0.65, count)
            for u, v in zip(
                (reaches * np.cos(angles)).tolist(), (reaches * np.sin(angles)).tolist(), strict=True
            ):
                offset = across * u * radii.x, v * radii.y, along * u * radii.z
                points.append(Vector(*(at + by for at, by in zip(centre, offset, strict=True))))
        return points


def _waves(rng: np.random.Generator, frequency: float, x: Field, y: Field, z: Field) -> Field:
    """A random function of place with unit variance: plane waves in all directions."""
    count = 8
    directions = rng.standard_normal((count, 3))
    directions *= frequency * rng.uniform(0.6, 1.3, (count, 1)) / np.linalg.norm(directions, axis=1)[:, None]
    total = np.zeros(np.broadcast_shapes(x.shape, y.shape), np.float32)
    for (a, b, c), phase in zip(directions.tolist(), rng.uniform(0, 2 * np.pi, count).tolist(), strict=True):
        total += np.cos(a * x + c * z + phase + b * y)
    return total * np.float32(np.sqrt(2 / count))
