import json
import shutil

import pytest

from pipeline.bundle.bundle import MANIFEST, STARTER, assemble_bundle, load_bundle, save_bundle
from pipeline.core.errors import BundleError


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STARTER, tmp_path / "bundle")


def rewrite(folder, **changes):
    manifest = json.loads((folder / MANIFEST).read_text())
    (folder / MANIFEST).write_text(json.dumps(manifest | changes))


def test_rule_8_the_starter_is_a_research_bundle_that_speaks_of_malignancy_at_a_stated_prevalence():
    manifest = load_bundle().manifest
    assert (manifest.status, manifest.labels.meaning) == ("research", "malignancy")
    assert 0.5 < manifest.labels.prevalence < 0.95


def test_the_starter_is_within_25_megabytes():
    assert sum(path.stat().st_size for path in STARTER.rglob("*") if path.is_file()) <= 25e6


def test_a_saved_bundle_opens_as_it_was(tmp_path):
    save_bundle(load_bundle(), tmp_path)
    assert load_bundle(tmp_path) == load_bundle()


@pytest.mark.parametrize("with_its_folder", [False, True])
def test_a_zip_archive_is_the_same_bundle(folder, with_its_folder):
    root, inside = (folder.parent, folder.name) if with_its_folder else (folder, None)
    archive = shutil.make_archive(folder.parent / "archive", "zip", root, inside)
    assert load_bundle(folder.parent / archive).id == load_bundle().id


def test_the_id_follows_what_can_change_a_finding_and_nothing_else():
    bundle = load_bundle()
    manifest = bundle.manifest

    def id_with(files=bundle.files, **changes):
        return assemble_bundle(manifest.model_copy(update=changes), files).id

    assert id_with(validation={"dice": 1}) == bundle.id
    assert id_with(find=manifest.find.model_copy(update={"outline_threshold": 0.4})) != bundle.id
    assert id_with(bundle.files | {"grade.onnx": b"another"}) != bundle.id
    other_ranges = assemble_bundle(manifest, bundle.files | {"ranges.json": b"{}"})
    assert other_ranges.id != bundle.id
    assert other_ranges.manifest.fingerprint != manifest.fingerprint


def test_a_damaged_graph_is_named(folder):
    with (folder / "find.onnx").open("r+b") as graph:
        graph.truncate(1000)
    with pytest.raises(BundleError, match=r"find\.onnx .* does not match"):
        load_bundle(folder)


def test_a_bundle_from_a_later_release_is_refused(folder):
    rewrite(folder, format_version=2, novelty=True)
    with pytest.raises(BundleError, match="format_version"):
        load_bundle(folder)


def test_a_misspelt_descriptor_is_named(folder):
    rewrite(folder, grade=load_bundle().manifest.grade.model_dump() | {"descriptors": ["margin.smoth"]})
    with pytest.raises(BundleError, match=r"no descriptor is named margin\.smoth"):
        load_bundle(folder)


def test_a_manifest_cannot_name_a_file_outside_its_bundle(folder):
    rewrite(folder, files={"../elsewhere": "0"})
    with pytest.raises(BundleError, match="cannot read the manifest"):
        load_bundle(folder)


@pytest.mark.parametrize("name", ["absent", "bundle/golden", "bundle/find.onnx"])
def test_what_is_no_bundle_is_refused(folder, name):
    with pytest.raises(BundleError, match="not a readable bundle"):
        load_bundle(folder.parent / name)
