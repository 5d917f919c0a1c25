"""What a synthetic sonographer recorded comes out of `thyrad grade`."""

import json

FIELDS = "structure", "neck_level", "side", "level", "sonographer_number", "dimensions_mm"


def summary(entries):
    return sorted(([entry.get(name) for name in FIELDS] for entry in entries), key=str)


def test_each_nodule_lobe_and_node_is_listed_once_with_its_side_and_dimensions(thyrad, tmp_path):
    thyrad.run("phantoms", tmp_path)
    thyrad.run("phantoms", tmp_path, "--studies", 1, "--seed", 6, "--nodules", 3)
    truths = [json.loads(path.read_text()) for path in sorted(tmp_path.glob("truth/*.json"))]
    assert [len(truth["nodules"]) for truth in truths] == [1, 2, 1, 0, 3]
    assert [len(truth["structures"]) for truth in truths] == [3, 4, 3, 3, 4]

    studies = {study["study_uid"]: study for study in thyrad.json("grade", tmp_path / "studies")}
    for truth in truths:
        for part in ("nodules", "structures"):
            assert summary(studies[truth["study_uid"]][part]) == summary(truth[part])
