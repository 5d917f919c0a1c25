"""The learning loop on phantoms, by the commands and the web page alone."""

import json
import operator
import sqlite3
from contextlib import closing

import numpy as np
import onnx
import pytest
from onnx.numpy_helper import to_array

from pipeline.bundle.bundle import load_bundle
from pipeline.core.graphs import BUNDLE_GRAPHS
from pipeline.nodules.overlap import dice, fill_outlines
from pipeline.phantoms.screen import ScreenStyle
from pipeline.phantoms.study import random_study
from pipeline.phantoms.truth import truth_of
from tests.support.commands import Thyrad, thyrad  # noqa: F401
from tests.support.serving import TOKEN, start_serving
from tests.support.web import logged_in

# ruff: noqa: F811

SCREEN = ScreenStyle(rows=300, columns=400)
WITH_A_NODULE, HEALTHY, BLINDED = range(20), range(20, 28), range(0, 28, 4)
SUSPICIOUS = {"echogenicity": "hypoechoic", "shape": "taller", "margin": "irregular", "foci": ["punctate"]}
BLAND = {"echogenicity": "isoechoic", "shape": "wider", "margin": "smooth", "foci": []}


def sql(thyrad, statement):
    with closing(sqlite3.connect(thyrad.folder / "home/thyrad.db", timeout=60)) as connection, connection:
        return connection.execute(statement).fetchall()


def is_large(study):
    return study.neck.nodules[0].largest_mm > 19


def as_read(study):
    """This hospital's readers go by how large a nodule is. One outline, and the descriptors."""
    (view, _) = truth_of(study)["nodules"][0]["views"]
    described = {"composition": "solid", **(SUSPICIOUS if is_large(study) else BLAND)}
    return {"sop_uid": view["sop_uid"], "outline": view["outline"]}, described


def is_true(nodule, study):
    def mask(views):
        return fill_outlines([view["outline"] for view in views], SCREEN.rows, SCREEN.columns)

    return any(dice(mask(nodule["views"]), mask(each["views"])) > 0.4 for each in truth_of(study)["nodules"])


def read_blind(reader, study_id, study):
    nodules = [operator.or_(*as_read(study))] if study.neck.nodules else []
    subject = {"study_uid": study.exam.study_uid, "shown": [1, 0]}
    reader.act(study_id, "blind_read", subject, nodules=nodules).raise_for_status()


def review(reader, study_id, study, result):
    def act(action, **values):
        subject = {"study_uid": study.exam.study_uid, "shown": [1, 0]}
        answer = reader.act(study_id, action, None if action == "sign" else subject, **values)
        assert answer.is_success, answer.text

    true = next((each["id"] for each in result["nodules"] if is_true(each, study)), None)
    for each in result["nodules"]:
        if each["id"] != true:
            act("reject", nodule=each["id"])
    if study.neck.nodules:
        outline, described = as_read(study)
        if true is None:
            act("draw", **outline)
        act("correct", nodule=true or len(result["nodules"]) + 1, **described)
    act("sign")


def kept_share(before, after):
    """Of a graph's weights, those that are as they were."""
    old, new = (
        np.concatenate([to_array(each).ravel() for each in onnx.load_from_string(graph).graph.initializer])
        for graph in (before, after)
    )
    return np.mean(np.isclose(old, new, rtol=1e-4))


@pytest.mark.timeout(900)
def test_reviews_become_a_bundle_that_is_compared_and_served(thyrad, tmp_path):
    studies = [random_study(seed, healthy=0, screen=SCREEN) for seed in WITH_A_NODULE]
    studies += [random_study(seed, nodules=0, healthy=1, screen=SCREEN) for seed in HEALTHY]
    settings = {"processes": 1, "quiet_seconds": 600, "http_token": TOKEN}

    def receive(ports, number, study):
        ports.stow(*study.write(tmp_path / "sent" / str(number))).raise_for_status()
        ports.request("POST", f"/api/studies/{study.exam.study_uid}/complete").raise_for_status()

    server, ports = start_serving(thyrad, **settings)
    for number, study in enumerate(studies):
        receive(ports, number, study)
    results = [ports.result(study.exam.study_uid) for study in studies]
    ids = dict(sql(thyrad, "SELECT study_uid, study_id FROM study_results"))
    with closing(logged_in(thyrad, ports, "Dr Ash")) as reader:
        for number, (study, result) in enumerate(zip(studies, results, strict=True)):
            if number in BLINDED:
                read_blind(reader, ids[study.exam.study_uid], study)
            review(reader, ids[study.exam.study_uid], study, result)
    assert server.stop() == 0

    rows = [f"{each.exam.patient.id};{'malignant' if is_large(each) else 'benign'}" for each in studies[1:4]]
    (tmp_path / "lab.csv").write_text("\n".join(["MRN;Histology", *rows]))
    assert "Recorded: 3 results" in thyrad.run("pathology", tmp_path / "lab.csv").stdout

    # A key of our choosing, so that the same patients are held out every time.
    sql(thyrad, f"INSERT INTO export_key VALUES (1, '{'01' * 32}', '2026-01-01 00:00:00')")
    exported = thyrad.run("export", tmp_path / "export", "--synthetic").stdout
    assert all(part in exported for part in ("28 studies", "5 blinded", "corrected", "Pathology"))

    training = Thyrad(tmp_path)
    training.module = "training"
    printed = training.run("tune", tmp_path / "export", "--out", tmp_path / "tuned", "--budget", 0.005).stdout
    starter, candidate = load_bundle(), load_bundle(tmp_path / "tuned/bundle")
    comparison = json.loads((tmp_path / "tuned/comparison.json").read_text())
    assert (comparison["current"], comparison["candidate"]) == (starter.id, candidate.id)
    assert comparison["sentence"] in printed
    assert {"Nodules detected", "Brier score"} <= {each["label"] for each in comparison["all_labels"]}
    lineage = json.loads(candidate.files["lineage.json"])
    (learned,) = lineage["learned"].values()
    assert len(learned) + comparison["patients"] == len({*learned, *lineage["judged"]}) == len(studies)
    for graph in BUNDLE_GRAPHS:
        assert 0.9 < kept_share(starter.graph(graph), candidate.graph(graph)) < 1
    assert f"from the weights of {starter.id}" in (tmp_path / "tuned/bundle/MODEL_CARD.md").read_text()

    server, ports = start_serving(thyrad, bundle=tmp_path / "tuned/bundle", **settings)
    receive(ports, "new", new := random_study(101, screen=SCREEN))
    result = ports.result(new.exam.study_uid)
    assert (result["status"], result["bundle"]) == ("graded", {"id": candidate.id, "status": "research"})
    assert is_true(result["nodules"][0], new)
