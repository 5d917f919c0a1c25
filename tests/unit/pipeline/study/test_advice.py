"""Grades by the rules from a two-class bundle: their advice, the doubt beside it, and the risk."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.anatomy import Plane
from pipeline.core.descriptors import Composition, DescriptorProbabilities, Echogenicity, Focus, Margin, Shape
from pipeline.study.aggregate import aggregate_study
from pipeline.study.result import Alternative, Risk
from pipeline.study.wording import doubt_in_words, risk_in_words
from pipeline.tirads.advice import advice_at
from pipeline.tirads.description import Description
from pipeline.tirads.table import load_table
from tests.support.detections import (
    BIOPSIED,
    KWAK,
    aggregated,
    biopsy_scores,
    certain,
    detection,
    image,
    nodule_of,
    size_of,
)
from worker.results.rows import likeliest_descriptors


def graded(descriptors, size_mm=20.0, score=0.2, labels=BIOPSIED, **options):
    """Measured whole in both planes."""
    seen = {"descriptors": descriptors, "size": size_mm and size_of(size_mm), "scores": biopsy_scores(score)}
    return nodule_of(detection(**seen), detection(plane=Plane.LONGITUDINAL, **seen), labels=labels, **options)


def spread(values):
    weights = st.lists(st.integers(1, 100), min_size=len(values), max_size=len(values))
    return weights.map(lambda drawn: {value: w / sum(drawn) for value, w in zip(values, drawn, strict=True)})


BELIEFS = st.builds(
    DescriptorProbabilities,
    composition=spread([Composition.CYSTIC, Composition.MIXED, Composition.SOLID]),
    echogenicity=spread(list(Echogenicity)),
    shape=spread(list(Shape)),
    margin=spread(list(Margin)[:-1]),
    foci=st.fixed_dictionaries(dict.fromkeys(list(Focus)[1:], st.floats(0, 1))),
)


def test_rule_5_the_default_system_is_acr_whatever_the_bundle():
    (nodule,) = aggregate_study({"1": image(detection())}, KWAK, system=None, age_years=50).nodules
    assert (nodule.grade.system, nodule.grade.source, nodule.grade.category) == ("acr", "rules", "TR4")


@given(BELIEFS, st.integers(3, 40))
def test_rule_5_category_and_advice_are_the_tables_for_the_descriptors_and_size_shown(descriptors, size_mm):
    nodule = graded(descriptors, size_mm)
    shown = likeliest_descriptors(nodule)
    foci = frozenset(focus for focus in Focus if focus in shown["foci"])
    kinds = Composition, Echogenicity, Shape, Margin
    description = Description(*(kind(shown[kind.__name__.lower()]) for kind in kinds), foci)
    for grade in nodule.grades:
        category, names = load_table(grade.system).score(description).category, list(grade.probabilities)
        assert (grade.category, grade.advice) == (category.name, advice_at(category, size_mm))
        low, high = map(names.index, grade.range)
        assert low <= names.index(grade.category) <= high
        assert sum(list(grade.probabilities.values())[low : high + 1]) > 0.899


def test_rule_5_doubt_stands_beside_the_advice():
    echoes = {Echogenicity.ISOECHOIC: 0.7, Echogenicity.HYPOECHOIC: 0.25, Echogenicity.HYPERECHOIC: 0.05}
    grade = graded(replace(certain(), echogenicity=echoes)).grade
    assert (grade.category, grade.advice, grade.biopsy_probability) == ("TR3", "follow_up", 0.25)
    assert grade.alternatives == (
        Alternative("echogenicity.hypoechoic", True, 0.25, "TR4", "fna"),
        Alternative("echogenicity.anechoic", True, None, "TR4", "fna"),
        Alternative("echogenicity.very_hypoechoic", True, None, "TR4", "fna"),
    )
    assert doubt_in_words(grade).startswith(
        "Probability of a biopsy at this size: 25%. "
        "With hypoechoic echogenicity (25%): TR4, fine-needle aspiration."
    )


def test_a_doubtful_focus_that_decides_the_advice_is_named():
    grade = graded(replace(certain(), foci=certain().foci | {Focus.PUNCTATE: 0.6}), 12).grade
    assert (grade.category, grade.advice, grade.biopsy_probability) == ("TR5", "fna", 0.6)
    assert doubt_in_words(grade).endswith("Without punctate foci (40%): TR4, follow-up.")


@pytest.mark.parametrize("size_mm", [None, 40])
@pytest.mark.parametrize("composition", ["cystic", "spongiform"])
def test_rule_6_a_cyst_is_not_held_back_by_what_cannot_change_its_level(composition, size_mm):
    nodule = graded(DescriptorProbabilities(composition=certain(composition).composition), size_mm)
    assert nodule.not_assessed == ("echogenicity", "shape", "margin", "foci")
    assert (nodule.grade.range, nodule.grade.advice, nodule.grade.alternatives) == (
        ("TR1", "TR1"),
        "none",
        (),
    )


@pytest.mark.parametrize(
    ("composition", "score", "prevalence", "advice"),
    [
        ("mixed", 0.69, 0.1, "none"),
        ("mixed", 0.70, 0.1, "undetermined"),
        ("mixed", 0.70, 0.05, "none"),
        ("solid", 0.99, 0.1, "follow_up"),
    ],
)
def test_rule_5_a_risk_of_a_fifth_holds_back_a_benign_level(composition, score, prevalence, advice):
    assert (
        graded(certain(composition, "isoechoic"), score=score, prevalence=prevalence).grade.advice == advice
    )


@pytest.mark.parametrize(
    ("score", "prevalence", "risk"),
    [(0.7, 0.1, 0.1), (0.9, 0.7, 0.9), (0.9, 0.1, 0.3), (0, 0.1, 0), (1, 0.1, 1)],
)
def test_rule_7_the_risk_is_shifted_to_the_sites_prevalence(score, prevalence, risk):
    labels = BIOPSIED.model_copy(update={"prevalence": 0.7})
    found = graded(certain(), score=score, labels=labels, prevalence=prevalence).risk
    assert found == Risk("malignancy", pytest.approx(risk), prevalence)


def test_rule_7_malignancy_is_said_with_its_prevalence_or_not_at_all():
    said = risk_in_words(graded(certain(), score=0.5).risk)
    assert said == "Probability of malignancy: 10%, at a prevalence of 10%."
    for change in ({"prevalence": None}, {"meaning": "suspicion"}):
        nodule = graded(certain(), score=0.7, labels=BIOPSIED.model_copy(update=change))
        assert risk_in_words(nodule.risk) == "Probability of suspicion: 70%."
        assert "malignancy" not in repr(nodule)
    assert Risk("malignancy", 0.7).meaning == "suspicion"


def test_the_risk_orders_the_nodules_of_one_level():
    images = [
        image(detection(scores=biopsy_scores(score), size=size_of(size_mm), descriptors=certain(shape=shape)))
        for score, size_mm, shape in [(0.2, 30, "wider"), (0.9, 8, "wider"), (0.1, 8, "taller")]
    ]
    nodules = aggregated(*images, labels=BIOPSIED).nodules
    assert [nodule.key_view.sop_uid for nodule in nodules] == ["1.2.2", "1.2.1", "1.2.0"]
