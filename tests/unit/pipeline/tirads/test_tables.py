"""The tables against an oracle: the guidelines written out as plain code that shares nothing with them."""

import math
from itertools import combinations, product

import pytest

from pipeline.core.descriptors import Composition, Echogenicity, Focus, Margin, Shape, System
from pipeline.tirads.advice import advise
from pipeline.tirads.description import Description, DescriptionError
from pipeline.tirads.table import load_table

FOCI = [frozenset(kinds) for count in range(5) for kinds in combinations(Focus, count)]
COMBINATIONS = list(product(Composition, Echogenicity, Shape, Margin, FOCI))
POSSIBLE = [row for row in COMBINATIONS if row[1] != "anechoic" or row[0] in ("cystic", "spongiform")]
DARK = ("hypoechoic", "very_hypoechoic")


def suspicious_features(shape, margin, foci):
    return (shape == "taller") + (margin not in ("smooth", "ill_defined")) + ("punctate" in foci)


def acr(composition, echo, shape, margin, foci):
    if composition in ("cystic", "spongiform"):
        return 0, "TR1"
    points = 2 if composition == "solid" else 1
    points += {"hypoechoic": 2, "very_hypoechoic": 3}.get(echo, 1)
    points += 3 * (shape == "taller")
    points += {"lobulated": 2, "irregular": 2, "extrathyroidal": 3}.get(margin, 0)
    points += ("macro" in foci) + 2 * ("rim" in foci) + 3 * ("punctate" in foci)
    return points, {2: "TR2", 3: "TR3", 4: "TR4", 5: "TR4", 6: "TR4"}.get(points, "TR5")


def ctirads(composition, echo, shape, margin, foci):
    points = (
        (composition == "solid") + (echo == "very_hypoechoic") + (shape == "taller") + (margin != "smooth")
    )
    points += max(({"punctate": 1, "comet_tail": -1}.get(focus, 0) for focus in foci), default=0)
    return points, ["2", "3", "4A", "4B", "4C", "4C", "5"][points + 1]


def eu(composition, echo, shape, margin, foci):
    if suspicious_features(shape, margin, foci) or (composition, echo) == ("solid", "very_hypoechoic"):
        return None, "5"
    if composition in ("cystic", "spongiform"):
        return None, "2"
    return None, "4" if echo in DARK else "3"


def kwak(composition, echo, shape, margin, foci):
    count = (composition == "solid") + (echo in DARK) + suspicious_features(shape, margin, foci)
    if composition == "cystic" or (composition == "spongiform" and not count):
        return 0, "2"
    return count, ["3", "4A", "4B", "4C", "4C", "5"][count]


def ktirads(composition, echo, shape, margin, foci):
    bright_sponge = composition == "spongiform" and echo in ("isoechoic", "hyperechoic")
    if composition == "cystic" or bright_sponge or (composition != "solid" and "comet_tail" in foci):
        return None, "2"
    return None, str(
        3 + (composition == "solid" and echo in DARK) + bool(suspicious_features(shape, margin, foci))
    )


ORACLES = {"acr": acr, "ctirads": ctirads, "eu": eu, "kwak": kwak, "ktirads": ktirads}

# The advice at a tiny size, then each threshold with the advice just under, at and just over it.
FNA, FOLLOW, NONE = "fna", "follow_up", "none"
THRESHOLDS = {
    ("acr", "TR1"): [NONE],
    ("acr", "TR2"): [NONE],
    ("acr", "TR3"): [NONE, (15, NONE, FOLLOW, FOLLOW), (25, FOLLOW, FNA, FNA)],
    ("acr", "TR4"): [NONE, (10, NONE, FOLLOW, FOLLOW), (15, FOLLOW, FNA, FNA)],
    ("acr", "TR5"): [NONE, (5, NONE, FOLLOW, FOLLOW), (10, FOLLOW, FNA, FNA)],
    ("ctirads", "2"): [NONE],
    ("ctirads", "3"): [NONE],
    ("ctirads", "4A"): [FOLLOW, (15, FOLLOW, FOLLOW, FNA)],
    **{("ctirads", name): [FOLLOW, (10, FOLLOW, FOLLOW, FNA)] for name in ("4B", "4C", "5")},
    ("eu", "2"): [NONE, (10, NONE, NONE, FOLLOW)],
    ("eu", "3"): [NONE, (10, NONE, NONE, FOLLOW), (20, FOLLOW, FOLLOW, FNA)],
    ("eu", "4"): [FOLLOW, (15, FOLLOW, FOLLOW, FNA)],
    ("eu", "5"): [FOLLOW, (10, FOLLOW, FOLLOW, FNA)],
    ("kwak", "2"): [NONE],
    ("kwak", "3"): [NONE],
    **{("kwak", name): [FOLLOW, (10, FOLLOW, FNA, FNA)] for name in ("4A", "4B", "4C", "5")},
    ("ktirads", "2"): [NONE],
    ("ktirads", "3"): [FOLLOW, (20, FOLLOW, FOLLOW, FNA)],
    ("ktirads", "4"): [FOLLOW, (15, FOLLOW, FOLLOW, FNA)],
    ("ktirads", "5"): [FOLLOW, (10, FOLLOW, FOLLOW, FNA)],
}


def advice_for(system, name, size_mm, **options):
    table = load_table(System(system))
    (category,) = (category for category in table.categories if category.name == name)
    return advise(table, category, size_mm, **options).advice


@pytest.mark.parametrize("system", System)
def test_every_combination_agrees_with_the_oracle(system):
    table = load_table(system)
    reached = set()
    for combination in POSSIBLE:
        score = table.score(Description(*combination))
        assert (score.points, score.category.name) == ORACLES[system](*combination), combination
        reached.add(score.category)
    assert reached == set(table.categories)
    assert [category.name for category in table.categories] == [
        name for of, name in THRESHOLDS if of == system
    ]


def test_tissue_is_never_anechoic():
    impossible = set(COMBINATIONS) - set(POSSIBLE)
    assert (len(POSSIBLE), len(impossible)) == (2880, 320)
    for combination in impossible:
        with pytest.raises(DescriptionError, match="cannot be anechoic"):
            Description(*combination)


@pytest.mark.parametrize(("system", "name"), THRESHOLDS)
def test_advice_at_each_threshold(system, name):
    tiny, *steps = THRESHOLDS[system, name]
    assert advice_for(system, name, 0.1) == tiny
    for mm, *expected in steps:
        assert [advice_for(system, name, mm + step) for step in (-0.01, 0, 0.01)] == expected
    assert advice_for(system, name, 200) == (steps[-1][-1] if steps else tiny)


@pytest.mark.parametrize(("system", "name"), THRESHOLDS)
def test_rule_4_no_size_leaves_open_the_advice_that_depends_on_it(system, name):
    size_matters = len(THRESHOLDS[system, name]) > 1
    assert advice_for(system, name, None) == ("undetermined" if size_matters else NONE)


@pytest.mark.parametrize(
    ("name", "size_mm", "expected"),
    [("TR4", 15, FNA), ("TR4", 14, "undetermined"), ("TR4", 4, "undetermined"), ("TR2", 4, NONE)],
)
def test_rule_4_a_lower_bound_decides_only_what_any_larger_size_would(name, size_mm, expected):
    assert advice_for("acr", name, size_mm, lower_bound=True) == expected


@pytest.mark.parametrize("system", System)
def test_extension_overrides_the_size_in_the_european_system_alone(system):
    highest = load_table(system).categories[-1].name
    assert advice_for(system, highest, 6, extension=True) == (FNA if system == "eu" else FOLLOW)


def test_k_tirads_leaves_a_benign_pattern_with_extension_to_the_reader():
    assert [advice_for("ktirads", "2", 30, extension=flag) for flag in (False, True)] == [
        NONE,
        "undetermined",
    ]


@pytest.mark.parametrize("size_mm", [math.nan, math.inf, -1, 0])
def test_a_size_must_be_positive_and_finite(size_mm):
    with pytest.raises(DescriptionError, match="positive number of millimetres"):
        advice_for("acr", "TR1", size_mm)
