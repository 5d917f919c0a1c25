"""Finds and loads data sets, and puts duplicate images into one group."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from pipeline.sheets.sheet import SUFFIXES
from training.data.busi import is_busi, read_busi
from training.data.carotid import is_carotid, read_carotid
from training.data.ddti import is_ddti, read_ddti
from training.data.drawings import DataError
from training.data.duplicates import ScanFingerprint, find_duplicates
from training.data.listing import LoadResult
from training.data.manifest.rows import read_manifest
from training.data.pictures import first_frame
from training.data.sample import Sample
from training.data.tg3k import is_tg3k, read_tg3k
from training.data.tn5000 import is_tn5000, read_tn5000

MAX_SEARCH_DEPTH = 3
"""How many folders down a set is looked for."""
PROBLEMS_SHOWN = 10

_PUBLISHED: tuple[tuple[Callable[[Path], bool], Callable[[Path], list[Sample]]], ...] = (
    (is_ddti, read_ddti),
    (is_busi, read_busi),
    (is_tg3k, read_tg3k),
    (is_tn5000, read_tn5000),
    (is_carotid, read_carotid),
)


@dataclass(frozen=True)
class DuplicateSet:
    """Samples that show one scan, with their labels as they were given."""

    samples: tuple[Sample, ...]
    exact: bool


@dataclass
class DataSurvey(LoadResult):
    """Everything that was loaded, with the duplicates that were found."""

    copies: list[DuplicateSet] = field(default_factory=list)


def read_samples(paths: Iterable[Path]) -> list[Sample]:
    """Load samples, or raise `DataError` that lists the problems.

    Each path is a manifest, a public set's folder, or a folder that contains those.
    """
    found = survey(paths)
    if found.problems:
        more = len(found.problems) - PROBLEMS_SHOWN
        rest = [f"`thyrad-train check` lists {more} more."] if more > 0 else []
        raise DataError("\n".join([*found.problems[:PROBLEMS_SHOWN], *rest]))
    return found.samples


def survey(paths: Iterable[Path]) -> DataSurvey:
    """Load every sample that is valid, and collect the problems of the rest without raising."""
    found = DataSurvey()
    names: Counter[str] = Counter()
    for place in dict.fromkeys(place.resolve() for path in paths for place in _find_datasets(path, found)):
        try:
            found.extend(_read(place, names))
        except (DataError, OSError) as error:
            found.problems.append(str(error))
    repeated = [name for name, count in Counter(sample.id for sample in found.samples).items() if count > 1]
    if repeated:
        found.problems.append(f"{repeated[0]} is in two of the folders; give only one copy of each set.")
    _join_duplicates(found)
    return found


def _find_datasets(path: Path, found: LoadResult) -> list[Path]:
    if not path.is_dir():
        return [path]
    places = list(_search(path, MAX_SEARCH_DEPTH))
    if not places:
        found.problems.append(
            f"{path} holds no manifest.csv or manifest.xlsx, nor a public set as it is published "
            "(TN5000, DDTI, BUSI, TG3K or the carotid frames). Give the manifest's own path "
            "if it has another name."
        )
    elif all(path not in (place, place.parent if place.is_file() else None) for place in places):
        found.notes += [
            f"{folder} is left out: it holds no manifest and no known set."
            for folder in _folders(path)
            if not any(place.is_relative_to(folder) for place in places)
        ]
    return places


def _search(folder: Path, depth: int) -> Iterator[Path]:
    """Yield manifests and public sets. A manifest replaces the set beside it, to correct or filter it."""
    manifests = [
        path for path in sorted(folder.glob("[Mm][Aa][Nn][Ii][Ff][Ee][Ss][Tt].*")) if _is_sheet(path)
    ]
    yield from manifests
    if any(is_set(folder) for is_set, _ in _PUBLISHED):
        yield from () if manifests else (folder,)
    elif depth:
        for child in _folders(folder):
            yield from _search(child, depth - 1)


def _is_sheet(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and path.is_file()


def _folders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*/") if not path.name.startswith((".", "__MACOSX")))


def _read(place: Path, names: Counter[str]) -> LoadResult:
    if not place.exists():
        raise DataError(f"{place} does not exist.")
    if place.is_dir():
        return LoadResult(next(read for is_set, read in _PUBLISHED if is_set(place))(place))
    name = place.parent.name if place.stem.lower() == "manifest" else place.stem
    names[name] += 1
    return read_manifest(place, name if names[name] == 1 else f"{name}-{names[name]}")


def _fingerprint(sample: Sample) -> ScanFingerprint | str:
    """Return the fingerprint, or an error message, so that a broken file stops a run before training."""
    try:
        grey, _ = first_frame(sample.image)
        for drawing in (*sample.nodules, *sample.boxes, *filter(None, [sample.gland])):
            drawing.mask(*grey.shape)
    except DataError as error:
        return f"{sample.image}: {error}"
    return ScanFingerprint.of(grey)


def _join_duplicates(found: DataSurvey) -> None:
    with ThreadPoolExecutor() as pool:
        results = list(zip(found.samples, pool.map(_fingerprint, found.samples), strict=True))
    found.problems += [result for _, result in results if isinstance(result, str)]
    samples = [sample for sample, result in results if isinstance(result, ScanFingerprint)]
    prints = [result for _, result in results if isinstance(result, ScanFingerprint)]

    scans, groups = DisjointSet(range(len(samples))), DisjointSet(sample.group for sample in samples)
    for first, second in find_duplicates(prints, [sample.group for sample in samples]):
        scans.merge(first, second)
        groups.merge(samples[first].group, samples[second].group)
    joined: dict[str, str] = {}
    for members in groups.subsets():
        joined |= dict.fromkeys(members, min(members))

    kept: dict[str, Sample] = {}
    for indices in map(sorted, scans.subsets()):
        copies = tuple(samples[index] for index in indices)
        if len(copies) > 1:
            found.copies.append(
                DuplicateSet(copies, exact=len({prints[index].digest for index in indices}) == 1)
            )
        kept |= {sample.id: sample for sample in _reconciled(copies, found.notes)}
    found.samples = [
        replace(kept[sample.id], group=joined[sample.group]) for sample in samples if sample.id in kept
    ]


def _reconciled(copies: Sequence[Sample], notes: list[str]) -> Sequence[Sample]:
    """Resolve conflicts between duplicates. Grades may differ; pathology and nodule presence may not."""
    names = ", ".join(sample.id for sample in copies)
    if len({sample.has_nodule for sample in copies}) > 1:
        notes.append(f"{names} show one scan, with and without a nodule. Those without are left out.")
        copies = [sample for sample in copies if sample.has_nodule]
    if {True, False} <= {sample.labels.malignant for sample in copies}:
        notes.append(f"{names} show one scan, as benign and as malignant. Neither label is used.")
        copies = [replace(sample, labels=replace(sample.labels, malignant=None)) for sample in copies]
    return copies
