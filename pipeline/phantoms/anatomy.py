"""Paints the healthy organs of the neck on a section."""

import cv2
import numpy as np

from pipeline.core.descriptors import Margin
from pipeline.phantoms.neck import Ellipsoid, Neck, Vector
from pipeline.phantoms.nodule import LobeSide
from pipeline.phantoms.section import STEP_MM, CrossSection, Field, band, blurred, distance_to, facing, inside

FLUID_DB = -34.0
FLUID_LOSS = -0.55
_ENDLESS_MM = 1e4


class Anatomy:
    """The organs cut by one section, on coordinates bent so that none is a perfect ellipse."""

    def __init__(self, neck: Neck, section: CrossSection) -> None:
        self._neck = neck
        self._build = neck.build
        self._section = section
        self._x = section.x + 0.6 * section.noise(1, 14, 12) + 0.15 * section.noise(15, 3, 2)
        self._y = section.y + np.minimum(section.y / 12, 0.8) * section.noise(2, 13, 12)
        self._y += np.minimum(section.y / 60, 0.15) * section.noise(16, 2.5, 3)
        self._patches = section.noise(3, 4.5, 2.5)
        self._grit = section.noise(14, 1.5, 0.6)
        self._fascia = self._build.fascia_db + 3 * self._patches + 2 * self._grit
        self._lobes = {side: neck.lobe(side) for side in LobeSide}

    def paint(self) -> Field:
        """Paint all organs, and return the signed distance to the gland."""
        trachea = self._trachea()
        carotid, jugular = self._vessels()
        gland = np.maximum(self._gland(), 0.5 - np.minimum(trachea, np.minimum(carotid, jugular)))
        self._paint_surroundings(gland)
        self._paint_gland(gland)
        if side := self._neck.lymph_node_side:
            self._paint_lymph_node(self._neck.lymph_node(side))
        self._paint_vessel(jugular, wall_mm=0.35)
        self._paint_vessel(carotid, wall_mm=0.6)
        self._paint_trachea(trachea)
        return gland

    def _distance(self, body: Ellipsoid) -> Field:
        return distance_to(body, self._x, self._y, self._section.z)

    def _tubes(self, x: dict[LobeSide, float], y: dict[LobeSide, float], across: float, down: float) -> Field:
        """A pair of organs that run the length of the neck."""
        radii = Vector(across, down, _ENDLESS_MM)
        right, left = (self._distance(Ellipsoid(Vector(x[side], y[side], 0), radii)) for side in LobeSide)
        return np.minimum(right, left)

    def _trachea(self) -> Field:
        radius = self._build.trachea_radius_mm
        depth = self._build.gland_depth_mm + self._build.isthmus_mm + radius
        return self._distance(Ellipsoid(Vector(0, depth, 0), Vector(radius, radius, _ENDLESS_MM)))

    def _vessels(self) -> tuple[Field, Field]:
        artery, vein = self._build.carotid_radius_mm, self._build.jugular_radius_mm
        x = {side: lobe.centre.x + side * (lobe.radii.x + 0.7 * artery) for side, lobe in self._lobes.items()}
        y = {side: lobe.centre.y + 0.15 * lobe.radii.y for side, lobe in self._lobes.items()}
        beside = {side: x[side] + side * (artery + vein + 2.4) for side in LobeSide}
        above = {side: y[side] - 0.9 * artery for side in LobeSide}
        return self._tubes(x, y, artery, artery), self._tubes(beside, above, vein + 2.5, vein)

    def _gland(self) -> Field:
        build = self._build
        half = build.isthmus_mm / 2 + 2.5
        isthmus = Ellipsoid(
            Vector(0, build.gland_depth_mm + half, 3), Vector(build.trachea_radius_mm + 8, half, 14)
        )
        gland = self._distance(isthmus)
        for lobe in self._lobes.values():
            gland = _merged(gland, self._distance(lobe))
        section = self._section
        for nodule in self._neck.nodules:
            if nodule.margin is not Margin.EXTRATHYROIDAL:
                gland = _merged(
                    gland, distance_to(self._neck.body(nodule), section.x, section.y, section.z) - 1
                )
        return gland

    def _paint_surroundings(self, gland: Field) -> None:
        section, build, y = self._section, self._build, self._y
        fat_ends = build.skin_mm + build.fat_mm
        floor = self._muscle_floor(gland)
        # Layers drape over the gland, so their streaks are drawn flat and then bent to its front.
        draped = y + np.clip((y - 1) / floor, 0, 1) * (build.gland_depth_mm + 2 - floor)
        grain = self._draped(section.noise(4, 3.0 if section.transverse else 9.0, 0.55), draped)
        sheets = band(self._draped(section.noise(5, 16, 2.2), draped), 0.22)
        muscle = (
            build.muscle_db + 2.2 * grain + sheets * np.maximum(4 + 5 * self._patches + 2 * self._grit, 0)
        )

        section.echo[:] = -4.5 + 1.5 * (grain + self._grit + self._patches) + 3 * section.noise(6, 4, 1.5)
        self._paint_prevertebral(muscle)
        section.fill(y - floor, muscle, loss=-0.05)
        section.interface(y - floor, self._fascia - 3)
        straps = y - fat_ends - (floor - fat_ends) * (0.5 + 0.22 * section.noise(7, 18, 60))
        section.interface(straps, self._fascia - 5, thick_mm=0.3)
        depth = dict.fromkeys(LobeSide, fat_ends + 0.5 * build.muscle_mm + 1.2)
        lateral = {side: lobe.centre.x + side * (lobe.radii.x + 9) for side, lobe in self._lobes.items()}
        sternomastoid = self._tubes(lateral, depth, 15, 0.5 * build.muscle_mm + 2)
        section.fill(sternomastoid, muscle + 1.5)
        section.interface(sternomastoid, self._fascia - 2)
        section.fill(y - fat_ends, build.fat_db + 2.5 * grain + (7 + 2 * self._grit) * sheets)
        section.interface(y - fat_ends, self._fascia)
        section.fill(y - build.skin_mm, build.fascia_db - 5 + 2.5 * grain)

    def _muscle_floor(self, gland: Field) -> Field:
        """How deep the muscles in front reach: to the gland, where there is one under them."""
        within = gland < 0
        limit = self._build.gland_depth_mm + 6
        front = np.where(within.any(axis=0), within.argmax(axis=0) * STEP_MM + 0.6, limit)
        return blurred(np.clip(front, 3, limit).astype(np.float32)[np.newaxis], 7, 0.1)

    def _draped(self, field: Field, depth: Field) -> Field:
        columns = np.broadcast_to(np.arange(depth.shape[1], dtype=np.float32), depth.shape).copy()
        bent = cv2.remap(field, columns, depth / STEP_MM, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        return np.asarray(bent, np.float32)

    def _paint_prevertebral(self, muscle: Field) -> None:
        """The long muscles of the neck behind the lobes, and the spine behind those."""
        section = self._section
        x = {side: lobe.centre.x for side, lobe in self._lobes.items()}
        y = {side: lobe.centre.y + lobe.radii.y + 5 for side, lobe in self._lobes.items()}
        longus = self._tubes(x, y, 9, 3.6)
        section.fill(longus + 0.6 * self._patches, muscle, soft_mm=2.5)
        section.interface(longus, self._fascia - 3, thick_mm=0.7)
        spine = max(y.values()) + 4.5 + 1.2 * np.sin(section.z / 2.8) - self._y + np.abs(self._x) / 12
        section.fill(spine, -9 + 3 * self._patches, loss=1.2, soft_mm=1.5)
        section.interface(spine, self._fascia + 2 * self._patches, thick_mm=0.7)

    def _paint_gland(self, gland: Field) -> None:
        section = self._section
        texture = self._build.mottle_db * (section.noise(8, 1.4, 0.9) + 0.6 * section.noise(9, 7, 6))
        venules = 9 * np.maximum(section.noise(10, 2.2, 1.3) - 2.3, 0)
        section.fill(gland, texture - venules, soft_mm=0.6)
        section.interface(gland, self._fascia - 3, thick_mm=0.35)

    def _paint_lymph_node(self, body: Ellipsoid) -> None:
        """A dark cortex around a bright hilum."""
        section = self._section
        node = distance_to(body, section.x, section.y, section.z)
        section.fill(node, -16 + self._grit)
        section.fill(node + 0.65 * body.radii.y, self._grit - 2, soft_mm=0.8)
        section.interface(node, self._fascia - 3, thick_mm=0.3)

    def _paint_vessel(self, vessel: Field, wall_mm: float) -> None:
        if vessel.min() < 2:
            self._section.fill(vessel, FLUID_DB, FLUID_LOSS, soft_mm=0.7)
            self._section.interface(vessel - wall_mm, self._fascia - 3, wall_mm)
            refract(self._section, vessel, 1.0)

    def _paint_trachea(self, trachea: Field) -> None:
        """Dark cartilage, the bright edge of the air, and behind it only that edge's reverberations."""
        section = self._section
        if trachea.min() > 2:
            return
        air = trachea + 1.7
        front = inside(self._y - self._build.gland_depth_mm - self._build.isthmus_mm - 6, 5)
        section.fill(trachea, -13 + 2 * self._patches, loss=0.6)
        section.interface(trachea, self._fascia - 4)
        rings = front * facing(air) * 6 * np.cos(air * 2.4)
        section.fill(air, -13 + rings + 2 * (self._patches + self._grit), loss=0.9)
        # Nothing behind the air is seen, so the trachea has no back wall.
        behind = np.minimum.accumulate(trachea, axis=0)
        section.echo += (1 - front) * inside(behind, 3.0) * (-14 + 2 * self._patches - section.echo)
        section.echo += front * band(air, 0.5) * facing(air) * (self._fascia + 2 - section.echo)


def refract(section: CrossSection, distance: Field, loss: float) -> None:
    """Paint edge shadows: a smooth round body bends the beam away at its sides."""
    section.loss += loss * band(distance, 0.5) * np.square(np.square(1 - facing(distance)))


def _merged(first: Field, second: Field, fillet_mm: float = 2.5) -> Field:
    """The union of two bodies, with the crease between them rounded."""
    overlap = np.maximum(fillet_mm - np.abs(first - second), 0)
    return np.minimum(first, second) - np.square(overlap) / (4 * fillet_mm)
