import pytest

from pipeline.bundle.bundle import assemble_bundle, graph_file, save_bundle
from pipeline.core.descriptors import System
from pipeline.core.graphs import BUNDLE_GRAPHS
from tests.support.evaluations import Row, evaluation_of, risky
from training.data.sample import Labels, Organ
from training.evaluation.card import write_card
from training.evaluation.figures import Figures
from training.grading.target import PATHOLOGY, Classes, Target

SET = {"images": 2, "groups": 2, "sha256": "0"}
NETWORK = {"imagenet": True, "bridge": {"steps": 300, "batch": 32}, "training": {"steps": 150, "batch": 32}}
TRAINING = {"data": {"busi": SET, "a|<b>": SET}, "recipe": {"suspicious_from": None, "network": NETWORK}}


def card_of(folder, classes, organ):
    rows = [Row(risky(classes, 0.8), Labels("5", True)), Row(risky(classes, 0.1), Labels("2", False))]
    evaluation = evaluation_of(rows, folder, classes, organ, training=TRAINING)
    save_bundle(
        assemble_bundle(evaluation.manifest, {graph_file(graph): b"" for graph in BUNDLE_GRAPHS}), folder
    )
    write_card(folder, Figures.of(evaluation))
    return (folder / "MODEL_CARD.md").read_text()


@pytest.mark.parametrize(
    ("classes", "organ", "expected"),
    [
        (Classes(PATHOLOGY), Organ.THYROID, "learned from thyroid pathology"),
        (Classes(PATHOLOGY), Organ.BREAST, "pathology of breast lesions"),
        (Classes(Target(System.KWAK), 4), Organ.THYROID, "suspicion and not malignancy"),
    ],
)
def test_rule_7_the_card_says_what_the_bundle_learned_from(tmp_path, classes, organ, expected):
    card = card_of(tmp_path, classes, organ)
    assert expected in card
    assert ("thyroid pathology" in card) == ("thyroid pathology" in expected)
    assert ("after 300 on breast" in card) == (organ is Organ.THYROID)
    assert "lymph nodes" in card


def test_public_data_is_credited_and_a_sites_names_stay_text(tmp_path):
    card = card_of(tmp_path, Classes(PATHOLOGY), Organ.THYROID)
    assert "Al-Dhabyani" in card
    assert "| a\\|\\<b\\> | 2 | 2 |" in card
