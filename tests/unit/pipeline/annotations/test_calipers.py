import math

import cv2
import numpy as np
import pytest

from pipeline.annotations.calipers import CaliperPair, find_calipers, group_calipers
from pipeline.views.box import Box
from pipeline.views.colour import Colours
from pipeline.views.marks import find_marks
from tests.support.screens import jpeg, tissue

WHITE, GREY, YELLOW, GREEN, CYAN = (255,) * 3, (190,) * 3, (255, 255, 0), (0, 255, 0), (0, 255, 255)
PLUS, X = ((1, 0), (0, 1)), ((1, 1), (1, -1))
NODULE = [((0.3, 0.42), (0.6, 0.5)), ((0.43, 0.62), (0.47, 0.3))]
SIDE_BY_SIDE = [
    ((0.1, 0.4), (0.42, 0.4)),
    ((0.25, 0.25), (0.26, 0.55)),
    ((0.55, 0.42), (0.9, 0.4)),
    ((0.72, 0.28), (0.73, 0.55)),
]


class Pane:
    """Tissue with calipers, which are placed by shares of its width and height."""

    def __init__(self, columns=560, arm=7, stroke=2, colour=WHITE, seed=0):
        self.size, self.arm, self.stroke, self.colour = (columns, columns * 3 // 4), arm, stroke, colour
        grey = cv2.resize(tissue(420, 560, seed), self.size, interpolation=cv2.INTER_CUBIC)
        self.pixels = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
        self.drawn = []

    def dot(self, x, y):
        self.pixels[max(y, 0) : max(y + self.stroke, 0), max(x, 0) : max(x + self.stroke, 0)] = self.colour

    def cross(self, place, symbol=PLUS, gap=0):
        x, y = (round(share * (side - self.stroke)) for share, side in zip(place, self.size, strict=True))
        for right, down in symbol:
            for step in range(-self.arm, self.arm + 1):
                if abs(step) >= gap:
                    self.dot(x + step * right, y + step * down)
        return x, y

    def measure(self, *pairs, symbol=PLUS, gap=0, dotted=False, digits=False):
        for number, places in enumerate(pairs, 1):
            start, end = (self.cross(place, symbol, gap) for place in places)
            if dotted:
                for x, y in np.linspace(start, end, round(math.dist(start, end) / (2 + 3 * self.stroke))):
                    self.dot(round(x), round(y))
            if digits:
                self.write(str(number), start[0] - 2 * self.arm - 4, start[1] - self.arm // 2 - 2)
            self.drawn.append(np.array([start, end]) + (self.stroke - 1) / 2)
        return self

    def write(self, text, x, y):
        cv2.putText(self.pixels, text, (x, y), 0, max(self.arm, 5) / 14, self.colour, 1, cv2.LINE_AA)

    def found(self, quality=None, ignore=()):
        pixels = jpeg(self.pixels, quality) if quality else self.pixels
        luma = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        return find_calipers(pixels, find_marks(luma, Colours.of(pixels, luma).coloured), ignore)

    def check(self, within=0.6, **options):
        found = [(pair.start, pair.end) for pair in self.found(**options)]
        assert len(found) == len(self.drawn)
        for ends in self.drawn:
            assert (
                min(abs(np.array(pair) - order).max() for pair in found for order in (ends, ends[::-1]))
                <= within
            )


@pytest.mark.parametrize("dotted", [False, True])
@pytest.mark.parametrize("symbol", [PLUS, X], ids=["plus", "x"])
@pytest.mark.parametrize(
    ("columns", "arm", "stroke"),
    [(250, 3, 1), (400, 4, 1), (560, 7, 1), (560, 5, 2), (800, 9, 2), (1000, 10, 3), (1400, 13, 4)],
)
def test_calipers_of_every_size_are_placed_exactly(columns, arm, stroke, symbol, dotted):
    Pane(columns, arm, stroke).measure(*NODULE, symbol=symbol, dotted=dotted, digits=True).check()


@pytest.mark.parametrize("quality", [None, 70])
@pytest.mark.parametrize("symbol", [PLUS, X], ids=["plus", "x"])
@pytest.mark.parametrize("colour", [WHITE, GREY, YELLOW, GREEN, CYAN])
def test_calipers_of_every_colour_are_found_through_jpeg(colour, symbol, quality):
    Pane(colour=colour).measure(*NODULE, symbol=symbol).check(quality=quality)


@pytest.mark.parametrize(("symbol", "gap"), [(PLUS, 3), (X, 3), (PLUS + X, 0)], ids=["plus", "x", "asterisk"])
def test_hollow_crosses_and_asterisks_are_calipers(symbol, gap):
    Pane(stroke=1).measure(*NODULE, symbol=symbol, gap=gap).check()


@pytest.mark.parametrize("symbol", [PLUS, X], ids=["plus", "x"])
@pytest.mark.parametrize("margin", [0, 0.004, 0.01])
def test_calipers_that_the_edge_cuts_off_are_found(symbol, margin):
    pane = Pane().measure(((margin, 0.4), (1 - margin, 0.45)), symbol=symbol)
    pane.write("RT SAG", 20, 400)
    pane.check(within=1)


def test_two_nodules_side_by_side_are_two_groups():
    pane = Pane().measure(*SIDE_BY_SIDE, digits=True)
    pane.check()
    assert [len(group) for group in group_calipers(pane.found())] == [2, 2]


@pytest.mark.parametrize("dotted", [False, True])
def test_lone_pairs_far_apart_stay_apart(dotted):
    Pane().measure(((0.1, 0.3), (0.25, 0.3)), ((0.7, 0.4), (0.85, 0.42)), dotted=dotted).check()


def test_a_dotted_line_or_a_symbol_outranks_geometry():
    top, bottom = ((0.3, 0.3), (0.55, 0.3)), ((0.3, 0.6), (0.55, 0.6))
    Pane().measure(top, bottom, dotted=True).check()
    Pane().measure(top).measure(bottom, symbol=X).check()


def test_three_crosses_give_no_pair():
    pane = Pane().measure(NODULE[0])
    pane.cross(NODULE[1][0])
    assert pane.found() == []


def test_the_symbols_of_a_result_box_are_ignored():
    pane = Pane().measure(NODULE[0])
    pane.cross((0.05, 0.85))
    pane.cross((0.05, 0.92))
    assert len(pane.found()) == 2
    pane.check(ignore=[Box(-5, 340, 150, 430)])


def test_the_crossed_strokes_of_one_chinese_character_are_not_a_pair():
    pane = Pane(arm=4, stroke=1).measure(((0.3, 0.5), (0.315, 0.5)))
    assert pane.found() == []


def test_letters_at_the_panes_edge_are_not_cut_off_calipers():
    pane = Pane().measure(((0.3, 1.0), (0.5, 1.0)), symbol=X)
    assert len(pane.found()) == 1
    assert pane.found(ignore=[Box(100, 402, 350, 418)]) == []


@pytest.mark.parametrize("seed", range(4))
def test_text_and_a_ruler_are_not_calipers(seed):
    pane = Pane(arm=6 + seed, seed=seed)
    assert pane.found() == []
    pane.write("Rt thyroid LEFT SAG 44 ft 14.4 Hz", 20, 380)
    pane.write("Left isthmus TRANS #4", 20, 40)
    cv2.line(pane.pixels, (540, 20), (540, 400), WHITE)
    assert pane.found() == []


def test_pairs_are_grouped_if_they_cross_or_meet():
    length, depth = CaliperPair((0, 50), (100, 50)), CaliperPair((50, 20), (50, 80))
    touching, apart = CaliperPair((70, 52), (70, 90)), CaliperPair((200, 20), (200, 80))
    assert group_calipers([apart, touching, depth, length]) == [(length, depth, touching), (apart,)]
    assert group_calipers([]) == []


def test_green_calipers_are_found_on_tissue_of_their_own_luma():
    pane = Pane(colour=GREEN)
    pane.pixels = cv2.convertScaleAbs(pane.pixels, alpha=0.4, beta=115)
    pane.measure(*NODULE).check()


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (40, 3), (30, 30)])
def test_noise_in_a_tiny_pane_gives_no_pair(shape):
    grey = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    assert find_calipers(grey, np.ones(shape, bool)) == []
